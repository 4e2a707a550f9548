"""How much each vote counts: a conditional logit over a question's distinct answers and "none of these"."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from manyways.core.cells import Cell
from manyways.programs.policies.base import PolicyData, Responses
from manyways.programs.policies.signals import SIGNALS, judge_score, log_score, odd_shape

LEAST_WEIGHT = 0.05
"""Even the worst way's vote counts for its answer, never against it. A classifier's may count for nothing."""

SIGNAL_RANGE = _LOWEST, _HIGHEST = -2.0, 3.0
"""The range of a standardised signal."""


def class_name(key: str, field: str | None) -> str:
    """Return the name of an answer's class, which for a record includes its field."""
    return f"{field}: {key}" if field else key


class Scale(PolicyData):
    """The median and the standard deviation of one signal in one family."""

    centre: float
    spread: float = Field(gt=0)


class Family(PolicyData):
    """What the dev set showed of one prompt on one model."""

    ways: tuple[str, ...]
    weight: float
    """The log-odds that a vote adds to an answer that no other way has given."""
    overlap: dict[str, float]
    """By family, the odds that it repeats a mistake of this one."""
    signals: dict[str, Scale] = Field(default_factory=dict)
    """The scales of the signals that its replies carry."""
    score_slope: float | None = None
    """For a classifier: times the logarithm of its score for an answer, added whoever gives that answer."""

    def standardised(self, signal: str, cell: Cell) -> float:
        """Return how far a reply's signal lies from this family's usual, in standard deviations."""
        scale = self.signals.get(signal)
        if scale is None or (value := SIGNALS[signal].measure(cell)) is None:
            return 0.0
        distance = (value - scale.centre) / scale.spread
        return _LOWEST if distance < _LOWEST else _HIGHEST if distance > _HIGHEST else distance

    def independence(self, earlier: Iterable[str]) -> float:
        """Return the share of a vote that counts, after the `earlier` families have given the same answer."""
        return 1 / (1 + sum(map(self.overlap.__getitem__, earlier)))


class VoteModel(PolicyData):
    """The fitted coefficients, all in log-odds."""

    families: dict[str, Family]
    signals: dict[str, float] = Field(default_factory=dict)
    """The slope of each signal: what it adds to a vote's weight for each standard deviation."""
    shapes: tuple[str, ...] = ()
    """What right answers looked like on the dev set."""
    odd_shape: float = 0.0
    """Added to an answer that looks like none of them."""
    judge: float = 0.0
    """Times the judge's score less `mean_score`, added to a rated answer. At 0, nothing is rated."""
    mean_score: float = 0.5
    none: float = 0.0
    """The support for "none of these" after one vote."""
    none_growth: float = 0.0
    """Times the logarithm of the number of votes, added to that."""
    fields: dict[str, float] = Field(default_factory=dict)
    """Added to every answer to a record's field, since some fields are easier than others."""
    classes: dict[str, float] = Field(default_factory=dict)
    """Added to an answer that recurs, by `class_name`, since models give some classes too readily."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for name, family in self.families.items():
            if any(family.overlap.get(other, -1) < 0 for other in self.families):
                raise ValueError(f"the family {name!r} needs an overlap of 0 or more with every family")
        if unknown := self.signals.keys() - SIGNALS.keys():
            raise ValueError(f"this release has no signal {min(unknown)!r}")
        return self

    @cached_property
    def family_of(self) -> dict[str, str]:
        return {way: name for name, family in self.families.items() for way in family.ways}

    @cached_property
    def by_way(self) -> dict[str, Family]:
        return {way: family for family in self.families.values() for way in family.ways}

    @cached_property
    def score_slopes(self) -> Mapping[str, float]:
        """By way, for the classifiers whose scores have any effect."""
        return {way: family.score_slope for way, family in self.by_way.items() if family.score_slope}

    @cached_property
    def slopes(self) -> Mapping[str, float]:
        """The slope of each signal that has any effect."""
        return {name: slope for name, slope in self.signals.items() if slope}

    def weight(self, family: Family, cell: Cell | None = None) -> float:
        """Return the weight of this reply's vote or, given none, of a usual reply's."""
        weight = family.weight
        if cell is not None:
            for name in family.signals:
                if slope := self.slopes.get(name):
                    weight += slope * family.standardised(name, cell)
        return weight if weight > LEAST_WEIGHT or family.score_slope is not None else LEAST_WEIGHT

    def most_weight(self, family: Family) -> float:
        """Return the weight of a vote whose signals are all at their best."""
        best = (max(s * _LOWEST, s * _HIGHEST) for name, s in self.slopes.items() if name in family.signals)
        return max(LEAST_WEIGHT, family.weight + sum(best))

    def prior(self, key: str, field: str | None) -> float:
        """Return the support that an answer has before any vote."""
        support = self.odd_shape if odd_shape(key, self.shapes) else 0.0
        if self.classes:
            support += self.classes.get(class_name(key, field), 0.0)
        return support + self.fields.get(field, 0.0) if field else support

    @cached_property
    def best_class(self) -> float:
        """The most that its class can add to an answer."""
        return max([0.0, *self.classes.values()])

    def support(self, responses: Responses) -> dict[str, float]:
        """Return the log-odds of each distinct answer, by its key, in the order first given."""
        support: dict[str, float] = {}
        voters: dict[str, list[str]] = {}
        by_way, family_of = self.by_way, self.family_of
        for way, cell in responses.cells.items():
            if (key := cell.key) is None:
                continue
            family = by_way[way]
            weight = self.weight(family, cell)
            if key in support:
                support[key] += weight * family.independence(voters[key])
                voters[key].append(family_of[way])
            else:
                support[key] = weight + self.prior(key, responses.field_name)
                voters[key] = [family_of[way]]
        for way, slope in self.score_slopes.items():
            if way in responses.cells and (scores := responses.cells[way].scores):
                # "None of these" has the chance that is left, and each answer is measured against that.
                rest = log_score(1 - sum(scores.get(key, 0.0) for key in support))
                for key in support:
                    support[key] += slope * (log_score(scores.get(key, 0.0)) - rest)
        for way, rating in responses.ratings.items():
            if (rated := responses.cells[way].key) is not None:
                support[rated] += self.judge * judge_score(rating, self.mean_score)
        return support

    def chance(self, support: Collection[float], votes: int) -> float:
        """Return the chance that the best supported answer is right."""
        options = [*support, self.none + self.none_growth * math.log(votes)]
        top = max(options)
        return math.exp(max(support) - top) / sum(math.exp(option - top) for option in options)

    def only(self, ways: Collection[str], *, judge: bool) -> Self:
        """Return a copy that says nothing of other ways, nor of the judge unless that is wanted."""
        names = dict.fromkeys(self.family_of[way] for way in ways)
        families = {
            name: self.families[name].model_copy(
                update={
                    "ways": tuple(way for way in self.families[name].ways if way in ways),
                    "overlap": {other: self.families[name].overlap[other] for other in names},
                }
            )
            for name in names
        }
        fields = self.model_dump(exclude={"families"} if judge else {"families", "judge", "mean_score"})
        return type(self)(families=families, **fields)
