"""Measuring a recipe by cross-validated replay: each question is answered by a policy that never saw it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from manyways.core.cells import WayTraits
from manyways.core.usage import Usage
from manyways.optimizers.fitting.learner import Learner
from manyways.optimizers.fitting.logit import Contests, fit_logit
from manyways.optimizers.fitting.reliability import credit
from manyways.optimizers.fitting.results import Trial
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import Recipe, format_families
from manyways.optimizers.fitting.table import Flags, Floats, Table, spending
from manyways.programs.policies.base import Decision, replay
from manyways.programs.policies.catalog import AnyPolicy
from manyways.programs.policies.vote import Calibration, Counting, Vote
from manyways.programs.spec import ParamValue, Point

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Result:
    """How a recipe did. The arrays run over the dev questions."""

    params: dict[str, ParamValue]
    policy: AnyPolicy
    """Fitted on all the questions."""
    right: Flags
    credit: Floats
    confidence: Floats
    counted: Flags
    """False where a failed call left the question unanswered."""
    usage: Usage
    spend: float
    """The mean per question, in the search's unit."""

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / max(self.counted.sum(), 1))

    def trial(self, number: int) -> Trial:
        n, usage = len(self.right), self.usage
        cost = None if usage.cost is None else usage.cost / n
        return Trial(
            number, self.params, self.policy.ways, self.accuracy, usage.tokens / n, usage.calls / n, cost
        )

    def point(self) -> Point:
        policy, means = self.policy, self.trial(0)
        if isinstance(policy, Counting):
            policy = policy.model_copy(update={"calibration": self._calibration()})
        return Point(
            params=self.params,
            policy=policy,
            accuracy=means.accuracy,
            tokens=means.tokens,
            calls=means.calls,
            cost=means.cost,
        )

    def _calibration(self) -> Calibration:
        contests = Contests()
        for share, right in zip(self.confidence, self.right, strict=True):
            if share > 0:
                contests.add([(1.0, share - 1), (0.0, 0.0)], [right, not right])
        unanimous, slope = fit_logit(contests, mean=(0.0, 3.0), spread=(2.0, 3.0))
        return Calibration(unanimous=round(unanimous, 3), slope=round(slope, 3))


class CrossValidation:
    """The folds of one table. Its questions are already shuffled."""

    def __init__(self, table: Table, settings: SearchSettings) -> None:
        self._table, self._unit = table, table.unit(settings.unit)
        self._columns = {name: column for column, name in enumerate(table.names)}
        self._whole = Learner(table, settings)
        n = len(table.lines)
        folds = min(_FOLDS, n)
        self._learners = [
            Learner(table.take(q for q in range(n) if q % folds != fold), settings) if n > 1 else self._whole
            for fold in range(folds)
        ]
        self._credit = np.zeros(table.right.shape)
        for fold, learner in enumerate(self._learners):
            self._credit[fold::folds] = credit(table.take(range(fold, n, folds)), learner.weighing)

    def measure(self, recipe: Recipe) -> Result:
        return self._replay(
            recipe, self._whole.policy(recipe), [each.policy(recipe) for each in self._learners]
        )

    def measure_first_way(self, described_by: Recipe) -> Result:
        policy = Vote(ways=self._table.names[:1])
        return self._replay(described_by, policy, [policy])

    def _replay(self, recipe: Recipe, final: AnyPolicy, by_fold: Sequence[AnyPolicy]) -> Result:
        table = self._table
        decisions = [replay(by_fold[q % len(by_fold)], line.seen) for q, line in enumerate(table.lines)]
        answered = np.array([decision.verdict.way is not None for decision in decisions])
        cells = np.arange(len(decisions)), [self._columns.get(d.verdict.way or "", 0) for d in decisions]
        usage = _total_usage(decisions)
        return Result(
            params=_params(recipe, [way for way in table.ways if way.name in final.ways]),
            policy=final,
            right=table.right[cells] & answered,
            credit=self._credit[cells] * answered,
            confidence=np.array([decision.verdict.confidence for decision in decisions]),
            counted=np.array([not decision.failed for decision in decisions]),
            usage=usage,
            spend=spending(usage, self._unit) / len(decisions),
        )


def _params(recipe: Recipe, in_use: Sequence[WayTraits]) -> dict[str, ParamValue]:
    return asdict(recipe) | {"samples": max(format_families(in_use).values(), default=1)}


def _total_usage(decisions: Sequence[Decision]) -> Usage:
    """Summed field by field, since adding Usage objects would take as long as the replay itself."""
    usages = [cell.usage for decision in decisions for cell in decision.seen.cells.values()]
    usages += [rating.usage for decision in decisions for rating in decision.seen.ratings.values()]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(
        sum(usage.calls for usage in usages),
        sum(usage.prompt_tokens for usage in usages),
        sum(usage.completion_tokens for usage in usages),
        sum(costs) if len(costs) == len(usages) else None,
    )
