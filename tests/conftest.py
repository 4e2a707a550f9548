import json
import shlex
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import manyways  # noqa: F401  (switches the dependencies' telemetry off before any test imports them)
from support.server import ScriptedServer
from support.world import World

pytest.register_assert_rewrite("support.released")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """Keep each test's store, tracking and output away from the user's."""
    monkeypatch.setenv("MANYWAYS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path / "dspy"))
    monkeypatch.setenv("MANYWAYS_EMBEDDER", "none")  # the default one is a download
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MANYWAYS_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The benchmarks, recorded replies and cases, which are not ours to ship."""
    if not SHARED.is_dir():
        pytest.skip("needs the benchmark data in ../shared")
    return SHARED


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Start a scripted server, as the model `alias` of the config that commands read by default."""
    with ExitStack() as stack:

        def start(script=None, alias="mock", **litellm_params):
            server = stack.enter_context(ScriptedServer(script or World()))
            monkeypatch.setenv("MANYWAYS_CONFIG", str(server.config(tmp_path, alias, **litellm_params)))
            return server

        yield start


@pytest.fixture
def cli(capsys):
    """Run a command line in this process, and check its exit code."""
    from manyways.cli.app import invoke

    def run(line, *more, code=0):
        capsys.readouterr()
        exited = invoke([*shlex.split(line), *map(str, more)])
        out, err = capsys.readouterr()
        assert exited == code, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line and out else None)

    return run


@pytest.fixture(scope="session")
def _empty_tracking_store(tmp_path_factory):
    from manyways.optimizers.tracking import prepare

    path = tmp_path_factory.mktemp("tracking") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        prepare()
    return path


@pytest.fixture
def tracked(_own_folders, _empty_tracking_store, monkeypatch):
    """Share one MLflow store among tests, since making one takes seconds."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{_empty_tracking_store}")
