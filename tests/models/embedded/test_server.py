import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

import huggingface_hub
import pytest
from tokenizers import Tokenizer

from manyways.core.chat import ChatRequest, Message
from manyways.core.errors import InputError, ModelError
from manyways.models.embedded import server as module
from manyways.models.embedded.server import EmbeddedServer

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def post(url, key, body):
    with urlopen(Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {key}"})) as reply:
        return json.load(reply)


def chat(server, text, *, tokens=1, key=None):
    # Random weights would write broken UTF-8, so the grammar holds them to one letter, without end.
    body = {
        "messages": [{"role": "user", "content": text}],
        "max_tokens": tokens,
        "grammar": 'root ::= "z" root',
    }
    return post(f"{server.start()}/chat/completions", key or server.api_key, body)


@pytest.fixture
def server(checkpoint, monkeypatch):
    monkeypatch.setenv("MANYWAYS_CONTEXT", "2048")
    server = EmbeddedServer(f"local:{checkpoint}")
    yield server
    server.stop()


def test_it_answers_on_loopback_to_its_key_alone_until_stopped(server):
    url = server.start()
    assert url.startswith("http://127.0.0.1:")
    assert chat(server, "hello", tokens=3)["choices"][0]["message"]["content"] == "zzz"
    with pytest.raises(HTTPError, match="401"):
        chat(server, "hello", key="wrong")
    with pytest.raises(HTTPError, match=r"40[14]"):
        urlopen(url.removesuffix("v1"))
    server.stop()
    with pytest.raises(URLError, match="refused"):
        urlopen(f"{url}/models")


def test_a_shared_prefix_is_evaluated_once(server):
    chat(server, "x" * 100 + "1")
    assert chat(server, "x" * 100 + "2")["timings"]["cache_n"] == 100


@pytest.mark.parametrize(("prompt", "reply"), [(1500, 20), (10, 900)])
def test_requests_that_overflow_the_context_together_all_succeed(server, prompt, reply):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda digit: chat(server, digit * prompt, tokens=reply), "1234"))
    assert [each["usage"]["completion_tokens"] for each in replies] == [reply] * 4


def test_a_prompt_beyond_the_context_fails_alone(server):
    with pytest.raises(HTTPError, match="400") as refusal:
        chat(server, "x" * 3000)
    assert b"exceeds the available context" in refusal.value.read()
    assert chat(server, "hello")["usage"]["completion_tokens"] == 1


def test_a_damaged_file_is_named():
    Path("cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    with pytest.raises(ModelError, match=r"could not load .*cut\.gguf"):
        EmbeddedServer("cut.gguf").start()


BUSY = """
import http.client, json, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from manyways.models.embedded.server import EmbeddedServer
server = EmbeddedServer(sys.argv[1])
address = server.start().split("/")[2]
body = json.dumps({"messages": [{"role": "user", "content": "go"}], "ignore_eos": True})
waiting = [http.client.HTTPConnection(address) for _ in range(12)]
for connection in waiting:
    connection.request("POST", "/v1/chat/completions", body, {"Authorization": "Bearer " + server.api_key})
try:
    time.sleep(0.3)
    print("busy", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_busy_process_in_silence(server):
    server.start()  # converts, so that the other process has nothing to say
    child = subprocess.Popen(
        [sys.executable, "-c", BUSY, server.name], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        assert child.stdout.readline() == "busy\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30) == ("", "")
        assert child.returncode == 130
    finally:
        child.kill()


AWKWARD = [
    "  two  spaces\tand a tab\r\n\n\n",
    "$1,234.50 is 12% of 3e10; x²≠½",
    "I'll say DON'T, it's \\frac{1}{2}",
    "naïve 北京 مرحبا 👩‍👩‍👧 e\u0301",
    "<|im_start|>user\nhi<|im_end|>",
    "def f():\n    return   42  ",
]


def test_a_real_model_through_the_engine():
    from manyways.models.engine import Engine

    try:
        tokenizer = Tokenizer.from_file(huggingface_hub.hf_hub_download(SMALL, "tokenizer.json"))
    except OSError as error:
        pytest.skip(f"needs huggingface.co: {error}")
    question = (Message("user", "What is the capital of France?"),)
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    schema["additionalProperties"] = False

    with Engine() as engine:
        model = engine.model(f"local:{SMALL}")
        plain = engine.run(engine.complete(model, ChatRequest(question, 12, temperature=0, top_logprobs=3)))
        typed = engine.run(
            engine.complete(model, ChatRequest(question, 40, temperature=0, json_schema=schema))
        )
    assert "Paris" in plain.text
    assert max(plain.logprobs, key=plain.logprobs.get) == plain.text.split()[0]
    assert json.loads(typed.text) == {"city": "Paris"}

    server = EmbeddedServer(f"local:{SMALL}")
    try:
        url = server.start().replace("/v1", "/tokenize")
        for text in AWKWARD:
            assert post(url, server.api_key, {"content": text})["tokens"] == tokenizer.encode(text).ids, text
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("cores", "quota", "threads"),
    [(2, "max 100000", 2), (16, "max 100000", 8), (64, "250000 100000", 2), (8, "50000 100000", 1)],
)
def test_threads_stay_within_the_cores_we_may_use(monkeypatch, tmp_path, cores, quota, threads):
    monkeypatch.delenv("MANYWAYS_THREADS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(cores), raising=False)
    monkeypatch.setattr(module, "_CGROUP", tmp_path)
    (tmp_path / "cpu.max").write_text(quota)
    assert module.thread_count() == threads


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5"])
def test_a_bad_thread_count_is_named(monkeypatch, value):
    monkeypatch.setenv("MANYWAYS_THREADS", value)
    with pytest.raises(InputError, match="MANYWAYS_THREADS"):
        module.thread_count()


FORKING = """
import atexit, os, signal
from manyways.core.chat import ChatRequest, Message
from manyways.models.engine import Engine

engine = Engine(config="models.yaml")

def ask(text):
    return engine.run(engine.complete(engine.model("tiny"), ChatRequest((Message("user", text),)))).text

print(ask("a"), flush=True)
if not os.fork():
    signal.alarm(60)
    print(ask("b"), flush=True)
    atexit._run_exitfuncs()
    os._exit(0)  # as multiprocessing does: the C exit handlers of llama.cpp crash in a fork
print(os.waitstatus_to_exitcode(os.wait()[1]), ask("c"))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_calls_its_parents_server_and_leaves_it_running(checkpoint):
    params = {"model": f"local:{checkpoint}", "max_tokens": 2, "extra_body": {"grammar": 'root ::= "z" root'}}
    entry = {"model_name": "tiny", "litellm_params": params}
    Path("models.yaml").write_text(json.dumps({"model_list": [entry]}))
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["zz", "zz", "0", "zz"], done.stderr
