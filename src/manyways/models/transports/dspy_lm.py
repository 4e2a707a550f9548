"""Calls a user's own `dspy.LM`, so that its engine, history, callbacks and usage tracking still apply."""

import functools
import json
import os
import types
import uuid
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import dspy
from dspy.adapters import Prompt
from dspy.utils import DummyLM

from manyways.core.dspy_internals import CLIENT_KEYS, build_request
from manyways.core.errors import InputError
from manyways.models.budget import Billing
from manyways.models.config.identity import deciding_headers, deciding_settings, route
from manyways.models.config.model_info import RATE_NAMES, model_info, with_provider
from manyways.models.config.redaction import is_secret, public_address, secrets_in
from manyways.models.dispatch.admission import RateLimits
from manyways.models.dispatch.background import in_thread
from manyways.models.model import Deployment, fingerprint
from manyways.models.transports.base import RawReply, default_timeout, read_completion
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status, kind_by_cause

# The engine puts these in the request itself, or acts on them in DSPy's place.
_IN_BODY = ("temperature", "top_p", "seed")
_CAPS = ("max_tokens", "max_completion_tokens")
_LIMITS = ("rpm", "tpm")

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

_first_seen: dict[int, tuple[str, str]] = {}
"""Descriptions of the custom engines that are alive, by id, since an engine may be unhashable."""


def deployment_of(lm: Any) -> Deployment:
    """Describe the LM as it is set now. The LM is not kept, so short-lived copies cost no memory."""
    if not isinstance(lm, dspy.BaseLM):
        raise InputError(f"A model is a name or a dspy.LM, not {type(lm).__name__}.")
    settings = {name: value for name, value in lm.kwargs.items() if value is not None}
    model = with_provider(lm.model) or lm.model
    base, (backend, former_backend) = _address(lm, model), _backend(lm)
    endpoint = public_address(base) if base else ""
    skipped = {*CLIENT_KEYS, *_IN_BODY, *_CAPS, *_LIMITS} - {"api_version", "custom_llm_provider"}
    rpm, tpm = settings.get("rpm"), settings.get("tpm")
    headers = {**settings.get("headers", {}), **settings.get("extra_headers", {})}
    routed = (route(base, headers), deciding_settings(settings.get("extra_query", {})))
    lane = fingerprint(model, endpoint, backend, routed, rpm, tpm)
    sent = {name: settings[name] for name in settings.keys() - skipped if not name.startswith(RATE_NAMES)}
    untiered = {name: value for name, value in sent.items() if name != "service_tier"}

    def earlier(given: Mapping[str, Any]) -> str:
        return fingerprint(model, endpoint, lm.model_type, former_backend, _without_secrets(given))

    deployment = Deployment(
        name=lm.model,
        endpoint=endpoint,
        identity=fingerprint(model, endpoint, lm.model_type, backend, deciding_settings(untiered), routed),
        limits=RateLimits(lane, rpm, tpm, counts_cap=model.startswith("azure/")),
        # What to cache is for the LM's own `prompt_cache` to say.
        info=replace(model_info(model, settings, lm.model), cache_from=None),
        transport=DspyTransport(lm),
        max_tokens=next((settings[name] for name in _CAPS if name in settings), None),
        options={
            name: settings[name] if name == "seed" else float(settings[name])
            for name in _IN_BODY
            if name in settings
        },
        tier=settings.get("service_tier"),
        secrets=tuple(secrets_in(settings)),
    )
    first = replace(deployment, identity=earlier(sent)) if deployment.tier else None
    former = replace(deployment, identity=earlier(untiered), former=first)
    (claimants := _claimants(former.identity)).add(deployment.identity)
    return replace(deployment, former=former) if len(claimants) == 1 else deployment


@functools.lru_cache(maxsize=256)
def _claimants(former_identity: str) -> set[str]:
    """Return the LMs seen so far that an earlier release took for one. No config lists them all."""
    return set()


class DspyTransport:
    """Calls a copy of the LM that has no retries or cache of its own, and shares its history."""

    def __init__(self, lm: Any) -> None:
        self.lm = lm.copy(num_retries=0, cache=False)
        self.lm.history = lm.history
        self.lm.callbacks = _without_tracer(self.lm.callbacks)
        for name in lm.kwargs:
            if name in (*_IN_BODY, *_CAPS, *_LIMITS) or name.startswith(RATE_NAMES):
                del self.lm.kwargs[name]
        if lm.kwargs.get("service_tier") == "flex" and isinstance(lm.engine, str):
            self.lm.kwargs.setdefault("timeout", default_timeout("flex"))

    async def open(self) -> None:
        """Do nothing: the LM opens its own connections."""

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        try:
            request = self._request(body)
            with dspy.context(send_stream=None, callbacks=_without_tracer(dspy.settings.callbacks)):
                if self.lm.engine is None:
                    response = await self.lm.acall(request)
                else:
                    response = await in_thread(lambda: self.lm(request))
        except dspy.LMError as error:
            raise _failure(error) from None
        except RecursionError:
            raise AttemptFailed(FailureKind.BROKEN, "The reply is nested too deeply to read.") from None
        except (TypeError, ValueError) as error:
            raise AttemptFailed(FailureKind.REJECTED, str(error), sent=False) from None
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
        return build_request(self.lm, Prompt(system=system or None, messages=turns), options)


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
        billing = replace(billing, cached_tokens=read, cache_write_tokens=written)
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


def _without_tracer(callbacks: Iterable[Any]) -> list[Any]:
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
    if (
        kind in (FailureKind.REJECTED, FailureKind.BROKEN, FailureKind.THROTTLED)
        and (error.status or 0) >= 400
    ):
        headers = {} if wait is None else {"retry-after": str(wait)}
        read = from_status(error.status, f"{detail} {error.provider_code or ''}", headers)
        kind, wait = read.kind, read.retry_after
    if kind is FailureKind.MISSING:
        detail += ' For a server that has only chat completions, pass model_type="chat" to dspy.LM.'
    local = isinstance(error, dspy.LMConfigurationError | dspy.LMUnsupportedFeatureError)
    return AttemptFailed(kind, detail, retry_after=wait, sent=not local)


def _address(lm: Any, model: str) -> str | None:
    if not isinstance(lm.engine, str):
        return None
    provider = model.partition("/")[0].upper()
    given = (lm.kwargs.get("api_base"), lm.kwargs.get("base_url"))
    ambient = (os.environ.get(f"{provider}_{end}") for end in ("BASE_URL", "API_BASE"))
    return next((str(base) for base in (*given, *ambient) if base), None)


def _backend(lm: Any) -> tuple[str, str]:
    """Return a custom engine's name, and its name in earlier releases. Several may carry one model name."""
    if isinstance(lm.engine, str):
        return "", ""
    if isinstance(lm, DummyLM):
        # It answers from a script, so no other object's replies can stand in for its own.
        name = vars(lm).setdefault("_manyways_identity", uuid.uuid4().hex)
        return name, name
    engine = lm.async_engine if lm.engine is None else lm.engine
    # As first seen, because an engine's counters and logs change with every call.
    if id(engine) not in _first_seen:
        try:
            weakref.finalize(engine, _first_seen.pop, id(engine), None)
        except TypeError:
            return _describe(engine)
        _first_seen[id(engine)] = _describe(engine)
    return _first_seen[id(engine)]


def _describe(engine: Any) -> tuple[str, str]:
    state = engine.dump_state() if hasattr(engine, "dump_state") else getattr(engine, "__dict__", {})
    kind = (type(engine).__module__, type(engine).__qualname__)
    return fingerprint(*kind, _plain(state, _deciding)), fingerprint(*kind, _plain(state, _without_secrets))


def _deciding(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: deciding_headers(value) if name.endswith("headers") and isinstance(value, Mapping) else value
        for name, value in deciding_settings(attributes).items()
    }


def _without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if not is_secret(name)}


def _plain(value: Any, keep: Callable[[Mapping[str, Any]], dict[str, Any]], depth: int = 5) -> Any:
    """Return the part of a value that is the same in another process, down to a client's address."""
    if isinstance(value, str | int | float | None):
        return value
    kind = getattr(value, "__qualname__", type(value).__qualname__)
    if not depth or isinstance(value, type | types.ModuleType):
        return kind
    if isinstance(value, list | tuple):
        return [_plain(inner, keep, depth - 1) for inner in value]
    if isinstance(value, Mapping):
        kept = keep({str(key): inner for key, inner in value.items()})
        return {name: _plain(inner, keep, depth - 1) for name, inner in kept.items()}
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    public = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return [kind, str(getattr(value, "base_url", "")), _plain(public, keep, depth)]
