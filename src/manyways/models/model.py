"""A model as the user names it, the deployments behind it, and the store keys of its requests."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from manyways.core.chat import ChatRequest
from manyways.core.usage import Usage
from manyways.models.budget import Billing, Price
from manyways.models.config.model_info import ModelInfo
from manyways.models.dispatch.admission import RateLimits
from manyways.models.embedded.catalog import is_small, thinking_tokens
from manyways.models.store import ReplyKeys
from manyways.models.transports.base import EMBED, Transport
from manyways.models.transports.failures import FailureKind

PLAIN_MAX_TOKENS, THINKING_MAX_TOKENS, LARGEST_MAX_TOKENS = 2_048, 16_000, 32_000
"""Where a default `max_tokens` starts, without and with thinking, and how far it may rise."""

# Claude turns an effort into a budget of thought, and refuses a max_tokens that leaves no room beyond it.
_ROOM_FOR_EFFORT = {"medium": 4_096, "high": 8_192, "xhigh": THINKING_MAX_TOKENS, "max": LARGEST_MAX_TOKENS}


_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)


def fingerprint(*parts: object) -> str:
    """Return a hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class FormerIdentity:
    """A deployment's identities in earlier releases, from which `former.py` makes their keys."""

    without_route: str
    with_tier: str
    tier_in_body: str | None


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
    """A fixed limit on replies. Without one, the limit follows their lengths."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """Sent with every request."""
    tier: str | None = None
    """The service tier. It sets the price and not the reply, so tiers share their stored replies."""
    former: FormerIdentity | None = field(default=None, repr=False)
    """None if earlier releases gave another model the same identity, so that their replies serve neither."""
    embedded: bool = False
    retries: int | None = None
    weight: float = 1.0
    order: int | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    lm: Any = field(default=None, repr=False, compare=False)
    """The user's `dspy.LM`, if the model was given as one."""

    @property
    def label(self) -> str:
        return f"{self.name} at {self.endpoint}" if self.endpoint else self.name

    @property
    def identities(self) -> tuple[str, ...]:
        """Its identity, and then the earlier ones whose stored replies are its own."""
        former = self.former
        return (self.identity, former.without_route, former.with_tier) if former else (self.identity,)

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
        """Tell whether thoughts are expected to count against `max_tokens`."""
        return self.info.thinks if effort is None else effort != "none" and effort in self.info.efforts

    def least_max_tokens(self, effort: str | None) -> int:
        """Return the smallest default that leaves room for a reply after the thinking that is asked for."""
        for_effort = _ROOM_FOR_EFFORT.get(self.effort(effort) or "", 0)
        return max(self.info.thinking_budget + PLAIN_MAX_TOKENS, for_effort)

    def default_max_tokens(self, effort: str | None = None) -> int:
        """Return the `max_tokens` of a request that has none, before any reply has been seen."""
        if self.max_tokens:
            return self.max_tokens
        wanted = max(
            THINKING_MAX_TOKENS if self.thinks(effort) else PLAIN_MAX_TOKENS, self.least_max_tokens(effort)
        )
        return min(wanted, self.info.longest_reply or wanted)

    def fixed_max_tokens(self, request: ChatRequest) -> int | None:
        """Return what the request or the config sets. An embedded model's thoughts come on top."""
        limit = request.max_tokens or self.max_tokens
        if limit and self.embedded:
            return limit + thinking_tokens(self.effort(request.reasoning_effort))
        return limit

    def first_max_tokens(self, request: ChatRequest) -> int:
        """Return the `max_tokens` that a request starts with."""
        return self.fixed_max_tokens(request) or self.default_max_tokens(request.reasoning_effort)

    def body(self, request: ChatRequest, seed: int, max_tokens: int | None) -> dict[str, Any]:
        """Return the request in chat-completions form. Store keys hash it, so its form must not change."""
        body = {
            **self.options,
            **request.options,
            "messages": [{"role": message.role, "content": message.content} for message in request.messages],
            "max_tokens": max_tokens,
        }
        if request.embed:  # a chat model's options mean nothing here
            return {"messages": body["messages"], EMBED: True}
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
class Model:
    """An alias, a LiteLLM model string, an embedded model or a `dspy.LM`, resolved to its deployments."""

    name: str
    """Safe to save: it holds no secret."""
    deployments: tuple[Deployment, ...]
    fallbacks: tuple["Model", ...] = ()
    after: FailureKind | None = None
    """For a fallback, the one kind of failure that it is for, or None for any."""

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
    def max_tokens(self) -> int:
        """The `max_tokens` that a request without one starts with."""
        return max(deployment.default_max_tokens() for deployment in self.deployments)

    def thinks(self, effort: str | None = None) -> bool:
        """Tell whether it is known to think at that effort, or else by its config or by default."""
        return any(deployment.thinks(effort) for deployment in self.deployments)

    def takes_effort(self, effort: str) -> bool:
        """Tell whether a request may ask for that effort. An unknown model is assumed to take the usual."""
        return all(effort in deployment.info.efforts for deployment in self.deployments)

    def price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return the dollars for one call on the most expensive deployment, or None if any is unpriced."""
        costs = [each.usage(prompt_tokens, completion_tokens).cost for each in self.deployments]
        return None if None in costs else max(cost or 0.0 for cost in costs)

    def deployment(self, identity: str) -> Deployment | None:
        """Return the deployment or fallback that has, or once had, this identity."""
        return next((each for each in self.every_deployment if identity in each.identities), None)

    def keys(self, request: ChatRequest, seed: int) -> ReplyKeys:
        """Return the request's names in the store. The alias, keys, limits and fallbacks play no part."""
        own, plain = self.deployments, replace(request, logprobs=False) if request.logprobs else request
        return ReplyKeys(
            exact=request_key(own, request, seed, [each.first_max_tokens(request) for each in own]),
            any_length=request_key(own, plain, seed, [None] * len(own)),
            max_tokens=max(each.fixed_max_tokens(request) or 0 for each in own) or None,
            logprobs=request.logprobs and any(each.info.logprobs for each in own),
        )


def request_key(deployments: Sequence[Deployment], request: ChatRequest, seed: int, limits: list[Any]) -> str:
    """Return the hash of what each deployment would be sent, with its own `max_tokens` from `limits`."""
    asked = set()
    for deployment, max_tokens in zip(deployments, limits, strict=True):
        body = deployment.body(request, seed, max_tokens)
        asked.add(fingerprint(deployment.identity, body, seed if body.get("temperature") else None))
    return fingerprint(sorted(asked), request.sample)
