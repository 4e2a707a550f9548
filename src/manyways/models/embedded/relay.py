"""Relays requests to llama.cpp, and holds each back until the context has room for it.

llama.cpp's slots share one context, and when that fills it fails every running request. It also cannot
shut down while a client waits for a reply, so we must own the connections to it.
"""

import asyncio
import json
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

_USUAL_REPLY = 512
_CONTEXT_FULL = "Context size has been exceeded"


class TokenSemaphore:
    """Lends out the context's tokens, first come, first served."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._free = size
        self._queue = asyncio.Lock()
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def taking(self, tokens: int) -> AsyncIterator[None]:
        tokens = min(tokens, self.size)
        async with self._queue:
            while self._free < tokens:
                self._returned.clear()
                await self._returned.wait()
            self._free -= tokens
        try:
            yield
        finally:
            self._free += tokens
            self._returned.set()


class Relay:
    """Relays HTTP from a free loopback port to `upstream`, on a thread of its own, until closed."""

    def __init__(self, upstream: str, *, context: int) -> None:
        self._upstream = upstream
        self._context = TokenSemaphore(context)
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(self._serve(listener),), daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Hang up on every request, which makes llama.cpp drop it."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        # An idle connection would hold one of llama.cpp's few HTTP threads.
        connector = aiohttp.TCPConnector(force_close=True, limit=0)
        async with aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout()
        ) as self._session:
            await runner.setup()
            await web.SockSite(runner, listener).start()
            await self._closing.wait()
            await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        if not request.path.endswith("/chat/completions"):
            return await self._forward(request, request.path)
        counted = await self._forward(request, "/v1/chat/completions/input_tokens")
        if counted.status != 200:
            return counted
        prompt = json.loads(counted.text or "")["input_tokens"]
        options = await request.json()
        limit = options.get("max_completion_tokens") or options.get("max_tokens")
        limit = limit if isinstance(limit, int) and limit > 0 else self._context.size
        usual = _USUAL_REPLY + options.get("thinking_budget_tokens", 0)
        # Most replies end far below their limit, and room kept for all of it would leave slots idle.
        for tokens in (prompt + min(limit, usual), prompt + limit, self._context.size):
            async with self._context.taking(tokens):
                response = await self._forward(request, request.path)
            if response.status != 500 or _CONTEXT_FULL not in (response.text or ""):
                break
        return response

    async def _forward(self, request: web.Request, path: str) -> web.Response:
        headers = {
            "Authorization": request.headers.get("Authorization", ""),
            "Content-Type": "application/json",
        }
        body = await request.read()
        async with self._session.request(
            request.method, self._upstream + path, data=body, headers=headers
        ) as reply:
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)
