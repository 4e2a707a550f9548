"""Runs Python in pydantic-monty, an interpreter with no files, network or environment."""

import ast
import sys
import sysconfig
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from manyways.sandbox.python_source import PythonProgram, parse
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

# Modules that monty lacks, and our files that it imports in their place, as sandboxed code.
_STAND_INS = {
    "/calendar.py": "standin_small.py",
    "/dateutil/__init__.py": "__init__.py",
    "/dateutil/relativedelta.py": "standin_relativedelta.py",
    "/fractions.py": "standin_fractions.py",
    "/heapq.py": "standin_small.py",
    "/operator.py": "standin_small.py",
    "/string.py": "standin_small.py",
    "/_gaps.py": "standin_small.py",
}
_HIDING_HANDLERS = {"Exception", "BaseException", "ImportError", "ModuleNotFoundError", "AttributeError"}
_IGNORED_METHODS = {"__bool__", "__len__", "__format__"}


class _Printed:
    """Collects standard output, up to the cap."""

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
    from pydantic_monty import Monty, MontyCrashedError, MontyError

    printed = _Printed()
    try:
        # A worker starts in 3 ms, so each run has its own, and none is left behind.
        with (
            Monty(max_processes=1, request_timeout=MAX_STRETCH * timeout + 1, execution_clock=_CLOCK) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": timeout, "max_memory": MAX_MEMORY},
                os_policy={"sleep": "zero", "random_start": {"seed": 0}},
            ) as session,
        ):
            return _execute(session, _lower(program), printed)
    except MontyCrashedError as error:
        return TIMED_OUT if error.timed_out else failed(str(error))
    except MontyError as error:
        if printed.size > MAX_OUTPUT:
            return TOO_MUCH_OUTPUT
        caps = {"TimeoutError": TIMED_OUT, "MemoryError": OUT_OF_MEMORY}
        return caps.get(str(error).partition(":")[0], failed(str(error)))


def _execute(session: "MontySession", program: PythonProgram, printed: _Printed) -> ExecutionResult:
    # The closing None keeps a last expression from being sent to us.
    source = f"{program.source}\nNone"
    for step in ("import _gaps", source) if "_gaps." in source else (source,):
        session.feed_run(step, print_callback=printed, os=_serve_stand_ins)
    for expression in program.results:
        if printed.text.strip():
            break
        step = f"_value = {expression}"
        if expression.isidentifier():  # it may be assigned in a branch that was not taken
            step = f"try:\n    {step}\nexcept NameError:\n    _value = None"
        session.feed_run(f"{step}\nNone", print_callback=printed, os=_serve_stand_ins)
        if not printed.text.strip():
            session.feed_run("if _value is not None:\n    print(_value)", print_callback=printed)
    return produced(printed.text)


def _serve_stand_ins(*, name: str, args: tuple[Any, ...], **_: Any) -> Any:
    """Let monty read the stand-ins, and refuse every other request to the host."""
    from pydantic_monty import NOT_HANDLED

    if name != "Path.read_text":
        return NOT_HANDLED
    if (file := _STAND_INS.get(str(args[0]))) is None:
        raise FileNotFoundError(str(args[0]))
    return Path(__file__).with_name(file).read_text(encoding="utf-8")


def may_mislead(program: PythonProgram) -> bool:
    """Tell whether a gap in monty could give a wrong result here, where usually it gives an error."""
    tree = parse(program.source)
    return tree is not None and any(map(_hides_gaps, ast.walk(tree)))


def _lower(program: PythonProgram) -> PythonProgram:
    """Rewrite common Python that monty lacks into Python that it has."""
    if (tree := parse(program.source)) is None:
        return program
    try:
        return replace(program, source=ast.unparse(ast.fix_missing_locations(_Lowering().visit(tree))))
    except RecursionError:
        return program


def _hides_gaps(node: ast.AST) -> bool:
    match node:
        case ast.ExceptHandler(type=None):
            return True
        case ast.ExceptHandler(type=ast.expr() as caught):
            return any(
                isinstance(name, ast.Name) and name.id in _HIDING_HANDLERS for name in ast.walk(caught)
            )
        case ast.FunctionDef(name):
            return name in _IGNORED_METHODS
    return False


class _Lowering(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("next"), [ast.GeneratorExp() as items, *_]):  # monty makes a list of it
                node.args[0] = ast.Call(ast.Name("iter"), [items], [])
            case ast.Call(ast.Name("timedelta") | ast.Attribute(attr="timedelta")):
                node.func = ast.Attribute(ast.Name("_gaps"), "fractional_timedelta")
            case ast.Call(ast.Attribute(ast.Name("sys"), "setrecursionlimit")):
                return ast.Constant(None)
        return node

    def visit_Delete(self, node: ast.Delete) -> ast.stmt:
        match node.targets:
            case [ast.Subscript(owner, ast.Slice(step=None) as part)]:
                return ast.Assign([ast.Subscript(owner, part)], ast.List([]))
            case [ast.Subscript(owner, key)] if not isinstance(key, ast.Slice):
                return ast.Expr(ast.Call(ast.Attribute(owner, "pop"), [key], []))
        return node
