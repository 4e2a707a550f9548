"""What must hold on every provider, with models that think and models that do not."""

import itertools
from pathlib import Path

import pytest
from conformance.providers.base import THOUGHT
from conformance.providers.chat_completions import VLLM, Azure, Ollama, OpenAI, OpenRouter
from conformance.providers.claude import Anthropic, Bedrock
from conformance.providers.gemini import Gemini

from manyways.core.errors import CallFailed, ModelError
from manyways.programs.file import read_spec
from support.calls import ask
from support.server import Scripted
from support.world import write_sums

PROVIDERS = (OpenAI, Azure, Anthropic, Gemini, Bedrock, OpenRouter, VLLM, Ollama)
QUESTION = "What is 2 plus 3?"
CONCURRENCY = 4
COMPILE = (
    f"compile sums.jsonl --model mock --concurrency {CONCURRENCY} --trials 2 --no-track "
    "--set formats=2 --set max_depth=1 --set samples=2 --set learn=false"
)

every_provider = pytest.mark.parametrize("provider", PROVIDERS)
thinking_or_not = pytest.mark.parametrize("thinking", [False, True], ids=["plain", "thinking"])


def failures(beginning):
    """Run a test for each provider's documented failures of one kind."""
    cases = [
        pytest.param(provider, refusal, id=f"{provider.__name__}-{name}")
        for provider in PROVIDERS
        for name, refusal in provider.failures.items()
        if name.startswith(beginning)
    ]
    return pytest.mark.parametrize(("provider", "refusal"), cases)


def in_turn(*refusals, then=None):
    return itertools.chain(refusals, itertools.repeat(then)).__next__


@pytest.fixture(autouse=True)
def _questions():
    write_sums("sums.jsonl", 8)


@thinking_or_not
@every_provider
def test_a_compile_works_and_pays_for_little_in_vain(stand_in, cli, provider, thinking):
    server = stand_in(provider, thinking)
    result = cli(f"{COMPILE} --json").json

    assert {method["accuracy"]["value"] for method in result["evidence"]["methods"]} == {1.0}
    ways = read_spec(Path("program.json")).ways
    assert any(way.format for way in ways)
    assert any(way.depth is not None for way in ways)
    assert THOUGHT not in Path("program.json").read_text()
    assert result["spent"]["tokens"] == sum(made.prompt_tokens + made.output_tokens for made in server.billed)
    # A model's habits are learned from the calls in flight: one cap, and up to four options that it refuses.
    assert sum(made.ending == "length" for made in server.billed) <= CONCURRENCY
    assert len(server.refusals) <= 4 * CONCURRENCY, server.refusals

    sent = len(server.requests)
    assert cli(f"{COMPILE} --json").json["evidence"] == result["evidence"]
    assert len(server.requests) == sent


@thinking_or_not
@every_provider
def test_options_that_a_model_lacks_do_not_stop_it(stand_in, engine, provider, thinking):
    stand_in(provider, thinking)
    assert ask(engine(), QUESTION, temperature=0.5, top_p=0.9, logprobs=True).text.endswith("5")


@every_provider
def test_the_configs_temperature_is_sent(stand_in, cli, provider):
    server = stand_in(provider, temperature=0.6)
    cli(f"{COMPILE} --method cot")
    assert {call.temperature for call in server.calls} == {0.6}


@every_provider
def test_a_schema_is_sent_so_that_the_provider_enforces_it(stand_in, engine, provider):
    server = stand_in(provider)
    server.world = lambda asked: Scripted('{"sum": 5}')
    schema = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
    assert ask(engine(), QUESTION, json_schema=schema).text == '{"sum": 5}'
    assert server.calls[0].schema["properties"].keys() == {"sum"}


@pytest.mark.parametrize("provider", [each for each in PROVIDERS if each is not Ollama])
def test_a_filtered_reply_is_a_failure_and_is_not_stored(stand_in, engine, provider):
    server = stand_in(provider)
    server.filters = True
    with pytest.raises(CallFailed, check=lambda error: error.reason == "filtered"):
        ask(engine(), QUESTION)
    server.filters = False
    assert ask(engine(), QUESTION).text.endswith("5")


@failures("filtered prompt")
def test_a_filtered_prompt_fails_alone(stand_in, engine, provider, refusal):
    stand_in(provider).refuse = in_turn(None, refusal)
    opened = engine(store=False)
    ask(opened, QUESTION)
    with pytest.raises(CallFailed, check=lambda error: error.reason == "filtered"):
        ask(opened, QUESTION)
    assert ask(opened, QUESTION).text.endswith("5")


@pytest.mark.parametrize("provider", [each for each in PROVIDERS if each is not Ollama])
def test_a_question_beyond_the_context_fails_alone(stand_in, engine, provider):
    server, opened = stand_in(provider), engine()
    with pytest.raises(CallFailed, check=lambda error: error.reason == "too_long"):
        ask(opened, "a " * server.context + QUESTION)
    assert ask(opened, QUESTION).text.endswith("5")


@failures("overload")
def test_an_overload_is_waited_out(stand_in, engine, provider, refusal):
    server = stand_in(provider)
    server.refuse = in_turn(refusal)
    assert ask(engine(), QUESTION).text.endswith("5")
    assert refusal in server.refusals


@failures("bad key")
def test_a_bad_key_stops_at_once(stand_in, engine, provider, refusal):
    server = stand_in(provider, **{"aws_access_key_id" if provider is Bedrock else "api_key": "wrong-key"})
    with pytest.raises(ModelError, match="Check the API key"):
        ask(engine(), QUESTION)
    assert server.refusals == [refusal]


@failures("spend limit")
def test_a_spend_limit_stops_a_compile_at_once(stand_in, cli, provider, refusal):
    server = stand_in(provider)
    server.refuse = in_turn(*[None] * 15, then=refusal)
    assert "billing" in cli(COMPILE, code=1).err
    # Prefetching and the compile itself may each have a wave of calls out before they read a refusal.
    assert server.refusals.count(refusal) <= 2 * CONCURRENCY
    assert not Path("program.json").exists()
