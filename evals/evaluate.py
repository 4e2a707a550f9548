"""Run a program or a method on questions with answers, and grade it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property

import dspy

from manyways.core.cells import Grader
from manyways.core.concurrency import map_in_order
from manyways.core.intervals import Estimate
from manyways.core.task import Example, Task
from manyways.core.usage import Usage, total
from manyways.evals.metrics import QuestionScore, mean_grade
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.policies.base import Decision

Graders = Callable[[Task, Example], Grader]


@dataclass(frozen=True, slots=True)
class QuestionOutcome:
    """One question, the decision on it, and the grades."""

    example: Example
    decision: Decision
    grade: float
    """Of the answer given. An abstention gets 0."""
    way_grades: Mapping[str, float]
    """Of each way that was asked, whether or not its answer was chosen."""

    @classmethod
    def of(cls, example: Example, decision: Decision, grader: Grader) -> "QuestionOutcome":
        grade = float(grader(decision.cell)) if decision.cell else 0.0
        way_grades = {way: float(grader(cell)) for way, cell in decision.seen.cells.items()}
        return cls(example, decision, grade, way_grades)

    @property
    def score(self) -> QuestionScore:
        return QuestionScore.of(self.example.id, self.decision, self.grade, self.way_grades)


@dataclass(frozen=True)
class Evaluation:
    """The outcome of every question. Those whose calls failed are left out of every mean."""

    outcomes: tuple[QuestionOutcome, ...]

    @cached_property
    def scores(self) -> list[QuestionScore]:
        return [outcome.score for outcome in self.outcomes]

    @cached_property
    def scored(self) -> list[QuestionOutcome]:
        return [outcome for outcome in self.outcomes if not outcome.decision.failed]

    @property
    def failed(self) -> int:
        return len(self.outcomes) - len(self.scored)

    @property
    def first_failure(self) -> str:
        """The error of the first call that failed."""
        cells = (cell for outcome in self.outcomes for cell in outcome.decision.seen.cells.values())
        return next((cell.text for cell in cells if cell.status == "failed"), "")

    @property
    def abstained(self) -> int:
        return sum(outcome.decision.cell is None for outcome in self.scored)

    @cached_property
    def accuracy(self) -> Estimate:
        """The mean grade."""
        return mean_grade(outcome.grade for outcome in self.scored)

    @property
    def oracle(self) -> Estimate:
        """The mean of each question's best grade among the ways that were asked."""
        return mean_grade(outcome.score.oracle for outcome in self.scored)

    @cached_property
    def usage(self) -> Usage:
        return total(outcome.decision.seen.usage for outcome in self.scored)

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

    @property
    def replies(self) -> Counter[str]:
        """How many replies answered, abstained, were truncated or failed."""
        return Counter(
            cell.status for outcome in self.outcomes for cell in outcome.decision.seen.cells.values()
        )


async def evaluate(
    reasoner: Reasoner, examples: Sequence[Example], graders: Graders = gold_grader
) -> Evaluation:
    """Answer the examples concurrently. The reasoner sees each question alone, never its answer."""

    async def answer(example: Example) -> QuestionOutcome:
        decision = await reasoner.solve(example.question)
        return QuestionOutcome.of(example, decision, graders(reasoner.task, example))

    with dspy.context(trace=None):
        async with aclosing(map_in_order(answer, examples, width=reasoner.roles.width)) as outcomes:
            return Evaluation(tuple([outcome async for outcome in outcomes]))
