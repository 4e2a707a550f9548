"""What holds for a job on one machine holds on a Ray cluster."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.adder import right, write_adder, wrong
from support.ray_cluster import two_nodes
from support.server import Scripted, ScriptedServer
from support.world import write_sums

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason='needs Ray: pip install ".[ray]"')


@pytest.fixture(scope="module")
def ray():
    """The flag that sends a command to a cluster of two nodes."""
    with two_nodes() as (address, _):
        yield f"--ray {address}"


def test_the_replies_that_stopped_a_job_are_asked_again_whichever_worker_got_them(ray, served, cli):
    server = served(lambda _: "Service temporarily unavailable.")
    command = f"run {write_adder()} {write_sums('sums.jsonl', 60)} --out answered.csv --json"
    assert "Stopped early" in cli(f"{command} {ray}", code=1).err
    server.script = right

    assert cli(command).json["answered"] == 60


def test_a_fallbacks_replies_are_counted_and_stay_its_own(ray, cli):
    with ScriptedServer(lambda _: Scripted(status=503)) as primary, ScriptedServer(right) as spare:
        entries = [primary.deployment(num_retries=0), spare.deployment("spare", model="openai/spare")]
        rules = {"fallbacks": [{"mock": ["spare"]}]}
        Path("models.yaml").write_text(json.dumps({"model_list": entries, "router_settings": rules}))
        command = f"eval {write_adder()} {write_sums('sums.jsonl', 10)} --config models.yaml --json"
        cli(command, "--limit", 4)

        covered = cli(f"{command} {ray}").json
        primary.script = wrong

        assert (covered["score"], covered["fallbacks"], len(spare.requests)) == (1, 10, 10)
        assert cli(command).json["score"] == 0
