"""A question that a program cannot answer counts against it, and an outage gives no verdict."""

import csv
import json
import re
from pathlib import Path

import dspy
import pytest

import manyways
from support.server import Scripted

UNANSWERABLE = {
    "too long": Scripted("maximum context length exceeded", status=400),
    "empty": Scripted(""),
    "filtered": Scripted("", finish_reason="content_filter"),
    "rejected": Scripted("The input has a character that is not allowed.", status=422),
}
OUTAGE = Scripted("Bad gateway", status=502)
ROWS = [{"question": f"What is {n} plus 0?", "answer": str(n)} for n in range(40)]


class Model:
    """Is right, but fails on the questions in `failing` unless its prompt says to be brief."""

    def __init__(self):
        self.failure, self.failing = None, [n for n in range(40) if n % 5 > 2]

    def __call__(self, body):
        prompt = json.dumps(body["messages"])
        n = int(re.search(r"(\d+) plus 0", prompt)[1])
        if self.failure and n in self.failing and "Be brief" not in prompt:
            return self.failure
        return f"<answer>{n}</answer>" if "<question>" in prompt else f"Answer: {n}"


@pytest.fixture
def model(served, cli):
    served(model := Model(), num_retries=2)
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    Path("d.jsonl").write_text("".join(f'{{"question": "{n} plus 0?", "answer": {n}}}\n' for n in range(4)))
    for name, task in (("new", "Add."), ("old", "Be brief.")):
        cli(f"compile d.jsonl --method cot --model mock --task '{task}' --no-track --out {name}.json")
    return model


@pytest.mark.parametrize("failure", UNANSWERABLE)
def test_unanswerable_questions_count_against_the_gate_and_coverage(cli, model, failure):
    model.failure = UNANSWERABLE[failure]
    result = cli("eval new.json t.jsonl --fail-under 0.95 --json", code=4).json
    assert [result[key] for key in ("score", "coverage", "failed", "passed")] == [0.6, 0.6, 16, False]
    assert cli("eval new.json t.jsonl --fail-under 0.6 --json").json["passed"]


def test_questions_that_only_the_old_program_answers_are_a_drop(cli, model):
    model.failure = UNANSWERABLE["too long"]
    result = cli("eval new.json t.jsonl --against old.json --fail-under 0 --json", code=4).json
    assert (result["gain"]["value"], result["gain"]["losses"]) == (-0.4, 16)


@pytest.mark.parametrize("line", ["new.json t.jsonl", "old.json t.jsonl --against new.json"])
def test_one_question_lost_to_an_outage_gives_no_verdict_until_it_is_answered(cli, model, line):
    model.failure, model.failing = OUTAGE, [5]
    result = cli(f"eval {line} --fail-under 0 --concurrency 2 --json", code=1)
    assert result.json["passed"] is None
    assert "no verdict" in result.err
    model.failure = None
    again = cli(f"eval {line} --fail-under 0 --json").json
    assert (again["passed"], again["spent"]["calls"]) == (True, 1)


def test_with_no_gate_a_lost_question_leaves_the_score_and_lowers_coverage(cli, model):
    model.failure, model.failing = OUTAGE, [5]
    result = cli("eval new.json t.jsonl --concurrency 2 --json").json
    assert (result["score"], result["coverage"]) == (1, 39 / 40)


def test_a_wider_outage_gives_no_score_and_no_winner(cli, model):
    model.failure, model.failing = OUTAGE, [3, 4, 5]
    with pytest.raises(manyways.ManywaysError, match="outage"):
        manyways.evaluate("new.json", ROWS, concurrency=2, progress=False)
    Path("s.yaml").write_text("version: 1\ndata: [t.jsonl]\nmethods: [cot]\n")
    assert "outage" in cli("study s.yaml --model mock --out out --concurrency 2", code=1).err
    result = cli("compare t.jsonl --methods old.json,new.json --concurrency 2 --no-track --json", code=1)
    assert result.json["verdict"].startswith("No verdict")


def test_run_writes_every_row_and_says_in_its_exit_code_that_some_failed(cli, model):
    model.failure, model.failing = UNANSWERABLE["too long"], [5]
    assert "1 of 40 questions failed" in cli("run new.json t.jsonl --out done.csv", code=1).err
    statuses = [row["status"] for row in csv.DictReader(Path("done.csv").read_text().splitlines())]
    assert statuses == ["answered"] * 5 + ["failed"] + ["answered"] * 34


def test_a_comparison_and_a_study_score_unanswerable_questions_0(cli, model):
    model.failure = UNANSWERABLE["too long"]
    entries = cli("compare t.jsonl --methods new.json,old.json --no-track --json").json["entries"]
    assert {each["label"]: each["score"] for each in entries} == {"cot": 0.6, "new.json": 0.6, "old.json": 1}
    Path("s.yaml").write_text("version: 1\ndata: [t.jsonl]\nmethods: [cot]\n")
    cli("study s.yaml --model mock --out out")
    assert "| cot | 40 | 60.0%" in cli("study out/outcomes.csv").out


@pytest.mark.parametrize("subject", ["new.json", dspy.Predict("question -> answer")], ids=["file", "module"])
def test_python_counts_them_too(model, subject):
    model.failure = UNANSWERABLE["empty"]
    result = manyways.evaluate(subject, ROWS, model="mock", progress=False)
    assert (result.score, result.coverage, result.misses) == (0.6, 0.6, {"call failed": 16})


def test_the_check_of_a_compile_counts_them_too(model):
    model.failure = UNANSWERABLE["too long"]
    options = {"method": "cot", "model": "mock", "track": False, "progress": False}
    checked = manyways.compile("d.jsonl", test=ROWS, **options).evidence.methods[0]
    assert (checked.accuracy.value, checked.coverage) == (0.6, 0.6)
