"""The Ray actor: it renders prompts, calls the model, runs code and reads answers, and keeps nothing."""

import asyncio
import itertools
import logging
import os
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import InputError, ManywaysError
from manyways.core.spelling import spelling_flags
from manyways.core.task import Question
from manyways.core.usage import Caps, Usage
from manyways.evals.cluster.ledger import Batches, settings_of
from manyways.models.config.redaction import redact
from manyways.models.dispatch.admission import Admission, Permit, RateLimits, Settlement
from manyways.models.dispatch.background import now
from manyways.models.dispatch.monitor import Reading
from manyways.models.engine import Claim, Engine, Model
from manyways.models.store import ReplyKeys, StoredReply
from manyways.programs.file import spec_from
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program


class Worker:
    """Runs a program. It returns its errors, since Ray would wrap and log those that are raised."""

    async def start(
        self, release: str, state: dict[str, Any], solver: str, judge: str | None, **engine: Any
    ) -> ManywaysError | None:
        """Open the program on this node's own config and keys, or return why that cannot be done."""
        self._ledger = _RemoteLedger()
        self._rows: set[asyncio.Task[None]] = set()
        self._lasting = ExitStack()
        self._lasting.enter_context(spelling_flags())  # --ray is an option of commands only
        logging.getLogger("manyways").addHandler(self._ledger)
        try:
            if release != version("manyways"):
                raise InputError(f"It has manyways {version('manyways')}. Install {release} on every node.")
            spec = spec_from(state, "The driver's program")
            # With `redirected`, no model that a config had defined falls back on a public host.
            roles = Roles(
                _WorkerEngine(self._ledger, **engine), solver, judge=judge, redirected=spec.redirected
            )
            roles.model()  # so that a missing key shows before any call
            self._program = Program(spec, roles)
        except ManywaysError as error:
            return error
        return None

    async def receive(self, calls: list[tuple[str, int, Any]]) -> None:
        """Take a batch of rows to solve and of the ledger's answers."""
        for method, ticket, value in calls:
            if method == "resolve":
                self._ledger.resolve(ticket, value)
            else:
                self._rows.add(row := asyncio.create_task(self._solve(ticket, value)))
                row.add_done_callback(self._rows.discard)

    async def send(self) -> list[Any]:
        """Wait for a batch of calls of the ledger."""
        return await self._ledger.calls.take()

    async def address(self) -> str:
        import ray

        return str(ray.util.get_node_ip_address())

    async def _solve(self, ticket: int, question: Question) -> None:
        try:
            with dspy.context(trace=None):
                self._ledger.tell("end_row", ticket, await self._program.solve(question))
        except ManywaysError as error:
            self._ledger.tell("end_row", ticket, error)
        except Exception as error:  # else the driver would wait for this row for ever
            self._ledger.tell("end_row", ticket, ManywaysError(redact(repr(error), ())))


class _RemoteLedger(logging.Handler):
    """Calls the methods of the driver's `Ledger` from any thread, and passes warnings on to it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.calls, self.tickets = Batches(), itertools.count()
        self._loop = asyncio.get_running_loop()
        self._asked: dict[int, Future[Any]] = {}

    def tell(self, method: str, ticket: int, *arguments: Any) -> None:
        self._loop.call_soon_threadsafe(self.calls.put_nowait, (method, ticket, *arguments))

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

    def resolve(self, ticket: int, answer: Any) -> None:
        if (asked := self._asked.get(ticket)) and asked.set_running_or_notify_cancel():
            asked.set_result(answer)

    def emit(self, record: logging.LogRecord) -> None:
        self.tell("warn", 0, record.getMessage())


class _WorkerAdmission(Admission):
    """Leaves each decision to the driver's admission, which sees the whole job."""

    def __init__(self, ledger: _RemoteLedger, caps: Caps, concurrency: int) -> None:
        super().__init__(caps, concurrency)
        self._ledger = ledger
        self._tickets: dict[Permit, int] = {}
        self.deployments: dict[RateLimits, tuple[str, int]] = {}
        """Each one's model and place in it. Limits depend on a node's key, so the driver finds its own."""

    async def admit(self, limits: RateLimits, most: Usage) -> Permit:
        ticket = next(self._ledger.tickets)
        try:
            await self._ledger.ask("admit", ticket, *self.deployments[limits], most)
        except BaseException:
            self._ledger.tell("settle", ticket, Settlement(Usage()))  # it may have been granted all the same
            raise
        permit = Permit(limits, most, now(), most)
        self._tickets[permit] = ticket
        return permit

    def settle(self, permit: Permit, settlement: Settlement) -> None:
        self._ledger.tell("settle", self._tickets.pop(permit), settlement)


class _WorkerEngine(Engine):
    """An engine whose store, limits and count of unreadable replies are the driver's."""

    def __init__(
        self, ledger: _RemoteLedger, *, config: str | None, concurrency: int, caps: Caps, seed: int
    ) -> None:
        self._ledger, self._admission = ledger, _WorkerAdmission(ledger, caps, concurrency)
        self._settings: dict[str, str] = {}
        super().__init__(
            config=None if config is None else _find_config(config),
            concurrency=concurrency,
            caps=caps,
            store=False,
            seed=seed,
            admission=self._admission,
        )

    async def claim(self, model: Model, keys: ReplyKeys) -> Claim:
        if model.name not in self._settings:
            self._settings[model.name] = settings_of(model)
            for place, deployment in enumerate(model.every_deployment):
                self._admission.deployments.setdefault(deployment.limits, (model.name, place))
        ticket = next(self._ledger.tickets)
        try:
            stored = await self._ledger.ask("claim", ticket, model.name, self._settings[model.name], keys)
        except BaseException:
            self._ledger.tell("release", ticket, None)  # it may have been granted all the same
            raise
        return Claim(stored, lambda new: self._ledger.tell("release", ticket, new))

    def note_reading(self, model: Model, reading: Reading) -> None:
        self._ledger.tell("note_reading", 0, model.name, reading)

    async def _find_later(
        self, model: Model, keys: ReplyKeys, sources: Collection[str]
    ) -> StoredReply | None:
        ticket = next(self._ledger.tickets)
        stored: StoredReply | None = await self._ledger.ask("find", ticket, model.name, keys, sources)
        return stored


def _find_config(drivers: str) -> Path:
    """Return this node's config. Only the path is sent, since the file may hold keys."""
    if Path(drivers).is_file():
        return Path(drivers)
    if own := os.environ.get("MANYWAYS_CONFIG"):
        return Path(own)
    raise InputError(
        f"There is no model config at {drivers}. Copy it there, or set MANYWAYS_CONFIG before `ray start`."
    )
