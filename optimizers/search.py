"""The search: race the ways, test the judge, try policies by replay, and choose one."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage

from manyways.core.cells import Tags
from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.evals.table import Table
from manyways.optimizers.fitting.results import Fit, SizeDepthGrid
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings
from manyways.optimizers.fitting.space import TrialParams, allowed_ways, format_counts, group_of
from manyways.optimizers.fitting.storage import open_storage, store_study
from manyways.optimizers.fitting.validation import CrossValidation, TrialResult
from manyways.optimizers.objective import Objective, optimize
from manyways.optimizers.racing.judging import try_judge
from manyways.optimizers.racing.race import RaceSchedule, questions_before_cut, race
from manyways.optimizers.select import pareto_front, select, threshold_for
from manyways.programs.policies.point import Point
from manyways.programs.policies.vote import Vote

__all__ = ["Calls", "SearchSettings", "first_questions", "fit", "most_calls"]

# Unless the user lists sizes, the grid has these and the largest.
_GRID_SIZES = (*range(9), 10, 12, 16, 20, 24, 32)


async def fit(table: Table, settings: SearchSettings, *, sampler: BaseSampler | None = None) -> Fit:
    """Fill the cells that are needed, and search. If the budget runs out, use what was paid for."""
    if not table.rows:
        raise InputError("There is no question to fit on. Give at least one with its answer.")
    if settings.metric == "macro-f1" and any(row.gold_class is None for row in table.rows):
        raise InputError("The metric macro-f1 needs a class as each answer. Use the answer type label.")
    entrants = allowed_ways(table.ways, settings)
    storage = open_storage(settings.storage)
    table = replace(_shuffled(table, settings), ways=tuple(entrants), metric=settings.metric)

    finishers, stopped = await race(table, settings, rated=_rates_all(settings))
    table, notes = _largest_block(table.with_ways(finishers), settings, stopped=stopped is not None)
    rated = None
    try:
        await table.grade()
        if table.rows and _tries_judge(settings) and not stopped:
            rated, note = await try_judge(table, every_reply=not settings.race)
            notes += [note] if note else []
    except CapReached as error:
        stopped = stopped or error

    judge = rated is not None or _rates_all(settings)
    if (block := rated or table.block(rated=judge)).rows:
        found = await _search(block, entrants, settings, storage, sampler, judge=judge)
    else:
        found = _unmeasured(entrants[0])
    return replace(found, stopped=stopped, notes=(*notes, *found.notes))


def first_questions(table: Table, settings: SearchSettings) -> Table:
    """Return the questions that `fit` asks of every way, so that asking them early costs nothing more."""
    count = max(1, questions_before_cut(0, len(table.rows)))
    return _shuffled(table, settings).take(range(min(count, len(table.rows))))


def _shuffled(table: Table, settings: SearchSettings) -> Table:
    """Shuffle, since files are often sorted by topic or difficulty and the race goes by the first rows."""
    return table.take(random.Random(settings.seed).sample(range(len(table.rows)), len(table.rows)))


class Calls(NamedTuple):
    """How many replies a search asks for, and how many ratings."""

    cells: int
    ratings: int


def most_calls(ways: Sequence[Tags], questions: int, settings: SearchSettings) -> tuple[Calls, Calls]:
    """Return the least and the most that `fit` can call for, if no call fails and no cap is reached."""
    least, most = RaceSchedule.plan(allowed_ways(ways, settings), questions, settings).cells()
    if _rates_all(settings):
        return Calls(least, least), Calls(most, most)
    return Calls(least, 0), Calls(most, most if _tries_judge(settings) else 0)


async def _search(
    table: Table,
    entrants: Sequence[Tags],
    settings: SearchSettings,
    storage: BaseStorage | None,
    sampler: BaseSampler | None,
    *,
    judge: bool,
) -> Fit:
    validation = await asyncio.to_thread(CrossValidation, table, settings)
    objective = Objective(validation, settings, judge=judge)
    study = await optimize(objective, settings, sampler)
    if storage is not None:
        store_study(study, storage, table, settings)
    results, singles = objective.results, objective.shortlist
    notes = []
    if settings.unit == "money" and table.unit("money") != "money":
        notes.append("Not every model has a price, so the search could not count money.")

    selection = await asyncio.to_thread(select, results, singles, settings)
    chosen = selection.result
    front = pareto_front(study, results, chosen)
    notes += [*selection.unmet, *selection.notes]
    by_value = not (settings.target_accuracy or settings.target_precision)
    if by_value and chosen in singles and chosen.policy.ways == table.names[:1]:
        first = (
            "plain chain of thought" if table.ways[0].family == "cot" else f"the first way ({table.names[0]})"
        )
        notes.append(
            f"Nothing clearly beat {first} on the dev questions at this price, so it is the program."
        )
    elif by_value and any(r.accuracy > chosen.accuracy and r.spend <= chosen.spend for r in front):
        notes.append("A point that costs no more scored higher on dev, but by too little to be trusted.")
    if judge and _tries_judge(settings) and not chosen.params.judge:
        notes.append("The judge ranks right answers above wrong ones, but it did not earn its tokens.")

    points = {
        result: result.calibrated_point(threshold_for(result, settings.target_precision)) for result in front
    }
    return Fit(
        trials=tuple(result.point() for result in results),
        front=tuple(points.values()),
        chosen=points[chosen],
        questions=len(table.rows),
        notes=tuple(notes),
        grid=await _grid(validation, objective, entrants, settings),
        best_way=table.best_way.name,
        partial_credit=bool((table.grades % 1).any()),
        min_confidence=selection.min_confidence,
        unmet=selection.unmet,
    )


async def _grid(
    validation: CrossValidation, objective: Objective, entrants: Sequence[Tags], settings: SearchSettings
) -> SizeDepthGrid | None:
    """Measure each size at each depth. The trials cannot show either's effect, since they vary much else."""
    table, selector = validation.table, settings.pinned_selector or "vote"
    threshold = objective.thresholds[len(objective.thresholds) // 2] if selector == "sequential" else None
    judge = selector in SCORE_SELECTORS
    cells = [
        TrialParams(selector, size, depth, int(not size and depth is None), threshold=threshold, judge=judge)
        for size in objective.sizes
        if settings.sizes or size in (*_GRID_SIZES, objective.sizes[-1])
        for depth in objective.depths
    ]
    if len(cells) < 2:
        return None
    # A later way of the same group may be on a more expensive model, or have learned from labels.
    firsts: dict[object, Tags] = {}
    for way in table.ways:
        firsts.setdefault(group_of(way), way)
    results = [await asyncio.to_thread(validation.measure, cell, tuple(firsts.values())) for cell in cells]
    note = (
        f"Each figure is cross-validated on the same {len(table.rows)} dev questions, with the selector "
        f"{selector} over one reply in each of the best formats, and any plan."
    )
    if selector == "vote":
        note += " A tie goes to the best way, so two ways score as one."
    if cells[0].plain_ways:
        note += f" No format and no plan is {firsts[None].name} alone."
    if (kept := len(format_counts(table.ways))) < (entered := len(format_counts(entrants))):
        note += f" The formats are the {kept} of {entered} that were asked all of these questions."
    return SizeDepthGrid(tuple(map(TrialResult.grid_point, results, cells)), note)


def _rates_all(settings: SearchSettings) -> bool:
    return settings.pinned_selector in SCORE_SELECTORS


def _tries_judge(settings: SearchSettings) -> bool:
    return settings.judge and settings.pinned_selector in (None, "sequential")


def _largest_block(table: Table, settings: SearchSettings, *, stopped: bool) -> tuple[Table, list[str]]:
    """Return the largest paid view of questions by ways that meets the pins, and notes on what it lacks."""
    ways = table.ways
    blocks = [
        (table.with_ways(ways[:count]).complete(rated=_rates_all(settings)), ways[:count])
        for count in (range(1, len(ways) + 1) if stopped else [len(ways)])
        if _meets_pins(ways[:count], settings)
    ]
    questions, ways = max(blocks, key=lambda block: len(block[0]) * len(block[1]))
    notes = []
    if stopped and questions:
        notes.append(
            f"A cap was reached, so the search had only {len(questions)} questions by {len(ways)} ways."
        )
    elif 0 < len(questions) < len(table.rows):
        notes.append(
            f"The race spent its budget on {len(questions)} of the {len(table.rows)} dev questions. "
            "To fill the whole table, set race=false."
        )

    failures = {way: sum(table.rows[q].cells[way.name].status == "failed" for q in questions) for way in ways}
    if questions and min(failures.values()) == len(questions) and not stopped:
        raise ManywaysError(
            "Every call failed, so there is nothing to search. Check the model's context length."
        )
    sound = tuple(way for way in ways if failures[way] <= len(questions) / 2)
    if len(sound) < len(ways) and _meets_pins(sound, settings):
        names = ", ".join(way.name for way in ways if way not in sound)
        notes.append(f"Left out of the search, because most of their calls failed: {names}.")
        ways = sound
    return table.take(questions).with_ways(ways), notes


def _meets_pins(ways: Sequence[Tags], settings: SearchSettings) -> bool:
    try:
        allowed_ways(ways, settings)
    except InputError:
        return False
    return True


def _unmeasured(way: Tags) -> Fit:
    point = Point(
        params={"selector": "vote", "format_set_size": int(bool(way.format)), "refine_depth": way.depth},
        policy=Vote(ways=(way.name,)),
        accuracy=0.0,
        tokens=0.0,
        calls=1.0,
        cost=None,
    )
    note = f"A cap was reached before anything could be compared, so the program is {way.name}, unmeasured."
    return Fit(trials=(), front=(point,), chosen=point, notes=(note,))
