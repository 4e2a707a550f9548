"""No command or call writes over a file that it reads."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import dspy
import pytest
import yaml

import manyways
from support.table_files import compile_sums, sum_rows, write_csv, write_jsonl, write_xlsx


@pytest.fixture
def server(cli, served):
    server = served(lambda body: "Answer: 4")
    compile_sums(cli)
    write_xlsx("book.xlsx", Questions=sum_rows(3), Notes=[["Keep me"]])
    Path("m.json").write_text(json.dumps(yaml.safe_load(Path("models.yaml").read_text())))
    Path("old.json").write_bytes(Path("p.json").read_bytes())
    Path("sub").mkdir()
    Path("link.csv").symlink_to("q.csv")
    Path("hard.csv").hardlink_to("q.csv")
    Path("here").symlink_to(".")
    Path("config.csv").symlink_to("models.yaml")
    Path("store.csv").symlink_to(Path(os.environ["MANYWAYS_HOME"], "replies.db"))
    server.requests.clear()
    return server


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file() and not path.is_symlink()}


def test_no_command_replaces_an_input_under_any_spelling(cli, server):
    before = files()
    spellings = ("q.csv", "./sub/../q.csv", "new/../q.csv", "link.csv", "hard.csv", "here/q.csv")
    lines = [f"p.json q.csv --limit 2 --out {out}" for out in (*spellings, Path("q.csv").absolute())]
    lines += [
        "p.json link.csv --out q.csv",
        "p.json book.xlsx --sheet Questions --out book.xlsx",
        "p.json q.csv --out p.json",
        "p.json q.csv --config m.json --out m.json",
        "p.json q.csv --out config.csv",
        "p.json q.csv --out store.csv",
    ]
    for line in (*(f"{command} {line}" for command in ("run", "eval") for line in lines),):
        assert "would be overwritten" in cli(f"{line} --no-store", code=2).err, line
    assert "would be overwritten" in cli("eval p.json q.csv --against old.json --out old.json", code=2).err
    assert (files(), server.requests) == (before, [])


def test_a_file_that_is_read_by_another_name_is_kept(cli, server, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_jsonl("sub/test.jsonl", [{"question": "What is 1 plus 1?", "answer": "So.\n#### 2"}])
    for source, out in (("~/q.csv", "q.csv"), ("gsm8k --data-dir sub", "sub/test.jsonl")):
        for command in ("run", "eval"):
            assert "would be overwritten" in cli(f"{command} p.json {source} --out {out}", code=2).err
    assert not server.requests


def test_evaluate_replaces_neither_its_program_nor_its_data(server):
    before = files()
    for program, out in (("p.json", "p.json"), (manyways.load("p.json"), "p.json"), ("p.json", "hard.csv")):
        with pytest.raises(manyways.InputError, match="would be overwritten"):
            manyways.evaluate(program, "q.csv", out=out, store=False, progress=False)
    assert (files(), server.requests) == (before, [])


def test_evaluate_does_not_replace_a_saved_module(server):
    module = dspy.Predict("question -> answer")
    module.save("module.json")
    examples = [dspy.Example(question="What is 2 plus 2?", answer="4").with_inputs("question")]
    with pytest.raises(manyways.InputError, match="saved module"):
        manyways.evaluate(module, examples, out="module.json", model="mock", progress=False)


def test_tune_keeps_databases_and_its_outputs_apart(cli):
    for name in ("dev", "test"):
        rows = [{"id": n, "gold": "1", "candidates": [{"format": "a", "answer": "1"}]} for n in range(6)]
        write_jsonl(f"{name}.jsonl", rows)
    with closing(sqlite3.connect("runs.db")) as database:
        database.execute("CREATE TABLE runs (id)")
    Path("hard.jsonl").hardlink_to("test.jsonl")
    before = files()
    tune = "tune dev.jsonl --test test.jsonl --no-track --trials 2 --predictions"
    assert "is a database" in cli(f"{tune} runs.db", code=2).err
    assert "is the input test.jsonl" in cli(f"{tune} hard.jsonl", code=2).err
    assert "two outputs" in cli(f"{tune} both.html --out ./both.html", code=2).err
    assert files() == before


def test_a_read_only_file_or_a_pipe_is_not_replaced(cli, server):
    Path(write_csv("locked.csv", [["kept"]])).chmod(0o444)
    os.mkfifo("pipe.csv")
    assert "read-only" in cli("run p.json q.csv --out locked.csv", code=2).err
    assert "a pipe" in cli("run p.json q.csv --out pipe.csv", code=2).err
