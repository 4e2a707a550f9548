"""Turning workloads into calls, tokens, money and time, with no model call."""

import heapq
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.models.engine import Model
from manyways.optimizers.forecast.lengths import (
    BYTES_PER_TOKEN,
    CHAIN_OF_THOUGHT_TOKENS,
    LOOKED_UP,
    ReplyLength,
    with_stored,
)
from manyways.optimizers.forecast.workload import Workload
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import whole_text

_TEMPLATE_TOKENS = 64
"""What a chat template adds to a prompt, at most."""
_LONG_REPLY, _LONG_THOUGHTS = 500, 4000


@dataclass(frozen=True, slots=True)
class Span:
    """An expected figure, with a likely range and a bound that holds if no call is retried."""

    low: float = 0.0
    high: float = 0.0
    bound: float = 0.0
    expected: float = 0.0

    def __add__(self, other: "Span") -> "Span":
        # Rounding keeps shares of a whole number of calls whole.
        return Span(*(round(a + b, 9) for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class Forecast:
    """A job's new spending. `Forecast()` is that of a job with nothing to pay for."""

    stages: dict[str, Span] = field(default_factory=dict)
    """Calls, by what they are for."""
    calls: Span = Span()
    tokens: Span = Span()
    cost: Span | None = Span()
    """Dollars. None when a model has no price."""
    seconds: Span = Span()
    stored_calls: float = 0.0
    """The further calls that the store is expected to answer."""
    flex_saving: float = 0.0
    """The dollars that the flex tier would take off the expected cost."""
    assumptions: tuple[str, ...] = ()
    """What the lengths of each model's replies rest on."""

    def __add__(self, other: "Forecast") -> "Forecast":
        names = self.stages | other.stages
        return Forecast(
            {name: self.stages.get(name, Span()) + other.stages.get(name, Span()) for name in names},
            self.calls + other.calls,
            self.tokens + other.tokens,
            self.cost + other.cost if self.cost and other.cost else None,
            self.seconds + other.seconds,
            self.stored_calls + other.stored_calls,
            self.flex_saving + other.flex_saving,
            tuple(dict.fromkeys(self.assumptions + other.assumptions)),
        )

    def all_stored(self) -> "Forecast":
        """Return the forecast of this job when the store is known to hold every reply."""
        return Forecast(
            dict.fromkeys(self.stages, Span()),
            cost=self.cost and Span(),
            stored_calls=self.stored_calls + self.calls.expected,
        )

    @classmethod
    def of_spent(cls, spent: Usage) -> "Forecast":
        """Return spending that has already happened, to add to what remains."""
        cost = None if spent.cost is None else Span(*[spent.cost] * 4)
        return cls(calls=Span(*[spent.calls] * 4), tokens=Span(*[spent.tokens] * 4), cost=cost)


class Speed(NamedTuple):
    """How fast a model is assumed to be."""

    latency: float
    hosted: float
    """Tokens a second, of one reply."""
    embedded: float
    """Tokens a second, of all prompts and replies together."""


_SPEEDS = (Speed(0.0, 500, 1000), Speed(2.0, 30, 20), Speed(10.0, 10, 10), Speed(1.0, 70, 50))
"""In the order of a span's fields."""


@dataclass(frozen=True, slots=True)
class PromptSizes:
    """The bytes of a task's definition and of its questions, with a sample of those."""

    definition: int
    mean: float
    longest: int
    sample: list[Question]

    @classmethod
    def of(cls, task: Task, questions: Iterable[Question]) -> "PromptSizes":
        """Read the questions once, keeping only the sample, since a file may hold millions."""
        sizes = []

        def rank(question: Question) -> int:
            sizes.append(len(text := whole_text(task, question).encode(errors="replace")))
            return zlib.crc32(text)

        sample = heapq.nsmallest(LOOKED_UP, iter(questions), key=rank)
        return cls(len(task.definition.encode()), fmean(sizes or [0]), max(sizes, default=0), sample)


def forecast(loads: Sequence[Workload], task: Task, questions: Iterable[Question], roles: Roles) -> Forecast:
    """Forecast a job's new spending. Stored replies count as free, and show how long the others will be."""
    sizes = PromptSizes.of(task, questions)
    return estimate(
        with_stored([load for load in loads if load.most], task, sizes.sample, roles), sizes, roles
    )


def estimate(
    loads: Sequence[Workload], sizes: PromptSizes, roles: Roles, *, use_store: bool = True
) -> Forecast:
    """Add up workloads. Without `use_store`, the result is the same whatever the store holds."""
    by_model: dict[str, list[Workload]] = defaultdict(list)
    for load in sorted((load for load in loads if load.most), key=lambda load: not load.measured):
        by_model[roles.model(load.role, named=load.named).name].append(load)
    total = Forecast(dict.fromkeys((load.stage for load in loads if load.most), Span()))
    text = CHAIN_OF_THOUGHT_TOKENS
    for name, same_model in by_model.items():
        model = roles.model(same_model[0].role, named=same_model[0].named)
        usual = ReplyLength.of(
            model, same_model, roles.engine.reply_lengths(model) if use_store else (), text
        )
        text = usual.text  # the best guess for a further model that has not replied yet
        recorded = all(name in load.compiled_tokens and not load.measured for load in same_model)
        basis = "tokens as the program's compile measured them" if recorded else usual.basis
        own = Forecast(assumptions=(f"{name}: {basis}",))
        for load in same_model:
            calls = _call_sizes(load, same_model, model, usual, sizes, roles)
            own += _of_workload(load, _stored_share(load, same_model), calls, model, roles.engine.concurrency)
        total += _paced(own, model)
    return total


def _stored_share(load: Workload, same_model: Sequence[Workload]) -> float:
    """Return the share of a workload's calls that are free.

    Where a race or a policy will choose among ways, the share is taken over all those ways.
    """
    rivals = [each for each in same_model if each.stage == load.stage and each.way and each.least < each.most]
    pool = rivals if load.least < load.most else [load]
    expected = sum(each.calls.expected for each in pool)
    return min(1.0, sum(each.stored for each in pool) / expected) if expected else 0.0


def _call_sizes(
    load: Workload,
    same_model: Sequence[Workload],
    model: Model,
    usual: ReplyLength,
    sizes: PromptSizes,
    roles: Roles,
) -> list[tuple[float, float]]:
    """Return one call's prompt and reply tokens, in the order of a span's fields."""
    effort = load.way.effort if load.way else None
    cap = load.max_tokens or max(deployment.first_cap(effort) for deployment in model.deployments)
    given = sizes.definition + load.questions * sizes.mean
    carried = CHAIN_OF_THOUGHT_TOKENS if load.way else usual.text  # a way carries a teacher's text
    prompt = (given + load.own_bytes) / BYTES_PER_TOKEN + load.carried * carried
    reply = min(cap, usual.reply(load, model))
    family = load.way and load.way.family
    same_family = [
        usage for each in same_model if each.way and each.way.family == family for usage in each.measured
    ]
    if measured := load.measured or same_family:
        prompt = fmean(usage.prompt_tokens for usage in measured)
        reply = fmean(usage.completion_tokens for usage in measured)
    elif tokens := load.compiled_tokens.get(model.name):
        prompt = min(prompt, tokens - 1)
        reply = tokens - prompt

    long_reply = min(cap, max(16, load.length * _LONG_REPLY) + model.thinks(effort) * _LONG_THOUGHTS)
    long_prompt = (given + load.own_bytes) / 3 + _TEMPLATE_TOKENS + load.carried * _LONG_REPLY
    # No token is shorter than a byte. An earlier reply may grow by being quoted, or under another tokenizer.
    earlier_cap = max(cap, roles.model().max_tokens, roles.model("teacher").max_tokens)
    longest_prompt = 3 * sizes.definition + load.questions * sizes.longest + load.own_bytes + _TEMPLATE_TOKENS
    longest_prompt += 2 * load.carried * earlier_cap
    return [
        (min(prompt, given / 8), min(reply, 1)),
        (max(prompt, long_prompt), max(reply, long_reply)),
        (max(prompt, longest_prompt), max(reply, cap)),
        (prompt, reply),
    ]


def _of_workload(
    load: Workload, free: float, sizes: Sequence[tuple[float, float]], model: Model, concurrency: int
) -> Forecast:
    least, likely, most, mean = load.calls
    calls = Span(least * (1 - free), max(likely, mean), most, mean * (1 - free))
    cases = [(count, round(p), round(r)) for count, (p, r) in zip(astuple(calls), sizes, strict=True)]
    cost = Span(*(count * (model.price(prompt, reply) or 0) for count, prompt, reply in cases))
    if load.role == "teacher":  # most of its steps wait for the one before
        concurrency = min(concurrency, 2)
    on_flex = model.flex_price(*cases[-1][1:])
    return Forecast(
        {load.stage: calls},
        calls,
        Span(*(count * (prompt + reply) for count, prompt, reply in cases)),
        None if model.price(1, 1) is None else cost,
        Span(
            *(_seconds(model, concurrency, speed, *case) for speed, case in zip(_SPEEDS, cases, strict=True))
        ),
        mean * free,
        0.0 if on_flex is None else cost.expected - calls.expected * on_flex,
    )


def _seconds(model: Model, concurrency: int, speed: Speed, calls: float, prompt: int, reply: int) -> float:
    if model.embedded:
        return calls * (prompt + reply) / speed.embedded
    return (speed.latency + reply / speed.hosted) * calls / concurrency


def _paced(own: Forecast, model: Model) -> Forecast:
    """Lengthen one model's time to what its rate limits allow. The first minute's allowance goes at once."""
    rpm, tpm = model.rpm or math.inf, model.tpm or math.inf
    cases = zip(astuple(own.seconds), astuple(own.calls), astuple(own.tokens), strict=True)
    seconds = (max(busy, 60 * (max(calls / rpm, tokens / tpm) - 1)) for busy, calls, tokens in cases)
    return replace(own, seconds=Span(*seconds))
