"""Choose a sheet of an Excel workbook, and find its header."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.options import DataOptions
from manyways.data.readers.headers import HEADER_SEARCH_ROWS, Cells, HeaderRow, find_header, rows_below
from manyways.data.readers.rows import MAX_COLUMNS, FileLayout, RowSource, listed
from manyways.data.readers.workbook import Workbook


def open_xlsx(path: Path, options: DataOptions) -> RowSource:
    """Read the sheet that was asked for, or else the visible one that has questions."""
    with _reading(path):
        book = Workbook(path)
        headers = {title: _header(book, title, options) for title in _sheets(path, book, options.sheet)}
    title, header = _choose(path, {title: header for title, header in headers.items() if header})

    def read() -> Iterator[Cells]:
        with _reading(path):
            yield from book.rows(title)

    return rows_below(f"{path} (sheet {title!r})", header, read, FileLayout("xlsx", sheet=title))


def first_sheet(path: Path) -> list[Cells]:
    """Return every row of the first visible sheet, for a small table that may have no header."""
    with _reading(path):
        book = Workbook(path)
        return list(book.rows(book.visible[0]))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path} cannot be read as an xlsx workbook ({error}). Save it again as xlsx."
        ) from error


def _sheets(path: Path, book: Workbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return book.visible
    if titles := [title for title in book.parts if title.casefold() == wanted.casefold()]:
        return titles
    raise InputError(f"{path} has no sheet {wanted!r}. Use one of {listed(list(book.parts))}.")


def _header(book: Workbook, title: str, options: DataOptions) -> HeaderRow | None:
    top, stated_width = list(islice(book.rows(title), HEADER_SEARCH_ROWS)), book.stated_width(title)
    header = find_header(top, options.columns)
    if header is None:
        return None
    # Columns with no title still belong to the user. Formatting alone can make a sheet claim thousands.
    width = max(stated_width if stated_width <= MAX_COLUMNS // 10 else 0, *map(len, top))
    return replace(header, titles=header.titles + ("",) * (width - len(header.titles)))


def _choose(path: Path, headers: dict[str, HeaderRow]) -> tuple[str, HeaderRow]:
    if not headers:
        raise InputError(f"{path} is empty. Export it again.")
    # A sheet of notes may have a cell that says "Questions" or "Comment", but seldom one for the answers.
    best = max(header.score for header in headers.values())
    asked = {title: header for title, header in headers.items() if header.score > best / 2}
    full = {title: header for title, header in asked.items() if sum(map(bool, header.titles)) > 1}
    candidates = full or asked
    if len(candidates) > 1:
        raise InputError(
            f"{path} has questions on several sheets: {listed(list(candidates))}. Choose one with "
            f"{option('sheet')}."
        )
    return max((candidates or headers).items(), key=lambda item: len(item[1].titles))
