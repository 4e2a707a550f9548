"""Asking the ways that learn out of fold, so that no question is answered by a way that was trained on it."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

from manyways.core.cells import Cell, Rating
from manyways.core.task import Question
from manyways.core.twins import twin_key
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel

_FOLDS = 10
_Fold = frozenset[Hashable]
"""The twin keys of the rows that are held out."""


def _folds(batches: Sequence[Sequence[Hashable]]) -> dict[Hashable, _Fold]:
    """Return what is held out for each row: a run of its batch, and all the later batches."""
    folds: dict[Hashable, _Fold] = {}
    for number, batch in enumerate(batches, 1):
        for start, end in pairwise(math.ceil(n * len(batch) / _FOLDS) for n in range(_FOLDS + 1)):
            folds |= dict.fromkeys(batch[start:end], frozenset(batch[start:end]).union(*batches[number:]))
    return folds


class OutOfFold:
    """A table's source. It asks a panel, whose ways have learned from a training set.

    A question of that set goes to a copy of the way that has seen neither it nor its near-duplicates.

    Args:
        questions: Those of the training set that may be asked, in the order of asking. Each fold is a run of
            them, so asking only the first few hundred of many thousands takes a single fit.
        batches: In a refit, the twin keys that each compile added. A paid way is asked an old question
            without the later batches, as it was then, so that its stored reply is found.
    """

    def __init__(
        self, panel: Panel, questions: Iterable[Question], batches: Sequence[Sequence[Hashable]] = ()
    ) -> None:
        self._panel, self.training_set = panel, panel.training_set
        self._folds = _folds([list(dict.fromkeys(map(twin_key, questions)))])
        self._paid_folds = _folds(batches) or self._folds
        self._panels: dict[_Fold | None, Panel] = {}

    def learn_from(self, training_set: TrainingSet) -> None:
        """Have the ways answer from another training set from now on."""
        if training_set is not self.training_set:
            self.training_set, self._panels = training_set, {}

    def add(self, ways: Sequence[Way]) -> None:
        self._panel.add(ways)

    async def answer(self, way: str, question: Question) -> Cell:
        panel = self._panel
        if (asked := panel.ways[way]).learns:
            folds = self._paid_folds if asked.calls else self._folds
            panel = self._panel_without(folds.get(twin_key(question)))
            panel.add([asked])
        return await panel.answer(way, question)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return await self._panel.rate(way, question, cell)

    def _panel_without(self, fold: _Fold | None) -> Panel:
        if fold not in self._panels:
            whole, rows = self._panel, self.training_set.without(fold) if fold else self.training_set
            self._panels[fold] = Panel(whole.task, [], whole.judge.spec, whole.roles, rows)
        return self._panels[fold]


class _OutOfFoldProgram(Program):
    def __init__(self, program: Program) -> None:
        super().__init__(program.spec, program.roles, program.declared)
        labelled = dict.fromkeys(row.twin_key for row in program.spec.training_set.rows if not row.by_model)
        self._folds = _folds([list(labelled)])
        self._programs: dict[_Fold, Program] = {frozenset(): program}

    async def solve(self, question: Question) -> Decision:
        if (fold := self._folds.get(twin_key(question), frozenset())) not in self._programs:
            spec = self.spec.model_copy(update={"training_set": self.spec.training_set.without(fold)})
            self._programs[fold] = Program(spec, self.roles, self.declared)
        return await self._programs[fold].solve(question)


def out_of_fold(program: Program) -> Program:
    """Return the program as it is scored: a copy that lacks one of its training rows answers that row.

    Otherwise a test on the file that it was compiled from would measure its memory.
    """
    learns = any(way.learns for way in program.spec.ways_in_use)
    return _OutOfFoldProgram(program) if learns else program
