from pathlib import Path

import pytest

from manyways.core.errors import InputError
from support.calls import ask, request, write_config
from support.server import Scripted

EXAMPLE = Path(__file__).parents[3] / "examples" / "models.yaml"


def test_an_alias_reaches_its_own_server_and_a_typo_lists_the_aliases(serve, start):
    small, large = serve(lambda _: "3"), serve(lambda _: "8")
    engine = start(write_config(small.deployment("small"), large.deployment("large")))
    with pytest.raises(InputError, match=r"Did you mean 'large'\?.*\(small, large\)"):
        engine.model("lrage")
    assert ask(engine, model="large").text == "8"
    assert (len(small.requests), len(large.requests)) == (0, 1)
    assert ask(engine, model="small").text == "3"


@pytest.mark.parametrize("name", ["", "opnai/gpt-4o", "openai/", "no-such-model"])
def test_an_unknown_model_string_is_refused(start, name):
    with pytest.raises(InputError, match="Unknown model"):
        start().model(name)


def test_only_the_chosen_model_needs_its_variable(serve, start, monkeypatch):
    server = serve()
    monkeypatch.setenv("PRESENT", "from-env\n")
    entries = (
        server.deployment(api_key="os.environ/PRESENT"),
        server.deployment("b", api_key="os.environ/ABSENT"),
    )
    engine = start(write_config(*entries))
    ask(engine)
    assert server.headers[0]["Authorization"] == "Bearer from-env"
    with pytest.raises(InputError, match="ABSENT"):
        engine.model("b")


@pytest.mark.parametrize(
    ("model", "variable", "suffix"),
    [
        ("openai/org/name", "OPENAI_API_BASE", "/v1"),
        ("openai/org/name", "OPENAI_BASE_URL", "/v1/"),
        ("hosted_vllm/org/name", "HOSTED_VLLM_API_BASE", "/v1/chat/completions"),
        ("ollama_chat/org/name", "OLLAMA_API_BASE", ""),
    ],
)
def test_a_model_string_needs_no_config(serve, start, monkeypatch, model, variable, suffix):
    server = serve()
    monkeypatch.setenv(variable, server.url.removesuffix("/v1") + suffix)
    assert ask(start(), model=model).model == model
    assert (server.paths, server.requests[0]["model"]) == (["/v1/chat/completions"], "org/name")


def test_openai_without_a_key_can_be_priced_but_not_opened(start):
    engine = start()
    model = engine.model("gpt-4o-mini")
    assert model.price(1_000_000, 1_000_000) == pytest.approx(0.75)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        engine.run(model.deployments[0].transport.open())


def test_settings_reach_the_server(mock):
    params = {
        "extra_headers": {"X-Team": "blue"},
        "extra_body": {"guided": True, "max_tokens": 77},
        "organization": "org-1",
        "top_k": 5,
        "stop": ["END"],
        "seed": 10,
    }
    server, engine = mock(lambda _: Scripted("7", logprobs={"7": -0.1, "8": -2.0}), params)
    replies = [ask(engine, top_logprobs=2, json_schema={"type": "object"}, sample=3) for _ in range(2)]
    assert [reply.logprobs for reply in replies] == [{"7": -0.1, "8": -2.0}] * 2
    assert server.requests == [
        {
            "model": "scripted",
            "messages": [{"role": "user", "content": "question"}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": {"type": "object"}},
            },
            **{"guided": True, "max_tokens": 77, "top_k": 5, "stop": ["END"], "seed": 13},
            **{"logprobs": True, "top_logprobs": 2},
        }
    ]
    assert (server.headers[0]["X-Team"], server.headers[0]["OpenAI-Organization"]) == ("blue", "org-1")
    assert engine.model("mock").max_tokens == 77


def test_loopback_bypasses_a_proxy(mock, serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    server, engine = mock()
    ask(engine)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


def test_limits_and_prices_may_stand_wherever_litellm_reads_them(serve, start):
    server = serve()
    info = {"input_cost_per_token": "1e-6", "output_cost_per_token": 2e-6}
    first = server.deployment(tpm=100) | {"model_info": info, "rpm": 10}
    second = server.deployment(model="openai/other", rpm=5, input_cost_per_token=0, output_cost_per_token=0)
    settings = {"router_settings": {"num_retries": 4}, "litellm_settings": {"request_timeout": 9}}
    model = start(write_config(first, second, **settings)).model("mock")
    assert sum(each.limits.rpm for each in model.deployments) == 15
    assert model.price(1000, 1000) == pytest.approx(0.003)
    assert [deployment.retries for deployment in model.deployments] == [4, 4]


def test_a_wildcard_serves_every_name_under_it(serve, start):
    server = serve()
    ask(start(write_config(server.deployment("team/*", model="openai/*"))), model="team/big")
    assert server.requests[0]["model"] == "big"


def test_no_setting_is_ignored_in_silence(serve, start, caplog):
    server = serve()
    sections = {"router_settings": {"routing_strategy": "x"}, "general_settings": {"master_key": "y"}}
    ask(start(write_config(server.deployment(n=3), **sections)))
    assert "general_settings, router_settings.routing_strategy" in caplog.text
    assert "no effect here: n." in caplog.text
    assert "n" not in server.requests[0]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"rpm": 0}, "rpm"),
        ({"timeout": "soon"}, "timeout"),
        ({"api_bsae": "x"}, "Did you mean api_base"),
        ({"api_base": "localhost:8000"}, "api_base"),
        ({"api_base": "http://[bad"}, "api_base"),
        ({"model": "llama-mine"}, "openai/llama-mine"),
        ({"model": None}, "model: Field required"),
        ({"input_cost_per_token": 1}, "half a price"),
    ],
)
def test_a_wrong_setting_is_named(mock, params, cause):
    _, engine = mock(params=params)
    with pytest.raises(InputError, match=cause):
        engine.model("mock")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no model_list"),
        (b"- a", "no model_list"),
        (b"model_list: [a", "line 1"),
        (b"model_list: [{model_name: a}]", "model_list.0.litellm_params"),
        (b"# caf\xe9\nmodel_list:", "UTF-8"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_file_is_explained(start, tmp_path, content, cause):
    path = tmp_path / "bad.yaml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        start(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_example_resolves_as_any_editor_saves_it(start, monkeypatch, tmp_path, caplog, encoding):
    monkeypatch.setenv("OPENAI_API_KEY", "a")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "b")
    path = tmp_path / "models.yaml"
    path.write_text(EXAMPLE.read_text(), encoding=encoding, newline="\r\n")
    models = [start(path).model(alias) for alias in ("gpt", "claude", "ollama", "vllm")]
    assert [model.price(1, 1) is not None for model in models] == [True, True, False, True]
    assert [model.max_tokens for model in models] == [2048] * 4
    assert not caplog.records


def test_the_store_key_follows_what_decides_the_reply_and_nothing_else(serve, start):
    server = serve()

    def key(alias="mock", seed=0, options=None, **params):
        model = start(write_config(server.deployment(alias, **params))).model(alias)
        return model.keys(request(**(options or {})), seed).exact

    same = [key(), key("renamed"), key(api_key="new"), key(rpm=5, timeout=5), key(seed=1)]
    same += [key(extra_headers={"X-Key": "new"}), key(api_base=server.url + "/")]
    assert len(set(same)) == 1
    different = [key(), key(model="openai/other"), key(api_base=server.url + "/other"), key(max_tokens=9)]
    different += [key(temperature=1), key(temperature=1, seed=1), key(extra_body={"a": 1}), key(stop="x")]
    different += [
        key(options={"sample": 1}),
        key(options={"json_schema": {}}),
        key(options={"text": "other"}),
    ]
    assert len(set(different)) == len(different)
