"""Gets one call answered: admits each attempt, reads its reply, adapts, retries and falls back."""

import asyncio
import logging
import math
import weakref
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import ManywaysError, ModelError
from manyways.core.usage import Usage
from manyways.models.budget import estimate_tokens, most_prompt_tokens
from manyways.models.dispatch import adaptation, routing
from manyways.models.dispatch.admission import Admission, RateLimits, Settlement
from manyways.models.dispatch.background import PendingCall, now
from manyways.models.dispatch.reply_cap import ReplyCap, stated_prompt
from manyways.models.dispatch.routing import DeploymentState, Route
from manyways.models.dispatch.suspects import reports_outage
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.model import LARGEST_CAP, Deployment, Fallback, Model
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
    cap: int
    default_cap: ReplyCap | None
    """Where `cap` came from, unless the user fixed it."""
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
        routes = self._routes(model)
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
        if not reply.truncated and (cap := _default_cap(deployment, state, request)):
            cap.note_finished(reply.usage.completion_tokens)

    def _routes(self, model: Model) -> list[Route]:
        routes, own = [], routing.first_choices(model)
        for place, group in enumerate((Fallback(model.deployments), *model.fallbacks)):
            for each in group.deployments:
                rank = (place, *routing.standing(each))
                route = Route(each, self._states[each.limits.lane], rank, group.after, 0, now())
                if not any(_replies_alike(each, other) for other in own):
                    route.fallback = Model(model.name, group.deployments if place else (each,))
                routes.append(route)
        last = max(route.rank for route in routes if route.after is None)
        for route in routes:
            usual = routing.RETRIES if route.rank == last else routing.RETRIES_BEFORE_FALLBACK
            route.retries = usual if route.deployment.retries is None else route.deployment.retries
        return routes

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
        roomy = deployment.thinks(request.reasoning_effort) and not deployment.fixed_cap(request)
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
        effort, default_cap = (
            deployment.effort(request.reasoning_effort),
            _default_cap(deployment, state, request),
        )
        cap = _cap_on(route, request, default_cap)
        most = self._reservation(route, request, cap)
        if not await self._open(model, route, most):
            return None
        permit, settlement = await self._admission.admit(_limits(deployment), most), Settlement(Usage())
        try:
            # While this one waited, other calls may have ended in an outage, or moved the cap.
            if route.error is not None or _cap_on(route, request, default_cap) > cap:
                return None
            self._before_sending(model)
            body = adaptation.for_provider(deployment.body(request, self._seed, cap), deployment)
            body = adaptation.adapt(body, state.refused[effort])
            attempt, call.sending = _Attempt(route, request, effort, cap, default_cap, body, now()), True
            settlement = Settlement(deployment.usage(0, 0), in_doubt=True)  # in case the wait is cancelled
            try:
                raw = await deployment.transport.send(body)
                if reports_outage(raw.text, request):
                    billed = raw.prompt_tokens or 0, raw.completion_tokens or 0
                    raise AttemptFailed(FailureKind.BROKEN, "It sent an outage page.", tokens=billed)
            except AttemptFailed as failure:
                settlement = self._recover(attempt, failure)
                return None
            except ManywaysError:  # the cap of a job that pays for this engine's calls: nothing was sent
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

    def _reservation(self, route: Route, request: ChatRequest, cap: int) -> Usage:
        """Return the most that an attempt could use, going by its bounds and by what the server has done."""
        deployment, state = route.deployment, route.state
        prompt, reply = most_prompt_tokens(request) + state.hidden_prompt, cap + state.overrun
        if deployment.price is None or self._admission.budget.caps.cost is None:
            return Usage(1, prompt, reply, None if deployment.price is None else 0.0)
        listed = deployment.price.at_most(prompt, reply, deployment.tier)
        return Usage(1, prompt, reply, max(state.markup * listed, state.dearest))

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
        """Return the reply if it is of use. Else raise the route's cap, or close the route."""
        route, request, default_cap = attempt.route, attempt.request, attempt.default_cap
        deployment, state, text = route.deployment, route.state, raw.text
        state.takes_requests, state.answered_at = True, max(state.answered_at, attempt.sent_at)
        state.accepted[attempt.effort].update(attempt.body)
        if raw.filtered:
            route.close(AttemptFailed(FailureKind.FILTERED, f"It ended with {raw.finish}."))
            return None
        if raw.truncated and default_cap:
            if (
                raw.prompt_tokens and not route.prompt_tokens
            ):  # the context may have more room than was guessed
                route.prompt_tokens, route.most_cap = raw.prompt_tokens, math.inf
            shown = estimate_tokens(text.strip())
            route.least_cap = default_cap.after_cut_off(attempt.cap, usage.completion_tokens, shown)
            if (higher := _cap_on(route, request, default_cap)) > attempt.cap and route.least_cap:
                self._notice(f"{deployment.name} writes long replies, so its reply cap rises to {higher:,}.")
                return None
        top = None if request.top_logprobs is None else raw.sound_logprobs
        tokens = raw.text_tokens if request.logprobs else None
        reply = Reply(text, usage, deployment.name, raw.truncated, False, top, tokens)
        stored = StoredReply(reply, deployment.identity, deployment.endpoint, raw.billing)
        if not stored.usable:
            kind = FailureKind.CUT_OFF if raw.truncated else FailureKind.EMPTY
            route.close(
                AttemptFailed(kind, f"It used {usage.completion_tokens:,} of {attempt.cap:,} tokens.")
            )
            return None
        state.proven = True
        if default_cap and not raw.truncated:
            default_cap.note_finished(usage.completion_tokens)
        return stored

    def _recover(self, attempt: _Attempt, failure: AttemptFailed) -> Settlement:
        """Lower the cap, adapt the request or plan a retry. Return what the failed attempt used."""
        route, body, kind, wait = attempt.route, attempt.body, failure.kind, 0.0
        deployment, state = route.deployment, route.state
        if lower := _lower_cap(attempt, failure):
            route.most_cap = lower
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
        deployment, state, cap = attempt.route.deployment, attempt.route.state, attempt.cap
        prompt, reply = raw.prompt_tokens, raw.completion_tokens
        if prompt is None or reply is None:
            self._notice(
                f"{deployment.name} does not report token counts, so they are estimated from length."
            )
        if prompt is None:
            prompt = _estimate_prompt(attempt.request)
        if reply is None:
            reply = cap if raw.truncated else min(cap, estimate_tokens(raw.reasoning + raw.content))
        if reply > cap and self._admission.budget.limits_size:
            self._notice(f"{deployment.name} writes past max_tokens, so a token or money cap may be passed.")
        usage = deployment.usage(prompt, reply, raw.billing)
        if prompt > most_prompt_tokens(attempt.request) + state.hidden_prompt:
            # All of it, since the bound is loose: the excess alone would be too little for a shorter prompt.
            state.hidden_prompt = prompt
        state.overrun = max(state.overrun, reply - cap)
        if usage.cost and deployment.price and (raw.billing.cost or raw.billing.tier):
            listed = deployment.price.at_most(prompt, reply, deployment.tier)
            state.markup = max(state.markup, usage.cost / listed if listed else 1.0)
            state.dearest = max(state.dearest, usage.cost)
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


def _replies_alike(one: Deployment, other: Deployment) -> bool:
    """Tell whether they are one model with one set of options, as under two keys."""
    return (one.identity, one.options, one.max_tokens) == (other.identity, other.options, other.max_tokens)


def _default_cap(deployment: Deployment, state: DeploymentState, request: ChatRequest) -> ReplyCap | None:
    """Return what sets the request's cap, or None if the user has fixed it."""
    if deployment.fixed_cap(request):
        return None
    effort, limits = request.reasoning_effort, deployment.limits
    first = deployment.first_cap(effort)
    if (key := (first, deployment.effort(effort))) not in state.caps:
        most = deployment.info.longest_reply or max(first, LARGEST_CAP)
        state.caps[key] = ReplyCap(
            first, deployment.least_cap(effort), most, bool(limits.tpm or limits.output_tpm)
        )
    return state.caps[key]


def _cap_on(route: Route, request: ChatRequest, default_cap: ReplyCap | None) -> int:
    if default_cap is None:
        return route.deployment.fixed_cap(request) or 0
    prompt = _room_for_prompt(route, request) if default_cap.context else 0
    return int(min(default_cap.for_prompt(prompt, route.least_cap), route.most_cap))


def _lower_cap(attempt: _Attempt, failure: AttemptFailed) -> int:
    """Return a default cap that the server may take in place of the one that it refused, or 0."""
    default_cap, route, complaint = attempt.default_cap, attempt.route, failure.detail
    if default_cap and failure.kind is FailureKind.TOO_LONG:
        route.prompt_tokens = stated_prompt(complaint) or route.prompt_tokens
        return default_cap.after_overflow(attempt.cap, _room_for_prompt(route, attempt.request), complaint)
    if default_cap and failure.kind is FailureKind.REJECTED and adaptation.is_about_cap_size(complaint):
        return default_cap.after_too_large(attempt.cap, complaint)
    return 0


def _room_for_prompt(route: Route, request: ChatRequest) -> int:
    return route.prompt_tokens or int(1.1 * _estimate_prompt(request)) + 32


def _limits(deployment: Deployment) -> RateLimits:
    transport, limits = deployment.transport, deployment.limits
    if isinstance(transport, EmbeddedTransport) and transport.slots:
        return replace(limits, parallel=min(transport.slots, limits.parallel or transport.slots))
    return limits


def _estimate_prompt(request: ChatRequest) -> int:
    return sum(estimate_tokens(message.content) for message in request.messages)
