"""Where a provider's or a library's rule is not the obvious one."""

from contextlib import closing

import dspy
import pytest

import manyways
from manyways.core.errors import CallFailed, InputError, ModelError
from manyways.models import store_file
from manyways.models.store import ReplyStore
from manyways.models.transports.lite_llm import LiteLLMTransport
from support.calls import ask, in_turn, write_config
from support.server import Scripted
from support.world import sums

MINI = {"model": "openai/gpt-5.4-mini"}


@pytest.fixture
def described(start):
    """Resolve a model, and call nothing."""

    def model(name, **params):
        entry = {"model_name": "it", "litellm_params": {"model": name, "api_key": "key", **params}}
        return start(write_config(entry)).model("it")

    return model


def test_a_403_on_a_dspy_lm_is_a_bad_key_only_if_nothing_else_explains_it(serve, start):
    def script(body):
        if body.get("logprobs"):
            return Scripted("You are not allowed to request logprobs from this model", status=403)
        refusals = {"flagged": "It requires moderation. Your input was flagged.", "denied": "Forbidden."}
        refusal = refusals.get(body["messages"][-1]["content"])
        return Scripted(refusal, status=403) if refusal else "7"

    lm, engine = dspy.LM("openai/scripted", "chat", api_base=serve(script).url, api_key="key"), start()
    assert ask(engine, model=lm, logprobs=True).text == "7"
    with pytest.raises(CallFailed, check=lambda error: error.reason == "filtered"):
        ask(engine, "flagged", lm)
    with pytest.raises(ModelError, match="Check the API key"):
        ask(engine, "denied", lm)


@pytest.mark.parametrize("status", [500, 429])
def test_a_server_that_fails_only_on_logprobs_is_asked_without(mock, caplog, status):
    server, engine = mock(lambda body: Scripted("Oops.", status=status) if "logprobs" in body else "7")
    assert [ask(engine, text, logprobs=True).text for text in "ab"] == ["7", "7"]
    assert ["logprobs" in each for each in server.requests] == [True] * 10 + [False] * 2
    assert "answers only without logprobs" in caplog.text


def test_an_outage_does_not_turn_logprobs_off(mock):
    server, engine = mock(in_turn(*[Scripted("Down.", status=500)] * 13, "7"))
    with pytest.raises(ModelError):
        ask(engine, logprobs=True)
    ask(engine, logprobs=True)
    assert "logprobs" in server.requests[-1]


@pytest.mark.parametrize("code", ["credit_balance_exhausted", "organization_usage_limit_exceeded"])
@pytest.mark.parametrize("params", [{}, {"prompt_cache_key": "a"}, {"model": "openai/responses/gpt-5.4"}])
def test_a_spend_limit_that_only_its_code_tells_stops_at_once(mock, code, params):
    refusal = Scripted(status=429, body={"error": {"message": "No.", "type": "requests", "code": code}})
    server, engine = mock(lambda _: refusal, params)
    with pytest.raises(ModelError, match="spend limit"):
        ask(engine)
    assert len(server.requests) == 1


def test_what_gemini_and_ollama_can_do_about_thinking(described):
    lite = described("gemini/gemini-2.5-flash-lite")
    assert (lite.thinks(), lite.thinks("low"), lite.takes_effort("none")) == (False, True, True)
    assert not described("gemini/gemini-3.8-flash").takes_effort("none")
    assert described("ollama/qwen3", num_ctx=8192).deployments[0].info.same_efforts
    assert not described("ollama/gpt-oss:20b", num_ctx=8192).deployments[0].info.same_efforts


def test_two_efforts_that_are_one_are_refused_before_any_call(served):
    server = served(model="ollama/qwen3", num_ctx=8192)
    with pytest.raises(InputError, match="only turn thinking on or off"):
        manyways.compile(sums(40), model="mock", settings={"efforts": "low,high"}, track=False)
    assert not server.requests


def test_a_regional_host_is_openais_at_its_own_price(described):
    regional = {"api_base": "https://eu.api.openai.com/v1"}
    usual = described(MINI["model"]).price(1000, 1000)
    assert described(MINI["model"], **regional).price(1000, 1000) == pytest.approx(1.1 * usual)
    assert described(MINI["model"], api_base="https://eu.api.openai.com.test/v1").price(1000, 1000) == usual
    assert isinstance(described("openai/gpt-5.4-pro", **regional).deployments[0].transport, LiteLLMTransport)


def test_a_responses_only_model_that_a_gateway_lacks_says_how_to_name_it(mock):
    _, engine = mock(lambda _: Scripted("Not a chat model.", status=404), {"model": "openai/gpt-5.4-pro"})
    with pytest.raises(ModelError, match="openai/responses/NAME"):
        ask(engine)


def test_a_400_for_no_room_to_answer_raises_max_tokens(mock):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    server, engine = mock(in_turn(Scripted(said, status=400), "7"))
    assert ask(engine, logprobs=True).text == "7"
    assert [(each["max_tokens"], each["logprobs"]) for each in server.requests] == [
        (2048, True),
        (16_000, True),
    ]


def test_the_fast_tier_is_priced_as_priority(described):
    usual, fast, priority = (
        described(MINI["model"], service_tier=each) for each in (None, "fast", "priority")
    )
    assert fast.price(1000, 1000) == priority.price(1000, 1000) > usual.price(1000, 1000)


def test_dearer_reasoning_tokens_are_priced_also_when_stored(mock):
    reply = Scripted("7", usage=(0, 1000), billed={"completion_tokens_details": {"reasoning_tokens": 600}})
    server, engine = mock(lambda _: reply, {"base_model": "dashscope/qwen-turbo"}, store=ReplyStore())
    assert [ask(engine).usage.cost for _ in "ab"] == pytest.approx([400 * 2e-7 + 600 * 5e-7] * 2)
    assert len(server.requests) == 1
    assert engine.model("mock").deployments[0].price.at_most(0, 1000, None) == pytest.approx(1000 * 5e-7)


def test_a_label_with_a_double_quote_is_sent_without_strict_mode(mock):
    server, engine = mock(params=MINI)
    for label in ('15" screen', "plain"):
        ask(engine, json_schema={"type": "object", "properties": {"a": {"enum": [label]}}, "required": ["a"]})
    assert [each["response_format"]["json_schema"].get("strict") for each in server.requests] == [None, True]


def test_a_store_on_a_network_file_system_has_no_write_ahead_log(tmp_path, monkeypatch):
    def mode(name):
        with closing(store_file.open_store(tmp_path / name / "replies.db", read_only=False)) as db:
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    assert mode("my home") == "wal"
    lines = ("a / ext4 rw", rf"b {tmp_path}/my\040home nfs4 rw", rf"c {tmp_path}/my\040home/ssd xfs rw")
    monkeypatch.setattr(store_file, "_MOUNTS", tmp_path / "mounts")
    (tmp_path / "mounts").write_text("\n".join(lines))
    found = [mode(name) for name in ("my home", "my home/new", "my home/ssd", "my homes")]
    assert found == ["delete", "delete", "wal", "wal"]
