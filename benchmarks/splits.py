"""Splits of a recorded table into questions to fit on and questions to test on, and scores on them."""

import asyncio
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from unittest import mock

import numpy as np

from manyways.core.cells import Cell, Rating
from manyways.core.task import Question
from manyways.core.usage import Unit
from manyways.evals.evaluate import Evaluation, replayed
from manyways.evals.recorded import RecordedPanel, RecordedQuestion
from manyways.evals.table import Table, amount
from manyways.models.embedded.minilm import MiniLM, load
from manyways.optimizers.fitting.logit import Floats
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.recorded_classifier import RecordedClassifier
from manyways.optimizers.search import fit
from manyways.optimizers.tuning import Tuned, tune
from manyways.programs.policies.base import Policy

FIRST_SEED = 200
"""The defaults were chosen on splits with lower seeds."""
PRICE = SearchSettings().token_price

_MOST_WAYS, _MOST_TEST_QUESTIONS = 40, 1100
_EMBED = MiniLM.embed


@dataclass(frozen=True, slots=True)
class Score:
    """Accuracy in points, and the mean spending on a question."""

    accuracy: float
    spend: float

    @classmethod
    def of(cls, result: Evaluation, unit: Unit) -> "Score":
        return cls(100 * result.accuracy.value, amount(result.usage, unit) / len(result.scored))

    @property
    def net(self) -> float:
        """The accuracy, less the search's default price for each doubling of the spending."""
        return self.accuracy - PRICE * math.log2(self.spend)


class Replies:
    """Serves the cells of a filled table again, so that each search starts with none."""

    def __init__(self, block: Table) -> None:
        self._block, self._rows = block, {id(row.example.question): row for row in block.rows}
        self.served = 0

    def empty_table(self, width: int = 64) -> Table:
        rows = tuple(replace(row, source=self, cells={}, ratings={}, grades={}) for row in self._block.rows)
        return replace(Table.of(self._block.task, (), width=width), ways=self._block.ways, rows=rows)

    async def answer(self, way: str, question: Question) -> Cell:
        self.served += 1
        return self._rows[id(question)].cells[way]

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return self._rows[id(question)].ratings[way]


@dataclass(frozen=True, slots=True)
class Partition:
    """One split of a table into questions to fit on and questions to test on."""

    dev: Table
    test: Table
    unit: Unit

    @classmethod
    def of(cls, table: Table, labels: int, seed: int) -> "Partition":
        """Fit on `labels` questions, and at most half."""
        order = random.Random(seed).sample(range(len(table.rows)), len(table.rows))
        size = min(labels, len(order) // 2)
        return cls(
            table.take(order[:size]), table.take(order[size:][:_MOST_TEST_QUESTIONS]), table.unit("money")
        )

    def search(self, source: Replies | None = None, **settings: object) -> Fit:
        """Run the search over the recorded ways alone."""
        judge = any(r.score is not None for row in self.dev.rows for r in row.ratings.values())
        chosen = SearchSettings.parse(settings, race=False, judge=judge, unit=self.unit)
        return asyncio.run(fit((source or Replies(self.dev)).empty_table(), chosen))

    def score(self, policy: Policy) -> Score:
        return Score.of(replayed(policy, self.test), self.unit)


@dataclass(frozen=True, slots=True)
class TextSplit:
    """A split that keeps the questions' text, so that `manyways tune` fits its classifier too."""

    dev: Sequence[RecordedQuestion]
    unlabelled: Sequence[RecordedQuestion]
    test: Sequence[RecordedQuestion]

    @classmethod
    def of(
        cls, records: Sequence[RecordedQuestion], labels: int, seed: int, unlabelled: int = 0
    ) -> "TextSplit":
        """Fit on `labels` questions, and at most two thirds. The next `unlabelled` lose their gold."""
        order = random.Random(seed).sample(records, len(records))
        size = min(labels, 2 * len(order) // 3)
        bare = [record.model_copy(update={"gold": ""}) for record in order[size : size + unlabelled]]
        return cls(order[:size], bare, order[size + unlabelled :][:_MOST_TEST_QUESTIONS])

    def tune(self, **settings: object) -> Tuned:
        """Run `manyways tune`, embedding each text once for all the splits, and with no learning curve."""
        with (
            mock.patch.object(MiniLM, "embed", lambda _, texts: vectors(texts)),
            mock.patch.object(RecordedClassifier, "learning_curve", mock.AsyncMock(return_value=None)),
        ):
            return asyncio.run(tune([*self.dev, *self.unlabelled], self.test, settings))


def vectors(texts: Sequence[str]) -> Floats:
    """Return the default embedder's vectors."""
    return np.array(list(map(_vector, texts)))


@cache
def _vector(text: str) -> Any:
    return _EMBED(load(), [text])[0]


def filled(records: Sequence[RecordedQuestion]) -> Table:
    """Read and grade every reply once, for all the splits."""
    table = RecordedPanel(records).table(records)
    return asyncio.run(table.with_ways(table.ways[:_MOST_WAYS]).filled(rated=True))
