"""The driver's side of a job: it keeps workers running, and hands each question to one of them."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import RayError

from manyways.core.concurrency import cancel, gather
from manyways.core.errors import CapReached, ManywaysError
from manyways.core.task import Question
from manyways.evals.cluster.account import Account
from manyways.evals.cluster.messages import (
    Admit,
    Claim,
    Failed,
    Job,
    Notice,
    Outbox,
    Release,
    Settle,
    Solve,
    Solved,
    decode,
)
from manyways.evals.cluster.worker import Worker
from manyways.programs.asking.roles import Roles
from manyways.programs.policies.base import Decision

logger = logging.getLogger(__name__)

_TRIES = 4  # of one question, and of starting one worker
_PATIENCE = 30.0


class ManywaysWorker:
    """The actor. It has two threads, so that it can `receive` while `send` waits.

    It wraps the worker, since Ray would run a class with any coroutine on a single thread.
    """

    def __init__(self) -> None:
        self._worker = Worker()

    def start(self, release: str, job: str) -> str:
        return self._worker.start(release, job)

    def receive(self, batch: str) -> None:
        self._worker.receive(batch)

    def send(self) -> str:
        return self._worker.send()

    def node(self) -> str:
        return str(ray.util.get_node_ip_address())


class Link:
    """The line to one worker."""

    def __init__(self, roles: Roles, buying: dict[str, asyncio.Event], actor: Any) -> None:
        self._actor, self._on_reply = actor, roles.on_reply
        self._outbox, self._ids, self._node = Outbox(), itertools.count(), ""
        self.account = Account(roles.engine, buying, self._outbox.put)
        self.rows: dict[int, asyncio.Future[Solved | Failed | None]] = {}

    async def run(self, job: Job, on_ready: Callable[["Link"], None]) -> None:
        """Ends only with an error, which is a `RayError` if the worker was lost."""
        self._node = await self._actor.node.remote()
        for refusal in decode(await self._actor.start.remote(version("manyways"), job.model_dump_json())):
            assert isinstance(refusal, Failed)
            raise self._error(refusal)
        on_ready(self)
        await gather([self._talk(), self._listen()])

    async def solve(self, question: Question) -> Decision | None:
        """None if the worker was lost first."""
        id = next(self._ids)
        self._outbox.put(Solve(id, question))
        self.rows[id] = asyncio.get_running_loop().create_future()
        try:
            result = await self.rows[id]
        finally:
            del self.rows[id]
        if isinstance(result, Failed):
            raise self._error(result)
        return result.whole if result else None

    def close(self) -> None:
        self.account.write_off()
        for id in self.rows:
            self._end_row(id, None)
        ray.kill(self._actor)

    async def _talk(self) -> None:
        while True:
            await self._actor.receive.remote(await self._outbox.take())

    async def _listen(self) -> None:
        while True:
            for message in decode(await self._actor.send.remote()):
                if isinstance(message, Solved | Failed):
                    self._end_row(message.id, message)
                elif isinstance(message, Notice):
                    logger.warning("%s", message.text)
                elif isinstance(message, Claim | Release | Admit | Settle):
                    self.account.handle(message)
                if isinstance(message, Release):
                    self._on_reply()

    def _end_row(self, id: int, result: Solved | Failed | None) -> None:
        if (row := self.rows.get(id)) and not row.done():
            row.set_result(result)

    def _error(self, failed: Failed) -> ManywaysError:
        error = failed.error
        return error if isinstance(error, CapReached) else type(error)(f"On the node {self._node}: {error}")


class Pool:
    """One worker for each of the cluster's CPUs, but no more than there may be calls in flight."""

    def __init__(self, job: Job, roles: Roles) -> None:
        self._job, self._roles = job, roles
        self._size = max(1, min(int(ray.cluster_resources().get("CPU", 0)), job.concurrency))
        self._actors = ray.remote(num_cpus=1, max_concurrency=2, scheduling_strategy="SPREAD")(ManywaysWorker)
        self._buying: dict[str, asyncio.Event] = {}
        self._links: list[Link] = []
        self._keepers: list[asyncio.Task[None]] = []
        self._changed = asyncio.Event()
        self._error: Exception | None = None

    async def start(self) -> None:
        """Wait a while for all the workers, so that a node that is set up wrongly shows before any call."""
        self._keepers = [asyncio.create_task(self._keep_worker()) for _ in range(self._size)]
        await self._least_busy()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._until_ready(self._size), _PATIENCE)

    async def solve(self, question: Question) -> Decision:
        for _ in range(_TRIES):
            link = await self._least_busy()
            if decision := await link.solve(question):
                return decision
        raise ManywaysError(
            f"{_TRIES} Ray workers in turn were lost while answering {question.text[:60]!r}. Check the "
            "nodes' memory. Then run the same command again: stored replies are not paid for twice."
        )

    async def stop(self, timeout: float | None) -> None:
        """Let the replies that are on their way reach the store, then end the workers."""
        for link in self._links:
            link.account.freeze()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(gather(link.account.settled.wait() for link in self._links), timeout)
        finally:
            await cancel(self._keepers)

    async def _least_busy(self) -> Link:
        while self._error or not self._links:
            try:
                await asyncio.wait_for(self._until_ready(1), _PATIENCE)
            except TimeoutError:
                logger.warning("No Ray worker has started yet. `ray status` shows whether a CPU is free.")
        return min(self._links, key=lambda link: len(link.rows))

    async def _until_ready(self, count: int) -> None:
        while not self._error and len(self._links) < count:
            self._changed.clear()
            await self._changed.wait()
        if self._error:
            raise self._error

    async def _keep_worker(self) -> None:
        """Run a worker, and another whenever it is lost."""
        false_starts = 0
        while self._error is None:
            link = Link(self._roles, self._buying, self._actors.remote())
            try:
                await link.run(self._job, self._enlist)
            except RayError as error:
                false_starts = 0 if link in self._links else false_starts + 1
                if not false_starts:
                    logger.warning("A Ray worker was lost. Its questions are being sent again.")
                elif false_starts == _TRIES:
                    self._error = ManywaysError(
                        "Ray workers do not start. Install the same manyways on every node, in the "
                        f"environment that runs `ray start`. Ray says: {str(error).strip().splitlines()[-1]}"
                    )
            except Exception as error:
                self._error = error
            finally:
                if link in self._links:
                    self._links.remove(link)
                link.close()
        self._changed.set()

    def _enlist(self, link: Link) -> None:
        self._links.append(link)
        self._changed.set()
