"""The engine's event loop, on a thread of its own, and the calls that are under way on it."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import dataclasses
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from manyways.core.chat import Reply
from manyways.core.errors import ManywaysError

T = TypeVar("T")
Fetch = Callable[["PendingCall"], Coroutine[Any, Any, Reply]]

GRACE = 2.0
"""How long anything is waited for after Ctrl-C, in seconds."""
CLOSED = "This program is closed. Load it again."


class BackgroundLoop:
    """Runs coroutines for any thread, in a copy of the caller's context variables. Starts on first use."""

    def __init__(self) -> None:
        self.interrupted = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._serve, name="manyways-engine", daemon=True)
        self._lock = threading.Lock()
        self._stopped = False

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def submit(self, job: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        with self._lock:
            if self._stopped:
                job.close()
                raise ManywaysError(CLOSED)
            if self._loop is None:
                # A loop keeps the context that it is made in, and DSPy's holds the calling program.
                self._loop = contextvars.Context().run(asyncio.new_event_loop)
                contextvars.Context().run(self._thread.start)
            return asyncio.run_coroutine_threadsafe(job, self._loop)

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Block until `job` ends. Ctrl-C cancels it, and gives its clean-up a moment."""
        if self.is_current:
            job.close()
            raise RuntimeError("This call would block the engine's own loop. Await its async form instead.")
        ended, self.interrupted = threading.Event(), False

        async def watched() -> T:
            try:
                return await job
            finally:
                ended.set()

        try:
            future = self.submit(watched())
        except ManywaysError:
            job.close()
            raise
        try:
            # In slices, since Windows delivers no Ctrl-C to an endless wait.
            while not (ended.wait(0.2) or future.done()):
                pass
            return future.result()
        except BaseException as error:
            self.interrupted |= isinstance(error, KeyboardInterrupt)
            if future.cancel():
                ended.wait(GRACE)
            raise

    def stop(self) -> None:
        """Cancel whatever still runs, and end the thread."""
        with self._lock:
            if self._loop is not None and not self._stopped:
                self._loop.call_soon_threadsafe(self._loop.stop)
            self._stopped = True
        if self.running:
            self._thread.join(2 * GRACE)

    def _serve(self) -> None:
        loop = self._loop
        assert loop is not None
        asyncio.set_event_loop(loop)
        while True:
            # A task passes these two to its caller, and then raises them through the loop as well.
            with contextlib.suppress(KeyboardInterrupt, SystemExit):
                loop.run_forever()
                break
        if strays := asyncio.all_tasks(loop):
            for task in strays:
                task.cancel()
            loop.run_until_complete(asyncio.wait(strays, timeout=GRACE))
        # LiteLLM and DSPy keep a pool for each loop, whose sockets nothing could close after this.
        for transport in list(getattr(loop, "_transports", {}).values()):
            transport.close()
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


class PendingCall:
    """A call that is under way, and how many callers wait for it."""

    def __init__(self, fetch: Fetch, *, in_context: bool) -> None:
        self.waiters = 0
        self.sending = False
        """Whether an attempt is with the provider right now."""
        # A connection keeps the context that it is opened in, and DSPy's would keep a dropped program alive.
        self.task = asyncio.create_task(fetch(self), context=None if in_context else contextvars.Context())


class PendingCalls:
    """The calls under way. Identical ones are made once, and one that has been sent is always awaited."""

    def __init__(self) -> None:
        self._by_key: dict[str, PendingCall] = {}

    async def join(self, key: str, fetch: Fetch, *, in_context: bool) -> Reply:
        """Share the call of `key`, or start it. Only the caller who starts it sees the reply as new.

        With `in_context` the call sees that caller's context variables, as a user's `dspy.LM` needs.
        """
        call = self._by_key.get(key)
        shared = call is not None and not call.task.done()
        if call is None or not shared:
            call = self._by_key[key] = PendingCall(fetch, in_context=in_context)
            call.task.add_done_callback(lambda _: self._forget(key, call))
        call.waiters += 1
        try:
            # Unlike a plain await, this leaves the task running if the caller is cancelled.
            await asyncio.wait([call.task])
        finally:
            call.waiters -= 1
            if not call.waiters and not call.sending and call.task.cancel():
                self._forget(key, call)
        reply = call.task.result()
        return dataclasses.replace(reply, stored=True) if shared else reply

    async def drain(self, timeout: float | None) -> None:
        """Drop the calls that have not been sent, and wait for the replies to those that have."""
        calls = list(self._by_key.values())
        for call in calls:
            call.waiters = 0  # so that a failed attempt is the last
            if not call.sending:
                call.task.cancel()
        if calls:
            await asyncio.wait([call.task for call in calls], timeout=timeout)

    def _forget(self, key: str, call: PendingCall) -> None:
        if self._by_key.get(key) is call:
            del self._by_key[key]
        if call.task.done() and not call.task.cancelled():
            call.task.exception()  # marks as seen an error that nobody is left to receive


def now() -> float:
    """Return the time on the running loop's clock."""
    return asyncio.get_running_loop().time()


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run blocking work on a new thread, which, unlike those of `asyncio.to_thread`, never delays exit."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(call,), daemon=True).start()
    return asyncio.wrap_future(future)
