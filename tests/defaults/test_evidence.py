"""Evidence is of the program as it is, and its rivals are what they are called."""

import json
from pathlib import Path

import pytest

import manyways
from support.world import World, write_sums

COMPILE = "compile dev.jsonl --model mock --no-track --trials 4 --set formats=4 --set max_depth=0 --json"
V1 = Path(__file__).parents[1] / "released" / "v1"


@pytest.fixture
def server(served):
    write_sums("dev.jsonl", 12)
    return served(World(usage=(40, 60)))


@pytest.fixture
def program(cli, server):
    cli(f"{COMPILE} --set selector=vote --set format_set_size=3")
    return json.loads(Path("program.json").read_text())


def way_in_use(program):
    return next(way for way in program["ways"] if way["name"] == program["policy"]["ways"][0])


EDITS = {
    "instruction": lambda program: way_in_use(program).update(instruction="Guess."),
    "temperature": lambda program: way_in_use(program).update(temperature=1.5),
    "policy": lambda program: program["policy"]["ways"].pop(),
    "threshold": lambda program: program.update(min_confidence=0.9),
    "task": lambda program: program["task"].update(answer_type="text"),
    "model": lambda program: program.update(model="openai/another"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_drops_the_evidence_with_a_notice(cli, program, edit):
    EDITS[edit](program)
    Path("program.json").write_text(json.dumps(program))
    assert manyways.load("program.json").evidence is None
    reported = cli("report program.json --json")
    assert "was edited" in reported.err
    page = Path(reported.json["report"]).read_text()
    assert "Not checked" in page
    assert "95% interval" not in page


def test_the_evidence_outlasts_all_but_an_edit(program):
    Path("program.json").write_text(json.dumps(program | {"notes": ["Mine."]}, indent=7))
    loaded = manyways.load("program.json")
    loaded.save("again.json")
    assert manyways.load("again.json").evidence.verdict == program["evidence"]["verdict"]
    state = loaded.dump_state()
    EDITS["instruction"](state)
    loaded.load_state(state)
    assert loaded.evidence is None


def test_evidence_is_not_claimed_at_another_threshold(program):
    assert manyways.load("program.json", min_confidence=0.9).evidence is None


@pytest.mark.parametrize(("size", "samples"), [(1, 0), (2, 0), (3, 3), (4, 4)])
def test_self_consistency_is_a_rival_from_the_price_of_three_samples(cli, server, size, samples):
    pins = f"--method format-adapter --set selector=vote --set format_set_size={size}"
    evidence = cli(f"{COMPILE} {pins}").json["evidence"]
    calls = {method["name"]: method["calls"] for method in evidence["methods"]}
    assert calls == {"program": size, "cot": 1} | ({"self-consistency": samples} if samples else {})
    assert ("Self-Consistency" in Path("program.html").read_text()) == bool(samples)
    assert sum(body["temperature"] == 0.5 for body in server.requests) == samples * evidence["questions"]


def test_the_method_self_consistency_draws_three_samples_at_least(cli, server):
    result = cli("eval self-consistency dev.jsonl --model mock --set samples=2 --json")
    assert result.json["calls_per_question"] == 3


def test_an_older_programs_report_does_not_call_two_samples_self_consistency(cli):
    cli("report --out page.html", V1 / "program.json")
    page = Path("page.html").read_text()
    assert "Self-Consistency" not in page
    assert "2 samples of chain of thought" in page
