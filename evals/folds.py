"""Asking the ways that learn out of fold, so that no question is answered by a way that was trained on it."""

from collections.abc import Hashable, Iterable, Sequence

from manyways.core.cells import Cell, Rating
from manyways.core.task import Question
from manyways.core.twins import twin_key
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel

_FOLDS = 10
Fold = int | tuple[int, int] | None
"""A fold of all the rows, or a batch and a fold of that batch. None holds nothing out."""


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
        self._panel = panel
        self._keys = list(dict.fromkeys(map(twin_key, questions)))
        self._fold_of = {key: n * _FOLDS // len(self._keys) for n, key in enumerate(self._keys)}
        self._first_fold_of = {
            key: (number, n * _FOLDS // len(batch))
            for number, batch in enumerate(batches)
            for n, key in enumerate(batch)
        }
        self._sets: dict[Fold, TrainingSet] = {None: panel.training_set}
        self._learners: dict[tuple[str, Fold], Way] = {}

    @property
    def training_set(self) -> TrainingSet:
        return self._sets[None]

    def learn_from(self, training_set: TrainingSet) -> None:
        """Have the ways answer from another training set from now on."""
        if training_set is not self.training_set:
            self._sets, self._learners = {None: training_set}, {}

    def add(self, ways: Sequence[Way]) -> None:
        self._panel.add(ways)

    async def answer(self, way: str, question: Question) -> Cell:
        asked = self._panel.ways[way]
        if asked.learns:
            first = self._first_fold_of.get(twin_key(question)) if asked.calls else None
            asked = self._learner(asked, first or self.fold_of(question))
        return await asked.answer(question)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return await self._panel.rate(way, question, cell)

    def fold_of(self, question: Question) -> int | None:
        return self._fold_of.get(twin_key(question))

    def without(self, fold: Fold) -> TrainingSet:
        """Return the training set without a fold, or for None the whole of it."""
        if fold not in self._sets:
            held_out: set[Hashable] = {key for key in self._keys if self._fold_of[key] == fold}
            if isinstance(fold, tuple):
                held_out = {
                    key for key, own in self._first_fold_of.items() if own == fold or own[0] > fold[0]
                }
            self._sets[fold] = self.training_set.without(held_out)
        return self._sets[fold]

    def _learner(self, way: Way, fold: Fold) -> Way:
        if (way.name, fold) not in self._learners:
            self._learners[way.name, fold] = way.bind(way.task, way.roles, self.without(fold))
        return self._learners[way.name, fold]


class _OutOfFoldProgram(Program):
    def __init__(self, program: Program) -> None:
        super().__init__(program.spec, program.roles, program.declared)
        labelled = (row.question for row in program.spec.training_set.rows if not row.by_model)
        self._folds = OutOfFold(self.panel, labelled)
        self._programs: dict[int | None, Program] = {None: program}

    async def solve(self, question: Question) -> Decision:
        if (fold := self._folds.fold_of(question)) not in self._programs:
            spec = self.spec.model_copy(update={"training_set": self._folds.without(fold)})
            self._programs[fold] = Program(spec, self.roles, self.declared)
        return await self._programs[fold].solve(question)


def out_of_fold(program: Program) -> Program:
    """Return the program as it is scored: a copy that lacks one of its training rows answers that row.

    Otherwise a test on the file that it was compiled from would measure its memory.
    """
    learns = any(way.learns for way in program.spec.ways_in_use)
    return _OutOfFoldProgram(program) if learns else program
