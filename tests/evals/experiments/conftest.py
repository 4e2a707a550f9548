import pytest

from manyways.core.cells import Cell, Rating, Tags
from manyways.core.errors import CallFailed
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.evaluate import Outcome
from manyways.evals.experiments.tables import joined
from manyways.evals.table import Row, Table


def _cell(answer):
    if answer == "!":
        return Cell("failed", None, None, Usage())
    key = None if answer == "-" else answer
    return Cell("answered" if key else "abstained", key, key, Usage(1, 10, 20))


@pytest.fixture
def filled():
    """A table from lines such as "R9 x2 -? !?": each way's answer and its score in tenths.

    R is the right answer, - is none, ! is a failed call, and ? is an unreadable score.
    The ways are called a, b, c and so on.
    """

    def build(*lines):
        rows = []
        for number, line in enumerate(lines):
            written = dict(zip("abcdefghij", line.split(), strict=False))
            cells = {way: _cell(text[0]) for way, text in written.items()}
            ratings = {
                way: Rating(None if text[1:] == "?" else int(text[1:]) / 10, Usage(1, 5, 0))
                for way, text in written.items()
                if text[1:]
            }
            rows.append(
                Row(Example(f"q{number}", Question({})), lambda cell: cell.key == "R", None, cells, ratings)
            )
        ways = tuple(Tags(way, way) for way in rows[0].cells)
        return Table(Task("Solve.", "text"), ways, tuple(rows)).block(rated=True)

    return build


@pytest.fixture
def scores():
    """An evaluation from a string such as "10!": right, wrong, failed."""

    def build(written, prefix="q", tokens=30, calls=1):
        return joined(
            Outcome(
                Example(f"{prefix}{n}", Question({})),
                None,
                float(sign == "1"),
                Usage(calls, 0, tokens, None),
                CallFailed("Down.") if sign == "!" else None,
            )
            for n, sign in enumerate(written)
        )

    return build


@pytest.fixture
def column():
    """A table's column by its rows' names, with each interval and share as its value."""

    def read(table, name):
        values = {row[0]: row[table.columns.index(name)] for row in table.rows}
        values = {label: getattr(value, "gain", value) for label, value in values.items()}
        return {label: getattr(value, "value", value) for label, value in values.items()}

    return read
