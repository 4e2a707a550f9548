"""Small tables on disk, and programs compiled on them through the command line."""

import csv
import json
from pathlib import Path

import openpyxl

QUICK = "--model mock --method cot --no-track"


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return str(path)


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return str(path)


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def sum_rows(count):
    return [["question", "answer"], *([f"What is {n} plus 1000?", n + 1000] for n in range(count))]


def compile_sums(cli, *flags):
    """Write q.csv and p.json, a program that answers with a number."""
    cli(f"compile {write_csv('q.csv', sum_rows(8))} --out p.json {QUICK}", *flags)


def sent(server):
    """Return all that the server was asked, and forget it."""
    text = json.dumps(server.requests, ensure_ascii=False)
    server.requests.clear()
    return text
