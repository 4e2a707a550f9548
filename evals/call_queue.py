"""The queue through which a table makes its calls, and runs a user's metric."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from manyways.core.concurrency import cancel
from manyways.core.errors import CapReached

T = TypeVar("T")


class CallQueue:
    """Runs the calls and the grading of all the views of one table."""

    def __init__(self, width: int = 64) -> None:
        self.width = width
        self._grading = asyncio.Lock()
        self._metric_error: Exception | None = None
        self._places = asyncio.Semaphore(width)
        self._turn = asyncio.Lock()

    async def run_metric(self, work: Callable[[], T]) -> T:
        """Run a user's metric in a thread, one at a time. After a fault in it, it is not run again."""
        async with self._grading:
            if self._metric_error:
                raise self._metric_error
            try:
                return await asyncio.to_thread(work)
            except Exception as error:
                self._metric_error = None if isinstance(error, CapReached) else error
                raise

    async def run(self, calls: Iterable[Callable[[], Coroutine[Any, Any, object]]]) -> None:
        """Start the calls in order, behind those of earlier callers, and wait for them."""
        running: set[asyncio.Task[object]] = set()
        errors: list[BaseException] = []

        def finish(task: asyncio.Task[object]) -> None:
            running.discard(task)
            self._places.release()
            if not task.cancelled() and (error := task.exception()):
                errors.append(error)

        try:
            async with self._turn:
                for call in calls:
                    await self._places.acquire()
                    if errors:
                        self._places.release()
                        break
                    running.add(task := asyncio.create_task(call()))
                    task.add_done_callback(finish)
            # When the budget runs out, the calls in flight are already paid for, so they may finish.
            while running and all(isinstance(error, CapReached) for error in errors):
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await cancel(running)
        if errors:
            raise min(errors, key=lambda error: isinstance(error, CapReached))
