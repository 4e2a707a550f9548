"""Rows come back one for one, with every value whole and all text still text."""

import datetime
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.utils.escape import unescape

from support.table_files import QUICK, compile_sums, read_csv, write_csv, write_xlsx

ONE, TWO = "What is 1 plus 1?", "What is 2 plus 2?"
FORMULAS = ["=1+1", " =A1", "+A1", "-2+3", "-3/4", "@SUM(A1)", "＝1+1", "-1 x+cmd|'/c calc'!A0", "- one"]
HARMLESS = [
    "-5 degrees",
    "-5°C",
    "-12.5",
    "-$5.00",
    "-5% off",
    "+44 20 7946",
    "@ann thanks!",
    "-",
    "=",
    "-> x",
]


@pytest.fixture
def server(cli, served):
    server = served(lambda body: "Answer: 4")
    compile_sums(cli)
    server.requests.clear()
    return server


@pytest.fixture
def invoices(cli, served):
    """A program with a field of each type, whose model gives the total that the text names."""

    def script(body):
        total = re.findall(r"owe (\S+)", body["messages"][-1]["content"])[-1]
        fields = {"total": total, "paid": "yes", "due": "2031-05-03", "code": "12", "tags": ["a", "b"]}
        return "I cannot tell." if total == "nothing" else json.dumps(fields)

    served(script)
    header = ["text", "total", "paid", "due", "code", "tags"]
    rows = [[f"You owe {n} now.", n, "yes", "2031-05-03", f"x{n}", '["a", "b"]'] for n in range(8)]
    flags = " ".join(f"--answer-column {name}" for name in header[1:])
    cli(f"compile {write_csv('d.csv', [header, *rows])} {flags} {QUICK} --out p.json")

    def run(totals, out="r.parquet"):
        write_csv("n.csv", [["text"], *([f"You owe {total} now."] for total in totals)])
        cli(f"run p.json n.csv --out {out}")
        return pyarrow.parquet.read_table(out) if out.endswith("parquet") else None

    return run


def test_a_late_fraction_is_not_cut(invoices):
    assert invoices([1] * 2001 + [12.5])["total"].to_pylist()[-2:] == [1, 12.5]


def test_a_value_that_fits_no_number_column_stays_whole(invoices):
    assert invoices([2**63 + 1, 0.5])["total"].to_pylist() == [str(2**63 + 1), "0.5"]


def test_columns_are_typed_from_the_task_whatever_the_rows_hold(cli, invoices):
    answered, unanswered = invoices([3]), invoices(["nothing"])
    assert answered.schema == unanswered.schema
    fields = answered.select(["total", "paid", "due", "code", "tags"]).to_pylist()
    assert fields == [
        {"total": 3, "paid": True, "due": datetime.date(2031, 5, 3), "code": "12", "tags": ["a", "b"]}
    ]
    cli("eval p.json d.csv --out graded.parquet")
    graded = pyarrow.parquet.read_schema("graded.parquet")
    kinds = [graded.field(name).type for name in ("predicted_total", "predicted_paid", "grade", "cost")]
    assert kinds == ["int64", "bool", "double", "double"]


def test_a_text_field_is_no_number_in_a_sheet(invoices):
    invoices([3], "r.xlsx")
    row = dict(zip(*openpyxl.load_workbook("r.xlsx").active.values, strict=True))
    assert (row["total"], row["code"]) == (3, "12")


def test_text_too_long_for_a_sheet_is_refused_before_any_call(cli, server):
    write_csv("n.csv", [["question", "answer", "url"], [ONE, 2, "x" * 40_000]])
    for command in ("run", "eval"):
        assert "40,000 characters" in cli(f"{command} p.json n.csv --out o.xlsx --no-store", code=2).err
    assert not server.requests


def test_a_sheet_keeps_control_characters_dates_and_formats(cli, server):
    texts, day = ["bell\a", "_x000D_"], datetime.datetime(2031, 5, 3, 9, 30)
    pyarrow.parquet.write_table(
        pyarrow.table({"question": [ONE, TWO], "url": texts, "at": [day] * 2}), "n.parquet"
    )
    cli("run p.json n.parquet --out o.xlsx")
    rows = list(openpyxl.load_workbook("o.xlsx").active.values)[1:]
    assert [(unescape(row[1]), row[2]) for row in rows] == [(text, day) for text in texts]


@pytest.mark.parametrize("command", ["run", "eval"])
def test_the_users_text_is_no_formula_and_harmless_text_is_left_alone(cli, server, command):
    rows = [[f"What is {n} plus 1?", n + 1, text] for n, text in enumerate([*FORMULAS, *HARMLESS])]
    cli(f"{command} p.json {write_csv('n.csv', [['question', 'answer', '=url'], *rows])} --out o.csv")
    assert [row["'=url"] for row in read_csv("o.csv")] == [*(f"'{text}" for text in FORMULAS), *HARMLESS]


def test_an_answer_gains_a_quote_only_if_it_would_run(cli, served):
    served(lambda body: "Answer: -5 degrees" if "cold" in json.dumps(body) else "Answer: =SUM(A1)")
    compile_sums(cli, "--answer-type", "text")
    cli(f"run p.json {write_csv('n.csv', [['question'], ['How cold is it?'], [ONE]])} --out o.csv")
    assert [row["answer"] for row in read_csv("o.csv")] == ["-5 degrees", "'=SUM(A1)"]


def with_a_blank_row(name):
    if name.endswith("xlsx"):
        return write_xlsx(name, Sheet=[["question"], [ONE], [], [TWO]])
    if name.endswith("parquet"):
        pyarrow.parquet.write_table(pyarrow.table({"question": [ONE, None, TWO]}), name)
        return name
    texts = {
        "bare.csv": f"question\n{ONE}\n\n{TWO}\n\n",
        "quoted.csv": f'question\n{ONE}\n""\n{TWO}\n',
        "rule.csv": f"question\n{ONE}\n---\n{TWO}\n",
        "wide.csv": f"id,question\n1,{ONE}\n,\n\n3,{TWO}\n",
    }
    Path(name).write_text(texts[name])
    return name


@pytest.mark.parametrize("name", ["bare.csv", "quoted.csv", "rule.csv", "wide.csv", "n.xlsx", "n.parquet"])
def test_a_blank_row_keeps_its_place_and_costs_no_call(cli, server, name):
    result = cli(f"run p.json {with_a_blank_row(name)} --out o.csv --json")
    assert [(row["question"].strip("-"), row["answer"]) for row in read_csv("o.csv")] == [
        (ONE, "4"),
        ("", ""),
        (TWO, "4"),
    ]
    assert (result.json["questions"], len(server.requests)) == (2, 2)
    assert "holds no question" in result.err


@pytest.mark.parametrize("command", ["run", "eval"])
def test_blank_rows_come_back_in_every_format_up_to_the_limit(cli, server, command):
    write_csv("n.csv", [["question", "answer"], ["", ""], [ONE, 2], ["", ""], [TWO, 4], ["", ""]])
    cli(f"{command} p.json n.csv --out o.parquet")
    assert pyarrow.parquet.read_table("o.parquet")["predicted_answer"].to_pylist() == [None, "4"] * 2 + [None]
    cli(f"{command} p.json n.csv --limit 1 --out o.json")
    assert [row["question"] for row in json.loads(Path("o.json").read_text())] == ["", ONE]


def saved_with(path, result, *, calculated):
    """Give each formula a saved result, as a spreadsheet program or another library would."""
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, xml in parts.items():
            xml = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, xml)
            book.writestr(name, xml.replace(b'fullCalcOnLoad="1"', b"") if calculated else xml)
    return path


@pytest.mark.parametrize(
    ("row", "cell"), [(["=A2", 4, "x"], "A3"), ([TWO, "=2+2", "x"], "B3"), (["#REF!", 4, "x"], "A3")]
)
def test_a_cell_that_is_needed_and_has_no_value_is_named(cli, server, row, cell):
    write_xlsx("n.xlsx", Sheet=[["question", "answer", "url"], [ONE, 2, "x"], row])
    assert f"the cell {cell}" in cli("eval p.json n.xlsx", code=2).err
    assert not server.requests


def test_a_lone_formula_with_no_value_is_not_a_blank_row(cli, server):
    write_xlsx("n.xlsx", Sheet=[["question"], [ONE], ["=A2"]])
    assert "the cell A3" in cli("run p.json n.xlsx --out o.csv", code=2).err


def test_another_columns_formula_is_named_and_comes_back_as_text(cli, server):
    write_xlsx("n.xlsx", Sheet=[["question", "answer"], [ONE, "=1+1"]])
    assert "the cell B2" in cli("run p.json n.xlsx --out o.xlsx").err
    cell = openpyxl.load_workbook("o.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_writers_placeholder_is_no_value_and_a_calculated_zero_is(cli):
    def book():
        return write_xlsx("n.xlsx", Sheet=[["question", "answer"], [ONE, "=1-1"]])

    assert "the cell B2" in cli("data", saved_with(book(), 0, calculated=False), code=2).err
    assert cli("data --json", saved_with(book(), 0, calculated=True)).json["rows"][0]["answer"] == "0"


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_an_output_with_a_blank_row_can_be_read_again(cli, served, kind):
    served(lambda _: "Answer: 4")
    compile_sums(cli)
    write_csv("new.csv", [["question", "source"], [ONE, "web"], ["", ""], [TWO, "mail"]])
    cli(f"run p.json new.csv --out first.{kind}")
    cli(f"run p.json first.{kind} --out second.csv")
    assert [row["question"] for row in read_csv("second.csv")] == [ONE, "", TWO]
