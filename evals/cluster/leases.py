"""What one worker holds of the driver's store and limits, so that all of it can be taken back."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace

from manyways.core.errors import InputError, ManywaysError
from manyways.core.usage import Usage
from manyways.evals.cluster.messages import (
    AdmitRequest,
    ClaimRequest,
    ErrorResult,
    FindRequest,
    Grant,
    LeaseMessage,
    ReadingReport,
    ReleaseRequest,
    SettleRequest,
    settings_of,
)
from manyways.models.dispatch.admission import Permit, Settlement
from manyways.models.engine import Claim, Engine, Model


def refuse_embedded(model: Model) -> None:
    if any(deployment.embedded for deployment in model.every_deployment):
        raise InputError(
            f"--ray needs a model on a server that every node can reach, and {model.name!r} uses the "
            "embedded model, which runs inside one process. Name another model, or drop --ray."
        )


class WorkerLeases:
    """Grants one worker's requests."""

    def __init__(self, engine: Engine, answer: Callable[[Grant | ErrorResult], None]) -> None:
        self._engine, self._answer = engine, answer
        self._models: dict[str, Model] = {}
        self._waiting: dict[int, asyncio.Task[None]] = {}
        self._claims: dict[int, Claim] = {}
        self._permits: dict[int, Permit] = {}
        self._frozen = False
        self.settled = asyncio.Event()
        """Set while the worker has no call in flight."""
        self.settled.set()

    def handle(self, message: LeaseMessage) -> None:
        """Act on a message. Raises `ModelError` on the reading that stops the job."""
        if isinstance(message, ReadingReport):
            self._engine.note_reading(self._models[message.model], message.reading)
            return
        if isinstance(message, ClaimRequest | FindRequest | AdmitRequest):
            if not self._frozen:
                self._waiting[message.id] = asyncio.create_task(self._grant(message))
            return
        if waiting := self._waiting.pop(message.id, None):
            waiting.cancel()
        if isinstance(message, ReleaseRequest):
            self._release(message)
        else:
            self._settle(message)

    def freeze(self) -> None:
        """Grant nothing more. What is already granted may still be settled."""
        self._frozen = True
        while self._waiting:
            self._waiting.popitem()[1].cancel()

    def revoke(self) -> None:
        """Take back what a lost worker held. Its calls may have been sent, so they count at their most."""
        self.freeze()
        for id, permit in list(self._permits.items()):
            cost = None if permit.most.cost is None else 0.0
            known = replace(permit.most, prompt_tokens=0, completion_tokens=0, cost=cost)
            self._settle(SettleRequest(id, Settlement(known, in_doubt=True)))
        for id in list(self._claims):
            self._release(ReleaseRequest(id, None))

    async def _grant(self, request: ClaimRequest | FindRequest | AdmitRequest) -> None:
        try:
            if isinstance(request, FindRequest):
                stored = self._engine.find(self._models[request.model], request.keys, request.sources)
                self._answer(Grant(request.id, stored))
            elif isinstance(request, ClaimRequest):
                claim = self._claims[request.id] = await self._engine.claim(
                    self._model(request), request.keys
                )
                self._answer(Grant(request.id, claim.stored))
            else:
                self._answer(await self._admit(request))
        except Exception as error:  # the worker is waiting, and raises it in the row that asked
            self._answer(ErrorResult.of(request.id, error))
        del self._waiting[request.id]

    def _release(self, release: ReleaseRequest) -> None:
        if claim := self._claims.pop(release.id, None):
            # The store keeps what it cannot write, and raises again before the next call is admitted.
            with contextlib.suppress(ManywaysError):
                claim.end(release.new)

    async def _admit(self, admit: AdmitRequest) -> Grant:
        model = self._models[admit.model]
        limits = model.every_deployment[admit.deployment].limits
        self._permits[admit.id] = await self._engine.admission.admit(limits, admit.most)
        self.settled.clear()
        try:
            self._engine.check_ready(model)
        except ManywaysError:
            self._settle(SettleRequest(admit.id, Settlement(Usage())))
            raise
        return Grant(admit.id)

    def _settle(self, settle: SettleRequest) -> None:
        if permit := self._permits.pop(settle.id, None):
            self._engine.admission.settle(permit, settle.settlement)
        if not self._permits:
            self.settled.set()

    def _model(self, claim: ClaimRequest) -> Model:
        if claim.model not in self._models:
            model = self._engine.model(claim.model)
            refuse_embedded(model)
            if claim.settings != settings_of(model):
                raise InputError(
                    f"The model {model.name!r} has another address, price, limit or option than on this "
                    "machine. Give every node the same config and variables. Only keys may differ."
                )
            self._models[claim.model] = model
        return self._models[claim.model]
