"""A comparison with all that surrounds it: progress, the report, one run in MLflow, and the summary."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.console import Console

from manyways.api.evaluating import print_failures, warn_of_truncation
from manyways.api.progress import Stages
from manyways.api.reporting import make_report
from manyways.api.results import evaluation_json, gain_json
from manyways.api.rows import question_table
from manyways.core.display import shorten
from manyways.core.task import Example, Task
from manyways.core.text import counted
from manyways.core.usage import Usage
from manyways.evals.comparison import Comparison, MethodResult
from manyways.evals.experiments.compare import MethodConfig, compare
from manyways.evals.report.file import check_replaceable
from manyways.evals.report.page import report_page
from manyways.evals.report.tables import auto_tables, comparison_table, set_up_line
from manyways.optimizers import tracking


def run_comparison(
    configs: Sequence[MethodConfig],
    task: Task,
    examples: Sequence[Example],
    *,
    data: str,
    dev: Sequence[Example],
    equal_tokens: bool,
    out: Path,
    track: bool,
) -> tuple[Comparison, Path | None, tracking.Tracked | None]:
    """Compare, then write the report and log the run. Return the comparison and where those two are."""
    check_replaceable(out)
    track, engine = track and tracking.prepare(), configs[0].roles.engine
    with Stages(engine) as stages:
        configs = [replace(each, roles=replace(each.roles, on_reply=stages.advance)) for each in configs]
        stages.start(f"Comparing {len(configs)} entries on {counted(len(examples), 'question')}")
        comparison = engine.run(
            compare(configs, task, examples, data=data, dev=dev, equal_tokens=equal_tokens)
        )
    warn_of_truncation(comparison.evaluations)
    if all(result.failed == len(examples) for result in comparison.evaluations.values()):
        comparison.check()
    report = make_report(lambda: report_page(comparison=comparison), out)
    tracked = tracking.track(_record(comparison, configs, engine.spent, report.artifacts)) if track else None
    return comparison, report.path, tracked


def _record(
    comparison: Comparison, configs: Sequence[MethodConfig], spent: Usage, artifacts: dict[str, str]
) -> tracking.RunRecord:
    entries, first = comparison.entries, comparison.entries[0].evaluation
    models = {model.name: model for model in (config.own_roles().model() for config in configs)}
    methods = " vs ".join(dict.fromkeys(Path(entry.name).name for entry in entries))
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
        tables={
            "questions": [
                {"entry": entry.label, **row} for entry in entries for row in question_table(entry.evaluation)
            ]
        },
        data=tracking.DataSetInfo.of(comparison.data, [outcome.example for outcome in first.outcomes]),
    )


def _metrics(entry: MethodResult) -> dict[str, float]:
    result = entry.evaluation
    found: dict[str, float | None] = {
        "failed": result.failed,
        "coverage": result.coverage,
        "fallbacks": result.usage.fallbacks,
    }
    if result.scored:
        found |= {
            **tracking.score("accuracy" if result.metric == "macro-f1" else result.metric, result.accuracy),
            **(tracking.score("macro-f1", result.macro_f1) if result.has_classes else {}),
            "oracle": result.oracle.value,
            "tokens": result.tokens_per_question,
            "calls": result.calls_per_question,
            "cost": result.cost_per_question,
        }
    if entry.gain:
        found |= {"gain": entry.gain.gain.value, "p_value": entry.gain.p_value}
    return {f"{entry.label}_{name}": value for name, value in found.items() if value is not None}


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


def print_comparison(console: Console, comparison: Comparison) -> None:
    console.print(comparison_table(comparison).without("Failed"), *auto_tables(comparison))
    if set_up := set_up_line(comparison):
        console.print(set_up)
    print_failures(console, comparison.evaluations)
    console.print(comparison.verdict)
