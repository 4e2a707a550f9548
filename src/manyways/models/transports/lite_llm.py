"""Calls the providers that have a wire format of their own, through LiteLLM."""

import asyncio
import functools
import logging
import warnings
from collections.abc import Mapping
from typing import Any, Protocol

from manyways.core.privacy import without_dotenv
from manyways.models.dispatch.background import in_thread
from manyways.models.transports.base import Connection, RawReply, read_completion
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status, kind_by_cause


class Client(Protocol):
    """LiteLLM, in this process or in another."""

    async def open(self) -> None: ...

    async def complete(self, arguments: Mapping[str, Any]) -> Any:
        """Return what `litellm.acompletion` gives, as plain data, or raise `AttemptFailed`."""

    async def close(self) -> None: ...


class LiteLLM:
    """LiteLLM in this process, whose environment it reads."""

    def __init__(self) -> None:
        self._importing: asyncio.Future[Any] | None = None

    async def open(self) -> None:
        self._importing = self._importing or in_thread(_litellm)
        await asyncio.shield(self._importing)

    async def complete(self, arguments: Mapping[str, Any]) -> Any:
        litellm = _litellm()
        if (model := arguments["model"]).startswith("ollama"):
            # About a model that it does not list, LiteLLM would ask Ollama's default address.
            litellm.model_cost.setdefault(model, {"litellm_provider": "ollama_chat", "mode": "chat"})
        try:
            return (await litellm.acompletion(**arguments)).model_dump(warnings=False)
        except Exception as error:
            raise _failure(error) from None

    async def close(self) -> None:
        """Do nothing: LiteLLM's connections serve the whole process, and close at exit."""


class LiteLLMTransport:
    """Makes one `litellm.acompletion` call for each attempt, with LiteLLM's retries and cache off."""

    def __init__(self, model: str, connection: Connection, params: Mapping[str, Any], client: Client) -> None:
        given = {
            "api_base": connection.base,
            "api_key": connection.api_key,
            "extra_headers": dict(connection.headers),
            "extra_body": dict(connection.extra_body),
            "additional_drop_params": list(connection.never_sent),
        }
        self._params = {
            **{name: value for name, value in params.items() if value is not None},
            **{name: value for name, value in given.items() if value},
            **({} if connection.ssl_verify is True else {"ssl_verify": connection.ssl_verify}),
            "model": model,
            "timeout": connection.timeout,
            "num_retries": 0,
            "max_retries": 0,
            "caching": False,
            "no-log": True,
        }
        self._client = client

    async def open(self) -> None:
        await self._client.open()

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        arguments = {**self._params, **body}
        if body.get("extra_body"):
            arguments["extra_body"] = {**self._params.get("extra_body", {}), **body["extra_body"]}
        return read_completion(await self._client.complete(arguments))

    async def close(self) -> None:
        await self._client.close()


@functools.cache
def _litellm() -> Any:
    with without_dotenv():
        import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.telemetry = False
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # its errors quote the server unredacted
    warnings.filterwarnings("ignore", "Item .* is using the `ReadOnly` qualifier")  # about its own types
    return litellm


def _failure(error: Exception) -> AttemptFailed:
    litellm = _litellm()
    text = str(getattr(error, "message", error)).partition("\nTraceback")[0]
    if isinstance(error, litellm.UnsupportedParamsError):
        return AttemptFailed(FailureKind.REJECTED, text.partition("To drop")[0], sent=False)
    if isinstance(error, litellm.ContextWindowExceededError):
        return AttemptFailed(FailureKind.TOO_LONG, text)
    if isinstance(error, litellm.ContentPolicyViolationError):
        return AttemptFailed(FailureKind.FILTERED, text)
    if kind := kind_by_cause(error):
        return AttemptFailed(kind, text)
    if not isinstance(status := getattr(error, "status_code", None), int):
        return AttemptFailed(FailureKind.UNUSABLE, text, sent=False)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return from_status(status if status >= 300 else 502, text, headers)
