"""The report's list of likely wrong labels."""

import json
import re
from pathlib import Path
from unittest.mock import AsyncMock

import mlflow

import manyways
from support.routing import TOPICS, Router, tickets, write_rows
from support.tickets import embeddings

COMPILE = "compile rows.jsonl --model mock --no-track --trials 4 --set formats=2 --set max_depth=0"


def listed(report):
    """Each listed row's id, text, label and suggestion."""
    rows = re.findall(r"<tr><td>.*?</tr>", report.part("wrong-labels"), re.DOTALL)
    return [[type(report)(cell).words for cell in row.split("</td>")[:4]] for row in rows]


def mislabelled(rows, places):
    others = dict(zip(TOPICS, [*TOPICS][::-1], strict=True))
    return [row | {"label": others[row["label"]]} if n in places else row for n, row in enumerate(rows)]


def test_a_compile_lists_the_wrong_labels_among_all_its_rows_with_no_call(served, cli, page, monkeypatch):
    rows, places = tickets(400, vague=0), range(5, 400, 40)
    server = served(Router(answers={row["text"]: row["label"] for row in rows}, most=0.1))
    write_rows("rows.jsonl", wrong := mislabelled(rows, places))
    with monkeypatch.context() as patch:
        patch.setattr("manyways.optimizers.pipeline.Pipeline._wrong_labels", AsyncMock(return_value=None))
        cli(COMPILE)
    program, paid = Path("program.json").read_text(), len(server.requests)
    said = cli(COMPILE).out
    assert (Path("program.json").read_text(), len(server.requests)) == (program, paid)
    assert "Likely wrong labels: 10 among the 400 rows that could be checked, listed in the report." in said
    expected = [[str(n + 1), rows[n]["text"], wrong[n]["label"], rows[n]["label"]] for n in places]
    assert sorted(listed(page())) == sorted(expected)
    chances = re.findall(r'"Confidence"><span>(\d+)%', page())
    assert (len(chances), chances) == (10, sorted(chances, reverse=True))


def test_a_record_is_listed_by_its_field(served, page):
    def read(body):
        [n] = re.findall(r"Order (\d+)", body["messages"][-1]["content"])[-1:] or [0]
        return json.dumps({"vendor": f"Mill {n}", "total": int(n)})

    served(read)
    rows = [{"text": f"Order {n} <b>", "vendor": f"Mill {n}", "total": n + 100 * (n == 7)} for n in range(30)]
    settings = {"formats": 0, "chains": 0, "check_share": 0}
    options = {"model": "mock", "track": False, "progress": False, "trials": 4, "out": "program.json"}
    manyways.compile(rows, answer_column=["vendor", "total"], settings=settings, **options)
    assert listed(page()) == [["8", "Order 7 <b>", "total: 107", "7"]]


def recorded(formats, first=0):
    """Every way is right. One gold answer is not."""
    for n in range(first, first + 40):
        candidates = [{"format": name, "answer": str(n)} for name in formats]
        gold = str(n + (n % 40 == 3))
        yield {"id": f"q{n}", "question": f"What is {n}?", "gold": gold, "candidates": candidates}


def test_tune_lists_them_but_not_on_the_word_of_one_prompt(cli, page):
    line = "tune dev.jsonl --test test.jsonl --no-track --trials 2 --out program.html"
    for name, first in (("dev.jsonl", 0), ("test.jsonl", 40)):
        write_rows(name, recorded(["prose", "python"], first))
    cli(line)
    assert sorted(listed(page())) == [["q3", "What is 3?", "4", "3"], ["q43", "What is 43?", "44", "43"]]
    for name, first in (("dev.jsonl", 0), ("test.jsonl", 40)):
        write_rows(name, recorded(["prose"] * 8, first))
    cli(line)
    assert 'id="wrong-labels"' not in page()


def test_the_list_takes_no_embedding_and_leaves_the_machine_with_no_row(served, cli, tracked, monkeypatch):
    embedder = served(embeddings, alias="vectors", model="openai/text-embedding-3-small")
    served()
    rows, tests = tickets(120, vague=0), tickets(20, 200, vague=0)
    write_rows("rows.jsonl", mislabelled(rows, [5]))
    write_rows("test.jsonl", tests)
    monkeypatch.setattr("manyways.optimizers.tracking.store.TrackingStore.keeps_files_here", lambda *_: False)
    line = "compile rows.jsonl --test test.jsonl --model mock --method classifier --set baselines=false"
    found = cli(f"{line} --trials 2 --embedder vectors --no-store --json")
    assert found.json["wrong_labels"] == [{"id": "6", "set": "dev"}]
    embedded = [text for body in embedder.requests for text in body["input"]]
    assert len(embedded) == len(set(embedded))
    sent = Path(mlflow.artifacts.download_artifacts(run_id=found.json["mlflow_run_id"]))
    files = [path.read_text() for path in sent.rglob("*.*")]
    assert any(tests[0]["text"] in text for text in files)
    assert not any(rows[5]["text"] in text for text in (found.out, *files))
