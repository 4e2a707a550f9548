"""Finding out, with few ratings, whether the judge ranks right answers above wrong ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from manyways.optimizers.fitting.table import FilledRow, Table
from manyways.optimizers.racing.filling import CellId, PartialTable
from manyways.programs.policies.base import Responses

# Only a question with both a right and a wrong answer tests the judge.
_FEWEST_TESTS = 4
_PROBE = 12
# The standard errors by which the judge must beat chance: on the probe, and then on all the tests.
_PROMISING, _PROVEN = 0.5, 1.645


async def try_judge(
    paid: PartialTable, questions: Sequence[int], table: Table, *, every_reply: bool
) -> tuple[Table | None, str | None]:
    """Test the judge, and return the table with its disputes rated, or else a note that says why not.

    One reply is rated for each distinct answer, unless `every_reply` is set.
    """
    answers = [row.answers() for row in table.rows]
    disputes = [n for n, distinct in enumerate(answers) if len(distinct) > 1]
    tests = [n for n in disputes if len(set(answers[n].values())) > 1]
    if len(tests) < _FEWEST_TESTS:
        return (
            None,
            "The judge is not used: too few dev questions had both a right and a wrong answer to test it.",
        )

    def cell_ids(numbers: Sequence[int]) -> list[CellId]:
        return [(questions[n], way) for n in numbers for way in answers[n]]

    for numbers, threshold in ((tests[:_PROBE], _PROMISING), (tests, _PROVEN)):
        await paid.rate(cell_ids(numbers))
        if paid.stopped:
            return None, None
        results = [_concordance(paid, questions[n], answers[n]) for n in numbers]
        if sum(results) <= threshold * math.sqrt(sum(each**2 for each in results)):
            return None, (
                f"The judge is not used: on {len(results)} dev questions it ranked a right answer above a "
                f"wrong one {(1 + fmean(results)) / 2:.0%} of the time, not clearly better than chance."
            )

    await paid.rate(cell_ids(disputes))
    if every_reply:
        groups = ((n, ways) for n in disputes for ways in table.rows[n].responses.ways_by_answer().values())
        await paid.rate((questions[n], way) for n, ways in groups for way in ways)
    if paid.stopped:
        return None, None
    rated = await paid.table(questions, table.ways)
    return replace(rated, rows=tuple(map(_share_ratings, rated.rows))), None


def _concordance(paid: PartialTable, question: int, answers: dict[str, float]) -> float:
    """Return from 1, if every better answer outscores every worse one, to -1. A tie counts 0."""
    scores = {way: paid.ratings[question, way].score for way in answers}
    read = [(answers[way], score) for way, score in scores.items() if score is not None]
    return fmean([(a > b) - (a < b) for better, a in read for worse, b in read if better > worse] or [0])


def _share_ratings(row: FilledRow) -> FilledRow:
    """Let an answer's one rating stand in for its other replies, which a policy may meet first."""
    own = row.responses.ratings
    shared = {
        way: own.get(way, own[ways[0]])
        for ways in row.responses.ways_by_answer().values()
        if ways[0] in own
        for way in ways
    }
    return replace(row, responses=Responses(row.responses.cells, shared))
