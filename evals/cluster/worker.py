"""The Ray actor: it renders prompts, calls the model, runs code and reads answers, and keeps nothing."""

import logging
import os
import platform
from collections.abc import Collection
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.core.spelling import spelling_flags
from manyways.core.task import Question
from manyways.core.usage import Caps, Usage
from manyways.evals.cluster.ledger import Link, settings_of
from manyways.models.config.redaction import redact
from manyways.models.dispatch.admission import Admission, Permit, RateLimits, Settlement
from manyways.models.dispatch.background import now
from manyways.models.dispatch.monitor import Reading
from manyways.models.engine import Claim, Engine, Model
from manyways.models.store import ReplyKeys, StoredReply
from manyways.programs.file import spec_from
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program


class Worker(Link):
    """Runs a program on this node's own config and keys."""

    async def start(
        self, release: str, state: dict[str, Any], solver: str, judge: str | None, **engine: Any
    ) -> ManywaysError | None:
        """Open the program, or return why that cannot be done. Ray would wrap and log a raised error."""
        self._lasting = ExitStack()
        self._lasting.enter_context(spelling_flags())  # --ray is an option of commands only
        warnings = logging.Handler(logging.WARNING)
        warnings.emit = lambda record: self.tell("warn", 0, record.getMessage())  # type: ignore[method-assign]
        logging.getLogger("manyways").addHandler(warnings)
        try:
            if release != version("manyways"):
                raise InputError(f"It has manyways {version('manyways')}. Install {release} on every node.")
            spec = spec_from(state, "The driver's program")
            # With `redirected`, no model that a config had defined falls back on a public host.
            roles = Roles(_WorkerEngine(self, **engine), solver, judge=judge, redirected=spec.redirected)
            roles.model()  # so that a missing key shows before any call
            self._program = Program(spec, roles)
        except ManywaysError as error:
            return _located(error)
        return None

    async def solve(self, _: int, question: Question) -> Decision:
        try:
            with dspy.context(trace=None):
                return await self._program.solve(question)
        except Exception as error:
            raise _located(error) from None


def _located(error: Exception) -> ManywaysError:
    """Return the error with this node's name, in a form that is safe to send."""
    if not isinstance(error, ManywaysError):
        error = ManywaysError(redact(repr(error), ()))
    return error if isinstance(error, CapReached) else type(error)(f"On the node {platform.node()}: {error}")


class _WorkerAdmission(Admission):
    """Leaves each decision to the driver's admission, which sees the whole job."""

    def __init__(self, ledger: Link, caps: Caps, concurrency: int) -> None:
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

    def __init__(self, ledger: Link, *, config: str | None, concurrency: int, caps: Caps, seed: int) -> None:
        self._ledger, self._admission = ledger, _WorkerAdmission(ledger, caps, concurrency)
        self._settings: dict[str, str] = {}
        own = None if config is None else _find_config(config)
        super().__init__(
            config=own, concurrency=concurrency, caps=caps, store=False, seed=seed, admission=self._admission
        )

    async def claim(self, model: Model, keys: ReplyKeys) -> Claim:
        if model.name not in self._settings:
            self._settings[model.name] = settings_of(self.model(model.name))  # with any fallbacks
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
