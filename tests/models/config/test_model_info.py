import pytest

from manyways.core.errors import CapReached, InputError
from manyways.core.usage import Caps
from manyways.models.dispatch import routing
from support.calls import ask, ask_many, in_turn
from support.server import Scripted

MINI = {"model": "openai/gpt-5.4-mini"}  # $0.75 and $4.50 a million


@pytest.fixture
def described(mock):
    return lambda name, **params: mock(params={"model": name, **params})[1].model("mock")


@pytest.mark.parametrize(
    "name",
    [
        "openrouter/google/gemini-2.5-pro",
        "openrouter/anthropic/claude-opus-5.5",
        "litellm_proxy/claude-opus-5-5",
        "bedrock/converse/us.anthropic.claude-opus-5-5",
        "openai/responses/gpt-6-sol",
        "anthropic/claude-sonnet-5",
    ],
)
def test_a_thinking_model_is_known_and_priced_behind_any_prefix(described, name):
    model = described(name)
    assert (model.thinks(), model.max_tokens) == (True, 16_000)
    assert model.price(1, 1) > 0


@pytest.mark.parametrize(
    ("name", "params", "cap"),
    [
        ("openai/gpt-5.4-mini", {}, 2048),
        ("openai/gpt-5.4-mini", {"reasoning_effort": "low"}, 16_000),
        ("openai/gpt-6-sol", {"reasoning_effort": "none"}, 2048),
        ("openai/ft:gpt-4o-mini-2024-07-18:org::id", {}, 2048),
        ("anthropic/claude-haiku-4-5", {}, 2048),
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "max"}, 32_000),
        ("anthropic/claude-haiku-4-5", {"thinking": {"type": "enabled", "budget_tokens": 20_000}}, 22_048),
        ("anthropic/claude-sonnet-5", {"thinking": {"type": "disabled"}}, 2048),
        (
            "openrouter/anthropic/claude-haiku-4.5",
            {"extra_body": {"reasoning": {"max_tokens": 8000}}},
            16_000,
        ),
    ],
)
def test_settings_decide_whether_a_model_thinks(described, name, params, cap):
    model = described(name, **params)
    assert (model.thinks(), model.max_tokens) == (cap > 2048, cap)
    assert model.price(1, 1) > 0


def test_a_cap_within_the_thinking_budget_is_refused_before_any_call(described):
    with pytest.raises(InputError, match="above its thinking budget"):
        described("anthropic/claude-haiku-4-5", thinking={"budget_tokens": 4000}, max_tokens=4000)


@pytest.mark.parametrize(
    ("name", "taken"),
    [
        ("openai/gpt-5.4-mini", "none low xhigh"),
        ("openai/gpt-5-mini", "minimal low"),
        ("openai/gpt-4o", ""),
        ("anthropic/claude-opus-5-5", "low xhigh"),
        ("hosted_vllm/unheard-of", "none low"),
    ],
)
def test_which_efforts_a_model_takes(described, name, taken):
    model = described(name)
    assert [each for each in ("none", "minimal", "low", "xhigh") if model.takes_effort(each)] == taken.split()
    assert (model.thinks("low"), model.thinks("none")) == ("low" in taken, False)


@pytest.mark.parametrize(
    ("params", "reply", "dollars_per_million"),
    [
        (MINI, {}, 5.25),
        (MINI | {"service_tier": "flex"}, {}, 2.625),
        (MINI | {"extra_body": {"service_tier": "priority"}}, {}, 10.5),
        (MINI | {"service_tier": "flex"}, {"billed": {"service_tier": "default"}}, 5.25),
        (MINI, {"billed": {"prompt_tokens_details": {"cached_tokens": 1000}}}, 4.575),
        (
            {"model": "openai/gpt-6-sol"},
            {"billed": {"prompt_tokens_details": {"cache_write_tokens": 1000}}},
            12.5,
        ),
        (MINI | {"cache_read_input_token_cost": 0}, {"billed": {"cache_read_input_tokens": 1000}}, 4.5),
        ({}, {"billed": {"cost": 0.007}}, 7),
        (MINI, {"headers": {"x-litellm-response-cost": "0.009"}}, 9),
        (MINI, {"headers": {"x-litellm-response-cost": "0"}}, 5.25),
    ],
)
def test_a_call_costs_what_was_billed_and_the_same_from_the_store(mock, params, reply, dollars_per_million):
    _, engine = mock(lambda _: Scripted("7", usage=(1000, 1000), **reply), params)
    costs = [ask(engine).usage.cost, ask(engine).usage.cost, engine.spent.cost]
    assert costs == pytest.approx([dollars_per_million / 1000] * 3)


def test_a_very_long_prompt_has_its_own_price(described):
    model = described("openai/gpt-6-sol")
    assert [model.price(tokens, 0) for tokens in (200_000, 300_000)] == pytest.approx([0.4, 1.2])


@pytest.mark.parametrize(
    ("params", "billed"),
    [({"service_tier": "priority"}, {}), ({}, {"service_tier": "priority"}), ({}, {"cost": 0.004})],
)
def test_a_money_cap_holds_at_a_dearer_price(mock, params, billed):
    reply = Scripted("7", usage=(50, 100), billed=billed)
    _, engine = mock(
        lambda _: reply, MINI | params | {"max_tokens": 100}, caps=Caps(cost=0.01), concurrency=32
    )
    assert isinstance(ask_many(engine, 50)[-1], CapReached)
    assert 0.005 < engine.spent.cost <= 0.01


def test_flex_is_waited_for_and_shares_its_replies(mock, start, tmp_path, monkeypatch):
    monkeypatch.setattr(routing, "_LONGEST_THROTTLED_WAIT", 0.001)
    shed = Scripted("Resource Unavailable", status=429)
    server, engine = mock(in_turn(*[shed] * 30, "7"), MINI | {"service_tier": "flex"})
    assert (ask(engine).text, server.requests[-1]["service_tier"]) == ("7", "flex")

    standard = start(server.config(tmp_path, **MINI))
    assert ask(standard).stored


def test_a_schema_is_strict_where_it_can_be(mock):
    closed = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    free = closed | {"properties": {"a": {"type": "object"}}}
    server, engine = mock(params=MINI)
    for schema in (closed, free):
        ask(engine, json_schema=schema)
    assert [body["response_format"]["json_schema"] for body in server.requests] == [
        {"name": "reply", "schema": closed | {"additionalProperties": False}, "strict": True},
        {"name": "reply", "schema": free},
    ]
