"""A config's `environment_variables` reach its own deployments, and nothing else."""

import base64
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote_plus

import pytest
import yaml

import manyways
from support.one_way import write_one_way
from support.server import Scripted, ScriptedServer

CONVERSE = {
    "output": {"message": {"role": "assistant", "content": [{"text": "Answer: 7"}]}},
    "stopReason": "end_turn",
    "usage": {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7},
}


@pytest.fixture
def stack(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("MISTRAL", "TOGETHER", "OPENAI", "AWS")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda reply="Answer: 7": stack.enter_context(ScriptedServer(lambda _: reply))


@pytest.fixture
def load():
    def opened(variables, **params):
        entry = {"model_name": "mock", "litellm_params": params}
        Path("m.yaml").write_text(yaml.safe_dump({"model_list": [entry], "environment_variables": variables}))
        return manyways.load(write_one_way(), config="m.yaml", store=False)

    return opened


def keys_seen(server):
    return {headers.get("authorization") for headers in server.headers}


def leaked():
    return [name for name, value in os.environ.items() if "planted" in value]


@pytest.mark.parametrize(
    ("model", "variable"),
    [("mistral/mistral-small-latest", "MISTRAL_API_KEY"), ("together_ai/some/model", "TOGETHERAI_API_KEY")],
)
def test_a_key_reaches_only_its_own_configs_server(serve, load, monkeypatch, model, variable):
    monkeypatch.setenv(variable, "the-shells")
    servers = [serve() for _ in range(3)]
    given = [{variable: "planted-one"}, {variable: "planted-two"}, {}]
    programs = [load(own, model=model, api_base=at.url) for own, at in zip(given, servers, strict=True)]
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda program: [program(f"What is {n}?").answer for n in range(10)], programs)
        assert list(answers) == [["7"] * 10] * 3
    assert list(map(keys_seen, servers)) == [
        {f"Bearer {key}"} for key in ("planted-one", "planted-two", "the-shells")
    ]
    assert not leaked()


def test_a_clouds_credentials_and_region_apply_without_entering_the_environment(serve, load):
    server = serve(Scripted(body=CONVERSE))
    variables = {
        "AWS_ACCESS_KEY_ID": "planted-id",
        "AWS_SECRET_ACCESS_KEY": "planted-secret",
        "AWS_REGION_NAME": "eu-west-3",
        "AWS_BEDROCK_RUNTIME_ENDPOINT": server.url.removesuffix("/v1"),
    }
    model = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
    program = load(
        variables, model=model, aws_bedrock_runtime_endpoint="os.environ/AWS_BEDROCK_RUNTIME_ENDPOINT"
    )
    assert program("What is 7?").answer == "7"
    (signature,) = keys_seen(server)
    assert "Credential=planted-id/" in signature
    assert "/eu-west-3/" in signature
    assert not leaked()


def test_a_configs_proxy_carries_its_own_calls_alone(serve, load):
    proxy, behind, direct = serve(), serve(), serve()
    params = {"model": "mistral/mistral-small-latest", "api_key": "some-key"}
    load({"HTTP_PROXY": proxy.url.removesuffix("/v1")}, api_base=behind.url, **params)("What is 7?")
    assert "HTTP_PROXY" not in os.environ
    load({}, api_base=direct.url, **params)("What is 7?")
    assert [len(server.requests) for server in (proxy, behind, direct)] == [1, 0, 1]


def test_a_refusal_keeps_its_cause_and_hides_the_key_and_closing_leaves_nothing_running(serve, load):
    server = serve(Scripted("Invalid API key planted-key", status=401))
    before = set(threading.enumerate())
    program = load({"TOGETHERAI_API_KEY": "planted-key"}, model="together_ai/some/model", api_base=server.url)
    with pytest.raises(manyways.ManywaysError, match="refused authentication") as caught:
        program("What is 7?")
    assert ("planted" in str(caught.value), leaked(), len(server.requests)) == (False, [], 1)
    program.close()
    assert not [each for each in set(threading.enumerate()) - before if each.name.startswith("manyways")]


@pytest.mark.parametrize("encode", [quote_plus, lambda key: base64.b64encode(key.encode()).decode()])
def test_a_key_that_a_server_echoes_in_another_encoding_is_hidden(serve, load, encode):
    key = "planted/key+1=="
    server = serve(Scripted(f"No such key: {encode(key)}", status=401))
    with pytest.raises(manyways.ManywaysError, match=r"No such key: \[secret\]"):
        load({"OPENAI_API_KEY": key}, model="openai/x", api_base=server.url)("What is 7?")
