"""Time and peak memory of loading a large file in each format, or of streaming one to an answers file.

python -m benchmarks.loading [--rows N] [--formats csv,xlsx] [--stream]
"""

import argparse
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from manyways.data.answering import open_questions, write_answers
from manyways.data.loading import load

_FORMATS = "csv,tsv,json,jsonl,parquet,xlsx"
_WORDS = ("crates", "of", "pears", "each", "week", "sells", "half,", "the", "café", "buys", "three", "more")


def _write(path: Path, rows: int) -> None:
    """Distinct questions of about 240 characters, the mean length in GSM8K, with distinct text answers."""
    rng = random.Random(0)
    with write_answers(path, ("id", "question", "answer"), ()) as out:
        for n in range(rows):
            question = f"{n} {' '.join(rng.choices(_WORDS, k=45))}?"
            out.write({"id": f"q{n}", "question": question, "answer": f"crate {n}"}, ())


def _load(path: Path, rows: int) -> None:
    if len(load(path).examples) != rows:
        raise RuntimeError(f"{path} lost rows.")


def _stream(path: Path, rows: int) -> None:
    questions = open_questions(path)
    with write_answers(path.with_name("answers.csv"), questions.header, ["answer"]) as out:
        for record in questions:
            out.write(record.values, ["42"])
    if questions.count != rows:
        raise RuntimeError(f"{path} lost rows.")


def _timed(step: Callable[[Path, int], None], path: Path, rows: int) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    step(path, rows)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{wall:5.1f} s wall {cpu:5.1f} s CPU {peak / 1e6:4.0f} MB"


def _in_new_process(step: Callable[[Path, int], None], path: Path, rows: int) -> str:
    """So that the peak is this step's alone."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_timed, (step, path, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--formats", default=_FORMATS)
    parser.add_argument("--stream", action="store_true", help="measure streaming instead of loading")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.formats.split(","):
            path = Path(folder, f"questions.{name}")
            _in_new_process(_write, path, arguments.rows)
            step = _stream if arguments.stream else _load
            print(f"{name:8} {_in_new_process(step, path, arguments.rows)}", flush=True)


if __name__ == "__main__":
    main()
