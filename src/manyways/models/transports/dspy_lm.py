"""Calls a user's own `dspy.LM`, so that its engine, history, callbacks and usage tracking still apply."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import dspy
from dspy.adapters import Prompt

from manyways.core.patches import build_request
from manyways.models.budget import Billing
from manyways.models.config.model_info import RATE_NAMES
from manyways.models.dispatch.background import in_thread
from manyways.models.transports.base import RawReply, default_timeout, read_completion
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status, kind_by_cause

SAMPLING = ("temperature", "top_p", "seed")
MAX_TOKENS = ("max_tokens", "max_completion_tokens")
TAKEN_OVER = (*SAMPLING, *MAX_TOKENS, "rpm", "tpm")
"""The LM's arguments that the engine puts in the request itself, or acts on in DSPy's place."""

_KINDS = (
    (dspy.ContextWindowExceededError, FailureKind.TOO_LONG),
    (dspy.LMAuthError, FailureKind.DENIED),
    (dspy.LMBillingError, FailureKind.UNPAID),
    (dspy.LMRateLimitError, FailureKind.THROTTLED),
    (dspy.LMUnsupportedModelError, FailureKind.MISSING),
    ((dspy.LMTimeoutError, dspy.LMTransportError), FailureKind.LOST),
    ((dspy.LMInvalidRequestError, dspy.LMUnsupportedFeatureError), FailureKind.REJECTED),
    ((dspy.LMProviderError, dspy.LMLockTimeoutError), FailureKind.BROKEN),
)


class DspyTransport:
    """Calls a copy of the LM that has no retries or cache of its own, and shares its history."""

    def __init__(self, lm: Any) -> None:
        self._lm = lm.copy(num_retries=0, cache=False)
        self._lm.history = lm.history
        self._lm.callbacks = without_tracer(self._lm.callbacks)
        for name in lm.kwargs:
            if name in TAKEN_OVER or name.startswith(RATE_NAMES):
                del self._lm.kwargs[name]
        if lm.kwargs.get("service_tier") == "flex" and isinstance(lm.engine, str):
            self._lm.kwargs.setdefault("timeout", default_timeout("flex"))

    async def open(self) -> None:
        """Do nothing: the LM opens its own connections."""

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        # A connection keeps the context that it is opened in, and so would keep a dropped program alive.
        callers = list(dspy.settings.caller_modules or ())
        callbacks = without_tracer(dspy.settings.callbacks)
        try:
            request = self._request(body)
            with dspy.context(send_stream=None, callbacks=callbacks, caller_modules=callers):
                if self._lm.engine is None:
                    response = await self._lm.acall(request)
                else:
                    response = await in_thread(lambda: self._lm(request))
        except dspy.LMError as error:
            raise _failure(error) from None
        except RecursionError:
            raise AttemptFailed(FailureKind.BROKEN, "The reply is nested too deeply to read.") from None
        except (TypeError, ValueError) as error:
            raise AttemptFailed(FailureKind.REJECTED, str(error), sent=False) from None
        finally:
            callers.clear()
        return _raw_reply(response)

    async def close(self) -> None:
        """Do nothing: the connections belong to the user's LM."""

    def _request(self, body: Mapping[str, Any]) -> Any:
        options = dict(body)
        messages = options.pop("messages")
        system = "\n\n".join(each["content"] for each in messages if each["role"] == "system")
        turns = [
            getattr(dspy.lm15.Message, each["role"])(each["content"])
            for each in messages
            if each["role"] != "system"
        ]
        return build_request(self._lm, Prompt(system=system or None, messages=turns), options)


def _raw_reply(response: Any) -> RawReply:
    """Read DSPy's response. Where the provider's own body is a chat completion, that says more."""
    body, parts, usage = response.provider_data or {}, response.message.parts, response.usage
    own = read_completion(dict(body)) if "choices" in body and _is_chat(body["choices"]) else None
    if response.finish_reason == "error":
        raise AttemptFailed(FailureKind.BROKEN, "The reply broke off.")
    counted = usage is not None and (usage.input_tokens or usage.output_tokens)
    refused = any(part.type == "refusal" for part in parts) or (own and own.filtered)
    tokens = response.logprobs or ()
    billing = own.billing if own else Billing(tier=body.get("service_tier"))
    if counted:
        read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
        thought = usage.reasoning_tokens or 0
        billing = replace(billing, cached_tokens=read, cache_write_tokens=written, reasoning_tokens=thought)
    # DSPy parses the reply to a schema with an enum or a boolean. The provider's text matches its tokens.
    parsed = any(part.type == "data" for part in parts)
    return RawReply(
        own.content if parsed and own and own.content else "".join(map(_text, parts)),
        usage.input_tokens if counted else None,
        usage.output_tokens if counted else None,
        finish="refusal" if refused else response.finish_reason,
        reasoning="".join(part.text for part in parts if part.type == "thinking"),
        logprobs={each.token: each.logprob for each in tokens[0].top or tokens[:1]} if tokens else None,
        tokens=tuple((each.token, each.logprob) for each in tokens),
        billing=billing,
    )


def _text(part: Any) -> str:
    if part.type == "data":
        return json.dumps(part.value, ensure_ascii=False)
    return str(part.text) if part.type == "text" else ""


def _is_chat(choices: Any) -> bool:
    return isinstance(choices, list) and all("message" in choice for choice in choices)


def without_tracer(callbacks: Iterable[Any]) -> list[Any]:
    """Leave out MLflow's tracer, which would record the LM's headers, and errors that echo its key."""
    return [
        callback
        for callback in callbacks
        if not any(kind.__module__.startswith("mlflow.") for kind in type(callback).__mro__)
    ]


def _failure(error: Any) -> AttemptFailed:
    kind = next((kind for errors, kind in _KINDS if isinstance(error, errors)), FailureKind.UNUSABLE)
    if kind in (FailureKind.LOST, FailureKind.BROKEN, FailureKind.UNUSABLE):
        kind = kind_by_cause(error) or kind
    detail, wait = error.message, error.retry_after
    # DSPy takes every 403 for a bad key, but providers also send one for a parameter or a flagged input.
    is_broad = kind in (FailureKind.REJECTED, FailureKind.BROKEN, FailureKind.THROTTLED)
    if error.status == 403 or (is_broad and (error.status or 0) >= 400):
        headers = {} if wait is None else {"retry-after": str(wait)}
        read = from_status(error.status, f"{detail} {error.provider_code or ''}", headers)
        kind, wait = read.kind, read.retry_after
    if kind is FailureKind.MISSING:
        detail += ' For a server that has only chat completions, pass model_type="chat" to dspy.LM.'
    local = isinstance(error, dspy.LMConfigurationError | dspy.LMUnsupportedFeatureError)
    return AttemptFailed(kind, detail, retry_after=wait, sent=not local)
