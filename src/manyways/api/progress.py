"""Progress on standard error: a bar on a terminal, one line in a notebook, and occasional lines in a log."""

import sys
import time
from collections.abc import Callable
from typing import Self, TypeVar

from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from manyways.core.display import PlainConsole
from manyways.core.text import visible
from manyways.models.engine import Engine

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 60


class Stages:
    """Counts one stage's replies or questions at a time."""

    def __init__(self, engine: Engine, *, shown: bool = True) -> None:
        self._engine, self._earlier_tokens = engine, engine.spent.tokens
        self._console = PlainConsole(stderr=True, quiet=not shown)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[status]}"),
            TimeElapsedColumn(),
            console=self._console,
            disable=not (shown and self._console.is_terminal),
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._in_notebook = shown and self._console.is_jupyter  # where Rich's bars would need ipywidgets
        self._bar: TaskID | None = None
        self._label, self._unit, self._done = "", "", 0
        self._total: int | None = None
        self._last_line = time.monotonic()

    def start(self, label: str, total: int | None = None, unit: str = "replies") -> None:
        self._finish()
        self._label, self._total, self._unit, self._done = label, total, unit, 0
        self._bar = self._bars.add_task(visible(label), total=total, status="")  # a bar makes its own Text
        if self._in_notebook:
            self._redraw()
        elif self._bars.disable:
            self.say(f"{label} ...")

    def advance(self) -> None:
        self._done += 1
        if not self._bars.disable and self._bar is not None:
            self._bars.update(self._bar, completed=self._done, status=self._status())
        elif self._in_notebook and time.monotonic() - self._last_line > 0.25:
            self._redraw()
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.say(f"{self._label}: {self._status()}")

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or self._in_notebook:
            self._finish()
        if not self._bars.disable:
            self._bars.stop()

    def _finish(self) -> None:
        if self._bar is not None:
            self._bars.update(self._bar, total=self._done or 1, completed=self._done or 1)
            if self._in_notebook:
                self._redraw(end="\n")

    def _redraw(self, end: str = "") -> None:
        self._last_line = time.monotonic()
        print(f"\r{visible(self._label)}: {self._status()}", end=end, file=sys.stderr, flush=True)

    def _status(self) -> str:
        of = "" if self._total is None else f" of {self._total:,}"
        tokens = self._engine.spent.tokens - self._earlier_tokens
        return f"{self._done:,}{of} {self._unit}, {tokens:,} new tokens"

    def say(self, line: str) -> None:
        """Print a line above the bars."""
        self._last_line = time.monotonic()
        self._console.print(line)

    def above(self, show: Callable[[T], None]) -> Callable[[T], None]:
        """Return `show` with the bars lifted while it runs, as they would draw over standard output."""

        def lifted(result: T) -> None:
            bars = self._bars.live
            bars.transient = True
            bars.stop()
            show(result)
            self._console.line(len(self._bars.tasks) - 1)  # the restart erases as many lines as it last drew
            bars.transient = False
            bars.start(refresh=True)

        return show if self._bars.disable else lifted
