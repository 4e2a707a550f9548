import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyways.core.usage import Usage
from manyways.models.dispatch.admission import RateLimiter, RateLimits, Settlement
from support.calls import ask, ask_many, asked, in_turn, skip_ahead, wait_until, write_config
from support.server import Scripted


def in_background(stack, engine, work, *arguments):
    pool = stack.enter_context(ThreadPoolExecutor())
    stack.callback(engine.close)  # first, so that a failed test does not wait for the clock
    return pool.submit(work, engine, *arguments)


def test_no_minute_holds_more_calls_than_rpm(mock, stack):
    server, engine = mock(params={"rpm": 30})
    replies = in_background(stack, engine, ask_many, 45)
    wait_until(lambda: engine.spent.calls == 30)
    skip_ahead(engine, 55)
    assert len(server.requests) == 30
    skip_ahead(engine, 7)
    assert [reply.text for reply in replies.result(30)] == [str(number) for number in range(45)]


def test_tpm_counts_the_tokens_that_were_really_used(mock, stack):
    server, engine = mock(lambda _: Scripted("7", usage=(50, 50)), {"tpm": 1000, "max_tokens": 100})
    replies = in_background(stack, engine, ask_many, 15)
    wait_until(lambda: engine.spent.calls == 9)
    skip_ahead(engine, 55)
    assert len(server.requests) == 9
    skip_ahead(engine, 7)
    assert len(replies.result(30)) == len(server.requests) == 15


def test_a_call_larger_than_tpm_still_leaves(mock):
    _, engine = mock(params={"tpm": 10})
    assert ask(engine).text == "question"


def test_a_model_that_must_wait_holds_up_no_other(serve, start, stack):
    slow, free = serve(), serve()
    engine = start(write_config(slow.deployment(rpm=1), free.deployment("free")), concurrency=1)
    in_background(stack, engine, ask_many, 10)
    wait_until(lambda: engine.spent.calls == 1)
    assert ask(engine, model="free").text == "question"
    assert len(slow.requests) == 1


def test_aliases_of_one_deployment_share_its_limit(serve, start, stack):
    server = serve()
    engine = start(write_config(server.deployment(rpm=2), server.deployment("warm", rpm=2, temperature=1)))
    ask(engine)
    in_background(stack, engine, ask_many, 2, "warm")
    wait_until(lambda: engine.spent.calls == 2)
    skip_ahead(engine, 30)
    assert len(server.requests) == 2


def test_max_parallel_requests_queues(mock):
    server, engine = mock(lambda body: Scripted(asked(body), delay=0.02), {"max_parallel_requests": 2})
    assert [reply.text for reply in ask_many(engine, 10)] == list("0123456789")
    assert server.peak <= 2


def test_retry_after_is_obeyed(mock):
    busy, times = Scripted(status=429, headers={"Retry-After": "0.2"}), []
    script = in_turn(busy, busy, "7")
    _, engine = mock(lambda body: times.append(time.monotonic()) or script(body))
    assert ask(engine).text == "7"
    assert min(times[1] - times[0], times[2] - times[1]) >= 0.2


def test_a_slow_call_is_sent_once(mock, stack):
    server, engine = mock(lambda _: Scripted("7", delay=0.5))
    reply = in_background(stack, engine, ask)
    wait_until(lambda: server.requests)
    skip_ahead(engine, 130)
    assert (reply.result(30).text, len(server.requests)) == ("7", 1)


def test_concurrency_halves_once_for_a_burst_of_429s_and_recovers():
    async def fill(limiter):
        permits = []
        while True:
            try:
                await asyncio.wait_for(limiter.ready(Usage(1)), 0.01)
            except TimeoutError:
                return permits
            permits.append(limiter.start(Usage(1)))

    async def widths():
        limiter, seen = RateLimiter(RateLimits("lane"), 16), []
        for throttled_for in (0.0, 0.0, *[None] * 9):
            permits = await fill(limiter)
            seen.append(len(permits))
            for permit in permits:
                limiter.finish(permit, Settlement(Usage(1), throttled_for=throttled_for))
        return seen

    seen = asyncio.run(widths())
    assert seen[:4] == [16, 8, 4, 5]
    assert seen[-1] == 16


@pytest.mark.parametrize(
    ("limits", "calls"),
    [
        ({"tpm": 1000}, 27),
        ({"tpm": 1000, "counts_max_tokens": True}, 4),
        ({"input_tpm": 100}, 5),
        ({"output_tpm": 300}, 11),
    ],
)
def test_what_a_minute_holds(limits, calls):
    async def count():
        limiter, most = RateLimiter(RateLimits("lane", **limits), 8), Usage(1, 20, 200)
        for sent in range(100):
            try:
                await asyncio.wait_for(limiter.ready(most), 0.05)
            except TimeoutError:
                return sent
            limiter.finish(limiter.start(most), Settlement(Usage(1, 20, 10)))
        return None

    assert asyncio.run(count()) == calls
