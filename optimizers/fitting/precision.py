"""The confidence below which to abstain, so that a promised precision holds on new questions.

The method is Learn then Test (Angelopoulos et al., 2021): each threshold is a hypothesis, and is tested with
the exact binomial bound. The chance of a false promise is shared among a few sequences of such tests.
"""

import math

import numpy as np

from manyways.optimizers.fitting.logit import Floats

# The bound is on the true precision. A risk under 5% leaves room for the luck of the questions that come.
_RISK, _SEQUENCES = 0.02, 3
_LEVEL = _RISK / _SEQUENCES
_Z = 2.47  # the standard errors that stand for that level


def fewest_questions(target: float) -> int:
    """Return how many answers, all of them right, it takes to show a precision."""
    return math.ceil(math.log(_LEVEL) / math.log(target))


def safe_threshold(confidence: Floats, grades: Floats, target: float) -> float | None:
    """Return the lowest confidence from which the precision is shown to reach `target`, if there is one.

    One sequence starts where the confidences alone make a pass likeliest, and the others at a half and a
    quarter as many answers, in case those are too hopeful. Each lowers its threshold until a test fails.
    """
    from scipy.special import betainc

    if (n := len(grades)) < (fewest := fewest_questions(target)):
        return None
    order = np.argsort(-confidence, kind="stable")
    ranked, right = confidence[order], np.cumsum(grades[order])
    # For each count of answers, the chance of so many right ones, were the precision only the target.
    p_values = betainc(np.maximum(right, 1e-9), np.arange(1, n + 1) - right + 1, target)
    # A threshold cannot part equal confidences.
    cuts = np.flatnonzero(np.diff(ranked, append=-1) < 0)
    likeliest = 1 + int(_expected_margins(confidence, target).argmax())
    passed = []
    for sequence in range(_SEQUENCES):
        for cut in cuts[cuts + 1 >= max(fewest, likeliest // 2**sequence)]:
            if p_values[cut] > _LEVEL:
                break
            passed.append(cut)
    if not passed:
        return None
    return 0.0 if max(passed) == n - 1 else float(ranked[max(passed)])


def expected_coverage(confidence: Floats, target: float) -> float:
    """Return the share of questions that `safe_threshold` should let through, were the confidences true."""
    safe = np.flatnonzero(_expected_margins(confidence, target) >= _Z)
    return float((safe[-1] + 1) / len(confidence)) if len(safe) else 0.0


def best_margin(confidence: Floats, target: float) -> float:
    """Return how many standard errors above the target the best threshold should lie, by the confidences."""
    return float(_expected_margins(confidence, target)[fewest_questions(target) - 1 :].max(initial=-math.inf))


def _expected_margins(confidence: Floats, target: float) -> Floats:
    """Return how far the mean of the k highest confidences lies above the target, in standard errors."""
    answered = np.arange(1, len(confidence) + 1)
    precision = np.cumsum(np.sort(confidence)[::-1]) / answered
    return np.asarray((precision - target) / np.sqrt(target * (1 - target) / answered))
