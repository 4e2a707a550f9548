"""Turns failures into OpenAI-style errors, and keeps users' text out of them and out of the log."""

import asyncio
import json
import logging
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastapi import Response
from starlette.requests import ClientDisconnect

from manyways.core.errors import CallFailed, CapReached, InputError, ManywaysError
from manyways.models.transports.failures import FailureKind

logger = logging.getLogger(__name__)

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_QUESTION_AT_FAULT = {
    "too_long": ("context_length_exceeded", "The question is too long for this program's model. Shorten it."),
    "filtered": ("content_filter", "This program's model refused the question for its content."),
}
_FAULTS = "|".join(re.escape(kind.value) for kind in FailureKind)
_QUOTATION = re.compile(rf"((?:{_FAULTS})(?: after \d+ attempts)?) \((HTTP \d+)?.*\)\.", re.DOTALL)


class ApiError(Exception):
    """An error in the shape that OpenAI's clients read."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.headers = status, code, param, headers

    def response(self) -> Response:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        error = {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        return Response(json.dumps({"error": error}), self.status, self.headers, "application/json")


def explain(error: BaseException) -> ApiError:
    """Return the error to send to the client. It never has a model's address or a provider's message."""
    match error:
        case ApiError():
            return error
        case ClientDisconnect():
            return ApiError(499, "client_left", "The client closed the connection.")
        case asyncio.CancelledError():  # by a second Ctrl-C, which does not wait for open requests
            return ApiError(503, "server_stopped", "The server was stopped. Try again.")
        case CallFailed(reason=reason) if reason in _QUESTION_AT_FAULT:
            return ApiError(400, *_QUESTION_AT_FAULT[reason], param="messages")
        case CallFailed():
            return ApiError(502, "model_failed", "The model failed on this question. The log has the cause.")
        case CapReached():
            logger.warning("Requests are being refused. %s", error)
            message = "This server has reached its spending limit. Its operator must restart it."
            return ApiError(429, "insufficient_quota", message, headers={"x-should-retry": "false"})
        case ManywaysError():
            # Requests share an outage's message, so it may quote another client's question.
            logger.warning("Requests are failing. %s", str(error).partition(" Then run the same")[0])
            message = "The model behind this program is unavailable. The server's log has the cause."
            return ApiError(503, "model_unavailable", message)
    where = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request raised %s at:\n%s", type(error).__name__, where)  # its text may hold a prompt
    return ApiError(500, "internal_error", "The server failed. Its log says where.")


def bad_request(error: InputError | str, param: str | None = "messages") -> ApiError:
    return ApiError(400, "invalid_request", str(error), param=param)


@contextmanager
def without_quotations() -> Iterator[None]:
    """Remove providers' error text from the log, since it may quote a prompt. The kind and status stay."""
    handlers = list(logging.getLogger("manyways").handlers)
    for handler in handlers:
        handler.addFilter(_unquote)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(_unquote)


def _unquote(record: logging.LogRecord) -> bool:
    record.msg = _QUOTATION.sub(lambda m: f"{m[1]} ({m[2]})." if m[2] else f"{m[1]}.", record.getMessage())
    record.args = None
    return True
