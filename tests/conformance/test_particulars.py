"""Rules and prices that only some providers have."""

import time

import pytest
from conformance.providers.base import THOUGHT_TOKENS
from conformance.providers.chat_completions import VLLM, Azure, Ollama, OpenAI, OpenRouter
from conformance.providers.claude import Anthropic, Bedrock
from conformance.providers.gemini import Gemini

from manyways.core.chat import ChatRequest, Message
from manyways.core.errors import CallFailed
from support.calls import ask

QUESTION = "What is 2 plus 3?"


@pytest.mark.parametrize(("tier", "factor"), [("flex", 0.5), ("priority", 2)])
def test_a_service_tier_has_its_own_price(stand_in, engine, tier, factor):
    stand_in(OpenAI)
    standard = ask(engine(store=False), QUESTION).usage.cost
    stand_in(OpenAI, service_tier=tier)
    assert ask(engine(store=False), QUESTION).usage.cost == pytest.approx(factor * standard)


def test_openais_cached_tokens_cost_less(stand_in, engine):
    server, opened = stand_in(OpenAI), engine(store=False)
    question = "a " * 2000 + QUESTION
    ask(opened, question)
    first, server.cached_tokens = opened.spent.cost, 1920
    ask(opened, question)
    assert opened.spent.cost - first < 0.2 * first


def test_openrouters_own_figure_is_the_cost(stand_in, engine):
    server = stand_in(OpenRouter)
    usage = ask(engine(), QUESTION).usage
    assert usage.cost == pytest.approx(usage.tokens * server.dollars_a_token)


@pytest.mark.parametrize("provider", [Anthropic, Bedrock])
def test_claude_is_asked_to_cache_a_long_instruction(stand_in, engine, provider):
    stand_in(provider)
    opened, spent = engine(), [0.0]
    for number in range(3):
        messages = (Message("system", "Add well. " * 5000), Message("user", f"What is {number} plus 3?"))
        opened.run(opened.complete(opened.model("mock"), ChatRequest(messages)))
        spent.append(opened.spent.cost)
    assert spent[3] - spent[2] < 0.2 * spent[1]


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, Gemini, Bedrock])
def test_an_effort_makes_a_plain_model_think_and_still_answer(stand_in, engine, provider):
    server = stand_in(provider)
    assert ask(engine(), QUESTION, reasoning_effort="high", temperature=0).text.endswith("5")
    assert [made.thought_tokens for made in server.billed] == [THOUGHT_TOKENS]


@pytest.mark.parametrize(
    ("provider", "thinking", "params"),
    [
        (Anthropic, False, {"thinking": {"type": "enabled", "budget_tokens": 20_000}}),
        (Anthropic, False, {"seed": 1, "drop_params": True}),
        (Azure, False, {"base_model": "azure/gpt-4o", "reasoning_effort": "low", "drop_params": True}),
        (Azure, True, {"base_model": "azure/gpt-5-mini", "reasoning_effort": "low"}),
        (OpenRouter, True, {"reasoning": {"max_tokens": 8000}}),
    ],
)
def test_settings_that_litellm_honours_work_at_the_first_try(stand_in, engine, provider, thinking, params):
    server = stand_in(provider, thinking, **params)
    assert ask(engine(), QUESTION).text.endswith("5")
    assert len(server.billed) == 1


def test_geminis_wait_is_read_from_the_body(stand_in, engine):
    server, arrivals = stand_in(Gemini), []

    def limit_once():
        arrivals.append(time.monotonic())
        return server.failures["rate limit"] if len(arrivals) == 1 else None

    server.refuse = limit_once
    ask(engine(), QUESTION)
    assert arrivals[1] - arrivals[0] >= 1


def test_a_prompt_that_gemini_blocks_with_status_200_is_a_failure(stand_in, engine):
    stand_in(Gemini).blocks_prompts = True
    with pytest.raises(CallFailed, check=lambda error: error.reason == "filtered"):
        ask(engine(), QUESTION)


@pytest.mark.parametrize("thinking", [False, True])
def test_the_cap_shrinks_to_the_room_that_a_prompt_leaves_in_vllm(stand_in, engine, thinking):
    stand_in(VLLM, thinking)
    assert ask(engine(), "a " * (4000 if thinking else 7500) + QUESTION).text.endswith("5")


def test_ollamas_context_is_set_on_its_chat_route_and_a_cut_off_reply_is_seen(stand_in, engine):
    server = stand_in(Ollama, num_ctx=16_384)
    assert ask(engine(), QUESTION, max_tokens=2).truncated
    assert server.calls[0].options["num_ctx"] == 16_384
