"""Prices and tables, as the terminal shows them."""

import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table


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
