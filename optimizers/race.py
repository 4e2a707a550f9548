"""Racing the ways: all answer the first questions, the weak ones are pruned, and the rest answer more.

Every decision rests on a fixed prefix of the questions, never on timing or concurrency.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from manyways.core.cells import Tags
from manyways.core.concurrency import cancel
from manyways.core.errors import CapReached
from manyways.evals.table import Table
from manyways.optimizers.fitting.precision import fewest_questions
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import format_counts, plan_depths
from manyways.optimizers.pruning import FEWEST_FORMATS, survivors
from manyways.programs.history import Finalists

_MOST_QUESTIONS = 300
# For each cut: the share of the questions that it rests on, and the least and the most of them.
_CUTS = ((0.1, 8, 24), (0.25, 20, 150))
_LEAST_EVIDENCE = 4
_FEWEST_WAYS = 7
# The limit on cells never cuts a dev set below this size.
_FEWEST_QUESTIONS = 100
# The calls that go out between a cut's last question and its effect: four rounds at a width of 64.
_LAG = 256

# For each cut of a narrow race: the questions that it rests on, and the paid ways that it keeps.
_NARROW_CUTS = ((24, 12), (72, 5))
_MOST_NARROW_QUESTIONS = 240
# A race is narrow if a free way avoids this share of the mistakes of always giving the commonest answer.
_NARROWING_SKILL = 1 / 3


@dataclass(slots=True)
class Decisions:
    """What the races on one table have decided, so that a later stage's race decides nothing twice."""

    narrow: bool | None = None
    cuts: dict[tuple[tuple[Tags, ...], int], list[Tags]] = field(default_factory=dict)
    """The survivors of each cut, by the ways that ran and the number of questions."""
    finalists: Finalists | None = None
    """In a refit, how the same ways' last race ended."""


def paid_questions(questions: int, settings: SearchSettings) -> int:
    """Return how many of the dev questions a race pays for at most. The others only train."""
    if not settings.race:
        return questions
    # A bound on precision lets more answers through for each question that it rests on.
    for_bound = 20 * fewest_questions(settings.target_precision) if settings.target_precision else 0
    return min(questions, max(_MOST_QUESTIONS, for_bound))


def refit_questions(finalists: Finalists, questions: int) -> int:
    """Return how many questions a refit asks: the last race's share of them, unless that is too few."""
    return min(questions, max(_FEWEST_QUESTIONS, round(finalists.share * questions)))


def screening_size(questions: int) -> int:
    """Return how many of the questions every way answers, before any is pruned."""
    return max(1, _questions_before_cut(0, questions))


def _questions_before_cut(number: int, questions: int) -> int:
    share, least, most = _CUTS[number]
    return max(min(most, round(share * questions)), min(least, questions // 2))


@dataclass(frozen=True, slots=True)
class RaceSchedule:
    """The sizes of one race.

    Where a free way already does much of the task, a program rarely asks more than one or two paid ways. So
    that race is narrow: it keeps only a few, where any other keeps all that are not clearly weak.
    """

    ways: int
    """The number of paid ways."""
    questions: int
    fewest_ways: int
    """No cut of a wide race leaves fewer. Without a race, it is all of them."""
    fewest_questions: int
    """The race ends after no fewer."""
    narrow: bool

    @classmethod
    def plan(
        cls, ways: Sequence[Tags], questions: int, settings: SearchSettings, *, narrow: bool = False
    ) -> "RaceSchedule":
        paid, questions = sum(not way.free for way in ways), paid_questions(questions, settings)
        formats = min(len(format_counts(ways)), max((FEWEST_FORMATS, *settings.sizes)))
        fewest = min(paid, max(_FEWEST_WAYS, 1 + formats + len(plan_depths(ways))))
        races = settings.race and settings.method == "auto"
        narrow &= races
        if narrow and not settings.target_precision:
            questions = min(questions, _MOST_NARROW_QUESTIONS)
        fewest_questions = questions if settings.target_precision or narrow else _FEWEST_QUESTIONS
        return cls(paid, questions, fewest if races else paid, fewest_questions, narrow)

    def kept(self, number: int) -> int:
        """Return how many paid ways a cut keeps at least."""
        return _NARROW_CUTS[number][1] if self.narrow else self.fewest_ways

    def cut(self, number: int, done: int, running: int) -> range | None:
        """Return the questions that are asked while a pruning is decided, or None if it saves nothing."""
        if running <= self.kept(number):
            return None
        if self.narrow:
            evidence = effect = _NARROW_CUTS[number][0]
        else:
            evidence = max(_questions_before_cut(number, self.questions), done)
            effect = evidence + math.ceil(min(_LAG, self.ways * self.questions / 6) / running)
        return range(evidence, effect) if evidence >= _LEAST_EVIDENCE and effect < self.questions else None

    def end(self, done: int, filled: int, running: int) -> int:
        """Return how many questions the race reaches within its limit on cells.

        Where many ways are good, a vote gains more from keeping them than the fit gains from more questions.
        """
        affordable = done + max(0, self._cell_limit - filled) // max(running, 1)
        return min(self.questions, max(self.fewest_questions, affordable))

    @property
    def most_cells(self) -> int:
        """How many paid cells the race fills at most."""
        if not self.narrow:
            return min(self.ways * self.questions, max(self._cell_limit, self.ways * self.fewest_questions))
        cells, done, running = 0, 0, self.ways
        for evidence, kept in (*_NARROW_CUTS, (self.questions, 0)):
            cells += running * (min(evidence, self.questions) - done)
            done, running = min(evidence, self.questions), min(running, kept)
        return cells

    @property
    def _cell_limit(self) -> int:
        return self.questions * max(self.ways // 2, self.fewest_ways)


async def race(
    table: Table, settings: SearchSettings, questions: int | None = None, decided: Decisions | None = None
) -> Table:
    """Fill the table, and return the view of the ways that stayed and of the questions that they answered.

    With `questions` the same race stops early, after that many. Running it again goes on from there.
    """
    decided, given = decided or Decisions(), len(table.rows)
    table = table.take(range(paid_questions(given, settings)))
    if decided.narrow is None:
        decided.narrow = settings.race and await _free_skill(table) >= _NARROWING_SKILL
    schedule = RaceSchedule.plan(table.ways, len(table.rows), settings, narrow=decided.narrow)
    last, rated = min(questions or len(table.rows), len(table.rows)), settings.rates_every_reply
    if finalists := decided.finalists:
        last = min(last, schedule.questions, refit_questions(finalists, given))
        table = table.take(range(last)).with_ways(w for w in table.ways if w.name in finalists.ways)
        await table.fill(rated=rated)
        return table
    fills: list[asyncio.Future[None]] = []

    def start(numbers: range) -> None:
        fills.append(asyncio.ensure_future(table.take(numbers).fill(rated=rated)))

    done, filled, running = 0, 0, schedule.ways
    try:
        for number in range(len(_CUTS)):
            if (lag := schedule.cut(number, done, running)) is None:
                continue
            if lag.stop >= last:
                break
            start(range(done, lag.start))
            start(lag)  # it keeps the provider busy while the cut is decided
            filled += (lag.stop - done) * running
            for fill in fills[:-1]:
                await fill
            if (cut := (table.ways, lag.start)) not in decided.cuts:
                evidence = await table.take(range(lag.start)).filled(rated=rated)
                decided.cuts[cut] = await asyncio.to_thread(
                    survivors, evidence, schedule.kept(number), settings, narrow=schedule.narrow
                )
            table, done = table.with_ways(decided.cuts[cut]), lag.stop
            running = sum(not way.free for way in table.ways)
        else:
            last = min(last, schedule.end(done, filled, running))
        start(range(done, last))
        for fill in fills:
            await fill
    except CapReached:
        await asyncio.gather(*fills, return_exceptions=True)  # the calls in flight are already paid for
        raise
    finally:
        await cancel(fills)
    return table.take(range(last))


async def _free_skill(table: Table) -> float:
    """Return the share of mistakes that the best free way avoids, against always guessing one answer."""
    if not (free := [way for way in table.ways if way.free]):
        return 0.0
    block = await table.with_ways(free).filled()
    [(_, commonest)] = Counter(row.gold_class or row.example.answer for row in block.rows).most_common(1)
    return float(block.grades.sum(axis=0).max() - commonest) / max(len(block.rows) - commonest, 1)
