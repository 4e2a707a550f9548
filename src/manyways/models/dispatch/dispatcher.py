"""Gets one call answered: admits each attempt, reads its reply, adapts, retries and falls back."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import ManywaysError, ModelError
from manyways.core.usage import Usage
from manyways.models.budget import estimate_prompt_tokens, estimate_tokens, most_prompt_tokens
from manyways.models.dispatch import adaptation, routing
from manyways.models.dispatch.admission import Admission, Settlement
from manyways.models.dispatch.background import PendingCall, now
from manyways.models.dispatch.max_tokens import MaxTokens
from manyways.models.dispatch.routing import DeploymentState, Route
from manyways.models.model import Deployment, Model
from manyways.models.store import ReplyStore, StoredReply
from manyways.models.transports.base import RawReply
from manyways.models.transports.failures import AttemptFailed, FailureKind, reports_outage

log = logging.getLogger(__name__)

_NOTICEABLE_WAIT = 10.0
_UNSENT = Settlement(Usage())
_NO_ROOM = "could not finish the message because max_tokens"
_STANDARD = frozenset({None, "auto", "default", "standard"})
"""What providers call the standard service tier."""


class Dispatcher:
    """Answers calls, and learns from each what its deployment takes."""

    def __init__(self, admission: Admission, seed: int, store: ReplyStore | None) -> None:
        self._admission = admission
        self._seed = seed
        self._store = store
        self._states = defaultdict[str, DeploymentState](DeploymentState)
        self._noticed: set[str] = set()
        self.under_way = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(2 * admission.concurrency)
        )
        """Lets few calls start on each lane, or in an outage a whole queue would use up its retries."""

    def routes(self, model: Model, request: ChatRequest) -> list[Route]:
        """Return a new call's routes, with a notice if its temperature will not do what it is meant to."""
        asked, configured = request.temperature, model.deployments[0].options.get("temperature")
        if "temperature" in request.options:
            pass  # a user's own predictor has the last word
        elif configured and asked not in (None, 0, configured):
            self._notice(f"{model.name} is set to temperature {configured:g}, so its samples use that too.")
        elif request.sample and (asked, configured) in ((0, 0), (0, None), (None, 0)):
            self._notice(f"At temperature 0, the samples of {model.name} will repeat one another.")
        return routing.routes_of(model, request, self._states)

    async def answer(
        self,
        routes: list[Route],
        request: ChatRequest,
        call: PendingCall,
        find: Callable[[Route], Awaitable[StoredReply | None]],
        check: Callable[[], None],
    ) -> tuple[Route, StoredReply]:
        """Try the routes until one gives a usable reply, or raise why none did.

        `find` gives a fallback's stored reply, which serves only once the call has come to that fallback.
        `check` may raise, to keep an attempt from being paid for.
        """
        while route := routing.choose(routes):
            stored = await find(route) if route.fallback else None
            if stored := stored or await self._try(route, request, call, check):
                self._report_fallback(route, routes)
                return route, stored
            if call.waiters <= 0:
                raise asyncio.CancelledError
        raise routing.final_error(routes)

    def note_stored(self, deployment: Deployment, request: ChatRequest, reply: Reply) -> None:
        """Learn from a stored reply that the deployment's settings work, and how long its replies run."""
        state = self._states[deployment.limits.lane]
        state.takes_requests = state.proven = True
        MaxTokens(deployment, request, state.lengths).note_usable(reply)

    async def _try(
        self, route: Route, request: ChatRequest, call: PendingCall, check: Callable[[], None]
    ) -> StoredReply | None:
        """Make an attempt, but only once the deployment has shown what it does with the first few."""
        state, deployment = route.state, route.deployment
        if state.proven is None:
            known = self._store and self._store.reply_lengths(deployment.identities, 1)
            state.proven = deployment.embedded or bool(known)
        # Where a reservation's size matters, calls go alone until a reply shows what size is needed.
        roomy = deployment.limits.tpm and deployment.thinks(request.reasoning_effort)
        alone = self._admission.budget.limits_size or bool(roomy and not deployment.fixed_max_tokens(request))
        state.chosen += 1
        state.busy += 1
        try:
            if (rest := route.not_before - now()) > 0:
                await asyncio.sleep(rest)
            async with state.queue:
                while state.trying >= state.pilot_width(alone=alone):
                    state.tried.clear()
                    await state.tried.wait()
                state.trying += 1
            try:
                return await self._attempt(route, request, call, check)
            finally:
                state.trying -= 1
                state.tried.set()
        finally:
            state.busy -= 1

    async def _attempt(
        self, route: Route, request: ChatRequest, call: PendingCall, check: Callable[[], None]
    ) -> StoredReply | None:
        """Send the request once. What to do after a failure is noted on the route."""
        deployment, state, limit = route.deployment, route.state, route.max_tokens.current
        effort, most = deployment.effort(request.reasoning_effort), self._reservation(route, request, limit)
        if route.error is not None:
            return None
        # Opening may load a model, so it is only for a call that can be made and stored.
        self._admission.budget.check(most)
        check()
        try:
            await deployment.transport.open()
        except ModelError as error:
            state.down_at, state.outage = now(), str(error)
            return None
        permit, settlement = await self._admission.admit(deployment.limits, most), _UNSENT
        try:
            # While this one waited, other calls may have ended in an outage, or raised max_tokens.
            if route.error is not None or route.max_tokens.current > limit:
                return None
            check()
            body = adaptation.for_provider(
                deployment.body(request, self._seed, limit), deployment, request.varying
            )
            # Some servers answer a request for logprobs with a 500 or a 429, so a last try goes without.
            untried = body.keys() - state.accepted[effort] - state.refused[effort]
            suspect = untried & {"logprobs"} if route.is_last_try else set()
            route.body = adaptation.adapt(body, state.refused[effort] | suspect)
            route.sent_at, call.sending = now(), True
            raw = await _send(route, request, limit)
            if reports_outage(raw.text, request):
                billed = raw.prompt_tokens or 0, raw.completion_tokens or 0
                raise AttemptFailed(FailureKind.BROKEN, "It sent an outage page.", tokens=billed)
            tiers = {raw.billing.tier, deployment.tier}
            if raw.billing.tier and (len(tiers) == 1 or tiers <= _STANDARD):
                raw = replace(raw, billing=replace(raw.billing, tier=None))
            settlement = Settlement(self._measure(route, request, raw, limit, most))
        except AttemptFailed as failure:
            settlement = self._recover(route, request, failure, limit)
            return None
        except BaseException as error:
            # Our own errors come before anything is sent. After any other, the provider may still charge.
            if call.sending and not isinstance(error, ManywaysError):
                settlement = Settlement(deployment.usage(0, 0), in_doubt=True)
            raise
        finally:
            call.sending = False
            self._admission.settle(permit, settlement)
        state.takes_requests, state.answered_at = True, max(state.answered_at, route.sent_at)
        state.accepted[effort].update(route.body)
        if suspect:
            state.refused[effort] |= suspect
            self._notice(f"{deployment.name} answers only without logprobs, so none are asked for.")
        return self._accept(route, request, raw, limit, settlement.used)

    def _accept(
        self, route: Route, request: ChatRequest, raw: RawReply, limit: int, usage: Usage
    ) -> StoredReply | None:
        """Return the reply if it is of use. Else raise its `max_tokens`, or close the route."""
        deployment = route.deployment
        top = None if request.top_logprobs is None else raw.sound_logprobs
        tokens = raw.text_tokens if request.logprobs else None
        reply = Reply(raw.text, usage, deployment.name, raw.truncated, False, top, tokens)
        stored = StoredReply(reply, deployment.identity, deployment.endpoint, raw.billing)
        if raw.filtered:
            route.close(AttemptFailed(FailureKind.FILTERED, f"It ended with {raw.finish}."))
        elif route.max_tokens.rises_after(limit, raw, usage.completion_tokens):
            higher = route.max_tokens.current
            self._notice(f"{deployment.name} writes long replies, so its max_tokens rises to {higher:,}.")
        elif not stored.usable:
            kind = FailureKind.CUT_OFF if raw.truncated else FailureKind.EMPTY
            route.close(AttemptFailed(kind, f"It used {usage.completion_tokens:,} of {limit:,} tokens."))
        else:
            route.state.proven = True
            route.max_tokens.note_usable(reply)
            return stored
        return None

    def _recover(self, route: Route, request: ChatRequest, failure: AttemptFailed, limit: int) -> Settlement:
        """Lower `max_tokens`, adapt the request or plan a retry. Return what the failed attempt used."""
        deployment, state, kind, wait = route.deployment, route.state, failure.kind, 0.0
        effort = deployment.effort(request.reasoning_effort)
        if route.max_tokens.falls_after(limit, failure):
            pass  # the next attempt is made at once, and is no retry
        elif kind is FailureKind.REJECTED and (
            refused := adaptation.diagnose(route.body, failure.detail, state.accepted[effort])
        ):
            state.refused[effort].add(refused)
            if refused != "logprobs" or request.top_logprobs is not None:
                self._notice(f"{deployment.name} {adaptation.notice(refused)}.")
        elif (wait := route.note_failure(failure)) > _NOTICEABLE_WAIT:
            self._notice(f"{deployment.label} {kind.value}. Calls are waiting to try again.")
        used = deployment.usage(*failure.tokens) if failure.sent else Usage()
        return Settlement(used, kind is FailureKind.LOST, throttled_for=wait if kind.is_pressure else None)

    def _reservation(self, route: Route, request: ChatRequest, limit: int) -> Usage:
        """Return the most that an attempt could use. Its cost is 0 unless the budget limits cost."""
        state, price = route.state, route.deployment.price
        prompt, reply = most_prompt_tokens(request) + state.hidden_prompt, limit + state.past_max_tokens
        if price is None or self._admission.budget.caps.cost is None:
            return Usage(1, prompt, reply, None if price is None else 0.0)
        listed = price.at_most(prompt, reply, route.deployment.tier)
        return Usage(1, prompt, reply, max(state.markup * listed, state.highest_cost))

    def _measure(self, route: Route, request: ChatRequest, raw: RawReply, limit: int, most: Usage) -> Usage:
        """Return what a reply cost, and widen later reservations if it passed its own."""
        deployment, state = route.deployment, route.state
        prompt, reply = raw.prompt_tokens, raw.completion_tokens
        if prompt is None or reply is None:
            self._notice(f"{deployment.name} reports no token counts, so they are estimated from length.")
        if prompt is None:
            prompt = estimate_prompt_tokens(request)
        if reply is None:
            reply = limit if raw.truncated else min(limit, estimate_tokens(raw.reasoning + raw.content))
        if reply > limit and self._admission.budget.limits_size:
            self._notice(f"{deployment.name} writes past max_tokens, so the budget may be exceeded.")
        if prompt > most.prompt_tokens:
            # All of it, since the bound is loose: the excess alone would be too little for a shorter prompt.
            state.hidden_prompt = max(state.hidden_prompt, prompt)
        state.past_max_tokens = max(state.past_max_tokens, reply - limit)
        used = deployment.usage(prompt, reply, raw.billing)
        if used.cost and deployment.price and (raw.billing.cost or raw.billing.tier):
            listed = deployment.price.at_most(prompt, reply, deployment.tier)
            state.markup = max(state.markup, used.cost / listed if listed else 1.0)
            state.highest_cost = max(state.highest_cost, used.cost)
        return used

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


async def _send(route: Route, request: ChatRequest, limit: int) -> RawReply:
    """Send the route's body. Where thought leaves no room for a word, OpenAI's 400 is a reply cut off."""
    try:
        return await route.deployment.transport.send(route.body)
    except AttemptFailed as failure:
        if _NO_ROOM not in failure.detail.lower():
            raise
        return RawReply("", estimate_prompt_tokens(request), limit, finish="length")
