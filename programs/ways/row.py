"""Rows of the table whose cells come from a model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from manyways.core.cells import Cell, Rating
from manyways.core.task import Question
from manyways.programs.ways.panel import Panel

T = TypeVar("T")


class LiveRow:
    """Asks for each cell and each rating once, however many callers want it."""

    def __init__(self, table: Panel, question: Question) -> None:
        self._table, self._question = table, question
        self.cells: dict[str, Cell] = {}
        self.ratings: dict[str, Rating] = {}
        self._locks: dict[tuple[int, str], asyncio.Lock] = {}

    @property
    def ways(self) -> list[str]:
        return list(self._table.ways)

    async def cell(self, way: str) -> Cell:
        return await self._once(self.cells, way, lambda: self._table.answer(way, self._question))

    async def rating(self, way: str) -> Rating:
        cell = await self.cell(way)
        return await self._once(self.ratings, way, lambda: self._table.rate(way, self._question, cell))

    async def _once(self, known: dict[str, T], way: str, ask: Callable[[], Awaitable[T]]) -> T:
        if way not in known:
            async with self._locks.setdefault((id(known), way), asyncio.Lock()):
                if way not in known:
                    known[way] = await ask()
        return known[way]
