"""Counts the calls, CPU and memory of a default compile on Banking77 messages, on the tests' scripted server.

    PYTHONPATH=tests python -m benchmarks.frugal RECORDED_FOLDER [--labels N ...] [--seeds N]

Each scripted way gives GPT-4's recorded answer, but for a share of its own on which it errs at random. So the
calls are those of ways that fail differently, and the scores say nothing of any model.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from manyways.evals.recorded import RecordedQuestion, read_records
from support.routing import Router, write_rows
from support.server import ScriptedServer


def measure(records: list[RecordedQuestion], labels: int, seed: int) -> list[float]:
    """Compile in a process of its own, and return the figures in the order of the table's columns."""
    drawn = random.Random(seed).sample(records, len(records))
    # Beyond the table's size, a message comes again with a ticket number.
    texts = [
        (r.question.strip() + (f" #{n}" if n else ""), r)
        for n in range(1 + labels // len(drawn))
        for r in drawn
    ]
    rows = [{"text": text, "label": record.gold} for text, record in texts[:labels]]
    script = Router(answers={text: record.candidates[0].answer for text, record in texts}, least=0.0)
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(script) as server:
        data, config = write_rows(Path(folder, "rows.jsonl"), rows), server.config(Path(folder))
        line = f"compile {data} --config {config} --model mock --seed {seed} --no-track --no-store --json"
        command = [sys.executable, "-m", "manyways", *line.split()]
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            assert child.stdout
            printed, used = json.load(child.stdout), os.wait4(child.pid, 0)[2]
        size = Path(folder, "program.json").stat().st_size
    calls = printed["evidence"]["methods"][0]["calls"]
    return [len(server.requests), calls, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, size / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    records = read_records(options.folder / "banking77_gpt4_gpt35.jsonl.gz")
    print(
        "| Labels | Calls | Calls a test question | CPU s | Memory MB | File MB |\n|---|---|---|---|---|---|"
    )
    for labels in options.labels:
        runs = [measure(records, labels, seed) for seed in range(options.seeds)]
        calls, later, cpu, memory, size = map(fmean, zip(*runs, strict=True))
        print(
            f"| {labels:,} | {calls:,.0f} | {later:.2f} | {cpu:.0f} | {memory:,.0f} | {size:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
