"""There is one scorer: a compile's evidence, `manyways.evaluate` and the search agree."""

import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import manyways
from manyways.evals.evaluate import replayed
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import TrialParams
from manyways.optimizers.fitting.validation import CrossValidation
from support.server import Scripted
from support.tables import FAILED, ScriptedTable

LABELS = ("billing", "bugs", "sales")


def write_tickets(path, numbers):
    """Half of the tickets accept the next label too."""
    rows = (
        {"question": f"Ticket {n}", "answer": LABELS[n % 3], "aliases": [LABELS[(n + 1) % 3]] * (n % 2)}
        for n in numbers
    )
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def evidence_and_evaluation(served, reply, **options):
    served(lambda body: Scripted(reply(int(re.findall(r"Ticket (\d+)", str(body["messages"]))[-1]))))
    dev, test = write_tickets("dev.jsonl", range(12)), write_tickets("test.jsonl", range(100, 124))
    program = manyways.compile(
        dev,
        test=test,
        model="mock",
        method="cot",
        answer_type="label",
        track=False,
        progress=False,
        **options,
    )
    return program.evidence.methods[0], manyways.evaluate(program, test, progress=False)


def test_the_evidence_counts_accepted_answers_in_macro_f1_as_evaluate_does(served):
    def reply(n):
        return f"Answer: {LABELS[(n + (n % 4 > 0)) % 3]}"

    measured, result = evidence_and_evaluation(served, reply, metric="macro-f1")
    assert (measured.accuracy.value, result.score) == pytest.approx((0.75, 0.75))
    assert [measured.accuracy.low, measured.accuracy.high] == result.macro_f1_interval


def test_the_evidence_counts_unreadable_replies_against_coverage_as_evaluate_does(served):
    measured, result = evidence_and_evaluation(
        served, lambda n: f"Answer: {LABELS[n % 3]}" if n % 4 else "Hm."
    )
    assert (measured.coverage, measured.precision.value) == (result.coverage, result.precision) == (0.75, 1)
    assert (measured.tokens, measured.calls) == (result.tokens_per_question, result.calls_per_question)


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1"])
def test_the_searchs_arrays_give_the_score_of_an_evaluation(metric):
    source = ScriptedTable(
        ["cot"],
        lambda way, question, draw: draw.choice([*LABELS, "also right", None, FAILED]),
        grade=lambda found, question: found.key in (LABELS[question % 3], "also right"),
        gold_class=lambda question: LABELS[question % 3],
    )
    block = asyncio.run(replace(source.table(), metric=metric).filled())
    trial = CrossValidation(block, SearchSettings()).measure_alone(TrialParams("vote", 0, None, 1), "first")
    result = replayed(trial.policy, block)
    assert result.failures.lost
    assert trial.estimate() == result.score
    assert trial.accuracy == pytest.approx(result.score.value)
    assert (trial.tokens, trial.calls) == (result.tokens_per_question, result.calls_per_question)


@pytest.mark.parametrize(("typed", "meant"), [("agianst", "against"), ("answer_colum", "answer_column")])
def test_a_mistyped_keyword_fails_at_once_with_the_nearest_one(typed, meant):
    with pytest.raises(manyways.InputError, match=f"Did you mean '{meant}'"):
        manyways.evaluate("cot", [], **{typed: "x"})
