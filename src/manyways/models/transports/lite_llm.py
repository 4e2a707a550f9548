"""Calls the providers that have a wire format of their own, through LiteLLM."""

import asyncio
import functools
import logging
import os
import warnings
from collections.abc import Mapping
from typing import Any

from manyways.models.dispatch.background import in_thread
from manyways.models.transports.base import Connection, RawReply, read_completion
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status, kind_by_cause


class LiteLLMTransport:
    """Makes one `litellm.acompletion` call for each attempt, with LiteLLM's retries and cache off."""

    def __init__(self, model: str, connection: Connection, params: Mapping[str, Any]) -> None:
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
        self._variables = connection.variables
        self._displaced: dict[str, str | None] = {}
        self._importing: asyncio.Future[Any] | None = None

    async def open(self) -> None:
        # LiteLLM and the clouds' libraries read their settings from the process's environment.
        for name, value in self._variables.items():
            if os.environ.get(name) != value:
                self._displaced.setdefault(name, os.environ.get(name))
                os.environ[name] = value
        self._importing = self._importing or in_thread(_litellm)
        litellm = await asyncio.shield(self._importing)
        if (model := self._params["model"]).startswith("ollama"):
            # About a model that it does not list, LiteLLM would ask Ollama's default address.
            litellm.model_cost.setdefault(model, {"litellm_provider": "ollama_chat", "mode": "chat"})

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        try:
            response = await _litellm().acompletion(**self._params, **body)
            return read_completion(response.model_dump(warnings=False))
        except AttemptFailed:
            raise
        except Exception as error:
            raise _failure(error) from None

    async def close(self) -> None:
        """Put the environment back. LiteLLM's connections serve the whole process, and close at exit."""
        while self._displaced:
            name, value = self._displaced.popitem()
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@functools.cache
def _litellm() -> Any:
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
