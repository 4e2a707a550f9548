"""A config means what it means in LiteLLM. Where a call would go is checked without sending one."""

from pathlib import Path

import pytest
import yaml

from manyways.core.errors import CallFailed, InputError
from manyways.models.config.file import read_config
from support.calls import ask, asked, write_config
from support.server import Scripted

HERE = "http://127.0.0.1:9/v1"


def entry(alias="mock", model="openai/m", **params):
    return {"model_name": alias, "litellm_params": {"model": model, **params}}


def places(engine, name="mock"):
    return [(each.name, each.endpoint) for each in engine.model(name).deployments]


def test_a_named_credential_gives_the_address_and_the_key(serve, start):
    server = serve()
    credentials = [{"credential_name": "c", "credential_values": {"api_base": server.url, "api_key": "ours"}}]
    entries = entry(litellm_credential_name="c"), entry("lost", litellm_credential_name="d")
    engine = start(write_config(*entries, credential_list=credentials))
    assert places(engine) == [("openai/m", server.url)]
    ask(engine)
    assert server.headers[0]["Authorization"] == "Bearer ours"
    with pytest.raises(InputError, match="not in credential_list"):
        engine.model("lost")


def test_the_files_variables_beat_the_shells_and_stay_in_their_engine(start, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/shell")
    monkeypatch.setenv("SOURCE", HERE)
    variables = {"OPENAI_API_BASE": "os.environ/SOURCE", "OTHER": f"{HERE}/other"}
    engine = start(
        write_config(entry(), entry("b", api_base="os.environ/OTHER"), environment_variables=variables)
    )
    assert places(engine) + places(engine, "b") == [("openai/m", HERE), ("openai/m", f"{HERE}/other")]
    assert places(start(), "openai/m") == [("openai/m", "http://127.0.0.1:9/shell")]


def test_an_address_from_an_unset_variable_never_becomes_the_public_one(start):
    engine = start(write_config(entry(), environment_variables={"OPENAI_API_BASE": "os.environ/ABSENT"}))
    with pytest.raises(InputError, match="ABSENT"):
        engine.model("mock")


def test_names_lead_where_litellms_router_sends_them(start):
    import litellm

    routes = {
        "anthropic/claude-*-4-5": "anthropic/claude-*-4-5",
        "anthropic/*": "anthropic/*",
        "team/*/fast/*": "openai/*-*",
        "*meta.llama3*": "hosted_vllm/meta.llama3*",
        "openai/*": "openai/*",
        "fixed-*": "openai/one",
        "named": "hosted_vllm/served",
    }
    entries = [entry(*route, api_base=f"{HERE}/{n}", api_key="k") for n, route in enumerate(routes.items())]
    aliases = {"short": "named", "hidden": {"model": "named", "hidden": True}}
    engine = start(write_config(*entries, router_settings={"model_group_alias": aliases}))
    router = litellm.Router(model_list=entries, model_group_alias=aliases)
    for name in (
        *("anthropic/claude-haiku-4-5", "anthropic/claude-opus-5-5", "claude-haiku-4-5", "team/a/fast/b"),
        *("gpt-4o", "fixed-x", "short", "hidden", "hosted_vllm/served", "hosted_vllm/meta.llama3-70b"),
    ):
        theirs = router.get_available_deployment(name, messages=[])["litellm_params"]
        assert places(engine, name) == [(theirs["model"], theirs["api_base"])], name


def test_included_files_are_merged_once_each(start):
    Path("parts").mkdir()
    Path("parts/a.yaml").write_text(
        yaml.safe_dump({"include": ["b.yaml"], "model_list": [entry(api_base=HERE)]})
    )
    Path("parts/b.yaml").write_text(yaml.safe_dump({"include": ["a.yaml"], "model_list": [entry("b")]}))
    engine = start(write_config(include=["parts/a.yaml"]))
    assert (places(engine), engine.model("b").resolved) == ([("openai/m", HERE)], ("openai/m",))


@pytest.mark.parametrize("standby", [{"order": 2}, {"order": 1, "weight": 0}])
def test_a_standby_answers_only_when_the_first_fails(serve, start, standby):
    spare, first = serve(), serve(lambda body: Scripted(status=500) if asked(body) == "c" else "7")
    engine = start(write_config(spare.deployment(**standby), first.deployment(order=1)))
    assert [ask(engine, text).text for text in "abc"] == ["7", "7", "c"]
    assert len(spare.requests) == 1


def test_each_kind_of_failure_has_its_own_fallback(serve, start):
    replies = {"long": Scripted("context length", status=400), "rude": Scripted("", "content_filter")}
    servers = [
        serve(lambda body: replies.get(asked(body), Scripted(""))),
        serve(lambda _: "big"),
        serve(lambda _: "open"),
    ]
    entries = [each.deployment(alias) for each, alias in zip(servers, ("mock", "big", "open"), strict=True)]
    rules = {"context_window_fallbacks": [{"mock": ["big"]}], "content_policy_fallbacks": [{"mo*": ["open"]}]}
    engine = start(write_config(*entries, router_settings=rules))
    assert [ask(engine, text).text for text in replies] == ["big", "open"]
    with pytest.raises(CallFailed, match="empty"):
        ask(engine)


def test_litellms_own_names_are_no_typos(start):
    params = {"speed": "fast", "itpm": 10, "otpm": 20}
    engine = start(
        write_config(entry("fast", "claude-opus-5-5", **params), entry("plain", "claude-opus-5-5"))
    )
    assert engine.model("fast").price(9, 9) == pytest.approx(2 * engine.model("plain").price(9, 9))


@pytest.mark.parametrize(
    ("params", "variables"), [({"use_litellm_proxy": True}, {}), ({}, {"USE_LITELLM_PROXY": "True"})]
)
@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-haiku-4-5"])
def test_a_switch_for_litellms_proxy_sends_calls_there(serve, start, params, variables, model):
    proxy = serve()
    variables = variables | {"LITELLM_PROXY_API_BASE": proxy.url}
    engine = start(write_config(entry(model=model, **params), environment_variables=variables))
    assert places(engine) == [(f"litellm_proxy/{model}", proxy.url)]
    ask(engine)
    assert proxy.requests[0]["model"] == model


@pytest.mark.parametrize(
    ("own", "sections"),
    [
        ({"api_base": f"{HERE}/other", "base_url": HERE}, {}),
        ({"azure": True}, {"environment_variables": {"AZURE_API_BASE": HERE}}),
        ({"deployment_id": "prod"}, {"environment_variables": {"AZURE_API_BASE": HERE}}),
        (
            {},
            {
                "router_settings": {"default_litellm_params": {"litellm_credential_name": "c"}},
                "credential_list": [{"credential_name": "c", "credential_values": {"api_base": HERE}}],
            },
        ),
    ],
)
def test_every_way_of_giving_an_address_is_followed(start, own, sections):
    engine = start(write_config(entry(model="gpt-4o", **own), **sections))
    assert engine.model("mock").deployments[0].endpoint == HERE


@pytest.mark.parametrize("named", [entry("os.environ/NAME"), entry(model="os.environ/NAME")])
def test_a_name_may_come_from_a_variable(start, monkeypatch, named):
    monkeypatch.setenv("NAME", "gpt-4o")
    config = write_config(named, router_settings={"default_litellm_params": {"api_base": HERE}})
    assert [each.model_name for each in read_config(config).entries("gpt-4o")] == [named["model_name"]]


@pytest.mark.parametrize(
    ("info", "settings", "cause"),
    [
        ({}, {"fallbacks": [{"gpt-4o": ["gpt-4o-mini"]}]}, "a fallback of 'gpt-4o'.*model_list"),
        ({}, {"default_fallbacks": ["gpt-4o-mini"]}, "a fallback of 'gpt-4o'"),
        ({}, {"model_group_alias": {"gpt-4o": "gone"}}, "Give 'gone' an entry"),
        ({"blocked": True}, {}, "no deployment to call"),
        ({"supported_environments": ["production"]}, {}, "LITELLM_ENVIRONMENT"),
    ],
)
def test_a_name_that_leads_nowhere_never_becomes_a_public_model(start, info, settings, cause):
    config = write_config(entry("gpt-4o", api_base=HERE) | {"model_info": info}, router_settings=settings)
    with pytest.raises(InputError, match=cause):
        start(config).model("gpt-4o")


def test_a_fallback_may_name_its_provider_as_in_the_first_release(start, monkeypatch):
    monkeypatch.setenv("HOSTED_VLLM_API_BASE", HERE)
    rules = {"fallbacks": [{"small": ["hosted_vllm/spare"]}]}
    model = start(write_config(entry("small", api_base=HERE), router_settings=rules)).model("small")
    assert list(model.every_deployment)[-1].name == "hosted_vllm/spare"


def test_only_deployments_in_service_get_calls(start, monkeypatch):
    monkeypatch.setenv("LITELLM_ENVIRONMENT", "production")
    infos = [{"supported_environments": [each]} for each in ("production", "staging")] + [{"blocked": True}]
    entries = [entry(api_base=f"{HERE}/{n}") | {"model_info": info} for n, info in enumerate(infos)]
    assert places(start(write_config(*entries))) == [("openai/m", f"{HERE}/0")]


@pytest.mark.parametrize(
    ("name", "settings", "falls_back"),
    [
        ("small", {}, True),
        ("openai/small", {}, True),
        ("team/small", {}, False),
        ("small", {"max_fallbacks": 0}, False),
    ],
)
def test_a_fallback_applies_only_where_litellm_applies_it(start, name, settings, falls_back):
    rules = {"fallbacks": [{"small": ["spare"]}], **settings}
    engine = start(
        write_config(entry(name, api_base=HERE), entry("spare", api_base=HERE), router_settings=rules)
    )
    assert bool(engine.model(name).fallbacks) == falls_back


def test_no_wildcard_sends_the_embedded_models_questions_away(start):
    engine = start(write_config(entry("*", "openai/*", api_base=HERE)))
    assert [engine.model(name).embedded for name in ("local", "smollm3", "local/mine")] == [True, True, False]


def test_default_params_apply_where_an_entry_has_none(start):
    defaults = {"default_litellm_params": {"api_base": HERE}}
    engine = start(write_config(entry(), entry(api_base=f"{HERE}/own"), router_settings=defaults))
    assert places(engine) == [("openai/m", HERE), ("openai/m", f"{HERE}/own")]


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"litellm_settings": {"api_base": HERE}}, "litellm_settings.api_base"),
        ({"router_settings": {"enable_tag_filtering": True}}, "enable_tag_filtering"),
        ({"guardrails": [{"litellm_params": {"default_on": True}}]}, "guardrails"),
        ({"guardrails": [{"litellm_params": {"default_on": "true"}}]}, "guardrails"),
        ({"litellm_settings": {"callbacks": ["langfuse", "presidio"]}}, "litellm_settings.callbacks"),
        ({"enviroment_variables": {"A": "b"}}, "Did you mean environment_variables"),
        ({"include": "one.yaml"}, "list of file names"),
        ({"include": ["gone.yaml"]}, "Cannot read.*gone.yaml"),
    ],
)
def test_what_could_redirect_a_call_is_refused(start, sections, cause):
    with pytest.raises(InputError, match=cause):
        start(write_config(entry(), **sections))


@pytest.mark.parametrize("nested", ["[" * 1000 + "]" * 1000, "[" * 300 + "]" * 300, "&loop [*loop]"], ids=len)
def test_deep_nesting_is_a_short_error(start, nested):
    Path("deep.yaml").write_text(f"model_list: [{{model_name: mock, litellm_params: {{stop: {nested}}}}}]")
    with pytest.raises(InputError, match="nested"):
        start(Path("deep.yaml"))
