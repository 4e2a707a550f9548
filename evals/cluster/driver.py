"""Answering on a Ray cluster. The driver keeps the file, the store and the limits; workers do the rest."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from manyways.core.errors import InputError
from manyways.evals.cluster.ledger import refuse_embedded
from manyways.models.dispatch.background import GRACE
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.ways.module import ModuleWay

_CONNECT_TIMEOUT = 10.0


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
    from manyways.evals.cluster.pool import PooledProgram

    pooled, engine, timeout = PooledProgram(program.spec, program.roles), program.roles.engine, None
    try:
        engine.run(pooled.start())
        yield pooled
    except KeyboardInterrupt:
        timeout = GRACE
        raise
    finally:
        engine.run(pooled.stop(timeout))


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
