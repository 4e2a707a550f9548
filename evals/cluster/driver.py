"""Answering on a Ray cluster. The driver keeps the file, the store and the limits; workers do the rest."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from manyways.core.concurrency import cancel, gather
from manyways.core.errors import InputError, ManywaysError
from manyways.core.task import Question
from manyways.evals.cluster.ledger import Ledger, refuse_embedded
from manyways.evals.cluster.worker import Worker
from manyways.models.dispatch.background import GRACE
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.ways.module import ModuleWay

logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT = 10.0
_PATIENCE = 30.0
_TRIES = 4  # of one question, and of starting one worker


@contextmanager
def connected(address: str, roles: Roles) -> Iterator[None]:
    """Join a running cluster. None is ever started here, and so no dashboard and no usage reporting."""
    refuse_embedded(roles.model())
    if find_spec("ray") is None:
        raise InputError('--ray needs Ray. In the folder of manyways, run: pip install ".[ray]"')
    import ray

    if (known := _latest_cluster() if address == "auto" else address) is not None:
        _check_reachable(known)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with redirect_stdout(sys.stderr):  # Ray prints the cluster's events, which would spoil --json
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError) as error:
            ray.shutdown()
            raise InputError(
                f"Cannot join the Ray cluster at {address}. Start one with `ray start --head`, and run this "
                f"command on one of its nodes, with the cluster's Ray version and token. Ray says: {error}"
            ) from None
        finally:
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would lose the replies in flight
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def spread(program: Program) -> Iterator[Program]:
    """Yield a copy of the program that answers on the connected cluster."""
    if own := [way.name for way in program.spec.ways_in_use if isinstance(way, ModuleWay)]:
        raise InputError(
            f"The way {own[0]!r} is a module of your own, and Ray's workers get only the program's JSON. "
            "Run it without Ray."
        )
    pooled, engine, timeout = _PooledProgram(program.spec, program.roles), program.roles.engine, None
    try:
        engine.run(pooled.start())
        yield pooled
    except KeyboardInterrupt:
        timeout = GRACE
        raise
    finally:
        engine.run(pooled.stop(timeout))


class _PooledProgram(Program):
    """Keeps a worker on each of the cluster's CPUs, but no more than there may be calls in flight."""

    async def start(self) -> None:
        """Wait a while for all the workers, so that a node that is set up wrongly shows before any call."""
        import ray

        self._ready: list[Ledger] = []
        self._changed = asyncio.Event()
        self._error: Exception | None = None
        # Ray's own retries are off: a lost worker's rows are asked again once its calls have been counted.
        actors = ray.remote(num_cpus=1, max_restarts=0, max_task_retries=0)(Worker)
        size = max(1, min(int(ray.cluster_resources().get("CPU", 0)), self.roles.engine.concurrency))
        self._keepers = [asyncio.create_task(self._keep_worker(actors)) for _ in range(size)]
        await self._least_busy()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._until_ready(size), _PATIENCE)

    async def solve(self, question: Question) -> Decision:
        """Ask the least busy worker, and another if that one is lost."""
        for _ in range(_TRIES):
            ledger = await self._least_busy()
            decision: Decision | None = await ledger.ask("solve", next(ledger.tickets), question)
            if decision:
                return decision
        raise ManywaysError(
            f"{_TRIES} Ray workers in turn were lost while answering {question.text[:60]!r}. Check the "
            "nodes' memory. Then run the same command again: stored replies are not paid for twice."
        )

    async def stop(self, timeout: float | None) -> None:
        """Let the replies that are on their way reach the store, then end the workers."""
        for ledger in self._ready:
            ledger.freeze()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(gather(ledger.idle.wait() for ledger in self._ready), timeout)
        finally:
            await cancel(self._keepers)

    async def _keep_worker(self, actors: Any) -> None:
        """Run a worker, and another whenever it is lost."""
        import ray
        from ray.exceptions import RayError

        failed_starts = 0
        while self._error is None:
            actor, ledger = actors.options(scheduling_strategy="SPREAD").remote(), Ledger(self.roles)
            try:
                await self._start(actor, ledger)
                failed_starts = 0
                with suppress(RayError):
                    await gather(
                        [_carry(actor.take.remote, ledger.deliver), _carry(ledger.take, actor.deliver.remote)]
                    )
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
                if ledger in self._ready:
                    self._ready.remove(ledger)
                ledger.revoke()
                ray.kill(actor)
        self._changed.set()

    async def _start(self, actor: Any, ledger: Ledger) -> None:
        roles, engine = self.roles, self.roles.engine
        refusal = await actor.start.remote(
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
            raise refusal
        self._ready.append(ledger)
        self._changed.set()

    async def _least_busy(self) -> Ledger:
        while self._error or not self._ready:
            try:
                await asyncio.wait_for(self._until_ready(1), _PATIENCE)
            except TimeoutError:
                logger.warning("No Ray worker has started yet. `ray status` shows whether a CPU is free.")
        return min(self._ready, key=lambda ledger: ledger.open_rows)

    async def _until_ready(self, count: int) -> None:
        while not self._error and len(self._ready) < count:
            self._changed.clear()
            await self._changed.wait()
        if self._error:
            raise self._error


async def _carry(take: Callable[[], Awaitable[Any]], deliver: Callable[[Any], Awaitable[Any]]) -> None:
    while True:
        await deliver(await take())


def _latest_cluster() -> str | None:
    """Return the address that `ray.init` documents `auto` to mean. That cluster may since have died."""
    folder = os.environ.get("RAY_TMPDIR") or (sys.platform == "linux" and os.environ.get("TMPDIR")) or "/tmp"
    file = Path(folder, "ray", "ray_current_cluster")
    return os.environ.get("RAY_ADDRESS") or (file.read_text().strip() if os.access(file, os.R_OK) else None)


def _check_reachable(address: str) -> None:
    """Refuse an address where nothing listens, since Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "/" in address:
        raise InputError(f"--ray takes auto, or the head node's HOST:PORT, not {address!r}.")
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. "
            "Start one with `ray start --head`, and give the address that it prints."
        ) from None
