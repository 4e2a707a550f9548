"""`manyways.evaluate`, and the evaluation job that it shares with `manyways eval`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import dspy
from rich.console import Console

from manyways.answers import answer_type_for
from manyways.api.metric import Metric, MetricGraders, warn_of_unsaved_metric
from manyways.api.modules.evaluating import ModuleEvaluation
from manyways.api.modules.student import programs_in
from manyways.api.progress import Stages
from manyways.api.results import MOST_ROWS, EvalResults
from manyways.api.rows import graded_rows
from manyways.api.tasks import ExampleReader
from manyways.core import display
from manyways.core.errors import InputError, ModelError
from manyways.core.spelling import option
from manyways.core.task import Task
from manyways.core.text import counted
from manyways.core.usage import Caps, Usage, fallback_note
from manyways.data.answering import check_table, write_answers
from manyways.data.loading import Dataset
from manyways.data.options import DataOptions, data_options
from manyways.evals.cluster.driver import connected, spread
from manyways.evals.evaluate import Evaluation
from manyways.evals.evaluate import evaluate as run_evaluation
from manyways.evals.experiments import compare
from manyways.evals.experiments.compare import MethodConfig
from manyways.evals.report.tables import breakdown_tables
from manyways.evals.table import Graders, Table
from manyways.models.opening import open_engine
from manyways.optimizers.estimate import Estimate
from manyways.optimizers.split import among_demos
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program
from manyways.programs.task.outputs import TRUNCATION_ADVICE

logger = logging.getLogger(__name__)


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
    """Score a program on examples with answers.

    Args:
        program: A compiled program, its file, the name of a method such as "cot", or your own module.
        examples: In any form that `manyways.compile` takes.
        metric: "accuracy", "f1", "macro-f1" or `metric(example, prediction)`. The default is the program's.
        by: A column of the examples. `result.by` then holds the figures for each of its values.
        against: Another program or method, run on the same questions. `result.gain` is the paired test.
            A module is tested against a module, such as itself before the compile.
        out: A file for the table of questions.
        config: This and the next options open a new engine. Without them a loaded program keeps its own,
            with its caps and its store.
        progress: Whether to show progress and the closing tables, on standard error.
        data: The data options of `manyways.compile`, such as `answer_column`.

    Raises:
        ManywaysError: If most questions failed, or an outage took over one in twenty.
    """
    caps = Caps(max_calls, max_total_tokens, max_cost)
    with ExitStack() as stack:
        programs = programs_in(program) if isinstance(program, dspy.Module) else []
        own = programs[0].roles.engine if programs else None
        engine = own
        if not engine or config or concurrency or seed or caps != Caps() or not store:
            engine = open_engine(config or (own.config if own else None), concurrency, caps, store, seed)
            stack.enter_context(engine)
        before, roles = engine.spent, Roles(engine, model, judge=judge)
        path = Path(out) if out else None
        if isinstance(program, Program | str | Path):
            job = EvalJob.prepare(
                _config_of(program, roles),
                examples,
                data_options(seed=seed, **data),
                against=None if against is None else _config_of(against, roles),
                metric=metric,
                by=by,
                out=path,
                signature=getattr(program, "declared", None),
            )
            questions, results = job.questions, job.run(progress=progress)
        else:
            if data:
                raise InputError(f"A module takes its examples as they are. Drop `{next(iter(data))}`.")
            with Stages(engine, shown=progress) as stages:
                roles.on_reply = stages.advance
                modules = ModuleEvaluation(program, against, roles, examples, metric)
                questions = EvalQuestions.prepare(modules.dataset, by, path, [examples, engine.config])
                results = questions.results(modules.run(stages.start))
        spent = _spent_since(before, engine.spent)
    if progress:
        print_results(display.PlainConsole(stderr=True), results)
    check_failures(results.evaluations)
    absent = dict.fromkeys(("macro_f1", "classes", "confusions", "fields", "by", "against", "gain"))
    return EvalResult(
        **absent | results.to_json(), spent=spent, table=results.to_frame(questions.dataset.header.names)
    )


def _spent_since(before: Usage, now: Usage) -> dict[str, float | None]:
    cost = None if now.cost is None or before.cost is None else now.cost - before.cost
    return {"calls": now.calls - before.calls, "tokens": now.tokens - before.tokens, "cost": cost}


def _config_of(program: object, roles: Roles) -> MethodConfig:
    """Describe what to run. A loaded program keeps its models, unless the caller names others."""
    if isinstance(program, str | Path):
        return MethodConfig.named(str(program), roles)
    if not isinstance(program, Program):
        raise InputError(
            f"A program is tested against a program, its file or a method, not a {type(program).__name__}."
        )
    solver = roles.solver or program.roles.solver or program.panel.lm
    own = replace(roles, solver=solver, judge=roles.judge or program.roles.judge)
    return MethodConfig("program", "program", own, spec=program.spec)


@dataclass(frozen=True, slots=True)
class EvalQuestions:
    """The questions of an evaluation, how they are sliced, and where their rows go."""

    dataset: Dataset
    by: str | None
    slices: Mapping[str, Sequence[int]]
    """The places of the questions that have each value of the column `by`."""
    out: Path | None

    @classmethod
    def prepare(cls, dataset: Dataset, by: str | None, out: Path | None, inputs: Sequence[object]) -> Self:
        """Find the slices, and refuse a file that the rows could not be written to."""
        slices: dict[str, list[int]] = {}
        for place, value in enumerate(dataset.column_values(by) if by else ()):
            slices.setdefault(value, []).append(place)
        check_table(out, dataset.header, inputs=inputs)
        return cls(dataset, by, slices, out)

    def results(self, evaluations: Mapping[str, Evaluation]) -> EvalResults:
        """Return the results, and write a row for each question if a file was asked for."""
        warn_of_truncation(evaluations)
        results = EvalResults(evaluations, self.by, self.slices)
        if self.out:
            rows = list(graded_rows(results.evaluation, results.rival))
            names = [name for name, _ in rows[0]]
            with write_answers(self.out, self.dataset.header, names, results.evaluation.task) as writer:
                for example, row in zip(self.dataset.examples, rows, strict=True):
                    writer.write(example.columns, [value for _, value in row])
        return results


@dataclass(frozen=True, slots=True)
class EvalJob:
    """An evaluation that has been read and checked, and has cost nothing yet."""

    configs: Sequence[MethodConfig]
    """What is scored, then what it is tested against, if anything."""
    task: Task
    questions: EvalQuestions
    metric: str
    graders: Graders | None

    @classmethod
    def prepare(
        cls,
        config: MethodConfig,
        examples: Any,
        options: DataOptions,
        *,
        against: MethodConfig | None = None,
        definition: str | None = None,
        metric: Metric | str | None = None,
        by: str | None = None,
        out: Path | None = None,
        signature: Any = None,
    ) -> Self:
        """Read the examples as the program names them, and check every option.

        `signature` gives the outputs that a user's metric sees their declared types.
        """
        configs = [config, *([_as_rival(against, config)] if against else [])]
        if any(each.is_auto for each in configs):
            raise InputError("auto must be fitted first: manyways compile DATA --out program.json")
        if peer := next((each.name for each in configs if each.is_peer), None):
            raise InputError(f"{peer} must be fitted beside auto: manyways compare DATA --methods {peer}")
        reader = reader_for(configs, options, definition, require_answers=not callable(metric))
        dataset = reader.read(examples)
        task = reader.task(dataset, definition)
        graders = (
            MetricGraders(captured(metric, config.roles), reader.originals, signature)
            if callable(metric)
            else None
        )
        name = "accuracy" if callable(metric) else compare.metric_for(configs, task, metric)
        compare.check_configs(configs, task, dataset.examples, ())
        if against:
            compare.check_comparable(configs)
        warn_of_data(configs, task, dataset)
        if metric is None and config.spec:
            warn_of_unsaved_metric(config.spec)
        inputs = [examples, *(each.name for each in configs if each.spec), config.roles.engine.config]
        return cls(configs, task, EvalQuestions.prepare(dataset, by, out, inputs), name, graders)

    def estimate(self) -> Estimate:
        """Estimate the new spending, with no model call."""
        return compare.estimate(self.configs, self.task, self.questions.dataset.examples)

    def run(self, *, progress: bool = True, ray: str | None = None) -> EvalResults:
        """Answer and grade every question, and write the table of questions if one was asked for."""
        with Stages(self.configs[0].roles.engine, shown=progress) as stages:
            evaluations = {config.label: self._evaluate(config, stages, ray) for config in self.configs}
        return self.questions.results(evaluations)

    def _evaluate(self, config: MethodConfig, stages: Stages, ray: str | None) -> Evaluation:
        config = replace(config, roles=replace(config.roles, on_reply=stages.advance))
        engine, examples = config.roles.engine, self.questions.dataset.examples
        with ExitStack() as cluster:
            if ray is not None:  # before a method pays to write its ways
                cluster.enter_context(connected(ray, config.own_roles()))
            stages.start(f"Running {config.label} on {counted(len(examples), 'question')}")
            reasoner = engine.run(compare.build(config, self.task, examples))
            if ray is not None:
                reasoner = cluster.enter_context(spread(reasoner))
            width = reasoner.roles.width
            table = Table.of(self.task, examples, metric=self.metric, graders=self.graders, width=width)
            return engine.run(run_evaluation(reasoner, table))


def _as_rival(rival: MethodConfig, config: MethodConfig) -> MethodConfig:
    """Label the rival apart from what it is tested against, and run a method on that program's model."""
    if rival.label == config.label:
        rival = replace(rival, label=f"the other {rival.label}")
    if rival.spec or not config.spec:
        return rival
    return replace(
        rival, roles=replace(config.roles, default=config.spec.model, redirected=config.spec.redirected)
    )


def reader_for(
    configs: Sequence[MethodConfig],
    options: DataOptions,
    definition: str | None,
    *,
    require_answers: bool = True,
) -> ExampleReader:
    """Return a reader for the first program's task, by which every rival is then graded."""
    tasks = {config.label: config.spec.task for config in configs if config.spec}
    if len({(task.input_fields, tuple(each.name for each in task.fields)) for task in tasks.values()}) > 1:
        raise InputError(f"{' and '.join(tasks)} differ in their inputs or outputs. Evaluate them apart.")
    name, task = next(iter(tasks.items()), ("", None))
    if task and options.answer_type not in (None, task.answer_type):
        raise InputError(
            f"{name} was compiled for the answer type {task.answer_type}. Drop {option('answer_type')}."
        )
    if task and definition:
        raise InputError(f"A program file keeps the task that it was compiled for. Drop {option('task')}.")
    return ExampleReader(
        options, saved=task, require_answers=require_answers, any_answers=True, compared=tasks.values()
    )


def warn_of_data(configs: Sequence[MethodConfig], task: Task, dataset: Dataset) -> None:
    """Give a notice of gold answers that are not among the labels, and of those that a program was shown."""
    golds = dict.fromkeys(example.answer for example in dataset.examples) if task.labels else {}
    if unknown := [gold for gold in golds if gold and answer_type_for(task).key(gold) is None]:
        listed = display.shorten(", ".join(unknown), 200)
        logger.warning(
            "These answers are not among the program's labels, so it can only miss them: %s", listed
        )
    for name, spec in {config.name: config.spec for config in configs}.items():
        if spec and (shown := among_demos(spec, dataset.examples)):
            logger.warning(
                "%d of these questions taught %s or are among its demos, so its score is too high.",
                len(shown),
                name,
            )


def warn_of_truncation(evaluations: Mapping[str, Evaluation]) -> None:
    for label, evaluation in evaluations.items():
        replies = evaluation.replies
        if truncated := replies["truncated"]:
            logger.warning("%d of %d replies of %s %s", truncated, replies.total(), label, TRUNCATION_ADVICE)


def check_failures(evaluations: Mapping[str, Evaluation], *, gated: bool = False) -> None:
    """Raise `ModelError` if failed calls leave any of the evaluations without a sound score."""
    for label, evaluation in evaluations.items():
        evaluation.failures.check(label, gated=gated)
        if gated and evaluation.usage.outages:
            raise ModelError(f"An outage gives no verdict. {fallback_note(evaluation.usage, label)}")


def print_breakdown(console: Console, evaluation: Evaluation) -> None:
    """Print the figures by class or by field, where they apply."""
    for table in breakdown_tables(evaluation, MOST_ROWS):
        console.print(table)


def print_results(console: Console, results: EvalResults) -> None:
    console.print(*results.tables())
    for sentence in results.sentences():
        console.print(sentence, soft_wrap=True)
    print_failures(console, results.evaluations)


def print_failures(console: Console, evaluations: Mapping[str, Evaluation]) -> None:
    for label, evaluation in evaluations.items():
        if evaluation.failed:
            console.print(evaluation.failures.effect(label), soft_wrap=True)
