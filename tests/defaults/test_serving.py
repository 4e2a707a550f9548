"""What `serve` holds in memory for a bad request, and what it reports of an answer."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from support.adder import right, write_adder
from support.program_files import write_program
from support.server import Scripted


@pytest.fixture
def serve(monkeypatch):
    """Start the command, and give its process id and a function that posts messages to it."""
    monkeypatch.delenv("MANYWAYS_API_KEY", raising=False)
    with ExitStack() as stack:

        def start(program, *flags):
            line = [sys.executable, "-m", "manyways", "serve", program, "--port=0", *flags]
            running = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
            stack.callback(running.kill)
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", running.stdout.readline())[0]
            headers = {"content-type": "application/json"}
            http = stack.enter_context(
                httpx.Client(base_url=url, headers=headers, timeout=100, trust_env=False)
            )

            def post(messages):
                return http.post(
                    "chat/completions", content=json.dumps({"messages": messages}, separators=",:")
                )

            return running.pid, post

        yield start


def asking(content):
    return [{"role": "user", "content": content}]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in /proc")
def test_a_large_body_of_bad_items_is_refused_in_little_memory(served, serve):
    model = served()
    pid, post = serve(write_program())

    def peak_megabytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000

    before = peak_megabytes()
    for messages in (asking([1] * 490_000), asking([{}] * 330_000), [1] * 490_000, [{}] * 330_000):
        refusal = post(messages)
        assert refusal.status_code == 400
        assert refusal.json()["error"]["param"].startswith("messages.0")
        assert peak_megabytes() - before < 150
    assert not model.requests


@pytest.mark.usefixtures("tracked")
def test_a_records_fields_do_not_pose_as_the_programs_own_figures(cli, served, serve):
    record = {"answer": "Lima", "confidence": "high", "usage": "travel"}
    served(lambda _: json.dumps(record))
    Path("d.jsonl").write_text(
        "".join(json.dumps({"question": f"Where is {n}?"} | record) + "\n" for n in "abcd")
    )
    cli("compile d.jsonl --model mock --method cot", *(f"--answer-column={name}" for name in record))
    reply = serve("program.json")[1](asking("Where?")).json()
    assert json.loads(reply["choices"][0]["message"]["content"]) == record
    assert reply["manyways"]["confidence"] == 1
    assert f"Answer: {json.dumps(record)}" in cli("ask program.json Where?").out


def test_a_reply_says_how_many_votes_came_from_a_fallback(served, serve):
    served(lambda _: Scripted(status=500), num_retries=0)
    served(lambda _: "Answer: 5", "spare")
    config = yaml.safe_load(Path("models.yaml").read_text())
    Path("models.yaml").write_text(
        yaml.safe_dump(config | {"router_settings": {"fallbacks": [{"mock": ["spare"]}]}})
    )
    details = serve(write_program())[1](asking("What is 2 plus 3?")).json()["manyways"]
    assert (details["answer"], details["fallbacks"]) == ("5", 3)


def test_a_server_with_a_store_keeps_no_reply_of_a_long_outage(served, serve):
    model = served(lambda _: "Service temporarily unavailable.")
    post = serve(write_adder(), "--store")[1]

    def answers(count):
        return [post(asking(f"What is {n} plus 1?")).json()["manyways"]["answer"] for n in range(count)]

    assert answers(20) == [None] * 20
    model.script = lambda body: "I cannot tell." if "is 20 " in str(body) else right(body)
    model.requests.clear()
    for _ in range(2):
        assert answers(21) == [*(str(n + 1) for n in range(20)), None]
        assert len(model.requests) == 21
