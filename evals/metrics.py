"""Figures over graded questions: the mean grade, the paired gain, and each class's precision and recall."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from manyways.core.intervals import Estimate, PairedGain, paired_gain, wilson
from manyways.programs.policies.base import Decision


@dataclass(frozen=True, slots=True)
class QuestionScore:
    """One question's grade and spending. It holds no text, so a study can publish it."""

    id: str
    grade: float | None
    """From 0 to 1. None when the calls failed, which leaves the question out of every figure."""
    calls: int
    tokens: int
    oracle: float
    """The best grade of any way that was asked."""
    cost: float | None = None

    @classmethod
    def of(
        cls, id: str, decision: Decision, grade: float, way_grades: Mapping[str, float]
    ) -> "QuestionScore":
        """Score a decision, given its own grade and that of each way's answer."""
        usage, oracle = decision.seen.usage, max([grade, *(way_grades[way] for way in decision.seen.cells)])
        return cls(id, None if decision.failed else grade, usage.calls, usage.tokens, oracle, usage.cost)


Scores = Sequence[QuestionScore]


def scored(scores: Scores) -> list[QuestionScore]:
    """Drop the questions whose calls failed."""
    return [score for score in scores if score.grade is not None]


def mean(values: Iterable[float]) -> float | None:
    """Return the mean, or None of no values."""
    counted = list(values)
    return fmean(counted) if counted else None


def mean_grade(grades: Iterable[float]) -> Estimate:
    """Return the mean of grades from 0 to 1, with its interval."""
    counted = list(grades)
    return wilson(sum(counted), len(counted))


def accuracy(scores: Scores) -> Estimate | None:
    """Return the mean grade, or None if every question failed."""
    grades = [score.grade for score in scores if score.grade is not None]
    return mean_grade(grades) if grades else None


def oracle(scores: Scores) -> Estimate | None:
    """Return the mean grade that a perfect choice among the ways asked would have reached."""
    grades = [score.oracle for score in scored(scores)]
    return mean_grade(grades) if grades else None


def cost_per_question(scores: Scores) -> float | None:
    """Return the mean cost in dollars, or None if a model has no price."""
    costs = [score.cost for score in scored(scores)]
    return None if None in costs else mean(cost or 0.0 for cost in costs)


def gain(ours: Scores, theirs: Scores) -> PairedGain | None:
    """Test the difference on the questions that both have scored, paired by id."""
    other = {score.id: score.grade for score in theirs if score.grade is not None}
    pairs = [
        (score.grade, other[score.id]) for score in ours if score.grade is not None and score.id in other
    ]
    if ours is theirs or not pairs:
        return None
    return paired_gain([grade for grade, _ in pairs], [grade for _, grade in pairs])
