"""Run a program or a method on questions with answers, and grade it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import dspy

from manyways.answers import RecordType, answer_type_for
from manyways.core.cells import Cell, Grader
from manyways.core.concurrency import map_in_order
from manyways.core.intervals import Estimate, PairedGain, macro_f1, macro_f1_gain, mean_grade, paired_gain
from manyways.core.task import Example, Task
from manyways.core.usage import Usage, total
from manyways.evals.metrics import QuestionScore
from manyways.programs.failures import Failures, is_lost
from manyways.programs.policies.base import Decision
from manyways.programs.reasoner import Reasoner
from manyways.programs.task.outputs import gold_grader

Graders = Callable[[Task, Example], Grader]
MissCause = Literal["no way was right", "outvoted", "unreadable", "cut off", "low confidence", "call failed"]


@dataclass(frozen=True, slots=True)
class QuestionOutcome:
    """One question, the decision on it, and the grades."""

    example: Example
    decision: Decision
    grade: float
    """Of the answer given, from 0 to 1. A question with no answer gets 0."""
    way_grades: Mapping[str, float]
    """Of each way that was asked and graded, whether or not its answer was chosen."""

    @classmethod
    def of(
        cls, example: Example, decision: Decision, grader: Callable[[Cell], float | None]
    ) -> "QuestionOutcome":
        """Grade a decision and the replies behind it. A grader returns None where it does not know."""
        grades = {way: grader(cell) for way, cell in decision.responses.cells.items()}
        known = {way: float(grade) for way, grade in grades.items() if grade is not None}
        own = grader(decision.cell) if decision.cell else None
        return cls(example, decision, float(own or 0), known)

    @property
    def score(self) -> QuestionScore:
        return QuestionScore.of(self.example.id, self.decision, self.grade, self.way_grades)

    @property
    def cause(self) -> MissCause | None:
        """Why the grade is short of 1. A question that an outage took is no miss, and so has no cause."""
        decision, cells = self.decision, self.decision.responses.cells
        if is_lost(decision) or self.grade >= 1:
            return None
        if decision.failed:
            return "call failed"
        if decision.best_guess is None:
            return "cut off" if any(cell.status == "truncated" for cell in cells.values()) else "unreadable"
        if decision.cell is None:
            return "low confidence"
        if any(grade > self.grade for grade in self.way_grades.values()):
            return "outvoted"
        ungraded = any(
            cell.status == "answered" and way not in self.way_grades for way, cell in cells.items()
        )
        return None if ungraded else "no way was right"


@dataclass(frozen=True)
class Evaluation:
    """The outcome of every question. Those that an outage took count against coverage alone."""

    task: Task
    outcomes: tuple[QuestionOutcome, ...]
    metric: str = "accuracy"
    """One of `metrics.SCORE_NAMES`."""
    labelled: bool = True
    """False for a program that was built without labels, and so claims no confidence."""

    @classmethod
    def of(cls, task: Task, outcomes: Sequence[QuestionOutcome], metric: str, *, labelled: bool) -> Self:
        """Gather the outcomes. Where they have partial credit, an accuracy is called a mean grade."""
        partial_credit = bool(task.fields) or any(0 < outcome.grade < 1 for outcome in outcomes)
        return cls(
            task, tuple(outcomes), "grade" if metric == "accuracy" and partial_credit else metric, labelled
        )

    @cached_property
    def scores(self) -> list[QuestionScore]:
        return [outcome.score for outcome in self.outcomes]

    @cached_property
    def scored(self) -> list[QuestionOutcome]:
        return [outcome for outcome in self.outcomes if not is_lost(outcome.decision)]

    @cached_property
    def failures(self) -> Failures:
        return Failures.of(outcome.decision for outcome in self.outcomes)

    @property
    def failed(self) -> int:
        return self.failures.failed

    @property
    def replies(self) -> Counter[str]:
        """How many replies answered, abstained, were truncated or failed."""
        return Counter(
            cell.status for outcome in self.outcomes for cell in outcome.decision.responses.cells.values()
        )

    @property
    def score(self) -> Estimate:
        """The figure that the metric asks for."""
        return self.macro_f1 if self.metric == "macro-f1" else self.accuracy

    @cached_property
    def accuracy(self) -> Estimate:
        """The mean grade."""
        return mean_grade([outcome.grade for outcome in self.scored])

    @property
    def oracle(self) -> Estimate:
        """The mean of each question's best grade among the ways that were asked."""
        return mean_grade([outcome.score.oracle for outcome in self.scored])

    @cached_property
    def precision(self) -> Estimate:
        """The mean grade of the answers that were given."""
        return mean_grade([outcome.grade for outcome in self.scored if outcome.decision.cell])

    @property
    def abstained(self) -> int:
        return len(self.outcomes) - self.failed - self.precision.n

    @property
    def coverage(self) -> float:
        """The share of all the questions that got an answer."""
        return self.precision.n / max(len(self.outcomes), 1)

    @cached_property
    def macro_f1(self) -> Estimate:
        return macro_f1(*self.classes)

    @cached_property
    def classes(self) -> tuple[list[str], list[str | None]]:
        """The gold class and the given one of each scored question.

        An answer that is accepted counts as the gold class, even where a question has several.
        """
        gold, given = list[str](), list[str | None]()
        for outcome in self.scored:
            example, cell = outcome.example, outcome.decision.cell
            key = answer_type_for(self.task, example.question).key
            gold.append(key(example.answer or "") or example.answer or "")
            given.append(gold[-1] if outcome.grade >= 1 else key(cell.answer or "") if cell else None)
        return gold, given

    @property
    def has_classes(self) -> bool:
        """Whether figures by class apply: to labels, and wherever macro-F1 is asked for."""
        has_gold = all(outcome.example.accepted for outcome in self.outcomes)
        return has_gold and (self.task.answer_type == "label" or self.metric == "macro-f1")

    def field_grades(self, outcome: QuestionOutcome) -> Mapping[str, float]:
        """Grade each field of a record. Any other answer has none."""
        kind, cell = answer_type_for(self.task), outcome.decision.cell
        if not (isinstance(kind, RecordType) and outcome.example.accepted):
            return {}
        return kind.grades(cell.answer if cell else None, outcome.example.accepted, self.metric)

    @cached_property
    def fields(self) -> dict[str, Estimate]:
        """The mean grade of each field of a record."""
        grades = list(filter(None, map(self.field_grades, self.scored)))
        return {name: mean_grade([each[name] for each in grades]) for name in (grades[0] if grades else ())}

    @cached_property
    def usage(self) -> Usage:
        return total(outcome.decision.responses.usage for outcome in self.scored)

    @property
    def calls_per_question(self) -> float:
        return self.usage.calls / max(len(self.scored), 1)

    @property
    def tokens_per_question(self) -> float:
        return self.usage.tokens / max(len(self.scored), 1)

    @property
    def cost_per_question(self) -> float | None:
        """In dollars, stored replies included. None if a model has no price."""
        return None if self.usage.cost is None or not self.scored else self.usage.cost / len(self.scored)

    def subset(self, places: Sequence[int]) -> "Evaluation":
        """Return the evaluation of the questions at these places."""
        return replace(self, outcomes=tuple(self.outcomes[place] for place in places))

    def gain_over(self, other: "Evaluation") -> PairedGain | None:
        """Test the difference in score, on the questions that an outage took from neither."""
        pairs = enumerate(zip(self.outcomes, other.outcomes, strict=True))
        both = [place for place, (a, b) in pairs if not (is_lost(a.decision) or is_lost(b.decision))]
        if self is other or not both:
            return None
        ours, theirs = self.subset(both), other.subset(both)
        if self.metric == "macro-f1":
            return macro_f1_gain(*ours.classes, theirs.classes[1])
        return paired_gain(*([outcome.grade for outcome in each.outcomes] for each in (ours, theirs)))


async def evaluate(
    reasoner: Reasoner,
    examples: Sequence[Example],
    *,
    task: Task | None = None,
    metric: str = "accuracy",
    graders: Graders | None = None,
) -> Evaluation:
    """Answer the examples concurrently. The reasoner sees each question alone, never its answer.

    Args:
        task: The task whose answer type grades, if not the reasoner's own. Rivals are graded by one.
        graders: A user's own metric, in place of comparing with the gold answers.
    """
    grading, outcomes = task or reasoner.task, list[QuestionOutcome]()

    async def answer(example: Example) -> tuple[Example, Decision]:
        return example, await reasoner.solve(example.question)

    async def grade(example: Example, decision: Decision) -> QuestionOutcome:
        if graders is None:
            return QuestionOutcome.of(example, decision, gold_grader(grading, example, metric))
        # A user's metric may be slow, or call a model through this very event loop.
        return await asyncio.to_thread(QuestionOutcome.of, example, decision, graders(grading, example))

    with dspy.context(trace=None):
        async with aclosing(map_in_order(answer, examples, width=reasoner.roles.width)) as answered:
            async for example, decision in answered:
                outcomes.append(await grade(example, decision))
    return Evaluation.of(grading, outcomes, metric, labelled=reasoner.labelled)
