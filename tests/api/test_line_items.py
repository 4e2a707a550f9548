"""Line items, from a signature or a gold column to the columns of `--out`, on a scripted server."""

import csv
import json
import random
from decimal import Decimal
from pathlib import Path

import dspy
import pydantic
import pytest

import manyways
from manyways.programs.task.signature import task_from
from support.invoices import PATH, ROWS, TASK, gold
from support.program_files import write_program
from support.steps import user_of
from support.table_files import read_csv

PAPER, TONER, STAPLER = ROWS[0]["items"]


class Line(pydantic.BaseModel):
    description: str
    quantity: int = pydantic.Field(gt=0)
    price: Decimal


class ReadLines(dspy.Signature):
    """List the invoice's lines."""

    text: str = dspy.InputField()
    lines: list[Line] = dspy.OutputField()


def in_turn(*replies):
    """A script that errs in each of these ways in turn, on every invoice."""
    asked = dict.fromkeys((row["number"] for row in ROWS), 0)

    def script(body):
        row = next(row for row in ROWS if row["number"] in user_of(body))
        asked[row["number"]] += 1
        items = replies[asked[row["number"]] % len(replies)](row["items"])
        return "I read it.\n" + json.dumps(row | {"text": None, "items": items})

    return script


def missing(items):
    return items[1:]


def extra(items):
    return [{"description": "Total", "quantity": 77, "price": 5}, *items]


def shuffled(items):
    return random.Random(0).sample(items, len(items))


def test_a_list_of_models_is_voted_on_and_a_rejected_item_costs_no_other(served):
    replies = [[PAPER, TONER], [STAPLER, PAPER], [TONER, STAPLER, PAPER | {"quantity": -1}]]
    waiting = list(map(json.dumps, replies))
    # Asked to restate the item that is out of bounds, the model repeats it.
    served(lambda body: json.dumps(replies[2]) if "-1" in user_of(body) else waiting.pop())
    program = manyways.load(write_program(task_from(ReadLines)), signature=ReadLines)
    prediction = program(text=ROWS[0]["text"])
    assert sorted(prediction.lines, key=lambda line: -line.quantity) == [Line(**i) for i in ROWS[0]["items"]]
    assert prediction.field_confidence["lines[0]"] == pytest.approx(2 / 3)


def test_a_gold_column_in_csv_is_scored_by_item_and_field(served, cli):
    served(in_turn(missing))
    with Path("invoices.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "items"), *((r["text"], json.dumps(r["items"])) for r in ROWS)])
    result = cli("eval direct invoices.csv --answer-column items --model mock --json --out graded.csv").json
    f1 = [(2 * n - 2) / (2 * n - 1) if (n := len(row["items"])) else 1 for row in ROWS]
    assert result["accuracy"] == pytest.approx(sum(f1) / len(f1))
    assert list(result["fields"]) == ["items.description", "items.quantity", "items.price"]
    assert float(read_csv("graded.csv")[0]["items.price_grade"]) == 0.8


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_columns_that_run_writes_are_read_back_as_gold_answers(served, cli, suffix):
    served(in_turn(missing, extra, shuffled))
    write_program(TASK)
    Path("new.jsonl").write_text("".join(json.dumps({"question": row["text"]}) + "\n" for row in ROWS))
    cli(f"run program.json new.jsonl --out done.{suffix}")
    flags = "--answer-column vendor --answer-column total --answer-column items"
    assert cli(f"eval program.json done.{suffix} {flags} --json").json["accuracy"] == 1
    assert cli(f"eval program.json {PATH} --question-column text {flags} --json").json["accuracy"] == 1


def test_parquet_holds_the_items_as_structs_with_a_confidence_for_each(served, cli):
    import pyarrow.parquet

    served(in_turn(missing, extra, list))
    write_program(TASK)
    Path("new.jsonl").write_text(json.dumps({"question": ROWS[0]["text"]}))
    cli("run program.json new.jsonl --out done.parquet")
    [row] = pyarrow.parquet.read_table("done.parquet").to_pylist()
    assert {name: row[name] for name in ("vendor", "total", "items")} == gold(ROWS[0])
    assert row["items.price_confidence"] == [0.667, 1, 1]


def test_a_column_of_label_sets_gives_a_program_that_returns_lists(served, cli):
    served(lambda body: 'Answer: ["Bug", "login", "bug"]')
    tags = [["bug", "login"], ["login", "bug"], ["billing"], []] * 10
    rows = [{"question": f"Ticket {n}", "tags": each} for n, each in enumerate(tags)]
    Path("tags.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    cli("compile tags.jsonl --answer-column tags --method cot --model mock --no-track --out tags.json")
    assert manyways.load("tags.json")(question="New").answer == ["bug", "login"]
    assert cli("eval tags.json tags.jsonl --json --out graded.jsonl").json["accuracy"] == 0.5
    assert json.loads(Path("graded.jsonl").read_text().splitlines()[0])["answer"] == ["bug", "login"]
