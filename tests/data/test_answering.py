import csv
import tracemalloc
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from manyways.core.errors import InputError
from manyways.data.answering import open_questions, write_answers
from manyways.data.options import DataOptions

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def answer(source, target, reply="4"):
    questions = open_questions(source)
    with write_answers(Path(target), questions.header, ["answer"]) as out:
        for record in questions:
            out.write(record.values, [reply])
    return Path(target)


def write_replies(name, replies):
    with write_answers(Path(name), ["question"], ["answer"]) as out:
        for reply in replies:
            out.write({"question": "q?"}, [reply])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_columns_values_and_order_are_kept(suffix):
    source = saved("q.csv", 'code,Question,Answer\n007,"b, ""é""\nc?",1.10\nNA,@a?,x\n')
    records = open_questions(answer(source, f"out.{suffix}", "four"))
    assert [list(record.values.items()) for record in records] == [
        [("code", "007"), ("Question", 'b, "é"\nc?'), ("Answer", "1.10"), ("predicted_answer", "four")],
        [("code", "NA"), ("Question", "@a?"), ("Answer", "x"), ("predicted_answer", "four")],
    ]


def test_blank_and_repeated_titles_and_semicolons_come_back():
    source = saved("q.csv", ";question;note;note\n0;a?;x;y\n")
    assert answer(source, "out.csv").read_text() == ";question;note;note;answer\n0;a?;x;y;4\n"


def test_json_values_keep_their_types_and_spelling():
    row = '{"question": "a?", "n": 1.10, "more": {"ok": true, "tags": [1e3, null]}'
    assert answer(saved("q.jsonl", row + "}"), "out.jsonl").read_text() == row + ', "answer": "4"}\n'


def test_parquet_columns_keep_their_types():
    table = pyarrow.table({"question": ["a?"], "n": pyarrow.array([7], "int8"), "tags": [["x"]]})
    pyarrow.parquet.write_table(table, "q.parquet")
    assert pyarrow.parquet.read_table(answer("q.parquet", "out.parquet")).drop_columns("answer") == table


def test_a_reply_is_never_a_formula_in_csv():
    write_replies("out.csv", [*FORMULAS, "-12.5"])
    with Path("out.csv").open(newline="") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == [*(f"'{f}" for f in FORMULAS), "-12.5"]


def test_a_reply_is_never_a_formula_in_xlsx():
    write_replies("out.xlsx", [*FORMULAS, "007", "bell\a", "-12.5"])
    cells = openpyxl.load_workbook("out.xlsx").active["B"][1:]
    assert [cell.value for cell in cells] == [*FORMULAS, "007", "bell_x0007_", -12.5]
    assert {cell.data_type for cell in cells[:-1]} == {"s"}


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
def test_a_failed_run_leaves_the_old_file(tmp_path, suffix):
    def replies():
        yield "4"
        raise KeyboardInterrupt

    name = saved(f"out.{suffix}", "old")
    with pytest.raises(KeyboardInterrupt):
        write_replies(name, replies())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_output_format_is_refused():
    with pytest.raises(InputError, match=r"\.parquet"):
        write_replies("out.doc", [])


def test_a_bad_row_is_found_on_opening_unless_it_is_past_the_limit():
    source = saved("q.csv", "question,note\na?,x\n,y\n")
    with pytest.raises(InputError, match="row 3: the question is empty"):
        open_questions(source)
    assert [record.question.text for record in open_questions(source, DataOptions(limit=1))] == ["a?"]


def test_a_lone_column_may_hold_bare_commas():
    (record,) = open_questions(saved("q.csv", "question\nOne, two, or three?\n"))
    assert record.question.text == "One, two, or three?"


def test_a_program_s_inputs_map_to_columns():
    source = saved("q.csv", "Exported,today\nClaim,Premise,note\nc,p,n\n")
    (record,) = open_questions(source, input_fields=("premise", "claim"))
    assert list(record.question.inputs.items()) == [("premise", "p"), ("claim", "c")]


def test_context_that_the_program_cannot_take_is_warned_of(caplog):
    open_questions(saved("q.csv", "question,context\na?,b\n"))
    assert "'context' is not among the program's inputs" in caplog.text


def test_a_json_array_is_never_held_whole():
    row = '{"question": "' + "x" * 10_000 + '"}'
    source = saved("q.json", "[" + ",".join([row] * 2000) + "]")
    answer(saved("warm.json", "[" + row + "]"), "out.jsonl")  # libraries are loaded on first use
    tracemalloc.start()
    try:
        answer(source, "out.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < Path(source).stat().st_size / 3


def test_added_numbers_stay_numbers_in_parquet():
    with write_answers(Path("out.parquet"), ["question"], ["answer", "tokens", "confidence"]) as out:
        out.write({"question": "a?"}, [None, 12, 0.5])
    assert pyarrow.parquet.read_schema("out.parquet").types == ["string", "string", "int64", "double"]
