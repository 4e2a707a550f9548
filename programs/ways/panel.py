"""A panel: ways and their judge, bound to a task and its models."""

import contextlib
from collections.abc import Sequence

import dspy

from manyways.core.cells import Cell, Rating
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.judge import Judge, JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.prompt import Way
from manyways.programs.ways.solver import Solver


class Panel(dspy.Module):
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

    async def answer(self, way: str, question: Question) -> Cell:
        """Ask the way of this name. A failed call gives a failed cell."""
        return await self.solver(self.ways[way]).answer(self.ways[way], question)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        """Have the judge score the cell that this way gave."""
        # `set_lm` passes the judge by, since it is hidden from optimizers.
        with dspy.context(lm=self.solver(self.ways[way]).lm or dspy.settings.lm):
            return await self.judge.rate(question, cell)


class PanelRow:
    """One question's cells, for a caller that asks each way once and rates only what it has asked."""

    def __init__(self, panel: Panel, question: Question) -> None:
        self._panel, self._question = panel, question
        self.ways = list(panel.ways)
        self.cells: dict[str, Cell] = {}

    async def cell(self, way: str) -> Cell:
        self.cells[way] = await self._panel.answer(way, self._question)
        return self.cells[way]

    async def rating(self, way: str) -> Rating:
        return await self._panel.rate(way, self._question, self.cells[way])
