"""`manyways ui`: browse past compiles in MLflow."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import out
from manyways.core.errors import InputError, ManywaysError

if TYPE_CHECKING:
    from manyways.optimizers.tracking.store import TrackingStore

_HOST = "127.0.0.1"


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 5000,
) -> None:
    """Browse past compiles in MLflow: those in ./mlruns, or where MLFLOW_TRACKING_URI points.

    Example: manyways ui --port 5001
    """
    from manyways.optimizers.tracking.store import find_store

    store = find_store()
    if store.is_server:
        out.print(f"The runs are on a server with its own UI: {store.address}", soft_wrap=True)
        return
    if store.database and not store.database.exists():
        raise InputError(
            f"There is no MLflow store at {store.database} yet. Run `manyways demo` or `manyways compile` "
            "in this folder first, or set MLFLOW_TRACKING_URI."
        )
    port = _free_port(port)
    address = f"http://{_HOST}:{port}/{_latest_runs(store)}"
    with _start_server(store, port) as server, suppress(KeyboardInterrupt):
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                out.print(f"MLflow is at {address} (Ctrl-C stops it)", soft_wrap=True)
            if server.wait():
                raise ManywaysError("MLflow's server stopped. To see why, set MLFLOW_LOGGING_LEVEL=INFO.")
        finally:
            server.terminate()


def _latest_runs(store: "TrackingStore") -> str:
    """Return the page with the newest run. MLflow's own first page is about traces, and we record none."""
    with store.connect() as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        newest = client.search_runs(experiments, max_results=1)
    return f"#/experiments/{newest[0].info.experiment_id}/runs" if newest else ""


def _start_server(store: "TrackingStore", port: int) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port)]
    # The URI may hold a password, which a command line would show to other users.
    settings = {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    # MLflow's pages try features that a local store lacks, and each try prints a traceback.
    log = None if "MLFLOW_LOGGING_LEVEL" in os.environ else subprocess.DEVNULL
    return subprocess.Popen([*command, "--workers", "1"], env=os.environ | settings, stdout=log, stderr=log)


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((_HOST, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {wanted}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from error


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
