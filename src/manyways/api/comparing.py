"""`manyways compare`: plan a comparison, run it, and report it as a page, an MLflow run, JSON or text."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from manyways.api.eval_report import warn_of_truncation
from manyways.api.metric import Metric, MetricGraders, checked_metric
from manyways.api.progress import Stages
from manyways.api.results import evaluation_json, gain_json
from manyways.api.rows import question_table
from manyways.api.tasks import ExampleReader, adopted
from manyways.core.display import shorten
from manyways.core.errors import InputError
from manyways.core.files import check_outputs
from manyways.core.spelling import option
from manyways.core.task import Example, Task
from manyways.core.text import counted
from manyways.core.text_table import TextTable
from manyways.data.classes import check_classes, warn_of_unknown_labels
from manyways.data.label_lists import label_files
from manyways.data.loading import Dataset
from manyways.data.options import DataOptions
from manyways.evals.comparison import AUTO, COT, FITTED, PEERS, SELF_CONSISTENCY, Comparison, MethodResult
from manyways.evals.experiments.compare import (
    Entry,
    Experiment,
    check_fitted_models,
    dev_for_auto,
    metric_for,
    with_dev_labels,
)
from manyways.evals.report.file import check_replaceable, make_report
from manyways.evals.report.page import report_page
from manyways.evals.report.tables import auto_tables, comparison_table, set_up_line
from manyways.optimizers import tracking
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import among_demos, split
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import Roles

logger = logging.getLogger(__name__)

_TEST_SHARE = 0.5
"""The share of the examples that is scored when a method must be fitted and no dev set is given."""


def plan_comparison(
    methods: Sequence[str],
    examples: Any,
    roles: Roles,
    options: DataOptions,
    *,
    out: Path,
    settings: Mapping[str, Any],
    models: Sequence[str] = (),
    dev: Any = None,
    equal_tokens: bool = False,
    metric: str | None = None,
    definition: str | None = None,
) -> Experiment:
    """Read the data, add the baselines, and check every entry. It makes no call.

    Args:
        methods: Names of methods, and program files. Methods take the task of the first program.
        examples: The test set, in any form that `manyways.compile` takes.
        out: Where the report will go.
        models: Run every entry on each of these.
        dev: What the methods that learn are fitted on. The default is half of `examples`.
    """
    if roles.solver and models:
        raise InputError(f"Give {option('model')} or {option('models')}, not both.")
    names = _with_baselines(list(methods), len(models), equal_tokens=equal_tokens)
    check_outputs(out, inputs=[examples, dev, *names, roles.engine.config, *label_files(options.labels)])
    entries = [Entry.named(name, roles) for name in names]
    if (settings or definition) and all(entry.spec for entry in entries):
        raise InputError(f"A program file runs as it was compiled. Drop --set and {option('task')}.")
    for entry in entries:
        if entry.spec and not models:
            check_fitted_models(entry.name, entry.spec, roles)
    metric = metric or settings.get("metric")
    chosen = CompileSettings.read({"seed": options.seed, **settings})
    entries = _on_models([replace(entry, settings=chosen) for entry in entries], roles, models)
    experiment = plan(entries, examples, options, dev=dev, definition=definition, metric=metric)
    return replace(experiment, equal_tokens=equal_tokens)


def plan(
    entries: list[Entry],
    examples: Any,
    options: DataOptions,
    *,
    dev: Any = None,
    definition: str | None = None,
    metric: Metric | str | None = None,
    signature: Any = None,
) -> Experiment:
    """Read the data under the first program's task, by which every entry is graded, and check each entry."""
    entries = [
        replace(entry, spec=adopted(entry.spec, options)) if entry.spec else entry for entry in entries
    ]
    tasks = {entry.label: entry.spec.task for entry in entries if entry.spec}
    if len({(task.input_fields, tuple(each.name for each in task.fields)) for task in tasks.values()}) > 1:
        raise InputError(f"{' and '.join(tasks)} differ in their inputs or outputs. Score them separately.")
    name, saved = next(iter(tasks.items()), ("", None))
    if saved and options.answer_type not in (None, saved.answer_type):
        raise InputError(f"{name} has the answer type {saved.answer_type}. Drop {option('answer_type')}.")
    reader = ExampleReader(
        options, saved=saved, require_answers=not callable(metric), any_answers=True, compared=tasks.values()
    )
    test = reader.read(examples)
    dev_set = None if dev is None else reader.read(dev, like=test)
    task = reader.task(with_dev_labels(test, dev_set), None)
    task = replace(task, definition=(definition or "").strip() or task.definition, signature=signature)
    _warn_of_data(entries, task, test)
    experiment = Experiment(task, test, entries, dev=dev_set.examples if dev_set else ())
    if callable(metric):
        experiment.graders = MetricGraders(
            captured(checked_metric(metric), entries[0].roles), reader.originals
        )
    else:
        experiment.metric = metric_for(entries, task, metric)
        settings = (entry.settings.model_copy(update={"metric": experiment.metric}) for entry in entries)
        experiment.entries = [replace(e, settings=s) for e, s in zip(entries, settings, strict=True)]
    if fitted := next((entry.method for entry in entries if entry.method in FITTED), None):
        experiment.seed = entries[0].settings.seed
        if dev_set:
            experiment.dev = dev_for_auto(task, dev_set, test)
        else:
            check_classes(task, test, None)
            experiment.dev, experiment.test = _set_aside(fitted, test, options.seed)
    experiment.check()
    return experiment


def run_comparison(
    experiment: Experiment, *, out: Path, track: bool
) -> tuple[Comparison, Path | None, tracking.Tracked | None]:
    """Run the experiment, write the report and log the run. Return the comparison and where those two are."""
    check_replaceable(out)
    track, engine = track and tracking.prepare(), experiment.entries[0].roles.engine
    questions = len(experiment.test.examples)
    with Stages(engine) as stages:
        stages.start(f"Comparing {len(experiment.entries)} entries on {counted(questions, 'question')}")
        for entry in experiment.entries:
            entry.roles.on_reply = stages.advance
        comparison = engine.run(experiment.run())
    warn_of_truncation(comparison.evaluations)
    if all(result.failed == questions for result in comparison.evaluations.values()):
        comparison.check()
    artifacts, report = make_report(lambda: report_page(comparison=comparison), out)
    tracked = tracking.track(_record(comparison, experiment, artifacts)) if track else None
    return comparison, report, tracked


def _warn_of_data(entries: Sequence[Entry], task: Task, test: Dataset) -> None:
    """Warn of gold answers that are not among the labels, and of test questions that a program has seen."""
    warn_of_unknown_labels(task, test.examples)
    for name, spec in {entry.name: entry.spec for entry in entries}.items():
        if spec and (shown := among_demos(spec, test.examples)):
            logger.warning(
                "%d of these questions taught %s or are among its demos, so its score may be too high.",
                *(len(shown), name),
            )


def _with_baselines(names: list[str], models: int, *, equal_tokens: bool) -> list[str]:
    if set(PEERS) & set(names) and AUTO not in names:
        names = [AUTO, *names]
    if equal_tokens and SELF_CONSISTENCY not in names:
        names = [*names, SELF_CONSISTENCY]
    return [COT, *names] if COT not in names and (len(names) > 1 or models < 2) else names


def _on_models(entries: Sequence[Entry], roles: Roles, models: Sequence[str]) -> list[Entry]:
    """Put each entry on each model. With none named, a program runs on its own, and the methods there too."""
    named = list(models) or ([roles.solver] if roles.solver else [])
    own = {entry.name: entry.own_roles.model().name for entry in entries if entry.spec and not named}
    models = named or list(dict.fromkeys(own.values())) or [roles.model().name]
    return [
        replace(
            entry,
            label=f"{entry.name} on {model}" if len(models) > 1 else entry.name,
            roles=replace(roles, solver=model),
        )
        for model in models
        for entry in entries
        if own.get(entry.name, model) == model
    ]


def _set_aside(method: str, data: Dataset, seed: int) -> tuple[Sequence[Example], Dataset]:
    """Split the data into a dev set and a test set."""
    parts = split(data.examples, None, share=_TEST_SHARE, seed=seed)
    logger.warning(
        "%s must be fitted, so %d questions are set aside as the dev set, and every entry is scored on "
        "the other %d. To score them all, give %s.",
        *(method, len(parts.dev), len(parts.test), option("dev")),
    )
    return parts.dev, replace(data, examples=parts.test)


def _record(comparison: Comparison, experiment: Experiment, artifacts: dict[str, str]) -> tracking.RunRecord:
    entries, first = comparison.entries, comparison.entries[0].evaluation
    rows = [{"entry": entry.label, **row} for entry in entries for row in question_table(entry.evaluation)]
    models = {model.name: model for model in (entry.own_roles.model() for entry in experiment.entries)}
    methods = " vs ".join(dict.fromkeys(Path(entry.name).name for entry in entries))
    spent = experiment.entries[0].roles.engine.spent
    return tracking.RunRecord(
        name=f"{shorten(methods, 80)} on {Path(comparison.data).name} ({', '.join(models)})",
        params={
            "data": comparison.data,
            "questions": len(first.outcomes),
            "entries": ", ".join(comparison.evaluations),
            "models": ", ".join(models),
            "resolved_models": ", ".join(name for model in models.values() for name in model.resolved),
            "answer_type": comparison.task.answer_type,
            "metric": first.metric,
        },
        metrics={k: v for entry in entries for k, v in _metrics(entry).items()} | tracking.spending(spent),
        artifacts=artifacts,
        tables={"questions": rows},
        data=tracking.DataSetInfo.of(comparison.data, experiment.test.examples),
    )


def _metrics(entry: MethodResult) -> dict[str, float | None]:
    result, figures = entry.evaluation, evaluation_json(entry.evaluation)
    found: dict[str, float | None] = {"coverage": result.coverage}
    found |= {name: figures[name] for name in ("failed", "fallbacks", "oracle")}
    if result.scored:
        found |= {name: figures[f"{name}_per_question"] for name in ("tokens", "calls", "cost")}
        found |= tracking.score("accuracy" if result.metric == "macro-f1" else result.metric, result.accuracy)
        found |= tracking.score("macro-f1", result.macro_f1) if result.has_classes else {}
    if entry.gain:
        found |= {"gain": entry.gain.gain.value, "p_value": entry.gain.p_value}
    return {f"{entry.label}_{name}": value for name, value in found.items()}


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "data": comparison.data,
        "questions": len(comparison.entries[0].evaluation.outcomes),
        "entries": [
            {
                "label": entry.label,
                "method": entry.name,
                "model": entry.model,
                **evaluation_json(entry.evaluation),
                "set_up": asdict(entry.set_up),
                "gain": gain_json(entry.gain, entry.against),
                "gain_of_auto": gain_json(comparison.gain_of_auto(entry), entry.label),
            }
            for entry in comparison.entries
        ],
        "verdict": comparison.verdict,
    }


def comparison_blocks(comparison: Comparison) -> list[TextTable | str]:
    """Return the tables and sentences for the terminal. A sentence that does not apply is empty."""
    failures = (result.failures.effect(label) for label, result in comparison.evaluations.items())
    tables = comparison_table(comparison).without("Failed"), *auto_tables(comparison)
    return [*tables, set_up_line(comparison), *failures, comparison.verdict]
