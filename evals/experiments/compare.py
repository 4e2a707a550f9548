"""Run methods and programs on the same questions. `eval`, `compare` and `study` all score through this."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

import dspy

from manyways.answers import label_key
from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example, Question, Task
from manyways.core.twins import twin_key
from manyways.core.usage import Meter, Usage
from manyways.data.classes import check_classes
from manyways.data.loading import Dataset
from manyways.evals.comparison import (
    AUTO,
    COMPILED,
    KNN_FEW_SHOT,
    PEERS,
    PROMPT,
    SELF_CONSISTENCY,
    Comparison,
    MethodResult,
    samples_at_equal_spending,
)
from manyways.evals.evaluate import Evaluation, evaluate
from manyways.evals.experiments.peers import PeerRun, run_peer
from manyways.evals.folds import out_of_fold
from manyways.evals.table import Graders, Table
from manyways.optimizers.estimate import ANSWERS, Estimate, Estimator
from manyways.optimizers.evidence import without_restating
from manyways.optimizers.fitting.settings import MetricName
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, split
from manyways.programs.baselines.methods import METHODS, build_method, fixed_ways
from manyways.programs.file import ProgramSpec, read_spec
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.task.outputs import TRUNCATION_ADVICE
from manyways.programs.ways.prompt import NEAREST, chain_of_thought
from manyways.signatures.labels import needed_shortlist

if TYPE_CHECKING:
    from manyways.optimizers.compiled import Compiled
    from manyways.optimizers.pipeline import Pipeline

logger = logging.getLogger(__name__)

METHOD_NAMES = (*COMPILED, *METHODS, KNN_FEW_SHOT, *PEERS)
MAX_SAMPLES = 40
"""The limit on Self-Consistency's samples at equal tokens."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What to score: a program's `spec`, a user's `module`, earlier `rows`, or else the method `name`."""

    label: str
    name: str
    roles: Roles
    settings: CompileSettings = field(default_factory=CompileSettings)
    spec: ProgramSpec | None = None
    module: Any = None
    rows: Any = None
    """A path or a DataFrame."""
    prompt: str | Path | None = None
    """A prompt's file or text, which becomes a `spec` once the task is known."""
    is_baseline: bool = False

    @classmethod
    def named(cls, name: str, roles: Roles) -> Self:
        """Read the program file at `name`, or else take it as the name of a method."""
        if name in METHOD_NAMES and not Path(name).is_file():
            return cls(name, name, roles)
        if not Path(name).exists():
            raise InputError(f"{name} is neither a program file nor a method ({', '.join(METHOD_NAMES)}).")
        return cls(name, name, roles, spec=read_spec(Path(name)))

    @property
    def method(self) -> str | None:
        """The method that has to be built, if it is one."""
        return self.name if self.spec is self.module is self.rows is None else None

    @property
    def own_roles(self) -> Roles:
        """A copy of the roles, so that one program's model does not become another's default."""
        return self.roles.running(self.spec)


@dataclass
class Experiment:
    """Some entries, the test set that they are all scored on, and their results so far."""

    task: Task
    test: Dataset
    entries: list[Entry]
    metric: str = "accuracy"
    graders: Graders | None = None
    """A user's own metric."""
    dev: Sequence[Example] = ()
    """What the methods that learn are fitted on. A teacher sees these questions, or else the test set's."""
    seed: int | None = None
    """Shuffles those questions as a compile does, so that `auto` and the methods share formats and plans."""
    equal_tokens: bool = False
    """Also run Self-Consistency with the tokens of the most expensive other entry on its model."""
    max_set_up_tokens: int | None = None
    """What each optimizer may spend on the dev set, stored replies included."""
    scorers: dict[str, Callable[[], Evaluation]] = field(default_factory=dict)
    """By label, for the modules and the earlier rows. The caller runs them, as they block."""
    results: dict[str, MethodResult] = field(default_factory=dict)
    compiled: "Compiled | None" = None
    """The compile behind `auto`."""

    @property
    def for_fitting(self) -> Sequence[Example]:
        """The dev set, or else the test set, in the order in which a teacher sees it."""
        examples = self.dev or self.test.examples
        return examples if self.seed is None else split(examples, None, share=0, seed=self.seed).dev

    @property
    def finished(self) -> list[MethodResult]:
        return [self.results[entry.label] for entry in self.entries if entry.label in self.results]

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {result.label: result.evaluation for result in self.finished}

    @property
    def comparison(self) -> Comparison:
        baselines = [entry.label for entry in self.entries if entry.is_baseline]
        return Comparison.of(self.task, self.test.name, self.finished, against=baselines)

    def check(self) -> None:
        """Raise `InputError` now for what an entry would refuse later, after others have spent money."""
        for entry in self._built:
            entry.own_roles.model()
            if entry.spec:
                Program(entry.spec, entry.own_roles)
            elif entry.name in METHODS:
                fixed_ways(entry.name, self.task, entry.settings, _questions(self.test.examples))
            elif not self.dev:
                raise InputError(f"{entry.name} must be fitted on a dev set before it is tested. Give one.")
            elif entry.name in COMPILED:
                self._pipeline(entry)
            elif len({example.question.text for example in self.dev}) < 2:
                raise InputError(f"{entry.name} needs two dev questions or more. Give a larger dev set.")

    async def run(self) -> Comparison:
        """Run `auto`, then the other entries at once, then any peers. A shared request is paid for once.

        `auto` goes first because its replies have log-probabilities. The others can reuse those replies, but
        `auto` could not reuse theirs.
        """

        turn = asyncio.Lock() if self.graders else nullcontext()  # a user's metric never runs twice at once

        async def run(entry: Entry) -> None:
            async with turn:
                self.results[entry.label] = await self.run_entry(entry)

        await gather(run(entry) for entry in self.entries if entry.method == AUTO)
        await gather(run(entry) for entry in self._built if entry.method not in (AUTO, *PEERS))
        for peer in (entry for entry in self.entries if entry.method in PEERS):
            await run(peer)
        matched = [self.add_at_equal_tokens(entry.label, self.finished) for entry in self._to_match()]
        await gather(map(run, filter(None, matched)))
        return self.comparison

    async def run_entry(self, entry: Entry) -> MethodResult:
        """Set one entry up, and score it."""
        meter = Meter()
        with dspy.context(trace=None):
            program = await self.build(replace(entry, roles=replace(entry.roles, meter=meter)))
        set_up, model = meter.total, program.roles.model().name
        return MethodResult(entry.label, entry.name, model, program.spec, await self.score(program), set_up)

    async def build(self, entry: Entry) -> Program:
        """Open a program, compile one, or run a method's once-per-task steps."""
        if entry.method in COMPILED:
            meter = entry.roles.meter or Meter()
            with meter.limited(self.max_set_up_tokens):
                compiled = await self._pipeline(entry).run()
            if compiled.stopped and compiled.stopped.limit != Meter.LIMIT:
                raise compiled.stopped
            self.compiled = compiled if entry.method == AUTO else self.compiled
            entry = replace(entry, spec=compiled.spec)
        roles, settings = entry.own_roles, entry.settings
        if entry.spec:
            return Program(entry.spec, roles)
        if entry.name in METHODS:
            program = await build_method(entry.name, self.task, roles, settings, _questions(self.for_fitting))
            if needed_shortlist(self.task):
                program.become(program.spec.learning_from(await self._training_set(entry)), roles)
            return program
        if entry.name == KNN_FEW_SHOT:
            from manyways.evals.experiments.knn_few_shot import knn_few_shot

            rows, asked = await self._training_set(entry), _questions(self.test.examples)
            return await knn_few_shot(self.task, roles, settings, rows, asked)
        for auto in self.finished:
            if (auto.name, auto.model) == (AUTO, roles.model().name):
                budget = Usage(0, self.max_set_up_tokens, 0, None) if self.max_set_up_tokens else auto.set_up
                run = PeerRun(
                    self.task, roles, settings.resolved(roles), self.for_fitting, budget, self.graders
                )
                return await run_peer(entry.name, run, auto.spec.training_set if auto.spec else NO_ROWS)
        raise InputError(f"{entry.name} takes its budget from auto, so list auto too.")

    async def score(self, program: Program) -> Evaluation:
        """Answer and grade every test question."""
        examples, width = self.test.examples, program.roles.width
        table = Table.of(self.task, examples, metric=self.metric, graders=self.graders, width=width)
        result = await evaluate(out_of_fold(program), table)
        return without_restating(result, table) if program.spec.method == PROMPT else result

    def estimate(self) -> Estimate:
        """Estimate the new spending of `run`, with no call. A call that entries share counts for each."""
        each = {entry.label: self._estimate(entry) for entry in self._built}
        most = max(own.stages.get(ANSWERS, 0) for own in each.values())
        sampling = [each[entry.label] for entry in self._to_match()]
        extra_samples = [own * (most / own.calls - 1) for own in sampling if own.calls]
        return sum([*each.values(), *extra_samples], Estimate())

    def add_at_equal_tokens(self, label: str, others: Iterable[MethodResult]) -> Entry | None:
        """Add Self-Consistency again, with the tokens of the most expensive of `others` on its model.

        Returns:
            The new entry, or None if those tokens buy no vote, or just the vote that `label` already is.
        """
        own, entry = self.results[label], next(each for each in self.entries if each.label == label)
        others = [other for other in others if other.model == own.model and other is not own]
        if not others or not own.evaluation.usage.tokens:
            return None
        target = max(others, key=lambda other: other.evaluation.tokens_per_question)
        wanted = samples_at_equal_spending(target.evaluation, own.evaluation)
        if not wanted:
            logger.warning(
                "The tokens of %s buy no vote, so its baseline at that price is cot.", target.label
            )
        elif wanted > MAX_SAMPLES:
            logger.warning("Equal tokens buy %d samples, but a vote takes at most %d.", wanted, MAX_SAMPLES)
        samples = min(wanted, MAX_SAMPLES)
        if not samples or (own.spec and samples == len(own.spec.ways)):
            return None
        settings = entry.settings.model_copy(update={"samples": samples})
        self.entries.append(replace(entry, label=f"{label} x{samples}", settings=settings, is_baseline=False))
        return self.entries[-1]

    async def _training_set(self, entry: Entry) -> TrainingSet:
        """Return the dev set, embedded, without any near-duplicate of a test question."""
        rows = TrainingSet.of(self.for_fitting if self.dev else ())
        rows = rows.without({twin_key(example.question) for example in self.test.examples})
        return await rows.embedded(entry.settings.embedder, entry.own_roles, self.task)

    @property
    def _built(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.label not in self.scorers]

    def _to_match(self) -> list[Entry]:
        return [entry for entry in self.entries if self.equal_tokens and entry.method == SELF_CONSISTENCY]

    def _estimate(self, entry: Entry) -> Estimate:
        roles, asked = entry.own_roles, _questions(self.test.examples)
        if entry.spec:
            return Estimator(entry.spec.task, roles).program(entry.spec, asked)
        if entry.name in METHODS:
            options, shown = entry.settings.resolved(roles), _questions(self.for_fitting)
            return Estimator(self.task, roles).method(entry.name, options, shown, asked)
        if entry.name == KNN_FEW_SHOT:
            alike = replace(chain_of_thought(self.task), nearest=NEAREST)
            return Estimator(self.task, roles).ask([alike], asked)
        expected = self._estimate_compile(entry, self.test.examples)
        if cap := self.max_set_up_tokens:
            set_up = self._estimate_compile(entry, ())
            expected += set_up * (cap / max(set_up.with_new_share(1).tokens, cap) - 1)
        return expected

    def _estimate_compile(self, entry: Entry, test: tuple[Example, ...]) -> Estimate:
        from manyways.optimizers.dry_run import estimate_compile

        alone = replace(entry, settings=entry.settings.model_copy(update={"baselines": False}))
        expected = estimate_compile(self._pipeline(alone, test))
        # A peer spends what `auto` does, on requests of its own.
        return expected if entry.name in COMPILED else expected.with_new_share(1)

    def _pipeline(self, entry: Entry, test: tuple[Example, ...] = ()) -> "Pipeline":
        """Return an entry's compile, which for a peer is that of `auto`. Only a fit imports Optuna."""
        from manyways.optimizers.configuration import configure

        method, parts = entry.name if entry.name in COMPILED else AUTO, Split(tuple(self.for_fitting), test)
        return configure(
            self.task, entry.own_roles, entry.settings, parts, method=method, graders=self.graders
        )


def dev_for_auto(task: Task, dev: Dataset, test: Dataset) -> list[Example]:
    """Check the classes as a compile does, and return the dev questions that are not in the test set."""
    check_classes(task, dev, test)
    kept = set(map(id, split(dev.examples, test.examples, share=0, seed=0).dev))
    return [example for example in dev.examples if id(example) in kept]


def with_dev_labels(test: Dataset, dev: Dataset | None) -> Dataset:
    """Add the classes that only the dev set has, since a small test set may lack some."""
    if not dev:
        return test
    known = set(map(label_key, dev.labels))
    return replace(test, labels=(*dev.labels, *(x for x in test.labels if label_key(x) not in known)))


def metric_for(entries: Sequence[Entry], task: Task, asked: str | None) -> str:
    """Return the metric that was asked for, or else the one that the first program was compiled for."""
    known = get_args(MetricName)
    if asked not in (None, *known):
        raise InputError(f"{option('metric')} takes {', '.join(known)}, not {asked!r}.")
    if asked == "macro-f1" and not task.has_classes:
        raise InputError(
            f"Macro-F1 needs classes, and these answers are of the type {task.answer_type}. Drop "
            f"{option('metric')}."
        )
    wanted = asked or next((entry.spec.metric for entry in entries if entry.spec), "")
    return wanted if wanted in known else "accuracy"


def check_fitted_models(name: str, spec: ProgramSpec, roles: Roles) -> None:
    """Refuse to compare a program whose models have changed since its compile, unless the user chose one.

    If an alias now names a worse model, the old program and the new one get worse together, and tie.
    """
    if roles.solver or not spec.model:
        return
    roles = roles.running(spec)
    used = {spec.model: roles.model()}
    used |= {way.model: roles.model(named=way.model) for way in spec.ways_in_use if way.model}
    if spec.policy.uses_judge and spec.judge.model and not roles.judge:
        used[spec.judge.model] = roles.model("judge", named=spec.judge.model)
    for alias, model in used.items():
        then = spec.resolved.get(alias) or (model.resolved if model.name == alias else (alias,))
        if then != model.resolved:
            raise InputError(
                f"{name} was fitted for {', '.join(then)} and would run on {', '.join(model.resolved)}, so "
                "the comparison would hide what that change did. Give the earlier model its name back, "
                f"{alias}, and the new one another. Or, to compare both on one model, name it with "
                f"{option('model')}."
            )


def truncation_note(label: str, result: Evaluation) -> str:
    """Say how many of an entry's replies were cut off, or nothing if none was."""
    truncated, replies = result.replies["truncated"], result.replies.total()
    return f"{truncated:,} of {replies:,} replies of {label} {TRUNCATION_ADVICE}" if truncated else ""


def _questions(examples: Sequence[Example]) -> list[Question]:
    return [example.question for example in examples]
