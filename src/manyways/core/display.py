"""The console, and how prices, scores and long names are written for a reader."""

import math
from typing import Any

from rich.console import Console
from rich.text import Text

from manyways.core.intervals import Estimate
from manyways.core.text import visible


class PlainConsole(Console):
    """The console for all that we print. It obeys no markup, emoji code or control character in a string.

    Cells, replies and servers' errors are full of square brackets, and may hold a terminal's escapes.
    """

    def __init__(self, *, stderr: bool = False, quiet: bool = False) -> None:
        super().__init__(stderr=stderr, quiet=quiet, markup=False, highlight=False, emoji=False)

    def render_str(self, text: str, **options: Any) -> Text:
        """Escape a string. Rich calls this for each one that it prints or measures, in a table too."""
        return super().render_str(visible(text), **options)


def money(dollars: float | None) -> str:
    """Write a price in cents or, below ten of those, with three significant digits and no exponent."""
    if dollars is None:
        return "unknown"
    places = 2 if dollars >= 0.1 or dollars <= 0 else 2 - math.floor(math.log10(dollars))
    return f"${dollars:,.{places}f}"


def mean_calls(calls: float) -> str:
    """Write a mean number of calls. Below one it has two decimals, and a few never look like none."""
    return f"{calls:.1f}" if calls >= 1 else f"{calls:.2f}" if calls >= 0.005 else "<0.01" if calls else "0"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def interval(score: Estimate) -> str:
    return f"{score.low:.0%} to {score.high:.0%}"


def shorten(text: str, most: int) -> str:
    """Cut a text to one line of at most `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
