"""What `eval` and `run` tell of a program, on a model whose every reply the question dictates."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.core.task import AnswerField, Task
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.module import as_way
from manyways.programs.ways.prompt import chain_of_thought
from support.methods import OVERFLOW
from support.server import Scripted

QUEUES = Task("Route the ticket.", "label", labels=("billing", "login", "shipping"))
INVOICES = Task("Read the invoice.", "record", fields=(AnswerField("vendor"), AnswerField("total", "number")))
TICKETS = [
    ("billing billing billing", "billing", "eu"),
    ("billing billing login", "billing", "eu"),
    ("login login login", "login", "eu"),
    ("billing billing login", "login", "us"),
    ("billing billing billing", "shipping", "us"),
    ("mute mute mute", "login", "us"),
    ("long long long", "shipping", "eu"),
    ("fail fail fail", "billing", "eu"),
]


def dictated(body):
    """Way N gives the Nth of the replies that the question holds in angle brackets, or the only one."""
    way = int([*re.findall(r"Be way (\d)", body["messages"][0]["content"]), 0][0])
    replies = re.search(r"<<(.*)>>", body["messages"][-1]["content"])[1]
    if replies.startswith("{"):
        return f"Answer: {replies}"
    reply = replies.split()[way].replace("_", " ")
    odd = {"mute": Scripted("Hm."), "long": Scripted("First I", finish_reason="length"), "fail": OVERFLOW}
    return odd.get(reply) or Scripted(f"Answer: {reply}", usage=(90, 10))


def write_program(path, task, ways=(0, 1, 2), **more):
    base = chain_of_thought(task)
    asked = [replace(base, name=f"way {n}", instruction=f"Be way {n}.") for n in ways]
    policy = Vote(ways=tuple(way.name for way in asked))
    spec = ProgramSpec(method="auto", model="mock", task=task, ways=tuple(asked), policy=policy, **more)
    write_spec(spec, Path(path))


def write_rows(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *((f"{n} <<{row[0]}>>", *row[1:]) for n, row in enumerate(rows))])


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture(autouse=True)
def server(served):
    write_program("p.json", QUEUES)
    write_program("old.json", QUEUES, ways=(2,))
    write_rows("t.csv", ("question", "answer", "region"), TICKETS)
    return served(dictated, input_cost_per_token=1e-6, output_cost_per_token=1e-5)


def test_each_question_gets_a_row_and_each_miss_its_cause(cli):
    result = cli("eval p.json t.csv --out graded.csv --json").json
    rows = read_rows("graded.csv")
    assert [(row["answer"], row["region"]) for row in rows] == [ticket[1:] for ticket in TICKETS]
    assert [(row["predicted_answer"], row["grade"], row["cause"]) for row in rows[2:]] == [
        ("login", "1", ""),
        ("billing", "0", "outvoted"),
        ("billing", "0", "no way was right"),
        ("", "0", "unreadable"),
        ("", "0", "cut off"),
        ("", "0", "call failed"),
    ]
    assert (float(rows[0]["cost"]), rows[-1]["status"]) == (pytest.approx(3 * 190e-6), "failed")
    assert result["cost_per_question"] == pytest.approx(sum(float(row["cost"]) for row in rows) / 8)
    assert (result["accuracy"], result["coverage"], result["precision"]) == (3 / 8, 5 / 8, 3 / 5)
    assert result["misses"] == dict.fromkeys(
        ("outvoted", "no way was right", "unreadable", "cut off", "call failed"), 1
    )


def test_classes_have_their_own_figures(cli):
    result = cli("eval p.json t.csv --metric macro-f1 --json").json
    assert result["score"] == result["macro_f1"] == pytest.approx((4 / 7 + 1 / 2 + 0) / 3)
    assert [tuple(each.values()) for each in result["classes"]] == [
        ("shipping", 2, None, 0, 0),
        ("login", 3, 1, 1 / 3, 1 / 2),
        ("billing", 3, 1 / 2, 2 / 3, 4 / 7),
    ]
    assert result["confusions"][0] == {"expected": "login", "given": "billing", "questions": 1}
    out = cli("eval p.json t.csv").out
    assert all(words in out for words in ("macro-F1 35.7%", "login -> billing", "answered 62%", "$0.000"))


def test_a_class_that_the_program_lacks_is_a_miss_with_a_notice(cli):
    write_rows("t.csv", ("question", "answer", "region"), [TICKETS[0], ("login login login", "legal", "eu")])
    result = cli("eval p.json t.csv --json")
    assert (result.json["accuracy"], result.json["confusions"][0]["expected"]) == (0.5, "legal")
    assert "can only miss them: legal" in result.err


def test_methods_are_offered_the_classes_of_the_dev_set_too(cli, server):
    write_rows("dev.csv", ("question", "answer"), [("legal", "legal"), ("login", "login")])
    cli("compare t.csv --limit 2 --dev dev.csv --methods cot --answer-type label --model mock --no-track")
    assert all(label in json.dumps(server.requests[0]["messages"][0]) for label in ("legal", "billing"))


def test_a_column_slices_the_figures(cli):
    slices = cli("eval p.json t.csv --by region --json").json["by"]
    assert {name: (each["questions"], each["accuracy"]) for name, each in slices.items()} == {
        "eu": (5, 0.6),
        "us": (3, 0),
    }
    assert re.search(r"eu +5 +60.0%", cli("eval p.json t.csv --by region --against old.json").out)


def test_a_baseline_is_tested_on_the_same_questions(cli):
    write_program("old.json", Task("Route the ticket.", "text"), ways=(2,))
    result = cli("eval p.json t.csv --against old.json --out graded.csv --json").json
    assert [result["gain"][key] for key in ("against", "wins", "losses", "value")] == ["old.json", 1, 1, 0]
    assert result["against"]["calls_per_question"] == 7 / 8
    assert [row["against_grade"] for row in read_rows("graded.csv")[:4]] == ["1", "0", "1", "1"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--fail-under 0.37", 0),
        ("--fail-under 0.38", 4),
        ("--fail-under 0.37 --metric macro-f1", 4),
        ("--against old.json --fail-under 0", 0),
        ("--against old.json --fail-under 0.01", 4),
        ("--against p.json --min-confidence 0.9 --fail-under 0", 4),
        ("--against p.json --min-confidence 0.9 --fail-under -0.15", 0),
    ],
)
def test_the_gate_is_on_the_score_or_on_its_change(cli, flags, code):
    result = cli(f"eval p.json t.csv --json {flags}", code=code)
    assert result.json["passed"] == (code == 0) == ("--fail-under asks" not in result.err)


def test_an_abstention_keeps_its_best_guess(cli):
    result = cli("eval p.json t.csv --min-confidence 0.9 --out graded.csv --json").json
    assert (result["coverage"], result["precision"]) == (3 / 8, 2 / 3)
    cli("run p.json t.csv --min-confidence 0.9 --out done.csv", code=1)
    for path in ("graded.csv", "done.csv"):
        row = read_rows(path)[1]
        assert (row["status"], row["predicted_answer"], row["best_guess"]) == ("abstained", "", "billing")


def test_partial_grades_stay_partial_and_are_never_called_right(cli):
    write_program("f1.json", Task("Name it.", "text"), ways=(0,), metric="f1")
    write_rows("names.csv", ("question", "answer"), [("red_fox", "red fox"), ("red_hen", "red fox")])
    result = cli("eval f1.json names.csv --json").json
    assert (result["metric"], result["score"]) == ("f1", 0.75)
    assert cli("eval f1.json names.csv --metric accuracy --json").json["score"] == 0.5
    out = cli("compare names.csv --methods f1.json --no-track").out
    assert "mean F1 of 75%" in " ".join(out.split())
    assert "% right" not in out + Path("comparison.html").read_text()


def test_a_record_is_scored_and_written_field_by_field(cli):
    write_program("r.json", INVOICES, ways=(0,))
    said = [json.dumps({"vendor": "Acme", "total": total}) for total in (12, 13)]
    write_rows("r.csv", ("question", "vendor", "total"), [(each, "Acme", 12) for each in said])
    result = cli("eval r.json r.csv --out graded.csv --json").json
    assert (result["metric"], result["accuracy"]) == ("grade", 0.75)
    assert {name: each["accuracy"] for name, each in result["fields"].items()} == {"vendor": 1, "total": 0.5}
    assert read_rows("graded.csv")[1]["total_grade"] == "0"
    write_rows("new.csv", ("question",), [(each,) for each in said])
    cli("run r.json new.csv --out done.jsonl")
    row = json.loads(Path("done.jsonl").read_text().splitlines()[1])
    assert (row["vendor"], row["total"], row["total_confidence"]) == ("Acme", 13, 1)


def test_a_field_keeps_its_name_where_a_column_of_ours_has_it(cli):
    write_program("r.json", Task("Read it.", "record", fields=(AnswerField("status"),)), ways=(0,))
    write_rows("new.csv", ("question",), [('{"status": "overdue"}',)])
    cli("run r.json new.csv --out done.csv")
    (row,) = read_rows("done.csv")
    assert (row["status"], row["manyways_status"]) == ("overdue", "answered")


def test_a_program_built_without_labels_claims_no_confidence(cli):
    write_program("bare.json", QUEUES, labelled=False)
    cli("run bare.json t.csv --out done.csv", code=1)
    assert {row["confidence"] for row in read_rows("done.csv")} == {""}
    page = Path(cli("report bare.json --json").json["report"]).read_text()
    assert "nothing is claimed of its accuracy" in page
    assert "%" not in page.partition("<body>")[2]


@pytest.mark.parametrize("command", ["eval p.json t.csv --fail-under 0.3", "run p.json t.csv"])
def test_a_run_that_mostly_failed_keeps_its_rows_and_fails(cli, command):
    write_rows("t.csv", ("question", "answer", "region"), [TICKETS[0], TICKETS[-1], TICKETS[-1]])
    result = cli(f"{command} --out rows.csv --json", code=1)
    assert "2 of 3 questions failed" in result.err
    assert not result.json.get("passed")
    assert [row["status"] for row in read_rows("rows.csv")] == ["answered", "failed", "failed"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by country", "country"),
        ("--fail-under 85", "0.85"),
        ("--fail-under nan", "0.85"),
        ("--metric bleu", "macro-f1"),
        ("--out graded.txt", ".csv"),
        ("--out t.csv", "t.csv"),
        ("--against gone.json", "neither"),
        ("--against auto", "fitted first"),
        ("--against r.json", "differ in their inputs or outputs"),
    ],
)
def test_bad_input_costs_no_call(cli, server, flags, message):
    write_program("r.json", INVOICES)
    assert message in cli(f"eval p.json t.csv {flags}", code=2).err
    assert not server.requests


def test_python_gives_the_same_figures_and_rows(cli):
    printed = cli("eval p.json t.csv --by region --against old.json --out graded.csv --json").json
    result = manyways.evaluate(manyways.load("p.json"), read_rows("t.csv"), by="region", against="old.json")
    assert {key: result[key] for key in printed.keys() - {"spent", "out"}} == {
        key: value for key, value in printed.items() if key not in ("spent", "out")
    }
    assert list(result.table.columns) == list(read_rows("graded.csv")[0])
    assert (result.table.grade.mean(), result.fields) == (pytest.approx(result.accuracy), None)
    assert repr(result) == "EvalResult(metric='accuracy', score=0.375, questions=8)"


def test_python_takes_a_metric_of_ones_own():
    def metric(example, prediction):
        return 0.8 if example.region == "eu" else 0.2

    result = manyways.evaluate("p.json", "t.csv", metric=metric, limit=4, progress=False)
    assert (result.metric, result.score) == ("grade", pytest.approx(0.65))


def test_a_metric_may_ask_the_program_itself():
    program = manyways.load("p.json")

    def metric(example, prediction):
        return program(question=example.question).answer == prediction.answer

    assert manyways.evaluate(program, "t.csv", metric=metric, limit=1, progress=False).score == 1


def test_a_loaded_program_keeps_its_budget():
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(manyways.load("p.json", max_calls=2), "t.csv", progress=False)


def test_pythons_errors_name_keywords():
    with pytest.raises(manyways.InputError, match="metric= takes"):
        manyways.evaluate("p.json", "t.csv", metric="bleu")
    with pytest.raises(manyways.InputError, match=r"or a dspy\.Module"):
        manyways.evaluate(object(), "t.csv")


class Rule(dspy.Module):
    def forward(self, question):
        return dspy.Prediction(answer="login" if "login" in question else "billing")


@pytest.fixture
def with_rule():
    ways = (as_way("rule", Rule()),)
    spec = ProgramSpec(method="auto", model="mock", task=QUEUES, ways=ways, policy=Vote(ways=("rule",)))
    write_spec(spec, Path("rule.json"))
    return "rule.json"


def test_python_scores_a_program_that_holds_a_module(with_rule):
    program = manyways.load(with_rule, ways={"rule": Rule()})
    result = manyways.evaluate(program, "t.csv", against="p.json", progress=False)
    assert (result.score, result.calls_per_question, result.gain["value"]) == (4 / 8, 0, 1 / 8)
    with pytest.raises(manyways.InputError, match="ways="):
        manyways.evaluate(with_rule, "t.csv")


@pytest.mark.parametrize(
    "line",
    [
        "eval rule.json t.csv",
        "eval rule.json t.csv --dry-run",
        "eval p.json t.csv --against rule.json",
        "compare t.csv --methods p.json,rule.json --no-track",
        "run rule.json t.csv --out done.csv",
        "ask rule.json 'Why?'",
    ],
)
def test_a_command_refuses_a_program_that_holds_a_module_before_any_call(cli, server, with_rule, line):
    assert "ways={'rule': module}" in cli(line, code=2).err
    assert not server.requests
