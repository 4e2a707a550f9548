"""Find the header near the top of a CSV file or a sheet, and read the rows below it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from manyways.core.errors import InputError
from manyways.data.names import header_score
from manyways.data.options import Columns
from manyways.data.readers.rows import FileHeader, FileLayout, RowSource, SourceRow, check_width
from manyways.data.readers.values import as_text, is_prose

HEADER_SEARCH_ROWS = 50
Cells = Sequence[Any]

_NO_CONTENT = re.compile(r"\s*+(?:```|:?-{3,}:?)?\s*")


@dataclass(frozen=True, slots=True)
class HeaderRow:
    """The row that names the columns. In a file without one, `number` is 0 and the titles are blank."""

    number: int
    titles: tuple[str, ...]
    score: int = 0
    """Zero if no cell names a question column, in which case the row was picked for its width."""


def find_header(top: Sequence[Cells], columns: Columns) -> HeaderRow | None:
    """Pick the row that looks most like a header, skipping any titles and notes above it."""
    if (columns.question or "").isdecimal():
        return _header_if_any(top, columns)
    texts = [tuple(map(as_text, cells)) for cells in top]
    found = [HeaderRow(n, row, header_score(row, columns)) for n, row in enumerate(texts, 1) if _filled(row)]
    if named := [row for row in found if row.score and not _is_data(row, found, columns)]:
        return max(named, key=lambda row: (row.score, _filled(row.titles) > 1))
    widest = max((_filled(row.titles) for row in found), default=0)
    first = next((row for row in found if 2 * _filled(row.titles) > widest), None)
    if first and any(map(is_prose, first.titles)):
        return HeaderRow(0, ("",) * len(first.titles))
    return first and replace(first, score=0)


def _header_if_any(top: Sequence[Cells], columns: Columns) -> HeaderRow | None:
    """Find the header where the question's column is given as a number, which any row may hold as a value."""
    header = find_header(top, Columns())
    if header is None or (header.score and not any(map(is_prose, header.titles))):
        return header
    is_numbered = all(title.isdecimal() or not title for title in header.titles)  # as pandas names columns
    is_header = is_numbered and columns.question in header.titles
    return header if is_header else HeaderRow(0, ("",) * len(header.titles))


def rows_below(
    name: str, header: HeaderRow, read: Callable[[], Iterator[Cells]], layout: FileLayout
) -> RowSource:
    """Name the cells of each row below the header. `read` streams every row of the sheet, from the first."""
    check_width(name, len(header.titles))
    names = _distinct(header.titles)
    width = max((n for n, title in enumerate(header.titles, 1) if title.strip()), default=len(names))

    blank = dict.fromkeys(names)

    def rows() -> Iterator[SourceRow]:
        last = header.number
        for number, cells in enumerate(read(), 1):
            if number <= header.number or not cells:
                continue
            if layout.sheet or len(names) == 1:  # between rows of several values, an empty line is no row
                yield from (SourceRow(empty, blank, True) for empty in range(last + 1, number))
            last, is_filler = number, _is_filler(cells, header)
            if is_filler and _is_markdown(cells, layout):
                continue
            if (
                not is_filler
                and len(cells) > len(names)
                and any(as_text(cell).strip() for cell in cells[width:])
            ):
                above = f"the header in row {header.number}" if header.number else "the first row"
                fix = f"Put quotes around values that hold {layout.separator!r}." if layout.separator else ""
                raise InputError(
                    f"{name}, row {number}: there are {len(cells)} values, but {above} has {len(names)}. "
                    f"{fix or 'Give each column a name.'}"
                )
            yield SourceRow(number, dict(zip_longest(names, cells[: len(names)])), is_filler)

    titles = header.titles if header.number else ()
    return RowSource(name, FileHeader(names, titles, replace(layout, header_row=header.number)), rows)


def _is_data(row: HeaderRow, rows: Sequence[HeaderRow], columns: Columns) -> bool:
    """Tell whether a row is data that happens to have a cell such as "text", and not a header.

    It is if the other rows have no sentences in that cell's column, and either the cell follows a sentence
    or its column repeats it, as a column of ticket types repeats "Question".
    """
    others = [other.titles for other in rows if other is not row and len(other.titles) == len(row.titles)]
    with_prose = {n for titles in others for n, text in enumerate(titles) if is_prose(text)}
    named = {n for n, title in enumerate(row.titles) if header_score([title], columns)}
    recurs = any(titles[n] == row.titles[n] for titles in others if titles != row.titles for n in named)
    prose = [n for n in with_prose if is_prose(row.titles[n]) and (recurs or n < min(named))]
    return not named & with_prose and bool(prose)


def _filled(texts: Sequence[str]) -> int:
    return sum(bool(text.strip()) for text in texts)


def _is_filler(cells: Cells, header: HeaderRow) -> bool:
    """Recognise an empty row, a Markdown fence or rule, or the header again where two files were joined."""
    for cell in cells:
        if not _NO_CONTENT.fullmatch(as_text(cell)):
            return tuple(cells) == header.titles
    return True


def _is_markdown(filler: Cells, layout: FileLayout) -> bool:
    """Tell whether a filler row is the fence around a Markdown table, or the rule under its header."""
    text = "".join(map(as_text, filler))
    return text.strip() == "```" or (layout.separator == "|" and "---" in text)


def _distinct(titles: Sequence[str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = title if title.strip() else f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return tuple(names)
