"""Finding out, with few ratings, whether the judge ranks right answers above wrong ones."""

import math
from dataclasses import replace
from statistics import fmean

from manyways.evals.table import Row, Table

# Only a question with both a right and a wrong answer tests the judge.
_FEWEST_TESTS = 4
_PROBE = 12
# The standard errors by which the judge must beat chance: on the probe, and then on all the tests.
_PROMISING, _PROVEN = 0.5, 1.645


async def try_judge(table: Table, *, every_reply: bool) -> tuple[Table | None, str | None]:
    """Test the judge on a filled table. Returns its block with the disputes rated, or a note on why not.

    One reply is rated for each distinct answer, unless `every_reply` is set.
    """
    answers = [row.answers() for row in table.block().rows]
    disputes = [n for n, distinct in enumerate(answers) if len(distinct) > 1]
    tests = [n for n in disputes if len(set(answers[n].values())) > 1]
    if len(tests) < _FEWEST_TESTS:
        reason = "too few dev questions had both a right and a wrong answer to test it"
        return None, f"The judge is not used: {reason}."

    for numbers, threshold in ((tests[:_PROBE], _PROMISING), (tests, _PROVEN)):
        await table.rate((n, way) for n in numbers for way in answers[n])
        results = [_concordance(table.rows[n], answers[n]) for n in numbers]
        if sum(results) <= threshold * math.sqrt(sum(each**2 for each in results)):
            return None, (
                f"The judge is not used: on {len(results)} dev questions it ranked a right answer above a "
                f"wrong one {(1 + fmean(results)) / 2:.0%} of the time, not clearly better than chance."
            )

    await table.rate((n, way) for n in disputes for way in answers[n])
    if every_reply:
        await table.rate(
            (n, way) for n in disputes for way in table.names if table.rows[n].cells[way].key is not None
        )
    rated = table.block(rated=True)
    return replace(rated, rows=tuple(row.with_shared_ratings() for row in rated.rows)), None


def _concordance(row: Row, answers: dict[str, float]) -> float:
    """Return from 1, if every better answer outscores every worse one, to -1. A tie counts 0."""
    scores = {way: row.ratings[way].score for way in answers}
    read = [(answers[way], score) for way, score in scores.items() if score is not None]
    return fmean([(a > b) - (a < b) for better, a in read for worse, b in read if better > worse] or [0])
