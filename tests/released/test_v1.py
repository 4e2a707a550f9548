"""Files that version 1 wrote in a demo on the embedded model. Never rewrite them: add a folder."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from manyways.core.files import home
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import read_spec, write_spec

V1 = Path(__file__).with_name("v1")
BOOK = "A book has 340 pages. I read 28 a day for 9 days. How many are left?"


@pytest.fixture(autouse=True)
def _old_store():
    home().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home() / "replies.db")) as db:
        db.executescript((V1 / "replies.sql").read_text())


def test_the_program_opens_whole():
    old = json.loads((V1 / "program.json").read_text())
    new = read_spec(V1 / "program.json").model_dump(mode="json")
    assert {key: new[key] for key in old} == old


def test_the_program_answers_from_the_old_store(cli):
    result = cli("eval --max-calls 0 --json", V1 / "program.json", V1 / "questions.jsonl").json
    assert (result["questions"], result["accuracy"], result["spent"]["calls"]) == (5, 1.0, 0)


def test_every_way_sends_the_prompt_that_it_sent_then(cli):
    spec = read_spec(V1 / "program.json")
    everyone = Vote(ways=tuple(way.name for way in spec.ways))
    write_spec(spec.model_copy(update={"policy": everyone}), Path("all.json"))
    result = cli("ask all.json --max-calls 0 --json", BOOK).json
    assert (result["answer"], len(result["votes"])) == ("88", 6)


def test_the_store_holds_every_reply(cli):
    (held,) = cli("store --json").json["models"]
    assert (held["replies"], held["tokens"]) == (30, 7113)
