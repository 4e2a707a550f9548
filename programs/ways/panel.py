"""A panel: ways and their judge, bound to a task and its models."""

import contextlib
from collections.abc import Sequence

import dspy

from manyways.core.cells import Cell, Rating
from manyways.core.chat import ChatRequest
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.judge import Judge, JudgeSpec
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_predictor import OwnPredictor
from manyways.programs.ways.prompt import OneCall, Prompt


class Panel(dspy.Module):
    """Asks ways by their names, and has the judge score their replies. It keeps no cells."""

    def __init__(
        self,
        task: Task,
        ways: Sequence[Way],
        judge: JudgeSpec,
        roles: Roles,
        training_set: TrainingSet = NO_ROWS,
    ) -> None:
        super().__init__()
        self.task, self.roles, self.training_set = task, roles, training_set
        # DSPy names a predictor by the first path to it. Users' saved modules hold `panel.solvers[N]`, and a
        # way's name could not be part of a path anyway, since it may be any text.
        self.solvers: list[dspy.Predict] = []
        self.ways: dict[str, Way] = {}
        self.judge = Judge(task, judge, roles)
        self.add(ways)

    def add(self, ways: Sequence[Way]) -> None:
        """Add the ways whose names are new."""
        for way in ways:
            if way.name in self.ways:
                continue
            bound = way.bind(self.task, self.roles, self.training_set)
            sibling = next((each for each in self.ways.values() if each.family == way.family), None)
            if isinstance(bound, Prompt) and isinstance(sibling, Prompt):
                bound.predictor = sibling.predictor  # so that an optimizer tunes all samples as one prompt
            else:
                self.solvers += bound.predictors()
            self.ways[way.name] = bound

    @property
    def lm(self) -> dspy.BaseLM | None:
        """The LM that `set_lm` gave the prompts, if any."""
        prompts = (way for way in self.ways.values() if isinstance(way, OneCall | OwnPredictor))
        return next((way.predictor.lm for way in prompts), None)

    async def answer(self, way: str, question: Question) -> Cell:
        """Ask the way of this name. A failed call gives a failed cell."""
        return await self.ways[way].answer(question)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        """Have the judge score the cell that this way gave."""
        # The judge is hidden from optimizers, so `set_lm` does not reach it, and it stays out of the trace.
        with self.roles.using(self.lm), dspy.context(trace=None):
            return await self.judge.rate(question, cell)

    def request(self, way: str, question: Question) -> ChatRequest | None:
        """Return the one request that a way would send, or None if it is not a prompt."""
        asked = self.ways[way]
        return asked.request(question) if isinstance(asked, OneCall) else None

    def check_models(self, *, judged: bool) -> None:
        """Give now any notice about the models in use. One that is unknown may yet come as DSPy's LM."""
        if dspy.settings.lm and not self.roles.solver:  # the caller may yet switch to another LM
            return
        for named in {way.model for way in self.ways.values()}:
            with contextlib.suppress(InputError):
                self.roles.model(named=named)
        if judged:
            with contextlib.suppress(InputError):
                self.roles.model("judge", named=self.judge.spec.model)


class PanelRow:
    """One question's cells, for a caller that asks each way once and rates only what it has asked."""

    def __init__(self, panel: Panel, question: Question) -> None:
        self._panel, self._question = panel, question
        self._cells: dict[str, Cell] = {}

    async def cell(self, way: str) -> Cell:
        self._cells[way] = await self._panel.answer(way, self._question)
        return self._cells[way]

    async def rating(self, way: str) -> Rating:
        return await self._panel.rate(way, self._question, self._cells[way])
