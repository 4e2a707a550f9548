"""A dozen model-written invoices with line items, and the task of reading them."""

import json
from pathlib import Path

from manyways.core.task import AnswerField, Task

PATH = Path(__file__).with_suffix(".jsonl")
ROWS = [json.loads(line) for line in PATH.read_text(encoding="utf-8").splitlines()]
ITEM = (
    AnswerField("description"),
    AnswerField("quantity", "number", "int"),
    AnswerField("price", "number", "float"),
)
ITEMS = AnswerField("items", "list", "list", items=ITEM)
FIELDS = (AnswerField("vendor"), AnswerField("total", "number", "float"), ITEMS)
TASK = Task("Read the invoice.", "record", fields=FIELDS)


def gold(row):
    return {field.name: row[field.name] for field in FIELDS}
