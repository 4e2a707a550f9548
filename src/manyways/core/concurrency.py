"""Runs many coroutines at once, and leaves none running after an error."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


async def gather(jobs: Iterable[Awaitable[R]]) -> list[R]:
    """Await all the jobs. Unlike in `asyncio.gather`, the first error cancels the rest."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await cancel(tasks)
        raise


async def map_in_order(
    work: Callable[[T], Awaitable[R]], items: Iterable[T], *, width: int
) -> AsyncGenerator[R, None]:
    """Yield `work(item)` in the items' order, running `width` at a time in bounded memory.

    Work goes on past a slow item, until fifty times `width` results are waiting behind it.
    """
    places = asyncio.Semaphore(width)
    pending: deque[asyncio.Future[R]] = deque()
    try:
        for item in items:
            await places.acquire()
            while pending and (pending[0].done() or len(pending) >= 50 * width):
                yield await pending.popleft()
            pending.append(asyncio.ensure_future(work(item)))
            pending[-1].add_done_callback(lambda _: places.release())
        while pending:
            yield await pending.popleft()
    finally:
        await cancel(pending)


async def cancel(tasks: Iterable[asyncio.Future[R]]) -> None:
    """Cancel the tasks and wait until they have ended."""
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
