"""Decides when each attempt may be sent: within its rate limits, the concurrency and the budget.

It sees sizes and limits, never a prompt or a connection, so a cluster's driver can run it for every node.
"""

import asyncio
import contextlib
import math
from collections import deque
from dataclasses import dataclass

from manyways.core.forking import on_fork
from manyways.core.usage import Caps, Usage
from manyways.models.budget import Budget
from manyways.models.dispatch.background import now

WINDOW = 61.0
"""A minute, and a second to spare: the provider counts from when a call arrives."""

_NOTHING = Usage()
_RECOVERY = 0.25  # four replies win back one place


@dataclass(frozen=True, slots=True)
class RateLimits:
    """A deployment's limits per minute, and on calls at once."""

    lane: str
    """Deployments with the same lane share their limits."""
    rpm: int | None = None
    tpm: int | None = None
    parallel: int | None = None
    input_tpm: int | None = None
    output_tpm: int | None = None
    counts_max_tokens: bool = False
    """Whether the provider counts a call's whole `max_tokens`, however short the reply is, as Azure does."""


@dataclass(slots=True, eq=False)
class Permit:
    """Permission to send one attempt. It must be settled, whatever happens."""

    limits: RateLimits
    most: Usage
    """The most that the attempt could use."""
    time: float
    counted: Usage
    """What it counts as against the rate limits: `most`, until its reply gives the real figures."""


@dataclass(frozen=True, slots=True)
class Settlement:
    """What an attempt turned out to use."""

    used: Usage
    in_doubt: bool = False
    """The call was sent and nothing came back, so it may have cost anything up to its reservation."""
    throttled_for: float | None = None
    """After a 429 or an overload, the seconds until the call will be tried again."""


class RateLimiter:
    """Keeps one lane within its limits, and halves its calls in flight when the provider pushes back."""

    def __init__(self, limits: RateLimits, concurrency: int) -> None:
        self.queue = asyncio.Lock()
        self._limits = limits
        self._per_minute = (limits.rpm, limits.tpm, limits.input_tpm, limits.output_tpm)
        self._most_places = min(concurrency, limits.parallel or concurrency)
        self._places = float(self._most_places)
        self._in_flight = 0
        self._recent: deque[Permit] = deque()
        self._totals = [0, 0, 0, 0]
        self._eased_at = self._paused_until = self._forgotten_before = -math.inf
        self._changed = asyncio.Event()

    async def ready(self, most: Usage) -> None:
        """Wait until a call may be sent. Only the holder of `queue` may wait."""
        while (delay := self._delay(most)) != 0:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._changed.wait()

    def start(self, most: Usage) -> Permit:
        permit = Permit(self._limits, most, now(), _NOTHING)
        self._in_flight += 1
        if any(self._per_minute):
            self._recent.append(permit)
            self._count(permit, most)
        return permit

    def finish(self, permit: Permit, settlement: Settlement) -> None:
        used, most, wait = settlement.used, permit.most, settlement.throttled_for
        self._in_flight -= 1
        self._changed.set()
        if self._recent and permit.time > self._forgotten_before and not settlement.in_doubt:
            whole = self._limits.counts_max_tokens and used.tokens
            self._count(permit, Usage(1, used.prompt_tokens, most.completion_tokens) if whole else used)
        if not used.calls:
            return
        if wait is None:
            self._places = min(self._most_places, self._places + _RECOVERY)
        elif permit.time >= self._eased_at:  # a burst of refusals is one signal, not many
            if self._places < 2:
                self._paused_until = now() + wait
            self._places = max(1.0, self._places / 2)
            self._eased_at = now()

    def _count(self, permit: Permit, usage: Usage) -> None:
        """Change what a permit counts as in the current minute."""
        sizes = zip(self._totals, _sizes(usage), _sizes(permit.counted), strict=True)
        self._totals, permit.counted = [total + new - old for total, new, old in sizes], usage

    def _delay(self, most: Usage) -> float | None:
        """Return the seconds until it is worth looking again, or None if a call must finish first."""
        self._forgotten_before = now() - WINDOW
        while self._recent and self._recent[0].time <= self._forgotten_before:
            self._count(self._recent.popleft(), _NOTHING)
        if self._in_flight >= int(self._places):
            return None
        if (pause := self._paused_until - now()) > 0:
            return pause
        # A call whose bound exceeds a whole limit would wait for ever, so it gets a minute to itself.
        sizes = zip(self._per_minute, self._totals, _sizes(most), strict=True)
        full = any(limit and total and total + size > limit for limit, total, size in sizes)
        return self._recent[0].time - self._forgotten_before if full else 0


class Admission:
    """Admits attempts in the order in which they ask."""

    def __init__(self, caps: Caps, concurrency: int) -> None:
        self.budget = Budget(caps)
        self.concurrency = concurrency
        self._start()
        on_fork(self, in_child=Admission._start)

    def _start(self) -> None:
        self._places = asyncio.Semaphore(self.concurrency)
        self._limiters: dict[RateLimits, RateLimiter] = {}

    async def admit(self, limits: RateLimits, most: Usage) -> Permit:
        """Wait for the rate limits, a free place and room in the budget, or raise `CapReached`."""
        if limits not in self._limiters:
            self._limiters[limits] = RateLimiter(limits, self.concurrency)
        limiter = self._limiters[limits]
        # Only the head of each lane asks for a place, so a model that must wait holds up no other.
        async with limiter.queue:
            self.budget.check(most)
            await limiter.ready(most)
            await self._places.acquire()
            try:
                await self.budget.reserve(most)
            except BaseException:
                self._places.release()
                raise
            return limiter.start(most)

    def settle(self, permit: Permit, settlement: Settlement) -> None:
        self._limiters[permit.limits].finish(permit, settlement)
        self.budget.settle(permit.most, settlement.used, in_doubt=settlement.in_doubt)
        self._places.release()


def _sizes(usage: Usage) -> tuple[int, int, int, int]:
    return usage.calls, usage.tokens, usage.prompt_tokens, usage.completion_tokens
