"""Racing the ways: all answer the first questions, the weak drop out, and the rest spend the budget.

Every decision rests on a fixed prefix of the questions, never on timing or concurrency.
"""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from manyways.core.cells import Tags
from manyways.core.concurrency import cancel
from manyways.core.errors import CapReached
from manyways.evals.table import Table
from manyways.optimizers.fitting.learner import Learner
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import format_counts, plan_depths

# For each cut: the share of the questions that it rests on, and the least and the most of them.
_CUTS = ((0.1, 8, 50), (0.25, 20, 150))
_LEAST_EVIDENCE = 4
# A family is weak when it trails the most accurate one by this many standard errors. The bar is high
# because the leader of many is a lucky one, and a middling way still earns its place in a vote.
_WEAK = 3.5
# However badly they start, this many formats and a plan of every depth stay, for the grid of size by depth.
_FEWEST_FORMATS = 4
_FEWEST_WAYS = 7
# The budget never cuts a dev set below this size.
_FEWEST_QUESTIONS = 100
# The calls that go out between a cut's last question and its effect: four rounds at a width of 64.
_LAG = 256


def questions_before_cut(number: int, questions: int) -> int:
    """Return how many of the questions a cut rests on."""
    share, least, most = _CUTS[number]
    return max(min(most, round(share * questions)), min(least, questions // 2))


@dataclass(frozen=True, slots=True)
class RaceSchedule:
    """The sizes of one race."""

    ways: int
    questions: int
    fewest: int
    """No cut leaves fewer ways. Without a race, it is all of them."""
    fewest_questions: int
    """The budget leaves no fewer questions."""

    @classmethod
    def plan(cls, ways: Sequence[Tags], questions: int, settings: SearchSettings) -> "RaceSchedule":
        formats = min(len(format_counts(ways)), max((_FEWEST_FORMATS, *settings.sizes)))
        fewest = min(len(ways), max(_FEWEST_WAYS, 1 + formats + len(plan_depths(ways))))
        races = settings.race and settings.method == "auto"
        # A bound on precision needs every question that there is.
        fewest_questions = questions if settings.target_precision else _FEWEST_QUESTIONS
        return cls(len(ways), questions, fewest if races else len(ways), fewest_questions)

    def cut(self, number: int, done: int, running: int) -> range | None:
        """Return the questions between a cut's evidence and its effect, or None if it saves nothing."""
        evidence = max(questions_before_cut(number, self.questions), done)
        effect = evidence + math.ceil(min(_LAG, self.ways * self.questions / 6) / running)
        worthwhile = evidence >= _LEAST_EVIDENCE and effect < self.questions and running > self.fewest
        return range(evidence, effect) if worthwhile else None

    def end(self, done: int, filled: int, running: int) -> int:
        """Return how many questions the budget reaches.

        Where many ways are good, a vote gains more from keeping them than the fit gains from more questions.
        """
        return min(self.questions, max(self.fewest_questions, done + (self._budget - filled) // running))

    def cells(self) -> tuple[int, int]:
        """Return the least and the most cells that the race can fill."""
        most = min(self.ways * self.questions, max(self._budget, self.ways * self.fewest_questions))
        lag = self.cut(0, 0, self.ways) or self.cut(1, 0, self.ways)
        done = lag.stop if lag else self.questions
        least = self.ways * done + self.fewest * (self.questions - done)
        # The budget may end with less than one question's cells unspent.
        return min(least, most if most == self.ways * self.questions else most - self.ways), most

    @property
    def _budget(self) -> int:
        return self.questions * max(self.ways // 2, self.fewest)


async def race(
    table: Table, settings: SearchSettings, *, rated: bool
) -> tuple[list[Tags], CapReached | None]:
    """Fill the table. Returns the ways that stayed to the end, and the error if the budget ran out first."""
    ways, schedule = list(table.ways), RaceSchedule.plan(table.ways, len(table.rows), settings)
    fills: list[asyncio.Future[None]] = []

    def start(questions: range) -> None:
        fills.append(asyncio.ensure_future(table.take(questions).with_ways(ways).fill(rated=rated)))

    done = filled = 0
    try:
        for number in range(len(_CUTS)):
            if (lag := schedule.cut(number, done, len(ways))) is None:
                continue
            start(range(done, lag.start))
            start(lag)  # it keeps the provider busy while the cut is decided
            filled += (lag.stop - done) * len(ways)
            for fill in fills[:-1]:
                await fill
            evidence = await table.take(range(lag.start)).with_ways(ways).filled(rated=rated)
            ways, done = await asyncio.to_thread(_survivors, evidence, schedule.fewest, settings), lag.stop
        start(range(done, schedule.end(done, filled, len(ways))))
        for fill in fills:
            await fill
    except CapReached as stopped:
        for fill in fills:
            with suppress(CapReached):
                await fill
        return ways, stopped
    finally:
        await cancel(fills)
    return ways, None


def _survivors(table: Table, fewest: int, settings: SearchSettings) -> list[Tags]:
    useful, weak = _by_usefulness(table, settings)[:fewest], _weak_families(table)
    return [way for way in table.ways if way in useful or way.family not in weak]


def _weak_families(table: Table) -> set[str]:
    """Return the families that clearly trail the best, on the questions that neither lost to an outage."""
    grades = np.ma.masked_array(table.grades * table.importance[:, None], table.lost, dtype=float)
    means = {name: grades[:, columns].mean(axis=1) for name, columns in table.families.items()}
    best = max(means.values(), key=lambda mean: mean.filled(0).sum())
    gaps = {name: (best - mean).compressed() for name, mean in means.items()}
    return {
        name for name, gap in gaps.items() if len(gap) and gap.sum() > _WEAK * gap.std() * math.sqrt(len(gap))
    }


def _by_usefulness(table: Table, settings: SearchSettings) -> list[Tags]:
    """Rank the ways: the first, those that the grid needs, then by what they add and add per price."""
    learner = Learner(table, settings)
    orders = [learner.order(table.names, per_price=per_price) for per_price in (False, True)]
    by_name = dict(zip(table.names, table.ways, strict=True))
    ranking = [by_name[name] for name in chain.from_iterable(zip(*orders, strict=True))]
    return list(dict.fromkeys([table.ways[0], *_for_the_grid(ranking, settings), *ranking]))


def _for_the_grid(ranking: Sequence[Tags], settings: SearchSettings) -> list[Tags]:
    """Return the best way of each of the best formats, and of each depth."""
    formats: dict[str, Tags] = {}
    depths: dict[int, Tags] = {}
    for way in ranking:
        if way.format:
            formats.setdefault(way.format, way)
        elif way.depth is not None:
            depths.setdefault(way.depth, way)
    return [*list(formats.values())[: max((_FEWEST_FORMATS, *settings.sizes))], *depths.values()]
