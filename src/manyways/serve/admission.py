"""Decides which requests are accepted: authentication, the length of the queue and the size of a body."""

import asyncio
import hashlib
import hmac
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import Request

from manyways.core.errors import InputError
from manyways.models.config.redaction import is_loopback
from manyways.serve.errors import ApiError

_UPLOAD_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Access:
    """Accepts clients that send the API key or, if there is no key, clients on this machine."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.key is None and not is_loopback(self.host):
            raise InputError(
                f"Other machines could reach --host {self.host!r} and spend your money, so it needs an "
                "API key. Set MANYWAYS_API_KEY, or pass --api-key."
            )
        if self.key is not None and not re.fullmatch(r"[!-~]+", self.key):
            raise InputError("The API key must be one or more ASCII characters, with no spaces.")

    def check(self, headers: Mapping[str, str]) -> None:
        """Raise `ApiError` unless a request with these headers is allowed."""
        if self.key is not None:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not _same(token.strip(), self.key):
                message = "The API key is missing or wrong. Send it as: Authorization: Bearer KEY"
                raise ApiError(401, "invalid_api_key", message, headers={"www-authenticate": "Bearer"})
        # A web page can point its own name at 127.0.0.1, but the browser still sends that name.
        elif not is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")):
            message = "With no API key, this server answers only as localhost. Set one to use another name."
            raise ApiError(403, "host_not_allowed", message)


def _same(given: str, key: str) -> bool:
    """Compare keys in a time that reveals neither the key nor its length."""
    return hmac.compare_digest(hashlib.sha256(given.encode()).digest(), hashlib.sha256(key.encode()).digest())


class RequestLimits:
    """Bounds the number of open requests, and each one's size and upload time."""

    def __init__(self, *, queue: int, request_bytes: int) -> None:
        self.queue, self.request_bytes = queue, request_bytes
        self.open_requests = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Count a request as open until it is answered. Raise `ApiError` if the queue is full."""
        if self.open_requests >= self.queue:
            message = f"The queue is full ({self.queue} requests). Try again shortly."
            raise ApiError(429, "queue_full", message, headers={"retry-after": "1"})
        self.open_requests += 1
        try:
            yield
        finally:
            self.open_requests -= 1

    async def read(self, request: Request) -> bytes:
        """Read the body, checking its size as it arrives, since a chunked body declares no length."""
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))
        except TimeoutError:
            message = f"The body did not arrive within {_UPLOAD_SECONDS} s."
            raise ApiError(408, "request_timeout", message, headers={"connection": "close"}) from None
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self.request_bytes:
            message = (
                f"The body is over {self.request_bytes:,} bytes. Shorten it, or raise --max-request-bytes."
            )
            raise ApiError(413, "request_too_large", message)
