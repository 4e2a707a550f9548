"""Asking the ways that learn out of fold, so that no question is answered by a way that was trained on it."""

from collections.abc import Hashable, Iterable, Sequence

from manyways.core.cells import Cell, Rating
from manyways.core.task import Question
from manyways.core.twins import twin_key
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel

_FOLDS = 10


class OutOfFold:
    """A table's source. It asks a panel, whose ways have learned from a training set.

    A question of that set goes to a copy of the way that has seen neither it nor its near-duplicates.

    Args:
        questions: Those of the training set that may be asked, in the order of asking. Each fold is a run of
            them, so asking only the first few hundred of many thousands takes a single fit.
    """

    def __init__(self, panel: Panel, questions: Iterable[Question]) -> None:
        self._panel = panel
        self._keys = list(dict.fromkeys(map(twin_key, questions)))
        self._fold_of = {key: n * _FOLDS // len(self._keys) for n, key in enumerate(self._keys)}
        self._sets: dict[int | None, TrainingSet] = {None: panel.training_set}
        self._learners: dict[tuple[str, int | None], Way] = {}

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
            asked = self._learner(asked, self._fold_of.get(twin_key(question)))
        return await asked.answer(question)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return await self._panel.rate(way, question, cell)

    def _learner(self, way: Way, fold: int | None) -> Way:
        """Return the way as it is trained without a fold, or for None on the whole set."""
        if fold not in self._sets:
            held_out: set[Hashable] = {key for key in self._keys if self._fold_of[key] == fold}
            self._sets[fold] = self.training_set.without(held_out)
        if (way.name, fold) not in self._learners:
            self._learners[way.name, fold] = way.bind(way.task, way.roles, self._sets[fold])
        return self._learners[way.name, fold]
