"""Describes a user's own `dspy.LM` as a deployment: its limits, its price and its identity in the store."""

import functools
import os
import types
import uuid
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import dspy
from dspy.utils import DummyLM

from manyways.core.errors import InputError
from manyways.core.forking import on_fork
from manyways.core.patches import CLIENT_KEYS
from manyways.models.config.identity import deciding_headers, deciding_settings, route
from manyways.models.config.model_info import RATE_NAMES, model_info, with_provider
from manyways.models.config.redaction import public_address, secrets_in
from manyways.models.dispatch.admission import RateLimits
from manyways.models.former import former_identity, without_secrets
from manyways.models.model import Deployment, fingerprint
from manyways.models.transports.dspy_lm import MAX_TOKENS, SAMPLING, TAKEN_OVER, DspyTransport

_first_seen: dict[int, tuple[str, str]] = {}
"""Descriptions of the custom engines that are alive, by id, since an engine may be unhashable."""
_dummies: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def deployment_of(lm: Any) -> Deployment:
    """Describe the LM as it is set now. No engine keeps the result, so short-lived copies cost no memory."""
    if not isinstance(lm, dspy.BaseLM):
        raise InputError(f"A model is a name or a dspy.LM, not {type(lm).__name__}.")
    settings = {name: value for name, value in lm.kwargs.items() if value is not None}
    model = with_provider(lm.model) or lm.model
    base, (backend, former_backend) = _address(lm, model), _backend(lm)
    endpoint = public_address(base) if base else ""
    skipped = {*CLIENT_KEYS, *TAKEN_OVER} - {"api_version", "custom_llm_provider"}
    rpm, tpm = settings.get("rpm"), settings.get("tpm")
    headers = {**settings.get("headers", {}), **settings.get("extra_headers", {})}
    routed = (route(base, headers), deciding_settings(settings.get("extra_query", {})))
    lane = fingerprint(model, endpoint, backend, routed, rpm, tpm)
    sent = {name: settings[name] for name in settings.keys() - skipped if not name.startswith(RATE_NAMES)}
    untiered = {name: value for name, value in sent.items() if name != "service_tier"}
    identity = fingerprint(model, endpoint, lm.model_type, backend, deciding_settings(untiered), routed)
    former = former_identity(sent, lambda it: fingerprint(model, endpoint, lm.model_type, former_backend, it))
    (claimants := _claimants(former.without_route)).add(identity)
    if isinstance(lm, dspy.LM):  # on its parent's pooled sockets, a fork could read the parent's replies
        on_fork(lm, in_child=dspy.LM.close)
    return Deployment(
        name=lm.model,
        endpoint=endpoint,
        identity=identity,
        former=former if len(claimants) == 1 else None,
        limits=RateLimits(lane, rpm, tpm, counts_max_tokens=model.startswith("azure/")),
        # What to cache is for the LM's own `prompt_cache` to say.
        info=replace(model_info(model, settings, lm.model, base), cache_from=None),
        transport=DspyTransport(lm),
        lm=lm,
        max_tokens=next((settings[name] for name in MAX_TOKENS if name in settings), None),
        options={
            name: settings[name] if name == "seed" else float(settings[name])
            for name in SAMPLING
            if name in settings
        },
        tier=settings.get("service_tier"),
        secrets=tuple(secrets_in(settings)),
    )


@functools.lru_cache(maxsize=256)
def _claimants(former_identity: str) -> set[str]:
    """Return the LMs seen so far that an earlier release took for one. No config lists them all."""
    return set()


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
        name = _dummies.setdefault(lm, uuid.uuid4().hex)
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
    return fingerprint(*kind, _plain(state, _deciding)), fingerprint(*kind, _plain(state, without_secrets))


def _deciding(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: deciding_headers(value) if name.endswith("headers") and isinstance(value, Mapping) else value
        for name, value in deciding_settings(attributes).items()
    }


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
