"""A worker: it renders prompts, calls the model, runs code and reads answers, and keeps nothing."""

import asyncio
import itertools
import logging
import os
from collections.abc import Callable, Collection
from importlib.metadata import version
from pathlib import Path

import dspy

from manyways.core.errors import InputError, ManywaysError
from manyways.core.usage import Usage
from manyways.evals.cluster.messages import (
    AdmitRequest,
    ClaimRequest,
    ClusterJob,
    ErrorResult,
    FindRequest,
    Grant,
    Outbox,
    ReadingReport,
    ReleaseRequest,
    SettleRequest,
    SolveRequest,
    SolveResult,
    WorkerNotice,
    decode,
    encode,
    settings_of,
)
from manyways.models.config.redaction import redact
from manyways.models.dispatch.admission import Admission, Permit, RateLimits, Settlement
from manyways.models.dispatch.background import now
from manyways.models.dispatch.monitor import Reading
from manyways.models.engine import Claim, Engine, Model, NewReply
from manyways.models.store import ReplyKeys, StoredReply
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program


class DriverLink:
    """The driver, as a worker sees it."""

    def __init__(self) -> None:
        self.outbox = Outbox()
        self.ids = itertools.count()
        self._asked: dict[int, asyncio.Future[Grant | ErrorResult]] = {}

    async def ask(self, request: ClaimRequest | FindRequest | AdmitRequest) -> Grant:
        self.outbox.put(request)
        self._asked[request.id] = asyncio.get_running_loop().create_future()
        try:
            answer = await self._asked[request.id]
        finally:
            del self._asked[request.id]
        if isinstance(answer, ErrorResult):
            raise answer.error
        return answer

    def resolve(self, answer: Grant | ErrorResult) -> None:
        if (asked := self._asked.get(answer.id)) and not asked.done():
            asked.set_result(answer)


class RelayedAdmission(Admission):
    """Leaves each decision to the driver's admission, which sees the whole job."""

    def __init__(self, job: ClusterJob, driver: DriverLink) -> None:
        super().__init__(job.caps, job.concurrency)
        self._driver = driver
        self._deployments: dict[RateLimits, tuple[str, int]] = {}
        self._ids: dict[Permit, int] = {}

    def register(self, model: Model) -> None:
        """Note a model's deployments. Rate limits depend on a node's key, so the driver finds its own."""
        for place, deployment in enumerate(model.every_deployment):
            self._deployments.setdefault(deployment.limits, (model.name, place))

    async def admit(self, limits: RateLimits, most: Usage) -> Permit:
        request = AdmitRequest(next(self._driver.ids), *self._deployments[limits], most)
        try:
            await self._driver.ask(request)
        except asyncio.CancelledError:
            # It may have been granted all the same.
            self._driver.outbox.put(SettleRequest(request.id, Settlement(Usage())))
            raise
        permit = Permit(limits, most, now(), most)
        self._ids[permit] = request.id
        return permit

    def settle(self, permit: Permit, settlement: Settlement) -> None:
        self._driver.outbox.put(SettleRequest(self._ids.pop(permit), settlement))


class RelayedEngine(Engine):
    """An engine whose store, limits and count of unreadable replies are the driver's."""

    def __init__(self, job: ClusterJob, driver: DriverLink) -> None:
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

    async def claim(self, model: Model, keys: ReplyKeys) -> Claim:
        if model.name not in self._settings:
            self._settings[model.name] = settings_of(model)
            self._relayed.register(model)
        request = ClaimRequest(next(self._driver.ids), keys, model.name, self._settings[model.name])

        def end(new: NewReply | None) -> None:
            self._driver.outbox.put(ReleaseRequest(request.id, new))

        try:
            return Claim((await self._driver.ask(request)).stored, end)
        except BaseException:
            end(None)  # it may have been granted all the same
            raise

    def note_reading(self, model: Model, reading: Reading) -> None:
        self._driver.outbox.put(ReadingReport(model.name, reading))

    async def _find_later(
        self, model: Model, keys: ReplyKeys, sources: Collection[str]
    ) -> StoredReply | None:
        request = FindRequest(next(self._driver.ids), keys, model.name, tuple(sources))
        return (await self._driver.ask(request)).stored


class ClusterWorker:
    """Takes and gives batches of messages. Any thread may call it."""

    def __init__(self) -> None:
        self._driver = DriverLink()
        self._rows: set[asyncio.Task[None]] = set()

    def start(self, release: str, job: str) -> str:
        """Set up for a job. Return a batch that is empty, or says why this node cannot do it."""
        try:
            if release != version("manyways"):
                raise InputError(f"It has manyways {version('manyways')}. Install {release} on every node.")
            self._reasoner = self._open(ClusterJob.model_validate_json(job))
        except ManywaysError as error:
            return encode([ErrorResult.of(0, error)])
        return encode([])

    def receive(self, batch: str) -> None:
        self._engine.run(self._receive(batch))

    def send(self) -> str:
        return self._engine.run(self._driver.outbox.take())

    def _open(self, job: ClusterJob) -> Program:
        self._engine = RelayedEngine(job, self._driver)
        self._engine.run(self._forward_notices())
        roles = Roles(self._engine, job.solver, judge=job.judge)
        roles.model()  # so that a missing key shows before any call
        method = job.method
        roles.redirected = method.redirected  # so that no way's model falls back on a public host
        return Program(method, roles)

    async def _forward_notices(self) -> None:
        loop, outbox = asyncio.get_running_loop(), self._driver.outbox
        logger = logging.getLogger("manyways")
        logger.addHandler(_Notices(lambda text: loop.call_soon_threadsafe(outbox.put, WorkerNotice(text))))
        logger.propagate = False

    async def _receive(self, batch: str) -> None:
        with dspy.context(trace=None):
            for message in decode(batch):
                if isinstance(message, SolveRequest):
                    self._rows.add(row := asyncio.create_task(self._solve(message)))
                    row.add_done_callback(self._rows.discard)
                elif isinstance(message, Grant | ErrorResult):
                    self._driver.resolve(message)

    async def _solve(self, row: SolveRequest) -> None:
        try:
            self._driver.outbox.put(SolveResult(row.id, await self._reasoner.solve(row.question)))
        except ManywaysError as error:
            self._driver.outbox.put(ErrorResult.of(row.id, error))
        except Exception as error:  # else the driver would wait for this row for ever
            self._driver.outbox.put(ErrorResult.of(row.id, ManywaysError(redact(repr(error), ()))))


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
