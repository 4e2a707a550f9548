"""What calls cost, and the budget that limits spending."""

import asyncio
import functools
import json
import math
import mmap
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from manyways.core.chat import ChatRequest
from manyways.core.errors import CapReached, InputError
from manyways.core.forking import on_fork
from manyways.core.spelling import option
from manyways.core.usage import Caps, Usage, total

INPUT, OUTPUT = "input_cost_per_token", "output_cost_per_token"
CACHE_READ, CACHE_WRITE = "cache_read_input_token_cost", "cache_creation_input_token_cost"
REASONING = "output_cost_per_reasoning_token"

_LONG_PROMPT = re.compile(rf"{INPUT}_above_(\d+)k_tokens")
_BYTES_PER_TOKEN = 4
_PER_MESSAGE = 8  # the marks around each turn
_PER_REQUEST = 64  # a chat template's preamble, such as a default system prompt
_PER_SCHEMA = 600  # some providers wrap a schema in a prompt about tools


@dataclass(frozen=True, slots=True)
class Billing:
    """What a provider says of a call's price, beyond its two token counts."""

    cached_tokens: int = 0
    cache_write_tokens: int = 0
    tier: str | None = None
    """The service tier that served the call, if it was not the one asked for."""
    cost: float | None = None
    """The dollars charged, where the provider reports them."""
    reasoning_tokens: int = 0
    """The part of the completion that was thought, which a few models charge more for."""


@dataclass(frozen=True)
class Price:
    """Dollars per token, under the names of LiteLLM's price table, such as `input_cost_per_token_flex`."""

    rates: Mapping[str, float] = field(hash=False)

    def of(self, prompt_tokens: int, completion_tokens: int, billing: Billing, tier: str | None) -> float:
        """Return the cost of one call on a tier, with its cached and cache-written tokens."""
        step = max((each for each in self._steps if prompt_tokens > 1000 * each), default=None)
        tier = "priority" if tier == "fast" else tier  # OpenAI has two names for it
        variants = (f"_above_{step}k_tokens_{tier}", f"_above_{step}k_tokens", f"_{tier}", "")

        def rate(name: str) -> float:
            known = next((self.rates[name + each] for each in variants if name + each in self.rates), None)
            return rate(INPUT) if known is None else known

        cached = min(billing.cached_tokens, prompt_tokens)
        written = min(billing.cache_write_tokens, prompt_tokens - cached)
        counts = {
            INPUT: prompt_tokens - cached - written,
            CACHE_READ: cached,
            CACHE_WRITE: written,
            OUTPUT: completion_tokens,
        }
        surcharge = max(0.0, self.rates.get(REASONING, 0.0) - self.rates[OUTPUT])
        thinking = surcharge * min(billing.reasoning_tokens, completion_tokens)
        return sum((tokens * rate(name) for name, tokens in counts.items() if tokens), thinking)

    def at_most(self, prompt_tokens: int, completion_tokens: int, tier: str | None) -> float:
        """Return the cost if the prompt is all cached anew, the reply all thought, or the tier standard."""
        thought = Billing(reasoning_tokens=completion_tokens)
        return max(
            self.of(prompt_tokens, completion_tokens, replace(thought, cache_write_tokens=written), served)
            for written in (0, prompt_tokens)
            for served in {tier, None}
        )

    @functools.cached_property
    def _steps(self) -> list[int]:
        """The sizes of prompt, in thousands of tokens, above which other rates apply."""
        return [int(found[1]) for name in self.rates if (found := _LONG_PROMPT.fullmatch(name))]


def estimate_tokens(text: str) -> int:
    """Return about how many tokens a text has, for any tokenizer."""
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def estimate_prompt_tokens(request: ChatRequest) -> int:
    return sum(estimate_tokens(message.content) for message in request.messages)


def most_prompt_tokens(request: ChatRequest) -> int:
    """Return a bound on the prompt that holds for any tokenizer, since no token is shorter than a byte."""
    text = sum(len(message.content.encode(errors="replace")) + _PER_MESSAGE for message in request.messages)
    schema = 0 if request.json_schema is None else len(json.dumps(dict(request.json_schema))) + _PER_SCHEMA
    if request.options:  # a response format may stand in the prompt, under any provider's name for it
        schema += len(json.dumps(dict(request.options), default=str))
        schema += _PER_SCHEMA * ("response_format" in request.options)
    return text + schema + _PER_REQUEST


class _SharedTotal:
    """What a process and its forks have charged and reserved between them, in memory that they share."""

    _LAYOUT = struct.Struct("qqd")

    def __init__(self) -> None:
        import multiprocessing

        self._memory = mmap.mmap(-1, self._LAYOUT.size)
        self._lock = multiprocessing.get_context("fork").RLock()
        self.own = Usage()
        """This process's part of the total."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        held = self._lock.acquire(timeout=5)  # its holder may have been killed
        try:
            yield
        finally:
            if held:
                self._lock.release()

    def others(self) -> Usage:
        """Return the other processes' part."""
        calls, tokens, cost = self._LAYOUT.unpack(self._memory[:])
        return Usage(calls - self.own.calls, tokens - self.own.tokens, 0, cost - (self.own.cost or 0))

    def post(self, own: Usage) -> None:
        """Replace this process's part."""
        others, self.own = self.others(), own
        cost = (others.cost or 0) + (own.cost or 0)
        self._memory[:] = self._LAYOUT.pack(others.calls + own.calls, others.tokens + own.tokens, cost)


class Budget:
    """Keeps spending within limits, by reserving the most that a call could cost. Forks share it."""

    def __init__(self, caps: Caps) -> None:
        for name, limit in (("calls", caps.calls), ("total_tokens", caps.tokens), ("cost", caps.cost)):
            if limit is not None and (limit < 0 or math.isnan(limit)):
                raise InputError(f"{option(f'max_{name}')} must be 0 or more, not {limit}.")
        self.caps = caps
        self._is_unlimited = caps == Caps()
        self._kept_back = Usage()
        self._shared: _SharedTotal | None = None
        self._start()
        if not self._is_unlimited:
            on_fork(self, before=Budget._share, in_child=Budget._start)

    @property
    def limits_size(self) -> bool:
        """Whether a limit depends on the size of calls, and not just on their number."""
        return self.caps.tokens is not None or self.caps.cost is not None

    @property
    def left(self) -> Caps:
        """Each limit less what has been charged against it."""
        caps, used = self.caps, self._used()
        return Caps(
            None if caps.calls is None else caps.calls - used.calls,
            None if caps.tokens is None else caps.tokens - used.tokens,
            None if caps.cost is None else caps.cost - (used.cost or 0),
        )

    @contextmanager
    def keeping_back(self, usage: Usage) -> Iterator[None]:
        """Within the block, count `usage` as already charged, so that it is still there afterwards."""
        self._kept_back = replace(usage, cost=usage.cost or 0.0)
        try:
            yield
        finally:
            self._kept_back = Usage()

    def check(self, most: Usage) -> None:
        """Raise `CapReached` if the call cannot fit, however little the calls in flight turn out to cost."""
        if self._is_unlimited:
            return
        caps, used = self.caps, self._used()
        if self._fits(needed := used + self._kept_back + most):
            return
        limit: float
        if caps.calls is not None and needed.calls > caps.calls:
            name, limit, state = "max_calls", caps.calls, f"{used.calls:,} of {caps.calls:,} calls are made"
        elif caps.tokens is not None and needed.tokens > caps.tokens:
            name, limit = "max_total_tokens", caps.tokens
            state = f"{used.tokens:,} of {limit:,} tokens are used"
            state += f", and with its max_tokens the next call could take {most.tokens:,}"
        else:
            name, limit = "max_cost", caps.cost or 0
            state = f"${used.cost or 0:.4g} of ${limit:g} is spent"
            state += f", and with its max_tokens the next call could cost ${most.cost or 0:.2g}"
        given = option(name, int(limit) if float(limit).is_integer() else limit)
        error = CapReached(
            f"Stopped at {given}: {state}. Run it again with a higher limit to continue. "
            "Stored replies are not paid for twice."
        )
        error.limit = given
        raise error

    async def reserve(self, most: Usage) -> None:
        """Wait, first come first served, while only other reservations are in the way."""
        if self._is_unlimited:
            return
        async with self._queue:
            while not self._take(most):
                self._settled.clear()
                await self._settled.wait()

    def settle(self, most: Usage, used: Usage, *, in_doubt: bool = False) -> None:
        """Replace a reservation with what was used. A call `in_doubt` keeps counting at its most."""
        self.spent += used
        if self._is_unlimited:
            return
        with self._changing():
            self._reserved.remove(most)
            self._charged += most if in_doubt else used
        self._settled.set()

    def _start(self) -> None:
        """Begin with nothing spent. In the child of a fork, what the parent spent is in the shared total."""
        self.spent = Usage()
        self._charged = Usage()
        """What is spent, and what the provider may have charged for replies that never arrived."""
        self._reserved: list[Usage] = []
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()
        if self._shared:
            self._shared.own = Usage()

    def _share(self) -> None:
        self._shared = self._shared or _SharedTotal()
        with self._shared.locked():
            self._shared.post(self._charged + total(self._reserved))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Keep forks from reserving within the block, and then tell them of the change."""
        if (shared := self._shared) is None:
            yield
            return
        with shared.locked():
            yield
            shared.post(self._charged + total(self._reserved))

    def _used(self) -> Usage:
        """Return what is charged here, and what forks have charged or reserved."""
        return self._charged + self._shared.others() if self._shared else self._charged

    def _take(self, most: Usage) -> bool:
        with self._changing():
            self.check(most)
            if fits := self._fits(total((self._used(), self._kept_back, *self._reserved, most))):
                self._reserved.append(most)
        return fits

    def _fits(self, usage: Usage) -> bool:
        caps = self.caps
        return (
            (caps.calls is None or usage.calls <= caps.calls)
            and (caps.tokens is None or usage.tokens <= caps.tokens)
            and (caps.cost is None or (usage.cost is not None and usage.cost <= caps.cost))
        )
