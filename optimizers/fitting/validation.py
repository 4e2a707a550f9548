"""Measuring a trial by cross-validated replay: each question is answered by a policy that never saw it."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from manyways.core.cells import Tags
from manyways.core.errors import CapReached
from manyways.core.intervals import Estimate, f1_by_class, macro_f1, mean_grade
from manyways.evals.metrics import given_class
from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.learner import Learner
from manyways.optimizers.fitting.logit import ChoiceSets, Flags, Floats, fit_logit
from manyways.optimizers.fitting.results import GridPoint
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import TrialParams
from manyways.optimizers.fitting.votes import smoothed_grades
from manyways.programs.failures import is_lost
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.base import Decision, replay
from manyways.programs.policies.point import Point
from manyways.programs.policies.vote import Calibration, CountingPolicy, Vote

SingleWay = Literal["first", "best", "cheapest"]
"""A rule that picks one way of a table, to be asked alone."""

_Classes = tuple[list[str], list[str | None]]
"""The gold classes of some questions, and the classes given."""


_Stated = tuple[str | None, float, float]
"""A field's name, or None for a whole answer, with the confidence stated and the grade earned."""


@dataclass(frozen=True, eq=False)
class TrialResult:
    """How one set of parameters did. The arrays run over the dev questions."""

    params: TrialParams
    """These describe `policy`: its counts and depth are those of the ways that it asks."""
    policy: AnyPolicy
    """Fitted on all the questions."""
    accuracy: float
    """The score by the search's metric."""
    grades: Floats
    smoothed: Floats
    """Each question's part in that score, with some of the luck taken out. Trials are compared by it."""
    stated: Sequence[Sequence[_Stated]]
    """What the policy stated of each answer or, for a record, of each of its fields."""
    counted: Flags
    """False where an outage left the question unanswered."""
    classes: _Classes | None
    """Of the counted questions, when the metric is macro-F1."""
    costs: Floats
    tokens: float
    """This and the rest are means per question."""
    calls: float
    cost: float | None
    spend: float
    """In the search's unit."""
    lacks_fallback: bool = False
    """Whether it only asks ways that learn and call no model, even about a question unlike any they saw."""

    def estimate(self) -> Estimate:
        return macro_f1(*self.classes) if self.classes else mean_grade(self.grades[self.counted].tolist())

    def grid_point(self, cell: TrialParams) -> GridPoint:
        size, depth = cell.format_set_size, cell.refine_depth
        return GridPoint(size, depth, self.estimate(), self.tokens, self.calls, self.cost)

    def point(self) -> Point:
        return Point(
            params=asdict(self.params),
            policy=self.policy,
            accuracy=self.accuracy,
            tokens=self.tokens,
            calls=self.calls,
            cost=self.cost,
        )

    def calibrated_point(self, min_confidence: float | None) -> Point:
        """Return the point as a program holds it, with a confidence that is fitted to the dev grades."""
        policy = self.policy
        if isinstance(policy, CountingPolicy):
            policy = policy.model_copy(update={"calibration": self._calibration})
        return self.point().model_copy(update={"policy": policy, "min_confidence": min_confidence})

    def chances(self) -> Floats:
        """Return the confidence that the saved program would state on each counted question."""

        def chance(stated: _Stated) -> float:
            field, confidence, _ = stated
            if isinstance(self.policy, CountingPolicy) and confidence:
                return self._calibration.chance(confidence, field)
            return confidence

        return np.array([min(map(chance, question)) for question in self.stated])[self.counted]

    @cached_property
    def _calibration(self) -> Calibration:
        """The curve from the agreeing share, which is what a counting policy has stated, to the grade."""
        answers = [(field, share, grade) for each in self.stated for field, share, grade in each if share]
        fields = list(dict.fromkeys(field for field, _, _ in answers if field))
        features = [[1.0, share - 1, *(name == field for name in fields)] for field, share, _ in answers]
        grades = np.array([grade for _, _, grade in answers])
        choices = ChoiceSets.binary(np.array(features).reshape(len(answers), 2 + len(fields)), grades)
        mean, spread = zip((0.0, 2.0), (3.0, 3.0), *[(0.0, 2.0)] * len(fields), strict=True)
        unanimous, slope, *offsets = fit_logit(choices, mean=mean, spread=spread).round(3).tolist()
        return Calibration(unanimous=unanimous, slope=slope, fields=dict(zip(fields, offsets, strict=True)))


class CrossValidation:
    """A learner for each fold of a table, whose questions are already shuffled."""

    def __init__(self, table: Table, settings: SearchSettings) -> None:
        self.table, self._unit = table, table.unit(settings.unit)
        self._columns = {name: column for column, name in enumerate(table.names)}
        # A vote is worth less once a classifier has spoken, so policies without one get their own fit.
        paid = [way for way in table.ways if not way.free]
        self._with_free = self._without_free = _learners(table, settings)
        self.votes = self._with_free[0].votes
        if 0 < len(paid) < len(table.ways):
            self._without_free = _learners(table.with_ways(paid).block(rated=True), settings)
        self._smoothed = np.zeros(table.grades.shape)
        for fold, learner in enumerate(self._with_free[1:]):
            held_out = np.flatnonzero(np.equal(table.folds, fold))
            self._smoothed[held_out] = smoothed_grades(table.take(held_out), learner.votes)
        self._measured: dict[tuple[TrialParams, tuple[Tags, ...]], TrialResult] = {}

    def measure(self, params: TrialParams, among: tuple[Tags, ...] = ()) -> TrialResult:
        """Measure the policy that each fold builds from these parameters, from all ways or from `among`."""
        if (params, among) not in self._measured:
            learners = self._with_free if params.free_ways else self._without_free
            final, *by_fold = (learner.policy(params, among or self.table.ways) for learner in learners)
            self._measured[params, among] = self._replay(params, final, by_fold)
        return self._measured[params, among]

    def measure_alone(self, params: TrialParams, rule: SingleWay) -> TrialResult:
        """Measure the single paid way that the rule picks in each fold."""
        final, *by_fold = (
            Vote(ways=(self.single_way(rule, each.table).name,)) for each in self._without_free
        )
        return self._replay(params, final, by_fold)

    def single_way(self, rule: SingleWay, fold: Table | None = None) -> Tags:
        """Return the way that the rule picks. Only the best depends on the grades, and so on the fold."""
        paid = self._without_free[0].table
        if rule == "best":
            return (fold or paid).best_way
        return paid.ways[int(paid.prices(self._unit).argmin()) if rule == "cheapest" else 0]

    def _replay(self, params: TrialParams, final: AnyPolicy, by_fold: Sequence[AnyPolicy]) -> TrialResult:
        table = self.table
        decisions = [
            replay(by_fold[fold], row.responses) for fold, row in zip(table.folds, table.rows, strict=True)
        ]
        grades = np.array(list(map(_grade, table.rows, decisions)))
        counted = np.array([not is_lost(decision) for decision in decisions])
        accuracy, smoothed, classes = float(grades.sum() / max(counted.sum(), 1)), grades.copy(), None
        if table.by_class and counted.any():
            kept = [(table.rows[q].gold_class, decisions[q].cell, grades[q]) for q in np.flatnonzero(counted)]
            given = [given_class(gold, cell.key if cell else None, grade) for gold, cell, grade in kept]
            classes = [str(gold) for gold, _, _ in kept], given
            smoothed[counted] = _parts_of_macro_f1(*classes)
            accuracy = float(smoothed[counted].mean())
        elif table.by_field is table:
            ways = [decision.pick.way for decision in decisions]
            smoothed = np.array(
                [self._smoothed[q, self._columns[way]] if way else 0.0 for q, way in enumerate(ways)]
            )
        usages = np.array(list(map(_usage, table.rows, decisions)))
        tokens, calls, cost = (math.fsum(column) / max(int(counted.sum()), 1) for column in usages[counted].T)
        if params.selector == "sequential":
            params = replace(params, judge=final.uses_judge)
        asked = [way for way in table.ways if way.name in final.ways]
        return TrialResult(
            params=params.describing(asked),
            policy=final,
            accuracy=accuracy,
            grades=grades,
            smoothed=smoothed,
            stated=list(map(_stated, table.rows, decisions, grades.tolist())),
            counted=counted,
            classes=classes,
            costs=usages[:, 2],
            tokens=tokens,
            calls=calls,
            cost=None if math.isnan(cost) else cost,
            spend={"tokens": tokens, "calls": calls, "money": cost}[self._unit],
            lacks_fallback=all(way.free and way.learns for way in asked),
        )


def _learners(table: Table, settings: SearchSettings) -> list[Learner]:
    """Return the learner of the whole table, and then that of each fold's other questions."""
    whole = Learner(table, settings)
    others = (np.flatnonzero(np.not_equal(table.folds, fold)) for fold in range(max(table.folds) + 1))
    return [whole, *(Learner(table.take(each), settings) if len(each) else whole for each in others)]


def _grade(row: Row, decision: Decision) -> float:
    """Return a decision's grade. Only a record that is assembled from several replies is new."""
    if (way := decision.pick.way) is None:
        return 0.0
    if decision.guess is not None:
        with suppress(CapReached):  # if the metric cannot pay to grade it, the closest reply stands in
            return row.grade_decision(decision)
    return row.grades[way]


def _stated(row: Row, decision: Decision, grade: float) -> tuple[_Stated, ...]:
    # Plain tuples of numbers, which the garbage collector soon ignores: a search keeps very many.
    if not decision.choices or decision.cell is None:
        return ((None, decision.pick.confidence, grade),)
    return tuple((part.name, chance, row.grade_field(part, way)) for part, way, chance in decision.choices)


def _parts_of_macro_f1(gold: Sequence[str], given: Sequence[str | None]) -> list[float]:
    """Split macro-F1 into a term for each question, by its influence function. Their mean is the score."""
    f1, counts = f1_by_class(gold, given), Counter([*gold, *given])
    score, scale = sum(f1.values()) / len(f1), len(gold) / len(f1)

    def influence(label: str | None, hit: bool) -> float:
        return 0.0 if label is None else (hit - f1[label]) / counts[label]

    return [
        score + scale * (influence(a, a == b) + influence(b, a == b))
        for a, b in zip(gold, given, strict=True)
    ]


def _usage(row: Row, decision: Decision) -> tuple[int, int, float]:
    """Return a question's tokens, calls and cost (NaN if unknown), faster than adding Usage objects would."""
    tokens, calls, cost, seen = 0, 0, 0.0, decision.responses
    if row.spending:
        usages = [row.usage(decision)]
    else:
        usages = [cell.usage for cell in seen.cells.values()] + [r.usage for r in seen.ratings.values()]
    for usage in usages:
        tokens += usage.prompt_tokens + usage.completion_tokens
        calls += usage.calls
        cost += math.nan if usage.cost is None else usage.cost
    return tokens, calls, cost
