"""Starts the embedded model on first need, and calls it."""

import asyncio
import atexit
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from manyways.core.forking import on_fork
from manyways.models.dispatch.background import in_thread
from manyways.models.embedded.catalog import default_effort, thinking_tokens
from manyways.models.transports.base import Connection, RawReply
from manyways.models.transports.http import HttpTransport

if TYPE_CHECKING:
    from manyways.models.embedded.server import EmbeddedServer

_TIMEOUT = 3600.0  # on a busy processor, a slot may write less than a token a second

_inherited: dict[str, Connection] = {}
"""The servers that ran in the parent of this fork. It calls them, and loads no copy."""


class EmbeddedTransport:
    """The transport of one embedded model. Replies that are all in the store never start it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._default_effort = default_effort(name)
        self._server: EmbeddedServer | None = None
        self._starting: asyncio.Future[HttpTransport] | None = None
        self._http: HttpTransport | None = None

    async def open(self) -> None:
        if self._http is None:
            starting = self._starting = self._starting or in_thread(self._start)
            try:
                self._http = await asyncio.shield(starting)
            except Exception:
                if self._starting is starting:  # all who waited share the error, and a later call tries anew
                    self._starting = None
                raise
        await self._http.open()

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        assert self._http is not None
        return await self._http.send(_with_thinking(body, self._default_effort))

    async def close(self) -> None:
        """End the server, or its download."""
        if self._http is not None:
            await self._http.close()
        server, self._server = self._server, None
        if server is not None:
            server.stop()

    def _start(self) -> HttpTransport:
        from manyways.models.embedded.server import EmbeddedServer

        if not (connection := _inherited.get(self._name)):
            server = self._server = EmbeddedServer(self._name)
            connection = Connection(server.start(), server.api_key, _TIMEOUT)
            on_fork(self, in_child=lambda transport: transport._hand_down(connection))
        return HttpTransport("embedded", connection)

    def _hand_down(self, connection: Connection) -> None:
        if self._server:
            _inherited[self._name] = connection
            atexit.unregister(self._server.stop)  # it is the parent's to stop


def _with_thinking(body: Mapping[str, Any], default: str | None) -> Mapping[str, Any]:
    """Turn `reasoning_effort` into llama.cpp's switch and budget for thinking.

    At the budget llama.cpp closes the thoughts, so that the model still answers within `max_tokens`.
    """
    sent = dict(body)
    effort = sent.pop("reasoning_effort", default)
    if effort is None:
        return body
    budget = min(thinking_tokens(effort), sent["max_tokens"] * 9 // 10)
    sent["chat_template_kwargs"] = {"enable_thinking": budget > 0, **sent.get("chat_template_kwargs", {})}
    return sent | {"thinking_budget_tokens": budget} if budget else sent
