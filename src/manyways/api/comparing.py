"""The record of a comparison: its report, and one run in MLflow."""

import logging
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from manyways.api.reporting import make_report
from manyways.core.errors import ManywaysError
from manyways.core.usage import Usage
from manyways.evals.compare import Comparison, MethodResult
from manyways.evals.report.comparison_page import comparison_page
from manyways.evals.report.file import check_replaceable
from manyways.optimizers.tracking import runs as tracking

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Recorded:
    report: Path | None
    tracked: tracking.Tracked | None

    def print(self, console: Console) -> None:
        if self.report:
            console.print(f"Report:  {self.report}", soft_wrap=True)
        if self.tracked:
            console.print(f"MLflow:  run {self.tracked.run_id} in {self.tracked.uri}", soft_wrap=True)


def prepare(out: Path) -> None:
    """Show a fault of the path or of the MLflow store before the calls are paid for."""
    check_replaceable(out)
    tracking.prepare()


def record(comparison: Comparison, spent: Usage, out: Path) -> Recorded:
    report = make_report(lambda: comparison_page(comparison), out)
    entries = comparison.entries
    metrics = {name: value for entry in entries for name, value in _metrics(entry).items()}
    try:
        tracked = tracking.track(
            name=f"comparison on {comparison.data}",
            params={
                "data": comparison.data,
                "questions": len(entries[0].evaluation.outcomes),
                "entries": ", ".join(entry.label for entry in entries),
                "models": ", ".join(dict.fromkeys(entry.model for entry in entries)),
                "answer_type": comparison.task.answer_type,
            },
            metrics={**metrics, "spent_calls": spent.calls, "spent_tokens": spent.tokens},
            trials=(),
            artifacts=report.artifacts,
        )
    except ManywaysError as error:
        logger.warning("The comparison is done, but the run was not logged. %s", error)
        tracked = None
    return Recorded(report.path, tracked)


def _metrics(entry: MethodResult) -> dict[str, float]:
    result = entry.evaluation
    figures: dict[str, float] = {"failed": result.failed}
    if result.scored:
        figures |= {
            "accuracy": result.accuracy.value,
            "accuracy_low": result.accuracy.low,
            "accuracy_high": result.accuracy.high,
            "oracle": result.oracle.value,
            "tokens": result.tokens_per_question,
            "calls": result.calls_per_question,
        }
    if entry.gain:
        figures |= {"gain": entry.gain.gain.value, "p_value": entry.gain.p_value}
    return {f"{entry.label}_{name}": value for name, value in figures.items()}
