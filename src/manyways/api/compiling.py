"""`manyways.compile`, and what surrounds a run of the pipeline: progress, and saving the results."""

import logging
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy

from manyways.api.confirming import confirm_spending
from manyways.api.destination import check_output, destination
from manyways.api.loading import open_program
from manyways.api.metric import checked_metric
from manyways.api.modules.compiling import check_not_wrapped
from manyways.api.preparing import declared_by, prepare, prepare_module
from manyways.api.progress import Stages
from manyways.api.prompts import prompt_file
from manyways.api.rows import question_table
from manyways.api.summary import print_compiled
from manyways.core.display import PlainConsole
from manyways.core.errors import CapReached, GateFailed, InputError
from manyways.core.usage import Caps, Usage
from manyways.data.label_lists import label_files
from manyways.evals.report.file import beside, make_report
from manyways.evals.report.page import report_page
from manyways.models.opening import open_engine
from manyways.optimizers import tracking
from manyways.optimizers.compiled import Compiled
from manyways.optimizers.dry_run import estimate_compile
from manyways.optimizers.optimizer import Optimizer
from manyways.optimizers.pipeline import Listener, Pipeline
from manyways.optimizers.tracking.compile import compile_record
from manyways.optimizers.tracking.runs import untraced
from manyways.programs.file import write_spec
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import ModelChoice, Roles, real_lm
from manyways.programs.program import Program
from manyways.programs.task.outputs import TRUNCATION_ADVICE
from manyways.programs.ways.base import Way

logger = logging.getLogger(__name__)


def compile(
    examples: Any,
    *,
    test: Any = None,
    signature: Any = None,
    start_from: Program | str | Path | None = None,
    reference: ModelChoice = None,
    target_accuracy: float | None = None,
    target_precision: float | None = None,
    max_cost_per_question: float | None = None,
    **options: Any,
) -> Any:
    """Compile the program that gets the most of these examples right for the money.

    It is `Optimizer(...).compile(signature, trainset=examples, valset=test)`.

    Args:
        examples: Dicts, (question, answer) pairs, `dspy.Example`s, a DataFrame, a path or a benchmark's name.
        test: The test set. Without one, a share of the examples is set aside.
        signature: Your own DSPy signature or module. A module with a `forward` of its own comes back as a
            copy, with its answering predictor compiled. Anything else gives a program.
        start_from: A program to refit on these rows and their classes. Its ways and targets are kept.
        reference: A trusted model to agree with, in place of labels.
        target_accuracy: Give the cheapest program that reaches this.
        target_precision: Abstain so that this share of the answers given is right.
        max_cost_per_question: Give the best program within this many dollars a question.
        options: Any other keyword of `Optimizer`, such as `model`, `metric`, `ways`, `max_cost` or `out`.

    Raises:
        CapReached: If the budget ran out. Its `program` is the best that was found, already tested. That
            is also written to `out`, or beside it if a program is there already.
        GateFailed: If a target cannot be promised, or the test refutes it. The program goes beside `out`.

    Example:
        >>> program = manyways.compile("questions.csv", model="openai/gpt-5.4-mini", max_cost=5)
        >>> program.evidence.verdict
    """
    optimizer = Optimizer(
        start_from=start_from,
        reference=reference,
        target_accuracy=target_accuracy,
        target_precision=target_precision,
        max_cost_per_question=max_cost_per_question,
        **options,
    )
    return optimizer.compile(signature, trainset=examples, valset=test)


def compile_student(optimizer: Optimizer, student: Any, examples: Any, test: Any) -> Any:
    """Do the work of `Optimizer.compile`, and return the program or the compiled module."""
    is_predictor = type(student) in (dspy.Predict, dspy.ChainOfThought)
    has_forward = isinstance(student, dspy.Module) and not is_predictor
    if optimizer.predictor and not has_forward:
        raise InputError("`predictor` names a part of a module that has a `forward` of its own. Drop it.")
    check_not_wrapped(student, optimizer.predictor)
    optimizer = _with_models_of(optimizer, optimizer.start_from or student)
    optimizer = replace(optimizer, yes=optimizer.yes or not hasattr(sys, "ps1"))  # a script is never asked
    with optimizer.open_roles() as roles, untraced():
        inputs = [examples, test, optimizer.unlabelled, roles.engine.config, *label_files(optimizer.labels)]
        inputs.append(prompt_file(optimizer.prompt))
        check_output(optimizer.out, inputs)
        if callable(optimizer.metric):
            optimizer = replace(optimizer, metric=captured(checked_metric(optimizer.metric), roles))
        if has_forward:
            traced, pipeline = prepare_module(optimizer, roles, student, examples, test)
        else:
            traced, pipeline = None, prepare(optimizer, roles, examples, test, student)
        with dspy.context(manyways_adapter=traced and traced.adapter):
            compiled = run(optimizer, pipeline, inputs)
    if optimizer.progress:
        print_compiled(PlainConsole(stderr=True), compiled)
    if compiled.error and not isinstance(compiled.error, CapReached):
        raise compiled.error

    engine = open_engine(optimizer.config, optimizer.concurrency, Caps(), optimizer.store, optimizer.seed)
    declared = declared_by(optimizer, traced.predictor if traced else student)
    program = open_program(compiled.spec, Roles(engine, optimizer.model, judge=optimizer.judge), declared)
    result = traced.compiled(program) if traced else program
    if isinstance(compiled.error, CapReached):
        compiled.error.program = result
        raise compiled.error
    return result


def run(
    optimizer: Optimizer,
    pipeline: Pipeline,
    inputs: Sequence[object] = (),
    listener: Listener = Listener(),  # noqa: B008 (it is frozen)
) -> Compiled:
    """Compile, then write the program, its report and its MLflow run. The caller raises the result's `error`.

    Args:
        inputs: The files that were read, which a program that is set aside must not replace.
    """
    roles = pipeline.roles
    if reason := pipeline.too_few_for_target():
        raise GateFailed(reason)
    confirm_spending(partial(estimate_compile, pipeline), roles.engine.caps, yes=optimizer.yes)
    track = optimizer.track and tracking.prepare()
    with Stages(roles.engine, shown=optimizer.progress) as bars:

        def say_expected(ways: Sequence[Way], measured: Mapping[str, Sequence[Usage]]) -> None:
            expected = estimate_compile(pipeline, ways, measured)
            bars.say(f"Expected further spending, from the first replies: {expected}.")

        listener = Listener(
            on_step=bars.start,
            on_proposed=bars.above(listener.on_proposed),
            on_first_replies=say_expected if optimizer.progress else None,
            on_fit=bars.above(listener.on_fit),
        )
        roles.on_reply = bars.advance
        try:
            compiled = roles.engine.run(pipeline.run(listener))
        finally:
            roles.on_reply = lambda: None

    out, error = destination(compiled, optimizer.out, [*inputs, optimizer.start_from])
    if out:
        write_spec(compiled.spec, out)
    _warn_of_truncation(compiled)
    artifacts, report, tracked = dict[str, str](), None, None
    if out or track:
        page = partial(
            report_page,
            spec=compiled.spec,
            fit=compiled.fit,
            comparison=compiled.comparison,
            dev=compiled.dev,
            wrong_labels=compiled.wrong_labels,
            notes=[str(compiled.stopped)] if compiled.stopped else [],
        )
        artifacts, report = make_report(page, beside(out) if out else None)
    if track:
        record = compile_record(
            compiled,
            roles,
            pipeline.settings,
            data=pipeline.data,
            artifacts=artifacts,
            without_dev=lambda: make_report(partial(page, dev=None, wrong_labels=None), None)[0],
            questions=question_table(compiled.evaluation),
        )
        tracked = tracking.track(record)
    return replace(compiled, out=out, report=report, tracked=tracked, error=error)


def _with_models_of(optimizer: Optimizer, student: Any) -> Optimizer:
    """Default to the models that a program was opened with, or that `set_lm` gave a whole module."""
    model = optimizer.model
    if isinstance(student, Program):
        config = optimizer.config or student.roles.engine.config
        optimizer = replace(optimizer, config=config, judge=optimizer.judge or student.roles.judge)
        model = model or real_lm(student.panel.lm) or student.roles.solver
    if not model and isinstance(student, dspy.Module):
        lms = {real_lm(each.lm) or dspy.settings.lm for each in student.predictors()} - {None}
        model = lms.pop() if len(lms) == 1 and dspy.settings.lm not in lms else None
    return replace(optimizer, model=model)


def _warn_of_truncation(compiled: Compiled) -> None:
    statuses = Counter(cell.status for cell in (compiled.dev.cells if compiled.dev else ()))
    if statuses["truncated"]:
        logger.warning("%d of %d dev replies %s", statuses["truncated"], statuses.total(), TRUNCATION_ADVICE)
