"""What every executor shares: the languages, the caps and the result of a run."""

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
"""Waiting for a core that other work holds is not counted, until a run has taken this many time limits."""

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_RUNS = min(_CORES, 16)
"""Programs that run at once. With more than one to a core, load would turn into time-outs."""


@dataclass(frozen=True, slots=True)
class ExecutionResult:
    """The text that holds a program's answer, or why there is none. Exactly one is set."""

    value: str | None
    error: str | None


def failed(reason: str) -> ExecutionResult:
    return ExecutionResult(None, reason[:500])


def produced(text: str) -> ExecutionResult:
    return ExecutionResult(text.strip(), None) if text.strip() else failed("The program gave no result.")


TIMED_OUT = failed("The program ran out of time.")
OUT_OF_MEMORY = failed("The program ran out of memory.")
TOO_MUCH_OUTPUT = failed("The program printed too much.")
