"""Measures how many recorded results of model-written Python the sandboxes reproduce.

python -m benchmarks.execution RECORDED_FOLDER [--sample N] [--misses]
"""

import argparse
import gzip
import json
import os
import random
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from manyways.answers import extract, same
from manyways.core.intervals import wilson
from manyways.core.task import AnswerType
from manyways.sandbox import runner
from manyways.sandbox.bubblewrap.process import SWITCH
from manyways.sandbox.result import MAX_RUNS, ExecutionResult, failed

TARGET = 0.98

_READS_CLOCK = re.compile(r"\.(?:today|now|utcnow)\(|\btime\.time\(")

# The navigate programs call four functions that stood in their prompt, and so are not in the recording.
# As there, a direction other than these three means straight ahead.
_NAVIGATE_FUNCTIONS = """
def left_rotate(facing):
    return [-facing[1], facing[0]]
def right_rotate(facing):
    return [facing[1], -facing[0]]
def around_rotate(facing):
    return [-facing[0], -facing[1]]
def move_steps(position, facing, steps, direction=""):
    turns = {"left": left_rotate, "right": right_rotate, "backward": around_rotate}
    heading = turns.get(direction, list)(facing)
    return [at + steps * unit for at, unit in zip(position, heading)]
"""


@dataclass(frozen=True, slots=True)
class RecordedProgram:
    file: str
    code: str | None
    recorded: str
    kind: AnswerType

    def is_reproduced_by(self, result: ExecutionResult) -> bool:
        if result.value is None:
            return False
        answer = extract(result.value, self.kind)
        return result.value == self.recorded or (
            answer is not None and same(answer, self.recorded, self.kind)
        )


def read_candidates(folder: Path) -> Iterator[RecordedProgram]:
    """The Python candidates that have a text and a recorded answer, and do not read the clock."""
    for path in sorted(folder.glob("*python*.jsonl.gz")):
        name = path.name.removesuffix(".jsonl.gz")
        prelude = _NAVIGATE_FUNCTIONS if name.startswith("navigate") else ""
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                for entry in row["candidates"]:
                    text, answer = entry["text"], entry["answer"]
                    is_python = entry["format"].startswith("python")
                    if is_python and text and answer is not None and not _READS_CLOCK.search(text):
                        code = runner.find_code(text, "python")
                        yield RecordedProgram(name, code and prelude + code, answer, row["answer_type"])


def run_each(programs: Iterable[str | None]) -> dict[str | None, ExecutionResult]:
    distinct = sorted({program for program in programs if program})
    with ThreadPoolExecutor(MAX_RUNS) as pool:
        outcomes = pool.map(lambda program: runner.run(program, "python"), distinct)
        return {None: failed("The reply holds no code."), **dict(zip(distinct, outcomes, strict=True))}


def report(
    title: str, candidates: Sequence[RecordedProgram], outcomes: dict[str | None, ExecutionResult]
) -> list[RecordedProgram]:
    """Print the shares by file and in all, and return the candidates that were not reproduced."""
    hits = {candidate: candidate.is_reproduced_by(outcomes[candidate.code]) for candidate in set(candidates)}
    files = sorted({candidate.file for candidate in candidates})
    groups = {file: [candidate for candidate in candidates if candidate.file == file] for file in files}
    print(title)
    for name, group in {**groups, "all": list(candidates), "all, without repeats": list(hits)}.items():
        right = sum(hits[candidate] for candidate in group)
        share = wilson(right, len(group))
        print(
            f"  {name:34} {right:6} of {share.n:6}  {share.value:7.2%} ({share.low:.2%} to {share.high:.2%})"
        )
    return [candidate for candidate in candidates if not hits[candidate]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, help="run only this many candidates, drawn at random")
    parser.add_argument("--misses", action="store_true", help="show each program that is not reproduced")
    options = parser.parse_args()
    candidates = list(read_candidates(options.folder))
    if not candidates:
        parser.error(f"{options.folder} has no recorded Python candidates (*python*.jsonl.gz).")
    if options.sample:
        candidates = random.Random(0).sample(candidates, min(options.sample, len(candidates)))

    # Both passes are whole, because full Python also takes over some programs that monty would finish.
    passes = {"Both sandboxes": ""} if runner.full_python() else {}
    shares = []
    for title, switch in {**passes, "Default sandbox alone": "off"}.items():
        os.environ[SWITCH] = switch
        start = time.monotonic()
        outcomes = run_each(candidate.code for candidate in candidates)
        title = f"{title}: {len(outcomes) - 1} distinct programs in {time.monotonic() - start:.0f} s"
        misses = report(title, candidates, outcomes)
        shares.append(1 - len(misses) / len(candidates))
        for miss in dict.fromkeys(misses) if options.misses else ():
            print(f"--- recorded {miss.recorded!r}, got {outcomes[miss.code]}\n{miss.code}")
    if shares[0] < TARGET:
        raise SystemExit(f"Below the target of {TARGET:.0%}.")


if __name__ == "__main__":
    main()
