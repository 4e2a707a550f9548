"""Judging a program's targets on the test set."""

from collections.abc import Sequence
from typing import NamedTuple

from manyways.core.display import money
from manyways.core.intervals import Estimate, mean_amount
from manyways.core.usage import Usage
from manyways.evals.evaluate import Evaluation
from manyways.programs.evidence import Targets


class ScoredTarget(NamedTuple):
    """A target for a score, beside what was measured."""

    name: str
    target: float
    found: Estimate

    @property
    def is_met(self) -> bool:
        return self.found.n > 0 and self.found.value >= self.target

    def __str__(self) -> str:
        outcome = "met" if self.is_met else "missed"
        doubt = ", though that could be chance" if self.found.low < self.target < self.found.high else ""
        target = f"{self.name} of {100 * self.target:g}%"
        return f"The target {target} was {outcome} at {self.found.value:.1%}{doubt}."


def scored_targets(targets: Targets, metric: str, score: Estimate, precision: Estimate) -> list[ScoredTarget]:
    """Pair each target for a score with its figure."""
    pairs = (
        (metric.replace("f1", "F1"), targets.target_accuracy, score),
        ("precision", targets.target_precision, precision),
    )
    return [ScoredTarget(name, target, found) for name, target, found in pairs if target is not None]


def target_outcomes(targets: Targets, result: Evaluation) -> list[str]:
    """Say of each target whether the result meets it."""
    scored = scored_targets(targets, result.metric, result.score, result.precision)
    outcomes = [str(each) for each in scored if each.found.n]
    if (budget := targets.max_cost_per_question) and (cost := result.cost_per_question) is not None:
        side = "within" if cost <= budget else "over"
        outcomes.append(f"A question cost {money(cost)}, {side} the limit of {money(budget)}.")
    return outcomes


def refuted_targets(targets: Targets, result: Evaluation, spent: Sequence[Usage] | None = None) -> list[str]:
    """Word each target that the result refutes: the whole 95% interval lies on its wrong side.

    A sound program that sits just above its target measures below it almost half of the time.

    Args:
        spent: Each question's usage, if that is known of more questions than were scored.
    """
    scored = scored_targets(targets, result.metric, result.score, result.precision)
    refuted = [str(each) for each in scored if each.found.n and each.found.high < each.target]
    if not (spent := spent or [outcome.usage for outcome in result.scored]):
        return refuted
    costs = [usage.cost for usage in spent if usage.cost is not None]
    budget, limit = targets.max_cost_per_question, targets.max_tokens_per_question
    if budget and len(costs) == len(spent) and round((cost := mean_amount(costs)).low, 12) > budget:
        refuted.append(f"A question cost {money(cost.value)}, over the limit of {money(budget)}.")
    if limit and round((tokens := mean_amount([usage.tokens for usage in spent])).low, 6) > limit:
        refuted.append(f"A question took {tokens.value:,.0f} tokens, over the limit of {limit:g}.")
    return refuted
