"""Compare methods, programs and models on the same questions, with paired tests."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

import dspy

from manyways.answers import label_key
from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Meter
from manyways.data.loading import Dataset
from manyways.evals.comparison import (
    AUTO,
    SELF_CONSISTENCY,
    Comparison,
    MethodResult,
    samples_at_equal_spending,
)
from manyways.evals.evaluate import evaluate
from manyways.evals.experiments import peers
from manyways.evals.table import Table
from manyways.optimizers.estimate import ANSWERS, Estimate, Estimator
from manyways.optimizers.fitting.settings import MetricName
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, split
from manyways.programs.baselines.methods import METHODS, build_method, fixed_ways
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.file import ProgramSpec, read_spec
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program

if TYPE_CHECKING:
    from manyways.optimizers.pipeline import Compiled, Pipeline

logger = logging.getLogger(__name__)

METHOD_NAMES = (AUTO, *METHODS, *peers.PEERS)
MOST_SAMPLES = 40


@dataclass(frozen=True, slots=True)
class MethodConfig:
    """What to run: `spec` if there is one, and else the method called `name`, which may be `auto`."""

    label: str
    name: str
    roles: Roles
    settings: CompileSettings = field(default_factory=CompileSettings)
    spec: ProgramSpec | None = None

    @classmethod
    def named(cls, name: str, roles: Roles, settings: CompileSettings | None = None) -> Self:
        """Read the program file at `name`, or else take it for the name of a method."""
        is_method = name in METHOD_NAMES and not Path(name).is_file()
        if not (is_method or Path(name).exists()):
            raise InputError(f"{name} is neither a program file nor a method ({', '.join(METHOD_NAMES)}).")
        return cls(
            name, name, roles, settings or CompileSettings(), None if is_method else read_spec(Path(name))
        )

    @property
    def is_auto(self) -> bool:
        return self.name == AUTO and self.spec is None

    @property
    def is_peer(self) -> bool:
        return self.name in peers.PEERS and self.spec is None

    def own_roles(self) -> Roles:
        """Return a copy of the roles, so that one program's model does not become another's default."""
        return self.roles.running(self.spec)


@dataclass(frozen=True, slots=True, kw_only=True)
class CompiledResult(MethodResult):
    """The result of `auto`, with the compile behind it."""

    compiled: "Compiled"


async def compare(
    configs: Sequence[MethodConfig],
    task: Task,
    examples: Sequence[Example],
    *,
    data: str,
    dev: Sequence[Example] = (),
    equal_tokens: bool = False,
) -> Comparison:
    """Run `auto`, then the other methods at once, then any peers. A shared request is paid for once.

    The replies of `auto` have log-probabilities, so they serve the others, while theirs would not serve it.

    Args:
        data: The name of `examples`.
        dev: What `auto` is fitted on, and what the steps that run once per task look at. Without it those
            steps look at `examples`, which they get with no answers.
        equal_tokens: Add Self-Consistency with the tokens of the most expensive other entry on each model.
    """
    check_configs(configs, task, examples, dev)
    fitted = next((config for config in configs if config.is_auto), None)
    if fitted:  # all take the order that auto needs, so that they share its formats and plans
        dev = split(dev, examples, share=0, seed=fitted.settings.seed).dev

    done: dict[str, MethodResult] = {}

    async def run(config: MethodConfig) -> MethodResult:
        done[config.label] = await run_method(config, task, examples, dev, done.values())
        return done[config.label]

    with dspy.context(trace=None):
        await gather(run(config) for config in configs if config.is_auto)
        await gather(run(config) for config in configs if not (config.is_auto or config.is_peer))
        entries = [done.get(config.label) or await run(config) for config in configs]
        if equal_tokens:
            pairs = zip(configs, entries, strict=True)
            matched = [_at_equal_tokens(*pair, entries) for pair in pairs if _is_sampling(pair[0])]
            entries += await gather(map(run, filter(None, matched)))
    return Comparison.of(task, data, entries)


async def run_method(
    config: MethodConfig,
    task: Task,
    examples: Sequence[Example],
    dev: Sequence[Example],
    earlier: Iterable[MethodResult] = (),
) -> MethodResult:
    """Set one method up on `dev`, in the order given, and evaluate it on `examples`.

    A peer may spend what `auto` did on the same model, which it finds among the `earlier` results.
    """
    meter = Meter()
    config = replace(config, roles=replace(config.roles, meter=meter))
    compiled = await _compile(config, task, dev) if config.is_auto else None
    if compiled:
        config = replace(config, spec=compiled.spec)
    reasoner = await (
        _build_peer(config, task, dev, earlier) if config.is_peer else build(config, task, examples, dev)
    )
    set_up, spec = meter.total, reasoner.spec if isinstance(reasoner, Program) else None
    table = Table.of(task, examples, metric=config.settings.metric, width=reasoner.roles.width)
    evaluation = await evaluate(reasoner, table)
    model = reasoner.roles.model().name
    result = (config.label, config.name, model, spec, evaluation, set_up)
    return CompiledResult(*result, compiled=compiled) if compiled else MethodResult(*result)


def without_twins(dev: Sequence[Example], scored: Sequence[Example]) -> tuple[Example, ...]:
    """Return the dev questions, in their order, less those that repeat one that is scored."""
    kept = set(map(id, split(dev, scored, share=0, seed=0).dev))
    return tuple(example for example in dev if id(example) in kept)


def with_dev_labels(dataset: Dataset, dev: Dataset | None) -> Dataset:
    """Add the classes that only the dev set has, since a few scored questions may lack some."""
    if not dev:
        return dataset
    known = set(map(label_key, dev.labels))
    return replace(dataset, labels=(*dev.labels, *(x for x in dataset.labels if label_key(x) not in known)))


def metric_for(configs: Sequence[MethodConfig], task: Task, asked: str | None) -> MetricName:
    """Return the metric that was asked for, or else the one that the first program was compiled for."""
    known: tuple[MetricName, ...] = get_args(MetricName)
    if asked not in (None, *known):
        raise InputError(f"{option('metric')} takes {', '.join(known)}, not {asked!r}.")
    if asked == "macro-f1" and not task.has_classes:
        raise InputError(
            f"Macro-F1 needs classes, and these answers are of the type {task.answer_type}. Drop "
            f"{option('metric')}."
        )
    compiled_for = [config.spec.metric for config in configs if config.spec]
    wanted = [asked] if asked else compiled_for[:1]
    for metric in known:
        if metric in wanted:
            return metric
    return "accuracy"


def check_configs(
    configs: Sequence[MethodConfig], task: Task, examples: Sequence[Example], dev: Sequence[Example]
) -> None:
    """Raise `InputError` now for what a method would refuse later, when others have spent calls."""
    labels = [config.label for config in configs]
    if not labels or len(set(labels)) < len(labels):
        raise InputError("A comparison needs one entry or more, each with a label of its own.")
    for config in configs:
        config.own_roles().model()
        if config.spec:
            Program(config.spec, config.own_roles())
        elif config.name in METHODS:
            fixed_ways(config.name, task, config.settings, _questions(examples))
        elif not dev:
            raise InputError(
                f"{config.name} must be fitted on other questions than it is scored on. Give a dev set."
            )
        elif config.is_peer:
            peers.check_dev(config.name, dev)
        else:
            _pipeline(task, config.own_roles(), config.settings, dev)


def check_comparable(configs: Sequence[MethodConfig]) -> None:
    """Refuse to compare programs that would run on other models than they were fitted for, unasked."""
    for config in configs:
        if config.spec:
            check_fitted_models(config.name, config.spec, config.roles)


def check_fitted_models(name: str, spec: ProgramSpec, roles: Roles) -> None:
    """Refuse a program whose models have changed since its compile, unless the user chose its solver.

    If an alias now names a worse model, the old program and the new get worse together, and tie.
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


def estimate(
    configs: Sequence[MethodConfig],
    task: Task,
    examples: Sequence[Example],
    *,
    dev: Sequence[Example] = (),
    equal_tokens: bool = False,
) -> Estimate:
    """Estimate the new spending of `compare`, with no call. A call that methods share counts for each."""
    check_configs(configs, task, examples, dev)
    if fitted := next((config for config in configs if config.is_auto), None):
        dev = split(dev, examples, share=0, seed=fitted.settings.seed).dev
    each = [_estimate_method(config, task, examples, dev) for config in configs]
    most = max(own.stages.get(ANSWERS, 0) for own in each)
    matched = [
        own * (most / own.calls - 1)
        for config, own in zip(configs, each, strict=True)
        if equal_tokens and _is_sampling(config) and own.calls
    ]
    return sum([*each, *matched], Estimate())


def _estimate_method(
    config: MethodConfig, task: Task, examples: Sequence[Example], dev: Sequence[Example]
) -> Estimate:
    roles, settings, asked = config.own_roles(), config.settings, _questions(examples)
    if config.spec:
        return Estimator(config.spec.task, roles).program(config.spec, asked)
    if config.name in METHODS:
        seen = _questions(dev or examples)
        return Estimator(task, roles).method(config.name, settings.resolved(roles), seen, asked)
    from manyways.optimizers.dry_run import estimate_compile

    alone = settings.model_copy(update={"baselines": False})
    expected = estimate_compile(_pipeline(task, roles, alone, dev, examples))
    # A peer spends what `auto` does, on requests of its own.
    return expected.with_new_share(1) if config.is_peer else expected


async def build(
    config: MethodConfig, task: Task, examples: Sequence[Example], dev: Sequence[Example] = ()
) -> Program:
    """Open the program, or run the method's steps that come once per task."""
    roles, settings = config.own_roles(), config.settings
    if config.spec:
        return Program(config.spec, roles)
    return await build_method(config.name, task, roles, settings, _questions(dev or examples))


async def _compile(config: MethodConfig, task: Task, dev: Sequence[Example]) -> "Compiled":
    compiled = await _pipeline(task, config.own_roles(), config.settings, dev).run()
    if compiled.stopped:
        raise compiled.stopped
    return compiled


async def _build_peer(
    config: MethodConfig, task: Task, dev: Sequence[Example], earlier: Iterable[MethodResult]
) -> Program:
    roles = config.own_roles()
    budgets = [each.set_up for each in earlier if (each.name, each.model) == (AUTO, roles.model().name)]
    if not budgets:
        raise InputError(f"{config.name} may spend what auto does, so list auto before it.")
    run = peers.PeerRun(task, roles, config.settings.resolved(roles), dev, budgets[0])
    return await peers.build(config.name, run)


def _questions(examples: Sequence[Example]) -> list[Question]:
    return [example.question for example in examples]


def _is_sampling(config: MethodConfig) -> bool:
    return config.name == SELF_CONSISTENCY and config.spec is None


def _at_equal_tokens(
    config: MethodConfig, own: MethodResult, entries: Sequence[MethodResult]
) -> MethodConfig | None:
    """Configure Self-Consistency with the tokens of its costliest rival, or None if no vote is to add."""
    rivals = [entry for entry in entries if entry.model == own.model and entry is not own]
    if not rivals or not own.evaluation.usage.tokens:
        return None
    dearest = max(rivals, key=lambda entry: entry.evaluation.tokens_per_question)
    if not (wanted := samples_at_equal_spending(dearest.evaluation, own.evaluation)):
        logger.warning(
            "The tokens of %s buy fewer than the %d samples of a vote, so its rival at that price is cot.",
            dearest.label,
            FEWEST_SAMPLES,
        )
        return None
    if wanted > MOST_SAMPLES:
        logger.warning(
            "The tokens of %s would buy %d samples of Self-Consistency, but it takes at most %d.",
            dearest.label,
            wanted,
            MOST_SAMPLES,
        )
    samples = min(wanted, MOST_SAMPLES)
    if own.spec and samples == len(own.spec.ways):
        return None
    settings = config.settings.model_copy(update={"samples": samples})
    return replace(config, label=f"{config.label} x{samples}", settings=settings)


def _pipeline(
    task: Task, roles: Roles, settings: CompileSettings, dev: Sequence[Example], test: Sequence[Example] = ()
) -> "Pipeline":
    """Return the pipeline of `auto`. It is imported here, since only a fit needs Optuna and NumPy."""
    from manyways.optimizers.configuration import configure

    return configure(task, roles, settings, Split(tuple(dev), tuple(test)))
