"""What every sandbox shares: the languages, the resource limits and the result of a run."""

import os
from dataclasses import dataclass
from typing import Literal

Language = Literal["python", "sql", "javascript", "r", "cpp", "java", "smt"]

MIB = 1024 * 1024
MAX_CODE = 4 * MIB
MAX_OUTPUT = MIB
MAX_MEMORY = 1024 * MIB
MAX_SCRATCH = 64 * MIB
MAX_TASKS = 64
"""Processes and threads together."""

MAX_STRETCH = 4
"""Time spent waiting for a busy CPU is free, up to a wall time of this multiple of the timeout."""

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_RUNS = min(_CORES, 16)
"""Programs that run at once. With more than one per core, they would time each other out."""


@dataclass(frozen=True, slots=True)
class ExecutionResult:
    """A program's output, or the reason that it has none. Exactly one of the two is set."""

    value: str | None
    error: str | None


def failed(reason: str) -> ExecutionResult:
    return ExecutionResult(None, reason[:500])


def produced(text: str) -> ExecutionResult:
    return ExecutionResult(text.strip(), None) if text.strip() else failed("The program gave no result.")


TIMED_OUT = failed("The program ran out of time.")
OUT_OF_MEMORY = failed("The program ran out of memory.")
TOO_MUCH_OUTPUT = failed("The program printed too much.")
