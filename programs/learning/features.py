"""A question's features: its word and character n-grams, and its sentence vector."""

import asyncio
import functools
import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyways.core.task import Question
from manyways.models.vectors import rounded
from manyways.programs.learning.embedder import Embedder
from manyways.programs.lm.roles import Roles

Text = tuple[str, ...]
"""The inputs of a question. Each counts equally, so that a long one does not drown a short one."""
Sparse = Any
"""A SciPy array in compressed rows."""

GROUPS = 16
"""An n-gram's number, modulo this, tells which input it is from, and whether it is of words or of letters."""
_HASHES = 2**24
_MOST_CHARACTERS = 4_000
_MOST_RECENT = 4_096
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character counts as a word
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")


def text_of(question: Question) -> Text:
    """Return the parts of a question that features are made of. A long one keeps its start and its end."""
    names = sorted(question.inputs, key=lambda name: (name != "question", name))  # a context may be absent
    parts = [question.inputs[name] for name in names]
    return tuple(map(_clipped, [*parts, "\n".join(question.choices)] if question.choices else parts))


def _clipped(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: 3 * _MOST_CHARACTERS // 4]} {text[-_MOST_CHARACTERS // 4 :]}"
    return text.encode(errors="replace").decode().strip()


def parts_to_embed(text: Text) -> list[str]:
    """Return the inputs that are not empty, since providers refuse an empty one."""
    return [part for part in text if part] or ["-"]


@dataclass(frozen=True, slots=True)
class Features:
    """Some texts' n-gram counts and rounded vectors, with a row for each text."""

    ngrams: Sparse
    vectors: NDArray[np.int8] | None


class Encoder:
    """Makes features, each text's once. A training set shares its encoder with the sets made from it.

    It keeps the features of the training texts for good, and those of the latest other texts.
    """

    def __init__(
        self, embedder: Embedder | None, training: Iterable[Text], vectors: Mapping[Text, NDArray[np.int8]]
    ) -> None:
        self._embedder, self._training = embedder, frozenset(training)
        self._vectors = dict(vectors)
        self._ngrams: dict[Text, tuple[Any, Any]] = {}
        self._recent_vectors: dict[Text, NDArray[np.int8]] = {}
        self._recent_ngrams = functools.lru_cache(_MOST_RECENT)(_count_ngrams)

    def known_vectors(self, texts: Sequence[Text]) -> NDArray[np.int8] | None:
        """Return the vectors of training texts, or None if there is one that it lacks."""
        known = [self._vectors[text] for text in texts if text in self._vectors]
        return np.array(known) if known and len(known) == len(texts) else None

    async def vectors(self, texts: Sequence[Text], roles: Roles | None) -> NDArray[np.int8] | None:
        """Return the mean vector of each text's inputs, or None if there is no embedder."""
        if self._embedder is None:
            return None
        known, recent = self._vectors, self._recent_vectors
        found = {text: known.get(text, recent.get(text)) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            parts = list(dict.fromkeys(part for text in new for part in parts_to_embed(text)))
            like = next(iter(known.values()), None)
            of_part = dict(zip(parts, await self._embedder.embed(parts, roles, like), strict=True))
            made = {text: _mean([of_part[part] for part in parts_to_embed(text)]) for text in new}
            self._recent_vectors = (self._recent_vectors if len(recent) < _MOST_RECENT else {}) | made
            found |= made
        return np.array([found[text] for text in texts])

    async def features(self, texts: Sequence[Text], roles: Roles | None) -> Features:
        vectors = await self.vectors(texts, roles)
        return Features(await asyncio.to_thread(self._stacked_ngrams, texts), vectors)

    def _stacked_ngrams(self, texts: Sequence[Text]) -> Sparse:
        from scipy import sparse

        for text in texts:
            if text in self._training and text not in self._ngrams:
                self._ngrams[text] = _count_ngrams(text)
        rows = (self._ngrams.get(text) or self._recent_ngrams(text) for text in texts)
        numbers, counts = zip(*rows, strict=True)
        starts = np.cumsum([0, *map(len, numbers)], dtype=np.int32)
        shape = len(texts), GROUPS * _HASHES
        return sparse.csr_array((np.concatenate(counts), np.concatenate(numbers), starts), shape)


def _mean(vectors: Sequence[NDArray[np.int8]]) -> NDArray[np.int8]:
    return vectors[0] if len(vectors) == 1 else rounded(np.mean(vectors, axis=0))


def _count_ngrams(text: Text) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
    """Return the numbers of a text's n-grams, and how often each occurs.

    Those are its words, its pairs of words, and the runs of 2 to 5 characters in each word.
    """
    found = [np.zeros(0, np.int32)]
    for place, part in enumerate(text):
        folded, group = unicodedata.normalize("NFKC", part).casefold(), 2 * place % GROUPS
        words = _WORD.findall(folded)
        found.append(_numbered([*words, *map(" ".join, pairwise(["^", *words]))]) + group)
        if words:
            found.append(np.concatenate(list(map(_letter_ngrams, folded.split()))) + group + 1)
    numbers, counts = np.unique(np.concatenate(found), return_counts=True)
    return numbers, counts.clip(max=1_000).astype(np.int16)


def _letter_ngrams(word: str) -> NDArray[np.int32]:
    return _of_short_word(word) if len(word) < 20 else _of_word(word)


def _of_word(word: str) -> NDArray[np.int32]:
    padded = f" {word} "
    return _numbered(padded[start : start + n] for n in range(2, 6) for start in range(len(padded) - n + 1))


_of_short_word = functools.lru_cache(maxsize=30_000)(_of_word)


def _numbered(ngrams: Iterable[str]) -> NDArray[np.int32]:
    """Hash n-grams, so that a text's numbers are the same in every fold, process and release."""
    return np.array([zlib.crc32(ngram.encode()) % _HASHES * GROUPS for ngram in ngrams], np.int32)
