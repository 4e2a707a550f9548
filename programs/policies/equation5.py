"""Format-Adapter's Equation 5, and the greedy pass that minimises it (section 3.4 of the paper)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

# Sums of tenths are not exact, and a tie must not pass for a decrease.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Scored:
    """One format's answer to one question, with its score from 0 to 1."""

    key: str | None
    score: float

    @classmethod
    def of(cls, key: str | None, score: float | None) -> "Scored":
        """Score a reply with no answer 0, whatever the judge made of its text."""
        return cls(key, 0.0 if key is None else score or 0.0)


def equation5(answers: Sequence[Scored]) -> float:
    """Return the mean of 1 - score, minus the share of answers that differ from the most frequent one.

    A missing answer is not dissent. If it were, a format that never answers would lower the error.
    """
    keys = [answer.key for answer in answers if answer.key is not None]
    dissent = len(keys) - max(map(keys.count, set(keys)), default=0)
    return (sum(1 - answer.score for answer in answers) - dissent) / len(answers)


def by_mean_score(ways: Sequence[str], questions: Sequence[Mapping[str, Scored]]) -> list[str]:
    """Sort the ways from the best mean score to the worst. Equals keep their order."""

    def mean_score(way: str) -> float:
        return round(fmean([answers[way].score for answers in questions if way in answers] or [0.0]), 9)

    return sorted(ways, key=mean_score, reverse=True)


def select(ways: Sequence[str], questions: Sequence[Mapping[str, Scored]]) -> list[str]:
    """Visit the ways from the best mean score down, and keep each that lowers the mean of Equation 5.

    A way that is missing from a question, because of an outage, is left out of that question's value.
    """
    kept: list[str] = []
    lowest = float("inf")
    for way in by_mean_score(ways, questions):
        chosen = ([answers[name] for name in (*kept, way) if name in answers] for answers in questions)
        error = fmean([equation5(answers) for answers in chosen if answers] or [1.0])
        if error < lowest - _ROUNDING:
            kept.append(way)
            lowest = error
    return kept
