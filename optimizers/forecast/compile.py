"""The forecast of a compile: before any call, and again after a pilot of real replies."""

import asyncio
import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from manyways.core.cells import GradedRow
from manyways.core.task import Question
from manyways.core.usage import Caps
from manyways.models.engine import Engine
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.forecast.estimate import Forecast, PromptSizes, estimate, forecast
from manyways.optimizers.forecast.lengths import with_stored
from manyways.optimizers.forecast.methods import method_workloads
from manyways.optimizers.forecast.pilot import USUAL_DISSENT, dissent_among, run_pilot
from manyways.optimizers.forecast.workload import ANSWERING, Workload, of_judge, of_way
from manyways.optimizers.proposers import outline
from manyways.optimizers.proposers.base import Proposer
from manyways.optimizers.search import first_rows, most_calls
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.baselines.sampling import FEWEST_SAMPLES
from manyways.programs.ways.prompt import Way, chain_of_thought

if TYPE_CHECKING:
    from manyways.optimizers.compiler import Compiled, Compiler
    from manyways.optimizers.configuration import CompileConfig

REFERENCE, DEV, UNSEEN = "reference", "dev questions", "unseen questions"

_FURTHER_CALLS, _RATED_SHARE = 2.5, 0.3
"""Times the dissent: a fitted policy's calls after its first, and the share of cells that a judge rates."""
_MOST_DISSENT = 0.3
"""Where ways disagree more than this, further calls settle little, so the search buys no more of them."""


def forecast_compile(compiler: "Compiler", split: Split) -> Forecast:
    """Forecast a compile with no call. One that goes on from stored replies is counted from where it is."""
    replayed = _replayed(compiler, split)
    if replayed and replayed.fit:
        ways, dissent = replayed.spec.ways, dissent_among(replayed.fit.cells)
        loads = workloads(
            compiler, split, ways, _pending(compiler, ways) if replayed.stopped else (), dissent
        )
    else:
        loads = workloads(compiler, split)
    expected = forecast(loads, compiler.task, _questions(split), compiler.roles)
    return expected.all_stored() if replayed and not replayed.stopped else expected


def quick_forecast(config: "CompileConfig", split: Split) -> Forecast:
    """Forecast a compile without replaying its search. It is too high for one that is being resumed."""
    return forecast(workloads(config, split), config.task, _questions(split), config.roles)


def assumed_forecast(config: "CompileConfig", split: Split) -> Forecast:
    """Forecast a compile quickly, as if the store were empty, so that a resumed one gets the same figure."""
    sizes = PromptSizes.of(config.task, _questions(split))
    return estimate(workloads(config, split), sizes, config.roles, use_store=False)


async def pilot_forecast(
    config: "CompileConfig", split: Split, ways: Sequence[Way], dev: Sequence[GradedRow]
) -> Forecast:
    """Run a pilot of the first round's ways, and forecast the whole compile from it."""
    roles, sizes = config.roles, PromptSizes.of(config.task, _questions(split))
    remaining = partial(workloads, config, split, ways, _pending(config, ways))
    # What has been paid for is stored by now, so it is not counted again among what remains.
    spent, loads = Forecast.of_spent(roles.engine.spent), remaining()
    rates_all = any(load.role == "judge" and load.least for load in loads)
    # The store is searched while the calls are out.
    looking_up = asyncio.ensure_future(
        asyncio.to_thread(with_stored, loads, config.task, sizes.sample, roles)
    )
    try:
        pilot = await run_pilot(
            _ways_to_race(ways, config.settings), first_rows(dev, config.settings), rate=rates_all
        )
    finally:
        looked_up = await looking_up
    revised = [
        replace(load, stored=found.stored, measured=max(found.measured, pilot.usages(load), key=len))
        for load, found in zip(remaining(dissent_among(pilot.cells)), looked_up, strict=True)
    ]
    return spent + estimate(revised, sizes, roles)


def workloads(
    config: "CompileConfig",
    split: Split,
    ways: Sequence[Way] | None = None,
    pending: Sequence[Proposer] = (),
    dissent: float = USUAL_DISSENT,
) -> list[Workload]:
    """List the calls of a compile. Given the `ways` so far and the proposers `pending`, list what remains."""
    split, settings = config.prepare(split), config.settings
    dev, unseen = ([example.question for example in side] for side in (split.dev, split.unseen))
    loads = [] if ways else _labelling(config, _questions(split))
    if config.unfitted:
        own = method_workloads(config.unfitted, settings, len(dev), len(unseen), config.task)
        calls = sum(load.calls.expected for load in own if load.stage == ANSWERING) / max(len(unseen), 1)
        own = [replace(load, asked=unseen) for load in own]
        return [*loads, *own, *_baselines(config, unseen, calls, calls)]

    if ways is None:
        ways, pending = config.start_from.ways if config.start_from else (), config.proposers
    every_way = {way.name: way for way in ways}
    for proposer in pending:
        loads += proposer.workloads()
        for way in proposer.outline(list(every_way.values())):
            every_way.setdefault(way.name, proposer.applied(way))
    entrants = _ways_to_race(list(every_way.values()), settings)
    usual, most = _program_calls(len(entrants), settings, dissent)
    asking = [*_searching(config, entrants, dev, dissent), *_checking(config, entrants, unseen, usual, most)]
    # A stand-in's prompt lacks the instruction or the plan that a teacher is yet to write.
    unwritten = [way for way in entrants if way.kind in ("format", "plan") and way not in ways]
    loads += [replace(load, carried=1) if load.way in unwritten else load for load in asking]
    return [*loads, *_baselines(config, unseen, usual, most)]


def _labelling(config: "CompileConfig", questions: Sequence[Question]) -> list[Workload]:
    if config.reference is None:
        return []
    load = of_way(chain_of_thought(config.task), len(questions), len(questions), stage=REFERENCE)
    return [replace(load, named=config.reference.model, asked=questions)]


def _searching(
    config: "CompileConfig", ways: Sequence[Way], dev: Sequence[Question], dissent: float
) -> list[Workload]:
    """List the race's calls. It drops only ways that are clearly weak, so most races spend their budget."""
    settings = config.settings
    # A refinement that changes nothing is not asked.
    sure = [way for way in ways if not way.depth or way.depth in settings.depths] or ways
    least, _ = most_calls([way.tags for way in sure], len(dev), settings)
    _, most = most_calls([way.tags for way in ways], len(dev), settings)
    share = most.cells / len(ways)
    loads = [
        # A way that may be the costliest is bounded by every question, not by its share of the budget.
        replace(
            of_way(way, least.cells / len(ways), len(dev) if way.model or way.effort else share, stage=DEV),
            expected=share,
            asked=dev,
        )
        for way in ways
    ]
    # Unless the selector needs every score, only the distinct answers in a dispute are rated.
    ratings = of_judge(config.judge, min(least.ratings, len(dev)), most.ratings, stage=DEV)
    return [
        *loads,
        replace(ratings, expected=most.ratings if least.ratings else _RATED_SHARE * dissent * most.cells),
    ]


def _checking(
    config: "CompileConfig", ways: Sequence[Way], unseen: Sequence[Question], usual: float, most: float
) -> list[Workload]:
    """List the program's calls on the unseen questions. Any way may be among those that it asks."""
    count, share = len(unseen), len(unseen) / len(ways)
    baselines = {way.name for way in config.baselines if config.settings.baselines}
    loads = [
        replace(
            of_way(way, 0, count if way.model or way.effort else share * most, stage=UNSEEN),
            # A way that is also a baseline is paid for once, and is counted there.
            expected=0 if way.name in baselines else share * usual,
            asked=unseen,
        )
        for way in ways
    ]
    _, searched = most_calls([way.tags for way in ways], 1, config.settings)
    ratings = of_judge(config.judge, 0, count * most * bool(searched.ratings), stage=UNSEEN)
    return [*loads, replace(ratings, expected=0)]


def _baselines(
    config: "CompileConfig", unseen: Sequence[Question], usual: float, most: float
) -> list[Workload]:
    """List the calls of chain of thought, and of as many samples of it as match the program's spending."""
    if not config.settings.baselines:
        return []
    count = len(unseen)
    # Chain of thought itself is way number 0, and no sample is drawn unless a whole vote is.
    draws = [0, *(max(number, FEWEST_SAMPLES) for number in range(1, len(config.baselines)))]
    return [
        replace(
            of_way(way, count * (number == 0), count, stage=UNSEEN),
            likely=count * (number <= most + 2),
            expected=count
            * min(1.0, max(0.0, usual + 1.5 - number))
            * (not number or usual + 0.5 >= FEWEST_SAMPLES),
            asked=unseen,
        )
        for number, way in zip(draws, config.baselines, strict=True)
    ]


def _ways_to_race(ways: Sequence[Way], settings: CompileSettings) -> list[Way]:
    allowed = {traits.name for traits in allowed_ways([way.tags for way in ways], settings)}
    return [way for way in ways if way.name in allowed]


def _program_calls(ways: int, settings: CompileSettings, dissent: float) -> tuple[float, float]:
    """Return how many ways the fitted program will usually ask of a question, and the most that it can."""
    if settings.method == "auto-evolve":
        return 1, 1
    if settings.sizes and settings.pinned_selector not in (None, "sequential"):
        return min(ways, max(1, fmean(settings.sizes))), ways
    # Two ways cannot outvote each other.
    return 1 + (ways > 2) * _FURTHER_CALLS * min(dissent, _MOST_DISSENT), ways


def _pending(config: "CompileConfig", ways: Sequence[Way]) -> list[Proposer]:
    """Return the proposers that have not run yet, going by how many ways the rounds before them give."""
    proposers = config.proposers
    return [
        proposer
        for proposer in proposers
        if len(ways) <= len(outline([each for each in proposers if each.round < proposer.round]))
    ]


def _replayed(compiler: "Compiler", split: Split) -> "Compiled | None":
    """Run the compile as far as stored replies take it, on an engine that may make no call."""
    engine = compiler.roles.engine
    if not engine.reply_lengths(compiler.roles.model("teacher")):
        return None
    replay = copy.copy(compiler)
    replay.notes = []
    replay.settings = compiler.settings.model_copy(update={"storage": None})
    with Engine(config=engine.config, caps=Caps(calls=0), seed=engine.seed) as offline:
        replay.roles = replace(compiler.roles, engine=offline, meter=None)
        return offline.run(replay.compile(split))


def _questions(split: Split) -> list[Question]:
    return [example.question for example in (*split.dev, *split.unseen, *split.training)]
