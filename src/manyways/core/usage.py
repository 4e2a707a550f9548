"""What calls cost."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """Calls, tokens and money. `cost` is in dollars, and None when any model involved has no price."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


def total(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())


class Meter:
    """Adds up what some work would cost with an empty store: each distinct request counts once."""

    def __init__(self) -> None:
        self.total = Usage()
        self._seen: set[int] = set()

    def add(self, request: str, usage: Usage) -> None:
        if (key := hash(request)) not in self._seen:
            self._seen.add(key)
            self.total += usage


@dataclass(frozen=True, slots=True)
class Caps:
    """Limits on one command's new spending. Stored replies do not count."""

    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
