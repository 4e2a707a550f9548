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
from manyways.evals.cluster.leases import WorkerLeases
from manyways.evals.cluster.messages import (
    ClusterJob,
    ErrorResult,
    LeaseMessage,
    Outbox,
    ReleaseRequest,
    SolveRequest,
    SolveResult,
    WorkerNotice,
    decode,
)
from manyways.evals.cluster.worker import ClusterWorker
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision

logger = logging.getLogger(__name__)

_TRIES = 4  # of one question, and of starting one worker
_PATIENCE = 30.0


class WorkerActor:
    """The Ray actor. It has two threads, so that it can `receive` while `send` waits.

    It wraps the worker, since Ray would run a class with any coroutine on a single thread.
    """

    def __init__(self) -> None:
        self._worker = ClusterWorker()

    def start(self, release: str, job: str) -> str:
        return self._worker.start(release, job)

    def receive(self, batch: str) -> None:
        self._worker.receive(batch)

    def send(self) -> str:
        return self._worker.send()

    def node(self) -> str:
        return str(ray.util.get_node_ip_address())


class WorkerLink:
    """Exchanges messages with one worker."""

    def __init__(self, roles: Roles, actor: Any) -> None:
        self._actor, self._on_reply = actor, roles.on_reply
        self._outbox, self._ids, self._node = Outbox(), itertools.count(), ""
        self.leases = WorkerLeases(roles.engine, self._outbox.put)
        self.rows: dict[int, asyncio.Future[SolveResult | ErrorResult | None]] = {}

    async def run(self, job: ClusterJob, on_ready: Callable[["WorkerLink"], None]) -> None:
        """Start the worker and exchange messages with it, until an error: a `RayError` if it is lost."""
        self._node = await self._actor.node.remote()
        for refusal in decode(await self._actor.start.remote(version("manyways"), job.model_dump_json())):
            assert isinstance(refusal, ErrorResult)
            raise self._error(refusal)
        on_ready(self)
        await gather([self._send_batches(), self._receive_batches()])

    async def solve(self, question: Question) -> Decision | None:
        """Return the worker's decision, or None if the worker was lost first."""
        id = next(self._ids)
        self._outbox.put(SolveRequest(id, question))
        self.rows[id] = asyncio.get_running_loop().create_future()
        try:
            result = await self.rows[id]
        finally:
            del self.rows[id]
        if isinstance(result, ErrorResult):
            raise self._error(result)
        return result.decision if result else None

    def close(self) -> None:
        self.leases.revoke()
        for id in self.rows:
            self._end_row(id, None)
        ray.kill(self._actor)

    async def _send_batches(self) -> None:
        while True:
            await self._actor.receive.remote(await self._outbox.take())

    async def _receive_batches(self) -> None:
        while True:
            for message in decode(await self._actor.send.remote()):
                if isinstance(message, SolveResult | ErrorResult):
                    self._end_row(message.id, message)
                elif isinstance(message, WorkerNotice):
                    logger.warning("%s", message.text)
                elif isinstance(message, LeaseMessage):
                    self._lease(message)
                if isinstance(message, ReleaseRequest):
                    self._on_reply()

    def _lease(self, message: LeaseMessage) -> None:
        """Pass a message on. If it stops the job, the rows end, and the calls in flight still settle."""
        try:
            self.leases.handle(message)
        except ManywaysError as error:
            for id in self.rows:
                self._end_row(id, ErrorResult.of(id, error))

    def _end_row(self, id: int, result: SolveResult | ErrorResult | None) -> None:
        if (row := self.rows.get(id)) and not row.done():
            row.set_result(result)

    def _error(self, failed: ErrorResult) -> ManywaysError:
        error = failed.error
        return error if isinstance(error, CapReached) else type(error)(f"On the node {self._node}: {error}")


class WorkerPool:
    """Keeps a worker on each of the cluster's CPUs, but no more than there may be calls in flight."""

    def __init__(self, job: ClusterJob, roles: Roles) -> None:
        self._job, self._roles = job, roles
        self._size = max(1, min(int(ray.cluster_resources().get("CPU", 0)), job.concurrency))
        self._actors = ray.remote(num_cpus=1, max_concurrency=2, scheduling_strategy="SPREAD")(WorkerActor)
        self._links: list[WorkerLink] = []
        self._supervisors: list[asyncio.Task[None]] = []
        self._changed = asyncio.Event()
        self._error: Exception | None = None

    async def start(self) -> None:
        """Wait a while for all the workers, so that a node that is set up wrongly shows before any call."""
        self._supervisors = [asyncio.create_task(self._supervise()) for _ in range(self._size)]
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
            link.leases.freeze()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(gather(link.leases.settled.wait() for link in self._links), timeout)
        finally:
            await cancel(self._supervisors)

    async def _least_busy(self) -> WorkerLink:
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

    async def _supervise(self) -> None:
        """Run a worker, and another whenever it is lost."""
        failed_starts = 0
        while self._error is None:
            link = WorkerLink(self._roles, self._actors.remote())
            try:
                await link.run(self._job, self._add_link)
            except RayError as error:
                failed_starts = 0 if link in self._links else failed_starts + 1
                if not failed_starts:
                    logger.warning("A Ray worker was lost. Its questions are being sent again.")
                elif failed_starts == _TRIES:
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

    def _add_link(self, link: WorkerLink) -> None:
        self._links.append(link)
        self._changed.set()
