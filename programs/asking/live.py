"""Rows of the table whose cells come from a model."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import dspy

from manyways.core.cells import Cell, Rating
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.judge import Judge, JudgeSpec
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.solver import Solver
from manyways.programs.way import Way

T = TypeVar("T")


class LiveTable(dspy.Module):
    """A set of ways and their judge, ready to be asked."""

    def __init__(self, task: Task, ways: Sequence[Way], judge: JudgeSpec, roles: Roles) -> None:
        super().__init__()
        self.task, self.roles = task, roles
        self.ways: dict[str, Way] = {}
        # A list, since DSPy turns dictionary keys into attribute paths and a format may have any name.
        self.solvers: list[Solver] = []
        self._place: dict[str, int] = {}
        self.judge = Judge(task, judge, roles)
        self.add(ways)

    def add(self, ways: Sequence[Way]) -> None:
        """Add ways, which rows that exist already can ask too."""
        for way in ways:
            self.ways[way.name] = way
            if way.family not in self._place:
                self._place[way.family] = len(self.solvers)
                self.solvers.append(Solver(self.task, way, self.roles))

    def solver(self, way: Way) -> Solver:
        return self.solvers[self._place[way.family]]

    def check_models(self, *, judged: bool) -> None:
        """Give now any notice about the models in use. One that is unknown may yet come as DSPy's LM."""
        for step in (*self.solvers, *([self.judge.step] if judged and self.judge.spec.prompts else [])):
            with contextlib.suppress(InputError):
                step.model()

    def row(self, question: Question) -> "LiveRow":
        return LiveRow(self, question)


class LiveRow:
    """Asks for each cell and each rating once, however many callers want it."""

    def __init__(self, table: LiveTable, question: Question) -> None:
        self._table, self._question = table, question
        self.cells: dict[str, Cell] = {}
        self.ratings: dict[str, Rating] = {}
        self._locks: dict[tuple[int, str], asyncio.Lock] = {}

    @property
    def ways(self) -> list[str]:
        return list(self._table.ways)

    async def cell(self, way: str) -> Cell:
        spec = self._table.ways[way]
        return await self._once(
            self.cells, way, lambda: self._table.solver(spec).answer(spec, self._question)
        )

    async def rating(self, way: str) -> Rating:
        cell = await self.cell(way)
        # `set_lm` passes the judge by, since it is hidden from optimizers.
        with dspy.context(lm=self._table.solver(self._table.ways[way]).lm or dspy.settings.lm):
            return await self._once(self.ratings, way, lambda: self._table.judge.rate(self._question, cell))

    async def _once(self, known: dict[str, T], way: str, ask: Callable[[], Awaitable[T]]) -> T:
        if way not in known:
            async with self._locks.setdefault((id(known), way), asyncio.Lock()):
                if way not in known:
                    known[way] = await ask()
        return known[way]
