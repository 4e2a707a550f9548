"""Answering on a Ray cluster. The driver keeps the file, the store and the limits; workers do the rest."""

import logging
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from manyways.core.errors import InputError
from manyways.core.task import Question
from manyways.evals.cluster.leases import refuse_embedded
from manyways.evals.cluster.messages import ClusterJob
from manyways.models.dispatch.background import GRACE
from manyways.programs.lm.roles import Roles
from manyways.programs.options import WayOptions
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program

if TYPE_CHECKING:
    from manyways.evals.cluster.pool import WorkerPool

_CONNECT_TIMEOUT = 10.0


class ClusterReasoner(Program):
    """Stands in for a reasoner whose copies run on the workers."""

    def __init__(self, original: Program, pool: "WorkerPool") -> None:
        super().__init__(original.spec, original.roles)
        self._pool = pool

    async def solve(self, question: Question) -> Decision:
        return await self._pool.solve(question)


@contextmanager
def connected(address: str, roles: Roles) -> Iterator[None]:
    """Join a running cluster. None is ever started here, and so no dashboard and no usage reporting."""
    refuse_embedded(roles.model())
    if find_spec("ray") is None:
        raise InputError('--ray needs Ray. In the folder of manyways, run: pip install ".[ray]"')
    import ray

    _check_reachable(_running_cluster() if address == "auto" else address)
    with redirect_stdout(sys.stderr):  # Ray prints the cluster's events, which would spoil --json
        try:
            _join(address)
            yield
        finally:
            ray.shutdown()


@contextmanager
def spread(reasoner: Program, method: str = "", options: WayOptions | None = None) -> Iterator[Program]:
    """Run `reasoner` on the connected cluster. Unless it is a program, say how it was built."""
    from manyways.evals.cluster.pool import WorkerPool

    roles, engine = reasoner.roles, reasoner.roles.engine
    job = ClusterJob(
        method=reasoner.spec,
        solver=roles.model().name,
        judge=roles.judge,
        config=None if engine.config is None else str(engine.config.absolute()),
        concurrency=engine.concurrency,
        caps=engine.caps,
        seed=engine.seed,
    )
    pool, timeout = WorkerPool(job, roles), None
    try:
        engine.run(pool.start())
        yield ClusterReasoner(reasoner, pool)
    except KeyboardInterrupt:
        timeout = GRACE
        raise
    finally:
        engine.run(pool.stop(timeout))


def _join(address: str) -> None:
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}. Run this command on one of its nodes, with the "
            f"cluster's Ray version and token. Ray says: {error}"
        ) from None
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler would lose the replies in flight


def _running_cluster() -> str:
    """Return the address that Ray takes `auto` to mean. That cluster may since have died."""
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError(
            "No Ray cluster runs on this machine. Start one with `ray start --head`, or drop --ray."
        ) from None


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
