"""Text, prices and tables, as the terminal shows them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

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


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Return a table with names on the left and figures on the right."""
    built = Table(
        title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    built.min_width = min(len(title), 60)  # else a title folds to the width of a few narrow columns
    for place, name in enumerate(header):
        built.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        built.add_row(*row)
    return built
