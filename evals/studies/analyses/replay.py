"""A question-by-way table with every cell filled, on which any policy can be replayed."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property

from manyways.core.cells import GradedRow, Grader
from manyways.core.concurrency import gather, map_in_order
from manyways.evals.metrics import QuestionScore
from manyways.programs.format_adapter import scored_answers
from manyways.programs.policies.base import Decision, Policy, Responses, replay
from manyways.programs.policies.equation5 import Scored
from manyways.programs.policies.vote import Vote


@dataclass(frozen=True)
class GradedCells:
    """Every cell of one question, and its grader."""

    id: str
    responses: Responses
    grader: Grader

    @cached_property
    def grades(self) -> dict[str, float]:
        return {way: float(self.grader(cell)) for way, cell in self.responses.cells.items()}

    @cached_property
    def scored(self) -> dict[str, Scored]:
        """Each way's answer with the judge's score."""
        return scored_answers(self.responses)

    def score(self, decision: Decision) -> QuestionScore:
        grade = float(self.grader(decision.cell)) if decision.cell else 0.0
        return QuestionScore.of(self.id, decision, grade, self.grades)


@dataclass(frozen=True, slots=True)
class FilledTable:
    """Every way's reply to every question, so that a policy can be scored with no call."""

    ways: tuple[str, ...]
    rows: tuple[GradedCells, ...]

    def replay(self, policy: Policy) -> list[QuestionScore]:
        """Score a policy on every row, with no call."""
        return [row.score(replay(policy, row.responses)) for row in self.rows]

    def vote(self, ways: Sequence[str] | None = None) -> list[QuestionScore]:
        """Score the plain vote of these ways, or else of all."""
        return self.replay(Vote(ways=tuple(ways or self.ways)))

    def hardest(self, count: int) -> list[str]:
        """Return the ids of at most `count` questions with the most wrong replies, in the table's order."""

        def wrong(row: GradedCells) -> float:
            return sum(
                1 - row.grades[way] for way, cell in row.responses.cells.items() if cell.status != "failed"
            )

        chosen = {row.id for row in sorted(filter(wrong, self.rows), key=wrong, reverse=True)[:count]}
        return [row.id for row in self.rows if row.id in chosen]


async def fill(ways: Sequence[str], rows: Sequence[GradedRow], *, rated: bool, width: int) -> FilledTable:
    """Ask every way on every row and, if `rated`, have the judge score each reply."""

    async def read(graded: GradedRow) -> GradedCells:
        cells = dict(zip(ways, await gather(map(graded.row.cell, ways)), strict=True))
        ratings = dict(zip(ways, await gather(map(graded.row.rating, ways)), strict=True)) if rated else {}
        return GradedCells(graded.id, Responses(cells, ratings), graded.grade)

    async with aclosing(map_in_order(read, rows, width=width)) as filled:
        return FilledTable(tuple(ways), tuple([row async for row in filled]))
