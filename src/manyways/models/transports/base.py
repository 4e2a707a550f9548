"""What every transport shares: its interface, its connection, and the reading of a chat completion."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from manyways.core.thoughts import without_thoughts
from manyways.models.budget import Billing
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status

EMBED = "manyways_embed"
"""Marks a body whose messages are texts to embed."""

_CUT_OFF = frozenset({"length", "max_tokens", "model_length"})
_FILTERED = frozenset(
    {
        "content_filter",
        "content_filtered",
        "refusal",
        "safety",
        "recitation",
        "sensitive",
        "guardrail_intervened",
    }
)
_BROKEN_OFF = frozenset({"error", "abort", "insufficient_system_resource", "network_error"})


@dataclass(frozen=True, slots=True, repr=False)
class Connection:
    """Where a transport sends, and as whom."""

    base: str | None
    api_key: str | None
    timeout: float
    headers: Mapping[str, str] = field(default_factory=dict)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    never_sent: tuple[str, ...] = ()
    ssl_verify: bool | str = True
    variables: Mapping[str, str] = field(default_factory=dict)
    """Environment variables that the config sets."""


@dataclass(frozen=True, slots=True)
class RawReply:
    """A reply as the provider gave it. A count that it left out is None."""

    content: str
    prompt_tokens: int | None
    completion_tokens: int | None
    finish: str = "stop"
    """Why it ended, in the provider's word."""
    reasoning: str = ""
    logprobs: Mapping[str, float] | None = None
    """The likeliest first tokens."""
    tokens: tuple[tuple[str, float], ...] = ()
    """Each token with its log-probability, which on some servers includes the thoughts."""
    billing: Billing = field(default_factory=Billing)

    @property
    def truncated(self) -> bool:
        return self.finish in _CUT_OFF

    @property
    def filtered(self) -> bool:
        return self.finish in _FILTERED

    @property
    def text(self) -> str:
        """The content without leading thoughts, and without broken characters, which no file can hold."""
        return without_thoughts(_encodable(self.content), leading_only=True)

    @property
    def sound_logprobs(self) -> Mapping[str, float] | None:
        """`logprobs`, unless they are not logarithms of probabilities, give or take rounding."""
        given = (self.logprobs or {}).items()
        return {_encodable(token): value for token, value in given} if given and _are_sound(given) else None

    @property
    def text_tokens(self) -> tuple[tuple[str, float], ...]:
        """The tokens that spell `text`, without those of thoughts and of the end of the turn."""
        tokens, text = [(_encodable(token), value) for token, value in self.tokens], self.text.strip()
        written = "".join(token for token, _ in tokens)
        start = written.rfind(text)
        end = start + len(text)
        if start < 0:  # a character that is split over tokens is spelled otherwise there
            start, end = len(written) - len(without_thoughts(written, leading_only=True)), len(written)
        kept, place = [], 0
        for token, value in tokens:
            if place < end and (place >= start or place + len(token) > start):
                kept.append((token, value))
            place += len(token)
        return tuple(kept) if _are_sound(kept) else ()


class Transport(Protocol):
    """Makes single attempts. Retries, rate limits, the budget and the store are the engine's business."""

    async def open(self) -> None:
        """Do any slow set-up. It is called before every attempt."""

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        """Send a chat-completions body that lacks only the model, or raise `AttemptFailed`."""

    async def close(self) -> None: ...


def default_timeout(tier: str | None) -> float:
    """Return the seconds that an attempt gets. A flex call may wait in the provider's queue."""
    return 3_600.0 if tier == "flex" else 600.0


def read_completion(body: Any, *, cost: object = None) -> RawReply:
    """Read a parsed JSON body, or raise `AttemptFailed`. `cost` is a charge that came beside the body."""
    if not isinstance(body, dict):
        raise AttemptFailed(FailureKind.BROKEN, "The reply is not a chat completion.")
    if (error := body.get("error")) and not body.get("choices"):
        # Gateways send status 200 early to keep the connection open, and the real one in the body.
        code = _at(error, "code")
        raise from_status(code if isinstance(code, int) and code >= 400 else 502, json.dumps(body), {})
    prompt_tokens, completion_tokens = _counts(body.get("usage"))
    charged = (prompt_tokens or 0, completion_tokens or 0)
    try:
        choice = body["choices"][0]
        message, finish = choice["message"], str(choice.get("finish_reason") or "stop").lower()
        content = _text(message.get("content") or "")
    except (LookupError, TypeError, AttributeError):
        detail = "The reply has no choices with a message."
        raise AttemptFailed(FailureKind.BROKEN, detail, tokens=charged) from None
    # Gateways and LiteLLM say "stop" for a reason that they do not know, and keep the provider's aside.
    native = choice.get("native_finish_reason") or _at(
        choice, "provider_specific_fields", "native_finish_reason"
    )
    if str(native).lower() in _BROKEN_OFF | _FILTERED:
        finish = str(native).lower()
    if finish in _BROKEN_OFF:
        detail = f"The reply broke off, with finish_reason {finish}."
        raise AttemptFailed(FailureKind.BROKEN, detail, tokens=charged)
    refused = message.get("refusal") or _at(message, "provider_specific_fields", "refusal")
    return RawReply(
        content,
        prompt_tokens,
        completion_tokens,
        "refusal" if refused else finish,
        str(message.get("reasoning_content") or message.get("reasoning") or ""),
        *_logprobs(choice),
        billing=_billing(body, cost),
    )


def embedding_body(body: Mapping[str, Any]) -> dict[str, Any]:
    """Return a body that is marked `EMBED` as the embeddings API takes it."""
    return {"input": [message["content"] for message in body["messages"]]}


def read_embeddings(body: Any, count: int, *, cost: object = None) -> RawReply:
    """Read a parsed JSON body with `count` vectors into a line for each, or raise `AttemptFailed`."""
    import numpy as np

    from manyways.models.vectors import rounded, to_line

    tokens = _count(_at(body, "usage"), "prompt_tokens", "total_tokens") or None
    try:
        ordered = sorted(body["data"], key=lambda each: each.get("index") or 0)
        vectors = np.array([each["embedding"] for each in ordered], float)
    except (LookupError, TypeError, ValueError, AttributeError):
        vectors = np.zeros(0)
    if not (vectors.ndim == 2 and len(vectors) == count and vectors.any() and np.isfinite(vectors).all()):
        detail = "The reply does not have an embedding for each text."
        raise AttemptFailed(FailureKind.BROKEN, detail, tokens=(tokens or 0, 0))
    return RawReply("\n".join(map(to_line, rounded(vectors))), tokens, 0, billing=_billing(body, cost))


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _are_sound(tokens: Any) -> bool:
    return all(value < 0.01 for _, value in tokens)


def _count(usage: Any, *paths: str) -> int | None:
    """Return the first of these fields that holds a count."""
    for path in paths:
        count = _at(usage, *path.split("."))
        if isinstance(count, int | float) and 0 <= count < 2**53:
            return int(count)
    return None


def _counts(usage: Any) -> tuple[int | None, int | None]:
    prompt = _count(usage, "prompt_tokens", "input_tokens")
    completion = _count(usage, "completion_tokens", "output_tokens")
    if not prompt and not completion:
        return None, None
    if prompt and (total := _count(usage, "total_tokens")):
        # Some providers charge for hidden reasoning but count it in the total alone.
        completion = max(completion or 0, total - prompt)
    return prompt, completion


def _billing(body: Mapping[str, Any], cost: object) -> Billing:
    usage = body.get("usage")
    read = ("prompt_tokens_details.cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    written = ("cache_creation_input_tokens", "prompt_tokens_details.cache_write_tokens")
    # With the user's own upstream key, OpenRouter's cost is only its fee.
    upstream = _at(usage, "is_byok") and _at(usage, "cost_details", "upstream_inference_cost")
    dollars = _dollars(_at(usage, "cost") or cost) + _dollars(upstream)
    tier = body.get("service_tier") or _at(usage, "service_tier")
    return Billing(
        _count(usage, *read) or 0,
        _count(usage, *written) or 0,
        _encodable(tier) if isinstance(tier, str) else None,
        dollars or None,  # a gateway reports 0 for a model that it cannot price
        _count(usage, "completion_tokens_details.reasoning_tokens") or 0,
    )


def _dollars(given: Any) -> float:
    try:
        return float(given) if 0 < float(given) < math.inf else 0.0
    except (TypeError, ValueError, OverflowError):
        return 0.0


def _logprobs(choice: Mapping[str, Any]) -> tuple[dict[str, float] | None, tuple[tuple[str, float], ...]]:
    """Return the likeliest first tokens, and the tokens that were written."""
    try:
        written = choice["logprobs"]["content"]
        first, tokens = (
            [(str(each["token"]), float(each["logprob"])) for each in some]
            for some in (written[0].get("top_logprobs") or written[:1], written)
        )
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return None, ()
    return dict(first), tuple(tokens)
