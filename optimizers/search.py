"""The search: race the ways, test the judge, try policies by replay, and choose one."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from optuna.storages import BaseStorage

from manyways.core.cells import GradedRow, WayTraits
from manyways.core.errors import InputError, ManywaysError
from manyways.optimizers.fitting.choice import best_buy, pareto_front
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings
from manyways.optimizers.fitting.space import Space, allowed_ways, pinned_selector
from manyways.optimizers.fitting.study import open_storage, run_study
from manyways.optimizers.fitting.table import Table
from manyways.optimizers.racing.filling import Filler
from manyways.optimizers.racing.judging import try_judge
from manyways.optimizers.racing.race import Course, race
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import Point

__all__ = ["Calls", "SearchSettings", "fit", "most_calls"]


class Calls(NamedTuple):
    cells: int
    ratings: int


def most_calls(ways: Sequence[WayTraits], questions: int, settings: SearchSettings) -> tuple[Calls, Calls]:
    """The least and the most that `fit` can call for, if no call fails and no cap is reached."""
    least, most = Course.plan(len(allowed_ways(ways, settings)), questions, settings).cells()
    if _rates_all(settings):
        return Calls(least, least), Calls(most, most)
    return Calls(least, 0), Calls(most, most if _tries_judge(settings) else 0)


async def fit(
    ways: Sequence[WayTraits], rows: Sequence[GradedRow], settings: SearchSettings, *, width: int
) -> Fit:
    """Fill the cells that are needed, `width` at a time, and search. At a cap, use what was paid for."""
    if not rows:
        raise InputError("There is no question to fit on. Give at least one with its answer.")
    entrants = allowed_ways(ways, settings)
    storage = open_storage(settings.storage)
    # Files are often sorted by topic or difficulty, and the race judges by the first questions.
    rows = random.Random(settings.seed).sample(rows, len(rows))

    async with Filler(rows, width=width, rate_all=_rates_all(settings)) as filler:
        finishers = await race(filler, entrants, settings)
        questions, usable, notes = _usable(filler, finishers, settings)
        table, rated = await filler.table(questions, usable), None
        if questions and _tries_judge(settings) and not filler.stopped:
            rated, note = await try_judge(filler, questions, table, every_reply=not settings.race)
            notes += [note] if note else []

    if questions:
        judge = rated is not None or _rates_all(settings)
        found = await _search(rated or table, settings, storage, judge=judge)
    else:
        found = _unmeasured(entrants[0])
    cells = {(rows[question].id, way): cell for (question, way), cell in sorted(filler.cells.items())}
    return replace(found, stopped=filler.stopped, notes=(*notes, *found.notes), cells=cells)


def _rates_all(settings: SearchSettings) -> bool:
    return pinned_selector(settings) in SCORE_SELECTORS


def _tries_judge(settings: SearchSettings) -> bool:
    return settings.judge and pinned_selector(settings) in (None, "sequential")


def _usable(
    filler: Filler, ways: list[WayTraits], settings: SearchSettings
) -> tuple[list[int], list[WayTraits], list[str]]:
    """The largest paid block of questions by ways that meets the pins, and notes on what it lacks."""
    blocks = [
        (filler.complete(range(len(filler.rows)), ways[:count]), ways[:count])
        for count in (range(1, len(ways) + 1) if filler.stopped else [len(ways)])
        if _meets_pins(ways[:count], settings)
    ]
    questions, ways = max(blocks, key=lambda block: len(block[0]) * len(block[1]))
    notes = []
    if filler.stopped and questions:
        notes.append(
            f"A cap was reached, so the search had only {len(questions)} questions by {len(ways)} ways."
        )
    elif 0 < len(questions) < len(filler.rows):
        notes.append(
            f"The race spent its budget on {len(questions)} of the {len(filler.rows)} dev questions. "
            "To fill the whole table, set race=false."
        )

    failures = {way: sum(filler.cells[q, way.name].status == "failed" for q in questions) for way in ways}
    if questions and min(failures.values()) == len(questions) and not filler.stopped:
        raise ManywaysError(
            "Every call failed, so there is nothing to search. Check the model's context length."
        )
    sound = [way for way in ways if failures[way] <= len(questions) / 2]
    if len(sound) < len(ways) and _meets_pins(sound, settings):
        names = ", ".join(way.name for way in ways if way not in sound)
        notes.append(f"Left out of the search, because most of their calls failed: {names}.")
        ways = sound
    return questions, ways, notes


def _meets_pins(ways: Sequence[WayTraits], settings: SearchSettings) -> bool:
    try:
        allowed_ways(ways, settings)
    except InputError:
        return False
    return True


async def _search(table: Table, settings: SearchSettings, storage: BaseStorage | None, *, judge: bool) -> Fit:
    prices = table.prices(settings.unit)
    space = Space(table.ways, settings, judge=judge, priced=bool(prices.min() < prices.max()))
    results = await run_study(table, space, settings, storage)
    baseline = results[0] if space.baseline else None
    front = pareto_front(results)
    notes = []
    if settings.unit == "money" and table.unit("money") != "money":
        notes.append("Not every model has a price, so the search could not count money.")

    limit = (settings.max_tokens_per_question or float("inf")) * len(table.lines)
    if within := [result for result in results if result.usage.tokens <= limit]:
        chosen = best_buy(
            pareto_front(within), baseline if baseline in within else None, settings.token_price
        )
    else:
        chosen = min(results, key=lambda result: (result.usage.tokens, -result.accuracy))
        notes.append(
            "No policy keeps within max_tokens_per_question, so the one with the fewest tokens is chosen."
        )
    if chosen is baseline:
        first = (
            "plain chain of thought" if table.ways[0].kind == "cot" else f"the first way ({table.names[0]})"
        )
        notes.append(
            f"Nothing clearly beat {first} on the dev questions at this price, so it is the program."
        )
    if judge and _tries_judge(settings) and not chosen.params["judge"]:
        notes.append("The judge ranks right answers above wrong ones, but it did not earn its tokens.")

    shown = sorted(dict.fromkeys([chosen, *front]), key=lambda result: (result.spend, result.accuracy))
    points = {result: result.point() for result in shown}
    trials = tuple(result.trial(number) for number, result in enumerate(results))
    return Fit(trials, tuple(points.values()), points[chosen], None, len(table.lines), tuple(notes), {})


def _unmeasured(way: WayTraits) -> Fit:
    point = Point(
        params={"selector": "vote", "format_set_size": int(way.kind == "format"), "refine_depth": way.depth},
        policy=Vote(ways=(way.name,)),
        accuracy=0.0,
        tokens=0.0,
        calls=1.0,
        cost=None,
    )
    note = f"A cap was reached before anything could be compared, so the program is {way.name}, unmeasured."
    return Fit((), (point,), point, None, 0, (note,), {})
