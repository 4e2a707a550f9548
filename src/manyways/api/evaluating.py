"""`manyways.evaluate` and `manyways eval`: an experiment with one entry, and at most one baseline."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import dspy

from manyways.api.comparing import plan
from manyways.api.eval_report import EvalReport, check_report, warn_of_truncation
from manyways.api.metric import Metric, warn_of_unsaved_metric
from manyways.api.modules.evaluating import ModuleEvaluation
from manyways.api.modules.student import programs_in
from manyways.api.progress import Stages
from manyways.core.display import PlainConsole
from manyways.core.errors import InputError
from manyways.core.settings import check_keywords
from manyways.core.spelling import option
from manyways.core.text import counted
from manyways.core.usage import Caps
from manyways.data.loading import Dataset
from manyways.data.options import DataOptions, data_options
from manyways.evals.cluster.driver import connected, spread
from manyways.evals.comparison import AUTO, FITTED, PEERS
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.compare import Entry, Experiment, check_fitted_models
from manyways.models.opening import open_engine
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program

_NONE_UNLESS_THEY_APPLY = ("macro_f1", "classes", "confusions", "fields", "by", "against", "gain")


class EvalResult(dspy.Prediction):
    """The figures of `manyways eval --json` as attributes, and in `table` a DataFrame of the questions."""

    def __repr__(self) -> str:
        return f"EvalResult(metric={self.metric!r}, score={self.score:.3f}, questions={self.questions})"

    __str__ = __repr__


def evaluate(
    program: dspy.Module | str | Path,
    examples: Any,
    *,
    metric: Metric | str | None = None,
    by: str | None = None,
    against: dspy.Module | str | Path | None = None,
    out: str | Path | None = None,
    model: ModelChoice = None,
    judge: ModelChoice = None,
    config: str | Path | None = None,
    concurrency: int | None = None,
    seed: int = 0,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    max_cost: float | None = None,
    store: bool = True,
    progress: bool = True,
    **data: Any,
) -> EvalResult:
    """Score a program on a test set.

    A compiled or loaded program runs with its own budget and reply store, unless you give `config`,
    `concurrency`, `seed`, `store=False` or a budget.

    Args:
        program: A compiled program, its file, the name of a method such as "cot", or your own module.
        examples: The test set, in any form that `manyways.compile` takes.
        metric: "accuracy", "f1", "macro-f1" or `metric(example, prediction)`. The default is the program's.
        by: A column of the examples. `result.by` then holds the figures for each of its values.
        against: A baseline to run on the same questions. `result.gain` is then the paired test. A program
            takes another program or a method, and a module takes a module, such as itself before the compile.
        out: A file to write `result.table` to.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. The default is the program's.
        judge: The model that scores replies, for a program that has a judge.
        config: A YAML file of models.
        concurrency: How many calls to keep in flight.
        seed: Seeds the sampling, and any shuffling of the data.
        max_calls: The budget, in new model calls.
        max_total_tokens: The budget, in new tokens.
        max_cost: The budget, in dollars.
        store: Whether to keep replies, and to answer repeated requests from them.
        progress: Whether to show progress and the final tables, on standard error.
        data: The data options of `manyways.compile`, such as `answer_column` and `limit`.

    Returns:
        The keys of `manyways eval --json` as attributes, such as `score` and `cost_per_question`, and a
        DataFrame with a row for each question as `table`.

    Raises:
        ManywaysError: If most questions failed, or an outage took more than 5% of them.

    Example:
        >>> result = manyways.evaluate("program.json", "test.csv", against="cot")
        >>> result.score, result.gain["p_value"]
        >>> result.table[result.table.grade < 1]  # the misses
    """
    check_keywords(data, [*(evaluate.__kwdefaults__ or ()), *(data_options.__kwdefaults__ or ())])
    caps, path = Caps(max_calls, max_total_tokens, max_cost), Path(out) if out else None
    with ExitStack() as stack:
        programs = programs_in(program) if isinstance(program, dspy.Module) else []
        engine = programs[0].roles.engine if programs else None
        if not engine or config or concurrency or seed or caps != Caps() or not store:
            config = config or (engine.config if engine else None)
            engine = stack.enter_context(open_engine(config, concurrency, caps, store, seed))
        before, roles = engine.spent, Roles(engine, model, judge=judge)
        if isinstance(program, Program | str | Path):
            experiment = plan_evaluation(
                _entry(program, roles),
                examples,
                data_options(seed=seed, **data),
                against=None if against is None else _entry(against, roles),
                metric=metric,
                by=by,
                out=path,
                signature=getattr(program, "declared", None),
            )
            report = run_evaluation(experiment, by=by, out=path, progress=progress)
        elif data:
            raise InputError(f"A module takes its examples as they are. Drop `{next(iter(data))}`.")
        else:
            with Stages(engine, shown=progress) as stages:
                roles.on_reply = stages.advance
                modules = ModuleEvaluation(program, against, roles, examples, metric)
                check_report(modules.dataset, by, path, [examples, engine.config])
                report = _report(modules.dataset, modules.run(stages.start), by, path)
        after = engine.spent
    if progress:
        PlainConsole(stderr=True).print(*report.blocks(), sep="\n", soft_wrap=True)
    if error := report.error():
        raise error
    cost = None if after.cost is None or before.cost is None else after.cost - before.cost
    spent = {"calls": after.calls - before.calls, "tokens": after.tokens - before.tokens, "cost": cost}
    figures = dict.fromkeys(_NONE_UNLESS_THEY_APPLY) | report.to_json()
    return EvalResult(**figures, spent=spent, table=report.to_frame())


def plan_evaluation(
    entry: Entry,
    examples: Any,
    options: DataOptions,
    *,
    against: Entry | None = None,
    definition: str | None = None,
    metric: Metric | str | None = None,
    by: str | None = None,
    out: Path | None = None,
    signature: Any = None,
) -> Experiment:
    """Read the examples under the program's field names, and check every option. It makes no call.

    `signature` gives the outputs that a user's metric sees their declared types.
    """
    entries = [entry, _as_baseline(against, entry)] if against else [entry]
    for each in entries:
        if each.method == AUTO:
            raise InputError("auto must be fitted first: manyways compile DATA --out program.json")
        if each.method in FITTED and each.method not in PEERS:
            raise InputError(f"{each.name} must be fitted first: manyways compare DATA --methods {each.name}")
        if (peer := each.method) in PEERS:
            raise InputError(f"{peer} must be fitted beside auto: manyways compare DATA --methods {peer}")
        if against and each.spec:
            check_fitted_models(each.name, each.spec, each.roles)
    if definition and any(each.spec for each in entries):
        raise InputError(f"A program file keeps the task that it was compiled for. Drop {option('task')}.")
    experiment = plan(entries, examples, options, definition=definition, metric=metric, signature=signature)
    if metric is None and entry.spec:
        warn_of_unsaved_metric(entry.spec)
    files = [each.name for each in entries if each.spec]
    check_report(experiment.test, by, out, [examples, *files, entry.roles.engine.config])
    return experiment


def run_evaluation(
    experiment: Experiment, *, by: str | None, out: Path | None, progress: bool = True, ray: str | None = None
) -> EvalReport:
    """Score the entries one after the other, so that a user's metric never runs twice at once."""
    engine, evaluations = experiment.entries[0].roles.engine, {}
    with Stages(engine, shown=progress) as stages:
        for entry in experiment.entries:
            entry.roles.on_reply = stages.advance
            with ExitStack() as cluster:
                if ray is not None:  # before a method pays to write its ways
                    cluster.enter_context(connected(ray, entry.own_roles))
                stages.start(f"Running {entry.label} on {counted(len(experiment.test.examples), 'question')}")
                program = engine.run(experiment.build(entry))
                if ray is not None:
                    program = cluster.enter_context(spread(program))
                evaluations[entry.label] = engine.run(experiment.score(program))
    return _report(experiment.test, evaluations, by, out)


def _entry(program: object, roles: Roles) -> Entry:
    """Describe what to run. A loaded program keeps its models, unless the caller names others."""
    if isinstance(program, str | Path):
        return Entry.named(str(program), roles)
    if not isinstance(program, Program):
        raise InputError(
            f"A program is tested against a program, its file or a method, not a {type(program).__name__}."
        )
    solver = roles.solver or program.panel.lm or program.roles.solver
    own = replace(roles, solver=solver, judge=roles.judge or program.roles.judge)
    return Entry("program", "program", own, spec=program.spec)


def _as_baseline(baseline: Entry, entry: Entry) -> Entry:
    """Give the baseline a label of its own and, if it is a method, the model of the program under test."""
    if baseline.label == entry.label:
        baseline = replace(baseline, label=f"the other {baseline.label}")
    if baseline.spec or not entry.spec:
        return baseline
    roles = replace(entry.roles, default=entry.spec.model, redirected=entry.spec.redirected)
    return replace(baseline, roles=roles)


def _report(
    test: Dataset, evaluations: Mapping[str, Evaluation], by: str | None, out: Path | None
) -> EvalReport:
    warn_of_truncation(evaluations)
    report = EvalReport(test, evaluations, by)
    if out:
        report.write(out)
    return report
