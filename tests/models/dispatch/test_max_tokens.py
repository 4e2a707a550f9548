import pytest

from manyways.core.errors import CallFailed, ModelError
from support.calls import ask, ask_many, asked, asking, skip_ahead, wait_until
from support.server import Scripted


def needing(tokens):
    """A model that thinks for this many tokens before its short answer."""

    def script(body):
        cap = body["max_tokens"]
        return Scripted("7", usage=(5, tokens)) if cap >= tokens else Scripted("", "length", (5, cap))

    return script


def caps(server):
    return [body["max_tokens"] for body in server.requests]


def test_an_unknown_thinking_model_wastes_only_the_pilot(mock, start, tmp_path):
    server, engine = mock(needing(3000), concurrency=64)
    assert [reply.text for reply in ask_many(engine, 100)] == ["7"] * 100
    assert caps(server).count(2048) <= 4
    assert len(server.requests) <= 104

    resumed, sent = start(server.config(tmp_path), concurrency=1), len(server.requests)
    assert sum(reply.stored for reply in ask_many(resumed, 110)) == 100
    assert len(server.requests) == sent + 10


def test_a_model_that_never_finishes_stops_the_job_after_a_few_calls(mock):
    server, engine = mock(needing(10**6), concurrency=64)
    *_, last = ask_many(engine, 500)
    assert isinstance(last, ModelError)
    assert "cut off" in str(last)
    assert "max_tokens" in str(last)
    assert engine.spent.completion_tokens <= 16 * 16_000 + 4 * 2048
    assert max(caps(server)) == 16_000


def test_a_rare_long_thought_gets_more_room_and_a_rare_loop_does_not(mock):
    def script(body):
        if asked(body) == "loop":
            return Scripted("and " * body["max_tokens"], "length", (5, body["max_tokens"]))
        return needing(20_000 if asked(body) == "hard" else 50)(body)

    server, engine = mock(script)
    ask_many(engine, 20)
    assert ask(engine, "loop").truncated
    assert ask(engine, "loop").stored
    assert ask(engine, "hard").text == "7"
    assert caps(server)[20:] == [2048, 2048, 16_000, 32_000]


def test_a_cap_that_the_user_set_stays(mock):
    server, engine = mock(needing(3000), {"max_tokens": 2048})
    with pytest.raises(CallFailed, match="Raise the model's max_tokens") as caught:
        ask(engine)
    assert (caps(server), caught.value.reason) == ([2048], "cut_off")


def test_a_reply_that_ended_by_itself_serves_every_cap_that_it_fits(mock):
    def script(body):
        cap = body["max_tokens"]
        return Scripted("whole", usage=(5, 300)) if cap >= 300 else Scripted("part", "length", (5, cap))

    server, engine = mock(script)
    replies = [ask(engine, max_tokens=cap) for cap in (100, 500, 1000, None, 100, 200, 300)]
    assert [reply.text for reply in replies] == ["part", "whole", "whole", "whole", "part", "part", "whole"]
    assert caps(server) == [100, 500, 200]


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum context length is 8192 tokens. However, you requested more.",
        "max_tokens=16000 cannot be greater than max_model_len=max_total_tokens=8192.",
    ],
)
def test_the_cap_fits_a_short_context_and_only_a_long_prompt_fails(mock, wording):
    def script(body):
        fits = len(asked(body).split()) + body["max_tokens"] <= 8192
        return "7" if fits else Scripted(wording, status=400)

    server, engine = mock(script, {"reasoning_effort": "low"})
    assert [ask(engine, "word " * words).text for words in (1, 2, 4000)] == ["7"] * 3
    assert len(server.requests) == 4
    assert ask(engine, "a " * 5000).text == "7"  # more tokens than its length suggests
    with pytest.raises(CallFailed, match="too short a context"):
        ask(engine, "word " * 9000)


def test_the_cap_falls_to_the_longest_reply_that_a_server_allows(mock):
    refusal = Scripted("max_tokens is too large: 16000. This model supports at most 4096.", status=400)
    server, engine = mock(
        lambda body: refusal if body["max_tokens"] > 4096 else "7", {"reasoning_effort": "low"}
    )
    assert [ask(engine, text).text for text in "ab"] == ["7", "7"]
    assert caps(server) == [16_000, 4096, 4096]


def test_under_a_limit_on_tokens_the_cap_falls_to_what_replies_need(mock):
    server, engine = mock(
        lambda _: Scripted("7", usage=(5, 300), delay=0.2), {"reasoning_effort": "low", "tpm": 30_000}
    )
    ask_many(engine, 20)
    assert caps(server) == [16_000] + [2048] * 19
    assert server.peak > 4


def test_few_calls_go_out_until_one_is_answered_unless_the_store_knows_the_model(mock, start, tmp_path):
    server, engine = mock(lambda _: Scripted("7", delay=600), concurrency=32)

    def in_flight(engine, count, **options):
        calls = engine._loop.submit(asking(engine, 32, **options))
        wait_until(lambda: len(server.requests) >= count)
        skip_ahead(engine, 0)
        sent = len(server.requests)
        skip_ahead(engine, 601)  # they time out, and are answered at the next try
        return sent, calls

    server.script = lambda _: Scripted("7", delay=600 if len(server.requests) <= 4 else 0)
    sent, calls = in_flight(engine, 4)
    assert (sent, len(calls.result(30))) == (4, 32)

    before = len(server.requests)
    server.script = lambda _: Scripted("7", delay=600 if len(server.requests) <= before + 32 else 0)
    sent, calls = in_flight(start(server.config(tmp_path), concurrency=32), before + 32, sample=1)
    assert (sent - before, len(calls.result(30))) == (32, 32)
