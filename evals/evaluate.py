"""Scoring a method on questions with answers."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

import dspy

from manyways.core.concurrency import map_in_order
from manyways.core.intervals import Estimate, wilson
from manyways.core.task import Example
from manyways.core.usage import Usage, total
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.policies.base import Decision


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one question went."""

    example: Example
    decision: Decision
    correct: bool
    right_ways: frozenset[str]
    """The ways asked that had the right answer, whether or not it was chosen."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Questions whose calls failed are counted apart, and left out of every mean."""

    outcomes: tuple[Outcome, ...]

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.decision.failed]

    @property
    def failed(self) -> int:
        return len(self.outcomes) - len(self.scored)

    @property
    def abstained(self) -> int:
        return sum(outcome.decision.cell is None for outcome in self.scored)

    @property
    def accuracy(self) -> Estimate:
        return wilson(sum(outcome.correct for outcome in self.scored), len(self.scored))

    @property
    def oracle(self) -> Estimate:
        """The share of questions on which some way that was asked was right."""
        return wilson(sum(bool(outcome.right_ways) for outcome in self.scored), len(self.scored))

    @property
    def usage(self) -> Usage:
        return total(outcome.decision.seen.usage for outcome in self.scored)

    @property
    def calls_per_question(self) -> float:
        return self.usage.calls / max(len(self.scored), 1)

    @property
    def tokens_per_question(self) -> float:
        return self.usage.tokens / max(len(self.scored), 1)

    @property
    def replies(self) -> Counter[str]:
        """How many replies answered, abstained, were truncated or failed."""
        return Counter(
            cell.status for outcome in self.outcomes for cell in outcome.decision.seen.cells.values()
        )


async def evaluate(reasoner: Reasoner, examples: Sequence[Example]) -> Evaluation:
    async def score(example: Example) -> Outcome:
        decision = await reasoner.solve(example.question)
        grade = gold_grader(reasoner.task, example)
        right = frozenset(way for way, cell in decision.seen.cells.items() if grade(cell))
        return Outcome(example, decision, decision.verdict.way in right, right)

    with dspy.context(trace=None):
        async with aclosing(map_in_order(score, examples, width=reasoner.roles.width)) as outcomes:
            return Evaluation(tuple([outcome async for outcome in outcomes]))
