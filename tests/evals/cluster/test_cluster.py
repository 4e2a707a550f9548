import _thread
import asyncio
import json
import logging
import os
import platform
import signal
import socket
import sys
import threading
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import dspy
import pytest

from manyways.core.errors import CapReached, InputError
from manyways.core.task import AnswerField, Question, Task
from manyways.core.usage import Caps, Usage
from manyways.evals.cluster import driver
from manyways.evals.cluster.ledger import Ledger, settings_of
from manyways.evals.cluster.worker import Worker
from manyways.models.engine import Engine
from manyways.models.store import ReplyKeys, ReplyStore
from manyways.programs.file import read_spec
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.vote import Vote
from manyways.programs.program import Program
from manyways.programs.ways.module import as_way
from support.program_files import write_program
from support.ray_cluster import two_nodes
from support.server import Scripted
from support.world import World, write_sums

NODE_KEYS = {"Bearer key-of-node-1", "Bearer key-of-node-2"}
needs_ray = pytest.mark.skipif(find_spec("ray") is None, reason='needs Ray: pip install ".[ray]"')


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as started:
        yield started


@pytest.fixture
def model(served, monkeypatch):
    """Start a server whose key each process reads from its own environment."""
    monkeypatch.setenv("NODE_KEY", "key-of-the-driver")
    write_program()
    return lambda script=None, **params: served(script, api_key="os.environ/NODE_KEY", **params)


def keys_seen(server):
    return {headers["Authorization"] for headers in server.headers}


def kill_a_worker():
    from ray._private.state import actors

    os.kill(next(actor["Pid"] for actor in actors().values() if actor["State"] == "ALIVE"), signal.SIGKILL)


@needs_ray
def test_run_equals_a_local_one_and_fills_the_drivers_store(cluster, model, cli):
    address, folder = cluster
    world = World(delay=0.05)
    too_long = Scripted("The prompt is too long.", status=400)
    server = model(lambda body: too_long if "1003 plus" in body["messages"][-1]["content"] else world(body))
    lines = Path(write_sums("sums.jsonl", 30)).read_text().splitlines(keepends=True)
    Path("sums.jsonl").write_text("".join(line * 2 for line in lines))  # twins go to different workers
    command = "run program.json sums.jsonl --reasoning --concurrency 4 --json --out"

    spread = cli(command, "spread.csv", "--ray", address, code=1)

    assert keys_seen(server) == NODE_KEYS
    assert server.peak <= 4
    assert spread.json["spent"]["calls"] == len(server.requests)
    assert sum("1003 plus" not in str(body) for body in server.requests) == 29 * 3
    assert spread.json["failed"] == 2
    assert "A call failed" in spread.err
    assert cli(command, "again.csv", code=1).json["spent"]["tokens"] == 0
    assert cli(command, "local.csv", "--no-store", code=1).json["spent"]["tokens"] > 0
    assert Path("spread.csv").read_bytes() == Path("local.csv").read_bytes() == Path("again.csv").read_bytes()
    logs = [path for path in folder.rglob("*") if path.is_file()]
    assert logs
    assert not [path for path in logs if b"key-of-" in path.read_bytes()]


@needs_ray
def test_a_cap_holds_for_the_whole_job_and_nothing_is_paid_twice(cluster, model, cli):
    server = model(World(delay=0.1))
    command = f"eval program.json {write_sums('sums.jsonl', 20)} --json"
    cli(command, "--max-calls", 10, code=3)

    stopped = cli(command, "--max-calls", 25, "--ray", "auto", code=3)

    assert "25 of 25 calls" in stopped.err
    assert len(server.requests) == 35
    assert keys_seen(server) > NODE_KEYS
    assert cli(command).json["spent"]["calls"] == 25


@needs_ray
def test_an_rpm_holds_for_the_whole_job_and_ctrl_c_keeps_the_replies(cluster, model, cli):
    interrupt = threading.Timer(4, _thread.interrupt_main)

    def script(body):
        if len(server.requests) == 30:
            interrupt.start()
        return World()(body)

    server = model(script, rpm=30)
    sums = write_sums("sums.jsonl", 12)  # 18 calls for each node, so neither can use up the minute alone
    try:
        cli(f"run program.json {sums} --out out.csv --ray auto", code=130)
    finally:
        interrupt.cancel()

    assert len(server.requests) == 30
    assert keys_seen(server) == NODE_KEYS
    assert sum(each.replies for each in ReplyStore().totals()) == 30


@needs_ray
def test_a_killed_worker_loses_no_row(cluster, model, cli):
    def script(body):
        if len(server.requests) == 40:
            kill_a_worker()
        return World(delay=0.05)(body)

    server = model(script)
    command = f"eval clsp {write_sums('sums.jsonl', 20)} --model mock --json"

    spread = cli(command, "--ray", "auto")

    sent = len(server.requests)
    local = cli(command, "--no-store").json
    assert "worker was lost" in spread.err
    assert spread.json | {"spent": None} == local | {"spent": None}
    assert local["spent"]["calls"] <= sent <= spread.json["spent"]["calls"] <= local["spent"]["calls"] + 8


@needs_ray
def test_records_and_odd_text_pass_between_the_nodes(cluster, model, cli):
    model(lambda _: json.dumps({"name": "half \ud83d π", "age": 36}))
    fields = (AnswerField("name", "text"), AnswerField("age", "number"))
    write_program(Task("Read the form.", "record", fields=fields))
    command = f"run program.json {write_sums('sums.jsonl', 3)} --no-store --out"
    cli(command, "spread.jsonl", "--ray", "auto")
    cli(command, "local.jsonl")
    assert Path("spread.jsonl").read_bytes() == Path("local.jsonl").read_bytes()
    assert "36" in Path("local.jsonl").read_text()


@needs_ray
def test_a_node_without_the_key_stops_the_job_before_any_call(cluster, served, cli, monkeypatch):
    monkeypatch.setenv("DRIVER_ONLY_KEY", "key-of-the-driver")
    server = served(api_key="os.environ/DRIVER_ONLY_KEY")
    refused = cli(f"run {write_program()} {write_sums('sums.jsonl', 3)} --out out.csv --ray auto", code=2)
    assert f"On the node {platform.node()}" in refused.err
    assert "DRIVER_ONLY_KEY" in refused.err
    assert not server.requests


@needs_ray
@pytest.mark.parametrize("address", ["", "local", "ray://127.0.0.1:1", "127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(model, cli, address):
    model()
    refused = cli(f"eval cot {write_sums('sums.jsonl', 3)} --model mock --ray", address, code=2)
    assert "HOST:PORT" in refused.err


@needs_ray
@pytest.mark.parametrize("given_by", ["flag", "variable", "file"])
def test_an_address_with_no_cluster_is_refused_at_once(model, cli, monkeypatch, tmp_path, given_by):
    model()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("RAY_ADDRESS", "" if given_by == "file" else address)
        monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
        (tmp_path / "ray").mkdir()
        (tmp_path / "ray" / "ray_current_cluster").write_text(address)
        command = f"eval program.json {write_sums('sums.jsonl', 3)} --ray"
        refused = cli(command, address if given_by == "flag" else "auto", code=2)
    assert f"No Ray cluster answers at {address}" in refused.err


def test_without_ray_the_error_gives_the_install_command(model, cli, monkeypatch):
    model()
    monkeypatch.setitem(sys.modules, "ray", None)
    refused = cli(f"run program.json {write_sums('sums.jsonl', 3)} --out out.csv --ray auto", code=2)
    assert 'pip install ".[ray]"' in refused.err


def test_the_embedded_model_is_refused(cli):
    refused = cli(f"eval cot {write_sums('sums.jsonl', 3)} --model local --ray auto", code=2)
    assert "embedded model" in refused.err


def test_a_program_with_a_users_module_is_refused(engine):
    changes = {"ways": (as_way("mine", dspy.Predict("question -> answer")),), "policy": Vote(ways=("mine",))}
    program = Program(read_spec(write_program()).model_copy(update=changes), Roles(engine, "mock"))
    with pytest.raises(InputError, match="'mine' is a module of your own"), driver.spread(program):
        pass


@pytest.fixture
def refusal(monkeypatch):
    """Start a worker in this process and ask it a question, and return the error that it gives."""
    monkeypatch.setattr(logging.getLogger("manyways"), "handlers", [])  # a worker adds its own

    async def attempt(spec, release, config):
        worker, state = Worker(), spec.model_dump(mode="json")
        engine = {"config": config, "concurrency": 1, "caps": Caps(), "seed": 0}
        if refused := await worker.start(release, state, "mock", None, **engine):
            return refused
        await worker.deliver([("solve", 0, Question({"question": "What is 1 plus 1?"}))])
        ((_, _, error),) = await worker.take()
        return error

    monkeypatch.setattr("manyways.evals.cluster.worker.spelling_flags", nullcontext)
    return lambda *arguments: str(asyncio.run(asyncio.wait_for(attempt(*arguments), 60)))


@pytest.mark.parametrize(
    ("release", "cause"), [("0.0.0", "Install 0.0.0"), (version("manyways"), "no model config at")]
)
def test_a_worker_says_why_it_cannot_start(refusal, release, cause):
    assert cause in refusal(read_spec(write_program()), release, "gone.yaml")


def test_a_worker_does_not_seek_a_ways_model_elsewhere_than_where_a_config_had_put_it(served, refusal):
    served()
    spec, name = read_spec(write_program(votes=1)), "openai/private"
    ways = tuple(replace(way, model=name) for way in spec.ways)
    spec = spec.model_copy(update={"ways": ways, "redirected": (name,)})
    assert "means another model or host" in refusal(spec, version("manyways"), os.environ["MANYWAYS_CONFIG"])


@pytest.fixture
def engine(served):
    served()
    with Engine(config=os.environ["MANYWAYS_CONFIG"], caps=Caps(tokens=1000)) as engine:
        yield engine


def test_a_lost_workers_calls_count_at_their_most_and_its_claims_pass_on(engine):
    claim = ("claim", 0, "mock", settings_of(engine.model("mock")), ReplyKeys("key", "key"))
    admit = ("admit", 1, "mock", 0, Usage(1, 300, 300, None))

    async def scenario():
        lost, alive = Ledger(Roles(engine)), Ledger(Roles(engine))
        for call in (claim, admit):
            await lost.deliver([call])
            assert await lost.take() == [("resolve", call[1], None)]
        await alive.deliver([claim])
        granted = asyncio.create_task(alive.take())
        await asyncio.sleep(0.05)
        assert not granted.done()

        lost.revoke()

        assert await granted == [("resolve", 0, None)]
        await alive.deliver([admit])
        assert isinstance((await alive.take())[0][-1], CapReached)

    engine.run(asyncio.wait_for(scenario(), 60))
    assert engine.spent == Usage(1, 0, 0, None)


def test_a_node_whose_model_differs_is_refused(engine):
    model = engine.model("mock")
    theirs = replace(model, deployments=(replace(model.deployments[0], max_tokens=7),))

    async def claim():
        await Ledger(Roles(engine)).claim(0, "mock", settings_of(theirs), ReplyKeys("key", "key"))

    with pytest.raises(InputError, match="same config"):
        engine.run(claim())
