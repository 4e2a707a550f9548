"""What the evidence says of a program that settles some of its questions, or all, with no call."""

import asyncio
from dataclasses import replace

import pytest

from manyways.api.results import evaluation_json
from manyways.core.task import Task
from manyways.core.usage import Usage
from manyways.evals.report.tables import evidence_table
from manyways.evals.verdict import headline
from manyways.optimizers.evidence import run_test
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.base import Batch, Pick, Policy
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import direct
from support.tables import RIGHT, ScriptedTable, cell


class Deferring(Policy):
    """Takes the first way's answer if it has one, and else asks the second."""

    def step(self, responses):
        for way in self.ways:
            if way not in responses.cells:
                return Batch((way,))
            if responses.cells[way].key:
                break
        return Pick(way, 1.0)


def measured(policy, answers_freely=80, free_errors=4, model_errors=range(0, 1000, 2), questions=100):
    def answer(way, question, draw):
        question -= 1000
        if way != "classifier":
            return cell("2" if question in model_errors else RIGHT, cost=0.001)
        given = None if question >= answers_freely else "2" if question < free_errors else RIGHT
        return replace(cell(given), usage=Usage())

    table = ScriptedTable([], answer, questions).table(first=1000)
    test = run_test(policy, table, SearchSettings(), cot="cot", samples=(), classifier="classifier")
    return asyncio.run(test)


def headline_of(evidence):
    task = Task("Add.", "number")
    way, policy = direct(task), Vote(ways=("direct",))
    return headline(ProgramSpec(method="auto", task=task, ways=(way,), policy=policy, evidence=evidence))


DEFERRING = Deferring(ways=("classifier", "cot"))


def test_the_share_settled_with_no_call_comes_with_its_accuracy():
    comparison, evidence = measured(DEFERRING)
    assert (
        "It settled 80 of the 100 (80%) with no call, and got 95% of those right (95% interval 88% to 98%)."
        in evidence.verdict
    )
    assert "at 0.2 times the cost" in evidence.verdict
    assert [(each.name, each.no_call_share) for each in evidence.methods] == [
        ("program", 0.8),
        ("cot", 0),
        ("classifier", 0.8),
    ]
    written = evaluation_json(comparison.entries[0].evaluation)["no_call"]
    assert (written["questions"], written["share"], written["accuracy"]) == (80, 0.8, 0.95)


def test_a_free_baseline_has_no_ratio_of_prices():
    verdict = measured(DEFERRING)[1].verdict
    assert "10.0 points above the classifier alone (+3.4 to +16.2, p = 0.002)." in verdict


def test_a_program_that_is_the_classifier_is_not_compared_with_itself():
    evidence = measured(Vote(ways=("classifier",)), answers_freely=100)[1]
    assert "the program, which is the classifier alone, got 96% right" in evidence.verdict
    assert evidence.verdict.endswith("It settled all of them with no call.")
    assert [each.name for each in evidence.methods] == ["program", "cot"]
    assert "times" not in evidence.verdict
    assert headline_of(evidence) == ("good", "Paid off: beat chain of thought, with no call")


def test_a_few_calls_never_look_like_none():
    evidence = measured(DEFERRING, answers_freely=299, questions=300)[1]
    assert "at under a hundredth of the cost" in evidence.verdict
    table = evidence_table(evidence)
    assert [row[table.columns.index("Calls")] for row in table.written()] == ["<0.01", "1.0", "0"]


@pytest.mark.parametrize(
    ("policy", "world", "words"),
    [
        (DEFERRING, {"answers_freely": 98}, "Beat chain of thought, but not clearly the classifier alone"),
        (Vote(ways=("a",)), {"answers_freely": 100}, "Did not pay off: worse than the classifier alone"),
        (
            Vote(ways=("classifier",)),
            {"answers_freely": 100, "free_errors": 30, "model_errors": ()},
            "Worse than chain of thought, with no call",
        ),
    ],
)
def test_the_headline_weighs_the_free_classifier(policy, world, words):
    assert headline_of(measured(policy, **world)[1]).words == words
