"""Selecting the program among the trials: the best value for its price, or the one that meets a target."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import optuna

from manyways.core.display import money
from manyways.optimizers.fitting.logit import Floats
from manyways.optimizers.fitting.precision import (
    best_margin,
    expected_coverage,
    fewest_questions,
    safe_threshold,
)
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.validation import TrialResult

# The best of many trials looks better than it is, so it must beat the shortlist, and keep within a budget,
# by this many standard errors. It must clear a target at a one-sided 95%.
_MARGIN, _OVER_TARGET = 1.0, 1.645
# Smoothed grades settle close choices only, where the plain grades differ by fewer standard errors.
_CLEARLY = 2.5
# A policy with a free way must beat the best single way by this many standard errors, and others by none.
_TRUST = 0.5
# Spending less than this share of the cheapest paid policy's is not worth any accuracy.
_NEGLIGIBLE = 0.1
# Out of fold a classifier learns from fewer rows than the program's will, so it defers more than it need. Of
# the policies that use it, the cheapest is taken that is within this many doublings' price of the best.
_SLACK = 0.5

_Penalty = Callable[[TrialResult], float]


@dataclass(frozen=True, slots=True)
class Selection:
    """The chosen trial, with what the user should know of the choice."""

    result: TrialResult
    unmet: tuple[str, ...]
    """One reason for each target that cannot be promised."""
    notes: tuple[str, ...] = ()
    min_confidence: float | None = None


def pareto_front(
    study: optuna.Study, results: Sequence[TrialResult], chosen: TrialResult
) -> list[TrialResult]:
    """Return the study's best trials and the chosen one, cheapest first.

    Of trials with equal values, the one with the fewest ways stays. Two trials can also end in the same
    single-way policy with different cross-validation scores: the chosen one stays, else the higher score.
    """
    by_values: dict[tuple[float, float], TrialResult] = {}
    for result in sorted((results[t.number] for t in study.best_trials), key=lambda r: len(r.policy.ways)):
        by_values.setdefault((result.spend, result.accuracy), result)
    by_values[chosen.spend, chosen.accuracy] = chosen
    distinct = {
        (result.policy.ways, result.params.judge) if len(result.policy.ways) == 1 else result: result
        for result in (*(by_values[values] for values in sorted(by_values)), chosen)
    }
    return sorted(distinct.values(), key=lambda result: (result.spend, result.accuracy))


def select(
    results: Sequence[TrialResult],
    singles: Sequence[TrialResult],
    best_single: TrialResult | None,
    settings: SearchSettings,
) -> Selection:
    """Keep the results within the limits, then those that reach the target, and take the best value."""
    penalty = _cost_penalty(results, settings.price_of_doubling)
    # Among equals, the first is taken.
    results = sorted(dict.fromkeys(results), key=lambda result: (result.spend, len(result.policy.ways)))
    results, unmet = _within_limits(results, settings)
    # The dev questions cannot show the need to ask a model about a question that is unlike them all.
    results = [result for result in results if not result.lacks_fallback] or results
    if settings.target_accuracy is not None:
        results, shortfall = _reaching(results, settings.target_accuracy)
        unmet += shortfall
    if settings.target_precision is not None:
        return _for_precision(results, settings.target_precision, penalty, unmet)
    if settings.target_accuracy is not None:
        return Selection(results[0], tuple(unmet))
    shortlist = _shortlist(results, singles)
    if best_single in results:
        results = _no_worse_than(best_single, results, penalty)
    best = _best_value(results, shortlist, penalty)
    if best.params.free_ways and settings.price_of_doubling:
        best = _thriftiest(best, results, penalty, _SLACK * settings.price_of_doubling / 100)
    return Selection(best, tuple(unmet))


def threshold_for(result: TrialResult, precision: float | None) -> float | None:
    """Return the confidence below which a result must abstain to keep a precision, if any does that."""
    if precision is None:
        return None
    return safe_threshold(result.chances(), result.grades[result.counted], precision)


def _cost_penalty(results: Sequence[TrialResult], price: float) -> _Penalty:
    """Return the function that charges a result `price` points for each doubling of its spending."""
    spending = [result.spend for result in results if result.spend and not result.params.free_ways]
    least = _NEGLIGIBLE * min(spending or [max(result.spend for result in results) or 1.0])
    return lambda result: price / 100 * math.log2(max(result.spend, least))


def _lead(result: TrialResult, other: TrialResult, gains: Floats, errors: float, penalty: _Penalty) -> float:
    """Return a result's mean gain over another, less its extra penalty and so many standard errors."""
    gains = gains[result.counted & other.counted]
    if len(gains) < 2:
        return -math.inf
    return float(gains.mean() - penalty(result) + penalty(other) - errors * _standard_error(gains))


def _no_worse_than(
    single: TrialResult, results: Sequence[TrialResult], penalty: _Penalty
) -> list[TrialResult]:
    """Return the results that hold their own against the best single way, on the plain grades.

    Smoothed grades credit the answer that the vote model favours, so they cannot be the only judge of it.
    """

    def holds(result: TrialResult) -> bool:
        gains = result.smoothed - single.smoothed if result.classes else result.grades - single.grades
        return _lead(result, single, gains, _TRUST * result.params.free_ways, penalty) >= 0

    return [result for result in results if result is single or holds(result)]


def _thriftiest(
    best: TrialResult, results: Sequence[TrialResult], penalty: _Penalty, slack: float
) -> TrialResult:
    """Return the cheapest result that asks the same ways as the best, and is within `slack` of its value.

    Of those that spend next to nothing, it is the one that is readiest to ask a model.
    """
    close = [
        result
        for result in results
        if result.policy.ways == best.policy.ways
        and _mean_smoothed(result) - penalty(result) >= _mean_smoothed(best) - penalty(best) - slack
    ]
    return min(close, key=lambda result: (penalty(result), -(result.params.threshold or 0)))


def _shortlist(results: Sequence[TrialResult], singles: Sequence[TrialResult]) -> set[TrialResult]:
    """Return `singles`, and the sequential policies over the most ways, with and without the free ones.

    Those have few parameters to be lucky in, and their weights already discount a poor way.
    """
    sequential = [result for result in results if result.params.selector == "sequential"]
    by_size = sorted(sequential, key=lambda result: len(result.policy.ways))
    most = {result.params.free_ways: len(result.policy.ways) for result in by_size}
    return {*singles, *(r for r in sequential if len(r.policy.ways) == most[r.params.free_ways])}


def _best_value(results: Sequence[TrialResult], listed: set[TrialResult], penalty: _Penalty) -> TrialResult:
    """Return the best of the `listed` results after its penalty, unless another result clearly beats it."""

    def beats(result: TrialResult, other: TrialResult, gains: Floats, standard_errors: float) -> bool:
        return _lead(result, other, gains, standard_errors, penalty) > 0

    def value(result: TrialResult) -> float:
        return _mean_smoothed(result) - penalty(result)

    top = max(results, key=lambda result: result.accuracy - penalty(result))
    # The terms of macro-F1 are not smoothed.
    close = [r for r in results if top.classes or not beats(top, r, top.grades - r.grades, _CLEARLY)]
    default = max([result for result in close if result in listed] or close, key=value)
    better = [
        result for result in close if beats(result, default, result.smoothed - default.smoothed, _MARGIN)
    ]
    return max(better or [default], key=value)


def _within_limits(
    results: list[TrialResult], settings: SearchSettings
) -> tuple[list[TrialResult], list[str]]:
    """Return the results within each limit on spending or, where there is none, the nearest."""
    notes = []
    if limit := settings.max_tokens_per_question:
        if (least := min(result.tokens for result in results)) > limit:
            notes.append(
                f"No policy keeps within max_tokens_per_question={limit:g}: the cheapest takes {least:,.0f}. "
                "Raise the limit."
            )
        results = [result for result in results if result.tokens <= max(limit, least)]
    if (budget := settings.max_cost_per_question) and any(result.cost is None for result in results):
        notes.append("Not every model has a price, so max_cost_per_question could not be applied.")
    elif budget:
        if (least := min(result.cost or 0.0 for result in results)) > budget:
            notes.append(
                f"No policy keeps within max_cost_per_question={budget:g}: the cheapest costs "
                f"{money(least)}. Add a cheaper model, or raise the limit."
            )
        results = [
            result
            for result in results
            if result.cost == least or result.costs.mean() + _MARGIN * _standard_error(result.costs) <= budget
        ]
    return results, notes


def _reaching(results: list[TrialResult], target: float) -> tuple[list[TrialResult], list[str]]:
    """Return the results that reach a score with a margin or, where none does, the best with a note."""

    def clears(result: TrialResult) -> bool:
        # A pass and a miss are added, so that a few perfect answers leave some doubt.
        error = _standard_error(np.append(result.grades[result.counted], [0, 1]))
        return result.accuracy - _OVER_TARGET * error >= target

    if safe := list(filter(clears, results)):
        return safe, []
    reaching = [result for result in results if result.accuracy >= target]
    best = max(reaching, key=_mean_smoothed) if reaching else max(results, key=lambda result: result.accuracy)
    scored = f"{best.accuracy:.1%} on {best.counted.sum()} dev questions"
    if reaching:
        note = (
            f"target_accuracy={target:g} is not promised. The best policy scored {scored}: too few to be "
            "sure of the target. Add examples, or lower the target."
        )
    else:
        note = (
            f"target_accuracy={target:g} is out of reach. The best policy scored {scored}. "
            "Add a stronger model, or lower the target."
        )
    return [best], [note]


def _for_precision(
    results: Sequence[TrialResult], target: float, penalty: _Penalty, unmet: list[str]
) -> Selection:
    """Choose the result that should answer most at this precision, and then bound its precision.

    The choice uses the policies' own confidence and not the labels, so that the bound stays valid.
    """
    merit = {result: expected_coverage(result.chances(), target) for result in results}
    if not any(merit.values()):
        # Cautious confidences may still pass the test, so the result that comes nearest takes it.
        merit = {result: best_margin(result.chances(), target) for result in results}
    best = max(results, key=lambda result: merit[result] - penalty(result))
    chances, grades = best.chances(), best.grades[best.counted]
    threshold = threshold_for(best, target)
    if threshold is not None:
        note = (
            f"For target_precision={target:g}, the program abstains below a confidence of {threshold:.3f}. "
            f"It would have answered {np.mean(chances >= threshold):.0%} of the dev questions."
            if threshold
            else f"The program keeps target_precision={target:g} on the dev questions without abstaining."
        )
        return Selection(best, tuple(unmet), (note,), threshold)
    if len(grades) < fewest_questions(target):
        note = (
            f"target_precision={target:g} is not promised, and no threshold is set: that takes at least "
            f"{fewest_questions(target)} dev questions, and there were {len(grades)}. Add examples."
        )
    else:
        note = (
            f"target_precision={target:g} is not promised, and no threshold is set: none was shown to reach "
            f"it on {len(grades)} dev questions. Add examples or a stronger model, or lower the target."
        )
    if not expected_coverage(chances, target):
        best = max(results, key=lambda result: _mean_smoothed(result) - penalty(result))
    return Selection(best, (*unmet, note))


def _mean_smoothed(result: TrialResult) -> float:
    return float(result.smoothed.sum() / max(result.counted.sum(), 1))


def _standard_error(values: Floats) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.inf
