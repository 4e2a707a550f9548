"""Keeping the provider busy while a compile waits on its teacher, its judge or its search."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import islice

from manyways.core.cells import Row
from manyways.core.concurrency import cancel
from manyways.core.usage import Caps
from manyways.models.engine import Engine

_SECONDS_BETWEEN_LOOKS = 0.02


@asynccontextmanager
async def prefetch(engine: Engine, certain: Iterable[tuple[Row, str]]) -> AsyncIterator[None]:
    """During the block, use idle places to fill cells that are sure to be needed later.

    Not under a cap, where what is left must go to the search first. An error ends the prefetching and is
    dropped, since the cell is asked for again when it is needed.
    """
    tasks: list[asyncio.Future[object]] = []

    async def fill() -> None:
        waiting = iter(certain)
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if idle := engine.idle_places:
                failed = any(task.done() and (task.cancelled() or task.exception()) for task in tasks)
                if failed or not (batch := list(islice(waiting, idle))):
                    return
                tasks.extend(asyncio.ensure_future(row.cell(way)) for row, way in batch)

    if engine.caps == Caps():
        tasks.append(asyncio.ensure_future(fill()))
    try:
        yield
    finally:
        await cancel(tasks)
