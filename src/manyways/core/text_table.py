"""A table of results, which the terminal, Markdown, HTML and JSON all show from the same values."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.table import Table

from manyways.core.display import interval, mean_calls, money, percent
from manyways.core.intervals import Estimate, PairedGain

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")
_NARROWEST_NAME = 8


@dataclass(frozen=True, slots=True)
class Share:
    """A figure from 0 to 1 that is shown without an interval."""

    value: float


@dataclass(frozen=True, slots=True)
class Dollars:
    value: float


Value = str | int | float | Share | Dollars | Estimate | PairedGain | None
"""None where there is nothing to measure."""


@dataclass(frozen=True, slots=True)
class TextTable:
    """Rows of values under a title, with names in the first column and figures in the others.

    `console.print(table)` shows it in a terminal. Every format escapes the text, which may be a model's.
    """

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]
    note: str = ""

    @classmethod
    def of(cls, title: str, rows: Sequence[Mapping[str, Value]], note: str = "") -> Self:
        """Build a table from each row's values by column. A column that is None in every row is left out."""
        names = dict.fromkeys(name for row in rows for name in row)
        columns = tuple(name for name in names if any(row.get(name) is not None for row in rows))
        return cls(title, columns, tuple(tuple(map(row.get, columns)) for row in rows), note)

    def without(self, *columns: str) -> Self:
        """Return the table without these columns, such as those for which a terminal has no room."""
        kept = [place for place, name in enumerate(self.columns) if name not in columns]
        header, *rows = (tuple(row[place] for place in kept) for row in (self.columns, *self.rows))
        return replace(self, columns=tuple(map(str, header)), rows=tuple(rows))

    def written(self) -> list[list[str]]:
        """Return every value as text."""
        return [[_written(value) for value in row] for row in self.rows]

    def markdown(self) -> str:
        header, *rows = (map(markdown_text, row) for row in (self.columns, *self.written()))
        rule = ["---", *["---:"] * (len(self.columns) - 1)]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n\n".join(
            filter(None, [f"### {markdown_text(self.title)}", lines, markdown_text(self.note)])
        )

    def html(self, highlighted: int | None = None) -> str:
        """Return the table as HTML. The row with the number `highlighted` gets the class "ours"."""
        header = "".join(f"<th>{html.escape(name)}</th>" for name in self.columns)
        lines = [
            f"<h3>{html.escape(self.title)}</h3>",
            f'<div class="scroll"><table><thead><tr>{header}</tr></thead>',
        ]
        for number, (name, *figures) in enumerate(self.written()):
            opening = '<tr class="ours">' if number == highlighted else "<tr>"
            named = zip(map(html.escape, self.columns[1:]), map(html.escape, figures), strict=True)
            cells = "".join(f'<td data-name="{column}">{text}</td>' for column, text in named)
            lines.append(f"{opening}<th><bdi>{html.escape(name)}</bdi></th>{cells}</tr>")
        note = f'<p class="note">{html.escape(self.note)}</p>' if self.note else ""
        return "\n".join([*lines, f"</table></div>{note}"])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[str | Table]:
        table, rows = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True), self.written()
        columns = zip(self.columns, *rows, strict=True)
        widths = [max(cell_len(line) for text in column for line in text.split("\n")) for column in columns]
        if sum(widths) + 2 * len(widths) > options.max_width:
            table.padding, table.show_edge = 0, False
        # Rich narrows the columns that may wrap. While the figures fit, only the names should.
        figures_fit = sum(widths[1:]) + len(widths) + _NARROWEST_NAME <= options.max_width
        table.add_column(self.columns[0], overflow="fold")
        for name in self.columns[1:]:
            table.add_column(name, justify="right", overflow="fold", no_wrap=figures_fit)
        for row in rows:
            table.add_row(*row)
        yield from filter(None, [self.title, table, self.note])


def score_columns(heading: str, score: Estimate) -> dict[str, Value]:
    """Return the two columns of a score. They stay in a table even if no question was scored."""
    value, bounds = (percent(score.value), interval(score)) if score.n else ("-", "-")
    return {heading: value, "95% interval": bounds}


def spending_columns(calls: float, tokens: float, cost: float | None) -> dict[str, Value]:
    """Return the columns of what one question takes. Stored results may lack their calls, or their tokens."""
    return {
        "Cost": None if cost is None else Dollars(cost),
        "Tokens": round(tokens) if tokens or not calls else None,
        "Calls": mean_calls(calls) if calls or not tokens else None,
    }


def markdown_text(text: str) -> str:
    """Return a text on one line, with whatever Markdown would interpret escaped."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _written(value: Value) -> str:
    match value:
        case None:
            return "-"
        case Share():
            return percent(value.value)
        case Dollars():
            return money(value.value)
        case Estimate():
            return f"{value.value:.1%} ({100 * value.low:.0f} to {100 * value.high:.0f})"
        case PairedGain(gain=change, p_value=p_value):
            p = "p<0.001" if p_value < 0.001 else f"p={p_value:.3f}"
            return f"{100 * change.value:+.1f} ({100 * change.low:+.0f} to {100 * change.high:+.0f}), {p}"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.{0 if abs(value) >= 100 or not value else 1 if abs(value) >= 1 else 3}f}"
    return value
