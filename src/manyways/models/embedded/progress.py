"""Shows the slow steps of a first start on standard error, and lets another thread cancel them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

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
        with self._bar(title) if self._console.is_terminal else self._lines(title) as show:

            def report(share: float) -> None:
                self.check()
                show(share)

            yield report

    @contextmanager
    def _bar(self, title: str) -> Iterator[OnProgress]:
        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task(title, total=1)
            yield lambda share: bar.update(task, completed=share)
            bar.update(task, completed=1)

    @contextmanager
    def _lines(self, title: str) -> Iterator[OnProgress]:
        quarters = 0

        def show(share: float) -> None:
            nonlocal quarters
            if int(share * 4) > quarters:
                quarters = int(share * 4)
                self.say(f"{title}: {quarters * 25}%")

        self.say(title)
        yield show
