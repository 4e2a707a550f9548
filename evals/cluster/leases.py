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
    Grant,
    ReleaseRequest,
    SettleRequest,
    settings_of,
)
from manyways.models.dispatch.admission import Permit, Settlement
from manyways.models.engine import Engine, Model
from manyways.models.store import ReplyKeys


def refuse_embedded(model: Model) -> None:
    if any(deployment.embedded for deployment in model.every_deployment):
        raise InputError(
            f"--ray needs a model on a server that every node can reach, and {model.name!r} uses the "
            "embedded model, which runs inside one process. Name another model, or drop --ray."
        )


class WorkerLeases:
    """Grants one worker's requests. `claimed` holds the requests that any worker is calling for, by key."""

    def __init__(
        self, engine: Engine, claimed: dict[str, asyncio.Event], answer: Callable[[Grant | ErrorResult], None]
    ) -> None:
        self._engine, self._claimed, self._answer = engine, claimed, answer
        self._models: dict[str, Model] = {}
        self._waiting: dict[int, asyncio.Task[None]] = {}
        self._claims: dict[int, ReplyKeys] = {}
        self._permits: dict[int, Permit] = {}
        self._frozen = False
        self.settled = asyncio.Event()
        """Set while the worker has no call in flight."""
        self.settled.set()

    def handle(self, message: ClaimRequest | ReleaseRequest | AdmitRequest | SettleRequest) -> None:
        if isinstance(message, ClaimRequest | AdmitRequest):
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

    async def _grant(self, request: ClaimRequest | AdmitRequest) -> None:
        try:
            self._answer(
                await (self._claim(request) if isinstance(request, ClaimRequest) else self._admit(request))
            )
        except Exception as error:  # the worker is waiting, and raises it in the row that asked
            self._answer(ErrorResult.of(request.id, error))
        del self._waiting[request.id]

    async def _claim(self, claim: ClaimRequest) -> Grant:
        model, key = self._model(claim), claim.keys.exact
        while key in self._claimed:
            await self._claimed[key].wait()
        if stored := self._engine.find(model, claim.keys):
            return Grant(claim.id, stored)
        self._claimed[key], self._claims[claim.id] = asyncio.Event(), claim.keys
        return Grant(claim.id)

    def _release(self, release: ReleaseRequest) -> None:
        if (keys := self._claims.pop(release.id, None)) is None:
            return
        if release.new:
            # The store keeps what it cannot write, and raises again before the next call is admitted.
            with contextlib.suppress(ManywaysError):
                self._engine.save(keys, release.new)
        self._claimed.pop(keys.exact).set()

    async def _admit(self, admit: AdmitRequest) -> Grant:
        limits = self._models[admit.model].every_deployment[admit.deployment].limits
        self._permits[admit.id] = await self._engine.admission.admit(limits, admit.most)
        self.settled.clear()
        try:
            if self._engine.store:
                self._engine.store.make_ready()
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
