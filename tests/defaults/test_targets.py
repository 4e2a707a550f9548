"""A target is promised or the compile fails, and it stays with the program."""

import json
import re
from pathlib import Path

import pytest

import manyways
from support.server import Scripted
from support.world import World, sums, write_sums

PLAIN = {"formats": 0, "chains": 0, "samples": 0, "judge": False, "learn": False}
SETTINGS = " ".join(f"--set {name}={value}" for name, value in PLAIN.items())
COMPILE = f"compile dev.jsonl --model mock --no-track --trials 12 {SETTINGS}"
REFIT = "compile dev.jsonl --from program.json --no-track --trials 12 --set judge=false"
PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}


def read(path="program.json"):
    return json.loads(Path(path).read_text())


def operands(body):
    return [int(n) for n in re.findall(r"(\d+) plus (\d+)", body["messages"][-1]["content"])[0]]


def half_easy():
    """All ways are right on half of the sums. They differ on the rest, where the first way gets 60%."""
    ways = {}

    def script(body):
        first, second = operands(body)
        way = ways.setdefault(body["messages"][0]["content"], len(ways))
        is_right = first % 2 == 0 or (way == 0 and first % 10 < 6)
        return Scripted(f"Answer: {first + second + (0 if is_right else 1 + way)}", usage=(40, 10))

    return script


@pytest.fixture
def abstaining(cli, served):
    """Compile a program that keeps a precision of 90% by answering only the easy half."""
    served(half_easy())
    write_sums("dev.jsonl", 200)
    return cli(f"{COMPILE} --target-precision 0.9")


def test_a_precision_that_is_met_is_a_success_with_rivals_at_equal_precision(abstaining):
    program, cot, *_ = read()["evidence"]["methods"]
    assert program["precision"]["value"] >= 0.9
    assert cot["coverage"] < program["coverage"] < 0.7
    for shown in (abstaining.out, Path("program.html").read_text()):
        assert "Target met" in shown
        assert "equal precision" in shown
        assert "Did not pay off" not in shown
        assert "points below" not in shown


def test_a_threshold_of_the_users_own_holds_rivals_to_equal_precision_too(cli, abstaining):
    own = f"--set min_confidence={read()['min_confidence']}"
    assert "points below" not in cli(f"{REFIT} --set target_precision=none {own}").out
    assert "Did not pay off" not in Path("program.html").read_text()


def test_each_point_keeps_the_precision_or_says_that_it_promises_none(cli, abstaining):
    write_sums("test.jsonl", 60, start=500)
    promises = []
    for number, point in enumerate(read()["front"]):
        result = cli(f"eval program.json test.jsonl --json --point {number}")
        promises.append(point["min_confidence"] is not None)
        assert ("promises no precision" not in result.err) == promises[-1]
        assert result.json["precision"] >= 0.9 if promises[-1] else result.json["coverage"] == 1
    assert set(promises) == {True, False}


def test_a_program_saved_at_another_threshold_no_longer_claims_the_precision(cli, abstaining):
    assert "abstains below" in Path("program.html").read_text()
    manyways.load("program.json", min_confidence=0).save("bold.json")
    cli("report bold.json")
    assert "abstains below" not in Path("bold.html").read_text()


def test_a_refit_fits_the_threshold_anew(cli, served, abstaining):
    served(World(usual=1.0), "better")
    cli(f"{REFIT} --model better --out refit.json")
    assert read()["min_confidence"] > read("refit.json")["min_confidence"] == 0
    assert "target precision of 90% was met" in read("refit.json")["evidence"]["verdict"]


@pytest.mark.parametrize("target", ["--target-accuracy 0.4", "--max-cost-per-question 0.00011"])
def test_a_refit_keeps_the_targets(cli, served, target):
    served(World(usual=0.7, usage=(40, 60)), **PRICES)
    write_sums("dev.jsonl", 80)
    cli(f"{COMPILE} {target}")
    first = read()
    cli(REFIT)
    assert (read()["policy"], read()["evidence"]["verdict"]) == (
        first["policy"],
        first["evidence"]["verdict"],
    )


def test_a_refit_takes_another_target_or_none(cli, served):
    served(World(usual=0.7))
    write_sums("dev.jsonl", 80)
    cli(f"{COMPILE} --target-accuracy 0.4")
    cli(f"{REFIT} --target-accuracy 0.5")
    cli(REFIT)
    assert "accuracy of 50%" in read()["evidence"]["verdict"]
    cli(f"{REFIT} --set target_accuracy=none")
    assert "target" not in read()["evidence"]["verdict"]


@pytest.mark.parametrize(
    "target",
    [
        "--target-precision 0.9",
        "--target-accuracy 0.95",
        "--max-cost-per-question 0.000001",
        "--set max_tokens_per_question=2",
    ],
)
def test_a_target_out_of_reach_fails_the_gate_and_spares_the_program(cli, served, target):
    served(lambda body: f"Answer: {sum(operands(body)) + (operands(body)[0] % 4 == 0)}", **PRICES)
    write_sums("dev.jsonl", 80)
    cli(COMPILE)
    before = [Path(name).read_bytes() for name in ("program.json", "program.html")]
    result = cli(f"{COMPILE} {target} --json", code=4).json
    assert [Path(name).read_bytes() for name in ("program.json", "program.html")] == before
    assert result["program"] == "program.rejected.json"
    assert result["unmet"]
    assert "Target met" not in Path(result["report"]).read_text()


@pytest.mark.parametrize(
    "target", [{"target_accuracy": 0.9}, {"target_precision": 0.9}, {"max_cost_per_question": 0.0002}]
)
def test_a_target_that_the_test_refutes_fails_the_gate(served, target):
    def worse_on_the_test(body):
        is_test = operands(body)[0] >= 1500
        return Scripted(f"Answer: {sum(operands(body)) + is_test}", usage=(900 if is_test else 50, 50))

    served(worse_on_the_test, **PRICES)
    options = {"model": "mock", "settings": PLAIN, "trials": 4, "track": False, "progress": False}
    with pytest.raises(manyways.GateFailed, match=r"missed|over the limit"):
        manyways.compile(sums(60), test=sums(20, 500), out="program.json", **options, **target)
    assert not Path("program.json").exists()


def test_a_precision_that_so_few_questions_cannot_show_fails_before_any_call(cli, served):
    server = served()
    write_sums("dev.jsonl", 40)
    assert "it takes 98" in cli(f"{COMPILE} --target-precision 0.95", code=4).err
    assert not server.requests


def test_questions_that_the_program_cannot_answer_count_against_its_target(cli, served):
    def too_long_on_the_test(body):
        first, second = operands(body)
        if first >= 1500 and first % 5 < 2:
            return Scripted("maximum context length exceeded", status=400)
        return f"Answer: {first + second}"

    served(too_long_on_the_test)
    write_sums("dev.jsonl", 60)
    write_sums("test.jsonl", 40, start=500)
    result = cli(f"{COMPILE} --test test.jsonl --target-accuracy 0.9 --json", code=4).json
    program = result["evidence"]["methods"][0]
    assert (program["accuracy"]["value"], program["coverage"], program["failed"]) == (0.6, 0.6, 16)


def test_a_way_that_cannot_answer_some_questions_is_not_taken_for_perfect(cli, served):
    prompts = {}

    def first_way_overflows(body):
        first, second = operands(body)
        if prompts.setdefault(body["messages"][0]["content"], len(prompts)):
            return f"Answer: {first + second + (first % 10 == 9)}"
        overflow = Scripted("maximum context length exceeded", status=400)
        return overflow if first % 5 < 2 else f"Answer: {first + second}"

    served(first_way_overflows)
    write_sums("dev.jsonl", 80)
    cli(f"{COMPILE} --target-accuracy 0.75")
    assert cli("eval program.json dev.jsonl --json").json["failed"] == 0
