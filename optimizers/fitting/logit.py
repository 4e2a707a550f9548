"""Conditional logistic regression with a Gaussian prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

_MOST_STEPS = 30
_LONGEST_STEP = 2.0
_CONVERGED = 1e-3


@dataclass(frozen=True, slots=True)
class ChoiceSets:
    """The observations: sets of options, each option with its features and its share of the outcome."""

    features: Any
    """A row for each option, in a NumPy array or a SciPy sparse one. A set's options are adjacent."""
    shares: Floats
    """Those of a set sum to 1."""
    sizes: Places
    """How many options each set has."""

    @classmethod
    def binary(cls, features: Floats, outcomes: Floats) -> "ChoiceSets":
        """Return the sets of a plain logistic regression: each row against an option with no features."""
        options = np.stack([features, np.zeros_like(features)], axis=1).reshape(-1, features.shape[1])
        return cls(options, np.column_stack([outcomes, 1 - outcomes]).ravel(), np.full(len(outcomes), 2))


def fit_logit(
    choices: ChoiceSets, *, mean: Sequence[float], spread: Sequence[float], weight: float = 1
) -> Floats:
    """Return the likeliest coefficients, by Newton's method. Each set counts as `weight` observations."""
    from scipy import sparse

    coefficients = np.array(mean, dtype=float)
    features, shares, sizes = choices.features, choices.shares, choices.sizes
    if not len(sizes):
        return coefficients
    bounds = np.append(0, np.cumsum(sizes))
    starts, options = bounds[:-1], np.arange(len(shares))
    precision = np.diag(1 / np.square(spread))
    for _ in range(_MOST_STEPS):
        scores = features @ coefficients
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        chances = odds / np.add.reduceat(odds, starts).repeat(sizes)
        expected = sparse.csr_array((chances, options, bounds)) @ features
        covariance = (features * chances[:, None]).T @ features - expected.T @ expected
        gradient = weight * (shares - chances) @ features - precision @ (coefficients - mean)
        step = np.linalg.solve(weight * covariance + precision, gradient)
        longest = np.abs(step).max()
        coefficients += step / max(1.0, longest / _LONGEST_STEP)
        if longest < _CONVERGED:
            break
    return coefficients
