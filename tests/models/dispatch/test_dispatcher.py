import random

import pytest

from manyways.core.chat import ChatRequest, Message, Reply
from manyways.core.errors import CallFailed, InputError, ModelError
from manyways.core.usage import Caps
from manyways.models.dispatch import routing
from support.calls import ask, ask_many, asked, closed_port, in_turn, request, skip_ahead, write_config
from support.server import Scripted

FAULTS = {
    "429": Scripted(status=429, headers={"Retry-After": "0"}),
    "500": Scripted(status=500),
    "html 502": Scripted(status=502, body="<html>Bad gateway</html>"),
    "html 200": Scripted(body="<html>Sign in</html>"),
    "empty body": Scripted(body=""),
    "empty choices": Scripted(body={"choices": []}),
    "error in a 200": Scripted(body={"error": {"code": 503, "message": "overloaded"}}),
    "nested too deep": Scripted(body="[" * 5000 + "]" * 5000),
    "error nested too deep": Scripted(status=500, body='{"error":' * 5000),
    "overloaded": Scripted(status=529),
    "out of resources": Scripted("7, or", finish_reason="insufficient_system_resource"),
    "dropped": Scripted(drop=True),
}
OVERFLOW = Scripted("the request exceeds the available context size", status=400)


@pytest.mark.parametrize("fault", [*FAULTS.values(), Scripted("late", delay=60)], ids=[*FAULTS, "time-out"])
def test_a_passing_fault_is_retried_and_never_stored(mock, fault):
    server, engine = mock(in_turn(fault, "7"), {"timeout": 1})
    assert [ask(engine).text, ask(engine).text] == ["7", "7"]
    assert len(server.requests) == engine.spent.calls == 2


def test_one_request_in_five_failing_changes_no_result(mock):
    chance, faults = random.Random(0), list(FAULTS.values())
    server, engine = mock(lambda body: chance.choice(faults) if chance.random() < 0.2 else asked(body))
    assert [reply.text for reply in ask_many(engine, 1000)] == [str(number) for number in range(1000)]
    assert len(server.requests) > 1200


def test_an_outage_stops_a_long_queue_early_and_later_calls_try_anew(mock):
    server, engine = mock(lambda _: Scripted("overloaded", status=503))
    errors = ask_many(engine, 2000)
    assert all(isinstance(error, ModelError) and "503: overloaded" in str(error) for error in errors)
    assert len(server.requests) <= 2 * engine.concurrency * (routing.RETRIES + 1)
    server.script = asked
    assert ask(engine).text == "question"


def test_an_expired_key_stops_the_run_and_a_new_one_reuses_the_replies(mock, start, tmp_path):
    server, engine = mock(lambda _: "7" if len(server.requests) <= 30 else Scripted(status=401))
    errors = [result for result in ask_many(engine, 100) if not isinstance(result, Reply)]
    assert len(errors) == 70
    assert all(isinstance(error, ModelError) and "authentication" in str(error) for error in errors)
    assert len(server.requests) <= 30 + engine.concurrency

    server.script = asked
    replies = ask_many(start(server.config(tmp_path, api_key="renewed")), 100)
    assert sum(reply.stored for reply in replies) == 30


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Scripted("You exceeded your current quota", status=429), "billing"),
        (Scripted("Your credit balance is too low", status=400), "billing"),
        (Scripted("You have reached your specified API usage limits.", status=400), "spend limit"),
        (Scripted(status=429, body={"error": {"error_code": "enforced_spend_limit_reached"}}), "spend limit"),
        (Scripted("Your prepayment credits are depleted.", status=429), "balance"),
        (Scripted("API key not valid", status=400), "API key"),
        (Scripted(status=404), "api_base"),
        (Scripted(status=307, headers={"Location": "/elsewhere"}), "api_base"),
        (Scripted(status=429, headers={"Retry-After": "86400"}), "wait of 86,400 s"),
        (Scripted("max_tokens is too large: 2048", status=400), "max_tokens"),
        (Scripted("This model's maximum context length is 2048 tokens", status=400), "max_tokens"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(mock, reply, cause):
    server, engine = mock(lambda _: reply, {"max_tokens": 2048})
    with pytest.raises(ModelError, match=cause):
        ask(engine)
    assert len(server.requests) == 1


def test_an_unreachable_server_is_named_and_costs_no_call(mock, stack):
    holder, url = closed_port()
    stack.enter_context(holder)
    _, engine = mock(params={"api_base": url}, caps=Caps(calls=1))
    with pytest.raises(ModelError, match=f"{url} cannot be reached"):
        ask(engine)
    assert engine.spent.calls == 0


def test_num_retries_bounds_the_attempts(mock):
    server, engine = mock(lambda _: Scripted(status=500), {"num_retries": 2})
    with pytest.raises(ModelError, match="after 3 attempts"):
        ask(engine)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "refusal", [OVERFLOW, Scripted("content_filter", status=400), Scripted("no", status=400), FAULTS["500"]]
)
def test_a_request_that_always_fails_fails_alone(mock, refusal):
    _, engine = mock(lambda body: refusal if asked(body) == "1" else "7")
    results = ask_many(engine, 40)
    assert [type(result) for result in results] == [Reply, CallFailed] + [Reply] * 38
    assert engine.stored(engine.model("mock"), request("1")) is None


def test_rejecting_everything_stops_the_run(mock):
    server, engine = mock(lambda _: Scripted("no", status=400), concurrency=1)
    assert [type(error) for error in ask_many(engine, 20)] == [CallFailed] * 2 + [ModelError] * 18
    assert len(server.requests) == 3


def test_rejected_requests_do_not_stop_a_resumed_run(mock, start, tmp_path):
    server, engine = mock(
        lambda body: Scripted("no", status=400) if asked(body) in "56789" else "7", concurrency=1
    )
    first = [type(result) for result in ask_many(engine, 10)]
    assert [type(result) for result in ask_many(start(server.config(tmp_path)), 10)] == first


def test_a_reasoning_model_gets_the_form_that_it_takes(mock, start, tmp_path, caplog):
    def script(body):
        if "max_tokens" in body:
            return Scripted("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", status=400)
        for name in ("temperature", "top_p", "logprobs", "response_format"):
            if name in body:
                return Scripted(f"Unsupported parameter: '{name}'", status=400)
        return "7"

    options = {"temperature": 0.7, "top_p": 0.9, "top_logprobs": 2, "json_schema": {"type": "object"}}
    server, engine = mock(script)
    assert [reply.text for reply in ask_many(engine, 20, **options)] == ["7"] * 20
    assert server.requests[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert len(caplog.records) == 5

    sent = len(server.requests)
    ask(engine, "another", **options)
    assert ask(start(server.config(tmp_path)), "another", **options).stored
    assert len(server.requests) == sent + 1


def test_a_model_without_a_system_role_still_gets_the_instruction(mock):
    refusal = Scripted("System role not supported", status=400)
    _, engine = mock(lambda body: refusal if body["messages"][0]["role"] == "system" else asked(body))
    both = ChatRequest((Message("system", "Be brief."), Message("user", "Why?")))
    assert engine.run(engine.complete(engine.model("mock"), both)).text == "Be brief.\n\nWhy?"


def test_missing_usage_is_estimated_with_one_notice(mock, caplog):
    _, engine = mock(lambda _: Scripted("x" * 40, usage=False))
    usages = [ask(engine, letter * 80).usage for letter in "ab"]
    assert [(usage.prompt_tokens, usage.completion_tokens) for usage in usages] == [(20, 10)] * 2
    assert caplog.text.count("estimated") == 1


def test_deployments_share_the_calls_by_weight(serve, start):
    light, heavy = serve(), serve()
    engine = start(write_config(light.deployment(), heavy.deployment(weight=3)))
    for number in range(20):
        ask(engine, str(number))
    assert (len(light.requests), len(heavy.requests)) == (5, 15)


@pytest.mark.parametrize("status", [401, 500])
def test_a_failing_deployment_is_passed_over(serve, start, status):
    bad, good = serve(lambda _: Scripted(status=status)), serve()
    engine = start(write_config(bad.deployment(), good.deployment()))
    assert [ask(engine, letter).text for letter in "abcdef"] == list("abcdef")
    assert len(bad.requests) == 1


@pytest.mark.parametrize("section", ["router_settings", "litellm_settings"])
def test_a_fallback_answers_under_its_own_name_and_price(serve, start, caplog, section):
    main, spare = serve(lambda _: Scripted(status=500)), serve(lambda _: Scripted("8", usage=(1, 1)))
    price = {"input_cost_per_token": 1, "output_cost_per_token": 2}
    entries = (main.deployment(), spare.deployment("spare", model="openai/spare", **price))
    engine = start(write_config(*entries, **{section: {"fallbacks": [{"mock": ["spare"]}]}}))
    replies = [ask(engine, text) for text in ("a", "b", "a")]
    assert [(reply.model, reply.usage.cost) for reply in replies] == [("openai/spare", 3)] * 3
    assert (len(main.requests), len(spare.requests)) == (routing.RETRIES_BEFORE_FALLBACK + 1, 2)
    assert caplog.text.count("in place of openai/scripted") == 1

    main.script = asked
    skip_ahead(engine, 31)
    assert ask(engine, "c").model == "openai/scripted"
    without_fallback = start(write_config(*entries))
    assert [(reply.text, reply.stored) for reply in (ask(without_fallback, text) for text in "ac")] == [
        ("a", False),
        ("c", True),
    ]


def test_a_money_cap_needs_the_fallbacks_price_too(serve, start):
    server = serve()
    entries = (server.deployment(model="openai/gpt-4o-mini"), server.deployment("spare"))
    config = write_config(*entries, litellm_settings={"default_fallbacks": ["spare"]})
    with pytest.raises(InputError, match="openai/scripted is unknown"):
        start(config, caps=Caps(cost=1)).model("mock")


def test_token_logprobs_are_stored_and_serve_requests_without_them(mock):
    tokens = (("It is", -0.1), (" 7", -0.5))
    server, engine = mock(lambda _: Scripted("It is 7", tokens=tokens))
    replies = [ask(engine, logprobs=wanted) for wanted in (True, True, False)]
    assert [reply.token_logprobs for reply in replies] == [tokens, tokens, None]
    assert len(server.requests) == 1
    assert [ask(engine, "b", logprobs=wanted).token_logprobs for wanted in (False, True)] == [None, tokens]


def test_refused_token_logprobs_are_dropped_quietly_and_only_at_that_effort(mock, caplog):
    def script(body):
        if body["reasoning_effort"] != "none" and "logprobs" in body:
            return Scripted("logprobs are not supported with reasoning", status=400)
        return Scripted("7", tokens=(("7", -0.5),))

    server, engine = mock(script)
    replies = [ask(engine, logprobs=True, reasoning_effort=effort) for effort in ("low", "none", "low")]
    assert [reply.token_logprobs for reply in replies] == [None, (("7", -0.5),), None]
    assert (len(server.requests), caplog.text) == (3, "")


def test_one_odd_rejection_does_not_cost_the_rest_their_logprobs(mock):
    odd, fine = Scripted("no", status=400), Scripted("7", tokens=(("7", -0.5),))
    _, engine = mock(in_turn(fine, odd, fine))
    ask(engine, "a", logprobs=True)
    with pytest.raises(CallFailed):
        ask(engine, "b", logprobs=True)
    assert ask(engine, "c", logprobs=True).token_logprobs


def test_ollamas_short_context_draws_a_notice(mock, caplog):
    _, engine = mock(params={"model": "ollama_chat/mine"})
    ask(engine)
    assert not caplog.records
    ask(engine, "word " * 4000)
    assert "num_ctx" in caplog.text
