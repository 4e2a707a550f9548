"""Kernel ridge regression, whose leave-one-out scores have a closed form.

Its cost is cubic in the rows. So many thousands are split into blocks of alike rows, which are fitted one by
one, and a question hears most from the blocks that it is nearest to.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manyways.programs.learning.features import Sparse
from manyways.programs.learning.similarity import Cosines, Matrix, Points

Places = NDArray[np.intp]

_BLOCK, _FILLED = 2_048, 1_536
"""A block has at most the first number of rows. A smaller one is filled up to the second with other rows."""
_SMALL_BLOCK, _MANY_COLUMNS = 512, 512
"""A block has a weight for each row and class. With many classes it is small, as far rows add nothing."""
_NEAREST, _FOCUS = 5, 20.0
"""A block's say is the softmax of this many times the mean kernel of its nearest few rows."""


@dataclass(frozen=True, slots=True)
class Kernel:
    """A linear kernel on n-grams, plus a Gaussian one on a blend of vectors and n-grams."""

    linear_share: float
    sharpness: float
    vector_share: float

    def closeness(self, cosines: Cosines) -> Matrix:
        return (1 - self.vector_share) * cosines[0] + self.vector_share * cosines[1]

    def __call__(self, cosines: Cosines) -> Matrix:
        gaussian: Matrix = np.exp(self.sharpness * (self.closeness(cosines) - 1))
        return self.linear_share * cosines[0] + (1 - self.linear_share) * gaussian


@dataclass(frozen=True, slots=True)
class _Block:
    own: int
    rows: Places
    """So many of its `own`, then any others that fill it up."""
    columns: Places
    weights: NDArray[np.float32]


class KernelRidge:
    """A fit of each row's targets.

    Args:
        penalties: Each row's ridge. A row with a higher one is trusted less.
        checked: The rows, in order, for which to work out `left_out` and `nearest`.

    Attributes:
        left_out: Each checked row's scores from a fit without it.
        nearest: Each checked row's closeness to the nearest other.
    """

    def __init__(
        self, kernel: Kernel, points: Points, targets: Sparse, penalties: Matrix, checked: Places
    ) -> None:
        self.kernel, self._width, self._blocks = kernel, targets.shape[1], list[_Block]()
        self.checked = checked
        self.nearest, left_out = np.zeros(len(checked)), _Blend(len(checked), self._width)
        every, many = np.arange(len(points)), self._width > _MANY_COLUMNS
        for own in _split(points, every, _SMALL_BLOCK if many else _BLOCK):
            rows = np.append(own, spread(np.setdiff1d(every, own), 0 if many else max(0, _FILLED - len(own))))
            columns = np.unique(targets[rows].indices)
            cosines = points[np.append(rows, np.setdiff1d(checked, rows))].cosines_with_first(len(rows))
            alike = kernel(cosines)
            weights, errors = _solve(alike[: len(rows)], targets[rows][:, columns].toarray(), penalties[rows])
            self._blocks.append(block := _Block(len(own), rows, columns, weights.astype(np.float32)))

            # A checked row that the block was fitted on is left out of it. Any other is simply asked.
            inside = np.isin(checked, rows)
            places = len(rows) + np.cumsum(~inside) - 1
            places[inside] = np.intersect1d(rows, checked, return_indices=True)[1]
            alike, closeness = alike[places], kernel.closeness((cosines[0][places], cosines[1][places]))
            scores = alike @ weights
            scores[inside] = targets[checked[inside]][:, columns].toarray() - errors[places[inside]]
            alike[inside, places[inside]] = closeness[inside, places[inside]] = 0
            left_out.add(block, alike, scores)
            self.nearest = np.maximum(self.nearest, closeness.max(axis=1))
        self.left_out = left_out.scores

    def scores(self, cosines: Cosines) -> Matrix:
        """Return some texts' scores for every target, given their cosines with all the rows."""
        every = self.kernel(cosines)
        blend = _Blend(len(every), self._width)
        for block in self._blocks:
            alike = every[:, block.rows]
            blend.add(block, alike, alike @ block.weights)
        return blend.scores


class _Blend:
    """A weighted mean of the blocks' scores for some texts."""

    def __init__(self, texts: int, width: int) -> None:
        self._sum, self._total = np.zeros((texts, width)), np.zeros((texts, 1))

    def add(self, block: _Block, alike: Matrix, scores: Matrix) -> None:
        nearest = np.sort(alike[:, : block.own])[:, -_NEAREST:]
        say = np.exp(_FOCUS * nearest.mean(axis=1, keepdims=True))
        self._sum[:, block.columns] += say * scores
        self._total += say

    @property
    def scores(self) -> Matrix:
        return self._sum / self._total


def _solve(gram: Matrix, targets: Matrix, penalties: Matrix) -> tuple[Matrix, Matrix]:
    """Return each row's weights, and by how much a fit without that row would miss its targets."""
    from scipy.linalg import lapack

    root = lapack.dtrtri(np.linalg.cholesky(gram + np.diag(penalties)).T, overwrite_c=True)[
        0
    ]  # of the inverse
    weights = root @ (root.T @ targets)
    return weights, weights / np.einsum("ij,ij->i", root, root)[:, None]


def spread(places: Places, most: int) -> Places:
    """Return at most so many of the places, evenly spaced."""
    return places if len(places) <= most else places[np.linspace(0, len(places) - 1, most).astype(int)]


def _split(points: Points, rows: Places, most: int) -> list[Places]:
    """Halve the rows along the direction in which they vary most, until each part is small enough."""
    if len(rows) <= most:
        return [rows]
    features = (
        points.vectors[rows] / points.lengths[rows, None] if points.vectors.size else points.ngrams[rows]
    )
    position = np.sin(np.arange(len(rows)))
    for _ in range(20):  # the power method
        position = features @ (features.T @ (position - position.mean()))
        position /= np.abs(position).max() or 1
    halves = np.array_split(rows[np.argsort(position.round(9), kind="stable")], 2)
    return [part for half in halves for part in _split(points, np.sort(half), most)]
