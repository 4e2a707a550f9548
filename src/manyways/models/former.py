"""The keys under which earlier releases stored a request's reply. Keys are hashes, so none can be migrated.

Those releases left routing headers out of a deployment's identity. The first of them also counted the
service tier, and put `max_tokens` in every key.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from manyways.core.chat import ChatRequest
from manyways.models.config.redaction import is_secret
from manyways.models.model import (
    PLAIN_MAX_TOKENS,
    THINKING_MAX_TOKENS,
    Deployment,
    FormerIdentity,
    Model,
    request_key,
)


def former_identity(
    settings: Mapping[str, Any], hash_of: Callable[[dict[str, Any]], str], tier_in_body: str | None = None
) -> FormerIdentity:
    """Return what earlier releases called a deployment, whose identity was `hash_of` its settings."""
    counted = without_secrets(settings)
    untiered = {name: value for name, value in counted.items() if name != "service_tier"}
    return FormerIdentity(hash_of(untiered), hash_of(counted), tier_in_body)


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that counted in earlier releases."""
    return {name: value for name, value in settings.items() if not is_secret(name)}


def former_keys(model: Model, request: ChatRequest, seed: int) -> tuple[str, ...]:
    """Return the keys that earlier releases may have given the request. The first is the exact one."""
    unrouted = tuple(
        replace(each, identity=each.former.without_route) if each.former else each
        for each in model.deployments
    )
    keys = Model(model.name, unrouted).keys(request, seed)
    if keys.logprobs:  # the first release kept no log-probabilities
        return keys.exact, keys.any_length
    first, plain = tuple(map(_in_first_release, unrouted)), replace(request, logprobs=False)
    limits: dict[str, set[int]] = {}
    for each in first:
        defaults = () if each.embedded else (PLAIN_MAX_TOKENS, THINKING_MAX_TOKENS)
        within = (min(default, each.info.longest_reply or default) for default in defaults)
        limits.setdefault(each.name, set()).update((each.first_max_tokens(request), *defaults, *within))
    choices = itertools.islice(itertools.product(*map(sorted, limits.values())), 16)
    by_name = (dict(zip(limits, choice, strict=True)) for choice in choices)
    oldest = (request_key(first, plain, seed, [limit[each.name] for each in first]) for limit in by_name)
    return tuple(dict.fromkeys((keys.exact, keys.any_length, *oldest)))


def _in_first_release(deployment: Deployment) -> Deployment:
    if not (deployment.former and deployment.tier):
        return deployment
    tier = deployment.former.tier_in_body
    options = {**deployment.options, **({"service_tier": tier} if tier else {})}
    return replace(deployment, identity=deployment.former.with_tier, options=options)
