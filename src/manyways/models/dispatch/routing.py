"""Which deployment a call tries next, how long it waits, and what a failure means for it and for the run."""

import asyncio
import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from manyways.core.chat import ChatRequest
from manyways.core.errors import OUTAGE, CallFailed, ManywaysError, ModelError
from manyways.models.config.redaction import redact
from manyways.models.dispatch.adaptation import blames_a_setting
from manyways.models.dispatch.background import now
from manyways.models.dispatch.max_tokens import MaxTokens, ReplyLengths, stated_context
from manyways.models.model import Deployment, Model
from manyways.models.transports.failures import AttemptFailed, FailureKind

RETRIES = 10
"""If one attempt in five fails, one call in fifty million runs out of these."""
RETRIES_BEFORE_FALLBACK = 3
FLEX_RETRIES = 120
"""The flex tier sheds calls while it lacks capacity. These last about 45 minutes."""
FIRST_WAIT = 0.25
PILOT_CALLS = 4
"""How many calls go to a deployment at once until one has had a usable reply."""

_LONGEST_WAIT = 4.0
_LONGEST_THROTTLED_WAIT = 30.0  # so that the retries outlast a limit per minute
_LONGEST_RETRY_AFTER = 300.0
_PATIENCE, _PATIENCE_ON_FLEX = 900.0, 7_200.0
_PATIENCE_UNREACHABLE = 20.0
_PATIENCE_AT_FIRST = 1.5  # more likely a wrong address than a restart
_REST_AFTER_OUTAGE = 30.0
_REST_AFTER_FAILURE = 10.0
_SLOW_FAILURE = 10.0
_REJECTIONS_TO_STOP = 3  # with no reply at all, these show that the fault is not in one request
_ONE_REQUEST = (FailureKind.FILTERED, FailureKind.EMPTY, FailureKind.CUT_OFF)

_jitter = random.Random()  # the global generator is the user's, and may be seeded


@dataclass(slots=True)
class DeploymentState:
    """What all the calls so far have shown of a deployment."""

    refused: defaultdict[str | None, set[str]] = field(default_factory=lambda: defaultdict(set))
    """What it does not take, by reasoning effort, since models take less while they think."""
    accepted: defaultdict[str | None, set[str]] = field(default_factory=lambda: defaultdict(set))
    lengths: dict[object, ReplyLengths] = field(default_factory=dict)
    hidden_prompt: int = 0
    """This and the next three say how far it has gone beyond a reservation. Later calls reserve that too."""
    past_max_tokens: int = 0
    markup: float = 1.0
    highest_cost: float = 0.0
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    trying: int = 0
    """The attempts that have passed `queue` and not yet ended. Each sets `tried` when it does."""
    tried: asyncio.Event = field(default_factory=asyncio.Event)
    proven: bool | None = None
    """Whether it has ever given a usable reply. None until the store has been asked."""
    chosen: int = 0
    busy: int = 0
    rejections: int = 0
    takes_requests: bool = False
    """Whether it has replied to this job, in this run or, as the store shows, in an earlier one."""
    answered_at: float = -math.inf
    """When the latest attempt that got a reply was sent."""
    failed_at: float = -math.inf
    down_at: float = -math.inf
    outage: str = ""
    stalled: bool = False
    """Whether an attempt has taken long to fail. Calls then stop waiting in line for the first reply."""

    def pilot_width(self, *, alone: bool) -> float:
        """Return how many attempts may be under way, given whether the first must go `alone`."""
        if self.stalled:
            return math.inf
        if alone and self.answered_at == -math.inf:
            return 1
        return math.inf if self.proven else PILOT_CALLS


@dataclass(slots=True)
class Route:
    """One deployment, as one call sees it."""

    deployment: Deployment
    state: DeploymentState
    rank: tuple[float, ...]
    """Lower ranks are tried first: the model's own deployments by their order, then its fallbacks."""
    after: FailureKind | None
    """The failure elsewhere that opens it, if it is a fallback for one kind only."""
    began: float
    max_tokens: MaxTokens
    retries: int = RETRIES
    fallback: Model | None = None
    """The model that its replies belong to, if that is not the one that was asked."""
    body: Mapping[str, Any] = field(default_factory=dict)
    """What the latest attempt sent, at `sent_at`."""
    sent_at: float = -math.inf
    failures: int = 0
    lost_seconds: float = 0.0
    """Spent on failed attempts and the waits after them, but not in queues."""
    failed_at: float = math.inf
    not_before: float = -math.inf
    closed_by: FailureKind | None = None
    own_error: CallFailed | None = None

    @property
    def error(self) -> ManywaysError | None:
        """Why the route is closed. An outage closes it for the calls under way, but later calls try anew."""
        if self.own_error is None and self.state.down_at >= self.began:
            return ModelError(self.state.outage)
        return self.own_error

    @property
    def is_last_try(self) -> bool:
        """Whether several attempts have failed, and only one is left."""
        return self.failures == self.retries >= RETRIES_BEFORE_FALLBACK

    def note_failure(self, failure: AttemptFailed) -> float:
        """Plan the next attempt or close the route, and return the seconds to wait."""
        state, sent_at, pressed = self.state, self.sent_at, failure.kind.is_pressure
        others_get_through = state.answered_at > self.failed_at
        if pressed and others_get_through:
            self.failures = max(0, self.failures - 1)  # merely unlucky
        state.failed_at = now()
        state.stalled |= now() - sent_at > _SLOW_FAILURE
        state.rejections += failure.kind is FailureKind.REJECTED
        self.failed_at = sent_at if pressed else min(self.failed_at, now())
        self.failures += 1
        self.lost_seconds += now() - sent_at
        if (wait := self._wait_after(failure)) is not None:
            self.lost_seconds += wait
            self.not_before = now() + wait
            return wait
        if self._is_the_request_at_fault(failure, others_get_through):
            self.close(failure)
        else:
            state.down_at, state.outage = now(), self._describe(failure)
        return 0.0

    def close(self, failure: AttemptFailed) -> None:
        """Give up on this request alone."""
        self.closed_by = kind = failure.kind
        reason = OUTAGE if kind.is_transient else kind.name.lower()
        # Its text goes into rows of results, which travel further than the model's address should.
        self.own_error = CallFailed(self._describe(failure, with_address=False), reason)

    def _wait_after(self, failure: AttemptFailed) -> float | None:
        """Return how long to wait before the next attempt, or None to give up."""
        kind, asked = failure.kind, failure.retry_after
        retries, patience = self.retries, _PATIENCE
        if kind is FailureKind.UNREACHABLE:
            patience = _PATIENCE_UNREACHABLE if self.state.answered_at > -math.inf else _PATIENCE_AT_FIRST
        elif self.deployment.tier == "flex":
            patience = _PATIENCE_ON_FLEX
            if kind.is_pressure and self.deployment.retries is None and retries == RETRIES:
                retries = FLEX_RETRIES
        spent = self.failures > retries or self.lost_seconds > patience
        if spent or not kind.is_transient or (asked or 0) > _LONGEST_RETRY_AFTER:
            return None
        longest = _LONGEST_THROTTLED_WAIT if kind.is_pressure and asked is None else _LONGEST_WAIT
        backoff = min(longest, FIRST_WAIT * 2.0 ** min(self.failures - 1, 20)) * _jitter.uniform(0.5, 1)
        return backoff if asked is None else max(backoff, asked + _jitter.uniform(0, FIRST_WAIT))

    def _is_the_request_at_fault(self, failure: AttemptFailed, others_pass: bool) -> bool:
        match failure.kind:
            case FailureKind.REJECTED:
                hopeless = not self.state.takes_requests and self.state.rejections >= _REJECTIONS_TO_STOP
                return not (hopeless or blames_a_setting(self.body, failure.detail))
            case FailureKind.TOO_LONG:
                return not 0 < (stated_context(failure.detail) or 0) <= self.body.get("max_tokens", 0)
            case FailureKind.BROKEN | FailureKind.LOST:
                return others_pass
            case _:
                return failure.kind in _ONE_REQUEST

    def _describe(self, failure: AttemptFailed, *, with_address: bool = True) -> str:
        deployment = self.deployment
        host = () if with_address else (urlsplit(deployment.endpoint).netloc,)
        quoted = redact(failure.detail, (*deployment.secrets, *host))[:400]
        detail = " ".join("".join(c if c.isprintable() else " " for c in quoted).split()).rstrip(".")
        tries = f" after {self.failures} attempts" if self.failures > 1 else ""
        asked = f" It asks for a wait of {failure.retry_after:,.0f} s." if failure.retry_after else ""
        subject = deployment.label if with_address else deployment.name
        advice = failure.kind.advice
        if failure.kind is FailureKind.MISSING and deployment.info.responses_only and not deployment.lm:
            advice += " OpenAI serves it only by the Responses API: name it as openai/responses/NAME."
        return f"{subject} {failure.kind.value}{tries} ({detail}).{asked} {advice}"


def priority(deployment: Deployment) -> tuple[float, bool]:
    """Return a deployment's place among those of its name. Lower ones are tried first."""
    return math.inf if deployment.order is None else deployment.order, deployment.weight == 0


def first_choices(model: Model) -> tuple[Deployment, ...]:
    """Return the deployments whose replies are the model's. Another model at a later order is a fallback."""
    if len(model.deployments) == 1:
        return model.deployments
    first = min(map(priority, model.deployments))
    names = {each.name for each in model.deployments if priority(each) == first}
    return tuple(each for each in model.deployments if each.name in names)


def routes_of(model: Model, request: ChatRequest, states: Mapping[str, DeploymentState]) -> list[Route]:
    """Return a call's routes: the model's own deployments, then its fallbacks. `states` are by lane."""
    routes, own = [], [(each.identity, each.options, each.max_tokens) for each in first_choices(model)]
    for place, group in enumerate((model, *model.fallbacks)):
        for each in group.deployments:
            rank, state = (place, *priority(each)), states[each.limits.lane]
            route = Route(each, state, rank, group.after, now(), MaxTokens(each, request, state.lengths))
            # One model with one set of options may be listed again under another API key.
            if (each.identity, each.options, each.max_tokens) not in own:
                route.fallback = group if place else Model(model.name, (each,))
            routes.append(route)
    last = max(route.rank for route in routes if route.after is None)
    for route in routes:
        usual = RETRIES if route.rank == last else RETRIES_BEFORE_FALLBACK
        route.retries = usual if route.deployment.retries is None else route.deployment.retries
    return routes


def is_outage(routes: Sequence[Route]) -> bool:
    """Tell whether a fallback was reached because the model was down, and not for this request's sake."""
    return not any(r.closed_by and not r.closed_by.is_transient for r in routes if r.fallback is None)


def choose(routes: Sequence[Route]) -> Route | None:
    """Return the best open route: the healthiest, then the lowest in rank, then the least loaded."""

    def preference(route: Route) -> tuple[Any, ...]:
        state, weight = route.state, route.deployment.weight or 1.0
        was_down = state.down_at > max(state.answered_at, now() - _REST_AFTER_OUTAGE)
        just_failed = state.failed_at > max(state.answered_at, now() - _REST_AFTER_FAILURE)
        return was_down, route.rank, route.not_before, just_failed, state.busy / weight, state.chosen / weight

    failures = {None, *(route.closed_by for route in routes)}
    open_routes = [route for route in routes if route.error is None and route.after in failures]
    return open_routes[0] if len(open_routes) == 1 else min(open_routes, key=preference, default=None)


def final_error(routes: Sequence[Route]) -> ManywaysError:
    """Return the error of a call whose routes are all closed."""
    errors = [route.error for route in routes if route.error]
    message = " ".join(dict.fromkeys(map(str, errors)))
    own = [error for error in errors if isinstance(error, CallFailed)]
    if len(own) == len(errors):
        return CallFailed(message, OUTAGE if any(each.reason == OUTAGE for each in own) else own[0].reason)
    return ModelError(f"{message} Then run the same command again: stored replies are not paid for twice.")
