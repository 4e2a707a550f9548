"""What `evaluate` and `compare` share: from the things that a user gives to the entries of an experiment."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import dspy

from manyways.api.earlier_rows import earlier_evaluation, holds_rows
from manyways.api.metric import Metric, MetricGraders, checked_metric
from manyways.api.modules.evaluating import Grading, ModuleGrading, evaluate_module
from manyways.api.modules.student import Student, programs_in
from manyways.api.prompts import is_prompt, own_prompt, prompt_file, read_prompt
from manyways.api.tasks import ExampleReader, adopted
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.usage import Caps, Usage
from manyways.data.classes import check_classes, warn_of_unknown_labels
from manyways.data.label_lists import label_files
from manyways.data.options import DataOptions
from manyways.evals.comparison import FITTED, PROMPT
from manyways.evals.experiments.compare import (
    Entry,
    Experiment,
    check_fitted_models,
    dev_for_auto,
    metric_for,
    with_dev_labels,
)
from manyways.models.opening import open_engine
from manyways.optimizers.shown import seen_by
from manyways.optimizers.split import split
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program

logger = logging.getLogger(__name__)

_TEST_SHARE = 0.5
"""The share of the examples that is scored when a method must be fitted and no dev set is given."""


@contextmanager
def open_job(
    given: Iterable[object],
    config: str | Path | None,
    concurrency: int | None,
    caps: Caps,
    store: bool,
    seed: int,
) -> Iterator[Roles]:
    """Use the engine of the first program that is given, unless the options call for a new one."""
    programs = (program for each in given if isinstance(each, dspy.Module) for program in programs_in(each))
    engine = next((program.roles.engine for program in programs), None)
    with ExitStack() as stack:
        if not engine or config or concurrency or seed or caps != Caps() or not store:
            config = config or (engine.config if engine else None)
            engine = stack.enter_context(open_engine(config, concurrency, caps, store, seed))
        yield Roles(engine)


def spent_since(before: Usage, roles: Roles) -> dict[str, float | None]:
    after = roles.engine.spent
    cost = None if after.cost is None or before.cost is None else after.cost - before.cost
    return {"calls": after.calls - before.calls, "tokens": after.tokens - before.tokens, "cost": cost}


def entry_of(given: Any, roles: Roles) -> Entry:
    """Describe what to score. A loaded program keeps its models, unless the caller names others."""
    if isinstance(given, str | Path) and is_prompt(given):
        name = str(prompt_file(given) or "your prompt")
        return Entry(name, name, replace(roles, default=read_prompt(given).model), prompt=given)
    if holds_rows(given):
        name = str(given) if isinstance(given, str | Path) else "the earlier table"
        return Entry(name, name, roles, rows=given)
    if isinstance(given, str | Path):
        return Entry.named(str(given), roles)
    if isinstance(given, Program):
        spec = given.spec.model_copy(update={"task": given.task})  # with the user's own signature
        return Entry("program", "program", _with_models_of(given, roles), spec=spec)
    if isinstance(given, dspy.Module):
        return Entry("module", type(given).__name__, roles, module=given)
    raise InputError(
        f"A {type(given).__name__} cannot be scored. Give a program, its file, the name of a method, or a "
        "dspy.Module: an instance, not its class."
    )


def own_model(entry: Entry) -> Roles | None:
    """Return the roles that put another entry on the model that this one brings, if it brings any."""
    if entry.spec:
        entry.own_roles.model()  # refuses a name that now leads to another host
        return replace(entry.roles, default=entry.spec.model)
    if entry.module is None:
        return entry.roles if entry.prompt and entry.roles.default else None
    if programs := programs_in(entry.module):
        return replace(_with_models_of(programs[0], entry.roles), default=programs[0].spec.model)
    lm = next((each.lm for each in entry.module.predictors() if each.lm), None)
    solver = lm or entry.roles.solver or dspy.settings.lm
    return replace(entry.roles, solver=solver) if solver else None


def files_read(entries: list[Entry], options: DataOptions) -> list[object]:
    """Return the files, besides the examples, that no output may replace."""
    named = (entry.name for entry in entries if entry.module is None)
    return [*named, entries[0].roles.engine.config, *label_files(options.labels)]


def plan(
    entries: list[Entry],
    examples: Any,
    options: DataOptions,
    *,
    dev: Any = None,
    definition: str | None = None,
    metric: Metric | str | None = None,
) -> Experiment:
    """Read the data once, for one grading of all the entries, and check each entry. No entry makes a call."""
    if not (live := [entry for entry in entries if entry.rows is None]):
        raise InputError(f"Earlier rows can only be a baseline. Give them as {option('against')}.")
    for entry in live if len(live) > 1 else ():  # stored answers do not change with the model
        if entry.spec:
            check_fitted_models(entry.label, entry.spec, entry.roles)
        elif entry.module is not None and not entry.roles.solver:
            for program in programs_in(entry.module):
                check_fitted_models(f"A program of {entry.label}", program.spec, program.roles)
    if callable(metric):
        metric = captured(checked_metric(metric), live[0].roles)
    students = {each.label: _student(each) for each in live if each.module is not None}
    grading: Grading
    if len(students) == len(live) and options == DataOptions(seed=options.seed):
        grading = ModuleGrading(entries, live[0].module, students[live[0].label], examples, metric)
    else:
        grading = Grading(_read(entries, examples, options, dev, definition, metric))
    experiment = grading.experiment
    for entry in entries:
        if entry.rows is not None:
            experiment.scorers[entry.label] = earlier_evaluation(entry, grading)
        elif entry.module is not None:
            experiment.scorers[entry.label] = evaluate_module(entry, students[entry.label], grading)
    experiment.check()
    return experiment


def _read(
    entries: list[Entry],
    examples: Any,
    options: DataOptions,
    dev: Any,
    definition: str | None,
    metric: Metric | str | None,
) -> Experiment:
    """Read the data under the first program's task, or else the first bare predictor's signature."""
    entries = [
        replace(entry, spec=adopted(entry.spec, options)) if entry.spec else entry for entry in entries
    ]
    tasks = {entry.label: entry.spec.task for entry in entries if entry.spec}
    if len({(task.input_fields, tuple(each.name for each in task.fields)) for task in tasks.values()}) > 1:
        raise InputError(f"{' and '.join(tasks)} differ in their inputs or outputs. Score them separately.")
    name, saved = next(iter(tasks.items()), ("", None))
    if saved and options.answer_type not in (None, saved.answer_type):
        raise InputError(f"{name} has the answer type {saved.answer_type}. Drop {option('answer_type')}.")
    bare = [each.module for each in entries if type(each.module) in (dspy.Predict, dspy.ChainOfThought)]
    signature = bare[0].predictors()[0].signature if bare and not saved else None
    reader = ExampleReader(
        options, signature, saved, not callable(metric), any_answers=True, compared=tasks.values()
    )
    test = reader.read(examples)
    dev_set = None if dev is None else reader.read(dev, like=test)
    task = reader.task(with_dev_labels(test, dev_set), None)
    task = replace(task, definition=(definition or "").strip() or task.definition)
    experiment = Experiment(task, test, entries, dev=dev_set.examples if dev_set else ())
    _warn_of_data(experiment)
    if callable(metric):
        experiment.graders = MetricGraders(metric, reader.originals)
    else:
        experiment.metric = metric_for(entries, task, metric)
        settings = (entry.settings.model_copy(update={"metric": experiment.metric}) for entry in entries)
        experiment.entries = [replace(e, settings=s) for e, s in zip(entries, settings, strict=True)]
    for place, entry in enumerate(experiment.entries):
        if entry.prompt:
            ways = [own_prompt(entry.prompt, task, keep_model=not entry.roles.solver)]
            spec = Program.voting(PROMPT, task, ways, entry.roles, entry.settings).spec
            experiment.entries[place] = replace(entry, spec=spec)
    if fitted := next((entry.method for entry in entries if entry.method in FITTED), None):
        experiment.seed = entries[0].settings.seed
        if dev_set:
            experiment.dev = dev_for_auto(task, dev_set, test)
        else:
            check_classes(task, test, None)
            _set_aside(fitted, experiment, options.seed)
    return experiment


def _with_models_of(program: Program, roles: Roles) -> Roles:
    solver = roles.solver or program.panel.lm or program.roles.solver
    return replace(roles, solver=solver, judge=roles.judge or program.roles.judge)


def _student(entry: Entry) -> Student:
    """Return a module's working copy. It reports its replies to whatever hears of them when it runs."""
    return Student(entry.module, replace(entry.roles, on_reply=lambda: entry.roles.on_reply()))


def _warn_of_data(experiment: Experiment) -> None:
    """Warn of gold answers that are not among the labels, and of test questions that a program has seen."""
    warn_of_unknown_labels(experiment.task, experiment.test.examples)
    for entry in experiment.entries:
        if entry.spec and (shown := seen_by(entry.spec, experiment.test.examples)):
            logger.warning(
                "%d of these questions taught %s or were in its dev set, so its score may be too high.",
                *(len(shown), entry.label),
            )


def _set_aside(method: str, experiment: Experiment, seed: int) -> None:
    """Split the data into a dev set and a test set."""
    parts = split(experiment.test.examples, None, share=_TEST_SHARE, seed=seed)
    logger.warning(
        "%s must be fitted, so %d questions are set aside as the dev set, and every entry is scored on "
        "the other %d. To score them all, give %s.",
        *(method, len(parts.dev), len(parts.test), option("dev")),
    )
    experiment.dev, experiment.test = parts.dev, replace(experiment.test, examples=parts.test)
