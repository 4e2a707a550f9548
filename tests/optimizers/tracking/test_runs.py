import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import fmean
from urllib.request import urlopen

import mlflow
import pytest

import manyways
from manyways.core.errors import InputError
from manyways.core.intervals import wilson
from manyways.core.task import Example, Question
from manyways.optimizers.fitting.results import Fit, GridPoint, SizeDepthGrid
from manyways.optimizers.tracking import DataSetInfo, RunRecord, prepare, track
from manyways.optimizers.tracking.runs import MOST_POINTS
from manyways.optimizers.tracking.store import TrackingStore
from manyways.programs.file import read_spec
from manyways.programs.policies.point import Point
from manyways.programs.policies.vote import Vote
from support.mlflow_store import new_store
from support.tickets import tickets
from support.world import World, sums, write_sums

KEY = "sk-never-to-be-logged"
SMALL = "--trials 3 --set formats=2 --set max_depth=1 --set samples=1"
EXAMPLES = [Example(str(n), Question({"question": f"What is {n}?"}), str(n)) for n in range(3)]


def search(points=3, chosen=1):
    ways, costs = ("cot", "table"), [None, *(n / 8 for n in range(1, points))]
    params = [{"format_set_size": n, "refine_depth": None} for n in range(points)]
    front = trials = tuple(
        Point(
            params=params[n], policy=Vote(ways=ways), accuracy=n / 4, tokens=100 + n, calls=2, cost=costs[n]
        )
        for n in range(points)
    )
    return Fit(trials, front, front[chosen], None, 10, (), {})


def record(**changes):
    fields = {
        "name": "sums",
        "params": {"method": "auto"},
        "metrics": {"accuracy": 0.5, "cost": None},
        "artifacts": {"program.json": '{"é": 1}'},
    }
    return track(RunRecord(**fields | changes))


def table(name):
    (path,) = Path().rglob(f"{name}.json")
    held = json.loads(path.read_text())
    return [dict(zip(held["columns"], row, strict=True)) for row in held["data"]]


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
    tracked = record(tags={"model": "local"}, fit=search())
    assert (dict(os.environ), mlflow.get_tracking_uri()) == before
    assert mlflow.active_run() is None
    assert capfd.readouterr() == ("", "")

    assert tracked.uri == uri
    client = mlflow.MlflowClient(uri)
    parent, trials = client.get_run(tracked.run_id), children(client, tracked.run_id)
    assert (parent.data.params, parent.data.metrics) == ({"method": "auto"}, {"accuracy": 0.5})
    assert parent.data.tags["model"] == "local"
    assert [run.info.run_name for run in trials] == ["point 0", "point 1 (chosen)", "point 2"]
    assert all(run.info.status == "FINISHED" and run.info.end_time for run in [parent, *trials])
    assert trials[2].data.params == {"format_set_size": "2", "refine_depth": "None", "ways": "cot, table"}
    assert trials[2].data.metrics == {
        "dev_accuracy": 0.5,
        "dev_tokens": 102,
        "dev_calls": 2,
        "dev_cost": 0.25,
    }
    assert "dev_cost" not in trials[0].data.metrics
    (program,) = (tmp_path / "mlruns").rglob("program.json")
    assert program.read_text(encoding="utf-8") == '{"é": 1}'


def test_a_long_front_is_thinned_but_keeps_its_ends_and_its_choice_and_the_table_has_every_trial():
    client = mlflow.MlflowClient(new_store())
    names = {run.info.run_name for run in children(client, record(fit=search(100, chosen=4)).run_id)}
    assert len(names) == MOST_POINTS + 1
    assert {"point 0", "point 4 (chosen)", "point 99"} <= names
    assert [row["trial"] for row in table("trials")] == list(range(100))


def test_the_grid_is_a_table():
    client = mlflow.MlflowClient(new_store())
    cells = [
        GridPoint(size, depth, wilson(size, 20), 90, 2, None) for size in range(21) for depth in (None, 3)
    ]
    fit = replace(search(), grid=SizeDepthGrid(tuple(cells), ""))
    assert {run.data.tags["kind"] for run in children(client, record(fit=fit).run_id)} == {"front"}
    assert table("grid")[0]["dev_accuracy_high"] == pytest.approx(wilson(0, 20).high)
    assert [row["dev_accuracy"] for row in table("grid")] == [cell.accuracy.value for cell in cells]


def test_agreement_is_never_called_accuracy():
    client = mlflow.MlflowClient(new_store())
    run_id = record(fit=search(), metric="agreement").run_id
    named = [run.data.metrics for run in children(client, run_id)] + table("trials")
    assert all("dev_agreement" in figures and "dev_accuracy" not in figures for figures in named)


def test_the_data_set_is_an_input_whose_hash_follows_its_content_alone(tmp_path):
    client = mlflow.MlflowClient(new_store())
    data = DataSetInfo.of(str(tmp_path / "sums.csv"), EXAMPLES)
    run = client.get_run(record(data=data).run_id)
    (used,) = run.inputs.dataset_inputs
    assert (used.dataset.name, used.dataset.digest) == ("sums.csv", run.data.params["data_hash"])
    assert DataSetInfo.of("bbh/navigate", EXAMPLES[::-1]) == DataSetInfo("bbh/navigate", data.digest, 3)
    assert DataSetInfo.of(None, [*EXAMPLES[:2], replace(EXAMPLES[2], answer="9")]).digest != data.digest


def test_the_variables_choose_the_store_and_the_experiment(monkeypatch, caplog):
    uri = new_store("elsewhere/runs.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///elsewhere/runs.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    tracked = record()
    assert (tracked.uri, experiment_of(tracked).name) == (uri, "mine")
    assert not Path("mlruns").exists()

    mlflow.MlflowClient(uri).delete_experiment(experiment_of(tracked).experiment_id)
    assert not prepare()
    assert "'mine' is deleted" in caplog.text


def test_ours_nests_in_the_callers_run_which_stays_active():
    mlflow.set_tracking_uri(new_store("theirs.db"))
    mlflow.set_experiment("theirs")
    assert experiment_of(record()).name == "theirs"
    with mlflow.start_run() as outer:
        tracked = record(fit=search())
        assert mlflow.active_run().info.run_id == outer.info.run_id
        client = mlflow.MlflowClient()
        assert client.get_run(outer.info.run_id).info.status == "RUNNING"
    assert [run.info.run_id for run in children(client, outer.info.run_id)] == [tracked.run_id]
    assert len(children(client, tracked.run_id)) == 3


def test_odd_names_and_values_are_logged():
    uri = new_store()
    names = ["pass@1", "ps[0]", "..", "/a//b/", "../x.json", "openai/gpt-5.4", "a:b", "n" * 300]
    params = {"data": "\ud800" + "v" * 9000} | {f"p{n}": n for n in range(150)}
    metrics = dict.fromkeys(names, float("nan"))
    tracked = record(name="n" * 999, tables={"t": [params]}, params=params, metrics=metrics)
    data = mlflow.MlflowClient(uri).get_run(tracked.run_id).data
    assert (len(data.params), len(data.metrics)) == (len(params), len(names))
    assert {"pass_1", "openai/gpt-5.4"} <= data.metrics.keys()
    assert data.params["data"].endswith("v…")


def test_a_copy_of_the_one_file_holds_the_run(tmp_path):
    new_store()
    run_id = record().run_id
    shutil.copy("mlruns/mlflow.db", "copy.db")
    assert mlflow.MlflowClient(f"sqlite:///{tmp_path}/copy.db").get_run(run_id).info.status == "FINISHED"


def test_a_deleted_experiment_is_passed_over():
    uri = new_store()
    first = experiment_of(record())
    assert experiment_of(record()).experiment_id == first.experiment_id
    mlflow.MlflowClient(uri).delete_experiment(first.experiment_id)
    assert experiment_of(record()).name == "manyways 2"


def test_a_moved_project_keeps_new_artifacts_beside_its_store(tmp_path, monkeypatch):
    new_store("old/mlruns/mlflow.db")
    monkeypatch.chdir("old")
    prepare()
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new 100% é"))
    assert experiment_of(record()).name == experiment_of(record()).name
    assert len(list(Path("mlruns").rglob("program.json"))) == 2
    assert not (tmp_path / "old").exists()


def test_a_run_that_fails_is_not_left_running(caplog):
    uri = new_store()
    Path("mlruns/artifacts").write_text("in the way")
    assert record() is None
    assert "Cannot use the MLflow store" in caplog.text
    runs = mlflow.MlflowClient(uri).search_runs(["1"])
    assert [run.info.status for run in runs] == ["FAILED"]


def test_two_processes_create_the_store_at_once_in_silence():
    code = "from manyways.optimizers.tracking import RunRecord, track; track(RunRecord('x'))"

    def run(_):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)

    with ThreadPoolExecutor(2) as pool:
        assert [(p.returncode, p.stdout, p.stderr) for p in pool.map(run, range(2))] == [(0, "", "")] * 2
    client = mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/mlruns/mlflow.db")
    assert len(client.search_runs([client.get_experiment_by_name("manyways").experiment_id])) == 2


def test_a_damaged_store_is_named_and_kept(caplog):
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_text("not a database")
    assert not prepare()
    assert "mlflow.db: file is not a database" in caplog.text
    assert Path("mlruns/mlflow.db").read_text() == "not a database"


@pytest.mark.parametrize("action", [prepare, record])
@pytest.mark.parametrize("scheme", ["http", "postgresql", "unheard"])
def test_a_dead_store_is_named_at_once_without_its_password(monkeypatch, caplog, scheme, action):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://ann:hunter2@{place}")
        monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("waited to retry"))
        assert not action()
    assert f"store {scheme}://{place}: " in caplog.text
    assert "--no-track" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_server_that_refuses_us_does_not_stop_a_compile(cli, served, monkeypatch, status):
    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

        def log_message(self, *_):
            pass

    served()
    with HTTPServer(("127.0.0.1", 0), Refuser) as refuser, ThreadPoolExecutor(1) as pool:
        pool.submit(refuser.serve_forever, 0.01)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{refuser.server_port}")
        try:
            result = cli("compile --model mock --method cot --json", write_sums("sums.jsonl", 8))
        finally:
            refuser.shutdown()
    assert result.json["mlflow_run_id"] is None
    assert Path("program.json").exists()
    assert all(word in result.err for word in (str(status), "MLFLOW_TRACKING_TOKEN", "--no-track"))


def test_databricks_is_not_asked_for_an_experiment_that_is_no_path():
    with pytest.raises(InputError, match="MLFLOW_EXPERIMENT_NAME to one, such as /Users/"):
        TrackingStore("databricks://team").experiment_id(client=None)


@pytest.fixture(scope="module")
def server_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def server(server_folder):
    """Run a real `mlflow server` on loopback. It takes seconds to start, so tests share it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    store = new_store(server_folder / "served.db")
    options = ["--port", str(port), "--workers", "1", "--backend-store-uri", store]
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", *options],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=server_folder,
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


def test_a_real_server_takes_a_compile_and_a_registered_model(
    server, server_folder, served, cli, monkeypatch
):
    served(World(usual=1.0), api_key=KEY)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{server}")
    compiled = cli(f"compile --model mock --json {SMALL}", write_sums("sums.jsonl", 8))
    assert "hunter2" not in compiled.out + compiled.err
    client, run_id = mlflow.MlflowClient(f"http://{server}"), compiled.json["mlflow_run_id"]
    assert {run.info.status for run in children(client, run_id)} == {"FINISHED"}
    assert client.get_run(run_id).inputs.dataset_inputs[0].dataset.name == "sums.jsonl"
    client.download_artifacts(run_id, "trials.json", ".")
    assert len(table("trials")) == 3

    assert int(manyways.log_model("program.json", registered_model_name="sums").registered_model_version) == 1
    Path("program.json").unlink()
    asked = {"question": "What is 2 plus 3?"}
    script = f"import mlflow; print(*mlflow.pyfunc.load_model('models:/sums/1').predict({asked}).answer)"
    no_pickle = os.environ | {"MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"}
    done = subprocess.run([sys.executable, "-c", script], env=no_pickle, capture_output=True, text=True)
    assert done.stdout == "5\n", done.stderr
    assert not any(KEY.encode() in path.read_bytes() for path in (server_folder / "mlartifacts").rglob("*.*"))


def test_training_rows_are_logged_only_to_a_store_on_this_machine(server, served, cli, monkeypatch):
    served(lambda body: "Answer: login")
    rows = [json.dumps({"question": each.question.text, "answer": each.answer}) for each in tickets(45)]
    Path("tickets.jsonl").write_text("\n".join(rows))
    for uri, is_local in ((f"sqlite:///{Path('mlflow.db').absolute()}", True), (f"http://{server}", False)):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        compiled = cli("compile tickets.jsonl --model mock --method classifier --out program.json --json")
        folder = Path(str(is_local))
        folder.mkdir()
        mlflow.MlflowClient(uri).download_artifacts(compiled.json["mlflow_run_id"], "", str(folder))
        logged = "".join(path.read_text() for path in folder.rglob("*.*"))
        held = read_spec(Path("program.json")).training_set.rows
        assert {row.question.text in logged for row in held} == {is_local}
        assert ("call manyways.log_model" in compiled.err) != is_local
        assert (folder / "report.html").exists()


def test_a_compile_is_named_and_priced_and_lists_its_questions(served, cli):
    served(World(usage=(11, 7)), input_cost_per_token=1.0, output_cost_per_token=2.0)
    client = mlflow.MlflowClient(new_store())
    result = cli(f"compile --model mock --json {SMALL} --set learn=true", write_sums("sums.jsonl", 16)).json
    run = client.get_run(result["mlflow_run_id"])
    params, metrics = run.data.params, run.data.metrics
    assert run.info.run_name.startswith("sums.jsonl: auto on openai/scripted")
    assert (params["model"], params["model_resolved"]) == ("mock", "openai/scripted")
    assert (params["judge"], params["uses_judge"]) == (
        "mock",
        str(read_spec(Path("program.json")).policy.uses_judge),
    )
    assert (metrics["cost"], metrics["spent_cost"]) == (25 * metrics["calls"], 25 * result["spent"]["calls"])
    questions = table("questions")
    assert len(questions) == 4
    examples = [Example("", Question({"question": row["question"]}), row["answer"]) for row in sums(16)]
    assert params["data_hash"] == DataSetInfo.of(None, examples).digest
    assert all({"question": row["question"], "answer": row["expected"]} in sums(16) for row in questions)
    assert fmean(row["grade"] for row in questions) == metrics["accuracy"]
    assert {(row["format_set_size"], row["refine_depth"]) for row in table("grid")} >= {(2, 0), (1, 1)}
