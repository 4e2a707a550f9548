"""Racing the ways: all answer the first questions, the weak ones are pruned, and the rest answer more.

Every decision rests on a fixed prefix of the questions, never on timing or concurrency.
"""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from manyways.core.cells import Tags
from manyways.core.concurrency import cancel
from manyways.core.errors import CapReached
from manyways.evals.table import Table
from manyways.optimizers.fitting.learner import Learner
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import format_counts, group_of, plan_depths

# For each cut: the share of the questions that it rests on, and the least and the most of them.
_CUTS = ((0.1, 8, 50), (0.25, 20, 150))
_LEAST_EVIDENCE = 4
# A family is weak when it trails the most accurate one by this many standard errors. The bar is high
# because the leader of many is a lucky one, and a middling way still earns its place in a vote.
_WEAK = 3.5
# A way that costs this many times the median must score above the median, once this many questions tell.
_EXPENSIVE, _ENOUGH_TO_SHOW_PROMISE = 3, 50
# However badly they start, this many formats and a plan of every depth stay, for the grid of size by depth.
_FEWEST_FORMATS = 4
_FEWEST_WAYS = 7
# The limit on cells never cuts a dev set below this size.
_FEWEST_QUESTIONS = 100
# The calls that go out between a cut's last question and its effect: four rounds at a width of 64.
_LAG = 256

Cuts = dict[tuple[tuple[Tags, ...], int], list[Tags]]
"""The survivors of the cuts made so far, by the ways that ran and the number of questions."""


def screening_size(questions: int) -> int:
    """Return how many of the questions every way answers, before any is pruned."""
    return max(1, _questions_before_cut(0, questions))


def _questions_before_cut(number: int, questions: int) -> int:
    share, least, most = _CUTS[number]
    return max(min(most, round(share * questions)), min(least, questions // 2))


@dataclass(frozen=True, slots=True)
class RaceSchedule:
    """The sizes of one race."""

    ways: int
    questions: int
    fewest_ways: int
    """No cut leaves fewer. Without a race, it is all of them."""
    fewest_questions: int
    """The race ends after no fewer."""

    @classmethod
    def plan(cls, ways: Sequence[Tags], questions: int, settings: SearchSettings) -> "RaceSchedule":
        formats = min(len(format_counts(ways)), max((_FEWEST_FORMATS, *settings.sizes)))
        fewest = min(len(ways), max(_FEWEST_WAYS, 1 + formats + len(plan_depths(ways))))
        races = settings.race and settings.method == "auto"
        # A bound on precision needs every question that there is.
        fewest_questions = questions if settings.target_precision else _FEWEST_QUESTIONS
        return cls(len(ways), questions, fewest if races else len(ways), fewest_questions)

    def cut(self, number: int, done: int, running: int) -> range | None:
        """Return the questions that are asked while a pruning is decided, or None if it saves nothing."""
        evidence = max(_questions_before_cut(number, self.questions), done)
        effect = evidence + math.ceil(min(_LAG, self.ways * self.questions / 6) / running)
        worthwhile = evidence >= _LEAST_EVIDENCE and effect < self.questions and running > self.fewest_ways
        return range(evidence, effect) if worthwhile else None

    def end(self, done: int, filled: int, running: int) -> int:
        """Return how many questions the race reaches within its limit on cells.

        Where many ways are good, a vote gains more from keeping them than the fit gains from more questions.
        """
        affordable = done + max(0, self._cell_limit - filled) // running
        return min(self.questions, max(self.fewest_questions, affordable))

    @property
    def most_cells(self) -> int:
        """How many cells the race fills at most."""
        return min(self.ways * self.questions, max(self._cell_limit, self.ways * self.fewest_questions))

    @property
    def _cell_limit(self) -> int:
        return self.questions * max(self.ways // 2, self.fewest_ways)


async def race(
    table: Table, settings: SearchSettings, questions: int | None = None, cuts: Cuts | None = None
) -> Table:
    """Fill the table, and return the view of the ways that stayed and of the questions that they answered.

    With `questions` the same race stops early, after that many. Running it again goes on from there,
    and with the same `cuts` it decides none twice.
    """
    schedule = RaceSchedule.plan(table.ways, len(table.rows), settings)
    last, rated = questions or len(table.rows), settings.rates_every_reply
    fills: list[asyncio.Future[None]] = []
    cuts = {} if cuts is None else cuts

    def start(numbers: range) -> None:
        fills.append(asyncio.ensure_future(table.take(numbers).fill(rated=rated)))

    done = filled = 0
    try:
        for number in range(len(_CUTS)):
            if (lag := schedule.cut(number, done, len(table.ways))) is None:
                continue
            if lag.stop >= last:
                break
            start(range(done, lag.start))
            start(lag)  # it keeps the provider busy while the cut is decided
            filled += (lag.stop - done) * len(table.ways)
            for fill in fills[:-1]:
                await fill
            if (cut := (table.ways, lag.start)) not in cuts:
                evidence = await table.take(range(lag.start)).filled(rated=rated)
                cuts[cut] = await asyncio.to_thread(_survivors, evidence, schedule.fewest_ways, settings)
            table, done = table.with_ways(cuts[cut]), lag.stop
        else:
            last = min(last, schedule.end(done, filled, len(table.ways)))
        start(range(done, last))
        for fill in fills:
            await fill
    except CapReached:
        await asyncio.gather(*fills, return_exceptions=True)  # the calls in flight are already paid for
        raise
    finally:
        await cancel(fills)
    return table.take(range(last))


def _survivors(table: Table, fewest: int, settings: SearchSettings) -> list[Tags]:
    useful = _by_usefulness(table, settings)[:fewest]
    pruned = _weak_families(table) | _expensive_without_promise(table, settings)
    return [way for way in table.ways if way in useful or way.family not in pruned]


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
    scores = {name: grades.mean() for name, grades in _family_grades(table).items() if grades.count()}
    usual_price, usual_score = np.median([*prices.values()]), np.median([*scores.values()] or [0])
    return {
        name for name in scores if prices[name] > _EXPENSIVE * usual_price and scores[name] <= usual_score
    }


def _family_grades(table: Table) -> dict[str, np.ma.MaskedArray]:
    """Return each family's mean grade on each question. A cell that an outage took is masked."""
    grades = np.ma.masked_array(table.grades * table.importance[:, None], table.lost, dtype=float)
    return {name: grades[:, columns].mean(axis=1) for name, columns in table.families.items()}


def _by_usefulness(table: Table, settings: SearchSettings) -> list[Tags]:
    """Rank the ways: the first, those that the grid needs, then by what they add and add per price."""
    learner = Learner(table, settings)
    orders = [learner.order(table.names, per_price=per_price) for per_price in (False, True)]
    by_name = dict(zip(table.names, table.ways, strict=True))
    ranking = [by_name[name] for name in chain.from_iterable(zip(*orders, strict=True))]
    best: dict[object, Tags] = {}
    for way in ranking:
        best.setdefault(group_of(way), way)
    formats = [way for way in best.values() if way.format][: max((_FEWEST_FORMATS, *settings.sizes))]
    plans = [way for way in best.values() if not way.format and way.depth is not None]
    return list(dict.fromkeys([table.ways[0], *formats, *plans, *ranking]))
