"""Runs Python in pydantic-monty, an interpreter with no files, network or environment."""

import re
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from manyways.sandbox.monty.guards import Unsupported, guarded
from manyways.sandbox.python_source import PythonProgram
from manyways.sandbox.result import (
    MAX_MEMORY,
    MAX_OUTPUT,
    MAX_STRETCH,
    OUT_OF_MEMORY,
    TIMED_OUT,
    TOO_MUCH_OUTPUT,
    ExecutionResult,
    failed,
    produced,
)

if TYPE_CHECKING:
    from pydantic_monty import MontySession

# Monty finds its worker through sysconfig, whose first use is not thread-safe in Python 3.11.
sysconfig.get_config_vars()

_CLOCK: Literal["cpu", "wall"] = "cpu" if sys.platform == "linux" else "wall"
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")

# Modules that monty lacks, and our files that it imports in their place, as sandboxed code.
_STAND_INS = {
    "/calendar.py": "standin_small.py",
    "/dateutil/__init__.py": "__init__.py",
    "/dateutil/relativedelta.py": "standin_relativedelta.py",
    "/fractions.py": "standin_fractions.py",
    "/heapq.py": "standin_small.py",
    "/operator.py": "standin_small.py",
    "/string.py": "standin_small.py",
    "/_gaps.py": "standin_builtins.py",
    "/_re.py": "standin_re.py",
}


class _Printed:
    """Collects standard output, up to the limit."""

    def __init__(self) -> None:
        self.text = ""
        self.size = 0

    def __call__(self, stream: str, text: str) -> None:
        self.size += len(text)
        if self.size > MAX_OUTPUT:
            raise OverflowError
        if stream == "stdout":
            self.text += text


@cache
def installed() -> bool:
    from pydantic_monty import Monty, MontyError

    try:
        with Monty():
            return True
    except (OSError, RuntimeError, MontyError):
        return False


def run(program: PythonProgram, timeout: float) -> ExecutionResult:
    """Return the result that CPython would give, or else an error."""
    from pydantic_monty import Monty, MontyCrashedError, MontyError

    try:
        steps = guarded(program.source)
    except Unsupported as error:
        return failed(str(error))
    printed = _Printed()
    try:
        # A worker starts in 3 ms, so each run has its own, and none is left behind.
        with (
            Monty(max_processes=1, request_timeout=MAX_STRETCH * timeout + 1, execution_clock=_CLOCK) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": timeout, "max_memory": MAX_MEMORY},
                os_policy={"sleep": "zero", "random_start": {"seed": 0}},
                assert_message_annotations=False,
            ) as session,
        ):
            return _execute(session, steps, program.results, printed)
    except MontyCrashedError as error:
        return TIMED_OUT if error.timed_out else failed(str(error))
    except MontyError as error:
        if printed.size > MAX_OUTPUT:
            return TOO_MUCH_OUTPUT
        limits = {"TimeoutError": TIMED_OUT, "MemoryError": OUT_OF_MEMORY}
        return limits.get(str(error).partition(":")[0], failed(str(error)))


def _execute(
    session: "MontySession", steps: Sequence[str], results: Sequence[str], printed: _Printed
) -> ExecutionResult:
    def feed(step: str) -> None:
        # The closing None keeps a last expression from being sent to us.
        session.feed_run(f"{step}\nNone", print_callback=printed, os=_serve_stand_ins)

    for step in steps:
        feed(step)
    for expression in results:
        if printed.text.strip():
            break
        step = f"_value = {expression}"
        if expression.isidentifier():  # it may be assigned in a branch that was not taken
            step = f"try:\n    {step}\nexcept NameError:\n    _value = None"
        feed(step)
        if not printed.text.strip():
            feed("if _value is not None:\n    print(_gaps.all_ordered(_value))")
    if _ADDRESS.search(printed.text):
        return failed("The program printed an object's address, not its value.")
    return produced(printed.text)


def _serve_stand_ins(*, name: str, args: tuple[Any, ...], **_: Any) -> Any:
    """Let monty read the stand-ins, and refuse every other request to the host."""
    from pydantic_monty import NOT_HANDLED

    if name != "Path.read_text":
        return NOT_HANDLED
    if (file := _STAND_INS.get(str(args[0]))) is None:
        raise FileNotFoundError(str(args[0]))
    return Path(__file__).with_name(file).read_text(encoding="utf-8")
