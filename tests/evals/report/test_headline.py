import pytest

from manyways.core.intervals import paired_gain, wilson
from manyways.core.task import Task
from manyways.evals.report.compile_page import headline
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import Evidence, Measured, ProgramSpec
from manyways.programs.way import direct


def gain(lead):
    return paired_gain([lead > 0] * abs(lead), [lead < 0] * abs(lead))


@pytest.mark.parametrize(
    ("leads", "tone", "words"),
    [
        ((9, 9), "good", "Paid off"),
        ((9, 2), "good", "not clearly Self-Consistency"),
        ((9, -9), "bad", "worse than Self-Consistency"),
        ((5, 9), "plain", "No clear gain over chain of thought, but fewer tokens"),
        ((-5, 0), "plain", "No clear gain"),
        ((-9, 9), "bad", "worse than chain of thought"),
        ((), "plain", "Not compared"),
    ],
)
def test_only_a_gain_beyond_chance_counts(leads, tone, words):
    task = Task("Add.", "number")
    program = Measured(name="program", accuracy=wilson(30, 40), tokens=9, calls=1, cost=None, failed=0)
    cot = program.model_copy(update={"name": "cot", "tokens": 20})
    gains = dict(zip(("cot", "self-consistency"), map(gain, leads), strict=False))
    evidence = Evidence(questions=40, methods=(program, cot), gains=gains, verdict="")
    found = headline(
        ProgramSpec(
            method="auto", task=task, ways=(direct(task),), policy=Vote(ways=("direct",)), evidence=evidence
        )
    )
    assert found.tone == tone
    assert words in found.words
