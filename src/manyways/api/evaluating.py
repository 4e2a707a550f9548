"""`manyways.evaluate` and `manyways eval`: an experiment with one entry, and at most one baseline."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import dspy

from manyways.api.entries import entry_of, files_read, open_job, own_model, plan, spent_since
from manyways.api.eval_report import EvalReport, warn_of_truncation
from manyways.api.metric import Metric, warn_of_unsaved_metric
from manyways.api.progress import Stages
from manyways.core.display import PlainConsole
from manyways.core.errors import InputError
from manyways.core.settings import check_keywords
from manyways.core.spelling import option
from manyways.core.text import counted
from manyways.core.usage import Caps
from manyways.data.answering import check_table
from manyways.data.options import DataOptions, data_options
from manyways.evals.cluster.driver import connected, spread
from manyways.evals.comparison import AUTO, FITTED
from manyways.evals.experiments.compare import Entry, Experiment
from manyways.programs.lm.roles import ModelChoice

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
    against: Any = None,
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
        program: A program, its file, the name of a method such as "cot", your module or your prompt's file.
        examples: The test set, in any form that `manyways.compile` takes.
        metric: "accuracy", "f1", "macro-f1" or `metric(example, prediction)`. The default is the program's.
        by: A column of the examples. `result.by` then holds the figures for each of its values.
        against: A baseline, in any form that `program` takes, or the rows of an earlier run: its `out` file
            or its `table`, which take no call. `result.gain` is then the paired test.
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
    with open_job([program, against], config, concurrency, caps, store, seed) as roles:
        before, roles = roles.engine.spent, replace(roles, solver=model, judge=judge)
        entry, options = entry_of(program, roles), data_options(seed=seed, **data)
        baseline = None if against is None else entry_of(against, roles)
        planned = plan_evaluation(entry, examples, options, against=baseline, metric=metric, by=by, out=path)
        report = run_evaluation(planned, by=by, out=path, progress=progress)
        spent = spent_since(before, roles)
    if progress:
        PlainConsole(stderr=True).print(*report.blocks(), sep="\n", soft_wrap=True)
    if error := report.error():
        raise error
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
) -> Experiment:
    """Read the examples under the program's field names, and check every option. It makes no call."""
    if entry.rows is not None:
        raise InputError(f"{entry.label} is no program. Earlier rows go in {option('against')}.")
    entries = [entry]
    if against:
        entries.append(replace(against, label="the other " * (against.label == entry.label) + against.label))
    for each in entries:
        if each.method == AUTO:
            raise InputError("auto must be fitted first: manyways compile DATA --out program.json")
        if each.method in FITTED:
            raise InputError(f"{each.name} must be fitted first: manyways compare DATA --methods {each.name}")
    if definition and any(each.spec for each in entries):
        raise InputError(f"A program file keeps the task that it was compiled for. Drop {option('task')}.")
    if shared := next(filter(None, map(own_model, entries)), None):
        entries = [
            each if each.roles.solver or own_model(each) else replace(each, roles=shared) for each in entries
        ]
    experiment = plan(entries, examples, options, definition=definition, metric=metric)
    if metric is None and entry.spec:
        warn_of_unsaved_metric(entry.spec)
    if by:
        experiment.test.column_values(by)
    check_table(out, experiment.test.header, inputs=[examples, *files_read(entries, options)])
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
                if entry.rows is None:
                    if ray is not None:  # before a method pays to write its ways
                        cluster.enter_context(connected(ray, entry.own_roles))
                    asked = counted(len(experiment.test.examples), "question")
                    stages.start(f"Running {entry.label} on {asked}")
                if scorer := experiment.scorers.get(entry.label):
                    evaluations[entry.label] = scorer()
                    continue
                program = engine.run(experiment.build(entry))
                if ray is not None:
                    program = cluster.enter_context(spread(program))
                evaluations[entry.label] = engine.run(experiment.score(program))
    warn_of_truncation(evaluations)
    report = EvalReport(experiment.test, evaluations, by)
    if out:
        report.write(out)
    return report
