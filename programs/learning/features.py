"""A text's features, which are its n-grams and its sentence vector, and how alike two texts are by them."""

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
from manyways.programs.learning.embedder import embed
from manyways.programs.lm.roles import Roles

Matrix = NDArray[np.float64]
Sparse = Any
"""A SciPy array in compressed rows."""

_MOST_CHARACTERS = 4_000
_BUCKETS = 2**20
_MOST_RECENT = 4_096
_WORD = re.compile(r"\w+|[^\w\s]")


def text_of(question: Question) -> str:
    """Return all of a question as one text. Short inputs come first, so that a long one hides none."""
    parts = [*sorted(question.inputs.values(), key=len), *question.choices]
    return "\n".join(parts)[:_MOST_CHARACTERS].encode(errors="replace").decode().strip() or "-"


@dataclass(frozen=True, slots=True)
class Features:
    """Some texts' features, with a row for each text."""

    ngrams: Sparse
    vectors: Matrix | None

    def __getitem__(self, rows: Any) -> "Features":
        return Features(self.ngrams[rows], None if self.vectors is None else self.vectors[rows])


class Encoder:
    """Makes features, each text's once. A training set shares its encoder with the sets made from it.

    It keeps the features of the training texts for good, and those of the latest other texts.
    """

    def __init__(self, embedder: str | None, texts: Iterable[str], vectors: Mapping[str, Any]) -> None:
        self._embedder, self._training = embedder, frozenset(texts)
        self._vectors = dict(vectors)
        self._ngrams: dict[str, tuple[Any, Any]] = {}
        self._recent_ngrams = functools.lru_cache(_MOST_RECENT)(_count_ngrams)
        self._recent_vectors: dict[str, Any] = {}

    def known_vectors(self, texts: Sequence[str]) -> NDArray[np.int8] | None:
        """Return the vectors of training texts, or None if there is one that it lacks."""
        known = [self._vectors[text] for text in texts if text in self._vectors]
        return np.array(known) if known and len(known) == len(texts) else None

    async def vectors(self, texts: Sequence[str], roles: Roles | None) -> NDArray[np.int8] | None:
        """Return the texts' rounded vectors, or None if there is no embedder."""
        if self._embedder is None:
            return None
        found = {text: self._vectors.get(text, self._recent_vectors.get(text)) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            made = dict(zip(new, await embed(self._embedder, new, roles), strict=True))
            self._recent_vectors = (
                self._recent_vectors if len(self._recent_vectors) < _MOST_RECENT else {}
            ) | made
            found |= made
        return np.array([found[text] for text in texts])

    async def features(self, texts: Sequence[str], roles: Roles | None) -> Features:
        """Return the texts' n-gram counts and vectors, for `Space` to weigh."""
        vectors = await self.vectors(texts, roles)
        ngrams = await asyncio.to_thread(self._stacked_ngrams, texts)
        return Features(ngrams, None if vectors is None else vectors.astype(np.float64))

    def _stacked_ngrams(self, texts: Sequence[str]) -> Sparse:
        from scipy import sparse

        for text in texts:
            if text in self._training and text not in self._ngrams:
                self._ngrams[text] = _count_ngrams(text)
        rows = (self._ngrams.get(text) or self._recent_ngrams(text) for text in texts)
        buckets, counts = zip(*rows, strict=True)
        starts = np.cumsum([0, *map(len, buckets)], dtype=np.int32)
        return sparse.csr_array(
            (np.concatenate(counts), np.concatenate(buckets), starts), (len(texts), _BUCKETS)
        )


def _count_ngrams(text: str) -> tuple[Any, Any]:
    """Return the hashed n-grams of a text, and how often each occurs. Those of words have even numbers."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = ["^", *_WORD.findall(folded)]
    phrases = [*words[1:], *map(" ".join, pairwise(words))]
    of_words = np.array([2 * _hash(phrase) for phrase in phrases], np.int32)
    return np.unique(np.concatenate([of_words, *map(_letter_ngrams, folded.split())]), return_counts=True)


@functools.lru_cache(maxsize=50_000)
def _letter_ngrams(word: str) -> NDArray[np.int32]:
    padded = f" {word} "
    spans = ((start, start + n) for n in range(2, 6) for start in range(len(padded) - n + 1))
    return np.array([2 * _hash(padded[start:end]) + 1 for start, end in spans], np.int32)


def _hash(ngram: str) -> int:
    return zlib.crc32(ngram.encode()) % (_BUCKETS // 2)


class Space:
    """Weighs features by some training texts: n-grams by TF-IDF, and vectors by how they differ from the mean.

    The product of two weighed rows is their cosine, so `rows` is ready for `cosines`.
    """

    def __init__(self, training: Features) -> None:
        self._count = training.ngrams.shape[0]
        self._seen, frequency = np.unique(training.ngrams.indices, return_counts=True)
        self._frequency = np.append(frequency, 0)
        self._mean = None if training.vectors is None else training.vectors.mean(axis=0)
        self.rows = self.weighed(training)

    def weighed(self, features: Features) -> Features:
        from scipy import sparse

        counts, unseen = features.ngrams, len(self._seen)
        columns = np.searchsorted(self._seen, counts.indices)
        columns[np.append(self._seen, -1)[columns] != counts.indices] = unseen
        weights = (1 + np.log(counts.data)) * (1 + np.log((1 + self._count) / (1 + self._frequency[columns])))
        # Words and letters count equally. Unseen n-grams count in the length, so a strange text is near nothing.
        halves = 2 * np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr)) + counts.indices % 2
        weights /= np.sqrt(2 * np.bincount(halves, weights**2))[halves]
        ngrams = sparse.csr_array((weights, columns, counts.indptr), (counts.shape[0], unseen + 1))[
            :, :unseen
        ]
        if features.vectors is None:
            return Features(ngrams, None)
        centred = features.vectors - self._mean
        return Features(ngrams, centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1.0))


class Index:
    """Weighed rows, arranged for comparing other rows with all of them."""

    def __init__(self, rows: Features) -> None:
        self._ngrams, self._vectors = rows.ngrams.T.tocsr(), rows.vectors

    def cosines(self, rows: Features) -> tuple[Matrix, Matrix]:
        """Return the cosines by n-grams and by vectors. Without vectors, n-grams stand in for them."""
        by_ngrams = (rows.ngrams @ self._ngrams).toarray()
        return by_ngrams, by_ngrams if self._vectors is None else rows.vectors @ self._vectors.T
