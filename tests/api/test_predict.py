"""Program.predict."""

import asyncio
import datetime
import json
import os
import signal
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import pandas as pd
import pytest
from pydantic import BaseModel

import manyways
from manyways.core.task import Task, TaskColumns
from support import invoices
from support.methods import OVERFLOW
from support.program_files import SUMS, write_program
from support.server import Scripted
from support.typed import Model, compiled, examples_with, signature_with
from support.world import World

COLUMNS = TaskColumns({"question": ("body",)}, answers=("gold",), unused=("note",))


def sums(count):
    return [f"What is {n} plus 1?" for n in range(count)]


def load(task=replace(SUMS, columns=COLUMNS), **options):  # noqa: B008
    return manyways.load(write_program(task, votes=1), **options)


@pytest.fixture
def server(served):
    return served(World(usual=1.0, usage=(10, 5)), input_cost_per_token=0.001, output_cost_per_token=0.002)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 7, 3], name="id"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 0)]),
        pd.date_range("2026-01-01", periods=3),
    ],
)
def test_answers_keep_the_index_and_only_the_question_is_sent(server, index):
    frame = pd.DataFrame({"note": "A long and private note?", "gold": "SECRET", "body": sums(3)}, index)
    before = frame.copy()
    result = load().predict(frame)
    pd.testing.assert_index_equal(result.index, index)
    pd.testing.assert_frame_equal(frame, before)
    assert list(result) == ["answer", "confidence", "status", "tokens", "cost", "error"]
    assert (result["answer"].tolist(), result["answer"].dtype) == ([1, 2, 3], "Int64")
    assert result["cost"].tolist() == pytest.approx([0.02] * 3)
    assert sorted(body["messages"][-1]["content"] for body in server.requests) == sums(3)


def test_it_sends_what_run_sends(server, cli):
    frame = pd.DataFrame({"body": [f" {text}\r\n" for text in sums(5)], "gold": range(5)})
    result = load().predict(frame)
    frame.to_csv("rows.csv", index=False)
    assert cli("run program.json rows.csv --out out.csv --json").json["spent"]["calls"] == 0
    assert pd.read_csv("out.csv")["answer"].tolist() == result["answer"].tolist()


def test_a_missing_column_is_refused_before_any_call_and_can_be_named(server):
    frame = pd.DataFrame({"note": sums(2), "gold": sums(2)})
    with pytest.raises(manyways.InputError, match="question_column="):
        load().predict(frame)
    with pytest.raises(manyways.InputError, match="not a str"):
        load().predict("What is 1 plus 1?")
    with pytest.raises(manyways.InputError, match="all questions or all dicts"):
        load().predict([("What is 1 plus 1?", "its gold answer")])
    assert not server.requests
    assert load().predict(frame, question_column="note")["answer"].tolist() == [1, 2]


def test_a_series_a_list_and_no_rows_give_the_same_columns(server, caplog):
    program = load()
    whole = program.predict(pd.DataFrame({"body": sums(2)}))
    for given in (sums(2), iter(sums(2)), [{"body": text} for text in sums(2)], pd.Series(sums(2), name="x")):
        pd.testing.assert_frame_equal(program.predict(given), whole)
    assert program.predict(pd.Series(sums(2), ["b", "a"])).index.tolist() == ["b", "a"]
    for given in ([], pd.DataFrame(), pd.DataFrame({"body": []})):
        pd.testing.assert_frame_equal(program.predict(given), whole[:0], check_index_type=False)
    assert not caplog.records


def test_rows_without_an_answer_say_why(served):
    replies = {"long": OVERFLOW, "hard": "I cannot answer that."}
    server = served(lambda body: replies.get(body["messages"][-1]["content"], "Answer: 2.5"))
    body = [*[None] * 150, float("nan"), " ", "long", "hard", "easy"]
    result = load().predict(pd.DataFrame({"id": range(len(body)), "body": body}))
    assert result["status"].tolist() == ["empty"] * 152 + ["failed", "abstained", "answered"]
    assert (result["answer"].dropna().tolist(), result["answer"].dtype) == ([2.5], "Float64")
    assert result["confidence"].isna().sum() == 152
    assert result["error"].dropna().index.tolist() == [152]
    assert load().predict([None, ""])["status"].tolist() == ["empty"] * 2
    assert len(server.requests) == 3


def test_a_withheld_answer_is_the_best_guess(served):
    replies = iter(["Answer: 1", "Answer: 1", "Answer: 2"])
    served(lambda body: next(replies))
    row = manyways.load(write_program(), min_confidence=0.9).predict(sums(1)).iloc[0]
    assert (row["answer"], row["status"], row["best_guess"]) == (pd.NA, "abstained", 1)


@pytest.mark.parametrize(
    ("task", "reply", "value", "dtype"),
    [
        (Task("Is it?", "yes_no"), "No", False, "boolean"),
        (Task("When?", "date"), "4 July 1576", pd.Timestamp("1576-07-04"), "datetime64[s]"),
        (Task("Which?", "label", labels=("1", "b")), "1", "1", "category"),
        (Task("Who?", "text"), "007", "007", "string"),
        (Task("How much?", "number"), "1/4", 0.25, "Float64"),
        (Task("How much?", "number"), "$1,200", 1200, "Int64"),
        (Task("How many?", "number"), "0", 0, "Int64"),
        (Task("How many?", "number"), "123456789012345678901", 123456789012345678901, "object"),
        (Task("How far?", "number", units=True), "5 km", "5 km", "string"),
        (Task("Which?", "list", labels=("a", "b")), '["a", "b"]', ["a", "b"], "object"),
    ],
)
def test_an_answer_has_the_type_of_its_task(served, task, reply, value, dtype):
    served(lambda body: f"Answer: {reply}")
    answers = load(task).predict(["A question?", None])["answer"]
    assert (answers[0], answers.dtype, answers.isna().tolist()) == (value, dtype, [False, True])


def test_line_items_are_lists_of_dicts(served):
    gold = invoices.gold(invoices.ROWS[0])
    served(lambda body: json.dumps(gold))
    row = load(invoices.TASK).predict(["An invoice"]).iloc[0]
    assert row["answer"] == {name: row[name] for name in gold} == gold
    assert row["items.price_confidence"] == [1.0] * len(gold["items"])


def test_declared_outputs_get_their_own_typed_columns(served):
    class Party(BaseModel):
        age: int | None

    day, kinds = datetime.date(2026, 3, 1), {"status": Literal["open", "paid"], "cost": float, "party": Party}
    values = {"status": "paid", "cost": 2.0, "party": {"age": None}, "due": day, "late": True}
    Model(served, values | {"due": str(day)})
    program = compiled(signature_with(**kinds, due=datetime.date, late=bool), examples_with(**values))
    result = program.predict(pd.DataFrame({"text": ["A bill", None]}))
    dtypes = {
        "status": "category",
        "cost": "Float64",
        "party.age": "Int64",
        "due": "datetime64[s]",
        "late": "boolean",
    }
    assert result.dtypes[list(dtypes)].astype(str).to_dict() == dtypes
    assert result.loc[0, ["status", "cost", "due"]].tolist() == ["paid", 2.0, pd.Timestamp(day)]
    assert result["manyways_status"].tolist() == ["answered", "empty"]
    assert "manyways_cost" in result


def test_decimals_and_times_are_no_text(served):
    values = {"total": Decimal("12.50"), "at": datetime.datetime(2026, 3, 1, 9, 30)}
    Model(served, {"total": 12.5, "at": "2026-03-01T09:30:00"})
    program = compiled(signature_with(total=Decimal, at=datetime.datetime), examples_with(**values))
    result = program.predict(["A bill", None])
    assert (result["total"].dtype, result["total"].sum(), result["at"].dt.hour[0]) == ("Float64", 12.5, 9)


def test_a_lone_output_is_there_under_its_own_name_too(served):
    Model(served, "Answer: 2")
    result = compiled(signature_with(stars=int), examples_with(stars=2)).predict(["Fine"])
    assert (result["stars"].tolist(), result["answer"].tolist()) == ([2], [2])


def test_a_spent_budget_hands_over_what_it_bought(server):
    with pytest.raises(manyways.CapReached) as stopped:
        load(max_calls=20, store=False).predict(sums(100))
    kept = stopped.value.predictions
    assert kept["status"].value_counts().to_dict() == {"answered": 20, "stopped": 80}
    assert (kept["answer"].dropna() == kept["answer"].dropna().index + 1).all()
    assert len(server.requests) == 20


def test_ctrl_c_keeps_the_answers_behind_a_slow_row(served):
    def script(body):
        if len(server.requests) == 30:
            os.kill(os.getpid(), signal.SIGINT)
        is_slow = body["messages"][-1]["content"] == sums(1)[0] or len(server.requests) >= 30
        return Scripted("Answer: 1", delay=0.8 * is_slow)

    server = served(script)
    with load(concurrency=2) as program:
        with pytest.raises(KeyboardInterrupt) as stopped:
            program.predict(sums(100))
        assert (stopped.value.predictions["status"] == "answered").sum() >= 25
        assert program.predict(sums(2))["status"].tolist() == ["answered"] * 2


def test_in_a_notebook_progress_is_one_line_and_the_loop_may_be_running(server, monkeypatch, capsys):
    async def cell():
        return program.predict(sums(3))

    program = load()
    program("What is 7 plus 7?")  # its tokens are not this cell's

    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    assert len(asyncio.run(cell())) == 3
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.endswith("\rAnswering: 3 of 3 questions, 45 new tokens\n")


def test_in_a_pipe_progress_is_plain_and_can_be_turned_off(server, capsys):
    load().predict(sums(3))
    assert capsys.readouterr() == ("", "Answering ...\n")
    load().predict(sums(3), progress=False)
    assert capsys.readouterr() == ("", "")
