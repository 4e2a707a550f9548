"""The ledger: the driver's reply store, budget and rate limits, as its workers use them.

Ray gives an actor no way to call the driver, and a Ray call takes about as much CPU as a model call. So the
two sides queue their calls of each other's methods, and the driver carries them both ways in batches.
"""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from manyways.core.errors import InputError, ManywaysError
from manyways.core.usage import Usage
from manyways.models.dispatch.admission import Permit, Settlement
from manyways.models.dispatch.monitor import Reading
from manyways.models.engine import Claim, Model, NewReply
from manyways.models.model import fingerprint
from manyways.models.store import ReplyKeys, StoredReply
from manyways.programs.lm.roles import Roles

logger = logging.getLogger(__name__)

_LINGER = 0.01
"""The seconds for which a batch is left to fill."""


class Link:
    """One side of the calls between the driver and a worker. The other side calls a subclass's methods.

    Each call begins with a ticket. A coroutine's result, or its error, goes back under that ticket.
    """

    def __init__(self) -> None:
        self.tickets = itertools.count()
        self._loop = asyncio.get_running_loop()
        self._outbox = asyncio.Queue[Any]()
        self._asked: dict[int, Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._frozen = False

    def tell(self, method: str, ticket: int, *arguments: Any) -> None:
        """Call a method of the other side, from any thread."""
        self._loop.call_soon_threadsafe(self._outbox.put_nowait, (method, ticket, *arguments))

    async def ask(self, method: str, ticket: int, *arguments: Any) -> Any:
        asked = self._asked[ticket] = Future()
        self.tell(method, ticket, *arguments)
        try:
            answer = await asyncio.wrap_future(asked)
        finally:
            self._asked.pop(ticket, None)
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def take(self) -> list[Any]:
        """Wait for a batch of this side's calls."""
        first = await self._outbox.get()
        await asyncio.sleep(_LINGER)
        return [first, *(self._outbox.get_nowait() for _ in range(self._outbox.qsize()))]

    async def deliver(self, batch: Sequence[Any]) -> None:
        """Make a batch of the other side's calls, in order."""
        for method, ticket, *arguments in batch:
            if not asyncio.iscoroutinefunction(call := getattr(self, method)):
                call(ticket, *arguments)
            elif not self._frozen:
                self._answering[ticket] = asyncio.create_task(self._answer(method, ticket, arguments))

    def resolve(self, ticket: int, answer: Any) -> None:
        if (asked := self._asked.pop(ticket, None)) and asked.set_running_or_notify_cancel():
            asked.set_result(answer)

    async def _answer(self, method: str, ticket: int, arguments: Sequence[Any]) -> None:
        try:
            self.tell("resolve", ticket, await getattr(self, method)(ticket, *arguments))
        except Exception as error:
            self.tell("resolve", ticket, error)
        del self._answering[ticket]


class Ledger(Link):
    """Serves one worker, and records what it holds, so that all of it can be taken back if it is lost.

    `release` and `settle` name the ticket of the `claim` or `admit` that they end.
    """

    def __init__(self, roles: Roles) -> None:
        super().__init__()
        self._engine, self._on_reply = roles.engine, roles.on_reply
        self._models: dict[str, Model] = {}
        self._claims: dict[int, Claim] = {}
        self._permits: dict[int, Permit] = {}
        self.idle = asyncio.Event()
        """Set while the worker has no model call in flight."""
        self.idle.set()

    @property
    def open_rows(self) -> int:
        return len(self._asked)

    async def claim(self, ticket: int, name: str, settings: str, keys: ReplyKeys) -> StoredReply | None:
        """Return the stored reply, or else None with the sole right to call for it."""
        if name not in self._models:
            refuse_embedded(model := self._engine.model(name))
            if settings != settings_of(model):
                raise InputError(
                    f"The model {name!r} has another address, price, limit or option than on this "
                    "machine. Give every node the same config and variables. Only keys may differ."
                )
            self._models[name] = model
        self._claims[ticket] = await self._engine.claim(self._models[name], keys)
        return self._claims[ticket].stored

    def release(self, ticket: int, new: NewReply | None) -> None:
        self._withdraw(ticket)
        if claim := self._claims.pop(ticket, None):
            # The store keeps what it cannot write, and raises again before the next call is admitted.
            with contextlib.suppress(ManywaysError):
                claim.end(new)
            self._on_reply()

    async def find(self, _: int, name: str, keys: ReplyKeys, sources: Collection[str]) -> StoredReply | None:
        return self._engine.find(self._models[name], keys, sources)

    async def admit(self, ticket: int, name: str, deployment: int, most: Usage) -> None:
        """Wait until the rate limits and the budget allow one attempt."""
        model = self._models[name]
        self._permits[ticket] = await self._engine.admission.admit(
            model.every_deployment[deployment].limits, most
        )
        self.idle.clear()
        self._engine.check_ready(model)

    def settle(self, ticket: int, settlement: Settlement) -> None:
        self._withdraw(ticket)
        if permit := self._permits.pop(ticket, None):
            self._engine.admission.settle(permit, settlement)
        if not self._permits:
            self.idle.set()

    def note_reading(self, _: int, name: str, reading: Reading) -> None:
        """Count a reply as readable or not, over all the workers. If that stops the job, end the rows."""
        try:
            self._engine.note_reading(self._models[name], reading)
        except ManywaysError as error:
            for ticket in list(self._asked):
                self.resolve(ticket, error)

    def warn(self, _: int, text: str) -> None:
        logger.warning("%s", text)

    def freeze(self) -> None:
        """Grant nothing more. What is already granted can still be settled."""
        self._frozen = True
        for ticket in list(self._answering):
            self._withdraw(ticket)

    def revoke(self) -> None:
        """Take back what a lost worker held. Its calls may have been sent, so they count at their most."""
        self.freeze()
        for ticket in list(self._asked):
            self.resolve(ticket, None)
        for ticket, permit in list(self._permits.items()):
            cost = None if permit.most.cost is None else 0.0
            known = replace(permit.most, prompt_tokens=0, completion_tokens=0, cost=cost)
            self.settle(ticket, Settlement(known, in_doubt=True))
        for ticket in list(self._claims):
            self.release(ticket, None)

    def _withdraw(self, ticket: int) -> None:
        if waiting := self._answering.pop(ticket, None):
            waiting.cancel()


def settings_of(model: Model) -> str:
    """Return a hash of what must be the same on every node: all that decides replies, prices and rates."""
    return fingerprint(
        [
            (d.identity, dict(d.options), d.max_tokens, d.info.price, d.tier, d.limits.rpm, d.limits.tpm)
            for d in model.every_deployment
        ]
    )


def refuse_embedded(model: Model) -> None:
    if any(deployment.embedded for deployment in model.every_deployment):
        raise InputError(
            f"--ray needs a model on a server that every node can reach, and {model.name!r} uses the "
            "embedded model, which runs inside one process. Name another model, or drop --ray."
        )
