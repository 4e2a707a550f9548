import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import PIPE

import openai
import pytest

from manyways.models.embedded.transport import EmbeddedTransport
from support.program_files import write_program
from support.world import World, sums


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", write_program(), "--port", taken.getsockname()[1], code=2).err


def test_an_unknown_model_is_found_before_any_request(cli):
    result = cli("serve --port 0", write_program(model="mistyped"), code=2)
    assert "Unknown model 'mistyped'" in result.err
    assert not result.out


def test_an_embedded_model_starts_before_any_request(serve, monkeypatch):
    opened = []

    async def record(transport):
        opened.append(transport)

    monkeypatch.setattr(EmbeddedTransport, "open", record)
    serve("--model local", votes=1)
    assert len(opened) == 1


@pytest.fixture
def process(monkeypatch):
    """Start the command in a process of its own, and give that and a function that asks it."""
    if sys.platform == "win32":
        pytest.skip("sends POSIX signals")
    monkeypatch.delenv("MANYWAYS_API_KEY", raising=False)
    line = [sys.executable, "-m", "manyways", "serve", write_program(votes=1), "--port=0", "--concurrency=1"]
    with ExitStack() as stack:

        def start():
            running = stack.enter_context(subprocess.Popen(line, stdout=PIPE, stderr=PIPE, text=True))
            stack.callback(running.kill)
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", running.stdout.readline())[0]
            client = stack.enter_context(openai.OpenAI(base_url=url, api_key="none", max_retries=0))

            def ask(row):
                messages = [{"role": "user", "content": row["question"]}]
                return client.chat.completions.create(model="any", messages=messages).manyways["answer"]

            return running, ask

        yield start


def wait_for_calls(model, count):
    deadline = time.monotonic() + 60
    while len(model.requests) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sigterm_answers_running_and_queued_requests_then_exits_0(served, process):
    model, rows = served(World(usual=1.0, delay=1.5)), sums(3)
    running, ask = process()
    with ThreadPoolExecutor() as pool:
        answers = pool.map(ask, rows)
        wait_for_calls(model, 2)
        running.send_signal(signal.SIGTERM)
        assert list(answers) == [row["answer"] for row in rows]
    out, err = running.communicate(timeout=60)
    assert (running.returncode, out) == (0, "")
    assert re.fullmatch(r"New spending: 3 calls.*\n", err)


def test_ctrl_c_cuts_a_drain_short(served, process):
    model = served(World(delay=90))
    running, ask = process()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ask, sums(1)[0])
        wait_for_calls(model, 1)
        running.send_signal(signal.SIGTERM)
        time.sleep(0.5)  # or the two might be handled in the other order
        running.send_signal(signal.SIGINT)
        assert answer.exception().code == "server_stopped"
    assert "Traceback" not in running.communicate(timeout=45)[1]
