"""The search: race the ways, test the judge, try policies by replay, and select one."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage

from manyways.core.cells import Tags
from manyways.core.errors import InputError, ManywaysError
from manyways.evals.table import Table
from manyways.optimizers.fitting.results import Fit, SizeDepthGrid
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import TrialParams, allowed_ways, format_counts, group_of
from manyways.optimizers.fitting.storage import open_storage, store_study
from manyways.optimizers.fitting.validation import CrossValidation, TrialResult
from manyways.optimizers.judging import try_judge
from manyways.optimizers.objective import Objective, optimize
from manyways.optimizers.race import Decisions, race, screening_size
from manyways.optimizers.select import pareto_front, select, threshold_for

# Unless the user lists sizes, the grid has these and the largest.
_GRID_SIZES = (*range(9), 10, 12, 16, 20, 24, 32)

Search = Callable[[BaseSampler | None], Awaitable[Fit]]
"""Searches a filled table. The sampler suggests the trials that follow the known good points."""


@dataclass(frozen=True, slots=True)
class Raced:
    """The result of a race."""

    table: Table
    """The ways that stayed, on the questions that all of them answered."""
    entrants: Sequence[Tags]
    notes: Sequence[str]
    storage: BaseStorage | None
    is_whole: bool
    """False in an early stage of a compile, which leaves the judge untried and stores no study."""


async def fit(table: Table, settings: SearchSettings, *, sampler: BaseSampler | None = None) -> Fit:
    """Fill the cells of the table's ways that are needed, and search for the best policy over them."""
    search = await prepare_search(await race_ways(table, settings), settings)
    return await search(sampler)


async def race_ways(
    table: Table, settings: SearchSettings, questions: int | None = None, decided: Decisions | None = None
) -> Raced:
    """Pay for the replies that a search needs, and grade them.

    Args:
        questions: For an early stage of a compile: stop the race after so many questions.
        decided: What the earlier stages' races on this table decided. This one adds to it.
    """
    if not table.rows:
        raise InputError("There is no question to fit on. Give at least one with its answer.")
    if settings.metric == "macro-f1" and any(row.gold_class is None for row in table.rows):
        raise InputError("The metric macro-f1 needs a class as each answer. Use the answer type label.")
    # Every family's first sample comes first, as in a recorded table, so that `tune` repeats this search.
    sample = {table.names[c]: n for columns in table.families.values() for n, c in enumerate(columns)}
    entrants = sorted(allowed_ways(table.ways, settings), key=lambda way: sample[way.name])
    storage = None if questions else open_storage(settings.storage)
    table = replace(
        table.take(race_order(len(table.rows), settings)), ways=tuple(entrants), metric=settings.metric
    )

    raced, notes = _without_failing_ways(await race(table, settings, questions, decided), settings)
    if not questions and len(raced.rows) < len(table.rows):
        others = ", and the others only trained" if any(way.learns for way in raced.ways) else ""
        notes.append(
            f"To save calls, the search used {len(raced.rows)} of the {len(table.rows)} dev questions"
            f"{others}. To use them all, set race=false."
        )
    await raced.grade()
    return Raced(raced, entrants, notes, storage, is_whole=not questions)


async def prepare_search(raced: Raced, settings: SearchSettings) -> Search:
    """Pay for the judge's ratings if it proves useful, and return the search without running it."""
    table, notes = raced.table, list(raced.notes)
    block, judge = table.block(rated=settings.rates_every_reply), settings.rates_every_reply
    if settings.tries_judge and raced.is_whole and not all(way.free for way in table.ways):
        rated, note = await try_judge(table, every_reply=not settings.race)
        block, judge = rated or block, rated is not None
        notes += [note] if note else []
    return partial(_search, block, raced.entrants, settings, raced.storage, judge=judge, notes=notes)


def screening_questions(table: Table, settings: SearchSettings) -> Table:
    """Return the questions that `fit` asks of every way, so that asking them early costs nothing more."""
    questions = len(table.rows)
    return table.take(race_order(questions, settings)[: screening_size(questions)])


def race_order(questions: int, settings: SearchSettings) -> list[int]:
    """Shuffle, since files are often sorted by topic or difficulty and the race goes by the first rows."""
    return random.Random(settings.seed).sample(range(questions), questions)


def _without_failing_ways(table: Table, settings: SearchSettings) -> tuple[Table, list[str]]:
    """Leave out the ways that most calls failed for, unless a pin needs them. Returns a note of that too."""
    failures = dict(zip(table.ways, table.failed.sum(axis=0), strict=True))
    if min((failures[way] for way in table.ways if not way.free), default=0) == len(table.rows):
        raise ManywaysError(
            "Every call failed, so there is nothing to search. Check the model's context length."
        )
    if failing := [way.name for way in table.ways if failures[way] > len(table.rows) / 2]:
        with suppress(InputError):
            sound = allowed_ways([way for way in table.ways if way.name not in failing], settings)
            note = f"Left out of the search, because most of their calls failed: {', '.join(failing)}."
            return table.with_ways(sound), [note]
    return table, []


async def _search(
    table: Table,
    entrants: Sequence[Tags],
    settings: SearchSettings,
    storage: BaseStorage | None,
    sampler: BaseSampler | None,
    *,
    judge: bool,
    notes: list[str],
) -> Fit:
    validation = await asyncio.to_thread(CrossValidation, table, settings)
    objective = Objective(validation, settings, judge=judge)
    study = await optimize(objective, settings, sampler)
    if storage is not None:
        store_study(study, storage, table, settings)
    results, singles = objective.results, objective.shortlist
    if settings.unit == "money" and table.unit("money") != "money":
        notes.append("Not every model has a price, so the search could not count money.")

    selection = await asyncio.to_thread(select, results, singles, objective.best_single, settings)
    chosen = selection.result
    front = pareto_front(study, results, chosen)
    notes += [*selection.unmet, *selection.notes]
    by_value = not (settings.target_accuracy or settings.target_precision)
    if by_value and chosen in singles and chosen.policy.ways == table.names[:1]:
        name = table.names[0]
        first = name if name.startswith("your ") else f"the first way ({name})"
        first = "plain chain of thought" if table.ways[0].family == "cot" else first
        notes.append(
            f"Nothing clearly beat {first} on the dev questions at this price, so it is the program."
        )
    elif by_value and any(r.accuracy > chosen.accuracy and r.spend <= chosen.spend for r in front):
        notes.append("A point that costs no more scored higher on dev, but by too little to be trusted.")
    if chosen.lacks_fallback and not all(way.free for way in table.ways):
        notes.append(
            "No policy that asks a model keeps within the limit on spending. So the program never asks one, "
            "even about a question that is unlike all its labelled rows."
        )
    if judge and settings.tries_judge and not chosen.params.judge:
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
        best_way=table.with_ways([way for way in table.ways if not way.free] or table.ways).best_way.name,
        partial_credit=bool((table.grades % 1).any()),
        min_confidence=selection.min_confidence,
        unmet=selection.unmet,
        votes=validation.votes,
    )


async def _grid(
    validation: CrossValidation, objective: Objective, entrants: Sequence[Tags], settings: SearchSettings
) -> SizeDepthGrid | None:
    """Measure each size at each depth. The trials cannot show either's effect, since they vary much else."""
    table, selector = validation.table, settings.pinned_selector or "vote"
    threshold = objective.thresholds[len(objective.thresholds) // 2] if selector == "sequential" else None
    judge = settings.rates_every_reply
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
    for way in (way for way in table.ways if not way.free):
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
