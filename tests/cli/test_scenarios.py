"""The promises about spending and tracking, from the outside: commands and calls against scripted servers."""

import subprocess
import sys
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.core.errors import ModelError
from manyways.models.dispatch import routing
from support.calls import in_turn
from support.mlflow_store import new_store
from support.server import Scripted
from support.world import World, kind_of, sums, write_sums

pytestmark = pytest.mark.usefixtures("tracked")
COMPILE = "compile dev.jsonl --model mock --trials 3 --set formats=4 --set max_depth=1 --json"
SMALL = {"formats": 3, "max_depth": 1}
EVAL = "eval cot dev.jsonl --model mock --json"


@pytest.fixture(autouse=True)
def _data(_own_folders, monkeypatch):
    write_sums("dev.jsonl", 10)
    monkeypatch.setattr(routing, "FIRST_WAIT", 0.001)


@pytest.mark.parametrize("concurrency", [1, 8, 64])
@pytest.mark.parametrize("cap", ["--max-calls 25", "--max-total-tokens 40000", "--max-cost 0.04"])
def test_no_cap_is_passed_when_calls_fail_and_the_server_adds_a_long_prompt(cli, served, cap, concurrency):
    world, paid = World(usage=(3000, 50), delay=0.005), []

    def script(body):
        return Scripted(status=503) if len(server.requests) % 5 == 1 else paid.append(body) or world(body)

    server = served(script, max_tokens=50, input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    Path("formats.txt").write_text("French\nLedger\nOutline\nTally\n")
    line = f"{COMPILE} --method format-adapter --formats formats.txt {cap} --concurrency {concurrency}"
    spent = cli(line, code=3).json["spent"]
    assert (spent["calls"], spent["tokens"]) == (len(server.requests), 3050 * len(paid))
    assert 20 < spent["calls"] <= 25 if "calls" in cap else 30_000 < spent["tokens"] <= 40_000
    assert cli("store --json").json["models"][0]["replies"] == len(paid)


def test_a_failed_first_call_does_not_let_a_burst_past_a_cap(cli, served):
    served(in_turn(Scripted(status=503), Scripted("Answer: 1", usage=(3000, 50), delay=0.02)), max_tokens=50)
    cli(f"{EVAL} --max-total-tokens 10000", code=3)
    assert cli("store --json").json["models"][0]["tokens"] == 9150


def test_being_throttled_while_formats_are_written_changes_nothing(cli, served):
    world, refusals = World({"French": 0.9}), [Scripted(status=429, headers={"Retry-After": "1"})] * 2
    server = served(world)
    clean = cli(f"{COMPILE} --method format-adapter --out clean.json").json
    cli("store prune --all")
    server.script = lambda body: refusals.pop() if refusals and kind_of(body) == "formats" else world(body)
    throttled = cli(f"{COMPILE} --method format-adapter").json
    assert throttled["spent"]["calls"] == clean["spent"]["calls"] + 2
    assert Path("program.json").read_text() == Path("clean.json").read_text()


def test_a_new_key_reuses_exactly_the_thirty_replies_of_the_old(cli, served, tmp_path):
    world = World()
    server = served(world)
    whole = cli(f"{COMPILE} --out whole.json").json["spent"]["calls"]
    cli("store prune --all")
    server.script = lambda body: world(body) if len(server.requests) <= whole + 30 else Scripted(status=401)
    assert "authentication" in cli(COMPILE, code=1).err
    server.script = world
    server.config(tmp_path, api_key="a-new-key")
    assert cli(COMPILE).json["spent"]["calls"] == whole - 30
    assert Path("program.json").read_text() == Path("whole.json").read_text()


def test_a_reasoning_model_is_scored_on_the_parameters_that_it_takes(cli, served):
    def strict(body):
        if "max_tokens" in body:
            return Scripted("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", status=400)
        if body.get("temperature", 1) != 1:
            return Scripted("Unsupported value: 'temperature'. Only the default (1) is allowed.", status=400)
        return World(usual=1.0)(body)

    served(strict)
    found = cli(EVAL).json
    assert (found["accuracy"], found["failed"]) == (1.0, 0)


def test_two_processes_compile_at_once_on_one_store(cli, served):
    served(World({"French": 0.9}, delay=0.01))
    command = [sys.executable, "-m", "manyways", *COMPILE.split(), "--out"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([*command, "a.json"], **quiet) as a,
        subprocess.Popen([*command, "b.json"], **quiet) as b,
    ):
        errors = a.communicate()[1] + b.communicate()[1]
    assert (a.returncode, b.returncode) == (0, 0), errors
    assert "not logged" not in errors
    assert cli(COMPILE).json["spent"]["calls"] == 0
    assert Path("a.json").read_text() == Path("b.json").read_text() == Path("program.json").read_text()


def test_a_compile_nests_in_the_callers_run(served):
    import mlflow

    served()
    with mlflow.start_run(experiment_id="0") as outer:
        manyways.compile(sums(10), model="mock", trials=6, concurrency=2, progress=False, settings=SMALL)
        assert mlflow.active_run().info.run_id == outer.info.run_id

    def children(run):
        return mlflow.MlflowClient().search_runs(["0"], f"tags.mlflow.parentRunId = '{run.info.run_id}'")

    (ours,) = children(outer)
    assert children(ours)
    assert {run.info.status for run in (ours, *children(ours))} == {"FINISHED"}


@pytest.mark.parametrize("own_lm", [True, False])
def test_a_key_in_a_header_reaches_no_run_trace_or_report(served, tmp_path, monkeypatch, own_lm):
    import mlflow

    monkeypatch.setenv("GATEWAY", "planted-header")
    server = served(extra_headers={"X-Gateway": "os.environ/GATEWAY"})
    headers = {"X-Gateway": "planted-header"}
    lm = dspy.LM("openai/x", "chat", api_base=server.url, api_key="planted-key", extra_headers=headers)
    mlflow.set_tracking_uri(new_store())
    mlflow.dspy.autolog()
    try:
        model = lm if own_lm else "mock"
        program = manyways.compile(sums(4), model=model, method="cot", out="program.json", progress=False)
        program("What is 2 plus 3?")
        server.script = lambda _: Scripted("Bad header planted-header", status=401)
        with pytest.raises(ModelError, match=r"\[secret\]"):
            program("What is 2 plus 4?")
        mlflow.flush_trace_async_logging()
    finally:
        mlflow.dspy.autolog(disable=True)
        dspy.configure(track_usage=False)
        mlflow.set_tracking_uri(None)

    assert server.headers[0]["X-Gateway"] == "planted-header"
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert any(path.suffix == ".html" for path in files)
    assert any(b"Predict.forward" in content for content in files.values())
    assert [path.name for path, content in files.items() if b"planted" in content] == []
