"""What calls cost."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from manyways.core.errors import CapReached

Unit = Literal["tokens", "money", "calls"]
"""What a search counts as spending."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Calls, tokens and money. `cost` is in dollars, and None when any model involved has no price."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0
    fallbacks: int = 0
    """How many of the calls a fallback answered, in place of the model that was asked."""
    outages: int = 0
    """How many of those it answered because that model was down, not because of the request itself."""
    restated: int = 0
    """How many of the calls asked the model to restate an answer that could have been misread."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.fallbacks + other.fallbacks,
            self.outages + other.outages,
            self.restated + other.restated,
        )


def total(usages: Iterable[Usage]) -> Usage:
    """Add up usages. It makes no `Usage` for a partial sum, since every replay of a search passes here."""
    calls = prompt = completion = fallbacks = outages = restated = 0
    cost: float | None = 0.0
    for each in usages:
        calls += each.calls
        prompt += each.prompt_tokens
        completion += each.completion_tokens
        cost = None if cost is None or each.cost is None else cost + each.cost
        fallbacks += each.fallbacks
        outages += each.outages
        restated += each.restated
    return Usage(calls, prompt, completion, cost, fallbacks, outages, restated)


def fallback_note(usage: Usage, subject: str = "") -> str:
    """Say how many of the replies behind a result came from a fallback, or return "" if none did."""
    if not usage.fallbacks:
        return ""
    replies = f"replies of {subject}" if subject else "replies"
    note = f"{usage.fallbacks:,} of {usage.calls:,} {replies} came from a fallback, not from the model named."
    return f"{note} When that model is up, run the same command again." if usage.outages else note


def restated_note(usage: Usage, subject: str = "") -> str:
    """Say how many replies the model was asked to restate, or return "" if there were none."""
    if not usage.restated:
        return ""
    replies = f"replies of {subject}" if subject else "replies"
    return (
        f"{usage.restated:,} of {usage.calls - usage.restated:,} {replies} gave no clear answer in the form "
        "asked for, so the model was asked to restate them. Those calls are counted."
    )


class Meter:
    """Adds up what some work would cost with an empty store: each distinct request counts once."""

    LIMIT = "max_set_up_tokens"

    def __init__(self) -> None:
        self.total = Usage()
        self.most_tokens: int | None = None
        self._seen: set[int] = set()

    def add(self, request: str, usage: Usage) -> None:
        if (key := hash(request)) not in self._seen:
            self._seen.add(key)
            self.total += usage
        if self.most_tokens and self.total.tokens > self.most_tokens:
            error = CapReached(f"Stopped at {self.LIMIT}: {self.most_tokens:,}.")
            error.limit = self.LIMIT
            raise error

    @contextmanager
    def limited(self, tokens: int | None) -> Iterator[None]:
        """Stop the block's work once it passes this many tokens. Unlike in a budget, stored ones count."""
        self.most_tokens = tokens
        try:
            yield
        finally:
            self.most_tokens = None


@dataclass(frozen=True, slots=True)
class Caps:
    """The budget: limits on one command's new spending. Stored replies do not count."""

    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
