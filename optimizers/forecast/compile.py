"""The forecast of a compile: before any call, and again after a pilot of real replies."""

import asyncio
import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from statistics import fmean
from typing import TYPE_CHECKING

from manyways.core.cells import GradedRow
from manyways.core.concurrency import gather
from manyways.core.task import Question
from manyways.core.usage import Caps, Usage
from manyways.models.engine import Engine
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.forecast.estimate import Forecast, PromptSizes, estimate, forecast
from manyways.optimizers.forecast.lengths import with_stored
from manyways.optimizers.forecast.methods import method_workloads
from manyways.optimizers.forecast.workload import ANSWERING, Workload, of_judge, of_way
from manyways.optimizers.proposers import outline
from manyways.optimizers.proposers.base import Proposer
from manyways.optimizers.search import first_rows, most_calls
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.way import Way, chain_of_thought

if TYPE_CHECKING:
    from manyways.optimizers.compiler import Compiled, Compiler
    from manyways.optimizers.configuration import CompileConfig

REFERENCE, DEV, UNSEEN = "reference", "dev questions", "unseen questions"

_PILOT_CALLS, _PILOT_CALLS_A_WAY = 24, 2
_USUAL_CALLS = 1.5
"""What a fitted policy is assumed to ask of a question."""
_RATED_SHARE = 0.04


def forecast_compile(compiler: "Compiler", split: Split) -> Forecast:
    """Forecast a compile with no call. One that goes on from stored replies is counted from where it is."""
    replayed = _replayed(compiler, split)
    ways = replayed.spec.ways if replayed and replayed.fit else None
    pending = _pending(compiler, ways) if ways and replayed and replayed.stopped else []
    loads = workloads(compiler, split, ways, pending)
    expected = forecast(loads, compiler.task, _questions(split), compiler.roles)
    return expected.all_stored() if replayed and not replayed.stopped else expected


def assumed_forecast(config: "CompileConfig", split: Split) -> Forecast:
    """Forecast a compile quickly, as if the store were empty, so that a resumed one gets the same figure."""
    sizes = PromptSizes.of(config.task, _questions(split))
    return estimate(workloads(config, split), sizes, config.roles, use_store=False)


async def pilot_forecast(
    config: "CompileConfig", split: Split, ways: Sequence[Way], dev: Sequence[GradedRow]
) -> Forecast:
    """Ask a few questions in each of the first round's ways, and forecast the whole compile from those.

    The race needs these very cells, so they cost nothing more. The ways take the questions in turn, since
    lengths vary as much by question as by way.
    """
    roles, sizes = config.roles, PromptSizes.of(config.task, _questions(split))
    spent = Forecast.of_spent(roles.engine.spent)
    loads = workloads(config, split, ways, _pending(config, ways))
    loads = await asyncio.to_thread(with_stored, loads, config.task, sizes.sample, roles)

    names = [load.way.name for load in loads if load.stage == DEV and load.way and load.way in ways]
    first = first_rows(dev, config.settings)
    each = min(len(first), max(_PILOT_CALLS_A_WAY, math.ceil(_PILOT_CALLS / len(names))))
    places = list(zip((name for name in names for _ in range(each)), cycle(first), strict=False))
    cells = await gather(row.row.cell(name) for name, row in places)
    piloted: dict[str, list[Usage]] = defaultdict(list)
    for (name, _), cell in zip(places, cells, strict=True):
        piloted[name].append(cell.usage)
    rates_all = any(load.role == "judge" and load.least for load in loads)
    ratings = await gather(row.row.rating(name) for name, row in places[::each] if rates_all)

    def measured(load: Workload) -> Workload:
        own = piloted[load.way.name] if load.way else [r.usage for r in ratings if load.role == "judge"]
        usages = tuple(usage for usage in own if usage.tokens)  # a failed call has none
        return replace(load, measured=max(load.measured, usages, key=len))

    return spent + estimate([measured(load) for load in loads], sizes, roles)


def workloads(
    config: "CompileConfig", split: Split, ways: Sequence[Way] | None = None, pending: Sequence[Proposer] = ()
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
    entrants = _entrants(list(every_way.values()), settings)
    usual, most = _program_calls(len(entrants), settings)
    asking = [*_searching(config, entrants, dev), *_checking(config, entrants, unseen, usual, most)]
    # A stand-in's prompt lacks the instruction or the plan that a teacher is yet to write.
    unwritten = [way for way in entrants if way.kind in ("format", "plan") and way not in ways]
    loads += [replace(load, carried=1) if load.way in unwritten else load for load in asking]
    return [*loads, *_baselines(config, unseen, usual, most)]


def _labelling(config: "CompileConfig", questions: Sequence[Question]) -> list[Workload]:
    if config.reference is None:
        return []
    load = of_way(chain_of_thought(config.task), len(questions), len(questions), stage=REFERENCE)
    return [replace(load, named=config.reference.model, asked=questions)]


def _searching(config: "CompileConfig", ways: Sequence[Way], dev: Sequence[Question]) -> list[Workload]:
    """List the race's calls. It drops only ways that are clearly weak, so most races spend their budget."""
    settings = config.settings
    # A refinement that changes nothing is not asked.
    sure = [way for way in ways if not way.depth or way.depth in settings.depths]
    least, _ = most_calls([way.traits for way in sure], len(dev), settings)
    _, most = most_calls([way.traits for way in ways], len(dev), settings)
    share = most.cells / len(ways)
    loads = [
        # A way that may be the dearest is bounded by every question, not by its share of the budget.
        replace(
            of_way(way, least.cells / len(ways), len(dev) if way.model or way.effort else share, stage=DEV),
            expected=share,
            asked=dev,
        )
        for way in ways
    ]
    # Unless the selector needs every score, only a dispute's distinct answers are: more ways, more of them.
    ratings = of_judge(config.judge, min(least.ratings, len(dev)), most.ratings, stage=DEV)
    return [*loads, replace(ratings, expected=most.ratings if least.ratings else _RATED_SHARE * most.cells)]


def _checking(
    config: "CompileConfig", ways: Sequence[Way], unseen: Sequence[Question], usual: float, most: float
) -> list[Workload]:
    """List the program's calls on the unseen questions. Any way may be among those that it asks."""
    count, share = len(unseen), len(unseen) / len(ways)
    loads = [
        replace(
            of_way(way, 0, count if way.model or way.effort else share * most, stage=UNSEEN),
            expected=share * usual,
            asked=unseen,
        )
        for way in ways
    ]
    _, searched = most_calls([way.traits for way in ways], 1, config.settings)
    ratings = of_judge(config.judge, 0, count * most * bool(searched.ratings), stage=UNSEEN)
    return [*loads, replace(ratings, expected=0)]


def _baselines(
    config: "CompileConfig", unseen: Sequence[Question], usual: float, most: float
) -> list[Workload]:
    """List the calls of chain of thought, and of as many samples of it as match the program's spending."""
    if not config.settings.baselines:
        return []
    count = len(unseen)
    # Chain of thought itself is way number 0.
    return [
        replace(
            of_way(way, count * (number == 1), count, stage=UNSEEN),
            likely=count * (number <= most + 2),
            expected=count * min(1.0, max(0.0, usual + 1.5 - number)),
            asked=unseen,
        )
        for number, way in enumerate(config.baselines)
    ]


def _entrants(ways: Sequence[Way], settings: CompileSettings) -> list[Way]:
    allowed = {traits.name for traits in allowed_ways([way.traits for way in ways], settings)}
    return [way for way in ways if way.name in allowed]


def _program_calls(ways: int, settings: CompileSettings) -> tuple[float, float]:
    """Return how many ways the fitted program will usually ask of a question, and the most that it can."""
    if settings.method == "auto-evolve":
        return 1, 1
    if settings.pinned_selector in (None, "sequential"):
        return min(ways, _USUAL_CALLS), ways
    return min(ways, max(1, fmean(settings.sizes or [_USUAL_CALLS]))), ways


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
    replay.settings = compiler.settings.model_copy(update={"storage": None})
    with Engine(config=engine.config, caps=Caps(calls=0), seed=engine.seed) as offline:
        replay.roles = replace(compiler.roles, engine=offline)
        return offline.run(replay.compile(split))


def _questions(split: Split) -> list[Question]:
    return [example.question for example in (*split.dev, *split.unseen, *split.training)]
