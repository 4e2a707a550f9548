"""The examples that a program's ways learn from. The program file holds them once, for all its ways."""

from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from typing import Self

from manyways.core.settings import FrozenModel
from manyways.core.task import Example, Question
from manyways.core.twins import twin_key


class TrainingRow(FrozenModel):
    """A question and its answer."""

    inputs: dict[str, str]
    choices: tuple[str, ...] = ()
    answer: str
    by_model: bool = False
    """Whether a model gave the answer. Such a row may train a classifier, but it is never shown as a demo."""

    @cached_property
    def question(self) -> Question:
        return Question(self.inputs, self.choices)

    @cached_property
    def twin_key(self) -> Hashable:
        return twin_key(self.question)


class TrainingSet(FrozenModel):
    """Training rows, and the embedder that tells which of them are alike."""

    rows: tuple[TrainingRow, ...] = ()
    embedder: str | None = None

    @classmethod
    def of(cls, examples: Iterable[Example], *, by_model: bool = False) -> Self:
        """Return the set of those examples that have an answer."""
        rows = (
            TrainingRow(
                inputs=dict(each.question.inputs),
                choices=each.question.choices,
                answer=each.answer,
                by_model=by_model,
            )
            for each in examples
            if each.answer is not None
        )
        return cls(rows=tuple(rows))

    def without(self, twin_keys: Collection[Hashable]) -> Self:
        """Return the set without these questions and their near-duplicates."""
        rows = tuple(row for row in self.rows if row.twin_key not in twin_keys)
        return type(self)(rows=rows, embedder=self.embedder)


NO_ROWS = TrainingSet()
