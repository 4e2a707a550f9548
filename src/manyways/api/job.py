"""A compile with all that surrounds it: reading, progress, the program file, the report and MLflow."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import dspy
from rich.console import Console

from manyways.api import summary
from manyways.api.confirming import confirm_spending
from manyways.api.destination import destination
from manyways.api.evaluating import print_breakdown
from manyways.api.metric import Metric, MetricGraders
from manyways.api.modules.predictor import demos_of
from manyways.api.progress import Stages
from manyways.api.reporting import Report, make_report
from manyways.api.rows import question_table
from manyways.api.tasks import ExampleReader
from manyways.core.cells import Spending
from manyways.core.errors import GateFailed, InputError, ManywaysError
from manyways.core.files import check_outputs
from manyways.core.spelling import option
from manyways.core.task import Example, Task
from manyways.core.usage import Usage
from manyways.data.classes import check_classes
from manyways.data.options import DataOptions
from manyways.evals.report.file import beside
from manyways.evals.report.page import report_page
from manyways.optimizers import tracking
from manyways.optimizers.compiler import Compiled, Compiler
from manyways.optimizers.reference import Reference
from manyways.optimizers.split import Split
from manyways.optimizers.tracking.compile import compile_record
from manyways.programs.file import ProgramSpec, check_replaceable, write_spec
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.task.outputs import TRUNCATION_ADVICE

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CompileResult:
    """A compile that has ended, and where its results are."""

    compiled: Compiled
    spent: Usage
    out: Path | None
    report: Path | None
    tracked: tracking.Tracked | None
    error: ManywaysError | None = None

    def print(self, console: Console, *, grid: bool = True) -> None:
        summary.print_compiled(console, self.compiled, grid=grid)
        if self.compiled.spec.evidence:
            print_breakdown(console, self.compiled.evaluation)
        console.print(summary.spending(self.spent))
        if self.out:
            console.print(f"Program: {self.out}", soft_wrap=True)
        if self.report:
            console.print(f"Report:  {self.report}", soft_wrap=True)
        if self.tracked:
            console.print(f"MLflow:  run {self.tracked.run_id} in {self.tracked.uri}", soft_wrap=True)

    def raise_if_incomplete(self) -> None:
        """Raise if a cap or an outage stopped the compile, or if it missed a target."""
        if self.error:
            raise self.error


@dataclass(frozen=True, slots=True)
class CompileJob:
    """A compile that has been read and checked, and has cost nothing yet."""

    compiler: Compiler
    split: Split
    data: str
    """The name of the examples."""

    @classmethod
    def prepare(
        cls,
        examples: Any,
        roles: Roles,
        options: DataOptions,
        *,
        test: Any = None,
        definition: str | None = None,
        student: Any = None,
        metric: Metric | None = None,
        reference: ModelChoice = None,
        start_from: ProgramSpec | None = None,
        declared: Any = None,
        spending: Callable[[Mapping[int, Any], Task, Example], Spending] | None = None,
        **choices: Any,
    ) -> Self:
        """Read the examples, work out the task, check every option and set the unseen questions aside.

        Args:
            student: A signature, or a predictor whose signature and demos are kept.
            declared: The signature whose types a metric's predictions have.
            spending: What a module spends around the program, given the user's own examples by the `id()`
                of ours.
            choices: The other arguments of `Compiler.configure`.
        """
        signature, kept = signature_of(student), start_from.task if start_from else None
        reader = ExampleReader(options, signature, kept, require_answers=False, any_answers=bool(metric))
        dev = reader.read(examples)
        if start_from and not dev.has_answers:
            reference = reference or start_from.reference
        typed = dev.has_answers or bool(options.answer_type or kept or dev.answer_type != "text")
        unseen = None if test is None else reader.read(test, like=dev if typed else None)
        if unseen and not (unseen.has_answers or metric or reference):
            raise InputError(
                f"{unseen.name} has no answer column to check on. Add one, or drop {option('test')}."
            )
        if reference and dev.has_answers:
            logger.warning("The reference model's answers take the place of those in %s.", dev.name)
        task = reader.task(dev if typed else unseen or dev, definition)
        check_classes(task, dev, unseen)
        compiler = Compiler.configure(
            task,
            roles,
            start_from=start_from,
            grader=MetricGraders(metric, reader.originals, declared) if metric else None,
            reference=Reference(reference, infers_type=not typed and not signature) if reference else None,
            demos=demos_of(student.predictors()[0], task) if isinstance(student, dspy.Module) else (),
            labelled=dev.has_answers or bool(metric or reference),
            spending=partial(spending, reader.originals) if spending else None,
            **choices,
        )
        return cls(compiler, compiler.split(dev.examples, unseen.examples if unseen else None), dev.name)

    def run(
        self,
        *,
        out: Path | None,
        track: bool,
        progress: bool,
        yes: bool = True,
        inputs: Sequence[object] = (),
    ) -> CompileResult:
        """Compile, then write the program, its report and its MLflow run.

        Args:
            yes: If false, a user at a terminal is asked before an expensive compile with no cap.
            inputs: The files that were read, which a program that is set aside must not replace.
        """
        compiler, roles = self.compiler, self.compiler.roles
        check_output(out)
        if reason := compiler.too_few_for_target(self.split):
            raise GateFailed(reason)
        confirm_spending(lambda: compiler.estimate(self.split), roles.engine.caps, yes=yes)
        track = track and tracking.prepare()
        with Stages(roles.engine, shown=progress) as stages:
            compiler.on_stage, roles.on_reply = stages.start, stages.advance
            compiler.on_proposed, compiler.on_fit = (
                stages.above(compiler.on_proposed),
                stages.above(compiler.on_fit),
            )
            try:
                compiled = roles.engine.run(compiler.compile(self.split))
            finally:
                roles.on_reply = lambda: None
        out, error = destination(compiled, out, inputs)
        if out:
            write_spec(compiled.spec, out)
        _warn_of_truncation(compiled)
        report, tracked = Report(), None
        if out or track:
            page = partial(
                report_page,
                spec=compiled.spec,
                fit=compiled.fit,
                comparison=compiled.comparison,
                dev=compiled.dev,
                notes=[str(compiled.stopped)] if compiled.stopped else [],
            )
            report = make_report(page, beside(out) if out else None)
        if track:
            record = compile_record(
                compiled,
                roles,
                compiler.settings,
                data=self.data,
                artifacts=report.artifacts,
                questions=question_table(compiled.evaluation),
            )
            tracked = tracking.track(record)
        return CompileResult(compiled, roles.engine.spent, out, report.path, tracked, error)


def given_settings(settings: Mapping[str, object] | None, **options: object) -> dict[str, object]:
    """Return the settings, with those that have an option of their own and were given that way."""
    return {name: value for name, value in options.items() if value is not None} | dict(settings or {})


def signature_of(student: Any) -> Any:
    """Return the signature of a string, of a signature or of a predictor, and None for None."""
    if isinstance(student, dspy.Module):
        return student.predictors()[0].signature
    return dspy.ensure_signature(student)


def check_output(out: Path | None, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that the program could not be written to, or that is one of `inputs`."""
    if out:
        check_outputs(out, inputs=inputs)
        check_replaceable(out)


def _warn_of_truncation(compiled: Compiled) -> None:
    statuses = Counter(cell.status for cell in (compiled.dev.cells if compiled.dev else ()))
    if statuses["truncated"]:
        logger.warning("%d of %d dev replies %s", statuses["truncated"], statuses.total(), TRUNCATION_ADVICE)
