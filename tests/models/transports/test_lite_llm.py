import asyncio
import os
import signal
import socket

import pytest

from manyways.core.chat import ChatRequest, Message
from manyways.core.errors import CallFailed, ModelError
from support.calls import ask, closed_port, in_turn, write_config
from support.server import Scripted


def message(*blocks, stop="end_turn"):
    usage = {"input_tokens": 100, "output_tokens": 20}
    reply = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-4-5"}
    return Scripted(body=reply | {"content": list(blocks), "stop_reason": stop, "usage": usage})


SEVEN = message({"type": "thinking", "thinking": "12?", "signature": "s"}, {"type": "text", "text": "7"})


@pytest.fixture
def claude(serve, start, tmp_path):
    def both(script, **params):
        server = serve(script)
        params = {"model": "anthropic/claude-haiku-4-5", "api_base": server.url.removesuffix("/v1")} | params
        return server, start(server.config(tmp_path, **params))

    return both


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """Refuse, and report, the look-up of any other host."""
    others, look_up = [], socket.getaddrinfo
    monkeypatch.setenv("OLLAMA_API_BASE", "http://never-asked.invalid")

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not others


def test_anthropic_gets_its_own_wire_format(claude):
    server, engine = claude(lambda _: SEVEN, max_tokens=50, extra_headers={"X-Team": "blue"})
    request = ChatRequest((Message("system", "Be brief."), Message("user", "Why?")), temperature=0)
    reply = engine.run(engine.complete(engine.model("mock"), request))
    assert (reply.text, reply.usage.tokens, reply.usage.cost) == ("7", 120, pytest.approx(0.0002))
    (body,), (headers,) = server.requests, server.headers
    assert (server.paths, headers["x-api-key"], headers["X-Team"]) == (
        ["/v1/messages"],
        "scripted-key",
        "blue",
    )
    assert (body["system"][0]["text"], body["max_tokens"], body["temperature"]) == ("Be brief.", 50, 0)


def test_what_litellm_will_not_send_is_dropped_at_no_cost(claude, caplog):
    server, engine = claude(lambda _: message({"type": "text", "text": "{"}, stop="max_tokens"))
    reply = ask(
        engine, top_logprobs=2, json_schema={"type": "object", "properties": {"a": {"type": "string"}}}
    )
    assert (reply.text, reply.truncated, engine.spent.calls, len(server.requests)) == ("{", True, 1, 1)
    assert "no log-probabilities" in caplog.text


@pytest.mark.parametrize(
    "fault",
    [
        Scripted(status=529),
        Scripted(status=429),
        Scripted(drop=True),
        Scripted(body="<html>"),
        Scripted(body="[" * 5000 + "]" * 5000),
        Scripted(delay=60),
    ],
)
def test_each_attempt_is_one_request(claude, fault):
    server, engine = claude(in_turn(fault, SEVEN), timeout=2)
    assert ask(engine).text == "7"
    assert len(server.requests) == engine.spent.calls == 2


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (Scripted("invalid x-api-key", status=401), ModelError, "authentication"),
        (Scripted("Your credit balance is too low", status=400), ModelError, "billing"),
        (Scripted(status=429, headers={"Retry-After": "9000"}), ModelError, "9,000 s"),
        (Scripted("prompt is too long: 300000 tokens", status=400), CallFailed, "context"),
    ],
)
def test_errors_keep_their_cause(claude, reply, error, cause):
    server, engine = claude(lambda _: reply)
    with pytest.raises(error, match=cause):
        ask(engine)
    assert len(server.requests) == 1


def test_a_missing_key_is_named_before_any_request(claude):
    server, engine = claude(str, api_key=None)
    with pytest.raises(ModelError, match="ANTHROPIC_API_KEY"):
        ask(engine)
    assert not server.requests


def test_an_unreachable_provider_costs_no_call(claude, stack):
    holder, url = closed_port()
    stack.enter_context(holder)
    _, engine = claude(str, api_base=url, num_retries=1)
    with pytest.raises(ModelError, match="cannot be reached"):
        ask(engine)
    assert engine.spent.calls == 0


def test_a_setting_that_only_litellm_knows_is_handed_to_it(mock):
    server, engine = mock(in_turn(Scripted(status=500), "7"), {"best_guess": 2})
    assert ask(engine).text == "7"
    assert [body["best_guess"] for body in server.requests] == [2] * engine.spent.calls


def test_a_setting_that_the_model_lacks_is_dropped_with_a_notice(claude, caplog):
    server, engine = claude(lambda _: SEVEN, seed=3, presence_penalty=0.5, prediction={"type": "content"})
    assert (ask(engine).text, len(server.requests), engine.spent.calls) == ("7", 1, 1)
    assert "does not take seed" in caplog.text


def test_a_refusal_is_no_reply(claude):
    _, engine = claude(lambda _: message({"type": "text", "text": "The ans"}, stop="refusal"))
    with pytest.raises(CallFailed, match="blocked"):
        ask(engine)


def test_each_effort_gets_room_beyond_its_budget_and_keeps_its_own_form(claude):
    def script(body):
        if "thinking" in body and "temperature" in body:
            return Scripted("`temperature` may only be set to 1 when thinking is enabled", status=400)
        return SEVEN

    server, engine = claude(script)
    for effort in ("low", "high", "none"):
        assert engine.model("mock").takes_effort(effort)
        assert ask(engine, reasoning_effort=effort, temperature=0, logprobs=True).token_logprobs is None
    *thinking, plain = server.requests
    assert all(body["max_tokens"] > body["thinking"]["budget_tokens"] + 1000 for body in thinking)
    assert (plain["temperature"], plain["max_tokens"], "thinking" in plain) == (0, 2048, False)


def test_a_long_fixed_prefix_is_marked_for_caching_and_priced_as_billed(claude):
    usage = {"cache_read_input_tokens": 5000, "cache_creation_input_tokens": 1000}
    server, engine = claude(lambda _: Scripted(body=SEVEN.body | {"usage": SEVEN.body["usage"] | usage}))
    for instruction in ("Be brief.", "Be brief. " * 2000):
        asked = ChatRequest((Message("system", instruction), Message("user", "Why?")))
        reply = engine.run(engine.complete(engine.model("mock"), asked))
    assert ["cache_control" in body["system"][0] for body in server.requests] == [False, True]
    assert reply.usage.cost == pytest.approx((100 + 0.1 * 5000 + 1.25 * 1000 + 5 * 20) * 1e-6)


def test_azure_knows_its_base_model(serve, start, tmp_path):
    server = serve()
    params = {"model": "azure/prod", "api_base": server.url.removesuffix("/v1"), "reasoning_effort": "low"}
    ask(start(server.config(tmp_path, base_model="gpt-5-mini", **params)))
    (body,) = server.requests
    assert (body["reasoning_effort"], body["max_completion_tokens"]) == ("low", 16_000)


def test_ollama_keeps_its_chat_route_and_its_cut_offs(serve, start, tmp_path):
    counts = {"prompt_eval_count": 5, "eval_count": 9}
    body = {"message": {"role": "assistant", "content": "It is"}, "done": True, "done_reason": "length"}
    server = serve(lambda _: Scripted(body=body | counts))
    params = {"model": "ollama/mine", "api_base": server.url.removesuffix("/v1"), "num_ctx": 8192}
    assert ask(start(server.config(tmp_path, **params))).truncated
    assert (server.paths, server.requests[0]["options"]["num_ctx"]) == (["/api/chat"], 8192)


def test_a_configs_variables_reach_litellm(serve, start):
    server = serve(lambda _: SEVEN)
    variables = {"ANTHROPIC_API_BASE": server.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": "from-the-file"}
    entry = {"model_name": "mock", "litellm_params": {"model": "claude-haiku-4-5"}}
    engine = start(write_config(entry, environment_variables=variables))
    assert engine.model("mock").deployments[0].endpoint == variables["ANTHROPIC_API_BASE"]
    ask(engine)
    assert (server.headers[0]["x-api-key"], os.environ.get("ANTHROPIC_API_KEY")) == ("from-the-file", None)


def test_litellms_own_process_starts_again_if_it_dies_and_ends_with_the_engine(serve, start, monkeypatch):
    started, spawn = [], asyncio.create_subprocess_exec

    async def noting(*arguments, **options):
        started.append(await spawn(*arguments, **options))
        return started[-1]

    def script(_):
        if len(server.requests) == 1:
            os.kill(started[0].pid, signal.SIGTERM)
        return message({"type": "text", "text": "7" * 100_000})

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noting)
    server = serve(script)
    entry = server.deployment(model="anthropic/claude-haiku-4-5", api_base=server.url.removesuffix("/v1"))
    engine = start(write_config(entry, environment_variables={"SOME_SETTING": "on"}))
    assert len(ask(engine).text) == 100_000
    engine.close()
    assert [process.returncode is not None for process in started] == [True, True]
