"""What one worker holds of the driver's store and limits, so that all of it can be taken back."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace

from manyways.core.errors import InputError, ManywaysError
from manyways.core.usage import Usage
from manyways.evals.cluster.messages import Admit, Claim, Failed, Granted, Release, Settle, settings_of
from manyways.models.admission import Outcome, Ticket
from manyways.models.engine import Engine, Model


def refuse_embedded(model: Model) -> None:
    if any(deployment.embedded for deployment in model.every_deployment):
        raise InputError(
            f"--ray needs a model on a server that every node can reach, and {model.name!r} uses the "
            "embedded model, which runs inside one process. Name another model, or drop --ray."
        )


class Account:
    """`buying` is shared by a job's accounts: the replies that some worker has the right to buy, by key."""

    def __init__(
        self, engine: Engine, buying: dict[str, asyncio.Event], answer: Callable[[Granted | Failed], None]
    ) -> None:
        self._engine, self._buying, self._answer = engine, buying, answer
        self._models: dict[str, Model] = {}
        self._waiting: dict[int, asyncio.Task[None]] = {}
        self._claims: dict[int, str] = {}
        self._tickets: dict[int, Ticket] = {}
        self._frozen = False
        self.settled = asyncio.Event()
        """Set while the worker has no call in flight."""
        self.settled.set()

    def handle(self, message: Claim | Release | Admit | Settle) -> None:
        if isinstance(message, Claim | Admit):
            if not self._frozen:
                self._waiting[message.id] = asyncio.create_task(self._grant(message))
            return
        if waiting := self._waiting.pop(message.id, None):
            waiting.cancel()
        if isinstance(message, Release):
            self._release(message)
        else:
            self._settle(message)

    def freeze(self) -> None:
        """Grant nothing more. What is already granted may still be settled."""
        self._frozen = True
        while self._waiting:
            self._waiting.popitem()[1].cancel()

    def write_off(self) -> None:
        """The worker is gone. Its calls may have been sent, so they keep counting at their most."""
        self.freeze()
        for id, ticket in list(self._tickets.items()):
            cost = None if ticket.most.cost is None else 0.0
            known = replace(ticket.most, prompt_tokens=0, completion_tokens=0, cost=cost)
            self._settle(Settle(id, Outcome(known, in_doubt=True)))
        for id in list(self._claims):
            self._release(Release(id, None))

    async def _grant(self, request: Claim | Admit) -> None:
        try:
            self._answer(await (self._claim(request) if isinstance(request, Claim) else self._admit(request)))
        except Exception as error:  # the worker is waiting, and raises it in the row that asked
            self._answer(Failed.of(request.id, error))
        del self._waiting[request.id]

    async def _claim(self, claim: Claim) -> Granted:
        model, store = self._model(claim), self._engine.store
        while claim.key in self._buying:
            await self._buying[claim.key].wait()
        record = store.get(claim.key) if store else None
        if record and model.deployment(record.source):
            return Granted(claim.id, record)
        self._buying[claim.key], self._claims[claim.id] = asyncio.Event(), claim.key
        return Granted(claim.id)

    def _release(self, release: Release) -> None:
        if (key := self._claims.pop(release.id, None)) is None:
            return
        if release.bought and self._engine.store:
            # The store keeps what it cannot write, and raises again before the next call is admitted.
            with contextlib.suppress(ManywaysError):
                self._engine.store.put(key, release.bought)
        self._buying.pop(key).set()

    async def _admit(self, admit: Admit) -> Granted:
        limits = self._models[admit.model].every_deployment[admit.deployment].limits
        self._tickets[admit.id] = await self._engine.admission.admit(limits, admit.most)
        self.settled.clear()
        try:
            if self._engine.store:
                self._engine.store.make_ready()
        except ManywaysError:
            self._settle(Settle(admit.id, Outcome(Usage())))
            raise
        return Granted(admit.id)

    def _settle(self, settle: Settle) -> None:
        if ticket := self._tickets.pop(settle.id, None):
            self._engine.admission.settle(ticket, settle.outcome)
        if not self._tickets:
            self.settled.set()

    def _model(self, claim: Claim) -> Model:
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
