"""Conditional logistic regression with a Gaussian prior."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_MOST_STEPS = 30
_LONGEST_STEP = 2.0
_CONVERGED = 1e-4


@dataclass(slots=True)
class ChoiceSets:
    """The observations: sets of options, each option with its features and its share of the outcome."""

    features: list[Sequence[float]] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    def add(self, options: Sequence[Sequence[float]], shares: Sequence[float]) -> None:
        """Add one set. Its shares sum to 1."""
        self.starts.append(len(self.features))
        self.features += options
        self.shares += shares


def fit_logit(
    choices: ChoiceSets, *, mean: Sequence[float], spread: Sequence[float], weight: float = 1
) -> Floats:
    """Return the likeliest coefficients, by Newton's method. Each set counts as `weight` observations."""
    coefficients = np.array(mean, dtype=float)
    if not choices.starts:
        return coefficients
    features, shares, starts = np.array(choices.features), np.array(choices.shares), choices.starts
    group = np.repeat(np.arange(len(starts)), np.diff([*starts, len(shares)]))
    precision = np.diag(1 / np.square(spread))
    for _ in range(_MOST_STEPS):
        scores = features @ coefficients
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[group])
        chances = odds / np.add.reduceat(odds, starts)[group]
        weighted = features * chances[:, None]
        expected = np.add.reduceat(weighted, starts)
        gradient = weight * (shares - chances) @ features - precision @ (coefficients - mean)
        curvature = weight * (weighted.T @ features - expected.T @ expected) + precision
        step = np.linalg.solve(curvature, gradient)
        longest = np.abs(step).max()
        coefficients += step / max(1.0, longest / _LONGEST_STEP)
        if longest < _CONVERGED:
            break
    return coefficients
