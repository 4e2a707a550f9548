import pytest

from manyways.core.intervals import paired_gain, wilson
from manyways.core.task import Task
from manyways.evals.verdict import headline
from manyways.programs.evidence import Evidence, Measured
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import direct


def gain(lead):
    return paired_gain([lead > 0] * abs(lead), [lead < 0] * abs(lead))


def headline_of(leads, prices, **more):
    """`leads` and `prices` are the program's against chain of thought, sampling and the best model."""
    task, names = Task("Add.", "number"), ("cot", "self-consistency", "best-model")
    program = Measured(name="program", accuracy=wilson(30, 40), tokens=9, calls=1, cost=1.0, failed=0)
    baselines = [
        program.model_copy(update={"name": n, "cost": 1 / p}) for n, p in zip(names, prices, strict=False)
    ]
    gains = dict(zip(names, map(gain, leads), strict=False))
    evidence = Evidence(questions=40, methods=(program, *baselines), gains=gains, verdict="", **more)
    return headline(
        ProgramSpec(
            method="auto", task=task, ways=(direct(task),), policy=Vote(ways=("direct",)), evidence=evidence
        )
    )


@pytest.mark.parametrize(
    ("leads", "prices", "tone", "words"),
    [
        ((9, 9), (4, 1), "good", "Paid off"),
        ((9, 2), (4, 1), "good", "not clearly Self-Consistency"),
        ((9, -9), (4, 1), "bad", "worse than Self-Consistency"),
        ((5, 9), (0.45, 0.45), "plain", "or loss against chain of thought, at 0.45 times the cost"),
        ((-5, 0), (1, 1), "plain", "No clear gain"),
        ((-9, 9), (2, 1), "bad", "worse than chain of thought"),
        ((), (), "plain", "Not compared"),
        ((9, 9), (30, 8.2), "plain", "Beat Self-Consistency, at 8.2 times the cost"),
        ((9, 9, 9), (30, 8.2, 0.5), "good", "Paid off"),
        ((9, 9, 0), (9, 1, 0.4), "plain", "or loss against the best single model, at 0.4 times the cost"),
        ((9, 9, 0), (9, 1, 3), "plain", "No clear gain over the best single model, at 3 times the cost"),
        ((9, 9, 9), (30, 1, 8.2), "plain", "Beat the best single model, at 8.2 times the cost"),
        ((9, 2, 9), (30, 1, 8.2), "plain", "Beat the best single model, at 8.2 times the cost"),
        ((9, 9, -9), (9, 1, 0.1), "plain", "Worse than the best single model, at 0.1 times the cost"),
        ((9, 9, -9), (9, 1, 1), "bad", "Did not pay off: worse than the best single model"),
    ],
)
def test_only_a_gain_beyond_chance_at_no_higher_price_pays_off(leads, prices, tone, words):
    found = headline_of(leads, prices)
    assert found.tone == tone
    assert words in found.words


def test_a_check_that_mostly_failed_proves_nothing():
    assert headline_of((9, 9), (4, 1), sound=False) == ("bad", "Not a fair test: too many calls failed")
