import asyncio
import gc
import weakref

import dspy
import pytest
from dspy.clients.engines import LM15Engine
from dspy.lm15 import Message, Response, RouterConfig, Usage
from dspy.utils import DummyLM
from dspy.utils.callback import BaseCallback

from manyways.core.errors import CallFailed, CapReached, InputError, ModelError
from manyways.core.usage import Caps
from support.calls import ask, ask_many, closed_port, in_turn, request
from support.server import Scripted


def lm_at(url, **options):
    return dspy.LM("openai/scripted", "chat", api_base=url, **{"api_key": "key"} | options)


class Fixed:
    def __init__(self, answer):
        self.answer, self.calls = answer, 0

    def complete(self, request):
        self.calls += 1
        return Response(None, request.model, Message.assistant(self.answer), "stop", Usage(3, 4))


class FixedAsync(Fixed):
    async def complete(self, request):
        return super().complete(request)


def test_history_callbacks_and_usage_tracking_still_work(serve, start):
    class Watcher(BaseCallback):
        def on_lm_end(self, call_id, outputs, exception):
            seen.append(outputs.text)

    seen, engine = [], start()
    lm = lm_at(serve(lambda _: Scripted("7", usage=(3, 4))).url, callbacks=[Watcher()])
    with dspy.track_usage() as tracker:
        reply = asyncio.run(engine.complete(engine.model(lm), request()))
    assert (reply.text, reply.usage.tokens, seen, len(lm.history)) == ("7", 7, ["7"], 1)
    assert tracker.get_total_tokens()["openai/scripted"]["total_tokens"] == 7
    assert (lm.cache, lm.num_retries) == (True, 3)


def test_the_store_replaces_dspys_cache_and_knows_the_endpoint(serve, start):
    three, eight, engine = serve(lambda _: "3"), serve(lambda _: "8"), start()
    lms = [lm_at(three.url), lm_at(eight.url), lm_at(three.url, api_key="renewed")]
    assert [ask(engine, model=lm).text for lm in lms] == ["3", "8", "3"]
    ask(engine, model=lms[0], sample=1)
    assert (len(three.requests), len(eight.requests)) == (2, 1)


def test_caps_hold_and_only_the_engine_retries(serve, start):
    server = serve(lambda _: Scripted(status=500))
    errors = ask_many(start(caps=Caps(calls=5)), 10, lm_at(server.url))
    assert all(isinstance(error, CapReached) for error in errors)
    assert len(server.requests) == 5


def test_copies_are_told_apart_by_their_settings(serve, start):
    server, engine = serve(lambda _: Scripted("7", usage=(1, 20))), start()
    lm = lm_at(server.url, temperature=0.5, max_tokens=30)
    for copy in (lm, lm.copy(), lm.copy(rollout_id=1), lm.copy(temperature=1), lm.copy(max_tokens=9)):
        ask(engine, model=copy, temperature=0)
    ask(engine, model=lm.copy(temperature=None), temperature=0)
    sent = [(body["temperature"], body["max_completion_tokens"]) for body in server.requests]
    assert sent == [(0.5, 30), (0.5, 30), (1, 30), (0.5, 9), (0, 30)]


def test_short_lived_copies_are_not_kept(start):
    engine, lm, alive = start(), dspy.LM("mine", engine=Fixed("7")), weakref.WeakSet()
    for number in range(50):
        copy = lm.copy(rollout_id=number)
        alive.add(copy)
        ask(engine, model=copy)
    del copy
    gc.collect()
    assert not alive
    assert len(engine._dispatcher._states) == 1


def test_custom_engines_of_one_name_keep_their_own_replies(start):
    engine, three = start(), Fixed("3")
    backends = [three, Fixed("8"), three, Fixed("3")]
    replies = [ask(engine, model=dspy.LM("mine", engine=backend)) for backend in backends]
    assert [(reply.text, reply.stored) for reply in replies] == [("3", False), ("8", False)] + [
        ("3", True)
    ] * 2


def test_a_wrapped_clients_address_is_part_of_the_key(start):
    class Wrapper(Fixed):
        def __init__(self, url, key):
            self._inner = LM15Engine(RouterConfig(api_keys={"openai": key}, base_urls={"openai": url}))

    engine = start()
    backends = [Wrapper(f"http://127.0.0.1/{path}", key) for path, key in ("ax", "ay", "bx")]
    keys = [engine.model(dspy.LM("openai/x", engine=each)).keys(request(), 0).exact for each in backends]
    assert keys[0] == keys[1] != keys[2]


def test_an_async_only_engine_is_awaited(start):
    assert ask(start(), model=dspy.LM("mine", engine=None, async_engine=FixedAsync("7"))).text == "7"


def test_dummies_do_not_share_replies(start):
    engine, red, blue = start(), DummyLM([{"answer": "red"}]), DummyLM([{"answer": "blue"}])
    texts = [ask(engine, model=lm).text for lm in (red, blue, red)]
    assert ["red" in text for text in texts] == [True, False, True]


def test_an_lm_may_carry_limits_and_prices(serve, start):
    server, engine = serve(lambda _: Scripted("7", usage=(1, 1))), start(caps=Caps(cost=100))
    lm = lm_at(server.url, rpm=60, input_cost_per_token=0.001, output_cost_per_token=0.002)
    assert (ask(engine, model=lm).usage.cost, engine.model(lm).deployments[0].limits.rpm) == (0.003, 60)
    assert "rpm" not in server.requests[0]


def test_schemas_and_logprobs_pass_through(serve, start):
    server = serve(lambda _: Scripted("7", logprobs={"7": -0.5}))
    reply = ask(start(), model=lm_at(server.url), top_logprobs=1, json_schema={"type": "object"})
    assert (reply.logprobs, server.requests[0]["response_format"]["type"]) == ({"7": -0.5}, "json_schema")


@pytest.mark.parametrize(
    "fault",
    [
        Scripted(drop=True),
        Scripted(status=429),
        Scripted(body="<html>"),
        Scripted(body={"choices": []}),
        Scripted(body="[" * 5000 + "]" * 5000),
        Scripted("7, or", finish_reason="insufficient_system_resource"),
        Scripted("temperature is not supported", status=400),
    ],
)
def test_faults_are_mended(serve, start, fault):
    server = serve(in_turn(fault, "7"))
    assert ask(start(), model=lm_at(server.url, temperature=0.5)).text == "7"


def test_an_effort_and_token_logprobs_pass_through(serve, start):
    server = serve(lambda _: Scripted("It is 7", tokens=(("It is", -0.1), (" 7", -0.5))))
    reply = ask(start(), model=lm_at(server.url), logprobs=True, reasoning_effort="low")
    assert reply.token_logprobs == (("It is", -0.1), (" 7", -0.5))
    assert server.requests[0]["reasoning_effort"] == "low"


def test_an_lm_on_the_flex_tier_pays_half_and_shares_its_replies(serve, start):
    server, engine = serve(lambda _: Scripted("7", usage=(1000, 1000))), start()
    lm = dspy.LM("openai/gpt-5.4-mini", "chat", api_base=server.url, api_key="key")
    flex, standard = ask(engine, model=lm.copy(service_tier="flex")), ask(engine, model=lm)
    assert [body["service_tier"] for body in server.requests] == ["flex"]
    assert flex.usage.cost == pytest.approx(standard.usage.cost / 2)


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [
        (Scripted(status=401), ModelError, "authentication"),
        (Scripted("Your prepayment credits are depleted.", status=429), ModelError, "billing"),
        (Scripted("The ans", finish_reason="content_filter"), CallFailed, "blocked"),
        (Scripted(""), CallFailed, "empty"),
        (Scripted(None), CallFailed, "empty"),
        (Scripted(status=404), ModelError, "model_type"),
        (Scripted("exceeds the available context size", status=400), CallFailed, "context"),
    ],
)
def test_errors_keep_their_cause(serve, start, reply, error, cause):
    with pytest.raises(error, match=cause):
        ask(start(), model=lm_at(serve(lambda _: reply).url))


def test_an_unreachable_server_is_named(start, stack):
    holder, url = closed_port()
    stack.enter_context(holder)
    with pytest.raises(ModelError, match="cannot be reached"):
        ask(start(), model=lm_at(url))


def test_anything_else_is_not_a_model(start):
    with pytest.raises(InputError, match="not dict"):
        start().model({})
