"""Shows the slow steps of a first start on standard error, and lets another thread cancel them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.markup import escape
from rich.progress import Progress

from manyways.core.display import PlainConsole
from manyways.core.errors import ModelError

OnProgress = Callable[[float], None]
"""Takes the share of a step that is done, from 0 to 1."""


class Startup:
    """The progress of one start, and the switch that cancels it."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._console = PlainConsole(stderr=True)

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise ModelError("The embedded model was stopped before it was ready.")

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    @contextmanager
    def step(self, title: str) -> Iterator[OnProgress]:
        """Show a bar on a terminal, and elsewhere a line for each quarter."""
        bar = Progress(console=self._console, redirect_stdout=False, redirect_stderr=False)
        task, quarters = bar.add_task(escape(title), total=1), 0

        def report(share: float) -> None:
            nonlocal quarters
            self.check()
            bar.update(task, completed=share)
            if int(share * 4) > quarters and not self._console.is_terminal:
                quarters = int(share * 4)
                self.say(f"{title}: {quarters * 25}%")

        if not self._console.is_terminal:
            self.say(title)
        with bar if self._console.is_terminal else nullcontext():
            yield report
            bar.update(task, completed=1)
