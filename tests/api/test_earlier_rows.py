"""`eval --against` the rows of an earlier `eval --out`. The question dictates each reply."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import dspy
import pandas
import pytest

import manyways
from manyways.core.task import AnswerField, Task
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import chain_of_thought
from support.methods import OVERFLOW
from support.server import Scripted

QUEUES = Task("Route it.", "label", labels=("billing", "login", "007"))
TICKETS = [
    ("=1+1 <<billing ~ billing>>", "billing"),
    ("Grüße,\n<<billing ~ login>>", "billing"),
    ("c <<login ~ billing>>", "billing"),
    ("d <<007 ~ login>>", "007"),
    ("e <<mute ~ login>>", "login"),
    ("f <<fail ~ billing>>", "login"),
]
"""The old program's answer, then the new one's. Each gets 3 right, of which they share 1."""
GATE = "eval new.json t.csv --json --against"


def dictated(body):
    replies = re.search(r"<<(.*)>>", body["messages"][-1]["content"])[1].split(" ~ ")
    reply = replies[-1 if "new" in body["messages"][0]["content"] else 0]
    return {"mute": Scripted("..."), "fail": OVERFLOW}.get(reply) or Scripted(
        f"Answer: {reply}", usage=(9, 1)
    )


def write_csv(path, rows, header=("question", "answer"), **dialect):
    with Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows([header, *rows])


def edit(change, **dialect):
    with Path("old.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = [change(row) for row in csv.DictReader(file)]
    write_csv("old.csv", [row.values() for row in rows], list(rows[0]), **dialect)


@pytest.fixture
def earlier(served, cli):
    """Write both programs and the data, and score the old program."""
    server = served(dictated)

    def run(task=QUEUES, rows=TICKETS, header=("question", "answer"), flags="--out old.csv"):
        for name in ("old", "new"):
            way = replace(chain_of_thought(task), instruction=f"Be {name}.")
            spec = ProgramSpec(method="cot", model="mock", task=task, ways=(way,), policy=Vote(ways=("cot",)))
            write_spec(spec, Path(f"{name}.json"))
        write_csv("t.csv", rows, header)
        cli(f"eval old.json t.csv {flags}")
        server.requests.clear()
        return server

    return run


@pytest.mark.parametrize("path", ["old.csv", "o.tsv", "o.json", "o.jsonl", "o.parquet", "o.xlsx"])
def test_every_format_gives_what_the_old_program_would_with_no_call_for_it(earlier, cli, path):
    server = earlier(flags=f"--out {path} --against new.json")  # its own baseline's columns are passed over
    write_csv("t.csv", TICKETS[::-1])
    stored = cli(f"{GATE} {path} --no-store")
    assert all("Be new" in str(body) for body in server.requests)
    live = cli(f"{GATE} old.json").json
    assert stored.json["gain"] == live["gain"] | {"against": path}
    for key in ("score", "failed", "abstained", "tokens_per_question", "macro_f1"):
        assert stored.json["against"][key] == live["against"][key]
    assert (stored.json["against"]["calls_per_question"], "graded again" in stored.err) == (None, False)


def test_a_corrected_gold_answer_regrades_the_stored_answer_and_fails_the_gate(earlier, cli):
    earlier()
    cli(f"{GATE} old.csv --fail-under 0")
    write_csv("t.csv", [*TICKETS[:2], (TICKETS[2][0], "login"), *TICKETS[3:]])
    result = cli(f"{GATE} old.csv --fail-under 0", code=4)
    assert (result.json["gain"]["wins"], result.json["gain"]["losses"]) == (1, 3)
    assert "1 of its grades changed" in result.err


def test_new_questions_and_an_earlier_outage_are_left_out_of_the_gain_and_counted(earlier, cli):
    earlier()
    edit(lambda row: row | {"grade": ""} if row["status"] == "failed" else row)
    write_csv("t.csv", [*TICKETS[2:], ("new <<login ~ login>>", "login")])
    result = cli(f"{GATE} old.csv --fail-under 0 --out now.csv")
    assert (result.json["against"]["missing"], result.json["gain"]["value"]) == (2, pytest.approx(1 / 3))
    assert "no result for 2 of these 5 questions" in result.err
    assert pandas.read_csv("now.csv").against_grade.isna().sum() == 2
    assert "no result for 2 questions" in cli("eval new.json t.csv --against old.csv").out


@pytest.mark.parametrize(("answer", "code"), [("login", 4), ("billing", 0)])
def test_a_drop_on_the_questions_that_have_no_earlier_result_fails_the_gate(earlier, cli, answer, code):
    rows = [(f"{n} <<billing ~ billing>>", "billing") for n in range(10)]
    earlier(rows=rows)
    write_csv("t.csv", [*rows[:5], *((f"Reworded {n} <<billing ~ {answer}>>", "billing") for n in range(5))])
    assert cli(f"{GATE} old.csv --fail-under -0.02", code=code).json["gain"]["value"] == 0


def test_duplicate_questions_pair_by_their_ids(earlier, cli):
    rows = [(n, "q <<billing ~ login>>", "billing") for n in "ab"]
    earlier(rows=rows, header=("id", "question", "answer"))
    edit(lambda row: row | {"predicted_answer": "login", "grade": 0} if row["id"] == "a" else row)
    write_csv("t.csv", rows[::-1], ("id", "question", "answer"))
    result = manyways.evaluate("new.json", "t.csv", against="old.csv", progress=False)
    assert list(result.table.against_grade) == [1, 0]


def test_a_file_that_a_spreadsheet_saved_gives_the_same_gain(earlier, cli):
    earlier()
    clean = cli(f"{GATE} old.csv").json["gain"]
    edit(
        lambda row: {k: "7" if v == "007" else v.lstrip("'").replace("\n", "\r\n") for k, v in row.items()},
        delimiter=";",
    )
    assert cli(f"{GATE} old.csv").json["gain"] == clean


@pytest.mark.parametrize(
    ("kind", "gold", "shown", "code"),
    [
        ("date", "2024-03-05", "3/5/2024", 4),
        ("number", "1.5", "1,5", 4),
        ("math", "1/2", "2-Jan", 2),
        ("number", "123456789012345", "1.23457E+14", 2),
    ],
)
def test_an_answer_that_a_spreadsheet_rewrote_never_lets_a_gate_pass(earlier, cli, kind, gold, shown, code):
    earlier(Task("Say it.", kind), [(f"q <<{gold} ~ mute>>", gold)])
    edit(lambda row: row | {"answer": shown, "predicted_answer": shown}, delimiter=";")
    assert ("spreadsheet" in cli(f"{GATE} old.csv --fail-under 0", code=code).err) == (code == 2)


@pytest.mark.parametrize("path", ["o.csv", "o.parquet"])
def test_a_record_whose_fields_have_the_names_of_our_columns(earlier, cli, path):
    task = Task("Read it.", "record", fields=(AnswerField("status"), AnswerField("cost", "number")))
    rows = [('a <<{"status": "paid", "cost": 1} ~ {"status": "paid", "cost": 2}>>', "paid", 2)]
    earlier(task, rows, ("question", "status", "cost"), f"--out {path}")
    against = cli(f"{GATE} {path}").json["against"]
    assert (against["score"], against["fields"]["cost"]["accuracy"]) == (0.5, 0)


def test_another_metric_regrades_and_one_that_needs_more_keeps_the_stored_grades(earlier, cli):
    earlier(Task("Name it.", "text"), [("q <<red fox ~ red fox>>", "red hen")])
    assert cli(f"{GATE} old.csv --metric f1").json["against"]["score"] == 0.5

    def against(metric):
        return manyways.evaluate("new.json", "t.csv", metric=metric, against="old.csv").against["score"]

    assert against(lambda example, prediction: "fox" in prediction.answer) == 1
    assert against(lambda example, prediction: "fox" in prediction.reasoning) == 0
    write_csv("t.csv", [("q <<red fox ~ red fox>>", "red fox")])
    with pytest.raises(manyways.InputError, match="needs more than the answers"):
        against(lambda example, prediction: "fox" in prediction.reasoning)


def test_a_module_against_its_own_earlier_table_and_in_a_comparison():
    class Halves(dspy.Module):
        def __init__(self, most):
            self.most = most

        def forward(self, n):
            return dspy.Prediction(parts=[n // 2, n // 2] if n < self.most else [])

    def metric(example, prediction):
        return sum(prediction.parts) == example.n

    rows = [{"id": f"r{n}", "n": n, "parts": [n // 2, n // 2]} for n in (2, 4, 6, 8)]
    for options in ({"progress": False}, {"progress": False, "metric": metric}):
        table = manyways.evaluate(Halves(7), rows, **options).table
        assert manyways.evaluate(Halves(3), rows[::-1], against=table, **options).gain["value"] == -0.5
        result = manyways.compare(rows, {"now": Halves(9), "then": table}, track=False, **options)
        assert result.table.gain["now"] == 0.25


def test_the_earlier_model_may_be_gone(earlier, cli, served):
    earlier()
    cli("compile t.csv --method cot --model mock --no-track --out new2.json")
    served(dictated, model="openai/successor")
    cli("eval new2.json t.csv --against old.csv --fail-under -1")


def test_the_rows_of_another_task_on_the_same_questions_are_refused(earlier, cli):
    earlier(Task("Say it.", "number"), [(f"<<{n} ~ 0>>", n) for n in range(1, 9)])
    write_csv("t.csv", [(f"<<{n} ~ 0>>", 100 + n) for n in range(1, 9)])
    assert "graded by other gold answers" in cli(f"{GATE} old.csv --fail-under 0", code=2).err


def without(column):
    return lambda: edit(lambda row: {name: value for name, value in row.items() if name != column})


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda: None, "old.csv --out ./old.csv", "would be overwritten"),
        (
            lambda: Path("l.csv").write_text("billing\nlogin\n007\n"),
            "old.csv --labels l.csv --out l.csv",
            "overwritten",
        ),
        (lambda: None, "t.csv", "is not the rows that eval wrote"),
        (without("predicted_answer"), "old.csv", "no column 'predicted_answer'"),
        (lambda: edit(lambda row: row | {"question": "x" + row["question"]}), "old.csv", "no result for 6"),
        (lambda: edit(lambda row: row | {"predicted_answer": "sales"}), "old.csv", "no longer earns"),
        (lambda: edit(lambda row: row | {"status": "checked"}), "old.csv", "no longer earns"),
        (lambda: edit(lambda row: row | {"grade": "A"}), "old.csv", "not a number"),
    ],
)
def test_a_mismatch_is_refused_before_any_call(earlier, cli, change, flags, message):
    server = earlier()
    change()
    assert message in cli(f"{GATE} {flags} --fail-under 0", code=2).err
    assert not server.requests
