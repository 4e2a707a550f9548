"""Runs SQL over a question's table, in a locked, in-memory SQLite."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

from manyways.core.task import Grid
from manyways.sandbox import guest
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

# No leading zeros, so codes stay text; at most 18 digits, which SQLite holds exactly.
_NUMBER = re.compile(r"[-+−]?(?:(?:0|[1-9]\d{0,17}|[1-9]\d{0,2}(?:,\d{3}){1,5})(?:\.\d+)?|\.\d+)", re.ASCII)
_BLANKS = {"", "-", "–", "—", "?", "n/a", "na", "nan", "null"}
_START_SECONDS = 2
_LIMIT_ERRORS = {"time": TIMED_OUT, "memory": OUT_OF_MEMORY, "output": TOO_MUCH_OUTPUT}


@dataclass(frozen=True, slots=True)
class _SqlColumn:
    name: str
    type: str
    values: tuple[str | int | float | None, ...]


def sql_schema(grid: Grid) -> str:
    """Return the statement that creates the table `t`, for showing to a model."""
    return _create_table(_columns(grid))


def run_sql(code: str, grid: Grid | None, timeout: float) -> ExecutionResult:
    """Return the rows of the last query, one per line, with ` | ` between cells."""
    columns = _columns(grid) if grid else []
    request = {
        "code": code,
        "schema": _create_table(columns) if columns else None,
        "rows": list(zip(*(column.values for column in columns), strict=True)),
        "seconds": timeout,
        "memory": MAX_MEMORY // 4,
        "output": MAX_OUTPUT,
    }
    # SQLite's memory limit holds for a whole process, and one slow function call cannot be interrupted.
    try:
        worker = subprocess.run(
            [sys.executable, "-I", "-S", guest.script("run_sqlite")],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=MAX_STRETCH * timeout + _START_SECONDS,
            env={name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ},
        )
    except subprocess.TimeoutExpired:
        return TIMED_OUT
    if worker.returncode:
        reason = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return _LIMIT_ERRORS.get(reason, failed(reason or "SQLite crashed."))
    return produced(worker.stdout.decode(errors="replace"))


def _create_table(columns: list[_SqlColumn]) -> str:
    quoted = (('"' + column.name.replace('"', '""') + '"', column.type) for column in columns)
    return f"CREATE TABLE t ({', '.join(f'{name} {kind}' for name, kind in quoted)});"


def _columns(grid: Grid) -> list[_SqlColumn]:
    columns = []
    taken: set[str] = set()
    for at in range(max(map(len, (grid.header, *grid.rows)))):
        title = " ".join(_cell(grid.header, at).replace("\0", "").split()) or f"column_{at + 1}"
        name, copies = title, 1
        while name.lower() in taken:
            copies += 1
            name = f"{title}_{copies}"
        taken.add(name.lower())
        columns.append(_typed(name, [_cell(row, at) for row in grid.rows]))
    return columns


def _cell(row: tuple[str, ...], at: int) -> str:
    return row[at].strip().encode(errors="replace").decode() if at < len(row) else ""


def _typed(name: str, cells: list[str]) -> _SqlColumn:
    filled = [cell for cell in cells if cell.lower() not in _BLANKS]
    if not filled or not all(_NUMBER.fullmatch(cell) for cell in filled):
        return _SqlColumn(name, "TEXT", tuple(cell or None for cell in cells))
    kind, convert = ("REAL", float) if any("." in cell for cell in filled) else ("INTEGER", int)
    numbers = {cell: convert(cell.replace(",", "").replace("−", "-")) for cell in filled}
    return _SqlColumn(name, kind, tuple(numbers.get(cell) for cell in cells))
