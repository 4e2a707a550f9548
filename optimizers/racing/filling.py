"""Filling the table on demand, with the provider kept busy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Self

from manyways.core.cells import Cell, GradedRow, Rating, Tags
from manyways.core.concurrency import cancel
from manyways.core.errors import CapReached
from manyways.optimizers.fitting.table import FilledRow, Table
from manyways.programs.policies.base import Responses

CellId = tuple[int, str]
"""A question's number and a way's name."""

# Calls go way by way within a block of questions, so that a provider's prefix cache hits.
_BLOCK = 16


class PartialTable:
    """The cells paid for so far. At a cap it starts no more calls, and lets those in flight finish."""

    def __init__(self, rows: Sequence[GradedRow], *, width: int, rate_all: bool, by_class: bool) -> None:
        self.rows = rows
        self.cells: dict[CellId, Cell] = {}
        self.ratings: dict[CellId, Rating] = {}
        self.stopped: CapReached | None = None
        self._rate_all, self._by_class = rate_all, by_class
        self._grades: dict[CellId, float] = {}
        # Twice the engine's width, so that a call is always waiting when another ends.
        self._places = asyncio.Semaphore(2 * width)
        self._running: set[asyncio.Task[None]] = set()
        self._error: Exception | None = None
        self._grading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(self._running)

    async def start(self, questions: range, ways: Sequence[Tags]) -> None:
        """Start these cells. Returns when the last has been started, not when it is filled."""
        for first in range(0, len(questions), _BLOCK):
            for way in ways:
                for question in questions[first : first + _BLOCK]:
                    await self._start(partial(self._fill, question, way.name))

    async def rate(self, cell_ids: Iterable[CellId]) -> None:
        for cell_id in cell_ids:
            if cell_id not in self.ratings:
                await self._start(partial(self._rate, *cell_id))
        await self.wait(self.in_flight())

    def in_flight(self) -> set[asyncio.Task[None]]:
        return set(self._running)

    async def wait(self, calls: set[asyncio.Task[None]]) -> None:
        """Wait for these calls to end. An error in any call ends the wait."""
        while calls and not self._error:
            _, calls = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        if self._error:
            raise self._error

    def complete(self, questions: Iterable[int], ways: Sequence[Tags]) -> list[int]:
        """Return the questions on which all these ways have been paid for."""
        return [question for question in questions if all(self._is_filled((question, w.name)) for w in ways)]

    async def table(self, questions: Sequence[int], ways: Sequence[Tags]) -> Table:
        """Grade a block, in a thread and row by row: a user's metric may be slow, and not thread-safe.

        A metric may call a model too. The questions that a cap keeps it from grading are left out.
        """
        rows = []
        async with self._grading:
            for question in questions:
                try:
                    rows.append(await asyncio.to_thread(self._row, question, ways))
                except CapReached as cap:
                    self.stopped = self.stopped or cap
        return Table(tuple(ways), tuple(rows), self._by_class)

    def _row(self, question: int, ways: Sequence[Tags]) -> FilledRow:
        cells = {way.name: self.cells[question, way.name] for way in ways}
        for way, cell in cells.items():
            if (question, way) not in self._grades:
                self._grades[question, way] = (
                    0.0 if cell.key is None else float(self.rows[question].grade(cell))
                )
        ratings = {way: self.ratings[question, way] for way in cells if (question, way) in self.ratings}
        return FilledRow(
            Responses(cells, ratings),
            {way: self._grades[question, way] for way in cells},
            self.rows[question],
        )

    def _is_filled(self, cell_id: CellId) -> bool:
        return cell_id in self.cells and (
            cell_id in self.ratings or not self._wants_rating(self.cells[cell_id])
        )

    def _wants_rating(self, cell: Cell) -> bool:
        return self._rate_all and cell.status != "failed"

    async def _fill(self, question: int, way: str) -> None:
        cell = self.cells[question, way] = await self.rows[question].row.cell(way)
        if self._wants_rating(cell):
            await self._rate(question, way)

    async def _rate(self, question: int, way: str) -> None:
        self.ratings[question, way] = await self.rows[question].row.rating(way)

    async def _start(self, job: Callable[[], Awaitable[None]]) -> None:
        if self.stopped:
            return
        await self._places.acquire()
        if self._error:
            raise self._error
        task = asyncio.create_task(self._run(job))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _run(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except CapReached as cap:
            self.stopped = self.stopped or cap
        except Exception as error:
            self._error = self._error or error
        finally:
            self._places.release()
