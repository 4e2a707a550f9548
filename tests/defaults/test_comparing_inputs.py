"""`eval`, `compare` and `study` write over none of their inputs, and fit on no question that they score."""

import json
from pathlib import Path

import pytest

import manyways
from support.world import sums, write_sums

SMALL = "--set trials=3 --set formats=0 --set chains=0 --set samples=3 --set learn=false --set judge=false"


@pytest.fixture
def server(served, cli):
    server = served()
    write_sums("t.jsonl", 6, 100)
    for name in ("p", "old"):
        cli(f"compile {write_sums('d.jsonl', 4)} --method cot --model mock --no-track --out {name}.json")
    server.requests.clear()
    return server


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("eval p.json t.jsonl", "p.json"),
        ("eval p.json t.jsonl --against old.json", "old.json"),
        ("eval p.json t.jsonl", "t.jsonl"),
        ("compare t.jsonl --methods p.json --dev d.jsonl", "d.jsonl"),
    ],
)
def test_an_input_is_refused_as_the_output_under_another_name(cli, server, line, kept):
    before, link = Path(kept).read_bytes(), Path(f"link{Path(kept).suffix}")
    link.symlink_to(kept)
    assert "would be overwritten" in cli(f"{line} --out {link}", code=2).err
    assert (Path(kept).read_bytes(), server.requests) == (before, [])


def test_python_does_not_write_rows_over_a_loaded_programs_file(server):
    with pytest.raises(manyways.InputError, match="would be overwritten"):
        manyways.evaluate(manyways.load("p.json"), "t.jsonl", out="p.json")


def test_a_study_fits_auto_on_no_twin_of_a_scored_question(cli, server):
    twins = [row | {"question": row["question"].replace("?", ".")} for row in sums(6, 100)]
    Path("dev.jsonl").write_text("".join(json.dumps(row) + "\n" for row in (*sums(12), *twins)))
    Path("s.yaml").write_text("version: 1\ndata: [{source: t.jsonl, dev: dev.jsonl}]\nmethods: [auto]\n")
    cli(f"study s.yaml --model mock --out out {SMALL}")
    asked = json.dumps(server.requests)
    assert sums(1)[0]["question"] in asked
    assert not any(twin["question"] in asked for twin in twins)
