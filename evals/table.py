"""The table of examples by ways. Each cell is paid for once, when it is first needed, and graded once."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from manyways.core.cells import Cell, Grader, Rating, Spending, Tags
from manyways.core.errors import OUTAGE, CapReached
from manyways.core.task import Example, Question, Task
from manyways.core.twins import twin_key
from manyways.core.usage import Unit, Usage
from manyways.evals.call_queue import CallQueue
from manyways.evals.metrics import FieldGrader, field_grader, gold_class, gold_grader
from manyways.programs.policies.base import Decision, Responses
from manyways.programs.policies.fields import Part

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")
Graders = Callable[[Task, Example], Grader]
"""A user's own metric, as the grader of each example."""

_FOLDS = 5
# Calls go way by way within a group of this many questions, so that a provider's prefix cache hits.
_GROUP = 16


class Source(Protocol):
    """Where cells come from, such as a `Panel`. It is given the question alone, never its gold answer."""

    async def answer(self, way: str, question: Question) -> Cell: ...

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating: ...


@dataclass(slots=True)
class Row:
    """One example: its cells and ratings by way, and how an answer to it is graded.

    A policy reads only `responses`, which hold nothing of the gold answer.
    """

    example: Example = field(repr=False)
    grader: Grader = field(repr=False, compare=False)
    source: Source | None = field(default=None, repr=False, compare=False)
    cells: dict[str, Cell] = field(default_factory=dict)
    ratings: dict[str, Rating] = field(default_factory=dict)
    grades: Mapping[str, float] = field(default_factory=dict)
    """Each way's grade. Only the rows of a `Table.block` have them."""
    gold_class: str | None = None
    """The key of the gold label, where answers are classes."""
    twin_key: Hashable = field(default=None, repr=False)
    """Shared by near-duplicate questions."""
    field_grader: FieldGrader | None = field(default=None, repr=False, compare=False)
    field_name: str | None = None
    """Set where the row stands for one field of a record."""
    spending: Spending | None = field(default=None, repr=False, compare=False)
    """Set where the program is one predictor of a user's module."""
    has_user_metric: bool = field(default=False, repr=False)
    """Whether `grader` is the user's, which may be slow, may call a model and may not be thread-safe."""
    responses: Responses = field(init=False, repr=False, compare=False)
    _graded: dict[Hashable, tuple[Cell, float]] = field(default_factory=dict, repr=False, compare=False)
    _locks: dict[tuple[int, str], asyncio.Lock] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.responses = Responses(self.cells, self.ratings, self.field_name)

    async def cell(self, way: str) -> Cell:
        """Return a way's reply. It is asked for once, however many callers want it."""
        return await self._once(self.cells, way, lambda source: source.answer(way, self.example.question))

    async def rating(self, way: str) -> Rating:
        """Return the judge's score of a way's reply, which is also asked for once."""
        cell, question = await self.cell(way), self.example.question
        return await self._once(self.ratings, way, lambda source: source.rate(way, question, cell))

    def has(self, way: str, *, rated: bool = False) -> bool:
        """Return whether a cell has been paid for, and with `rated` its rating. A failed call needs none."""
        if (cell := self.cells.get(way)) is None:
            return False
        return not rated or way in self.ratings or cell.status == "failed"

    def grade(self, cell: Cell) -> float:
        """Return a reply's grade, from 0 to 1."""
        return self._grade_once(id(cell), self.grader, cell)

    def known_grade(self, cell: Cell) -> float | None:
        """Return a cell's grade, or None if that would take another run of the user's metric."""
        if not self.has_user_metric or cell.key is None:
            return self.grade(cell)
        known = self._graded.get(id(cell)) or self._graded.get((None, cell.key))
        return known[1] if known else None

    def grade_decision(self, decision: Decision) -> float:
        """Return the grade of the answer that a decision gives, and 0 if it gives none."""
        if (way := decision.pick.way) is None:
            return 0.0
        if (record := decision.guess) is None:
            return self.grade(decision.responses.cells[way])
        # A record that is assembled from several replies is a new object each time.
        return self._grade_once((None, record.key), self.grader, record)

    def grade_field(self, part: Part, way: str | None) -> float:
        """Return the grade of a way's answer to one part. With no gold answer, it is that of its record."""
        if way is None or (cell := part.cells[way]).key is None:
            return 0.0
        return float(self.field_grader(part, cell)) if self.field_grader else self.grades[way]

    def usage(self, decision: Decision) -> Usage:
        """Return what a decision cost, with all that a user's module spends around it."""
        own = decision.responses.usage
        return self.spending(own, decision.best_guess) if self.spending else own

    def answers(self) -> dict[str, float]:
        """Return the grade of each distinct answer, by the first way that gave it."""
        return {ways[0]: self.grades[ways[0]] for ways in self.responses.ways_by_answer().values()}

    def by_field(self) -> list["Row"]:
        """Split a record into a row for each field and item."""
        return [
            replace(
                self,
                cells=part.cells,
                grades={way: self.grade_field(part, way) for way in part.cells},
                field_name=part.name,
            )
            for part, _ in self.responses.by_field()
        ]

    def with_shared_ratings(self) -> "Row":
        """Copy each rating to the other replies with the same answer, which a policy may meet first."""
        ratings = dict(self.ratings)
        for ways in self.responses.ways_by_answer().values():
            if rated := [way for way in ways if way in self.ratings]:
                ratings |= {way: self.ratings.get(way, self.ratings[rated[0]]) for way in ways}
        return replace(self, ratings=ratings)

    def _grade_once(self, key: Hashable, grader: Grader, cell: Cell) -> float:
        if cell.key is None:
            return 0.0
        if key not in self._graded:
            self._graded[key] = cell, float(grader(cell))  # the cell is kept, so that its id stays its own
        return self._graded[key][1]

    async def _once(self, known: dict[str, T], way: str, ask: Callable[[Source], Awaitable[T]]) -> T:
        if way not in known and self.source:
            async with self._locks.setdefault((id(known), way), asyncio.Lock()):
                if way not in known:
                    known[way] = await ask(self.source)
            self._locks.pop((id(known), way), None)
        return known[way]


@dataclass(frozen=True)
class Table:
    """Examples by ways. The rows own the cells, so the views that `take` and `with_ways` give share them.

    The arrays are questions by ways, and need a table in which every cell is filled and graded: a `block`.
    """

    task: Task
    ways: tuple[Tags, ...]
    rows: tuple[Row, ...]
    metric: str = "accuracy"
    _queue: CallQueue = field(default_factory=CallQueue, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        task: Task,
        examples: Iterable[Example],
        source: Source | None = None,
        *,
        metric: str = "accuracy",
        graders: Graders | None = None,
        spending: Callable[[Task, Example], Spending] | None = None,
        width: int = 64,
    ) -> "Table":
        """Return a table with no ways and no cells yet.

        Args:
            source: Fills the cells. A table that only grades a program's answers needs none.
            graders: A user's own metric, in place of comparing with the gold answers.
            spending: What a user's module spends around the program, on each example.
            width: How many calls or questions to keep open at once.
        """
        rows = tuple(
            Row(
                example,
                graders(task, example) if graders else gold_grader(task, example, metric),
                source,
                gold_class=gold_class(task, example),
                twin_key=twin_key(example.question) if source else None,
                field_grader=field_grader(task, example, metric),
                spending=spending(task, example) if spending else None,
                has_user_metric=graders is not None,
            )
            for example in examples
        )
        return cls(task, (), rows, metric, CallQueue(width))

    def take(self, questions: Iterable[int]) -> "Table":
        """Return the view of the questions with these numbers."""
        return replace(self, rows=tuple(self.rows[question] for question in questions))

    def with_ways(self, ways: Iterable[Tags]) -> "Table":
        """Return the view of the same questions by these ways, which the source must know."""
        return replace(self, ways=tuple(ways))

    @property
    def width(self) -> int:
        return self._queue.width

    @property
    def cells(self) -> list[Cell]:
        """Every cell that these questions have so far, of any way."""
        return [cell for row in self.rows for cell in row.cells.values()]

    @property
    def usages(self) -> dict[str, list[Usage]]:
        """What each way's replies so far took."""
        return {way: [r.cells[way].usage for r in self.rows if way in r.cells] for way in self.names}

    async def fill(self, *, rated: bool = False) -> None:
        """Ask for the missing cells and, if `rated`, their ratings. Concurrent fills are served in turn.

        Raises:
            CapReached: Once the calls in flight have finished. What was paid for stays in the table.
        """

        async def ask(row: Row, way: str) -> None:
            await row.cell(way)
            if not row.has(way, rated=rated):
                await row.rating(way)

        await self._queue.run(
            partial(ask, row, way)
            for first in range(0, len(self.rows), _GROUP)
            for way in self.names
            for row in self.rows[first : first + _GROUP]
            if not row.has(way, rated=rated)
        )

    async def rate(self, replies: Iterable[tuple[int, str]]) -> None:
        """Have the judge score these replies, each given by its question's number and its way."""
        await self._queue.run(partial(self.rows[question].rating, way) for question, way in replies)

    def forget(self) -> None:
        """Drop these ways' cells and ratings, so that they are asked again. A `block` keeps its own."""
        for row in self.rows:
            for way in self.names:
                row.cells.pop(way, None)
                row.ratings.pop(way, None)

    def complete(self, *, rated: bool = False) -> list[int]:
        """Return the numbers of the questions on which every way has been paid for."""
        return [n for n, row in enumerate(self.rows) if all(row.has(way, rated=rated) for way in self.names)]

    async def grading(self, row: Row, work: Callable[[], T]) -> T:
        """Do work that runs a row's grader. Only a user's metric needs a thread and a lock."""
        return await self._queue.run_metric(work) if row.has_user_metric else work()

    async def grade(self) -> None:
        """Grade the cells of the complete questions.

        Raises:
            CapReached: If a metric that calls a model ran out of budget, once all the rest is graded.
        """
        stopped = None
        for row in self.take(self.complete()).rows:
            try:
                await self.grading(row, partial(list, (row.grade(row.cells[way]) for way in self.names)))
            except CapReached as error:
                stopped = stopped or error
        if stopped:
            raise stopped

    def block(self, *, rated: bool = False) -> "Table":
        """Return a copy with just these ways' cells, on the questions where all of them are graded.

        If `rated`, it also has the ratings that there are.
        """
        rows = []
        for row in self.take(self.complete()).rows:
            cells = {way: row.cells[way] for way in self.names}
            grades = {way: each for way, cell in cells.items() if (each := row.known_grade(cell)) is not None}
            if len(grades) == len(cells):
                ratings = {way: row.ratings[way] for way in cells if rated and way in row.ratings}
                rows.append(replace(row, source=None, cells=cells, ratings=ratings, grades=grades))
        return replace(self, rows=tuple(rows))

    async def filled(self, *, rated: bool = False) -> "Table":
        """Fill and grade every cell, and return the block."""
        await self.fill(rated=rated)
        await self.grade()
        return self.block(rated=rated)

    @cached_property
    def folds(self) -> list[int]:
        """Each question's fold. They are dealt in turn, and a near-duplicate joins the first of its kind."""
        groups: dict[Hashable, int] = {}
        keys = (row.twin_key or question for question, row in enumerate(self.rows))
        return [groups.setdefault(key, len(groups)) % _FOLDS for key in keys]

    @property
    def by_class(self) -> bool:
        """Whether the score is macro-F1, in which every class counts alike."""
        return self.metric == "macro-f1"

    @cached_property
    def by_field(self) -> "Table":
        """The table on which votes are cast: this one or, for records, one with a row for each field."""
        fields = tuple(part for row in self.rows for part in row.by_field())
        return replace(self, rows=fields, metric="accuracy") if fields else self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(way.name for way in self.ways)

    @cached_property
    def families(self) -> dict[str, list[int]]:
        """The columns of each family, in sample order."""
        families: dict[str, list[int]] = {}
        for column, way in enumerate(self.ways):
            families.setdefault(way.family, []).append(column)
        return families

    @cached_property
    def answers(self) -> "NDArray[Any]":
        """A number for each distinct answer to a question, and -1 for no answer."""
        rows = []
        for row in self.rows:
            numbers: dict[str | None, int] = {None: -1}
            rows.append([numbers.setdefault(row.cells[way].key, len(numbers)) for way in self.names])
        return _array(rows)

    @cached_property
    def grades(self) -> "NDArray[Any]":
        return _array([[float(row.grades[way]) for way in self.names] for row in self.rows])

    @cached_property
    def failed(self) -> "NDArray[Any]":
        return self._each_cell(lambda cell: cell.status == "failed")

    @cached_property
    def lost(self) -> "NDArray[Any]":
        """The failed cells that say nothing of their way, since an outage took them. The others score 0."""
        return self._each_cell(lambda cell: cell.status == "failed" and cell.reason == OUTAGE)

    @cached_property
    def importance(self) -> "NDArray[Any]":
        """How much each question counts, with a mean of 1. By class, one of a rare class counts for more."""
        classes = [row.gold_class if self.by_class else None for row in self.rows]
        sizes = Counter(classes)
        return _array([len(classes) / (len(sizes) * sizes[name]) for name in classes])

    @property
    def best_way(self) -> Tags:
        """The way that scores most by itself, on the questions that it did not lose to an outage."""
        scores = self.importance @ self.grades / (self.importance @ ~self.lost).clip(min=1e-9)
        return self.ways[int(scores.argmax())]

    def unit(self, wanted: Unit) -> Unit:
        """Return the unit asked for or, where the cells do not tell it, the next best."""
        usages = [cell.usage for cell in self.cells]
        usages += [rating.usage for row in self.rows for rating in row.ratings.values()]
        if wanted == "money" and all(u.cost is not None for u in usages) and any(u.cost for u in usages):
            return "money"
        return "tokens" if wanted != "calls" and any(usage.tokens for usage in usages) else "calls"

    def prices(self, wanted: Unit) -> "NDArray[Any]":
        """Return what each way spends on a question. A free way counts as very cheap, so ratios exist."""
        unit = self.unit(wanted)
        spent = self._each_cell(lambda cell: amount(cell.usage, unit))
        means = spent.sum(axis=0) / (~self.failed).sum(axis=0).clip(min=1)
        prices: NDArray[Any] = means.clip(min=(means.max() or 1.0) / 1000)
        return prices

    def _each_cell(self, read: Callable[[Cell], object]) -> "NDArray[Any]":
        return _array([[read(row.cells[way]) for way in self.names] for row in self.rows])


def amount(usage: Usage, unit: Unit) -> float:
    """Return a usage in one unit. An unknown cost counts as nothing."""
    return {"tokens": usage.tokens, "money": usage.cost or 0.0, "calls": usage.calls}[unit]


def _array(values: Sequence[object]) -> "NDArray[Any]":
    import numpy  # only a search needs it

    return numpy.array(values)
