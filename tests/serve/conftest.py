import queue
import shlex
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import openai
import pytest

from manyways.cli.app import invoke
from manyways.serve import server
from support.program_files import SUMS, write_program
from support.server import ScriptedServer
from support.world import World


@dataclass
class Endpoint:
    url: str
    model: ScriptedServer
    client: openai.OpenAI
    http: httpx.Client

    def ask(self, content="What is 2 plus 3?", *, before=(), **options):
        messages = [*before, {"role": "user", "content": content}]
        return self.client.chat.completions.create(model="program", messages=messages, **options)

    def prompt(self):
        return self.model.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def serve(served, monkeypatch):
    """Run `manyways serve` on a thread, in front of a scripted model."""
    monkeypatch.delenv("MANYWAYS_API_KEY", raising=False)
    made = queue.Queue()

    def watch(name):
        real = getattr(server, name)

        def watched(*arguments):
            made.put(result := real(*arguments))
            return result

        monkeypatch.setattr(server, name, watched)

    watch("new_server")
    watch("base_url")
    with ExitStack() as stack:

        def start(flags="", script=None, *, task=SUMS, votes=3, path=None, **litellm_params):
            model = served(script or World(usual=1.0), **litellm_params)
            line = [
                "serve",
                str(path or write_program(task, votes=votes)),
                "--port",
                "0",
                *shlex.split(flags),
            ]
            thread = threading.Thread(target=lambda: made.put(invoke(line)), daemon=True)
            thread.start()
            running = made.get(timeout=120)
            assert not isinstance(running, int), "the command ended"
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            url = made.get(timeout=120)
            http = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
            client = stack.enter_context(openai.OpenAI(base_url=url, api_key="none", max_retries=0))
            return Endpoint(url, model, client, http)

        yield start
