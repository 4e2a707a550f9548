import pytest

from manyways.core.errors import CapReached, ModelError
from manyways.core.usage import Caps
from manyways.models.embedded import catalog
from manyways.models.embedded import server as embedded
from support.calls import ask, ask_many, write_config
from support.server import Scripted


@pytest.fixture
def started(serve, monkeypatch):
    """Stand a scripted server in for llama.cpp's, on a new port each time, and list those started."""
    servers = []

    class StandIn:
        api_key = "slot-key"

        def __init__(self, name):
            self.stopped = False

        def start(self):
            self.http = serve(lambda _: Scripted("7", delay=0.01))
            servers.append(self)
            return self.http.url

        def stop(self):
            self.stopped = True

    monkeypatch.setattr(embedded, "EmbeddedServer", StandIn)
    monkeypatch.setattr(catalog, "SLOTS", 3)
    return servers


def test_it_starts_once_on_the_first_miss_and_stops_on_close(start, started):
    engine = start(concurrency=64)
    model = engine.model("local")
    assert (model.embedded, model.max_tokens, model.price(9, 9), started) == (True, 400, 0, [])
    ask_many(engine, 20, "local")
    engine.close()
    (server,) = started
    assert (server.stopped, server.http.headers[0]["Authorization"]) == (True, "Bearer slot-key")
    assert server.http.peak <= 3

    assert all(reply.stored for reply in ask_many(start(), 20, "local"))
    assert len(started) == 1


def test_it_does_not_start_for_a_call_that_a_cap_forbids(start, started):
    with pytest.raises(CapReached):
        ask(start(caps=Caps(calls=0)), model="local")
    assert not started


def test_seeds_differ_by_sample_and_by_run_seed_and_repeat(start, started):
    for seed in (0, 1, 0):
        engine = start(seed=seed, store=False)
        for sample in range(3):
            ask(engine, model="local", temperature=0.7, sample=sample)
    first, other, again = ([body["seed"] for body in server.http.requests] for server in started)
    assert first == again
    assert len({*first, *other}) == 6


def test_a_failed_start_is_tried_once_for_all_who_wait(start, started, monkeypatch):
    tries = []

    def fail(self):
        tries.append(self)
        raise ModelError("The download failed.")

    engine = start()
    with monkeypatch.context() as patch:
        patch.setattr(embedded.EmbeddedServer, "start", fail)
        assert all(isinstance(error, ModelError) for error in ask_many(engine, 100, "local"))
    assert len(tries) == 1
    assert ask(engine, model="local").text == "7"


def test_an_alias_may_replace_it_or_set_its_options(serve, start, started):
    other = serve()
    brief = {"model_name": "brief", "litellm_params": {"model": "local", "max_tokens": 9}}
    engine = start(write_config(other.deployment("local"), brief))
    assert (ask(engine, model="local").text, started) == ("question", [])
    ask(engine, model="brief")
    assert started[0].http.requests[0]["max_tokens"] == 9


@pytest.mark.parametrize(
    ("model", "effort", "switch", "budget"),
    [
        ("local", None, None, None),
        ("smollm3", None, {"enable_thinking": False}, None),
        ("smollm3", "low", {"enable_thinking": True}, 512),
    ],
)
def test_the_effort_sets_a_budget_for_thinking(start, started, model, effort, switch, budget):
    ask(start(), model=model, reasoning_effort=effort, max_tokens=1000)
    (sent,) = started[0].http.requests
    assert (sent.get("chat_template_kwargs"), sent.get("thinking_budget_tokens")) == (switch, budget)
