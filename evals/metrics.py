"""Figures over graded questions: the mean grade, the paired gain, and each class's precision and recall."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from manyways.core.intervals import Estimate, PairedGain, f1_by_class, mean_grade, paired_gain
from manyways.programs.failures import is_lost
from manyways.programs.policies.base import Decision

SCORE_NAMES = {
    "accuracy": "accuracy",
    "f1": "mean F1",
    "macro-f1": "macro-F1",
    "grade": "mean grade",
    "agreement": "agreement",
}
"""What each metric's score is called. `grade` is any other metric that gives partial credit."""


@dataclass(frozen=True, slots=True)
class QuestionScore:
    """One question's grade and spending. It holds no text, so a study can publish it."""

    id: str
    grade: float | None
    """From 0 to 1. None when an outage took the question, which leaves it out of every figure."""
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
        usage = decision.responses.usage
        oracle = max([grade, *(way_grades.get(way, 0) for way in decision.responses.cells)])
        return cls(id, None if is_lost(decision) else grade, usage.calls, usage.tokens, oracle, usage.cost)


Scores = Sequence[QuestionScore]


def scored(scores: Scores) -> list[QuestionScore]:
    """Drop the questions that an outage took."""
    return [score for score in scores if score.grade is not None]


def mean(values: Iterable[float]) -> float | None:
    """Return the mean, or None of no values."""
    counted = list(values)
    return fmean(counted) if counted else None


def accuracy(scores: Scores) -> Estimate | None:
    """Return the mean grade, or None if no question was scored."""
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


def price_ratio(costs: Sequence[float | None], tokens: Sequence[float]) -> tuple[float, str]:
    """Return the first of two prices as a multiple of the second: in money if both are known, else tokens."""
    ours, theirs = costs
    if ours and theirs:
        return ours / theirs, "cost"
    return (tokens[0] / tokens[1] if tokens[1] else 1.0), "tokens"


def score_heading(metric: str) -> str:
    """Return the name of a metric's score, as a table heads it."""
    name = SCORE_NAMES[metric]
    return name[0].upper() + name[1:]


@dataclass(frozen=True, slots=True)
class ClassScore:
    """How one class was told from the others. A share of no questions is None."""

    label: str
    questions: int
    """How many have it as their gold answer."""
    precision: float | None
    recall: float | None
    f1: float


def class_scores(gold: Sequence[str], given: Sequence[str | None]) -> list[ClassScore]:
    """Score each class that is a gold answer or was given, the lowest F1 first."""
    wanted, answered = Counter(gold), Counter(given)
    hits = Counter(label for label, answer in zip(gold, given, strict=True) if label == answer)
    scores = (
        ClassScore(
            label,
            wanted[label],
            hits[label] / answered[label] if answered[label] else None,
            hits[label] / wanted[label] if wanted[label] else None,
            f1,
        )
        for label, f1 in f1_by_class(gold, given).items()
    )
    return sorted(scores, key=lambda score: (score.f1, -score.questions, score.label))


@dataclass(frozen=True, slots=True)
class Confusion:
    """How often one class was given where another was expected."""

    expected: str
    given: str
    questions: int


def confusions(gold: Sequence[str], given: Sequence[str | None]) -> list[Confusion]:
    """Count the pairs of classes that were confused, the commonest first. No answer is no confusion."""
    pairs = Counter((a, b) for a, b in zip(gold, given, strict=True) if b is not None and a != b)
    return [Confusion(*pair, n) for pair, n in sorted(pairs.items(), key=lambda item: (-item[1], item[0]))]
