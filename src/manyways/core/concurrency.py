"""Runs many coroutines at once, and leaves none running after an error."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

BATCH = 256
"""The most items that a `Batcher` works on at once."""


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


class Batcher(Generic[T, R]):
    """Gathers the items that an event loop's tasks are waiting on, and does their work in one call.

    An item that comes alone is worked on at once. Those that come meanwhile form the next batch.
    """

    def __init__(self, work: Callable[[list[T]], Awaitable[Sequence[R]]]) -> None:
        self._work = work
        self._waiting: dict[asyncio.AbstractEventLoop, list[tuple[T, asyncio.Future[R]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def __call__(self, item: T) -> R:
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            self._tasks.add(task := loop.create_task(self._drain(loop)))
            task.add_done_callback(self._tasks.discard)
        result: asyncio.Future[R] = loop.create_future()
        self._waiting[loop].append((item, result))
        return await result

    async def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting[loop]
        try:
            while waiting:
                batch = waiting[:BATCH]
                await self._settle([(item, result) for item, result in batch if not result.done()])
                del waiting[: len(batch)]
        finally:
            for _, result in self._waiting.pop(loop):
                result.cancel()

    async def _settle(self, batch: list[tuple[T, asyncio.Future[R]]]) -> None:
        try:
            values = await self._work([item for item, _ in batch]) if batch else ()
            for (_, result), value in zip(batch, values, strict=True):
                if not result.done():
                    result.set_result(value)
        except Exception as error:
            for _, result in batch:
                if not result.done():
                    result.set_exception(error)
