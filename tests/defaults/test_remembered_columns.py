"""A program reads later files by the columns that it was compiled on."""

import json
from pathlib import Path

import dspy
import pandas
import pytest

import manyways
from support.table_files import QUICK, read_csv, sent, write_csv, write_jsonl

REDACTED = "--question-column redacted --context-column none"
PYTHON = {"model": "mock", "method": "cot", "track": False, "progress": False}


def tickets(*columns, start=0):
    """Rows in which only `text` and `notes` hold a secret."""

    def row(n):
        known = {"label": "ab"[n % 2] * 4, "human": "aaaa" if n % 4 else "dddd", "id": n}
        secret = {name: f"SECRET {name} of the customer in case {n}." for name in ("text", "notes")}
        return {
            name: (known | secret).get(name, f"The {name} words of the case number {n}.") for name in columns
        }

    return [row(n) for n in range(start, start + 12)]


def table(path, *columns, start=100):
    return write_csv(path, [columns, *(row.values() for row in tickets(*columns, start=start))])


@pytest.fixture
def server(served):
    return served(lambda body: "Answer: aaaa")


@pytest.fixture
def redacted(cli, server):
    cli(f"compile {table('d.csv', 'text', 'redacted', 'label', start=0)} {REDACTED} {QUICK} --out p.json")
    server.requests.clear()
    return server


@pytest.mark.parametrize(
    "line",
    [
        "run p.json new.csv --out o.csv",
        "eval p.json new.csv",
        "compare new.csv --methods p.json --no-track",
        "compile new.csv --from p.json --out refit.json --model mock --no-track",
    ],
)
def test_a_column_that_was_left_out_is_never_sent(cli, redacted, line):
    table("new.csv", "text", "redacted", "label")
    assert "not among the program's inputs" not in cli(line).err
    asked = sent(redacted)
    assert "The redacted words" in asked
    assert "SECRET" not in asked


def test_python_calls_use_the_same_columns(redacted):
    rows = tickets("text", "redacted", "label", start=100)
    marked = [dspy.Example(**row).with_inputs("redacted") for row in rows]
    for examples in (rows, pandas.DataFrame(rows), marked):
        manyways.evaluate(manyways.load("p.json"), examples, store=False, progress=False)
        assert "SECRET" not in sent(redacted)


def test_a_signatures_input_keeps_its_column(server):
    rows = tickets("text", "redacted", "topic", "label")
    for signature in ("text -> label", "context, text -> label"):
        columns = {"question_column": "redacted", "context_column": "topic"}
        program = manyways.compile(rows, signature=signature, **columns, **PYTHON)
        manyways.evaluate(program, rows, store=False, progress=False)
        assert "SECRET" not in sent(server)


@pytest.mark.parametrize("columns", [("text",), ("text", "body"), ("body", "summary"), ("prompt", "text")])
def test_without_its_column_an_unclear_file_is_refused(cli, redacted, columns):
    table("new.csv", *columns, "label")
    for line in ("run p.json new.csv --out o.csv", "eval p.json new.csv"):
        assert "'redacted'" in (error := cli(line, code=2).err)
        assert "--question-column" in error
    assert not redacted.requests
    cli(f"run p.json new.csv --out o.csv --question-column {columns[0]}")


def test_a_file_with_one_possible_column_is_read_with_a_notice(cli, redacted):
    assert (
        "'body' is read as the question" in cli(f"run p.json {table('n.csv', 'id', 'body')} --out o.csv").err
    )
    assert len(read_csv("o.csv")) == 12


def test_a_refit_on_other_columns_still_leaves_the_same_ones_out(cli, redacted):
    cli(f"compile {table('b.csv', 'body', 'label')} --from p.json --out p.json --model mock --no-track")
    assert "compiled without 'text'" in cli(f"run p.json {table('n.csv', 'text')} --out o.csv", code=2).err


def test_the_context_and_the_answer_are_remembered_too(cli, server):
    columns = ("notes", "subject", "summary", "body", "label", "human")
    flags = "--context-column summary --answer-column human"
    cli(f"compile {table('d.csv', *columns, start=0)} {flags} {QUICK} --out p.json")
    assert cli(f"eval p.json {table('t.csv', *columns)} --json").json["accuracy"] == 0.75
    assert "subject" not in sent(server)
    for lacking, flag in (("summary", "--context-column"), ("human", "--answer-column")):
        table("t.csv", *(name for name in columns if name != lacking))
        assert flag in cli("eval p.json t.csv", code=2).err


def test_nested_columns_and_a_header_below_a_title_are_found(cli, redacted):
    rows = [
        {"input": {"text": r["text"], "clean": r["clean"]}, "label": r["label"]}
        for r in tickets("text", "clean", "label")
    ]
    flags = "--question-column input.clean --context-column none"
    cli(f"compile {write_jsonl('d.jsonl', rows)} {flags} {QUICK} --out nested.json")
    cli("run nested.json d.jsonl --out o.csv --no-store")
    Path("titled.csv").write_text("Export,today\n" + Path(table("t.csv", "notes", "redacted")).read_text())
    cli("run p.json titled.csv --out o.csv")
    assert "SECRET" not in sent(redacted)


def test_a_test_set_is_read_by_the_dev_sets_columns(cli, server):
    dev, test = table("d.csv", "body", "label", start=0), table("t.csv", "body", "label", "text")
    cli(f"compile {dev} --test {test} {QUICK}")
    assert "SECRET" not in sent(server)


def test_programs_with_different_columns_are_not_asked_from_one(cli, redacted):
    cli(f"compile d.csv --context-column none {QUICK} --out raw.json")
    redacted.requests.clear()
    assert "different columns" in cli("eval raw.json d.csv --against p.json --no-store", code=2).err
    assert not redacted.requests


def test_columns_that_look_like_options_are_not_sent_to_a_program_without_any(cli, redacted):
    write_csv("n.csv", [["redacted", "option_1", "option_2"], ["It broke on the first day.", "SECRET", "x"]])
    cli("run p.json n.csv --out o.csv")
    assert "SECRET" not in sent(redacted)


def test_answer_columns_that_differ_in_a_sign_stay_two_fields(cli, served):
    served(lambda body: json.dumps({"price": 1, "price_2": 2}))
    rows = [["text", "price ($)", "price (€)"], *([f"Item {n} costs little.", 1, 2] for n in range(8))]
    flags = "--answer-column 'price ($)' --answer-column 'price (€)'"
    cli(f"compile {write_csv('d.csv', rows)} {flags} {QUICK} --out p.json")
    assert cli("eval p.json d.csv --json").json["accuracy"] == 1


@pytest.mark.parametrize(("compiled_on", "is_shown"), [("ABC", True), ("ABCD", False)])
def test_a_later_file_may_have_more_options_unless_they_were_left_out(cli, served, compiled_on, is_shown):
    def quiz(path, letters):
        rows = ([f"Which is {n}?", *(f"Option {x}" for x in letters), "ABC"[n % 3]] for n in range(9))
        return write_csv(path, [["question", *letters, "answer"], *rows])

    server = served(lambda _: "Answer: A")
    cli(f"compile {quiz('d.csv', compiled_on)} {QUICK}", *(f"--choices-column={x}" for x in "ABC"))
    for command in ("run", "eval"):
        sent(server)
        cli(f"{command} program.json {quiz('new.csv', 'ABCD')} --out o.csv --no-store")
        assert ("(D) Option D" in sent(server)) == is_shown
