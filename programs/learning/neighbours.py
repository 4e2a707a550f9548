"""Finds the labelled rows that are most like a question."""

import asyncio
from typing import TYPE_CHECKING

import numpy as np

from manyways.core.task import Question
from manyways.core.twins import twin_key
from manyways.programs.learning.features import Features, text_of
from manyways.programs.learning.similarity import Index, Matrix, Space
from manyways.programs.lm.roles import Roles

if TYPE_CHECKING:
    from manyways.programs.learning.training_set import TrainingRow, TrainingSet


class Neighbours:
    """Ranks a training set's labelled rows by the mean of two cosines, of n-grams and of vectors."""

    def __init__(self, training_set: "TrainingSet") -> None:
        self._training_set = training_set
        # Sorted, so that a tie goes the same way in a refit, and its prompt finds the stored reply.
        labelled = (row for row in training_set.rows if not row.by_model)
        self._rows = sorted(labelled, key=lambda row: (row.text, row.answer))
        self._index: Index | None = None

    async def __call__(self, asked: list[tuple[Question, int, Roles | None]]) -> list[list["TrainingRow"]]:
        """Return the nearest rows of each question, as many as it asks for."""
        if not self._rows:
            return [[] for _ in asked]
        features, roles = self._training_set.features, asked[0][2]
        if self._index is None:
            self._index = await asyncio.to_thread(
                _index, await features([row.text for row in self._rows], roles)
            )
        index, questions = self._index, await features([text_of(each[0]) for each in asked], roles)

        def find() -> list[list["TrainingRow"]]:
            alike = np.add(*index.cosines(questions)).round(6)
            return [self._first(row, question, k) for row, (question, k, _) in zip(alike, asked, strict=True)]

        return await asyncio.to_thread(find)

    def _first(self, alike: Matrix, question: Question, k: int) -> list["TrainingRow"]:
        seen, rows = {twin_key(question)}, list["TrainingRow"]()
        for place in np.argsort(-alike, kind="stable"):
            if len(rows) == k:
                break
            if (row := self._rows[place]).twin_key not in seen:
                seen.add(row.twin_key)
                rows.append(row)
        return rows


def _index(training: Features) -> Index:
    space = Space(training)
    return Index(space, space.points(training))
