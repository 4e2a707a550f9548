"""A compile with all that surrounds it: progress, the program file, the report, MLflow and the summary."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rich.console import Console

from manyways.api import summary
from manyways.api.metric import Metric, MetricGraders
from manyways.api.progress import Stages
from manyways.api.reporting import Report, make_report
from manyways.api.tasks import ExampleReader
from manyways.core.errors import CapReached, ManywaysError
from manyways.core.usage import Usage
from manyways.data.loading import DataOptions, warn_of_overlap
from manyways.evals.report.compile_page import compile_page
from manyways.evals.report.file import beside
from manyways.evals.report.grades import remembering
from manyways.optimizers.compiler import Compiled, Compiler
from manyways.optimizers.split import Split
from manyways.optimizers.tracking import runs as tracking
from manyways.programs.asking.reasoner import TRUNCATION_ADVICE
from manyways.programs.asking.roles import Roles
from manyways.programs.spec import ProgramSpec, check_replaceable, write_spec

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Finished:
    """A compile that has ended, and where its results are."""

    compiled: Compiled
    spent: Usage
    out: Path | None
    report: Path | None
    tracked: tracking.Tracked | None

    def print(self, console: Console) -> None:
        summary.print_program(console, self.compiled.spec)
        console.print(summary.spending(self.spent))
        if self.out:
            console.print(f"Program: {self.out}", soft_wrap=True)
        if self.report:
            console.print(f"Report:  {self.report}", soft_wrap=True)
        if self.tracked:
            console.print(f"MLflow:  run {self.tracked.run_id} in {self.tracked.uri}", soft_wrap=True)

    def raise_if_stopped(self) -> None:
        if cap := self.compiled.stopped:
            saved = f" The best program that the paid replies support is in {self.out}." if self.out else ""
            raise CapReached(f"{cap}{saved}") from cap


@dataclass(frozen=True, slots=True)
class CompileJob:
    """A compile that has been read and checked, and has cost nothing yet."""

    compiler: Compiler
    split: Split

    @classmethod
    def prepare(
        cls,
        examples: Any,
        roles: Roles,
        options: DataOptions,
        *,
        test: Any = None,
        definition: str | None = None,
        signature: Any = None,
        metric: Metric | None = None,
        method: str = "auto",
        formats: Sequence[str] | None = None,
        trials: int | None = None,
        settings: Mapping[str, object] | None = None,
        start_from: ProgramSpec | None = None,
    ) -> Self:
        """Read the examples, work out the task, check every option and set the unseen questions aside."""
        reader = ExampleReader(options, signature, start_from.task if start_from else None, metric is None)
        dev = reader.read(examples)
        task = reader.task(dev, definition)
        unseen = None if test is None else reader.read(test, like=dev)
        if unseen:
            warn_of_overlap(dev, unseen)
        settings = {**({} if trials is None else {"trials": trials}), **(settings or {})}
        compiler = Compiler.configure(
            task, roles, method=method, formats=formats, settings=settings, start_from=start_from
        )
        if metric:
            compiler.grader = remembering(MetricGraders(metric, reader.originals))
        return cls(compiler, compiler.split(dev.examples, unseen.examples if unseen else None))

    def run(self, *, out: Path | None, track: bool, progress: bool) -> Finished:
        """Compile, then write the program, its report and its MLflow run."""
        compiler, engine = self.compiler, self.compiler.roles.engine
        if out:
            check_replaceable(out)
        if track:
            tracking.prepare()
        with Stages(engine, shown=progress) as stages:
            compiler.on_stage, compiler.roles.on_reply = stages.start, stages.advance
            try:
                compiled = engine.run(compiler.compile(self.split))
            finally:
                compiler.roles.on_reply = lambda: None
        if out:
            write_spec(compiled.spec, out)
        _warn_of_truncation(compiled)
        report = Report()
        if out or track:
            report = make_report(lambda: compile_page(compiled), beside(out) if out else None)
        tracked = _track(compiler, compiled, report) if track else None
        return Finished(compiled, engine.spent, out, report.path, tracked)


def _warn_of_truncation(compiled: Compiled) -> None:
    statuses = Counter(cell.status for cell in compiled.fit.cells.values()) if compiled.fit else Counter()
    if statuses["truncated"]:
        logger.warning("%d of %d dev replies %s", statuses["truncated"], statuses.total(), TRUNCATION_ADVICE)


def _track(compiler: Compiler, compiled: Compiled, report: Report) -> tracking.Tracked | None:
    spec, spent = compiled.spec, compiler.roles.engine.spent
    params = {
        **spec.params,
        "method": spec.method,
        "model": spec.model,
        "teacher": compiler.roles.model("teacher").name,
        "judge": compiler.roles.model("judge").name,
        "answer_type": spec.task.answer_type,
        "seed": compiler.settings.seed,
        "dev_questions": len(compiled.split.dev),
        "unseen_questions": len(compiled.split.unseen),
    }
    try:
        return tracking.track(
            name=f"{spec.method} on {spec.model}",
            params=params,
            metrics={**_metrics(compiled), "spent_calls": spent.calls, "spent_tokens": spent.tokens},
            trials=compiled.fit.trials if compiled.fit else (),
            artifacts=_artifacts(spec) | report.artifacts,
        )
    except ManywaysError as error:
        logger.warning("The program is ready, but the run was not logged. %s", error)
        return None


def _metrics(compiled: Compiled) -> dict[str, float]:
    """`accuracy` and `tokens` are from unseen questions. The search's own figures carry `dev_`."""
    metrics: dict[str, float] = {}
    if compiled.fit:
        metrics |= {"dev_accuracy": compiled.fit.chosen.accuracy, "dev_tokens": compiled.fit.chosen.tokens}
    for place, method in enumerate(compiled.spec.evidence.methods if compiled.spec.evidence else ()):
        prefix = f"{method.name}_" if place else ""
        figures = {
            "accuracy": method.accuracy.value,
            "accuracy_low": method.accuracy.low,
            "accuracy_high": method.accuracy.high,
            "tokens": method.tokens,
            "calls": method.calls,
        }
        metrics |= {prefix + name: value for name, value in figures.items()}
    return metrics


def _artifacts(spec: ProgramSpec) -> dict[str, str]:
    formats = {way.name: way.instruction for way in spec.ways if way.kind == "format"}
    plans = {way.name: way.plan for way in spec.ways if way.kind == "plan"}
    return {
        "program.json": spec.to_json(),
        "formats.json": json.dumps(formats, indent=2, ensure_ascii=False),
        "plans.json": json.dumps(plans, indent=2, ensure_ascii=False),
    }
