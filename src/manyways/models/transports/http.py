"""Speaks chat completions directly, for a fraction of the CPU time that a provider's SDK takes."""

import json
import logging
import os
import ssl
import urllib.request
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from manyways.core.errors import InputError
from manyways.models.budget import estimate_tokens
from manyways.models.config.redaction import is_loopback
from manyways.models.transports.base import (
    EMBED,
    Connection,
    RawReply,
    embedding_body,
    read_completion,
    read_embeddings,
)
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

OPENAI = "https://api.openai.com/v1"
_CONNECT_TIMEOUT = 10.0
_OLLAMA_CONTEXT = 4_096


class HttpTransport:
    """Posts to one OpenAI-compatible server."""

    def __init__(self, model: str, connection: Connection, *, ollama: bool = False) -> None:
        self._model = model
        self._connection = connection
        address = urlsplit(connection.base or "")
        root = address.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
        if ollama:  # its address is usually given without the path of its OpenAI routes
            root = root.removesuffix("/api/chat").removesuffix("/v1") + "/v1"
        self._url = address._replace(path=f"{root}/chat/completions").geturl()
        self._embeddings_url = address._replace(path=f"{root}/embeddings").geturl()
        self._is_openai = address.hostname == urlsplit(OPENAI).hostname
        self._context_in_doubt = ollama
        self._session: aiohttp.ClientSession | None = None

    async def open(self) -> None:
        if self._session is not None:
            return
        import aiohttp

        connection = self._connection
        headers = {"content-type": "application/json"}
        if connection.api_key and urlsplit(self._url).username is None:
            headers["authorization"] = f"Bearer {connection.api_key}"
        headers |= {name.lower(): value for name, value in connection.headers.items()}
        if self._is_openai and "authorization" not in headers:
            raise InputError(
                f"openai/{self._model} needs a key. Set OPENAI_API_KEY, or api_key in the config."
            )
        tls = _tls(connection) if self._url.startswith("https") else True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls, keepalive_timeout=4),  # servers often allow 5 s
            timeout=aiohttp.ClientTimeout(total=connection.timeout, connect=_CONNECT_TIMEOUT),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy(self._url, connection.variables),  # trust_env would look it up for every call
        )

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        import aiohttp

        assert self._session is not None
        url, sent = (self._embeddings_url, embedding_body(body)) if EMBED in body else (self._url, body)
        payload = {"model": self._model, **self._connection.extra_body, **sent}
        payload |= payload.pop("extra_body", None) or {}
        if self._is_openai and "max_tokens" in payload:
            payload["max_completion_tokens"] = payload.pop("max_tokens")
        for name in self._connection.never_sent:
            payload.pop(name, None)
        try:
            # A redirect would carry the questions and the secret headers to a host that nobody chose.
            data = json.dumps(payload, default=str).encode()
            async with self._session.post(url, data=data, allow_redirects=False) as response:
                content = await response.read()
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            raise AttemptFailed(FailureKind.UNREACHABLE, str(error)) from None
        except TimeoutError:
            detail = f"Timed out after {self._connection.timeout:g} s."
            raise AttemptFailed(FailureKind.LOST, detail) from None
        except ValueError:
            detail = "Its address, key or headers hold characters that HTTP does not allow."
            raise AttemptFailed(FailureKind.UNUSABLE, detail, sent=False) from None
        except (aiohttp.ClientError, OSError) as error:
            detail = f"The connection was dropped ({type(error).__name__})."
            raise AttemptFailed(FailureKind.LOST, detail) from None
        text = content.decode("utf-8-sig", errors="replace")
        if not 200 <= response.status < 300:
            raise from_status(response.status, text, response.headers)
        try:
            parsed, cost = json.loads(text), response.headers.get("x-litellm-response-cost")
            if EMBED in body:
                return read_embeddings(parsed, len(sent["input"]), cost=cost)
            reply = read_completion(parsed, cost=cost)
        except (ValueError, RecursionError):
            raise AttemptFailed(FailureKind.BROKEN, f"The reply is not readable JSON: {text}") from None
        if self._context_in_doubt:
            self._check_ollama_context(body, reply)
        return reply

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _check_ollama_context(self, body: Mapping[str, Any], reply: RawReply) -> None:
        """Warn once if a call may not have fitted, since Ollama then cuts the prompt without a word."""
        prompt = sum(estimate_tokens(str(message["content"])) for message in body["messages"])
        if max(prompt, reply.prompt_tokens or 0) + (reply.completion_tokens or 0) >= _OLLAMA_CONTEXT:
            self._context_in_doubt = False
            log.warning(
                "A call to %s took over %s tokens. That is Ollama's usual context, beyond which it drops "
                "part of the prompt. Set num_ctx in the model's litellm_params, or OLLAMA_CONTEXT_LENGTH.",
                self._model,
                f"{_OLLAMA_CONTEXT:,}",
            )


def _tls(connection: Connection) -> ssl.SSLContext | bool:
    verify = connection.ssl_verify
    if verify is True:
        verify = connection.variables.get("SSL_CERT_FILE") or True
    if verify is False:
        return False
    if isinstance(verify, str):
        try:
            return ssl.create_default_context(cafile=verify)
        except OSError as error:
            raise InputError(
                f"Cannot read certificates from {verify}, given as ssl_verify or SSL_CERT_FILE: {error}"
            ) from None
    context = ssl.create_default_context()
    if "SSL_CERT_FILE" not in os.environ:
        import certifi  # Python on macOS sees none of the system's certificates

        context.load_verify_locations(certifi.where())
    return context


def _proxy(url: str, variables: Mapping[str, str]) -> str | None:
    address = urlsplit(url)
    if is_loopback(address.hostname or "") or urllib.request.proxy_bypass(address.netloc.rpartition("@")[2]):
        return None
    own = {name.lower()[:-6]: value for name, value in variables.items() if name.lower().endswith("_proxy")}
    proxies = urllib.request.getproxies() | own
    proxy = proxies.get(address.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
