"""How long a job's prompts and replies will be, from real replies where there are any."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from manyways.core.task import Question, Task
from manyways.models.engine import Model
from manyways.optimizers.forecast.workload import DIRECT_LENGTH, Workload
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.solver import Solver

BYTES_PER_TOKEN = 4
CHAIN_OF_THOUGHT_TOKENS = 250.0
LOOKED_UP = 32
"""How many questions are looked up in the store, for each way."""

_THOUGHTS = 1000
_THOUGHTS_BY_EFFORT = {"minimal": 50, "low": 400, "high": 3000, "xhigh": 6000, "max": 6000}
_FEWEST_REPLIES = 4
_LONGEST_VERDICT = 4


def with_stored(
    loads: Sequence[Workload], task: Task, questions: Sequence[Question], roles: Roles
) -> list[Workload]:
    """Look up each way's requests for a sample of its questions, and note what the store holds."""
    has_replies = functools.cache(lambda name: bool(roles.engine.reply_lengths(roles.model(named=name))))

    def looked_up(load: Workload) -> Workload:
        way, asked = load.way, load.asked or questions
        if not (way and asked and load.calls.expected and has_replies(load.named)):
            return load
        model, solver = roles.model(named=load.named), Solver(task, way, roles)
        sample = asked[:: math.ceil(len(asked) / LOOKED_UP)]
        replies = (roles.engine.stored(model, solver.request_for(way, question)) for question in sample)
        usages = tuple(reply.usage for reply in replies if reply)
        return replace(
            load, stored=(len(load.asked) or load.most) * len(usages) / len(sample), measured=usages
        )

    return [looked_up(load) for load in loads]


@dataclass(frozen=True, slots=True)
class ReplyLength:
    """The tokens of one model's usual chain of thought."""

    text: float
    thoughts: float | None
    """At the model's default effort. None until replies have been seen."""
    basis: str

    @classmethod
    def of(cls, model: Model, loads: Sequence[Workload], latest: Sequence[int], assumed: float) -> Self:
        """Go by this job's own replies, else by the model's `latest` stored ones, else by `assumed`."""
        plain = [load for load in loads if not (load.way and load.way.effort)]
        seen = [(usage.completion_tokens, load.length) for load in plain for usage in load.measured]
        own = [(tokens, length) for tokens, length in seen if length >= 1]
        bare = [tokens for tokens, length in seen if length <= DIRECT_LENGTH]
        others = [(tokens, 1.0) for tokens in latest if tokens > _LONGEST_VERDICT]
        for replies, source in ((own, "replies to these questions"), (others, "stored replies")):
            if len(replies) >= _FEWEST_REPLIES:
                mean, length = (fmean(column) for column in zip(*replies, strict=True))
                # Providers count thoughts among a reply's tokens. A bare answer is thoughts and little else.
                unexplained = model.thinks() * max(0.0, mean - length * CHAIN_OF_THOUGHT_TOKENS)
                thoughts = min(mean, fmean(bare)) if bare else unexplained
                basis = f"{mean:,.0f} tokens a reply, the mean of {len(replies):,} {source}"
                return cls((mean - thoughts) / length, thoughts, basis)
        thinking = f", and {_THOUGHTS:,} of thinking in every call" if model.thinks() else ""
        return cls(assumed, None, f"assumed {assumed:,.0f} tokens a chain of thought{thinking}")

    def reply(self, load: Workload, model: Model) -> float:
        """Estimate the tokens of a reply, thoughts included, in a workload that has none measured."""
        effort = load.way.effort if load.way else None
        if effort is None and self.thoughts is not None:
            thoughts = self.thoughts
        else:
            thoughts = model.thinks(effort) * _THOUGHTS_BY_EFFORT.get(effort or "", _THOUGHTS)
        # What a teacher writes does not grow with the answers.
        return thoughts + load.length * (CHAIN_OF_THOUGHT_TOKENS if load.role == "teacher" else self.text)
