import pytest

from manyways.core.cells import Cell, Rating
from manyways.core.usage import Usage
from manyways.evals.metrics import QuestionScore
from manyways.evals.studies.analyses.replay import FilledTable, GradedCells
from manyways.programs.policies.base import Responses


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
            rows.append(GradedCells(f"q{number}", Responses(cells, ratings), lambda cell: cell.key == "R"))
        return FilledTable(tuple(rows[0].responses.cells), tuple(rows))

    return build


@pytest.fixture
def scores():
    """Scores from a string such as "10!": right, wrong, failed."""

    def build(written, prefix="q", tokens=30):
        truth = {"1": True, "0": False, "!": None}
        return [
            QuestionScore(f"{prefix}{n}", truth[sign], 1, tokens, sign == "1")
            for n, sign in enumerate(written)
        ]

    return build


@pytest.fixture
def column():
    """A table's column by its rows' names, with each interval and share as its value."""

    def read(table, name):
        values = {row[0]: row[table.columns.index(name)] for row in table.rows}
        values = {label: getattr(value, "gain", value) for label, value in values.items()}
        return {label: getattr(value, "value", value) for label, value in values.items()}

    return read
