"""Measures what it costs to record a search in a new SQLite store.

python -m benchmarks.tracking [--trials 500]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.tracking import RunRecord, prepare, track
from manyways.programs.policies.point import ParamValue, Point
from manyways.programs.policies.vote import Vote


@contextmanager
def timed(label: str) -> Iterator[None]:
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    print(f"{label}: {time.process_time() - cpu:.1f} s of CPU, {time.perf_counter() - wall:.1f} s in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    count = parser.parse_args().trials
    params: dict[str, ParamValue] = {"format_set_size": 4, "refine_depth": 2, "selector": "vote"}
    trials = tuple(
        Point(params=params, policy=Vote(ways=("cot",)), accuracy=0.5, tokens=n, calls=2, cost=0.01)
        for n in range(count)
    )
    front = trials[:20]
    fit = Fit(trials, front, front[0], None, 100, (), {})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        with timed("import MLflow and create the store"):
            prepare()
        with timed(f"record {count} trials, with a front of {len(front)}"):
            assert track(RunRecord("benchmark", artifacts={"program.json": "{}"}, fit=fit))


if __name__ == "__main__":
    main()
