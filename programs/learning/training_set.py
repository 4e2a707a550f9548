"""The examples that a program's ways learn from. The program file holds them once, for all its ways."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import model_validator

from manyways.core.concurrency import Batcher
from manyways.core.errors import CallFailed, ManywaysError, ModelError
from manyways.core.settings import FrozenModel
from manyways.core.spelling import option
from manyways.core.task import Example, Question, Task
from manyways.core.twins import twin_key
from manyways.core.usage import Usage
from manyways.models.dispatch.background import in_thread
from manyways.models.embedded import minilm
from manyways.models.vectors import PackedVectors
from manyways.programs.learning.embedder import DEFAULT_EMBEDDER, Embedder, HostedModel, embedder_named
from manyways.programs.lm.roles import Roles

if TYPE_CHECKING:  # it imports NumPy, which a program that learns nothing should not wait for
    from manyways.programs.learning.features import Encoder, Features, Text

logger = logging.getLogger(__name__)

T = TypeVar("T")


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
    def text(self) -> "Text":
        from manyways.programs.learning.features import text_of

        return text_of(self.question)

    @cached_property
    def twin_key(self) -> Hashable:
        return twin_key(self.question)


class TrainingSet(FrozenModel):
    """Training rows, and the embedder that tells which of them are alike."""

    rows: tuple[TrainingRow, ...] = ()
    embedder: str | None = None
    """None for n-grams alone."""
    hosted: HostedModel | None = None
    """None unless the embedder is hosted, so that embedding a question is a call."""
    label_texts: tuple[str, ...] = ()
    """The names and descriptions of the task's labels, which a classifier learns from too."""
    vectors: PackedVectors | None = None
    """One for each row, then one for each of `label_texts`."""

    @model_validator(mode="after")
    def _check_vectors(self) -> Self:
        if self.vectors and self.vectors.count != len(self.rows) + len(self.label_texts):
            raise ValueError(
                "rows were added or removed, so they no longer match their vectors. Set `vectors` to "
                "null to have them embedded at each load"
            )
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
        if name is None:
            return type(self)(rows=self.rows)
        hosted = None if name == DEFAULT_EMBEDDER else HostedModel.of(name, roles)
        return await self._embedded(Embedder(name, hosted), roles, task)

    async def plus(self, other: "TrainingSet", roles: Roles | None) -> Self:
        """Return the set with the other's rows too, embedded alike. It keeps its own answer to a twin."""
        own = {row.twin_key for row in self.rows}
        joined = self.with_rows((*self.rows, *(row for row in other.rows if row.twin_key not in own)))
        return (
            await joined._embedded(self._embedder, roles) if self._embedder else type(self)(rows=joined.rows)
        )

    def without(self, twin_keys: Collection[Hashable]) -> Self:
        """Return the set without these questions and their near-duplicates. It shares this one's features."""
        return self.with_rows(tuple(row for row in self.rows if row.twin_key not in twin_keys))

    def by_model(self) -> Self:
        """Return the set with every answer marked as a model's."""
        return self.with_rows(tuple(row.model_copy(update={"by_model": True}) for row in self.rows))

    def check_embedder(self, roles: Roles | None) -> None:
        """Raise, before any call, unless the embedder that made the vectors can run here."""
        if self._embedder:
            self._embedder.check(roles)

    async def features(self, texts: Sequence["Text"], roles: Roles | None) -> "Features":
        """Return the features of any texts. Those of the rows, and of the latest others, are made once."""
        return await self._encoder.features(texts, roles)

    def usage(self, question: Question, roles: Roles | None) -> Usage:
        """Return what embedding a question costs, which is nothing unless the embedder is hosted."""
        if self._embedder is None:
            return Usage()
        from manyways.programs.learning.features import parts_to_embed, text_of

        return self._embedder.usage(parts_to_embed(text_of(question)), roles)

    async def nearest(self, question: Question, k: int, roles: Roles | None) -> list[TrainingRow]:
        """Return the `k` labelled rows that are most like the question, the nearest first.

        None is a twin of the question or of another. A way that calls this adds `usage` to its cell.
        """
        from manyways.programs.learning.neighbours import Neighbours

        return await self.shared(Neighbours, lambda: Batcher(Neighbours(self)))((question, k, roles))

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what was made from this set under that key, so that several ways share one fit."""
        if key not in (made := vars(self).setdefault("_made", {})):
            made[key] = make()
        found: T = made[key]
        return found

    async def _embedded(self, embedder: Embedder, roles: Roles | None, task: Task | None = None) -> Self:
        from manyways.programs.learning.features import Encoder
        from manyways.programs.learning.outputs import closed_outputs

        labels = self.label_texts
        if task:
            labels = tuple(text for each in closed_outputs(task) for text in each.label_texts.values())
        encoder = self._encoder if embedder == self._embedder else Encoder(embedder, (), {})
        try:
            vectors = await encoder.vectors(_texts(self.rows, labels), roles)
        except CallFailed as error:
            raise ModelError(
                f"The rows could not be embedded. {error} Try again, or name another {option('embedder')}."
            ) from error
        assert vectors is not None
        packed = PackedVectors.of(vectors)
        return type(self)(
            rows=self.rows, embedder=embedder.name, hosted=embedder.hosted, label_texts=labels, vectors=packed
        )

    @cached_property
    def _embedder(self) -> Embedder | None:
        return None if self.embedder is None else Embedder(self.embedder, self.hosted)

    @cached_property
    def _encoder(self) -> "Encoder":
        from manyways.programs.learning.features import Encoder

        texts = _texts(self.rows, self.label_texts)
        vectors = dict(zip(texts, self.vectors.unpacked(), strict=True)) if self.vectors else {}
        return Encoder(self._embedder, texts, vectors)

    def with_rows(self, rows: tuple[TrainingRow, ...]) -> Self:
        """Return a set of other rows on the same encoder, with their vectors if it has them all."""
        known = self._encoder.known_vectors(_texts(rows, self.label_texts))
        vectors = None if known is None else PackedVectors.of(known)
        other = self.model_construct(None, **self._fields() | {"rows": rows, "vectors": vectors})
        vars(other)["_encoder"] = self._encoder
        return other

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def __getstate__(self) -> dict[Any, Any]:
        """Leave out all that is cached."""
        return super().__getstate__() | {"__dict__": self._fields()}


def _texts(rows: Iterable[TrainingRow], label_texts: Iterable[str]) -> list["Text"]:
    return [*(row.text for row in rows), *zip(label_texts)]


NO_ROWS = TrainingSet()
