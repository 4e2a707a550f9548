"""A compile that does not finish leaves an existing program alone."""

import json
from pathlib import Path

import pytest

import manyways
from support.server import Scripted
from support.world import World, sums, write_sums

COMPILE = "compile dev.jsonl --model mock --no-track --no-store --trials 3 --set formats=2 --set chains=0"


def good_files():
    return [Path(name).read_bytes() for name in ("good.json", "good.html")]


@pytest.fixture
def server(cli, served):
    started = served()
    write_sums("dev.jsonl", 12)
    cli(f"{COMPILE} --out good.json")
    return started


@pytest.mark.parametrize("flags", ["--max-calls 3", "--max-calls 40", "--from good.json --max-calls 3"])
def test_a_capped_compile_writes_beside_the_program(cli, server, flags):
    before = good_files()
    stopped = cli(f"{COMPILE} --out good.json --json {flags}", code=3)
    assert good_files() == before
    assert stopped.json["program"] == "good.unfinished.json"
    assert "good.unfinished.json" in stopped.err
    tested = manyways.load("good.unfinished.json").evidence
    assert tested is not None
    assert tested != manyways.load("good.json").evidence


def test_so_does_one_in_python(server):
    before = good_files()
    with pytest.raises(manyways.CapReached, match=r"good\.unfinished\.json"):
        manyways.compile(sums(12), model="mock", max_calls=3, out="good.json", track=False, progress=False)
    assert good_files() == before


def test_a_compile_whose_check_failed_writes_beside_the_program(cli, server):
    before, world = good_files(), World()
    overflow = Scripted("maximum context length exceeded", status=400)
    server.script = lambda body: overflow if "What is 150" in json.dumps(body) else world(body)
    cli(f"{COMPILE} --out good.json --test", write_sums("test.jsonl", 6, start=500), code=1)
    assert good_files() == before


@pytest.mark.parametrize("is_input", [False, True])
def test_what_lies_beside_the_program_is_spared_too(cli, server, is_input):
    held = Path("good.json").read_text() if is_input else '{"my": "notes"}'
    Path("good.unfinished.json").write_text(held)
    flags = "--from good.unfinished.json" * is_input
    stopped = cli(f"{COMPILE} --out good.json --json --max-calls 3 {flags}", code=3)
    assert Path("good.unfinished.json").read_text() == held
    assert stopped.json["program"] == "good.unfinished-2.json"
