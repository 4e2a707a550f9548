"""One request to a model, and its reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from manyways.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a chat."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """What to ask. Options left as None take the config's value, else the engine's or provider's default.

    A `temperature` or `top_p` above 0 in the config also replaces the request's.
    """

    messages: tuple[Message, ...]
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    json_schema: Mapping[str, Any] | None = None
    """Sent where the provider takes one. The prompt must ask for the JSON too."""
    top_logprobs: int | None = None
    """Sent where the provider takes it."""
    sample: int = 0
    """Tells repeats of one request apart in the store."""
    reasoning_effort: str | None = None
    """Such as "none", "low" or "high". `Model.takes_effort` says whether a model has that level."""
    logprobs: bool = False
    """Ask for `Reply.token_logprobs`. A provider that has none answers without them."""
    varying: int = 1
    """How many of the last messages differ from question to question. A provider may cache the others."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further provider options under their OpenAI or LiteLLM names, such as `stop` or `extra_body`.

    They override the config's. The engine refuses a credential, an address, `n`, `stream` and `tools`.
    """
    embed: bool = False
    """Ask for each message's sentence vector. The reply has a line for each, from `vectors.to_line`."""


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model said, without its thoughts."""

    text: str
    usage: Usage
    """The true cost of the call, also when the reply came from the store."""
    model: str
    """The deployment that answered, which may be a fallback."""
    truncated: bool = False
    stored: bool = False
    logprobs: Mapping[str, float] | None = None
    """The likeliest first tokens and their log-probabilities, if asked for and given."""
    token_logprobs: tuple[tuple[str, float], ...] | None = None
    """Each token of `text` with its log-probability, in order, if asked for and given."""
