"""A program whose questions are answered by a pool of Ray actors."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import RayError

from manyways.core.concurrency import cancel, gather
from manyways.core.errors import CapReached, ManywaysError
from manyways.core.task import Question
from manyways.evals.cluster.ledger import Ledger
from manyways.evals.cluster.worker import Worker
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program

logger = logging.getLogger(__name__)

_TRIES = 4  # of one question, and of starting one worker
_PATIENCE = 30.0
# Ray's own retries are off: the pool requeues a lost worker's rows, once the ledger has counted its calls.
_ACTOR = ray.remote(num_cpus=1, max_restarts=0, max_task_retries=0, scheduling_strategy="SPREAD")(Worker)


@dataclass(eq=False)
class _Member:
    actor: Any
    ledger: Ledger
    node: str = ""

    def located(self, error: ManywaysError) -> ManywaysError:
        return error if isinstance(error, CapReached) else type(error)(f"On the node {self.node}: {error}")


class PooledProgram(Program):
    """Keeps a worker on each of the cluster's CPUs, but no more than there may be calls in flight."""

    async def start(self) -> None:
        """Wait a while for all the workers, so that a node that is set up wrongly shows before any call."""
        self._ready: list[_Member] = []
        self._changed = asyncio.Event()
        self._error: Exception | None = None
        size = max(1, min(int(ray.cluster_resources().get("CPU", 0)), self.roles.engine.concurrency))
        self._keepers = [asyncio.create_task(self._keep_worker()) for _ in range(size)]
        await self._least_busy()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._until_ready(size), _PATIENCE)

    async def solve(self, question: Question) -> Decision:
        """Ask the least busy worker, and another if that one is lost."""
        for _ in range(_TRIES):
            member = await self._least_busy()
            if isinstance(result := await member.ledger.solve(question), ManywaysError):
                raise member.located(result)
            if result:
                return result
        raise ManywaysError(
            f"{_TRIES} Ray workers in turn were lost while answering {question.text[:60]!r}. Check the "
            "nodes' memory. Then run the same command again: stored replies are not paid for twice."
        )

    async def stop(self, timeout: float | None) -> None:
        """Let the replies that are on their way reach the store, then end the workers."""
        for member in self._ready:
            member.ledger.freeze()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(gather(member.ledger.idle.wait() for member in self._ready), timeout)
        finally:
            await cancel(self._keepers)

    async def _keep_worker(self) -> None:
        """Run a worker, and another whenever it is lost."""
        failed_starts = 0
        while self._error is None:
            member = _Member(_ACTOR.remote(), Ledger(self.roles))
            try:
                await self._start(member)
                failed_starts = 0
                with contextlib.suppress(RayError):
                    await gather([_serve_calls(member), _send_calls(member)])
                logger.warning("A Ray worker was lost. Its questions are being sent again.")
            except RayError as error:
                if (failed_starts := failed_starts + 1) == _TRIES:
                    self._error = ManywaysError(
                        "Ray workers do not start. Install the same manyways on every node, in the "
                        f"environment that runs `ray start`. Ray says: {str(error).strip().splitlines()[-1]}"
                    )
            except Exception as error:
                self._error = error
            finally:
                if member in self._ready:
                    self._ready.remove(member)
                member.ledger.revoke()
                ray.kill(member.actor)
        self._changed.set()

    async def _start(self, member: _Member) -> None:
        roles, engine = self.roles, self.roles.engine
        member.node = await member.actor.address.remote()
        refusal = await member.actor.start.remote(
            version("manyways"),
            self.dump_state(),
            roles.model().name,
            roles.judge,
            config=engine.config and str(engine.config.absolute()),
            concurrency=engine.concurrency,
            caps=engine.caps,
            seed=engine.seed,
        )
        if refusal:
            raise member.located(refusal)
        self._ready.append(member)
        self._changed.set()

    async def _least_busy(self) -> _Member:
        while self._error or not self._ready:
            try:
                await asyncio.wait_for(self._until_ready(1), _PATIENCE)
            except TimeoutError:
                logger.warning("No Ray worker has started yet. `ray status` shows whether a CPU is free.")
        return min(self._ready, key=lambda member: member.ledger.open_rows)

    async def _until_ready(self, count: int) -> None:
        while not self._error and len(self._ready) < count:
            self._changed.clear()
            await self._changed.wait()
        if self._error:
            raise self._error


async def _serve_calls(member: _Member) -> None:
    while True:
        for call in await member.actor.send.remote():
            member.ledger.serve(*call)


async def _send_calls(member: _Member) -> None:
    while True:
        await member.actor.receive.remote(await member.ledger.worker_calls.take())
