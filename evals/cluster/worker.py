"""A worker: it renders prompts, calls the model, runs code and reads answers, and keeps nothing."""

import asyncio
import itertools
import logging
import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import dspy

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import InputError, ManywaysError
from manyways.core.usage import Usage
from manyways.evals.cluster.messages import (
    Admit,
    Baseline,
    Claim,
    Failed,
    Granted,
    Job,
    Notice,
    Outbox,
    Release,
    Settle,
    Solve,
    Solved,
    decode,
    encode,
    settings_of,
)
from manyways.models.admission import Admission, Outcome, Ticket
from manyways.models.engine import Engine, Model
from manyways.models.flights import Flight
from manyways.models.loop import now
from manyways.models.pacing import Departure, Limits
from manyways.models.redaction import redact
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.asking.roles import Roles
from manyways.programs.baselines.methods import METHODS
from manyways.programs.program import Program


class Driver:
    """The driver, as a worker sees it."""

    def __init__(self) -> None:
        self.outbox = Outbox()
        self.ids = itertools.count()
        self._asked: dict[int, asyncio.Future[Granted | Failed]] = {}

    async def ask(self, request: Claim | Admit) -> Granted:
        self.outbox.put(request)
        self._asked[request.id] = asyncio.get_running_loop().create_future()
        try:
            answer = await self._asked[request.id]
        finally:
            del self._asked[request.id]
        if isinstance(answer, Failed):
            raise answer.error
        return answer

    def hear(self, answer: Granted | Failed) -> None:
        if (asked := self._asked.get(answer.id)) and not asked.done():
            asked.set_result(answer)


class RelayedAdmission(Admission):
    """Leaves each decision to the driver's admission, which sees the whole job."""

    def __init__(self, job: Job, driver: Driver) -> None:
        super().__init__(job.caps, job.concurrency)
        self._driver = driver
        self._deployments: dict[Limits, tuple[str, int]] = {}
        self._ids: dict[Departure, int] = {}

    def introduce(self, model: Model) -> None:
        """A lane depends on the node's key, so the driver is told the deployment and finds its own."""
        for place, deployment in enumerate(model.every_deployment):
            self._deployments.setdefault(deployment.limits, (model.name, place))

    async def admit(self, limits: Limits, most: Usage) -> Ticket:
        request = Admit(next(self._driver.ids), *self._deployments[limits], most)
        try:
            await self._driver.ask(request)
        except asyncio.CancelledError:
            self._driver.outbox.put(Settle(request.id, Outcome(Usage())))  # it may have been granted
            raise
        ticket = Ticket(limits, most, Departure(now(), most.tokens))
        self._ids[ticket.departure] = request.id
        return ticket

    def settle(self, ticket: Ticket, outcome: Outcome) -> None:
        self._driver.outbox.put(Settle(self._ids.pop(ticket.departure), outcome))


class RelayedEngine(Engine):
    """An engine whose store and limits are the driver's."""

    def __init__(self, job: Job, driver: Driver) -> None:
        self._driver, self._relayed = driver, RelayedAdmission(job, driver)
        self._settings: dict[str, str] = {}
        super().__init__(
            config=_find_config(job.config),
            concurrency=job.concurrency,
            caps=job.caps,
            store=False,
            seed=job.seed,
            admission=self._relayed,
        )

    async def _buy(self, model: Model, request: ChatRequest, key: str, flight: Flight) -> Reply:
        if model.name not in self._settings:
            self._settings[model.name] = settings_of(model)
            self._relayed.introduce(model)
        claim, bought = Claim(next(self._driver.ids), key, model.name, self._settings[model.name]), None
        try:
            granted = await self._driver.ask(claim)
            if reply := self._reuse(model, granted.stored):
                return reply
            bought = await self._dispatcher.answer(model, request, flight)
            return bought.reply
        finally:
            self._driver.outbox.put(Release(claim.id, bought))


class Worker:
    """Takes and gives batches of messages. Any thread may call it."""

    def __init__(self) -> None:
        self._driver = Driver()
        self._rows: set[asyncio.Task[None]] = set()

    def start(self, release: str, job: str) -> str:
        """Returns a batch that is empty, or says why this node cannot do the job."""
        try:
            if release != version("manyways"):
                raise InputError(f"It has manyways {version('manyways')}. Install {release} on every node.")
            self._reasoner = self._open(Job.model_validate_json(job))
        except ManywaysError as error:
            return encode([Failed.of(0, error)])
        return encode([])

    def receive(self, batch: str) -> None:
        self._engine.run(self._receive(batch))

    def send(self) -> str:
        return self._engine.run(self._driver.outbox.take())

    def _open(self, job: Job) -> Reasoner:
        self._engine = RelayedEngine(job, self._driver)
        self._engine.run(self._forward_notices())
        roles = Roles(self._engine, job.solver, judge=job.judge)
        roles.model()  # so that a missing key shows before any call
        if isinstance(subject := job.subject, Baseline):
            return self._engine.run(METHODS[subject.name].build(subject.task, roles, subject.options, ()))
        return Program(subject, roles)

    async def _forward_notices(self) -> None:
        loop, outbox = asyncio.get_running_loop(), self._driver.outbox
        logger = logging.getLogger("manyways")
        logger.addHandler(_Notices(lambda text: loop.call_soon_threadsafe(outbox.put, Notice(text))))
        logger.propagate = False

    async def _receive(self, batch: str) -> None:
        with dspy.context(trace=None):
            for message in decode(batch):
                if isinstance(message, Solve):
                    self._rows.add(row := asyncio.create_task(self._solve(message)))
                    row.add_done_callback(self._rows.discard)
                elif isinstance(message, Granted | Failed):
                    self._driver.hear(message)

    async def _solve(self, row: Solve) -> None:
        try:
            self._driver.outbox.put(Solved.of(row.id, await self._reasoner.solve(row.question)))
        except ManywaysError as error:
            self._driver.outbox.put(Failed.of(row.id, error))
        except Exception as error:  # else the driver would wait for this row for ever
            self._driver.outbox.put(Failed.of(row.id, ManywaysError(redact(repr(error), ()))))


class _Notices(logging.Handler):
    def __init__(self, forward: Callable[[str], object]) -> None:
        super().__init__(logging.WARNING)
        self._forward = forward

    def emit(self, record: logging.LogRecord) -> None:
        self._forward(record.getMessage())


def _find_config(drivers: str | None) -> Path | None:
    if drivers is None:
        return None
    if Path(drivers).is_file():
        return Path(drivers)
    if own := os.environ.get("MANYWAYS_CONFIG"):
        return Path(own)
    raise InputError(
        f"There is no model config at {drivers}. Copy it there, or set MANYWAYS_CONFIG before `ray start`."
    )
