"""Starts the models and the HTTP server, and finishes open requests on shutdown."""

import socket
import sys
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from manyways.answers import answer_type_for
from manyways.core.errors import InputError
from manyways.programs.program import Program

_BACKLOG = 2048
_OPEN_FILES = 8192
_KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies keep theirs, so none reuses one that is closing


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Change --port or --host.") from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def base_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/v1" if ":" in host else f"http://{host}:{port}/v1"


def warm_up(program: Program) -> None:
    """Start the program's models without calling them, so that errors and slow loads precede any request."""
    spec, roles = program.spec, program.roles
    models = [roles.model(named=way.model) for way in spec.ways_in_use]
    if spec.policy.uses_judge:
        models.append(roles.model("judge", named=spec.judge.model))
    for model in models:
        for deployment in model.deployments:
            roles.engine.run(deployment.transport.open())
    answer_type_for(spec.task).key("x + 1")  # some answer types import a large library on first use


def new_server(app: FastAPI) -> uvicorn.Server:
    """Build a server that, on SIGTERM or Ctrl-C, finishes its open requests and re-raises the signal."""
    _allow_many_connections()
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    config.load()
    return uvicorn.Server(config)


def _allow_many_connections() -> None:
    """Raise the limit on open files. Each client and each call takes one, and macOS starts with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
