"""An OpenAI-compatible server on loopback that answers from a script."""

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from aiohttp import web


@dataclass(frozen=True)
class Scripted:
    """One reply. With an error `status`, `text` is the error's message."""

    text: str | None = ""
    finish_reason: str = "stop"
    usage: tuple[int, int] | bool = True
    """Prompt and completion tokens. True counts one token a word, and False leaves usage out."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0.0
    body: str | dict | None = None
    """Sent in place of the whole reply."""
    drop: bool = False
    """Close the connection without a reply."""
    logprobs: Mapping[str, float] | None = None
    """The likeliest first tokens."""
    tokens: tuple[tuple[str, float], ...] = ()
    """The tokens of `text` with their log-probabilities, sent if the request asks for them."""
    billed: Mapping[str, object] = field(default_factory=dict)
    """More fields of the usage, such as a cost."""


class ScriptedServer:
    """Calls `script` with each request's body, one at a time. Use a reply's `delay` rather than sleeping."""

    def __init__(self, script: Callable[[dict], str | Scripted]):
        self.script = script
        self.requests: list[dict] = []
        self.headers: list[Mapping[str, str]] = []
        self.paths: list[str] = []
        self.peak = 0
        self.url = ""
        self._active = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def deployment(self, alias: str = "mock", **litellm_params) -> dict:
        """This server as an entry of a `model_list`."""
        defaults = {"model": "openai/scripted", "api_base": self.url, "api_key": "scripted-key"}
        return {"model_name": alias, "litellm_params": defaults | litellm_params}

    def config(self, path: Path, alias: str = "mock", **litellm_params) -> Path:
        """Add this server to the config file `path`, or to models.yaml if `path` is a folder."""
        path = Path(path, "models.yaml") if Path(path).is_dir() else Path(path)
        known = yaml.safe_load(path.read_text())["model_list"] if path.exists() else []
        others = [entry for entry in known if entry["model_name"] != alias]
        path.write_text(yaml.safe_dump({"model_list": [*others, self.deployment(alias, **litellm_params)]}))
        return path

    async def _start(self):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        body = json.loads(await request.content.read())
        self.requests.append(body)
        self.headers.append(request.headers)
        self.paths.append(request.path_qs)
        self._active += 1
        self.peak = max(self.peak, self._active)
        try:
            reply = self.script(body)
            reply = Scripted(reply) if isinstance(reply, str) else reply
            await asyncio.sleep(reply.delay)
        except Exception as error:
            # Not a 500, which clients would retry at length before the test could fail.
            reply = Scripted(f"The test's script raised {error!r}", status=403)
        finally:
            self._active -= 1
        if reply.drop:
            request.transport.abort()
        content = _content(reply, body) if reply.body is None else reply.body
        if isinstance(content, str):
            return web.Response(
                text=content, status=reply.status, headers=reply.headers, content_type="text/html"
            )
        return web.json_response(content, status=reply.status, headers=reply.headers)


def _content(reply: Scripted, request: dict) -> dict:
    if reply.status != 200:
        return {"error": {"message": reply.text or f"Scripted error {reply.status}"}}
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": reply.text},
        "finish_reason": reply.finish_reason,
    }
    if reply.logprobs:
        top = [{"token": token, "logprob": value, "bytes": None} for token, value in reply.logprobs.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    elif reply.tokens and request.get("logprobs"):
        written = [{"token": token, "logprob": value, "top_logprobs": []} for token, value in reply.tokens]
        choice["logprobs"] = {"content": written}
    content = {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.get("model"),
        "choices": [choice],
    }
    if reply.usage:
        asked = sum(len(str(message["content"]).split()) for message in request["messages"])
        prompt, completion = (asked, len((reply.text or "").split())) if reply.usage is True else reply.usage
        content["usage"] = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
            **reply.billed,
        }
    return content
