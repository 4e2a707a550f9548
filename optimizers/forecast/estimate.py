"""What a run will cost, worked out with no model call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from manyways.core.task import Question, Task
from manyways.models.engine import Model
from manyways.optimizers.forecast.workload import Workload
from manyways.programs.asking.questions import whole_text
from manyways.programs.asking.roles import Roles

_FRAME_TOKENS = 64
"""What a chat template adds to a prompt, at most."""


@dataclass(frozen=True, slots=True)
class Span:
    """A likely range, and a bound that holds if no call is retried."""

    low: float = 0.0
    high: float = 0.0
    bound: float = 0.0

    def __add__(self, other: "Span") -> "Span":
        return Span(self.low + other.low, self.high + other.high, self.bound + other.bound)


@dataclass(frozen=True, slots=True)
class Forecast:
    stages: dict[str, Span]
    """Calls, by what they are for."""
    calls: Span
    tokens: Span
    cost: Span | None
    """Dollars. None when a model has no price."""
    seconds: Span


@dataclass(frozen=True, slots=True)
class _Outlook:
    """One set of assumptions about how a run goes."""

    bytes_per_token: float
    reply_tokens: int | None
    """None for the full cap."""
    latency: float
    hosted_tokens_per_second: float
    """Of one reply."""
    embedded_tokens_per_second: float
    """Of prompts and replies together."""


_LOW = _Outlook(8, 2, 0.0, 500, 1000)
_HIGH = _Outlook(3, 500, 2.0, 30, 20)
_WORST = _Outlook(1, None, 10.0, 10, 10)


def forecast(loads: Sequence[Workload], task: Task, questions: Iterable[Question], roles: Roles) -> Forecast:
    """Replies that are already stored are counted as if they had to be bought."""
    sizes = [len(whole_text(task, question).encode()) for question in questions]
    stages: dict[str, Span] = {}
    tokens = cost = seconds = Span()
    priced = True
    for load in (load for load in loads if load.most):
        model = roles.model(load.role, named=load.named)
        calls = (load.least, min(load.likely or load.most, load.most), load.most)
        stages[load.stage] = stages.get(load.stage, Span()) + Span(*calls)
        cases = [
            (count, outlook, *_tokens(load, model, roles, outlook, len(task.definition.encode()), size))
            for count, outlook, size in zip(
                calls, (_LOW, _HIGH, _WORST), (fmean(sizes), fmean(sizes), max(sizes)), strict=True
            )
        ]
        tokens += Span(*(count * (prompt + reply) for count, _, prompt, reply in cases))
        cost += Span(*(count * (model.price(prompt, reply) or 0) for count, _, prompt, reply in cases))
        seconds += Span(*(_seconds(model, roles.engine.concurrency, *case) for case in cases))
        priced &= model.price(1, 1) is not None
    return Forecast(stages, sum(stages.values(), Span()), tokens, cost if priced else None, seconds)


def _tokens(
    load: Workload, model: Model, roles: Roles, outlook: _Outlook, definition: int, question: float
) -> tuple[int, int]:
    """One call's prompt and reply."""
    cap = load.max_tokens or model.max_tokens
    earlier_cap = max(cap, roles.model().max_tokens, roles.model("teacher").max_tokens)
    given = definition + load.questions * question
    if outlook is _LOW:
        return int(given / outlook.bytes_per_token), 1 if load.brief else outlook.reply_tokens or cap
    prompt = int((given + load.own_bytes) / outlook.bytes_per_token) + _FRAME_TOKENS
    if outlook.reply_tokens is None:
        # An earlier reply may grow by being quoted, or by being read with another model's tokenizer.
        return prompt + 2 * (definition + load.carried * earlier_cap), cap
    usual = cap if model.reasons else min(cap, 16 if load.brief else outlook.reply_tokens)
    return prompt + load.carried * min(earlier_cap, outlook.reply_tokens), usual


def _seconds(model: Model, concurrency: int, calls: int, outlook: _Outlook, prompt: int, reply: int) -> float:
    if model.embedded:
        return calls * (prompt + reply) / outlook.embedded_tokens_per_second
    each = outlook.latency + reply / outlook.hosted_tokens_per_second
    busy = each * max(calls / concurrency, min(calls, 1))
    minutes = max(calls / (model.rpm or float("inf")), calls * (prompt + reply) / (model.tpm or float("inf")))
    # The first minute's allowance is spent at once.
    return max(busy, 60 * (minutes - 1)) if outlook is _LOW else busy + 60 * minutes
