import json
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

import pytest

from manyways.cli.ui import ui
from manyways.core.errors import InputError
from manyways.optimizers.tracking import RunRecord, track
from support.mlflow_store import new_store


def test_with_no_store_it_says_what_to_run():
    with pytest.raises(InputError, match="manyways demo"):
        ui()
    assert not Path("mlruns").exists()


def test_a_taken_port_is_named():
    new_store()
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        ui(taken.getsockname()[1])


def test_a_remote_store_is_pointed_to(monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://ann:hunter2@mlflow.example/team")
    ui()
    assert capsys.readouterr().out.endswith(" https://mlflow.example/team\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_it_serves_the_runs_until_it_is_ended():
    new_store()
    run_id = track(RunRecord("sums", artifacts={"a.html": "<p>hi</p>"})).run_id
    command = [sys.executable, "-m", "manyways", "ui", "--port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        url, page = process.stdout.readline().split()[3].split("/#")
        assert page == "/experiments/1/runs"
        assert url.startswith("http://127.0.0.1:")
        run = f"{url}/ajax-api/2.0/mlflow/runs/get?run_id={run_id}"
        try:
            assert json.load(urlopen(run))["run"]["info"]["run_name"] == "sums"
        except HTTPError as error:
            pytest.fail(f"{error} from {error.headers['Server']}: {error.read()!r}")
        assert urlopen(f"{url}/get-artifact?path=a.html&run_uuid={run_id}").read() == b"<p>hi</p>"
        with pytest.raises(HTTPError, match="403"):
            urlopen(Request(run, headers={"Host": "elsewhere.example"}))
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60) == ("", "")
    finally:
        process.terminate()
    with pytest.raises(URLError, match="refused"):
        urlopen(run)
