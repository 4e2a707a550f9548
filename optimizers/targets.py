"""Judging a program's targets on unseen questions."""

from typing import NamedTuple

from manyways.core.display import money
from manyways.core.intervals import Estimate
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.targets import Targets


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


def target_outcomes(
    settings: SearchSettings, metric: str, score: Estimate, precision: Estimate, cost: float | None
) -> list[str]:
    """Say of each target in the settings whether these figures from unseen questions meet it."""
    outcomes = [
        str(each) for each in scored_targets(settings.targets, metric, score, precision) if each.found.n
    ]
    if (budget := settings.max_cost_per_question) and cost is not None:
        side = "within" if cost <= budget else "over"
        outcomes.append(f"A question cost {money(cost)}, {side} the limit of {money(budget)}.")
    return outcomes


def refuted_targets(
    targets: Targets,
    metric: str,
    score: Estimate,
    precision: Estimate,
    *,
    cost: Estimate | None = None,
    tokens: Estimate | None = None,
) -> list[str]:
    """Word each target that unseen questions refute: the whole 95% interval lies on its wrong side.

    A sound program that sits just above its target measures below it almost half of the time.
    """
    scored = scored_targets(targets, metric, score, precision)
    refuted = [str(each) for each in scored if each.found.n and each.found.high < each.target]
    if cost and (budget := targets.max_cost_per_question) and round(cost.low, 12) > budget:
        refuted.append(f"A question cost {money(cost.value)}, over the limit of {money(budget)}.")
    if tokens and (limit := targets.max_tokens_per_question) and round(tokens.low, 6) > limit:
        refuted.append(f"A question took {tokens.value:,.0f} tokens, over the limit of {limit:g}.")
    return refuted
