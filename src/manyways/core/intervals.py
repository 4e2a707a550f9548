"""Scores with their error bars. Every interval is two-sided, at 95%."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

_Z = 1.959963984540054
_RESAMPLES = 400


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure measured on `n` questions, with its interval."""

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True, slots=True)
class PairedGain:
    """One method's score minus another's, on the same questions."""

    gain: Estimate
    wins: int
    losses: int
    p_value: float


def wilson(right: float, n: int) -> Estimate:
    """Return a share with Wilson's score interval."""
    return _wilson(right / n, n, n) if n else Estimate(0.0, 0.0, 1.0, 0)


def mean_amount(amounts: Sequence[float]) -> Estimate:
    """Return the mean of tokens or costs, with a normal interval. One amount sets no bound."""
    mean, n = fmean(amounts), len(amounts)
    margin = _Z * stdev(amounts) / math.sqrt(n) if n > 1 else math.inf
    return Estimate(mean, max(0.0, mean - margin), mean + margin, n)


def mean_grade(grades: Sequence[float]) -> Estimate:
    """Return the mean of grades from 0 to 1. On grades that are all 0 or 1 this is `wilson`.

    Partial grades vary less than right-or-wrong ones of that mean, and so count as more questions.
    """
    if not (n := len(grades)):
        return wilson(0, 0)
    mean = math.fsum(grades) / n
    most = n * mean * (1 - mean)
    actual = most - math.fsum(grade * (1 - grade) for grade in grades)
    # The ones keep a few equal grades from claiming an interval of no width.
    return _wilson(mean, n * ((most + 1) / (actual + 1)), n)


def _wilson(share: float, effective: float, n: int) -> Estimate:
    spread = _Z**2 / effective
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / effective + spread / (4 * effective)) / (1 + spread)
    return Estimate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)), n)


def paired_gain(ours: Sequence[float], theirs: Sequence[float]) -> PairedGain:
    """Return the mean gain in grade, with Bonett and Price's adjusted Wald interval and a sign test.

    On grades of 0 and 1 the test is McNemar's exact one. A partial gain counts in proportion to its size.
    """
    from scipy.special import betainc

    gaps = [float(a) - float(b) for a, b in zip(ours, theirs, strict=True)]
    n, net, squares = len(gaps), math.fsum(gaps), math.fsum(gap**2 for gap in gaps)
    centre = net / (n + 2)
    half = _Z * math.sqrt(((squares + 2) / (n + 2) - centre**2) / (n + 2))
    gain = Estimate(net / max(n, 1), max(-1.0, centre - half), min(1.0, centre + half), n)
    p_value = 1.0
    if squares:
        size = math.fsum(map(abs, gaps))
        more, fewer = (size * (size + sign * abs(net)) / squares / 2 for sign in (1, -1))
        p_value = min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
    return PairedGain(gain, sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps), p_value)


def f1_by_class(gold: Sequence[str], given: Sequence[str | None]) -> dict[str, float]:
    """Return the F1 of each class that is a gold answer or is given. None is no answer, and so a miss."""
    hits = Counter(label for label, answer in zip(gold, given, strict=True) if label == answer)
    counts = Counter([*gold, *given])
    return {label: 2 * hits[label] / count for label, count in counts.items() if label is not None}


def macro_f1(gold: Sequence[str], given: Sequence[str | None]) -> Estimate:
    """Return the mean of the classes' F1, with a bootstrap interval no narrower than that of accuracy."""
    if not (n := len(gold)):
        return wilson(0, 0)
    value, error = _bootstrap(lambda questions: _macro_f1(gold, given, questions), n)
    # A bootstrap sees no doubt in a perfect score.
    least = wilson(value * n, n)
    low, high = min(least.low, value - _Z * error), max(least.high, value + _Z * error)
    return Estimate(value, max(0.0, low), min(1.0, high), n)


def macro_f1_gain(
    gold: Sequence[str], ours: Sequence[str | None], theirs: Sequence[str | None]
) -> PairedGain:
    """Return the gain in macro-F1, with a paired bootstrap's interval and p-value."""
    plain = paired_gain(*([a == b for a, b in zip(gold, each, strict=True)] for each in (ours, theirs)))
    if not (n := len(gold)):
        return plain
    value, error = _bootstrap(lambda qs: _macro_f1(gold, ours, qs) - _macro_f1(gold, theirs, qs), n)
    half = max(_Z * error, (plain.gain.high - plain.gain.low) / 2)
    # No paired test can be surer than the chance that every disputed question falls one way.
    disputed = sum(a != b for a, b in zip(ours, theirs, strict=True))
    p_value = max(math.erfc(abs(value) * _Z / half / math.sqrt(2)), min(1.0, 2 * 0.5**disputed))
    gain = Estimate(value, max(-1.0, value - half), min(1.0, value + half), n)
    return PairedGain(gain, plain.wins, plain.losses, p_value)


def _macro_f1(gold: Sequence[str], given: Sequence[str | None], questions: Sequence[int]) -> float:
    scores = f1_by_class([gold[q] for q in questions], [given[q] for q in questions])
    return math.fsum(scores.values()) / len(scores)


def _bootstrap(score: Callable[[Sequence[int]], float], n: int) -> tuple[float, float]:
    """Return a score of all `n` questions, and its standard error over seeded resamples of them."""
    draw = random.Random(0)
    scores = [score(draw.choices(range(n), k=n)) for _ in range(_RESAMPLES)]
    mean = math.fsum(scores) / _RESAMPLES
    return score(range(n)), math.sqrt(math.fsum((each - mean) ** 2 for each in scores) / _RESAMPLES)
