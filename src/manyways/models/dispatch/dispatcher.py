"""Gets one call answered: admits each attempt, reads its reply, adapts, retries and falls back."""

import asyncio
import logging
import weakref
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import ManywaysError, ModelError
from manyways.core.usage import Usage
from manyways.models.budget import estimate_prompt_tokens, estimate_tokens
from manyways.models.dispatch import adaptation, routing
from manyways.models.dispatch.admission import Admission, RateLimits, Settlement
from manyways.models.dispatch.background import PendingCall, now
from manyways.models.dispatch.routing import DeploymentState, Route
from manyways.models.dispatch.suspects import reports_outage
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.model import Deployment, Model
from manyways.models.store import ReplyStore, StoredReply
from manyways.models.transports.base import RawReply
from manyways.models.transports.failures import AttemptFailed, FailureKind

log = logging.getLogger(__name__)

_NOTICEABLE_WAIT = 10.0
_STANDARD = frozenset({None, "auto", "default", "standard"})
"""What providers call the standard service tier."""


@dataclass(frozen=True, slots=True)
class _Attempt:
    """One request as it is sent on one route."""

    route: Route
    request: ChatRequest
    effort: str | None
    max_tokens: int
    most: Usage
    """Its reservation."""
    body: Mapping[str, Any]
    sent_at: float


class Dispatcher:
    """Answers calls. The method `before_sending` may raise, to keep an attempt from being paid for."""

    def __init__(
        self,
        admission: Admission,
        seed: int,
        store: ReplyStore | None,
        before_sending: Callable[[Model], None],
    ) -> None:
        self._admission = admission
        self._seed = seed
        self._store = store
        self._guard = weakref.WeakMethod(before_sending)  # so that a dropped engine is freed at once
        self._states: defaultdict[str, DeploymentState] = defaultdict(DeploymentState)
        self._noticed: set[str] = set()
        # Few calls to a model are under way at once. Else, in an outage, each of a long queue's calls
        # would use up its retries side by side with the rest.
        self._under_way: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(2 * admission.concurrency)
        )

    @asynccontextmanager
    async def turn(self, model: Model, request: ChatRequest) -> AsyncIterator[list[Route]]:
        """Wait until a call may get under way, and give its routes."""
        routes = routing.routes_of(model, request, self._states)
        self._check_temperature(model, request)
        async with self._under_way[model.deployments[0].limits.lane]:
            yield routes

    async def answer(
        self,
        model: Model,
        routes: list[Route],
        request: ChatRequest,
        call: PendingCall,
        find: Callable[[Route], Awaitable[StoredReply | None]],
    ) -> tuple[Route, StoredReply]:
        """Try the routes until one gives a usable reply, or raise why none did.

        `find` gives a fallback's stored reply, which serves only once the call has come to that fallback.
        """
        while route := routing.choose(routes):
            if stored := (route.fallback and await find(route)) or await self._try(
                model, route, request, call
            ):
                self._report_fallback(route, routes)
                return route, stored
            if call.waiters <= 0:
                raise asyncio.CancelledError
        raise routing.final_error(routes)

    def note_stored(self, deployment: Deployment, request: ChatRequest, reply: Reply) -> None:
        """Learn from a stored reply that the deployment's settings work, and how long its replies run."""
        state = self._states[deployment.limits.lane]
        state.takes_requests = state.proven = True
        state.max_tokens(deployment, request).note_usable(reply)

    async def _try(
        self, model: Model, route: Route, request: ChatRequest, call: PendingCall
    ) -> StoredReply | None:
        route.state.chosen += 1
        route.state.busy += 1
        try:
            if (rest := route.not_before - now()) > 0:
                await asyncio.sleep(rest)
            async with self._piloting(route, request):
                return await self._attempt(model, route, request, call)
        finally:
            route.state.busy -= 1

    def _before_sending(self, model: Model) -> None:
        if guard := self._guard():
            guard(model)

    @asynccontextmanager
    async def _piloting(self, route: Route, request: ChatRequest) -> AsyncIterator[None]:
        """Hold back most calls to a deployment until it has shown what it does with the first few.

        Where a reservation's size matters, they go alone until a reply shows what size is needed.
        """
        state, deployment = route.state, route.deployment
        if state.proven is None:
            known = self._store and self._store.reply_lengths(deployment.identities, 1)
            state.proven = deployment.embedded or bool(known)
        roomy = deployment.thinks(request.reasoning_effort) and not deployment.fixed_max_tokens(request)
        alone = self._admission.budget.limits_size or bool(roomy and deployment.limits.tpm)
        async with state.queue:
            while state.trying >= state.pilot_width(alone=alone):
                state.tried.clear()
                await state.tried.wait()
            state.trying += 1
        try:
            yield
        finally:
            state.trying -= 1
            state.tried.set()

    async def _attempt(
        self, model: Model, route: Route, request: ChatRequest, call: PendingCall
    ) -> StoredReply | None:
        """Send the request once. What to do after a failure is noted on the route."""
        deployment, state = route.deployment, route.state
        effort, limit = deployment.effort(request.reasoning_effort), route.max_tokens.current
        priced = self._admission.budget.caps.cost is not None
        most = state.overcharges.reservation(deployment, request, limit, priced=priced)
        if not await self._open(model, route, most):
            return None
        permit, settlement = await self._admission.admit(_limits(deployment), most), Settlement(Usage())
        try:
            # While this one waited, other calls may have ended in an outage, or raised max_tokens.
            if route.error is not None or route.max_tokens.current > limit:
                return None
            self._before_sending(model)
            body = adaptation.for_provider(deployment.body(request, self._seed, limit), deployment)
            body = adaptation.adapt(body, state.refused[effort])
            attempt, call.sending = _Attempt(route, request, effort, limit, most, body, now()), True
            settlement = Settlement(deployment.usage(0, 0), in_doubt=True)  # in case the wait is cancelled
            try:
                raw = await deployment.transport.send(body)
                if reports_outage(raw.text, request):
                    billed = raw.prompt_tokens or 0, raw.completion_tokens or 0
                    raise AttemptFailed(FailureKind.BROKEN, "It sent an outage page.", tokens=billed)
            except AttemptFailed as failure:
                settlement = self._recover(attempt, failure)
                return None
            except ManywaysError:  # the budget of a job that pays for this engine's calls: nothing was sent
                settlement = Settlement(Usage())
                raise
            if (tier := raw.billing.tier) and (
                tier == deployment.tier or {tier, deployment.tier} <= _STANDARD
            ):
                raw = replace(raw, billing=replace(raw.billing, tier=None))
            settlement = Settlement(self._measure(attempt, raw))
        finally:
            call.sending = False
            self._admission.settle(permit, settlement)
        return self._accept(attempt, raw, settlement.used)

    async def _open(self, model: Model, route: Route, most: Usage) -> bool:
        """Ready the transport, which may load a model, but only for a call that can be made and stored."""
        if route.error is None:
            self._admission.budget.check(most)
            self._before_sending(model)
            try:
                await route.deployment.transport.open()
            except ModelError as error:
                route.state.mark_down(str(error))
        return route.error is None

    def _accept(self, attempt: _Attempt, raw: RawReply, usage: Usage) -> StoredReply | None:
        """Return the reply if it is of use. Else raise its `max_tokens`, or close the route."""
        route, request = attempt.route, attempt.request
        deployment, state, text = route.deployment, route.state, raw.text
        state.takes_requests, state.answered_at = True, max(state.answered_at, attempt.sent_at)
        state.accepted[attempt.effort].update(attempt.body)
        if raw.filtered:
            route.close(AttemptFailed(FailureKind.FILTERED, f"It ended with {raw.finish}."))
            return None
        if route.max_tokens.rises_after(attempt.max_tokens, raw, usage.completion_tokens):
            higher = route.max_tokens.current
            self._notice(f"{deployment.name} writes long replies, so its max_tokens rises to {higher:,}.")
            return None
        top = None if request.top_logprobs is None else raw.sound_logprobs
        tokens = raw.text_tokens if request.logprobs else None
        reply = Reply(text, usage, deployment.name, raw.truncated, False, top, tokens)
        stored = StoredReply(reply, deployment.identity, deployment.endpoint, raw.billing)
        if not stored.usable:
            kind = FailureKind.CUT_OFF if raw.truncated else FailureKind.EMPTY
            detail = f"It used {usage.completion_tokens:,} of {attempt.max_tokens:,} tokens."
            route.close(AttemptFailed(kind, detail))
            return None
        state.proven = True
        route.max_tokens.note_usable(reply)
        return stored

    def _recover(self, attempt: _Attempt, failure: AttemptFailed) -> Settlement:
        """Lower `max_tokens`, adapt the request or plan a retry. Return what the failed attempt used."""
        route, body, kind, wait = attempt.route, attempt.body, failure.kind, 0.0
        deployment, state = route.deployment, route.state
        if route.max_tokens.falls_after(attempt.max_tokens, failure):
            pass  # the next attempt is made at once, and is no retry
        elif kind is FailureKind.REJECTED and (
            refused := adaptation.diagnose(body, failure.detail, state.accepted[attempt.effort])
        ):
            state.refused[attempt.effort].add(refused)
            if refused != "logprobs" or attempt.request.top_logprobs is not None:
                self._notice(f"{deployment.name} {adaptation.notice(refused)}.")
        elif (wait := route.note_failure(failure, body, attempt.sent_at)) > _NOTICEABLE_WAIT:
            self._notice(f"{deployment.label} {kind.value}. Calls are waiting to try again.")
        return Settlement(
            deployment.usage(*failure.tokens) if failure.sent else Usage(),
            in_doubt=kind is FailureKind.LOST,
            throttled_for=wait if kind.is_pressure else None,
        )

    def _measure(self, attempt: _Attempt, raw: RawReply) -> Usage:
        """Return what a reply cost, and widen later reservations if it passed its own."""
        deployment, state, limit = attempt.route.deployment, attempt.route.state, attempt.max_tokens
        prompt, reply = raw.prompt_tokens, raw.completion_tokens
        if prompt is None or reply is None:
            self._notice(
                f"{deployment.name} does not report token counts, so they are estimated from length."
            )
        if prompt is None:
            prompt = estimate_prompt_tokens(attempt.request)
        if reply is None:
            reply = limit if raw.truncated else min(limit, estimate_tokens(raw.reasoning + raw.content))
        if reply > limit and self._admission.budget.limits_size:
            self._notice(f"{deployment.name} writes past max_tokens, so the budget may be exceeded.")
        usage = deployment.usage(prompt, reply, raw.billing)
        state.overcharges.note(deployment, attempt.most, limit, usage, raw.billing)
        return usage

    def _check_temperature(self, model: Model, request: ChatRequest) -> None:
        if "temperature" in request.options:  # a user's own predictor has the last word
            return
        configured = model.deployments[0].options.get("temperature")
        if configured and request.temperature not in (None, 0, configured):
            self._notice(f"{model.name} is set to temperature {configured:g}, so its samples use that too.")
        elif (
            request.sample
            and not configured
            and (request.temperature, configured) in ((0, 0), (0, None), (None, 0))
        ):
            self._notice(f"At temperature 0, the samples of {model.name} will repeat one another.")

    def _report_fallback(self, answered: Route, routes: list[Route]) -> None:
        for route in routes:
            passed_over = route.rank < answered.rank and route.after is None
            if route is not answered and (isinstance(route.error, ModelError) or passed_over):
                topic = f"{answered.deployment.label} is answering in place of {route.deployment.label}."
                self._notice(topic, f" {route.error or route.state.outage}")

    def _notice(self, topic: str, detail: str = "") -> None:
        if topic not in self._noticed:
            self._noticed.add(topic)
            log.warning("%s%s", topic, detail)


def _limits(deployment: Deployment) -> RateLimits:
    transport, limits = deployment.transport, deployment.limits
    if isinstance(transport, EmbeddedTransport) and transport.slots:
        return replace(limits, parallel=min(transport.slots, limits.parallel or transport.slots))
    return limits
