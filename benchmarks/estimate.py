"""Measures how close `--dry-run` comes to what the same command then spends, on the tests' scripted server.

    PYTHONPATH=tests python -m benchmarks.estimate

The scripted model's replies all have one length, so this checks the counting of calls and the use of stored
lengths. It says nothing of how a real model's lengths vary from way to way.
"""

import contextlib
import io
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from manyways.cli.app import invoke
from support.server import ScriptedServer
from support.world import World, write_sums

PROMPT_TOKENS, REPLY_TOKENS = 120, 600
COMPILE = "compile sums.jsonl --no-track --trials 10"
JOBS = (
    (40, COMPILE),
    (200, COMPILE),
    (40, f"{COMPILE} --method format-adapter"),
    (40, f"{COMPILE} --method auto-evolve"),
    (40, "eval adaptive-consistency sums.jsonl"),
    (40, "compare sums.jsonl --no-track --methods cot,self-consistency,format-adapter,auto-evolve"),
)


def run(line: str) -> Any:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        if invoke([*line.split(), "--model", "mock", "--json"]):
            raise SystemExit(err.getvalue())
    return json.loads(out.getvalue())


def ratios(questions: int, line: str) -> list[float]:
    """Return the estimate over the outcome, in the order of the table's columns."""
    write_sums("sums.jsonl", questions)
    assumed = run(f"{line} --dry-run")["forecast"]
    run(f"eval cot {write_sums('others.jsonl', 10, start=5000)}")
    measured = run(f"{line} --dry-run")["forecast"]
    spent = run(line)["spent"]
    finished = run(f"{line} --dry-run")["forecast"]
    costs = (each["cost"]["expected"] / spent["cost"] for each in (assumed, measured, finished))
    return [assumed["calls"]["expected"] / spent["calls"], *costs]


def main() -> None:
    print("| Job | Questions | Calls | Cost, empty store | Cost, 10 replies stored | Cost, finished |")
    print("|---|---|---|---|---|---|")
    for questions, line in JOBS:
        world = World(usual=0.85, usage=(PROMPT_TOKENS, REPLY_TOKENS))
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            ScriptedServer(world) as server,
        ):
            config = server.config(
                Path(folder), "mock", input_cost_per_token=1e-6, output_cost_per_token=4e-6
            )
            os.environ |= {"MANYWAYS_HOME": folder, "MANYWAYS_CONFIG": str(config)}
            figures = " | ".join(f"{ratio:.2f}" for ratio in ratios(questions, line))
        print(f"| `{line}` | {questions} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
