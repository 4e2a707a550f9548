"""What only a real process can show: signals, imports, sockets and files."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.server import Scripted
from support.world import World, write_sums

COMPILE = "compile dev.jsonl --model mock --trials 3 --concurrency 4 --set formats=4 --set max_depth=1"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_help_imports_nothing_heavy():
    imported = python("-X", "importtime", "-m", "manyways", "--help", check=True).stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "typer" in names
    assert not names & {"dspy", "litellm", "mlflow", "numpy", "optuna", "pydantic", "aiohttp"}


def test_asking_imports_only_what_it_needs(cli, served):
    served()
    cli(f"compile {write_sums('dev.jsonl', 4)} --model mock --method cot --no-track")
    asking = ("-m", "manyways", "ask", "program.json", "What is 1 plus 2?")
    imported = python("-X", "importtime", *asking, check=True).stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "aiohttp" in names
    assert not names & {"litellm", "mlflow", "numpy", "optuna", "requests", "PIL"}


@pytest.mark.parametrize("command", ["", "compile", "store prune"])
def test_help_gives_a_switch_no_value(cli, command):
    shown = cli(f"{command} --help").out
    assert "--help" in shown
    assert "bool" not in shown


@pytest.mark.usefixtures("tracked")
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_broken_run_goes_on_to_the_same_program(cli, served, blow, monkeypatch):
    world, reached = World({"French": 0.9}, delay=0.01), threading.Event()
    server = served(world)
    write_sums("dev.jsonl", 16)
    whole = cli(f"{COMPILE} --out whole.json --json").json["spent"]["calls"]
    monkeypatch.setenv("MANYWAYS_HOME", "another-store")
    server.requests.clear()

    server.script = lambda body: (len(server.requests) >= 70 and reached.set()) or world(body)
    with subprocess.Popen(
        [sys.executable, "-m", "manyways", *COMPILE.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        assert reached.wait(120)
        process.send_signal(blow)
        assert b"Traceback" not in process.communicate()[1]
    assert not Path("program.json").exists()

    cli(COMPILE)
    assert whole <= len(server.requests) <= whole + (4 if blow == signal.SIGKILL else 0)
    assert Path("program.json").read_text() == Path("whole.json").read_text()


_WATCHED = """
import json, sys
reached = set()
def watch(event, args):
    if event == "socket.connect" and isinstance(args[1], tuple):
        reached.add(f"{args[1][0]}:{args[1][1]}")
    elif event == "socket.getaddrinfo":
        reached.add(f"{args[0]}:{args[1]}")
sys.addaudithook(watch)
from manyways.cli.app import invoke
codes = [invoke(line.split()) for line in sys.argv[1:]]
print(json.dumps([codes, sorted(reached)]))
"""


def test_no_other_host_is_reached_and_no_secret_is_left_anywhere(served, tmp_path):
    key, header = "sk-planted-0123456789abcdef", "planted-header-value"
    server = served(api_key="os.environ/PLANTED_KEY", extra_headers={"X-Secret": "os.environ/PLANTED_HEADER"})
    served(
        lambda body: Scripted(f"Bad key {key} with {header}", status=401),
        "leaky",
        api_key="os.environ/PLANTED_KEY",
        extra_headers={"X-Secret": "os.environ/PLANTED_HEADER"},
    )
    write_sums("dev.jsonl", 8)
    lines = [
        "--help",
        COMPILE,
        "eval program.json dev.jsonl",
        "run program.json dev.jsonl --out done.csv",
        "store",
        "eval cot dev.jsonl --model leaky",
    ]
    done = python("-c", _WATCHED, *lines, env=os.environ | {"PLANTED_KEY": key, "PLANTED_HEADER": header})
    codes, reached = json.loads(done.stdout.splitlines()[-1])
    assert codes == [0, 0, 0, 0, 0, 1], done.stderr
    assert {address.split(":")[0] for address in reached} == {"127.0.0.1"}
    assert (server.headers[0]["Authorization"], server.headers[0]["X-Secret"]) == (f"Bearer {key}", header)

    files = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert {"mlflow.db", "program.json", "done.csv"} <= set(files)
    for name, content in {**files, "output": (done.stdout + done.stderr).encode()}.items():
        assert key.encode() not in content, name
        assert header.encode() not in content, name
