"""MLflow runs name each figure truly, and the default store moves with its folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest

import manyways
from support.one_way import write_one_way
from support.server import Scripted

RECORDED = Path(__file__).parents[1] / "released" / "v1" / "recorded.jsonl"

LOG = """
import manyways, sys
manyways.log_model(sys.argv[1], registered_model_name="sums")
"""
READ = """
import json, mlflow
client = mlflow.MlflowClient("sqlite:///mlruns/mlflow.db")
mlflow.set_tracking_uri(client.tracking_uri)
experiments = client.search_experiments()
runs = client.search_runs([each.experiment_id for each in experiments], "run_name LIKE 'tune%'")
print(json.dumps({
    "experiments": sorted(each.name for each in experiments),
    "files": [[file.path for file in client.list_artifacts(run.info.run_id)] for run in runs],
    "model": mlflow.models.get_model_info("models:/sums/1").name,
}))
"""


def python(code, *arguments):
    """Run in a process of its own, since MLflow keeps a store open for the life of one."""
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_the_default_store_keeps_its_runs_files_and_models_in_another_folder(cli, tmp_path, move):
    old, new = tmp_path / "old 100%_é", tmp_path / "new place"
    old.mkdir()
    os.chdir(old)
    cli("tune --trials 2", RECORDED)
    python(LOG, str(RECORDED.with_name("program.json")))
    os.chdir(move(old, new))
    cli("tune --trials 2", RECORDED)
    assert len(list(old.rglob("policy.json"))) == (move is shutil.copytree)
    shutil.rmtree(old, ignore_errors=True)

    found = json.loads(python(READ))
    assert (found["experiments"], found["model"]) == (["Default", "manyways"], "program")
    assert ["policy.json" in files for files in found["files"]] == [True, True]


def figures(run_id):
    """Return a run's metrics, and every name of a metric or a column in it and in its children."""
    client = mlflow.MlflowClient()
    run = client.get_run(run_id)
    children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run_id}'")
    names = {name for each in (run, *children) for name in each.data.metrics}
    if children:
        names |= set(mlflow.artifacts.load_dict(f"runs:/{run_id}/trials.json")["columns"])
    return run.data.metrics, names


def write_rows(answers):
    rows = ({"question": f"Ticket number {n}?", "answer": answer} for n, answer in enumerate(answers))
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.usefixtures("tracked")
def test_a_compile_logs_macro_f1_under_that_name(cli, served):
    served(lambda _: "Answer: billing")
    write_rows(["billing", "billing", "billing", "other"] * 15)
    done = cli("compile rows.jsonl --model mock --method direct --metric macro-f1 --json").json
    metrics, names = figures(done["mlflow_run_id"])
    assert not [name for name in names if "accuracy" in name]
    assert metrics["macro_f1_low"] <= metrics["macro_f1"] < 0.5
    assert metrics["failed"] == metrics["fallbacks"] == 0


@pytest.mark.usefixtures("tracked")
def test_an_unchecked_compile_logs_partial_credit_as_a_grade(served):
    served(lambda _: "Answer: 7")
    rows = [{"question": f"What is {n}?", "answer": str(n)} for n in range(6)]
    settings = {"check_share": 0, "formats": 0, "chains": 0, "samples": 0, "trials": 2}
    manyways.compile(rows, model="mock", metric=lambda gold, got: 0.25, settings=settings)
    client = mlflow.MlflowClient()
    experiments = [each.experiment_id for each in client.search_experiments()]
    (run,) = client.search_runs(experiments, "metrics.dev_grade = 0.25 AND metrics.fallbacks = 0")
    assert [name for name in run.data.metrics if "accuracy" in name] == []


@pytest.mark.usefixtures("tracked")
def test_a_comparison_logs_f1_under_that_name(cli, served):
    served(lambda _: "Answer: red fox")
    write_rows([f"red hen{n}" for n in range(6)])
    line = "compare rows.jsonl --model mock --methods cot,direct --answer-type text --metric f1 --json"
    metrics, names = figures(cli(line).json["mlflow_run_id"])
    assert not [name for name in names if "accuracy" in name]
    assert metrics["cot_f1"] == pytest.approx(0.5)


@pytest.mark.usefixtures("tracked")
def test_a_search_by_macro_f1_logs_none_of_its_scores_as_an_accuracy(cli):
    done = cli("tune --trials 3 --set metric=macro-f1 --json", RECORDED).json
    metrics, names = figures(done["mlflow_run_id"])
    assert {"dev_macro_f1", "dev_tokens"} <= metrics.keys()
    assert ("macro_f1" in names, [name for name in names if "accuracy" in name]) == (False, [])


@pytest.mark.usefixtures("tracked")
def test_a_logged_model_does_not_pay_again_for_the_rows_before_an_outage(served):
    server = served(lambda _: Scripted(status=402) if len(server.requests) == 4 else "Answer: 7")
    logged = manyways.log_model(write_one_way())
    model = mlflow.pyfunc.load_model(logged.model_uri, model_config={"concurrency": 1})
    rows = [{"question": f"What is {n}?"} for n in range(4)]
    with pytest.raises(manyways.ManywaysError):
        model.predict(rows)
    assert model.predict(rows[:3])["answer"].tolist() == ["7"] * 3
    assert len(server.requests) == 4
