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

CLASSES = tuple(
    f"{thing}_{fault}"
    for thing in ("card", "parcel", "invoice", "password", "battery", "refund")
    for fault in ("missing", "late", "damaged", "wrong", "blocked")
)
_STYLES = ("French", "German", "Ledger", "Outline", "Algebra", "Tally", "Dialogue", "Checklist", "Table")
_NAMED = [{"name": name, "description": f"Reason in the {name} style."} for name in _STYLES]
_REASONING = "I read the question again, and then work through what it gives, one step at a time.\n" * 4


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
    """Serve on the port that this folder last had, since replies are stored under the server's address."""
    port = folder / "port.txt"
    with socket.create_server(
        ("127.0.0.1", int(port.read_text()) if port.exists() else 0), backlog=1024
    ) as listener:
        port.write_text(str(listener.getsockname()[1]))
        url = f"http://127.0.0.1:{port.read_text()}/v1"
        params: dict[str, object] = {"model": "openai/mock", "api_base": url, "api_key": "none"}
        params |= {"input_cost_per_token": 1e-8, "output_cost_per_token": 4e-8}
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
    """Play the teacher, or answer a sum or a ticket. Each prompt errs on 10% to 35%, in its own way."""
    messages = json.loads(body)["messages"]
    system, user = messages[0]["content"], messages[-1]["content"]
    if '"categories"' in system:
        return json.dumps({"categories": [{"category": "style", "formats": _NAMED}]})
    if '"modules"' in system:
        return json.dumps({"modules": _NAMED})
    draw, way = zlib.crc32(body), zlib.crc32(system.encode())
    if "reasoning module" in user.lower():
        return json.dumps({f"Step {draw % 1000}": "Read it.", "Check": "Look again."})
    if "reasoning format" in user.lower():
        return f"Answer the question in style {draw % 1000}, and check each step."
    slip = (draw % 100 < 10 + way % 26) * (1 + draw % 7)
    *_, (first, second, ticket) = ("0", "0", ""), *re.findall(r"(\d+) plus (\d+)|ticket (\d+)", user)
    answer = CLASSES[(int(ticket) + slip) % len(CLASSES)] if ticket else int(first) + int(second) + slip
    if b"<answer>" in body:
        return f"<answer>{answer}</answer>"
    if "program that prints" in system:
        return f"```python\nprint({answer!r})\n```"
    return json.dumps({"answer": answer}) if b'"json_schema"' in body else f"{_REASONING}Answer: {answer}"


def _serve(listener: socket.socket, delay: float) -> None:
    from aiohttp import web  # not at the top, since a timed process's peak memory starts at its parent's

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
