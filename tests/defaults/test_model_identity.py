"""Which settings make two deployments two models, and whose the replies of an earlier release are."""

from pathlib import Path

import dspy
import pytest
import yaml

import manyways
from support.one_way import write_one_way
from support.server import Scripted, ScriptedServer

OLD_REPLIES = Path(__file__).with_name("data") / "routed-replies.jsonl.gz"
"""Exported by the release that left headers out of a model's identity, from the models in `OLD` below."""
OLD_ADDRESS = "http://127.0.0.1:47613/v1"
OLD = {
    "whole": ({}, {}),
    "cut": ({"max_tokens": 5}, {}),
    "with-logprobs": ({}, {"logprobs": True}),
    "on-flex": ({"service_tier": "flex"}, {}),
}


def headers(name, *values):
    return [{"extra_headers": {name: value}} for value in values or ("one", "two")]


def write_config(address, **aliases):
    shared = {"model": "openai/scripted", "api_key": "some-key"}
    entries = [
        {
            "model_name": alias,
            "litellm_params": shared | params | {"api_base": address + params.get("api_base", "")},
        }
        for alias, params in aliases.items()
    ]
    Path("models.yaml").write_text(yaml.safe_dump({"model_list": entries}))
    return "models.yaml"


@pytest.fixture
def gateway():
    """Each reply is the count of requests so far."""
    with ScriptedServer(lambda _: f"Answer: {len(server.requests)}") as server:
        yield server


def answer(model="mock", config="models.yaml", question="What is it?", way=None, **options):
    return manyways.load(write_one_way(**way or {}), model=model, config=config, **options)(question).answer


@pytest.mark.parametrize(
    "pair",
    [
        headers("X-Route"),
        headers("x-portkey-config"),
        headers("X-Routing-Key"),
        [{}, *headers("X-Route", "one")],
        [{"headers": {"X-Pool": "one"}}, {"headers": {"X-Pool": "two"}}],
        [{"api_base": "?deployment=one"}, {"api_base": "?deployment=two"}],
        [{"extra_body": {"routing_key": "one"}}, {"extra_body": {"routing_key": "two"}}],
    ],
)
def test_a_route_makes_another_model_which_credentials_and_tracing_do_not(gateway, pair):
    answers = []
    for run, params in enumerate(pair * 2):
        changing = ("Authorization", "X-Api-Key", "X-Auth-Token", "traceparent", "X-Request-Id")
        spelling = "headers" if "headers" in params else "extra_headers"
        sent = params.get(spelling, {}) | dict.fromkeys(changing, f"run-{run}")
        write_config(gateway.url, mock=params | {spelling: sent, "api_key": f"key-{run}"})
        answers.append(answer())
    assert answers == ["1", "2", "1", "2"]


def test_two_routes_of_a_gateway_do_not_tie_in_a_comparison(cli):
    Path("test.csv").write_text("question,answer\n" + "".join(f"What is number {n}?,7\n" for n in range(6)))
    with ScriptedServer(lambda _: f"Answer: {server.headers[-1]['X-Route']}") as server:
        write_config(server.url, **dict(zip("ab", headers("X-Route", "7", "8"), strict=True)))
        found = cli("compare test.csv --methods cot --models a,b --config models.yaml --no-track --json").json
    assert {each["model"]: each["accuracy"] for each in found["entries"]} == {"a": 1, "b": 0}


def test_one_route_of_a_gateway_answers_for_another_that_is_down():
    def script(_):
        return Scripted(status=404) if server.headers[-1]["X-Route"] == "one" else "Answer: 7"

    with ScriptedServer(script) as server:
        write_config(server.url, **dict(zip(("mock", "spare"), headers("X-Route"), strict=True)))
        with Path("models.yaml").open("a") as file:
            file.write("router_settings: {fallbacks: [{mock: [spare]}]}\n")
        assert answer() == "7"


def test_dspy_lms_are_told_apart_by_their_routes(gateway):
    def lm(route, key):
        sent = {"X-Route": route, "X-Api-Key": key}
        return dspy.LM("openai/x", "chat", api_base=gateway.url, api_key=key, extra_headers=sent)

    lms = [lm("one", "first-key"), lm("two", "first-key"), lm("one", "second-key")]
    assert [answer(each, None) for each in lms] == ["1", "2", "1"]


@pytest.mark.parametrize("case", OLD)
@pytest.mark.parametrize("rival", [{}, *headers("X-Route", "two"), *headers("X-Route", "os.environ/UNSET")])
def test_old_replies_are_found_unless_two_aliases_claim_them(cli, case, rival):
    cli("store import", OLD_REPLIES)
    params, way = OLD[case]
    own = params | headers("X-Route", "one")[0]
    asked = {"question": f"What is {case}?", "way": way, "max_calls": 0}

    write_config(OLD_ADDRESS, mock=own, same=own | {"api_key": "other-key"}, other={"model": "openai/other"})
    assert answer(**asked) == answer("same", **asked) == (None if case == "cut" else "7")

    write_config(OLD_ADDRESS, mock=own, rival=params | rival)
    for alias in ("mock", "rival")[: 1 if "UNSET" in str(rival) else 2]:
        with pytest.raises(manyways.CapReached):
            answer(alias, **asked)


def test_a_dspy_lms_old_replies_are_found_and_not_shared_with_another_route(cli):
    cli("store import", OLD_REPLIES)
    one, two = (
        dspy.LM("openai/x", "chat", api_base=OLD_ADDRESS, api_key="k", **h) for h in headers("X-Route")
    )
    assert answer(one, None, max_calls=0) == "7"
    with pytest.raises(manyways.CapReached):
        answer(two, None, max_calls=0)
