"""`manyways ui`: browse past compiles in MLflow."""

import logging
import os
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import out
from manyways.core.errors import InputError

if TYPE_CHECKING:
    import socket

    from manyways.optimizers.tracking.store import Store


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 5000,
) -> None:
    """Browse past compiles in MLflow: those in ./mlruns, or where MLFLOW_TRACKING_URI points.

    Example: manyways ui --port 5001
    """
    import uvicorn

    from manyways.optimizers.tracking.store import find_store

    store = find_store()
    if store.kind in ("http", "https") or store.uri.startswith("databricks"):
        out.print(f"The runs are on a server with its own UI: {store.address}", soft_wrap=True)
        return
    if store.database and not store.database.exists():
        raise InputError(
            f"There is no MLflow store at {store.database} yet. Run `manyways demo` or `manyways compile` "
            "in this folder first, or set MLFLOW_TRACKING_URI."
        )
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        with store.explaining():
            page = _latest_runs(store.open())
            app = _mlflow_app(store)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        if "MLFLOW_LOGGING_LEVEL" not in os.environ:
            # MLflow's pages try features that a local store lacks, and each try would print a traceback.
            for name in ("mlflow", "uvicorn.error"):
                logging.getLogger(name).setLevel(logging.CRITICAL)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{page}"
        out.print(f"MLflow is at {address} (Ctrl-C stops it)", soft_wrap=True)
        uvicorn.Server(config).run([listener])


def _latest_runs(client: Any) -> str:
    """The page with the newest run. MLflow's own first page is about traces, and we record none."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    newest = client.search_runs(experiments, max_results=1)
    return f"#/experiments/{newest[0].info.experiment_id}/runs" if newest else ""


def _listen(port: int) -> "socket.socket":
    import socket

    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from error


def _mlflow_app(store: "Store") -> Any:
    """Served by this process, not by `mlflow ui`, so that no worker can outlive the command."""
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = str(store.database.parent) if store.database else "mlruns"
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    logging.getLogger("mlflow").setLevel(logging.WARNING)

    with warnings.catch_warnings(action="ignore"):  # deprecations inside MLflow, which a user cannot mend
        from mlflow.server.fastapi_app import app

    return app
