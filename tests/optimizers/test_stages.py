"""A compile under a budget: it ends with a tested program, and a higher budget continues it."""

import json
import re
from pathlib import Path
from typing import ClassVar

import dspy
import pytest
from optuna.samplers import RandomSampler

import manyways
from support.world import World, sums, write_sums

PRICED = {"input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6, "max_tokens": 400}
SMALL = "--trials 10 --set formats=2 --set max_depth=0 --set samples=1"
COMPILE = "compile sums.jsonl --model mock --no-track --json"
KINDS = {"--max-calls": "calls", "--max-total-tokens": "tokens", "--max-cost": "cost"}


@pytest.fixture
def server(served):
    return served(World({"Ledger": 0.8}, usage=(200, 300)), **PRICED)


def program(path="program.json"):
    return json.loads(Path(path).read_text())


def stage_of(stopped):
    return int(re.search(r"after stage (\d+) of", stopped.err)[1])


def test_a_small_budget_on_a_thousand_labels_ends_with_a_tested_program(cli, server):
    write_sums("sums.jsonl", 1000)
    server.script = World(usual=0.95, usage=(200, 300))
    assert cli(f"{COMPILE} --dry-run").json["forecast"]["cost"]["expected"] > 5
    stopped = cli(f"{COMPILE} --trials 10 --max-cost 2", code=3)
    said = "Stopped at --max-cost 2 after stage 2 of 9. Run it again with a higher limit to continue."
    assert said in " ".join(stopped.err.split())
    evidence = program()["evidence"]
    assert (evidence["questions"], [each["name"] for each in evidence["methods"]][:2]) == (
        250,
        ["program", "cot"],
    )
    assert stopped.json["spent"]["cost"] <= 2


@pytest.mark.parametrize("flag", KINDS)
def test_each_higher_budget_continues_and_the_end_is_the_program_of_no_budget(cli, server, monkeypatch, flag):
    write_sums("sums.jsonl", 36)
    whole = cli(f"{COMPILE} {SMALL} --out whole.json").json["spent"][KINDS[flag]]
    asked = sorted(map(json.dumps, server.requests))
    server.requests.clear()
    monkeypatch.setenv("MANYWAYS_HOME", "another-store")

    stages = []
    for share in (0.15, 0.25, 0.35):
        limit = type(whole)(share * whole)
        stopped = cli(f"{COMPILE} {SMALL} {flag} {limit}", code=3)
        assert stopped.json["spent"][KINDS[flag]] <= limit
        assert program(stopped.json["program"])["evidence"]["questions"] > 0
        stages.append(stage_of(stopped))
    assert stages == sorted(stages) != [stages[0]] * 3

    cli(f"{COMPILE} {SMALL} {flag} {2 * whole}")
    assert Path("program.json").read_bytes() == Path("whole.json").read_bytes()
    sent = list(map(json.dumps, server.requests))
    # Samples of one prompt look alike on the wire, so the store tells that no request was repeated.
    assert cli("store --json").json["models"][0]["replies"] == len(sent)
    # Only the tests of the earlier programs were extra.
    assert set(asked) <= set(sent)
    assert len(sent) <= len(asked) + 3 * 9 * 4


@pytest.mark.parametrize("limit", ["--max-calls 170", "--max-total-tokens 90000", "--max-cost 0.25"])
def test_a_budget_gives_the_same_program_at_any_concurrency(cli, server, limit):
    write_sums("sums.jsonl", 48)
    for width in (1, 32):
        cli(f"{COMPILE} {SMALL} {limit} --no-store --concurrency {width} --out {width}.json", code=3)
    assert program("1.json") == program("32.json")
    assert program("1.json")["front"]


def test_the_test_set_never_steers_the_search(cli, server):
    write_sums("sums.jsonl", 36)
    rows = sums(12, start=100)
    Path("wrong.jsonl").write_text("".join(json.dumps(row | {"answer": "0"}) + "\n" for row in rows))
    for test in ("wrong.jsonl", write_sums("right.jsonl", 12, start=100)):
        cli(f"{COMPILE} {SMALL} --max-calls 170 --no-store --test {test} --out {test[:5]}.json", code=3)
    assert program("wrong.json")["front"] == program("right.json")["front"] != []


@pytest.mark.parametrize(("calls", "tested"), [(1, 1), (7, 4), (40, 20)])
def test_a_budget_too_small_for_the_whole_test_set_tests_a_part_and_says_so(cli, server, calls, tested):
    write_sums("sums.jsonl", 400)
    cli(f"{COMPILE} --max-calls {calls}", code=3)
    evidence = program()["evidence"]
    assert (evidence["questions"], len(server.requests)) == (tested, calls)
    assert f"{tested} of the 100 test questions" in evidence["notes"][0]


def test_the_baselines_are_left_out_before_any_test_question_is(cli, server):
    write_sums("sums.jsonl", 40)
    line = f"{COMPILE} --method self-consistency --set samples=3 --no-store"
    assert "during the test" in " ".join(cli(f"{line} --max-calls 33", code=3).err.split())
    evidence = program()["evidence"]
    assert (evidence["questions"], [each["name"] for each in evidence["methods"]]) == (10, ["program"])
    assert evidence["notes"] == ["The budget did not pay for the baselines."]
    assert len(cli(f"{line} --max-calls 40").json["evidence"]["methods"]) == 3


def test_a_budget_that_allows_no_call_says_why(cli, server):
    write_sums("sums.jsonl", 20)
    assert "the next call could cost" in " ".join(cli(f"{COMPILE} --max-cost 0.001", code=3).err.split())
    assert (program()["evidence"], server.requests) == (None, [])


def test_a_stopped_compile_keeps_its_pins(cli, server):
    write_sums("sums.jsonl", 48)
    stopped = cli(f"{COMPILE} {SMALL} --set format_set_size=2 --max-calls 150", code=3)
    assert (stopped.json["params"]["format_set_size"], stage_of(stopped) > 0) == (2, True)


def test_the_error_carries_the_tested_program_which_is_free_of_the_budget(server):
    with pytest.raises(manyways.CapReached, match=r"max_calls=100 after stage 1 of") as stop:
        manyways.compile(sums(48), model="mock", trials=5, max_calls=100, track=False, progress=False)
    assert stop.value.program.evidence.questions > 0
    assert manyways.evaluate(stop.value.program, sums(101, start=500), progress=False).score > 0.3


class CountingSampler(RandomSampler):
    """Counts the studies that it, or any copy of it, samples for."""

    studies: ClassVar[set[str]] = set()

    def before_trial(self, study, trial):
        self.studies.add(study.study_name)


def test_a_budget_that_clearly_covers_the_compile_searches_once(server):
    options = {"model": "mock", "trials": 5, "track": False, "progress": False}
    settings = {"formats": 2, "max_depth": 0, "samples": 1}
    manyways.compile(sums(36), max_cost=50, sampler=CountingSampler(0), settings=settings, **options)
    assert len(CountingSampler.studies) == 1


def test_enough_is_kept_back_to_test_a_way_of_several_calls(server):
    class Repeated(dspy.Module):
        def forward(self, question):
            for number in range(5):
                dspy.settings.lm(f"{question} Try {number}.")
            return sum(map(int, re.findall(r"\d+", question)))

    server.script = World(usual=0.2)
    options = {"model": "mock", "trials": 5, "track": False, "progress": False}
    with pytest.raises(manyways.CapReached, match="after stage 1 of") as stop:
        manyways.compile(sums(48), ways={"mine": Repeated()}, max_calls=200, **options)
    program, first, *_ = stop.value.program.evidence.methods
    assert (program.calls, program.accuracy.n, first.name) == (5, 12, "mine")
