"""The front of a search, and the point on it that is worth its price."""

import math
from collections.abc import Sequence

import numpy as np

from manyways.optimizers.fitting.validation import Result

# The best of many trials looks better than it is, so it must beat the baseline by this many standard errors.
_STANDARD_ERRORS = 1.0


def pareto_front(results: Sequence[Result]) -> list[Result]:
    """The results that none beats on both accuracy and spending, cheapest first. Ties go to fewer ways."""
    front: list[Result] = []
    for result in sorted(results, key=lambda r: (r.spend, -r.accuracy, len(r.policy.ways))):
        if not front or result.accuracy > front[-1].accuracy:
            front.append(result)
    return front


def best_buy(front: Sequence[Result], baseline: Result | None, token_price: float) -> Result:
    """The result with the most credit after paying `token_price` points for each doubling of its spending."""
    # A free model counts as very cheap, so that doublings exist.
    least = (max(result.spend for result in front) or 1.0) / 1000

    def bill(result: Result) -> float:
        return token_price / 100 * math.log2(max(result.spend, least))

    def worth(result: Result) -> float:
        return float(result.credit.sum() / max(result.counted.sum(), 1)) - bill(result)

    def beats(result: Result, rival: Result) -> bool:
        gains = (result.credit - rival.credit)[result.counted & rival.counted]
        if len(gains) < 2:
            return False
        error = np.std(gains, ddof=1) / math.sqrt(len(gains))
        return bool(gains.mean() - bill(result) + bill(rival) > _STANDARD_ERRORS * error)

    if baseline is None:
        return max(front, key=worth)
    return max((result for result in front if beats(result, baseline)), key=worth, default=baseline)
