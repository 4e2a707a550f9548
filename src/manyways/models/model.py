"""A model as the user names it, the deployments behind it, and the store keys of its requests."""

import hashlib
import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from manyways.core.chat import ChatRequest
from manyways.core.usage import Usage
from manyways.models.budget import Billing, Price
from manyways.models.config.model_info import ModelInfo
from manyways.models.dispatch.admission import RateLimits
from manyways.models.embedded.catalog import is_small, thinking_tokens
from manyways.models.store import ReplyKeys
from manyways.models.transports.base import Transport
from manyways.models.transports.failures import FailureKind

PLAIN_CAP, THINKING_CAP, LARGEST_CAP = 2_048, 16_000, 32_000
"""Where a default reply cap starts, without and with thinking, and how far it may rise."""

# Claude turns an effort into a budget of thought, and refuses a cap that leaves no room beyond it.
_ROOM_FOR_EFFORT = {"medium": 4_096, "high": 8_192, "xhigh": THINKING_CAP, "max": LARGEST_CAP}


_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)


def fingerprint(*parts: object) -> str:
    """Return a hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Deployment:
    """One model at one endpoint."""

    name: str
    """The model string. It and `endpoint` hold no secret."""
    endpoint: str
    identity: str
    """A hash of everything outside the request that decides what the replies are."""
    limits: RateLimits
    info: ModelInfo
    """What is known of the model, with its settings applied."""
    transport: Transport = field(repr=False, compare=False)
    max_tokens: int | None = None
    """A fixed reply cap. Without one, the cap follows the replies."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """Sent with every request."""
    tier: str | None = None
    """The service tier. It sets the price and not the reply, so tiers share their stored replies."""
    former: "Deployment | None" = field(default=None, repr=False)
    """Itself as it was known before routing headers counted, or None if another model was known so too.

    Its own `former` is itself as version 0.1 knew it, which counted the tier in its store keys.
    """
    embedded: bool = False
    retries: int | None = None
    weight: float = 1.0
    order: int | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def label(self) -> str:
        return f"{self.name} at {self.endpoint}" if self.endpoint else self.name

    @property
    def identities(self) -> tuple[str, ...]:
        """Its identity, and then the earlier ones whose stored replies are its own."""
        return (self.identity, *(self.former.identities if self.former else ()))

    @property
    def price(self) -> Price | None:
        return self.info.price

    def usage(self, prompt_tokens: int, completion_tokens: int, billing: Billing = Billing()) -> Usage:  # noqa: B008
        """Return one call of that size, at the cost that was reported or else at today's price."""
        cost = billing.cost
        if cost is None and self.price:
            cost = self.price.of(prompt_tokens, completion_tokens, billing, billing.tier or self.tier)
        return Usage(1, prompt_tokens, completion_tokens, cost)

    def effort(self, asked: str | None) -> str | None:
        """Return the reasoning effort that is sent for a request that asks for `asked`."""
        effort = asked or self.options.get("reasoning_effort")
        return None if effort is None else str(effort)

    def thinks(self, effort: str | None = None) -> bool:
        """Tell whether thoughts are expected to count against the reply cap."""
        return self.info.thinks if effort is None else effort != "none" and self.info.takes_effort(effort)

    def least_cap(self, effort: str | None) -> int:
        """Return the smallest default cap that leaves room for a reply after the thinking asked for."""
        return max(self.info.thinking_budget + PLAIN_CAP, _ROOM_FOR_EFFORT.get(self.effort(effort) or "", 0))

    def first_cap(self, effort: str | None = None) -> int:
        """Return the reply cap of a request that has none, before any reply has been seen."""
        if self.max_tokens:
            return self.max_tokens
        wanted = max(THINKING_CAP if self.thinks(effort) else PLAIN_CAP, self.least_cap(effort))
        return min(wanted, self.info.longest_reply or wanted)

    def fixed_cap(self, request: ChatRequest) -> int | None:
        """Return the cap that the request or the config sets. An embedded model's thoughts come on top."""
        cap = request.max_tokens or self.max_tokens
        if cap and self.embedded:
            return cap + thinking_tokens(self.effort(request.reasoning_effort))
        return cap

    def reply_cap(self, request: ChatRequest) -> int:
        """Return the cap that a request starts with."""
        return self.fixed_cap(request) or self.first_cap(request.reasoning_effort)

    def body(self, request: ChatRequest, seed: int, max_tokens: int | None) -> dict[str, Any]:
        """Return the request in chat-completions form. Store keys hash it, so its form must not change."""
        body = {
            **self.options,
            **request.options,
            "messages": [{"role": message.role, "content": message.content} for message in request.messages],
            "max_tokens": max_tokens,
        }
        for name, value in (("temperature", request.temperature), ("top_p", request.top_p)):
            # The config knows what the model needs, but its 0 would make every sample the same.
            if value is not None and not self.options.get(name):
                body[name] = float(value)
        if request.json_schema is not None:
            schema = {"name": "reply", "schema": dict(request.json_schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.reasoning_effort is not None:
            body["reasoning_effort"] = request.reasoning_effort
        if request.logprobs and self.info.logprobs:
            body["logprobs"] = True
        if request.top_logprobs is not None:
            body |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        if "seed" in body or self.embedded:
            # One seed for all would make every sample the same.
            first = body.get("seed", 0) + (seed * 1_000_003 if body.get("temperature") else 0)
            body["seed"] = (first + request.sample) % 2**31
        return body


@dataclass(frozen=True, slots=True)
class Fallback:
    """Deployments that answer when a model's own cannot."""

    deployments: tuple[Deployment, ...]
    after: FailureKind | None = None
    """The one kind of failure that it is for, or None for any."""


@dataclass(frozen=True, slots=True)
class Model:
    """An alias, a LiteLLM model string, an embedded model or a `dspy.LM`, resolved to its deployments."""

    name: str
    """Safe to save: it holds no secret."""
    deployments: tuple[Deployment, ...]
    fallbacks: tuple[Fallback, ...] = ()

    @property
    def every_deployment(self) -> tuple[Deployment, ...]:
        return sum((each.deployments for each in self.fallbacks), self.deployments)

    @property
    def resolved(self) -> tuple[str, ...]:
        """The model strings that the name stands for, sorted. They hold no secret and no address."""
        return tuple(sorted({deployment.name for deployment in self.deployments}))

    @property
    def embedded(self) -> bool:
        return all(deployment.embedded for deployment in self.deployments)

    @property
    def small(self) -> bool:
        """Whether it is an embedded model that is too small to follow long prompts."""
        return any(each.embedded and is_small(each.name) for each in self.deployments)

    @property
    def reasons(self) -> bool:
        """Whether it thinks when a request sets no effort."""
        return self.thinks()

    @property
    def max_tokens(self) -> int:
        """The reply cap that a request without one starts with."""
        return max(deployment.first_cap() for deployment in self.deployments)

    @property
    def rpm(self) -> int | None:
        return _together([limits.rpm for limits in {each.limits for each in self.deployments}])

    @property
    def tpm(self) -> int | None:
        return _together([limits.tpm for limits in {each.limits for each in self.deployments}])

    def thinks(self, effort: str | None = None) -> bool:
        """Tell whether it is known to think at that effort, or else by its config or by default."""
        return any(deployment.thinks(effort) for deployment in self.deployments)

    def takes_effort(self, effort: str) -> bool:
        """Tell whether a request may ask for that effort. An unknown model is assumed to take the usual."""
        return all(deployment.info.takes_effort(effort) for deployment in self.deployments)

    def price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return the dollars for one call on the dearest deployment, or None if one has no price."""
        costs = [each.usage(prompt_tokens, completion_tokens).cost for each in self.deployments]
        return None if None in costs else max(cost or 0.0 for cost in costs)

    def flex_price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return `price` on the flex tier, or None if the model has no such tier or is on it already."""
        if not all(
            each.tier != "flex" and each.price and each.price.has_tier("flex") for each in self.deployments
        ):
            return None
        on_flex = tuple(replace(each, tier="flex") for each in self.deployments)
        return Model(self.name, on_flex).price(prompt_tokens, completion_tokens)

    def deployment(self, identity: str) -> Deployment | None:
        """Return the deployment or fallback that has, or once had, this identity."""
        return next((each for each in self.every_deployment if identity in each.identities), None)

    def keys(self, request: ChatRequest, seed: int) -> ReplyKeys:
        """Return the request's names in the store. The alias, keys, limits and fallbacks play no part."""
        own, plain = self.deployments, replace(request, logprobs=False) if request.logprobs else request
        return ReplyKeys(
            exact=_key(own, request, seed, [each.reply_cap(request) for each in own]),
            uncapped=_key(own, plain, seed, [None] * len(own)),
            cap=max(each.fixed_cap(request) or 0 for each in own) or None,
            logprobs=request.logprobs and any(each.info.logprobs for each in own),
        )

    def former_keys(self, request: ChatRequest, seed: int) -> tuple[str, ...]:
        """Return the names that earlier releases may have given the request. The first is the exact one."""
        earlier = Model(self.name, tuple(each.former or each for each in self.deployments))
        keys = earlier.keys(request, seed)
        return keys.exact, keys.uncapped, *earlier._first_release_keys(request, seed)

    def _first_release_keys(self, request: ChatRequest, seed: int) -> tuple[str, ...]:
        """Return the names that version 0.1 may have given the request: it put the cap in every key."""
        if request.logprobs and any(each.info.logprobs for each in self.deployments):
            return ()  # it kept no log-probabilities
        caps: dict[str, set[int]] = {}
        for each in self.deployments:
            defaults = () if each.embedded else (PLAIN_CAP, THINKING_CAP)
            within = (min(default, each.info.longest_reply or default) for default in defaults)
            caps.setdefault(each.name, set()).update((each.reply_cap(request), *defaults, *within))
        if len(self.deployments) == 1 and not each.former:
            caps[each.name].remove(each.reply_cap(request))  # that one is the exact key
        former = tuple(each.former or each for each in self.deployments)
        plain = replace(request, logprobs=False) if request.logprobs else request
        choices = itertools.islice(itertools.product(*map(sorted, caps.values())), 16)
        by_name = (dict(zip(caps, choice, strict=True)) for choice in choices)
        return tuple(_key(former, plain, seed, [cap[each.name] for each in former]) for cap in by_name)


def _key(deployments: tuple[Deployment, ...], request: ChatRequest, seed: int, caps: list[Any]) -> str:
    asked = set()
    for deployment, cap in zip(deployments, caps, strict=True):
        body = deployment.body(request, seed, cap)
        asked.add(fingerprint(deployment.identity, body, seed if body.get("temperature") else None))
    return fingerprint(sorted(asked), request.sample)


def _together(limits: list[int | None]) -> int | None:
    return None if None in limits else sum(limit or 0 for limit in limits)
