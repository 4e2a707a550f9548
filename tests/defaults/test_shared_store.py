"""A reply that is in flight in one job is awaited by another on the same store."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import manyways
from support.adder import right, write_adder
from support.server import Scripted
from support.world import sums, write_sums

QUESTION = sums(1)[0]["question"]


@contextmanager
def running(program):
    command = [sys.executable, "-m", "manyways", "run", program, write_sums("one.jsonl", 1), "--out", "o.csv"]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def second(served):
    """Write a program that asks `mock` and then a witness, and give the event that the witness sets."""
    has_asked = threading.Event()
    served(lambda body: has_asked.set() or right(body), alias="witness")
    write_adder("first.json")
    write_adder("second.json", ways=[{}, {"model": "witness"}])
    return has_asked


@pytest.mark.parametrize("elsewhere", [True, False], ids=["another process", "this process"])
def test_a_reply_in_flight_is_paid_for_once(served, second, elsewhere):
    sent = threading.Event()
    server = served(lambda body: (sent.set(), second.wait(120)) and right(body))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(manyways.load("first.json"), QUESTION)
        assert sent.wait(120)
        if elsewhere:
            with running("second.json") as process:
                assert process.wait(120) == 0
            assert ",answered," in Path("o.csv").read_text()
        else:
            assert set(manyways.load("second.json")(QUESTION).votes.values()) == {"1000"}
    assert (first.result().answer, len(server.requests)) == ("1000", 1)


def test_the_claim_of_a_dead_process_lapses(served, second):
    sent = threading.Event()
    server = served(lambda body: right(body) if sent.is_set() else sent.set() or Scripted(delay=600))
    with ThreadPoolExecutor() as pool, running("first.json") as process:
        assert sent.wait(120)
        waiting = pool.submit(manyways.load("second.json"), QUESTION)
        assert second.wait(120)
        manyways.load("first.json")("What is 1 plus 1?")  # by now a request of its own would have arrived
        asked_while_alive = len(server.requests)
        process.kill()
        assert set(waiting.result(120).votes.values()) == {"1000"}
    assert (asked_while_alive, len(server.requests)) == (2, 3)
