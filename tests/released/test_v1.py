"""Files that version 1 wrote in a demo on the embedded model."""

import json
import os
from pathlib import Path

import pytest

import manyways
from support.released import assert_opens_whole

BOOK = "A book has 340 pages. I read 28 a day for 9 days. How many are left?"


@pytest.fixture(autouse=True)
def _old_store(v1, restore):
    restore(v1 / "replies.sql", Path(os.environ["MANYWAYS_HOME"], "replies.db"))


def test_the_program_keeps_its_evidence_and_front(v1):
    assert_opens_whole(v1 / "program.json")


def test_the_program_answers_from_the_old_store(cli, v1):
    result = cli("eval --max-calls 0 --json", v1 / "program.json", v1 / "questions.jsonl").json
    assert (result["questions"], result["accuracy"], result["spent"]["calls"]) == (5, 1.0, 0)


def test_every_way_sends_the_prompt_that_it_sent_then(cli, v1):
    program = json.loads((v1 / "program.json").read_text())
    everyone = {"kind": "vote", "ways": [way["name"] for way in program["ways"]]}
    Path("all.json").write_text(json.dumps(program | {"policy": everyone}))
    manyways.load("all.json").save("again.json")
    for file in ("all.json", "again.json"):
        result = cli("ask --max-calls 0 --json", file, BOOK).json
        assert (result["answer"], len(result["votes"])) == ("88", 6)


def test_the_store_holds_every_reply(cli):
    (held,) = cli("store --json").json["models"]
    assert (held["replies"], held["tokens"]) == (30, 7113)
