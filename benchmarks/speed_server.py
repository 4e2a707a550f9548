"""A loopback model for the speed benchmarks. It runs in its own process and times itself."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    config: Path
    """Names the server `mock`."""

    def tally(self) -> tuple[int, float]:
        """The calls since the last tally, and the seconds from the first's start to the last's end."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/tally") as reply:
            calls, seconds = json.load(reply)
        return calls, seconds


@contextmanager
def serving(folder: Path, delay: float) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        params = {"model": "openai/mock", "api_base": url, "api_key": "none"}
        config = folder / "models.yaml"
        config.write_text(json.dumps({"model_list": [{"model_name": "mock", "litellm_params": params}]}))
        command = [sys.executable, "-m", __name__, str(listener.fileno()), str(delay)]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            listener.close()  # else a server that fails to start would be waited for without end
            try:
                server = Server(url, config)
                server.tally()  # returns once it is up
                yield server
            finally:
                process.terminate()


def _reply(body: bytes) -> str:
    """Adds the two numbers, and is wrong one time in three."""
    terms = re.search(rb"(\d+) plus (\d+)", body)
    draw = zlib.crc32(body)
    answer = int(terms[1]) + int(terms[2]) + (draw % 3 == 0) * (1 + draw % 97) if terms else 0
    return f"<answer>{answer}</answer>" if b"<answer>" in body else f"Answer: {answer}"


def _serve(listener: socket.socket, delay: float) -> None:
    spans: list[tuple[float, float]] = []

    async def complete(request: web.Request) -> web.Response:
        began, body = time.monotonic(), await request.read()
        await asyncio.sleep(delay)
        spans.append((began, time.monotonic()))
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": _reply(body)},
        }
        usage = {"prompt_tokens": 60, "completion_tokens": 90, "total_tokens": 150}
        return web.json_response({"id": "0", "model": "mock", "choices": [choice], "usage": usage})

    async def tally(_: web.Request) -> web.Response:
        counted = [len(spans), spans[-1][1] - min(spans)[0] if spans else 0.0]
        spans.clear()
        return web.json_response(counted)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/tally", tally)])
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2]))
