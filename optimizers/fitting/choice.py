"""The front of a search, and the point on it that is worth its price."""

import math
from collections.abc import Sequence

import numpy as np

from manyways.optimizers.fitting.validation import TrialResult

# The best of many trials looks better than it is, so it must beat the baseline by this many standard errors.
_STANDARD_ERRORS = 1.0


def pareto_front(results: Sequence[TrialResult]) -> list[TrialResult]:
    """Return the results that none beats on both accuracy and spending, cheapest first."""
    front: list[TrialResult] = []
    for result in sorted(results, key=lambda r: (r.spend, -r.accuracy, len(r.policy.ways))):
        if not front or result.accuracy > front[-1].accuracy:
            front.append(result)
    return front


def best_value(front: Sequence[TrialResult], baseline: TrialResult | None, token_price: float) -> TrialResult:
    """Return the result that is worth most after paying `token_price` points for each doubling."""
    # A free model counts as very cheap, so that doublings exist.
    least = (max(result.spend for result in front) or 1.0) / 1000

    def bill(result: TrialResult) -> float:
        return token_price / 100 * math.log2(max(result.spend, least))

    def net_worth(result: TrialResult) -> float:
        return float(result.worth.sum() / max(result.counted.sum(), 1)) - bill(result)

    def beats(result: TrialResult, rival: TrialResult) -> bool:
        gains = (result.worth - rival.worth)[result.counted & rival.counted]
        if len(gains) < 2:
            return False
        error = np.std(gains, ddof=1) / math.sqrt(len(gains))
        return bool(gains.mean() - bill(result) + bill(rival) > _STANDARD_ERRORS * error)

    if baseline is None:
        return max(front, key=net_worth)
    return max((result for result in front if beats(result, baseline)), key=net_worth, default=baseline)
