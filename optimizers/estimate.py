"""Estimate what a job will spend, with no model call: counted calls times measured lengths.

The estimate only informs the user. It steers nothing, and the engine enforces the budget.
"""

import heapq
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from statistics import fmean
from typing import Any, Self, TypeVar

from manyways.core.chat import ChatRequest, Reply
from manyways.core.display import money
from manyways.core.errors import CapReached
from manyways.core.task import Question, Task
from manyways.core.usage import Usage, total
from manyways.models import embeddings
from manyways.models.engine import Model
from manyways.programs.baselines.methods import build_method
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.embedder import DEFAULT_EMBEDDER, hosted_model
from manyways.programs.learning.features import parts_to_embed, text_of
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.options import WayOptions
from manyways.programs.policies.base import Batch, Responses
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way
from manyways.programs.ways.hints import expected_length
from manyways.programs.ways.prompt import NEAREST_DEMOS, OneCall, chain_of_thought, planned

T = TypeVar("T")

SET_UP, ANSWERS, DEV, TEST = "set-up", "answers", "dev questions", "test questions"
BYTES_PER_TOKEN = 4
REPLY_TOKENS = 250
"""The assumed length of a chain of thought, until the store holds replies of the model."""

_THINKING_TOKENS = {"minimal": 50, "low": 400, "high": 3000, "xhigh": 6000, "max": 6000}
_USUAL_THINKING_TOKENS = 1000
_RELATIVE_LENGTH = {"direct": 0.05, NEAREST_DEMOS: 0.05, "terse": 0.35}
_PLAN_LENGTH = 2.0
_TEACHER_PROMPT_TOKENS = 500
_LOOKED_UP = 64
"""How many questions are looked up in the store, for each way."""
_FITTED_CALLS = 1.5
"""The calls that a fitted program usually makes on a question."""
_LATER_SHARE = 1 / 8
"""How often a policy that was never measured asks a way beyond its first batch."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A job's expected new spending. Estimates can be added, and multiplied by a number."""

    stages: Mapping[str, float] = field(default_factory=dict)
    """Calls, by what they are for."""
    tokens: float = 0.0
    cost: float | None = 0.0
    """Dollars. None when a model has no price."""
    stored_calls: float = 0.0
    """The further calls that the store is expected to answer, for free."""
    assumptions: tuple[str, ...] = ()
    """What the reply lengths rest on."""

    @property
    def calls(self) -> float:
        return sum(self.stages.values())

    @property
    def new_share(self) -> float:
        """The share of the job's calls that are not stored yet."""
        return self.calls / (self.calls + self.stored_calls) if self.calls else 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        stages = Counter(self.stages)
        stages.update(other.stages)
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        stored, assumptions = self.stored_calls + other.stored_calls, self.assumptions + other.assumptions
        return Estimate(stages, self.tokens + other.tokens, cost, stored, tuple(dict.fromkeys(assumptions)))

    def __mul__(self, factor: float) -> "Estimate":
        stages = {name: calls * factor for name, calls in self.stages.items()}
        cost = self.cost and self.cost * factor
        return Estimate(stages, self.tokens * factor, cost, self.stored_calls * factor, self.assumptions)

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", {money(self.cost)}"
        return f"{self.calls:,.0f} calls, {self.tokens:,.0f} tokens{cost}"

    def named(self, stage: str) -> "Estimate":
        """Return the same estimate with all its calls in one stage."""
        return replace(self, stages={stage: self.calls})

    def with_new_share(self, share: float) -> "Estimate":
        """Return the estimate if only `share` of all its calls are new, and the store answers the rest."""
        every_call = self.calls + self.stored_calls
        scaled = self * (share / self.new_share) if self.calls else self
        return replace(scaled, stored_calls=every_call - scaled.calls)


@dataclass(frozen=True, slots=True)
class _Sample:
    """A few of a job's questions, with the number and the mean tokens of all of them."""

    questions: Sequence[Question]
    count: int
    tokens: float

    @classmethod
    def of(cls, task: Task, questions: Iterable[Question]) -> Self:
        """Read the questions once and keep only the sample, since a file may hold millions."""
        sizes = []

        def rank(question: Question) -> int:
            sizes.append(len(text := whole_text(task, question).encode(errors="replace")))
            return zlib.crc32(text)

        kept = heapq.nsmallest(_LOOKED_UP, iter(questions), key=rank)
        return cls(kept, len(sizes), fmean(sizes or [0]) / BYTES_PER_TOKEN)


class _StoredRoles(Roles):
    """Roles that answer from the store, and never call a model."""

    async def complete(self, model: Model, request: ChatRequest) -> Reply:
        if not (reply := self.engine.reply_lengths(model, 1) and self.engine.stored(model, request)):
            raise CapReached("The reply is not stored.")
        return reply


@dataclass(frozen=True, slots=True)
class Estimator:
    """Estimates the jobs of one task on one set of models."""

    task: Task
    roles: Roles
    measured: Mapping[str, Sequence[Usage]] = field(default_factory=dict)
    """By the name of a way, what its replies so far took. A running compile gives its table's cells."""
    recorded_tokens: float | None = None
    """The mean tokens of a call to the main model, as a program file records them."""
    training_set: TrainingSet = NO_ROWS
    """A program's own. Without it, the requests of a prompt that learns are not known, nor found stored."""

    def from_store(self, steps: Callable[[Roles], Coroutine[Any, Any, T]]) -> T | None:
        """Return what a method's once-per-task steps give if all their replies are stored, and else None."""
        given = {each.name: getattr(self.roles, each.name) for each in fields(self.roles)}
        try:
            return self.roles.engine.run(steps(_StoredRoles(**given)))
        except CapReached:
            return None

    def ask(self, ways: Sequence[Way], questions: Iterable[Question], share: float = 1.0) -> Estimate:
        """Estimate asking each way `share` of the questions."""
        return self._ask(ways, _Sample.of(self.task, questions), share)

    def write(self, ways: int) -> Estimate:
        """Estimate the teacher's calls for one source of ways: one to begin, and one for each way."""
        model = self.roles.model("teacher")
        reply, basis = self._reply_tokens(model)
        return _priced(model, 1 + ways, _TEACHER_PROMPT_TOKENS + REPLY_TOKENS, reply, basis).named(SET_UP)

    def rate(self, judge: JudgeSpec, questions: Iterable[Question], ratings: float) -> Estimate:
        """Estimate the judge's calls. Under the paper's prompts, a 1-10 score is explained first."""
        model = self.roles.model("judge", named=judge.model)
        explains = judge.scale == "one_to_ten" and judge.prompts != "compact"
        reply, basis = self._reply_tokens(model, 0.6 if explains else 0.01)
        prompt = _Sample.of(self.task, questions).tokens + 1.5 * REPLY_TOKENS
        return _priced(model, ratings, prompt, reply, basis)

    def embed(self, embedder: str | None, questions: Iterable[Question]) -> Estimate:
        """Estimate embedding the questions in batches, which is free unless the embedder is hosted."""
        return self._embed(embedder, _Sample.of(self.task, questions))

    def _embed(self, embedder: str | None, sample: _Sample) -> Estimate:
        if embedder is None or embedder == DEFAULT_EMBEDDER:
            return Estimate()
        model = hosted_model(embedder, self.roles)
        texts = [parts_to_embed(text_of(question))[0] for question in sample.questions]
        stored = fmean(
            [bool(self.roles.engine.stored(model, embeddings.request([text]))) for text in texts] or [1]
        )
        tokens = (1 - stored) * sample.count * sample.tokens
        calls = math.ceil((1 - stored) * sample.count / embeddings.BATCH)
        return Estimate({"embeddings": calls} if calls else {}, tokens, model.price(round(tokens), 0))

    def program(self, spec: ProgramSpec, questions: Iterable[Question]) -> Estimate:
        """Estimate running a program, by the calls and tokens that its compile measured, if it did."""
        sample, opening = _Sample.of(self.task, questions), spec.policy.step(Responses())
        first = [way for way in spec.ways_in_use if isinstance(opening, Batch) and way.name in opening.ask]
        later = [way for way in spec.ways_in_use if way not in first]
        further = _LATER_SHARE * sum(way.calls for way in later) + len(first) * spec.policy.uses_judge
        on_dev = [point for point in spec.front if point.policy == spec.policy and point.tokens]
        estimator = replace(self, training_set=spec.training_set)
        means = spec.evidence.methods[0] if spec.evidence else next(iter(on_dev), None)
        embedding = sum(way.learns for way in first) if spec.training_set.hosted else 0
        if means and (calls := means.calls - embedding) > 0:
            further = max(0.0, calls - sum(way.calls for way in first))
            estimator = replace(estimator, recorded_tokens=means.tokens / calls)
        certain = estimator._ask(first, sample)
        new_share = certain.new_share if certain.calls or certain.stored_calls else 1.0  # after a free way
        certain += self._embed(spec.training_set.embedder, sample) if embedding else Estimate()
        return certain + estimator._among(later or first, sample, further).with_new_share(new_share)

    def method(
        self, name: str, options: WayOptions, seen: Sequence[Question], questions: Sequence[Question]
    ) -> Estimate:
        """Estimate building a method that needs no labels on the questions `seen`, and then running it."""
        built = self.from_store(lambda roles: build_method(name, self.task, roles, options, seen))
        if built:
            return self.program(built.spec, questions)
        cot, sample = options.with_max_tokens(chain_of_thought(self.task)), _Sample.of(self.task, questions)
        if name != "format-adapter":
            plan = options.with_max_tokens(planned(self.task, {}, name="plan", depth=0))
            return self.write(1 + options.max_depth if name == "auto-evolve" else 2) + self._ask(
                [plan], sample
            )
        formats = len(options.fixed_formats) or max(options.formats, 1)
        selecting = self._among([cot], _Sample.of(self.task, seen), formats)
        selecting += self.rate(JudgeSpec(prompts=options.prompts), seen, selecting.calls)
        # Equation 5 keeps about three formats.
        return self.write(formats) + selecting.named(DEV) + self._among([cot], sample, min(formats, 3))

    def search(
        self,
        ways: Sequence[Way],
        dev: Sequence[Question],
        test: Sequence[Question],
        *,
        share: float,
        ratings: Estimate = Estimate(),
        baselines: Sequence[Way] = (),
    ) -> Estimate:
        """Estimate racing ways on the dev questions, and testing the program that is fitted to them.

        Calls that cannot be looked up are assumed to be stored as often as those of the race and baselines.

        Args:
            ways: All that will race. For one that is not written yet, give any way like it.
            share: The share of the table's cells that the race fills.
            ratings: The judge's calls during the race.
            baselines: The ways that are asked every test question besides the program.
        """
        race, tested = self.ask(ways, dev, share), self.ask(baselines, test)
        program = self._among(ways, _Sample.of(self.task, test), _FITTED_CALLS if len(ways) > 2 else 1)
        tested += program.with_new_share(max(race.new_share, tested.new_share))
        return (race + ratings.with_new_share(race.new_share)).named(DEV) + tested.named(TEST)

    def _ask(self, ways: Sequence[Way], sample: _Sample, share: float = 1.0) -> Estimate:
        """Pool the stored replies of each model's ways, since a race asks some of them more than others.

        A way whose requests are not known is assumed to be stored as often as the others.
        """
        pools: dict[tuple[str | None, str | None], Estimate] = defaultdict(Estimate)
        stored: dict[tuple[str | None, str | None], float] = defaultdict(float)
        known: dict[tuple[str | None, str | None], float] = defaultdict(float)
        for way in ways:
            usages, rung = self._stored(way, sample), (way.model, way.effort)
            pools[rung] += (asked := self._call(way, sample, usages) * (share * sample.count))
            stored[rung] += len(usages) * sample.count / max(1, len(sample.questions))
            known[rung] += asked.calls * self._knows_requests(way)
        new = {rung: max(0.0, 1 - stored[rung] / calls) if calls else 1.0 for rung, calls in known.items()}
        return sum((pool.with_new_share(new[rung]) for rung, pool in pools.items() if pool.calls), Estimate())

    def _among(self, ways: Sequence[Way], sample: _Sample, calls: float) -> Estimate:
        """Estimate `calls` new calls a question, spread evenly over the ways."""
        once = sum((self._call(way, sample, self._stored(way, sample)) for way in ways), Estimate())
        return once * (calls * sample.count / (once.calls or 1))

    def _knows_requests(self, way: Way) -> bool:
        """Return whether a way's requests can be written with no call, which a hosted embedder would take."""
        rows = self.training_set
        return not way.learns or (bool(rows.rows) and not rows.hosted)

    def _stored(self, way: Way, sample: _Sample) -> list[Usage]:
        engine, model = self.roles.engine, self.roles.model(named=way.model)
        if not (isinstance(way, OneCall) and self._knows_requests(way) and engine.reply_lengths(model, 1)):
            return []
        bound = way.bind(self.task, self.roles, self.training_set)
        replies = (engine.stored(model, bound.request(question)) for question in sample.questions)
        return [reply.usage for reply in replies if reply]

    def _call(self, way: Way, sample: _Sample, stored: Sequence[Usage]) -> Estimate:
        """Estimate asking a way one question, by the best evidence that there is of its calls."""
        model = self.roles.model(named=way.model)
        if usages := [usage for usage in stored or self.measured.get(way.name, ()) if usage.tokens]:
            spent = total(usages)
            prompt, reply = spent.prompt_tokens / spent.calls, spent.completion_tokens / spent.calls
            basis = "lengths of its replies to these questions"
            return _priced(model, spent.calls / len(usages), prompt, reply, basis)
        if not isinstance(way, OneCall):
            return self._call(chain_of_thought(self.task), sample, ()) * way.calls
        prompt = sample.tokens + len(way.fixed_text.encode()) / BYTES_PER_TOKEN
        demo = sample.tokens * BYTES_PER_TOKEN
        prompt += (
            expected_length(self.task, demo, demos=way.nearest, shortlist=way.shortlist) / BYTES_PER_TOKEN
        )
        if self.recorded_tokens and not way.model:
            prompt = min(prompt, self.recorded_tokens - 1)
            return _priced(model, 1, prompt, self.recorded_tokens - prompt, "lengths from the program file")
        length = _RELATIVE_LENGTH.get(way.name, 1.0) if way.depth is None else _PLAN_LENGTH
        reply, basis = self._reply_tokens(model, length, way.effort)
        return _priced(model, 1, prompt, min(reply, way.max_tokens or reply), basis)

    def _reply_tokens(self, model: Model, length: float = 1, effort: str | None = None) -> tuple[float, str]:
        """Return the tokens of a reply that is `length` chains of thought long, and what they rest on."""
        thinking = model.thinks(effort) * _THINKING_TOKENS.get(effort or "", _USUAL_THINKING_TOKENS)
        # A judge's verdict, of a few tokens, says nothing of an answer's length.
        latest = [tokens for tokens in self.roles.engine.reply_lengths(model) if tokens > 4]
        if len(latest) < 4:
            extra = f", and {thinking:,} of thinking in every call" if thinking else ""
            return thinking + length * REPLY_TOKENS, f"assumed {REPLY_TOKENS} tokens a reply{extra}"
        mean = fmean(latest)
        text = min(mean, REPLY_TOKENS) if model.thinks() else mean  # providers count thinking in a reply
        basis = f"{mean:,.0f} tokens a reply, the mean of {len(latest):,} stored replies"
        return (thinking if effort else mean - text) + length * text, basis


def _priced(model: Model, calls: float, prompt: float, reply: float, basis: str) -> Estimate:
    price = model.price(round(prompt), round(reply))
    return Estimate({ANSWERS: 1}, prompt + reply, price, assumptions=(f"{model.name}: {basis}",)) * calls
