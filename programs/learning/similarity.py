"""How alike two texts are: the cosines of their n-grams, and of their sentence vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyways.programs.learning.features import GROUPS, Features, Sparse

Matrix = NDArray[np.float64]
Cosines = tuple[Matrix, Matrix]
"""By n-grams and by vectors. Without an embedder, the first stand in for the second."""

_COMMON = 0.04
"""An n-gram in more than this share of the rows is multiplied faster as a dense column."""
_SLIGHT = 5.0
"""An input whose n-grams weigh less than about this, as one that never changes, is not scaled up."""


@dataclass(frozen=True, slots=True)
class Points:
    """Texts as a `Space` places them."""

    ngrams: Sparse
    """TF-IDF rows of length 1."""
    vectors: NDArray[np.float32]
    """Whole numbers, so their products are exact, in a batch of any size. Without an embedder, no columns."""
    lengths: Matrix
    usual: float
    """The mean cosine of two training texts' vectors. Cosines are rescaled so that this is 0."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(self.ngrams[rows], self.vectors[rows], self.lengths[rows], self.usual)

    def cosines_with_first(self, count: int) -> Cosines:
        """Return the cosines of each of these texts with the first `count` of them."""
        common = np.bincount(self.ngrams.indices, minlength=self.ngrams.shape[1]) > _COMMON * len(self) + 1
        dense, rare = self.ngrams[:, common].toarray(), self.ngrams[:, ~common]
        by_ngrams = dense @ dense[:count].T + (rare @ rare[:count].T).toarray()
        return _with_vectors(by_ngrams, self, self[:count])


class Space:
    """Weighs features by how they set the training texts apart.

    What all the texts share counts for nothing, be it a template, or an embedder's bias to one direction.
    """

    def __init__(self, training: Features) -> None:
        self._seen, frequency = np.unique(training.ngrams.indices, return_counts=True)
        # The last weight is for n-grams that no training text has. They make a text less like all of them.
        self._weights = np.sqrt(np.log((training.ngrams.shape[0] + 2) / (np.append(frequency, 0) + 1)))
        vectors, lengths = _vectors(training)
        total, count = (1 / lengths) @ vectors, len(vectors)
        self._usual = float(np.clip((total @ total - count) / max(count * (count - 1), 1), 0, 0.99))

    def points(self, features: Features) -> Points:
        return Points(self._weighted(features.ngrams), *_vectors(features), self._usual)

    def _weighted(self, counts: Sparse) -> Sparse:
        from scipy import sparse

        size, unseen = counts.shape[0], len(self._seen)
        columns = np.searchsorted(self._seen, counts.indices).astype(np.int32)
        columns[np.append(self._seen, -1)[columns] != counts.indices] = unseen
        weights = (1 + np.log(counts.data, dtype=np.float64)) * self._weights[columns]
        rows = np.repeat(np.arange(size), np.diff(counts.indptr))
        groups = GROUPS * rows + counts.indices % GROUPS
        weights /= np.sqrt(np.bincount(groups, weights**2) + _SLIGHT)[groups]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return sparse.csr_array((weights, columns, counts.indptr), (size, unseen + 1))[:, :unseen]


class Index:
    """Training texts, arranged for comparing other texts with all of them."""

    def __init__(self, space: Space, rows: Points) -> None:
        self._space = space
        self._rows = Points(rows.ngrams.tocsc(), rows.vectors, rows.lengths, rows.usual)

    def cosines(self, features: Features) -> Cosines:
        """Return a row for each of these texts, and a column for each training text."""
        asked = self._space.points(features)
        return _with_vectors((asked.ngrams @ self._rows.ngrams.T).toarray(), asked, self._rows)


def _with_vectors(by_ngrams: Matrix, a: Points, b: Points) -> Cosines:
    if not a.vectors.size:
        return by_ngrams, by_ngrams
    by_vectors = a.vectors @ b.vectors.T / a.lengths[:, None] / b.lengths
    return by_ngrams, (by_vectors - b.usual) / (1 - b.usual)


def _vectors(features: Features) -> tuple[NDArray[np.float32], Matrix]:
    """Return the vectors, and their lengths."""
    given = np.zeros((features.ngrams.shape[0], 0)) if features.vectors is None else features.vectors
    vectors = given.astype(np.float32)
    return vectors, np.sqrt(np.einsum("ij,ij->i", vectors, vectors).clip(1), dtype=np.float64)
