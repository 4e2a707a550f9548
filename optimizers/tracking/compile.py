"""The record of a compile."""

import json
from collections.abc import Callable, Mapping

from manyways.optimizers.compiled import Compiled
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.tracking.runs import DataSetInfo, RunRecord, TableRows, dev_figures, score, spending
from manyways.programs.file import ProgramSpec
from manyways.programs.lm.roles import Roles


def compile_record(
    compiled: Compiled,
    roles: Roles,
    settings: CompileSettings,
    *,
    data: str | None,
    artifacts: Mapping[str, str],
    without_dev: Callable[[], Mapping[str, str]] = dict,
    questions: TableRows = (),
) -> RunRecord:
    """Describe a compile of the data set `data`, with its report and a row for each test question.

    Args:
        artifacts: The report.
        without_dev: Makes the report without the dev questions, which are among a program's training rows.
    """
    spec, split = compiled.spec, compiled.split
    data_set = DataSetInfo.of(data, (*split.dev, *split.test, *split.training))
    searched_by = _search_metric(compiled, settings)
    holds_rows = bool(spec.training_set.rows)
    return RunRecord(
        name=_name(spec, data_set, roles),
        params={
            **spec.params,
            **_models(spec, roles),
            "uses_judge": spec.policy.uses_judge,  # `judge` names the model, and hides the searched switch
            "method": spec.method,
            "answer_type": spec.task.answer_type,
            "metric": spec.metric,
            **({"embedder": spec.training_set.embedder or "none"} if holds_rows else {}),
            "seed": settings.seed,
            "dev_questions": len(split.dev),
            "training_questions": len(split.training),
            "test_questions": len(split.test),
        },
        metrics={**_metrics(compiled, searched_by), **spending(roles.engine.spent)},
        tags={"kind": "compile", **({"stopped": str(compiled.stopped)} if compiled.stopped else {})},
        artifacts={"program.json": spec.to_json(), **_files(spec), **artifacts},
        remote_artifacts=(lambda: {**_files(spec), **without_dev()}) if holds_rows else None,
        tables={"questions": questions},
        data=data_set,
        fit=compiled.fit,
        metric=searched_by,
    )


def _name(spec: ProgramSpec, data: DataSetInfo, roles: Roles) -> str:
    """Name a run by what differs between compiles, as in `sums.csv: auto on gpt-5.4, 3 formats, depth 1`."""
    size, depth = spec.params.get("format_set_size"), spec.params.get("refine_depth")
    parts = [f"{data.name}: {spec.method} on {' + '.join(roles.model().resolved)}"]
    if size:
        parts.append(f"{size} format{'s' * (size != 1)}")
    if depth is not None:
        parts.append(f"depth {depth}")
    return ", ".join(parts)


def _models(spec: ProgramSpec, roles: Roles) -> dict[str, str]:
    """Give each role's name for its model and, since an alias can be pointed elsewhere, the real names."""
    models = {"model": roles.model(), "teacher": roles.model("teacher"), "judge": roles.model("judge")}
    further = dict.fromkeys(way.model for way in spec.ways if way.model)
    models |= {f"model_{number}": roles.model(named=name) for number, name in enumerate(further, 2)}
    names = {role: model.name for role, model in models.items()}
    return names | {f"{role}_resolved": ", ".join(model.resolved) for role, model in models.items()}


def _search_metric(compiled: Compiled, settings: CompileSettings) -> str:
    """Name what the search scored by. Against a reference model's answers, no score is an accuracy."""
    spec = compiled.spec
    if spec.metric == "accuracy" and compiled.fit and compiled.fit.partial_credit:
        return "grade"
    if not spec.reference:
        return spec.metric
    return "agreement" if settings.metric == "accuracy" else f"agreement-{settings.metric}"


def _metrics(compiled: Compiled, searched_by: str) -> dict[str, float | None]:
    """Give the test set's figures under plain names, and the search's own after `dev_`."""
    metrics: dict[str, float | None] = {"fallbacks": compiled.replies.fallbacks}
    if compiled.fit:
        metrics |= dev_figures(compiled.fit.chosen, searched_by)
    if not (evidence := compiled.spec.evidence):
        return metrics
    for place, method in enumerate(evidence.methods):
        figures = {
            **score(evidence.metric, method.accuracy),
            "failed": method.failed,
            "tokens": method.tokens,
            "calls": method.calls,
            "cost": method.cost,
            "coverage": method.coverage if method.precision else None,
            "precision": method.precision.value if method.precision else None,
        }
        metrics |= {f"{method.name}_{name}" if place else name: value for name, value in figures.items()}
    return metrics


def _files(spec: ProgramSpec) -> dict[str, str]:
    formats = {way.name: way.instruction for way in spec.prompts if way.format}
    plans = {way.name: way.plan for way in spec.prompts if way.depth is not None}
    return {
        "formats.json": json.dumps(formats, indent=2, ensure_ascii=False),
        "plans.json": json.dumps(plans, indent=2, ensure_ascii=False),
    }
