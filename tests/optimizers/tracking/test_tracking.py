import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import mlflow
import pytest

from manyways.core.errors import InputError, ManywaysError
from manyways.optimizers.fitting.results import Trial
from manyways.optimizers.tracking import bulk as tracking_bulk
from manyways.optimizers.tracking.runs import prepare, track
from support.mlflow_store import free_port, new_store

TRIALS = [
    Trial(n, {"format_set_size": n, "refine_depth": None}, ("cot", "table"), n / 4, 100.0 + n, 2.0, cost)
    for n, cost in enumerate([None, 0.0, 0.25])
]


def record(**changes):
    search = {
        "name": "sums",
        "params": {"method": "auto"},
        "metrics": {"accuracy": 0.5},
        "trials": TRIALS,
        "artifacts": {"program.json": '{"é": 1}'},
    }
    return track(**search | changes)


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    runs = client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{run_id}'")
    return sorted(runs, key=lambda run: run.info.run_name)


def experiment_of(tracked):
    client = mlflow.MlflowClient(tracked.uri)
    return client.get_experiment(client.get_run(tracked.run_id).info.experiment_id)


@pytest.fixture(autouse=True)
def _restore_mlflow(monkeypatch):
    monkeypatch.setattr(mlflow.tracking.fluent, "_active_experiment_id", None)
    yield
    mlflow.set_tracking_uri(None)
    os.environ.pop("MLFLOW_EXPERIMENT_ID", None)


def test_the_default_store_holds_the_search_and_nothing_else_changes(tmp_path, capfd):
    uri = new_store()
    before = dict(os.environ), mlflow.get_tracking_uri()
    tracked = record(tags={"model": "local"})
    assert (dict(os.environ), mlflow.get_tracking_uri()) == before
    assert mlflow.active_run() is None
    assert capfd.readouterr() == ("", "")

    assert tracked.uri == uri
    client = mlflow.MlflowClient(uri)
    parent, trials = client.get_run(tracked.run_id), children(client, tracked.run_id)
    assert (parent.data.params, parent.data.metrics) == ({"method": "auto"}, {"accuracy": 0.5})
    assert parent.data.tags["model"] == "local"
    assert [run.info.run_name for run in trials] == ["trial 0", "trial 1", "trial 2"]
    assert all(run.info.status == "FINISHED" and run.info.end_time for run in [parent, *trials])
    assert trials[2].data.params == {"format_set_size": "2", "refine_depth": "None", "ways": "cot, table"}
    assert trials[2].data.metrics == {"accuracy": 0.5, "tokens": 102, "calls": 2, "cost": 0.25}
    assert "cost" not in trials[0].data.metrics
    (program,) = (tmp_path / "mlruns").rglob("program.json")
    assert program.read_text(encoding="utf-8") == '{"é": 1}'


def test_trials_are_listed_newest_first():
    client = mlflow.MlflowClient(new_store())
    run = client.get_run(record(trials=[Trial(n, {}, ("cot",), 0.5, 9, 1, None) for n in range(12)]).run_id)
    listed = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    assert [each.info.run_name for each in listed] == [f"trial {n}" for n in reversed(range(12))]


def test_trials_written_in_bulk_equal_those_that_the_client_writes_when_that_fails(monkeypatch):
    client = mlflow.MlflowClient(new_store())
    trials = [*TRIALS, Trial(3, {"p@1": "\0'é" * 9000}, ("cot",), float("nan"), float("inf"), 1, None)]
    created, create_run = [], mlflow.MlflowClient.create_run
    monkeypatch.setattr(
        mlflow.MlflowClient, "create_run", lambda *a, **k: created.append(k) or create_run(*a, **k)
    )

    def recorded():
        parent, found = record(trials=trials).run_id, []
        for run in children(client, parent):
            assert run.info.start_time <= run.info.end_time
            whole = run.to_dictionary()
            del whole["info"]["start_time"], whole["info"]["end_time"]
            history = [(m.value, m.step) for m in client.get_metric_history(run.info.run_id, "accuracy")]
            text = json.dumps([whole, history], sort_keys=True)
            found.append(text.replace(run.info.run_id, "own").replace(parent, "parent"))
        return found

    in_bulk = recorded()
    assert (len(in_bulk), len(created)) == (4, 1)
    # The last table fails, after the others have been written.
    rows = tracking_bulk._rows
    monkeypatch.setattr(tracking_bulk, "_rows", lambda *arguments: {**rows(*arguments), "gone": [{}]})
    assert recorded() == in_bulk
    assert len(created) == 1 + 5


def test_the_variables_choose_the_store_and_the_experiment(monkeypatch):
    uri = new_store("elsewhere/runs.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///elsewhere/runs.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    tracked = record()
    assert (tracked.uri, experiment_of(tracked).name) == (uri, "mine")
    assert not Path("mlruns").exists()

    mlflow.MlflowClient(uri).delete_experiment(experiment_of(tracked).experiment_id)
    with pytest.raises(InputError, match="'mine' is deleted"):
        prepare()


def test_ours_nests_in_the_callers_run_which_stays_active():
    mlflow.set_tracking_uri(new_store("theirs.db"))
    mlflow.set_experiment("theirs")
    assert experiment_of(record(trials=[])).name == "theirs"
    with mlflow.start_run() as outer:
        tracked = record()
        assert mlflow.active_run().info.run_id == outer.info.run_id
        client = mlflow.MlflowClient()
        assert client.get_run(outer.info.run_id).info.status == "RUNNING"
    assert [run.info.run_id for run in children(client, outer.info.run_id)] == [tracked.run_id]
    assert len(children(client, tracked.run_id)) == 3


def test_any_name_and_value_is_kept_apart():
    uri = new_store()
    names = ["pass@1", "pass_1", "pass#1", "ps[0]", "", "..", "/a//b/", "..x", "a:b", "n" * 300, "n" * 301]
    params = dict.fromkeys(names, "\ud800" + "v" * 9000) | {f"p{n}": n for n in range(150)}
    tracked = record(name="n" * 999, params=params, metrics=dict.fromkeys(names, float("nan")), trials=[])
    data = mlflow.MlflowClient(uri).get_run(tracked.run_id).data
    assert (len(data.params), len(data.metrics)) == (len(params), len(names))
    assert data.params["ps_0_"].endswith("v…")


def test_a_copy_of_the_one_file_holds_the_run(tmp_path):
    new_store()
    run_id = record(trials=[]).run_id
    shutil.copy("mlruns/mlflow.db", "copy.db")
    assert mlflow.MlflowClient(f"sqlite:///{tmp_path}/copy.db").get_run(run_id).info.status == "FINISHED"


def test_a_deleted_experiment_is_passed_over():
    uri = new_store()
    first = experiment_of(record(trials=[]))
    assert experiment_of(record(trials=[])).experiment_id == first.experiment_id
    mlflow.MlflowClient(uri).delete_experiment(first.experiment_id)
    assert experiment_of(record(trials=[])).name == "manyways 2"


def test_a_moved_project_keeps_new_artifacts_beside_its_store(tmp_path, monkeypatch):
    new_store("old/mlruns/mlflow.db")
    monkeypatch.chdir("old")
    prepare()
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new 100% é"))
    assert experiment_of(record(trials=[])).name == experiment_of(record(trials=[])).name
    assert len(list(Path("mlruns").rglob("program.json"))) == 2
    assert not (tmp_path / "old").exists()


def test_a_run_that_fails_is_not_left_running():
    uri = new_store()
    Path("mlruns/artifacts").write_text("in the way")
    with pytest.raises(ManywaysError, match="Cannot use the MLflow store"):
        record()
    runs = mlflow.MlflowClient(uri).search_runs(["1"])
    assert [run.info.status for run in runs] == ["FAILED"]


def test_two_processes_create_the_store_at_once_in_silence():
    code = (
        "from manyways.optimizers.tracking.runs import track;"
        "track(name='x', params={}, metrics={}, trials=[], artifacts={})"
    )

    def run(_):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)

    with ThreadPoolExecutor(2) as pool:
        assert [(p.returncode, p.stdout, p.stderr) for p in pool.map(run, range(2))] == [(0, "", "")] * 2
    client = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlruns/mlflow.db")
    assert len(client.search_runs([client.get_experiment_by_name("manyways").experiment_id])) == 2


def test_a_damaged_store_is_named_and_kept():
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_text("not a database")
    with pytest.raises(ManywaysError, match=r"mlflow\.db: file is not a database"):
        prepare()
    assert Path("mlruns/mlflow.db").read_text() == "not a database"


@pytest.mark.parametrize("action", [prepare, record])
@pytest.mark.parametrize("scheme", ["http", "postgresql", "unheard"])
def test_a_dead_store_is_named_without_its_password(monkeypatch, scheme, action):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://ann:hunter2@{place}")
        monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("waited to retry"))
        with pytest.raises(ManywaysError, match=f"store {scheme}://{place}: ") as refusal:
            action()
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def server():
    port = free_port()
    options = ["--port", str(port), "--workers", "1", "--backend-store-uri", new_store("served.db")]
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(900):
            try:
                urlopen(f"http://127.0.0.1:{port}/health").close()
                break
            except OSError:
                assert process.poll() is None
                time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def test_a_real_server(server, monkeypatch, capfd):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{server}")
    tracked = record()
    assert capfd.readouterr() == ("", "")
    assert tracked.uri == f"http://{server}"
    client = mlflow.MlflowClient(tracked.uri)
    assert [run.info.status for run in children(client, tracked.run_id)] == ["FINISHED"] * 3
    assert [path.read_bytes() for path in Path("mlartifacts").rglob("program.json")] == ['{"é": 1}'.encode()]
