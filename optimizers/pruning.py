"""Which ways go on after a cut of the race. Each rule is a function of the questions answered so far."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from manyways.core.cells import Tags
from manyways.evals.table import Table
from manyways.optimizers.fitting.learner import Learner
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import group_of

FEWEST_FORMATS = 4
"""This many formats and a plan of every depth stay in a wide race, for the grid of size by depth."""

# A family is weak when it trails the most accurate one by this many standard errors. The bar is high
# because the leader of many is a lucky one, and a middling way still earns its place in a vote.
_WEAK = 3.5
# A way that costs this many times the median must score above the median, once this many questions tell.
_EXPENSIVE, _ENOUGH_TO_SHOW_PROMISE = 3, 50


def survivors(table: Table, count: int, settings: SearchSettings, *, narrow: bool) -> list[Tags]:
    """Return the free ways, the `count` most useful paid ones and, unless `narrow`, all that may yet be."""
    paid = table.with_ways(way for way in table.ways if not way.free)
    unsuited = _code_without_promise(paid, settings)
    ranking = [way for way in _by_usefulness(table, settings) if not way.free and way.family not in unsuited]
    needed = dict.fromkeys([paid.ways[0], *_needed(ranking, settings, narrow=narrow)])
    kept = list(dict.fromkeys([*needed, *ranking]))[: max(count, len(needed))]
    if not narrow:
        pruned = _weak_families(paid) | _expensive_without_promise(paid, settings)
        kept += [way for way in ranking if way.family not in pruned]
    return [way for way in table.ways if way.free or way in kept]


def _needed(ranking: Sequence[Tags], settings: SearchSettings, *, narrow: bool) -> list[Tags]:
    """Return the best formats and plans, which stay whatever they add, as the search chooses among them.

    A narrow race keeps only one of each, unless the user pins more, and the best way of each model.
    """
    best: dict[object, Tags] = {}
    for way in ranking:
        best.setdefault(group_of(way), way)
    formats = [way for way in best.values() if way.format]
    plans = [way for way in best.values() if not way.format and way.depth is not None]
    if not narrow:
        return [*formats[: max((FEWEST_FORMATS, *settings.sizes))], *plans]
    by_model = {(way.model, way.effort): way for way in reversed(ranking)}
    return [
        *formats[: max((1, *settings.sizes))],
        *(plans if settings.depths else plans[:1]),
        *by_model.values(),
    ]


def _by_usefulness(table: Table, settings: SearchSettings) -> list[Tags]:
    """Rank the ways by what they add to those before them, and in turn by what they add per price."""
    learner = Learner(table, settings)
    orders = [learner.order(table.names, per_price=per_price) for per_price in (False, True)]
    by_name = dict(zip(table.names, table.ways, strict=True))
    return [by_name[name] for name in dict.fromkeys(chain.from_iterable(zip(*orders, strict=True)))]


def _weak_families(table: Table) -> set[str]:
    """Return the families that clearly trail the best, on the questions that neither lost to an outage."""
    means = _family_grades(table)
    best = max(means.values(), key=lambda mean: mean.filled(0).sum())
    gaps = {name: (best - mean).compressed() for name, mean in means.items()}
    return {
        name for name, gap in gaps.items() if len(gap) and gap.sum() > _WEAK * gap.std() * math.sqrt(len(gap))
    }


def _expensive_without_promise(table: Table, settings: SearchSettings) -> set[str]:
    """Return the families that cost several times what the median one does, and score no more than it."""
    if len(table.rows) < _ENOUGH_TO_SHOW_PROMISE:
        return set()
    by_way = table.prices(settings.unit)
    prices = {name: by_way[columns].mean() for name, columns in table.families.items()}
    scores = _family_scores(table)
    usual_price, usual_score = np.median([*prices.values()]), np.median([*scores.values()] or [0])
    return {
        name for name in scores if prices[name] > _EXPENSIVE * usual_price and scores[name] <= usual_score
    }


def _code_without_promise(table: Table, settings: SearchSettings) -> set[str]:
    """Return the families that run code to choose a label, and do not beat every way that runs none.

    Such code rarely computes anything: it prints the label that the model would have given anyway.
    """
    if table.task.answer_type != "label" or settings.sizes:
        return set()
    scores, code = _family_scores(table), {way.family for way in table.ways if way.runs_code}
    best_prose = max((score for name, score in scores.items() if name not in code), default=-1.0)
    return {name for name in code & scores.keys() if scores[name] <= best_prose}


def _family_scores(table: Table) -> dict[str, float]:
    return {name: grades.mean() for name, grades in _family_grades(table).items() if grades.count()}


def _family_grades(table: Table) -> dict[str, np.ma.MaskedArray]:
    """Return each family's mean grade on each question. A cell that an outage took is masked."""
    grades = np.ma.masked_array(table.grades * table.importance[:, None], table.lost, dtype=float)
    return {name: grades[:, columns].mean(axis=1) for name, columns in table.families.items()}
