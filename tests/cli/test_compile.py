import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.server import Scripted
from support.world import World, kind_of, sums, write_sums

pytestmark = pytest.mark.usefixtures("tracked")
COMPILE = "compile dev.jsonl --model mock --trials 6 --set formats=4 --set max_depth=2 --json"


@pytest.fixture(autouse=True)
def _data(_own_folders):
    write_sums("dev.jsonl", 20)
    write_sums("test.jsonl", 8, start=100)
    Path("formats.txt").write_text("French\nLedger: keep a ledger\nOutline\nTally\n")


def program(path="program.json"):
    return json.loads(Path(path).read_text())


def test_a_compile_saves_logs_and_pays_once(cli, served):
    import mlflow

    server = served(World({"French": 0.9}, usage=(40, 60)))
    first = cli(COMPILE).json
    calls = len(server.requests)
    assert first["spent"] == {"calls": calls, "tokens": 100 * calls, "cost": None}
    assert {"cot", "direct", "French", "plan 0"} <= {way["name"] for way in program()["ways"]}

    client = mlflow.MlflowClient()
    run = client.get_run(first["mlflow_run_id"])
    children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    assert len(children) >= len(first["front"])
    assert {"accuracy", "tokens"} <= set(run.data.metrics)
    assert all({"dev_accuracy", "dev_tokens"} <= set(each.data.metrics) for each in (run, *children))
    assert all({"format_set_size", "refine_depth"} <= set(each.data.params) for each in (run, *children))
    assert {"program.json", "formats.json", "plans.json", "trials.json"} <= {
        a.path for a in client.list_artifacts(run.info.run_id)
    }

    again = cli(COMPILE).json
    assert (again["spent"]["calls"], len(server.requests)) == (0, calls)
    assert again["front"] == first["front"]


def test_the_closing_table_names_each_method_and_each_file(cli, served):
    served()
    out = cli("compile dev.jsonl --model mock --trials 3 --out made/p.json").out
    for expected in (
        "program",
        "cot",
        "95% interval",
        "made/p.json",
        "mlflow.db",
        "prove little",
    ):
        assert expected in out


def test_no_gold_answer_reaches_the_teacher_or_its_own_questions_prompt(cli, served):
    server = served(World(usual=0.0))
    cli(COMPILE, "--test", "test.jsonl")
    operands = {str(1000 + n) for n in range(108)}
    dev, test = ({row["answer"] for row in rows} - operands for rows in (sums(19, 1), sums(8, 100)))
    for body in server.requests:
        prompt = json.dumps(body["messages"])
        numbers = set(re.findall(r"\d+", prompt))
        assert numbers.isdisjoint(test)
        if kind_of(body) == "answer":  # its demos show other dev rows
            own = sum(map(int, re.findall(r"\d+", body["messages"][-1]["content"])))
            assert str(own) not in numbers & dev
        else:
            assert numbers.isdisjoint(dev)
        if kind_of(body) not in ("answer", "score"):
            assert not any(row["question"] in prompt for row in sums(8, 100))


def test_a_new_process_sends_the_same_prompts_and_the_file_holds_no_secret(cli, served):
    server = served(api_key="sk-planted-key")
    pins = "--set format_set_size=3 --set refine_depth=2 --set selector=vote"
    params = cli(f"{COMPILE} {pins} --test test.jsonl").json["params"]
    assert (params["format_set_size"], params["refine_depth"]) == (3, 2)
    assert "sk-planted-key" not in Path("program.json").read_text()

    compiled_with = {json.dumps(body) for body in server.requests}
    server.requests.clear()
    question = sums(1, 100)[0]["question"]
    subprocess.run(
        [sys.executable, "-m", "manyways", "ask", "program.json", question, "--no-store"], check=True
    )
    assert len(server.requests) == len(program()["policy"]["ways"]) >= 4
    assert {json.dumps(body) for body in server.requests} <= compiled_with


@pytest.mark.parametrize(
    "pinned", ["format-adapter --set format_set_size=1", "auto-evolve --set refine_depth=0"]
)
def test_size_one_and_depth_zero_are_honoured(cli, served, pinned):
    server = served()
    cli(f"{COMPILE} --method {pinned}")
    assert "refine" not in map(kind_of, server.requests)
    assert cli("eval program.json test.jsonl --json").json["calls_per_question"] == 1


def test_a_dry_run_calls_nothing_and_counts_the_calls(cli, served):
    server = served(input_cost_per_token=1e-6, output_cost_per_token=2e-6)
    line = f"{COMPILE} --method format-adapter --formats formats.txt --test test.jsonl"
    forecast = cli(f"{line} --dry-run").json["forecast"]
    assert forecast["stages"]["dev questions"] == {"expected": 160}
    assert forecast["stages"]["set-up"]["expected"] == 5
    assert not server.requests
    assert not Path("program.json").exists()
    assert forecast["calls"]["expected"] == pytest.approx(cli(line).json["spent"]["calls"], rel=0.3)


@pytest.mark.parametrize("flag", ["", "--dry-run"])
def test_a_method_that_cannot_answer_the_questions_is_refused_at_once(cli, served, flag):
    server = served()
    assert "about a table" in " ".join(cli(f"{COMPILE} --method flextaf {flag}", code=2).err.split())
    assert not server.requests


@pytest.mark.parametrize("cap", [0, 2, 25, 150])
def test_a_cap_saves_a_usable_program_and_the_same_command_goes_on(cli, served, cap, monkeypatch):
    server = served()
    line = f"{COMPILE} --method format-adapter --formats formats.txt --test test.jsonl"
    whole = cli(f"{line} --out whole.json").json["spent"]["calls"]
    monkeypatch.setenv("MANYWAYS_HOME", "another-store")
    server.requests.clear()

    stopped = cli(f"{line} --max-calls {cap}", code=3)
    assert len(server.requests) == stopped.json["spent"]["calls"] <= cap
    assert "with a higher limit" in stopped.err
    assert program()["policy"]["ways"]
    cli(line)
    assert len(server.requests) == whole
    assert program() == program("whole.json")


def test_an_expired_key_stops_the_run_and_a_new_one_reuses_the_replies(cli, served, tmp_path):
    world = World()
    server = served(
        lambda body: world(body) if len(server.requests) <= 30 else Scripted("Bad key", status=401)
    )
    assert "key" in cli(COMPILE, code=1).err
    assert not Path("program.json").exists()

    paid = Counter(json.dumps(body) for body in server.requests[:30] if body["temperature"] == 0)
    server.script = world
    server.requests.clear()
    server.config(tmp_path, api_key="a-new-key")
    cli(COMPILE)
    assert not any(json.dumps(body) in paid for body in server.requests)


def test_one_request_in_five_failing_changes_nothing(cli, served):
    world = World({"French": 0.9})
    server = served(world)
    cli(f"{COMPILE} --no-store --out clean.json --limit 8")
    faults = [
        Scripted(status=429, headers={"Retry-After": "0"}),
        Scripted(status=503),
        Scripted(drop=True),
        Scripted(body="<html>Gateway</html>"),
        Scripted(body={"choices": []}),
    ]
    server.requests.clear()
    server.script = lambda body: world(body) if (n := len(server.requests)) % 5 != 1 else faults[n // 5 % 5]
    cli(f"{COMPILE} --limit 8")
    assert program() == program("clean.json")


def test_concurrency_does_not_change_the_program(cli, served):
    served(World({"French": 0.9, "Ledger": 0.1}))
    cli(f"{COMPILE} --no-store --concurrency 1 --out one.json")
    cli(f"{COMPILE} --no-store --concurrency 64")
    assert program() == program("one.json")


def test_each_role_goes_to_its_own_model(cli, served):
    solver, teacher, judge = served(), served(alias="large"), served(alias="critic")
    cli(f"{COMPILE} --method format-adapter --teacher large --judge critic")
    assert set(map(kind_of, solver.requests)) == {"answer"}
    assert set(map(kind_of, teacher.requests)) == {"formats", "rewrite"}
    assert set(map(kind_of, judge.requests)) == {"score"}


def test_a_dear_model_only_settles_disputes(cli, served):
    write_sums("dev.jsonl", 120)
    served(World(usual=0.7), input_cost_per_token=1e-7, output_cost_per_token=1e-7)
    served(World(usual=1.0), "dear", input_cost_per_token=1e-5, output_cost_per_token=1e-5)
    cli(
        "compile dev.jsonl --model mock --no-track --set models=dear --set judge=false "
        "--set samples=0 --set formats=2 --set max_depth=0 --set learn=false"
    )
    costs = [point["cost"] for point in program()["front"]]
    assert costs == sorted(costs)
    assert any("dear" in way for point in program()["front"] for way in point["policy"]["ways"])
    assert "dear" not in program()["policy"]["ways"][0]


def test_a_refit_keeps_the_ways_and_asks_no_teacher(cli, served):
    served()
    cli(COMPILE)
    other = served(World({"Ledger": 1.0}, usual=0.2), "other")
    cli("compile dev.jsonl --from program.json --model other --out refit.json --trials 6")
    assert program("refit.json")["ways"] == program()["ways"]
    assert (program("refit.json")["model"], program("refit.json")["policy"]["ways"][0]) == ("other", "Ledger")
    assert set(map(kind_of, other.requests)) <= {"answer", "score"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model mcok", "mock"),
        ("--judge lrage", "lrage"),
        ("--method fromat-adapter", "format-adapter"),
        ("--set refine_dept=1", "Did you mean refine_depth"),
        ("--set refine_depth=-1", "refine_depth"),
        ("--set refine_depth", "KEY=VALUE"),
        ("--formats formats.txt --set format_set_size=5", "4 formats"),
        ("--method format-adapter --set selector=sequential --set format_set_size=0", "formats"),
        ("--formats absent.txt", "absent.txt"),
        ("--max-cost 1", "input_cost_per_token"),
        ("--max-cost-per-question 1", "needs the price"),
        ("--method cot --target-accuracy 0.9", "steers a search"),
        ("--limit 1", "Give more"),
        ("--out dev.jsonl", "is an input"),
        ("--out .", "folder"),
    ],
)
def test_bad_input_fails_before_any_call(cli, served, flags, message):
    server = served()
    assert message in cli(f"{COMPILE} {flags}", code=2).err
    assert not server.requests


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 99}', "Upgrade"), ('{"version": 1, "wa', "damaged")]
)
def test_a_newer_or_damaged_program_is_neither_run_nor_overwritten(cli, served, text, message):
    served()
    Path("program.json").write_text(text)
    assert message in cli(COMPILE, code=2).err
    assert message in cli("ask program.json Why?", code=2).err
    assert Path("program.json").read_text() == text


@pytest.mark.parametrize(
    ("flag", "holds"),
    [
        ("--target-accuracy 0.4", lambda chosen, spec: chosen["calls"] == 1 and chosen["accuracy"] >= 0.4),
        ("--max-cost-per-question 0.00015", lambda chosen, spec: chosen["cost"] <= 0.00015),
        ("--target-precision 0.9", lambda chosen, spec: "90%" in spec["evidence"]["verdict"]),
    ],
)
def test_a_target_shapes_the_program(cli, served, flag, holds):
    write_sums("dev.jsonl", 100)
    served(World(usual=0.7, usage=(40, 60)), input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    small = "--set formats=2 --set chains=0 --set judge=false --set learn=false --trials 20 --no-track"
    assert cli(f"compile dev.jsonl --model mock --json {small} {flag}").json["mlflow_run_id"] is None
    spec = program()
    assert holds(next(point for point in spec["front"] if point["policy"] == spec["policy"]), spec)
