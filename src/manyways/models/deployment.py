"""One model at one endpoint."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from manyways.core.chat import ChatRequest
from manyways.core.usage import Usage
from manyways.models.listings import Listing, Price
from manyways.models.pacing import Limits
from manyways.models.wire import Completion

_REASONING_NAME = re.compile(
    r"\bo[134]\b|gpt-5(?!.*chat)|gpt-oss|\br1\b|qwq|qwen3|think|reason|magistral", re.I
)


class Transport(Protocol):
    """Makes single attempts. Retries, pacing, caps and the store are not its business."""

    async def open(self) -> None:
        """Do any slow set-up. It is called before every attempt."""

    async def send(self, body: Mapping[str, Any]) -> Completion:
        """Send a chat-completions body that lacks only the model, or raise a `Fault`."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Deployment:
    name: str
    """The model string. It and `endpoint` hold no secret."""
    endpoint: str
    identity: str
    """Stands for everything outside the request that decides what the replies are."""
    limits: Limits
    max_tokens: int
    price: Price | None
    transport: Transport = field(repr=False, compare=False)
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """Sent with every request that does not set its own."""
    reasons: bool = False
    embedded: bool = False
    retries: int | None = None
    weight: float = 1.0
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def label(self) -> str:
        return f"{self.name} at {self.endpoint}" if self.endpoint else self.name

    def usage(self, prompt_tokens: int, completion_tokens: int) -> Usage:
        """One call of that size, with its price."""
        cost = None if self.price is None else self.price.of(prompt_tokens, completion_tokens)
        return Usage(1, prompt_tokens, completion_tokens, cost)

    def body(self, request: ChatRequest, seed: int) -> dict[str, Any]:
        """The request in chat-completions form, with this deployment's defaults filled in."""
        body = {
            **self.options,
            "messages": [{"role": message.role, "content": message.content} for message in request.messages],
            "max_tokens": request.max_tokens or self.max_tokens,
        }
        for name, value in (("temperature", request.temperature), ("top_p", request.top_p)):
            if value is not None:
                body[name] = float(value)
        if request.json_schema is not None:
            schema = {"name": "reply", "schema": dict(request.json_schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.reasoning_effort is not None:
            body["reasoning_effort"] = request.reasoning_effort
        if request.logprobs:
            body["logprobs"] = True
        if request.top_logprobs is not None:
            body |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        if "seed" in body or self.embedded:
            # One seed for all would make every sample the same.
            first = body.get("seed", 0) + (seed * 1_000_003 if is_sampled(body) else 0)
            body["seed"] = (first + request.sample) % 2**31
        return body


def is_sampled(body: Mapping[str, Any]) -> bool:
    return bool(body.get("temperature"))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def is_reasoning(model: str, listed: Listing, options: Mapping[str, Any]) -> bool:
    """Whether the model may spend reply tokens on thoughts that it does not show."""
    asked = "reasoning_effort" in options or "thinking" in options
    return asked or listed.reasons or _REASONING_NAME.search(model) is not None


def default_max_tokens(listed: Listing, *, reasons: bool) -> int:
    """Every call has a reply cap, since nothing could be reserved for a call without one."""
    wanted = 16_000 if reasons else 2_048
    return min(wanted, listed.longest_reply or wanted)
