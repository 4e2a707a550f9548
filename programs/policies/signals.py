"""Signals: what a reply tells of whether its answer is right, besides the answer itself.

To add one, write a function of a cell and mark it with `@signal`. The fit then finds its usual range for
each family of ways and one slope for all, and the live run weighs each vote by the same function.
"""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

from manyways.core.cells import Cell, Rating

Measure = Callable[[Cell], float | None]
"""Returns a finite number, or None for a cell that does not carry the signal."""


@dataclass(frozen=True, slots=True)
class Signal:
    """A measure of a cell, and the Gaussian prior of its slope: log-odds for each standard deviation."""

    measure: Measure
    prior_mean: float
    prior_spread: float


SIGNALS: dict[str, Signal] = {}
"""By the function's name, which is the signal's key in program files."""


def signal(*, prior_mean: float, prior_spread: float) -> Callable[[Measure], Measure]:
    """Register a measure as a signal that changes the weight of a vote."""

    def register(measure: Measure) -> Measure:
        SIGNALS[measure.__name__] = Signal(measure, prior_mean, prior_spread)
        return measure

    return register


@signal(prior_mean=0.0, prior_spread=0.3)
def length(cell: Cell) -> float | None:
    """Return the logarithm of the reply's length. Long replies tend to be wrong."""
    chars = cell.chars or len(cell.text)
    return math.log(chars) if chars else None


@signal(prior_mean=0.5, prior_spread=0.5)
def logprob(cell: Cell) -> float | None:
    """Return the log-odds that the model gave its answer's own tokens."""
    return None if cell.logprob is None else _log_odds(math.exp(min(cell.logprob, 0.0)), 1e-6)


@signal(prior_mean=0.0, prior_spread=0.5)
def stated_confidence(cell: Cell) -> float | None:
    """Return the log-odds that the reply states, as the fallback where there is no log-probability."""
    return None if cell.confidence is None or cell.logprob is not None else _log_odds(cell.confidence, 0.01)


def _log_odds(chance: float, margin: float) -> float:
    return math.log((chance + margin) / (1 - chance + margin))


# The rest belong to an answer, not to a vote, and so count once however many ways give it.

LEAST_SCORE = 0.02
"""Added to a classifier's score, so that it can never rule out an answer, such as a class it has not seen."""


def log_score(score: float) -> float:
    """Return the logarithm of the chance that a classifier gives an answer, or all the remaining answers."""
    return math.log(score + LEAST_SCORE if score > 0 else LEAST_SCORE)


def odd_shape(key: str, usual: Collection[str]) -> bool:
    """Return whether an answer has none of the `usual` shapes, as `266.67` among whole numbers."""
    return bool(usual) and shape(key) not in usual


def judge_score(rating: Rating | None, usual: float) -> float:
    """Return how far a score lies above the `usual` one. An unreadable score tips nothing."""
    return 0.0 if rating is None or rating.score is None else rating.score - usual


@lru_cache(maxsize=4096)
def shape(key: str) -> str:
    """Return the look of an answer: `-12.5` is `-9.9`, and `abcd` is `aaaa`."""
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d+", "9", key[:100]))[:12]
