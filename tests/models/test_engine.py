import asyncio
import contextvars
import copy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyways.core.concurrency import gather
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.files import home
from manyways.core.usage import Usage, total
from manyways.models.engine import Engine
from support.calls import ask, ask_many, asked, in_turn, request, wait_until
from support.server import Scripted

RUN = """
import signal, sys
from manyways.core.chat import ChatRequest, Message
from manyways.core.concurrency import gather
from manyways.models.engine import Engine

signal.signal(signal.SIGINT, signal.default_int_handler)
engine = Engine(config="models.yaml", concurrency=4)
model = engine.model("mock")
requests = [ChatRequest((Message("user", str(number)),)) for number in range(120)]
print(*[reply.text for reply in engine.run(gather(engine.complete(model, each) for each in requests))])
print("heavy:", *{"litellm", "openai"} & sys.modules.keys())
"""
FINISHED = " ".join(map(str, range(120))) + "\nheavy:\n"


def launch():
    return subprocess.Popen(
        [sys.executable, "-c", RUN], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_a_stored_reply_keeps_its_true_cost_and_adds_no_spending(mock, start, tmp_path):
    server, first = mock(lambda _: Scripted("7", usage=(100, 50)))
    paid = ask_many(first, 10)
    second = start(server.config(tmp_path))
    free = ask_many(second, 10)
    assert [reply.usage.tokens for reply in paid + free] == [150] * 20
    assert [reply.stored for reply in paid + free] == [False] * 10 + [True] * 10
    assert (first.spent.tokens, second.spent, len(server.requests)) == (1500, Usage(), 10)


@pytest.mark.parametrize("concurrency", [1, 6])
def test_usage_adds_up_at_any_concurrency(mock, concurrency):
    server, engine = mock(lambda _: Scripted("7", usage=(40, 60), delay=0.05), concurrency=concurrency)
    assert total(reply.usage for reply in ask_many(engine, 6)).tokens == engine.spent.tokens == 600
    assert server.peak <= concurrency


def test_two_hundred_calls_are_in_flight_at_once(mock):
    server, engine = mock(lambda body: Scripted("7", delay=0 if asked(body) == "0" else 600), concurrency=200)
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_many, engine, 220)
        wait_until(lambda: server.peak == 200)
        with pytest.raises(KeyboardInterrupt), engine:
            raise KeyboardInterrupt
    assert len(server.requests) == 201


def test_samples_are_separate_requests_and_come_back_from_the_store(mock):
    server, engine = mock(in_turn("9", "14", "14", "14", "3"))
    for _ in range(2):
        votes = [ask(engine, temperature=0.7, sample=sample).text for sample in range(5)]
        assert votes == ["9", "14", "14", "14", "3"]
    assert len(server.requests) == 5
    assert not any("n" in body for body in server.requests)


@pytest.mark.parametrize(
    ("configured", "sent"), [(None, [0, 0.5, None]), (0.6, [0.6] * 3), (0, [0, 0.5, 0])], ids=str
)
def test_a_configs_temperature_is_sent_unless_it_would_make_samples_alike(mock, configured, sent):
    server, engine = mock(params={"temperature": configured})
    for text, temperature in (("a", 0), ("b", 0.5), ("c", None)):
        ask(engine, text, temperature=temperature)
    assert [body.get("temperature") for body in server.requests] == sent


def test_samples_at_temperature_zero_draw_one_notice(mock, caplog):
    server, engine = mock()
    for sample in range(5):
        ask(engine, temperature=0, sample=sample)
    assert (len(server.requests), caplog.text.count("will repeat")) == (5, 1)


def test_identical_calls_share_one_request(mock):
    server, engine = mock(lambda _: Scripted("7", delay=0.05), store=False)
    replies = engine.run(gather(engine.complete(engine.model("mock"), request()) for _ in range(8)))
    assert len(server.requests) == 1
    assert [reply.stored for reply in replies] == [False] + [True] * 7


def test_waiting_calls_leave_in_order(mock):
    server, engine = mock(concurrency=1)
    ask_many(engine, 30)
    assert [asked(body) for body in server.requests] == [str(number) for number in range(30)]


def test_a_cancelled_caller_loses_no_reply_in_flight_and_sends_no_more(mock, start, tmp_path):
    def script(body):
        return Scripted("context length", status=400) if asked(body) == "0" else Scripted("7", delay=0.3)

    server, engine = mock(script, concurrency=4)
    with pytest.raises(CallFailed):
        engine.run(gather(engine.complete(engine.model("mock"), request(str(n))) for n in range(50)))
    engine.close()
    later = start(server.config(tmp_path))
    kept = [n for n in range(50) if later.stored(later.model("mock"), request(str(n)))]
    assert 3 <= len(kept) == len(server.requests) - 1 <= 4


def test_one_of_two_callers_may_give_up(mock):
    server, engine = mock(lambda body: Scripted(asked(body), delay=0.05), concurrency=1)

    async def race():
        model = engine.model("mock")
        _, quitter, stayer = tasks = [asyncio.create_task(engine.complete(model, request(q))) for q in "abb"]
        await asyncio.sleep(0.01)
        quitter.cancel()
        await asyncio.wait(tasks)
        return stayer.result()

    assert (engine.run(race()).text, len(server.requests)) == ("b", 2)


def test_any_thread_and_any_loop_may_call(mock):
    _, engine = mock()

    def from_own_loop(text):
        return asyncio.run(engine.complete(engine.model("mock"), request(text))).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(from_own_loop, "abcdef")) == list("abcdef")


def test_run_carries_context_variables_and_survives_an_exit(start):
    engine, variable = start(), contextvars.ContextVar("variable")
    variable.set("mine")

    async def read():
        return variable.get()

    async def leave():
        sys.exit(3)

    with pytest.raises(SystemExit):
        engine.run(leave())
    assert engine.run(read()) == "mine"


def test_blocking_the_engines_own_loop_is_refused(start):
    engine = start()

    async def nested():
        engine.run(asyncio.sleep(0))

    with pytest.raises(RuntimeError, match="Await"):
        engine.run(nested())


def test_looking_starts_nothing(start):
    threads, engine = set(threading.enumerate()), start()
    assert engine.stored(engine.model("local"), request()) is None
    assert not home().exists()
    assert set(threading.enumerate()) <= threads
    assert copy.deepcopy(engine) is engine


def test_with_the_store_off_nothing_is_kept(mock):
    server, engine = mock(store=False)
    assert [ask(engine).stored for _ in range(2)] == [False, False]
    assert len(server.requests) == 2
    assert not home().exists()


def test_a_closed_engine_says_so(mock):
    _, engine = mock()
    ask(engine)
    engine.close()
    with pytest.raises(ManywaysError, match="closed"):
        ask(engine, "more")


def test_concurrency_must_be_positive():
    with pytest.raises(InputError, match="concurrency="):
        Engine(concurrency=0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_a_killed_run_pays_again_only_for_calls_in_flight(serve, tmp_path, signal_name):
    server = serve(lambda body: Scripted(asked(body), delay=600 if 70 < len(server.requests) <= 74 else 0))
    server.config(tmp_path)
    with launch() as process:
        wait_until(lambda: len(server.requests) == 74)
        process.send_signal(getattr(signal, signal_name))
        _, errors = process.communicate(timeout=20)
    assert "never retrieved" not in errors
    assert "Unclosed" not in errors
    assert launch().communicate() == (FINISHED, "")
    assert len(server.requests) == 74 + 50


def test_processes_share_one_store(serve, tmp_path):
    server = serve()
    server.config(tmp_path)
    assert [process.communicate() for process in [launch(), launch(), launch()]] == [(FINISHED, "")] * 3
    paid = len(server.requests)
    assert launch().communicate() == (FINISHED, "")
    assert len(server.requests) == paid
