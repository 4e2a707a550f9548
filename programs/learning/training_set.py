"""The examples that a program's ways learn from. The program file holds them once, for all its ways."""

import asyncio
import logging
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from manyways.core.concurrency import Batcher
from manyways.core.errors import ManywaysError
from manyways.core.settings import FrozenModel
from manyways.core.task import Example, Question, Task
from manyways.core.twins import twin_key
from manyways.core.usage import Usage
from manyways.models.dispatch.background import in_thread
from manyways.models.embedded import minilm
from manyways.programs.learning.embedder import DEFAULT_EMBEDDER, embedder_named, usage_of
from manyways.programs.learning.features import Encoder, Features, Index, Space, text_of
from manyways.programs.learning.outputs import closed_outputs
from manyways.programs.learning.vectors import PackedVectors
from manyways.programs.lm.roles import Roles

logger = logging.getLogger(__name__)

_VECTOR_SHARE = 0.5
"""Of the similarity by which neighbours are found. N-grams have the rest."""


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
    def text(self) -> str:
        return text_of(self.question)

    @cached_property
    def twin_key(self) -> Hashable:
        return twin_key(self.question)


class TrainingSet(FrozenModel):
    """Training rows, and the embedder that tells which of them are alike."""

    rows: tuple[TrainingRow, ...] = ()
    embedder: str | None = None
    label_texts: tuple[str, ...] = ()
    """The names and descriptions of the task's labels, which a classifier learns from too."""
    vectors: PackedVectors | None = None
    """One for each row, then one for each of `label_texts`."""

    @model_validator(mode="after")
    def _check_vectors(self) -> Self:
        if self.vectors and self.vectors.count != len(self._texts):
            raise ValueError("rows were added or removed, so they no longer match their vectors")
        return self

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

    async def embedded(self, embedder: str | None, roles: Roles | None, task: Task | None = None) -> Self:
        """Return the set with its vectors. Those that it has from the same embedder are not made again.

        Args:
            embedder: A LiteLLM embedding model, "none", or None for the default. If the default cannot be
                downloaded, there is a notice, and the set has no embedder.
            roles: The engine that calls a hosted embedder. The others need none.
            task: Whose labels' names and descriptions are embedded too.
        """
        name = embedder_named(embedder) if self.rows else None
        if name == DEFAULT_EMBEDDER:
            try:
                await in_thread(minilm.load)
            except ManywaysError as error:
                logger.warning("%s Going on with n-grams alone, which are usually less accurate.", error)
                name = None
        label_texts = self.label_texts
        if task:
            label_texts = tuple(text for each in closed_outputs(task) for text in each.label_texts.values())
        texts = [*(row.text for row in self.rows), *label_texts]
        vectors = await (self._encoder if name == self.embedder else Encoder(name, (), {})).vectors(
            texts, roles
        )
        if vectors is None:
            return type(self)(rows=self.rows)
        return type(self)(
            rows=self.rows, embedder=name, label_texts=label_texts, vectors=PackedVectors.of(vectors)
        )

    async def plus(self, other: "TrainingSet", roles: Roles | None) -> Self:
        """Return the set with the other's rows too, embedded alike. It keeps its own answer to a twin."""
        own = {row.twin_key for row in self.rows}
        joined = self._with_rows((*self.rows, *(row for row in other.rows if row.twin_key not in own)))
        return await joined.embedded(self.embedder or "none", roles)

    def without(self, twin_keys: Collection[Hashable]) -> Self:
        """Return the set without these questions and their near-duplicates. It shares this one's features."""
        return self._with_rows(tuple(row for row in self.rows if row.twin_key not in twin_keys))

    async def features(self, texts: Sequence[str], roles: Roles | None) -> Features:
        """Return the features of any texts. Those of the rows, and of the latest others, are made once."""
        return await self._encoder.features(texts, roles)

    def usage(self, question: Question, roles: Roles | None) -> Usage:
        """Return what embedding a question costs, which is nothing unless the embedder is hosted."""
        return usage_of(self.embedder, text_of(question), roles)

    async def nearest(self, question: Question, k: int, roles: Roles | None) -> list[TrainingRow]:
        """Return the `k` labelled rows that are most like the question, the nearest first.

        None is a twin of the question or of another. A way that calls this adds `usage` to its cell.
        """
        return await self._neighbours((question, k, roles)) if self._labelled else []

    @cached_property
    def _neighbours(self) -> Batcher[tuple[Question, int, Roles | None], list[TrainingRow]]:
        fitted: list[tuple[Space, Index]] = []

        async def find(asked: list[tuple[Question, int, Roles | None]]) -> list[list[TrainingRow]]:
            roles = asked[0][2]
            if not fitted:
                space = await asyncio.to_thread(
                    Space, await self.features([row.text for row in self._labelled], roles)
                )
                fitted.append((space, Index(space.rows)))
            space, index = fitted[0]
            features = await self.features([text_of(question) for question, _, _ in asked], roles)
            by_ngrams, by_vectors = await asyncio.to_thread(lambda: index.cosines(space.weighed(features)))
            alike = np.round(_VECTOR_SHARE * by_vectors + (1 - _VECTOR_SHARE) * by_ngrams, 6)
            return [
                self._first(np.argsort(-row, kind="stable"), question, k)
                for row, (question, k, _) in zip(alike, asked, strict=True)
            ]

        return Batcher(find)

    def _first(self, order: Iterable[int], question: Question, k: int) -> list[TrainingRow]:
        seen, rows = {twin_key(question)}, []
        for place in order:
            if len(rows) == k:
                break
            if (row := self._labelled[place]).twin_key not in seen:
                seen.add(row.twin_key)
                rows.append(row)
        return rows

    @cached_property
    def _labelled(self) -> list[TrainingRow]:
        return [row for row in self.rows if not row.by_model]

    @property
    def _texts(self) -> list[str]:
        return [*(row.text for row in self.rows), *self.label_texts]

    @cached_property
    def _encoder(self) -> Encoder:
        vectors = dict(zip(self._texts, self.vectors.unpacked(), strict=True)) if self.vectors else {}
        return Encoder(self.embedder, self._texts, vectors)

    def _with_rows(self, rows: tuple[TrainingRow, ...]) -> Self:
        """Return a set of other rows on the same encoder, with their vectors if it has them all."""
        texts = [*(row.text for row in rows), *self.label_texts]
        known = self._encoder.known_vectors(texts)
        packed = None if known is None else PackedVectors.of(known)
        other = self.model_construct(
            rows=rows, embedder=self.embedder, label_texts=self.label_texts, vectors=packed
        )
        vars(other)["_encoder"] = self._encoder
        return other

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __getstate__(self) -> dict[Any, Any]:
        """Leave out all that is cached."""
        return super().__getstate__() | {
            "__dict__": {name: getattr(self, name) for name in type(self).model_fields}
        }


NO_ROWS = TrainingSet()
