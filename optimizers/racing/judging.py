"""Finding out, with few ratings, whether the judge ranks right answers above wrong ones."""

import math
from collections.abc import Sequence
from statistics import fmean

from manyways.optimizers.fitting.table import Line, Table
from manyways.optimizers.racing.filling import Filler, Place
from manyways.programs.policies.base import Seen

# Only a question with both a right and a wrong answer tests the judge.
_FEWEST_TESTS = 4
_PROBE = 12
# The standard errors by which the judge must beat chance: on the probe, and then on all the tests.
_PROMISING, _PROVEN = 0.5, 1.645


async def try_judge(
    filler: Filler, questions: Sequence[int], table: Table, *, every_reply: bool
) -> tuple[Table | None, str | None]:
    """The table with its disputes rated if the judge earns that, else a note that says why not.

    One reply is rated for each distinct answer, unless `every_reply` is set.
    """
    answers = [line.answers() for line in table.lines]
    disputes = [n for n, distinct in enumerate(answers) if len(distinct) > 1]
    tests = [n for n in disputes if len(set(answers[n].values())) > 1]
    if len(tests) < _FEWEST_TESTS:
        return (
            None,
            "The judge is not used: too few dev questions had both a right and a wrong answer to test it.",
        )

    def places(numbers: Sequence[int]) -> list[Place]:
        return [(questions[n], way) for n in numbers for way in answers[n]]

    for numbers, bar in ((tests[:_PROBE], _PROMISING), (tests, _PROVEN)):
        await filler.rate(places(numbers))
        if filler.stopped:
            return None, None
        edges = [_edge(filler, questions[n], answers[n]) for n in numbers]
        if sum(edges) <= bar * math.sqrt(sum(edge**2 for edge in edges)):
            return None, (
                f"The judge is not used: on {len(edges)} dev questions it ranked a right answer above a "
                f"wrong one {(1 + fmean(edges)) / 2:.0%} of the time, not clearly better than chance."
            )

    await filler.rate(places(disputes))
    if every_reply:
        camps = ((n, ways) for n in disputes for ways in table.lines[n].seen.ways_by_answer().values())
        await filler.rate((questions[n], way) for n, ways in camps for way in ways)
    if filler.stopped:
        return None, None
    rated = await filler.table(questions, table.ways)
    return Table(rated.ways, tuple(map(_share_ratings, rated.lines))), None


def _edge(filler: Filler, question: int, answers: dict[str, bool]) -> float:
    """From 1, if every right answer outscores every wrong one, to -1. Ties and unreadable scores count 0."""
    scores = {way: filler.ratings[question, way].score for way in answers}
    right = [score for way, score in scores.items() if score is not None and answers[way]]
    wrong = [score for way, score in scores.items() if score is not None and not answers[way]]
    return fmean([(good > bad) - (good < bad) for good in right for bad in wrong] or [0])


def _share_ratings(line: Line) -> Line:
    """Let an answer's one rating stand in for its other replies, which a policy may meet first."""
    own = line.seen.ratings
    shared = {
        way: own.get(way, own[ways[0]])
        for ways in line.seen.ways_by_answer().values()
        if ways[0] in own
        for way in ways
    }
    return Line(Seen(line.seen.cells, shared), line.right)
