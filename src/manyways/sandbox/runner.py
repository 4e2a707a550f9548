"""Runs model-written code, always in a sandbox."""

import os
import sys
import threading
from functools import cache

from manyways.core.task import Grid
from manyways.sandbox.bubblewrap import process as bubblewrap
from manyways.sandbox.bubblewrap import toolchains
from manyways.sandbox.finder import find_code
from manyways.sandbox.monty import forked
from manyways.sandbox.monty import interpreter as monty
from manyways.sandbox.python_source import prepare
from manyways.sandbox.result import (
    MAX_CODE,
    MAX_RUNS,
    TIMED_OUT,
    TOO_MUCH_OUTPUT,
    ExecutionResult,
    Language,
    failed,
)
from manyways.sandbox.sql import run_sql, sql_schema

__all__ = [
    "ExecutionResult",
    "Language",
    "available",
    "find_code",
    "full_python",
    "run",
    "sql_schema",
    "why_unavailable",
]

_cores = threading.BoundedSemaphore(MAX_RUNS)
_probing = threading.Lock()
_monty_lost_its_threads = False


def _after_fork() -> None:
    """Replace the locks in a forked child, where the parent's threads that held them no longer exist."""
    global _cores, _probing, _monty_lost_its_threads
    _cores, _probing = threading.BoundedSemaphore(MAX_RUNS), threading.Lock()
    _monty_lost_its_threads = "pydantic_monty" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def run(code: str, language: Language, *, grid: Grid | None = None, timeout: float = 10) -> ExecutionResult:
    """Run a program and return its result. Bad code gives an `error`, and never raises.

    The call blocks and is thread-safe. Time spent waiting for a free core does not count against
    `timeout`. SQL sees `grid` as the table `t`; other languages ignore it.
    """
    if len(code) > MAX_CODE:
        return failed(f"The program is longer than {MAX_CODE:,} characters.")
    if reason := why_unavailable(language):
        return failed(reason)
    code = code.encode(errors="replace").decode()  # JSON replies can hold half a surrogate pair
    with _cores:
        try:
            if language == "python":
                return _run_python(code, timeout)
            if language == "sql":
                return run_sql(code, grid, timeout)
            return bubblewrap.run(toolchains.job(code, language), timeout)
        except OSError as error:
            return failed(f"The sandbox could not start: {error}")


def available(language: Language) -> bool:
    """Tell whether this machine has a working sandbox for the language."""
    return why_unavailable(language) is None


def full_python() -> bool:
    """Tell whether Python can use the whole standard library, pandas and sympy."""
    return _why_not_in_bubblewrap("python") is None


def why_unavailable(language: Language) -> str | None:
    """Return why the language cannot run here and how to fix that, or None if it can."""
    if language == "sql" or (language == "python" and monty.installed()):
        return None
    return _why_not_in_bubblewrap(language)


def _run_python(code: str, timeout: float) -> ExecutionResult:
    program = prepare(code)
    if monty.installed():
        result = (forked.run if _monty_lost_its_threads else monty.run)(program, timeout)
        # A feature that monty lacks can raise any error, so retry all but time and output limits.
        if result.error is None or result in (TIMED_OUT, TOO_MUCH_OUTPUT) or not full_python():
            return result
    return bubblewrap.run(toolchains.python_job(program), timeout)


def _why_not_in_bubblewrap(language: Language) -> str | None:
    if reason := bubblewrap.why_absent():
        return reason
    with _probing:
        return _probe(language)


@cache
def _probe(language: Language) -> str | None:
    """Run a small program, because bubblewrap is often installed but not permitted."""
    if reason := toolchains.why_absent(language):
        return reason
    code, expected = toolchains.PROBES[language]
    try:
        result = bubblewrap.run(toolchains.job(code, language), timeout=30)
    except OSError as error:
        result = failed(str(error))
    if result.value == expected:
        return None
    return (
        f"Could not run {language} in bubblewrap ({result.error or result.value}). "
        "It needs bubblewrap 0.7 or newer, with permission to create namespaces."
    )
