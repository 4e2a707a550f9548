"""Measures what it costs to record a search in a new SQLite store.

python -m benchmarks.tracking [--trials 500]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from manyways.optimizers.fitting.results import Trial
from manyways.optimizers.tracking.runs import prepare, track


@contextmanager
def timed(label: str) -> Iterator[None]:
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    print(f"{label}: {time.process_time() - cpu:.1f} s of CPU, {time.perf_counter() - wall:.1f} s in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    count = parser.parse_args().trials
    trials = [
        Trial(
            n,
            {"format_set_size": n % 8, "refine_depth": n % 3, "selector": "vote"},
            ("cot",),
            0.5,
            n,
            2,
            0.01,
        )
        for n in range(count)
    ]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        with timed("import MLflow and create the store"):
            prepare()
        with timed(f"record {count} trials"):
            track(name="benchmark", params={}, metrics={}, trials=trials, artifacts={"program.json": "{}"})


if __name__ == "__main__":
    main()
