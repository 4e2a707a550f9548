"""A classifier that is fitted on the training set, and answers with no call to a language model."""

import asyncio
import dataclasses

import numpy as np

from manyways.core.cells import Cell
from manyways.core.concurrency import Batcher
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.learning.features import Features, Index, Space, text_of
from manyways.programs.learning.outputs import closed_outputs
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.ways.base import Way
from manyways.programs.ways.reading import cell_of


class Classifier(Way):
    """Kernel ridge regression on n-grams and sentence vectors. It is fitted when it is first asked."""

    kind = "classifier"
    calls = 0

    name: str = "classifier"
    ridge: float = 0.3

    @staticmethod
    def suits(task: Task, training_set: TrainingSet) -> bool:
        """Return whether the task has a closed output, and the rows show at least two answers."""
        closed = [each for each in closed_outputs(task) if not each.field and not each.several]
        return bool(closed) and len({row.answer for row in training_set.rows}) > 1

    @property
    def learns(self) -> bool:
        return True

    def build(self) -> None:
        self._space: Space | None = None
        self._batcher = Batcher(self._answer_all)

    async def answer(self, question: Question) -> Cell:
        if not self.training_set.rows:
            return Cell("abstained", None, None, Usage())
        return await self._batcher(question)

    async def _answer_all(self, questions: list[Question]) -> list[Cell]:
        rows = self.training_set
        if self._space is None:
            await asyncio.to_thread(
                self._fit, await rows.features([row.text for row in rows.rows], self.roles)
            )
        features = await rows.features(list(map(text_of, questions)), self.roles)
        return await asyncio.to_thread(self._cells, features)

    def _kernel(self, rows: Features) -> np.ndarray:
        by_ngrams, by_vectors = self._index.cosines(rows)
        return (by_ngrams + np.exp(2 * (by_vectors - 1))) / 2

    def _fit(self, features: Features) -> None:
        from scipy.special import log_softmax

        space, self._type = Space(features), closed_outputs(self.task)[0].answer_type
        self._index = Index(space.rows)
        keys = [self._type.key(row.answer) for row in self.training_set.rows]
        self._keys = sorted(set(filter(None, keys)))
        self._answers = {key: row.answer for key, row in zip(keys, self.training_set.rows, strict=True)}
        targets = (np.array(keys)[:, None] == np.array(self._keys)).astype(float)
        inverse = np.linalg.inv(self._kernel(space.rows) + self.ridge * np.eye(len(keys)))
        self._weights = inverse @ targets
        left_out = targets - self._weights / np.diag(inverse)[:, None]
        self._slope = max(
            np.geomspace(1, 30, 20), key=lambda it: (log_softmax(it * left_out, 1) * targets).sum()
        )
        self._space = space

    def _cells(self, features: Features) -> list[Cell]:
        from scipy.special import softmax

        assert self._space
        cells = []
        for row in softmax(
            self._slope * self._kernel(self._space.weighed(features)) @ self._weights, 1
        ).round(6):
            scores = {self._keys[i]: float(row[i]) for i in np.argsort(-row, kind="stable")[:10]}
            answer = self._answers[next(iter(scores))]
            cells.append(dataclasses.replace(cell_of(self._type, answer, answer), scores=scores))
        return cells
