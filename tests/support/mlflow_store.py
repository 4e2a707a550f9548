"""An empty MLflow store for each test, without paying for its migrations each time."""

import functools
import tempfile
from pathlib import Path

from manyways.optimizers.tracking.store import TrackingStore


@functools.cache
def _empty_database() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mlflow.db")
        with TrackingStore.sqlite(path).connect():
            return path.read_bytes()


def new_store(path="mlruns/mlflow.db") -> str:
    """Put an empty store at `path`, and return its URI."""
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_empty_database())
    return f"sqlite:///{path}"
