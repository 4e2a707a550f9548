"""`manyways.compile`, and what surrounds the pipeline: reading examples, progress and saving results."""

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
from manyways.api.metric import Metric, MetricGraders, checked_metric
from manyways.api.modules.compiling import ModuleCompile, check_not_wrapped
from manyways.api.modules.predictor import CompiledPredict, demos_of
from manyways.api.progress import Stages
from manyways.api.prompts import own_prompt, prompt_file, read_prompt
from manyways.api.relabelling import relabelled
from manyways.api.rows import question_table
from manyways.api.summary import print_compiled
from manyways.api.tasks import ExampleReader
from manyways.core.display import PlainConsole
from manyways.core.errors import CapReached, GateFailed, InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerType, Task
from manyways.core.usage import Caps, Usage
from manyways.data.classes import check_classes
from manyways.data.columns.finder import cell
from manyways.data.label_lists import label_files
from manyways.data.loading import Dataset
from manyways.evals.report.file import beside, make_report
from manyways.evals.report.page import report_page
from manyways.models.opening import open_engine
from manyways.optimizers import tracking
from manyways.optimizers.compiled import Compiled
from manyways.optimizers.configuration import configure, read_settings
from manyways.optimizers.dry_run import estimate_compile
from manyways.optimizers.optimizer import Optimizer
from manyways.optimizers.pipeline import Listener, Pipeline
from manyways.optimizers.reference import Reference
from manyways.optimizers.refit import held_examples, refit_split, without_deleted_rows
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, not_quoted, split
from manyways.optimizers.tracking.compile import compile_record
from manyways.optimizers.tracking.runs import untraced
from manyways.programs.file import ProgramSpec, read_spec, write_spec
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import ModelChoice, Roles, real_lm
from manyways.programs.program import Program
from manyways.programs.task.outputs import TRUNCATION_ADVICE
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_predictor import own_predictor
from manyways.programs.ways.own_prompt import OwnPrompt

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
            traced, pipeline = _prepare_module(optimizer, roles, student, examples, test)
        else:
            traced, pipeline = None, prepare(optimizer, roles, examples, test, student)
        with dspy.context(manyways_adapter=traced and traced.adapter):
            compiled = run(optimizer, pipeline, inputs)
    if optimizer.progress:
        print_compiled(PlainConsole(stderr=True), compiled)
    if compiled.error and not isinstance(compiled.error, CapReached):
        raise compiled.error

    engine = open_engine(optimizer.config, optimizer.concurrency, Caps(), optimizer.store, optimizer.seed)
    declared = _declared(optimizer, traced.predictor if traced else student)
    program = open_program(compiled.spec, Roles(engine, optimizer.model, judge=optimizer.judge), declared)
    result = traced.compiled(program) if traced else program
    if isinstance(compiled.error, CapReached):
        compiled.error.program = result
        raise compiled.error
    return result


def prepare(
    optimizer: Optimizer, roles: Roles, examples: Any, test: Any = None, student: Any = None, **fields: Any
) -> Pipeline:
    """Read the examples, work out the task and check every option. It makes no call.

    Args:
        student: A signature, or a predictor whose signature and demos are kept.
        fields: `preset`, in place of the method's own, and what a traced module adds.
    """
    earlier, options, reference = _earlier(optimizer), optimizer.data_options(), optimizer.reference
    settings = _settings(optimizer, earlier)
    metric = optimizer.metric if callable(optimizer.metric) else None
    signature, kept = _signature_of(student), earlier.task if earlier else None
    reader = ExampleReader(
        options, signature, kept, require_answers=False, any_answers=bool(metric), is_refit=bool(earlier)
    )
    dev = reader.read(examples)
    if earlier and not dev.has_answers:
        reference = reference or earlier.reference
    is_typed = dev.has_answers or bool(options.answer_type or kept or dev.answer_type != "text")
    test_set = None if test is None else reader.read(test, like=dev if is_typed else None)
    if test_set and not (test_set.has_answers or metric or reference):
        raise InputError(
            f"{test_set.name} has no answer column to test on. Add one, or drop {option('test')}."
        )
    if reference and dev.has_answers:
        logger.warning("The reference model's answers take the place of those in %s.", dev.name)
    task = reader.task(dev if is_typed else test_set or dev, optimizer.task)
    task = replace(task, signature=_declared(optimizer, student))
    notes = list(fields.pop("notes", ()))
    if earlier:
        earlier, dropped = without_deleted_rows(earlier, dev.examples)
        earlier, changed = relabelled(earlier, task)
        held = held_examples(earlier, dev.examples) if dev.has_answers and not (metric or reference) else []
        dev, notes = replace(dev, examples=(*dev.examples, *held)), [*notes, *dropped, *changed]
    check_classes(task, dev, test_set)

    labelled = dev.has_answers or bool(metric or reference)
    method = optimizer.method
    if method == settings.method == "auto" and options.lists_labels and not (labelled or earlier):
        logger.warning(
            "%s has no answers to choose ways on, so the program is one chain of thought.", dev.name
        )
        method = "cot"
    share = settings.check_share * labelled
    current = _current(optimizer, student, task)
    quoting = _own_texts([*current, *(earlier.ways if earlier else ())], optimizer.ways)
    rows, tested = (
        not_quoted(dev.examples, quoting),
        not_quoted(test_set.examples, quoting) if test_set else None,
    )
    if earlier:
        parts, caveats = refit_split(earlier, rows, tested, share, settings, current)
        notes += caveats
    else:
        parts = split(rows, tested, share=share, seed=optimizer.seed, most=settings.most_tested)
    if optimizer.unlabelled is not None:
        questions = reader.read_unlabelled(optimizer.unlabelled, like=dev if is_typed else None)
        parts = _with_unlabelled(parts, questions, dev)
    if spending := fields.get("spending"):
        fields["spending"] = partial(spending, reader.originals)
    return configure(
        task,
        roles,
        settings,
        parts,
        method=method,
        ways=optimizer.ways,
        current=current,
        start_from=earlier,
        labelled=labelled,
        graders=MetricGraders(metric, reader.originals) if metric else None,
        reference=Reference(reference, infers_type=not is_typed and not signature) if reference else None,
        demos=demos_of(student.predictors()[0], task) if isinstance(student, dspy.Module) else (),
        sampler=optimizer.sampler,
        data=dev.name,
        notes=notes,
        **fields,
    )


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


def _current(optimizer: Optimizer, student: Any, task: Task) -> list[Way]:
    """Return what the user runs now: the prompt that they gave, and the predictor that is being compiled."""
    ways: list[Way] = [] if optimizer.prompt is None else [own_prompt(optimizer.prompt, task)]
    if isinstance(student, dspy.Module) and not isinstance(student, CompiledPredict):
        ways.append(own_predictor(student.predictors()[0]))
    return ways


def _own_texts(ways: Sequence[Way], modules: Any) -> list[str]:
    """Return the text of the user's prompt, and that of the demos of the modules in `ways=`."""
    given = modules.values() if isinstance(modules, Mapping) else ()
    predictors = [each for module in given if isinstance(module, dspy.Module) for each in module.predictors()]
    demos = [str(value) for each in predictors for demo in each.demos for value in demo.values()]
    return [*(way.fixed_text for way in ways if isinstance(way, OwnPrompt)), *demos]


def _with_unlabelled(parts: Split, questions: Dataset, dev: Dataset) -> Split:
    parts = parts.with_unlabelled(questions.examples)
    if not parts.unlabelled:
        raise InputError(
            f"Every question of {questions.name} is among the examples. Give others, or drop "
            f"{option('unlabelled')}."
        )
    if any(cell(each.columns, path) for each in questions.examples for path in dev.roles.answers.values()):
        logger.warning(
            "The answers in %s are not used. To learn from them, add them to the examples.", questions.name
        )
    return parts


def _prepare_module(
    optimizer: Optimizer, roles: Roles, module: dspy.Module, examples: Any, test: Any
) -> tuple[ModuleCompile, Pipeline]:
    """Run a user's module on its examples, and return the pipeline that compiles its answering predictor."""
    options, given = optimizer.data_options(), optimizer.all_settings()
    reads_data = options != type(options)(answer_type=options.answer_type, seed=options.seed)
    if optimizer.reference or optimizer.start_from or optimizer.unlabelled is not None or reads_data:
        raise InputError("A module takes no reference, start_from, unlabelled rows or data option.")
    # Running the module costs calls, so its options are checked first.
    settings = _settings(optimizer, None)
    if optimizer.prompt is not None:
        read_prompt(optimizer.prompt)
    kind: AnswerType = "yes_no" if settings.metric == "macro-f1" else "text"
    unlearned = settings.model_copy(update={"learn": None})
    configure(Task("", kind), roles, unlearned, Split((), ()), method=optimizer.method)
    metric: Metric | str = optimizer.metric if callable(optimizer.metric) else settings.metric
    gated = settings.targets.is_gate
    traced = ModuleCompile(module, roles, examples, test, metric, optimizer.predictor, gated=gated)
    if metric != "macro-f1":  # which is no mean of grades, and so is taken from the labels
        given.pop("metric", None)
        optimizer = replace(optimizer, metric=traced.grade, settings=given)
    added = {"spending": traced.spending, "notes": traced.notes}
    roles = replace(roles, solver=traced.lm) if traced.lm else roles
    with dspy.context(manyways_adapter=traced.adapter):
        return traced, prepare(optimizer, roles, traced.examples, traced.test, traced.predictor, **added)


def _settings(optimizer: Optimizer, earlier: ProgramSpec | None) -> CompileSettings:
    given = optimizer.all_settings()
    return read_settings(given, method=optimizer.method, formats=optimizer.formats, start_from=earlier)


def _earlier(optimizer: Optimizer) -> ProgramSpec | None:
    if isinstance(start_from := optimizer.start_from, str | Path):
        return read_spec(Path(start_from))
    return None if start_from is None else start_from.spec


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


def _declared(optimizer: Optimizer, student: Any) -> Any:
    """Return the signature whose types the program's outputs have, if the user gave one."""
    return _signature_of(student) or getattr(optimizer.start_from, "declared", None)


def _signature_of(student: Any) -> Any:
    if isinstance(student, dspy.Module):
        return student.predictors()[0].signature
    return dspy.ensure_signature(student)


def _warn_of_truncation(compiled: Compiled) -> None:
    statuses = Counter(cell.status for cell in (compiled.dev.cells if compiled.dev else ()))
    if statuses["truncated"]:
        logger.warning("%d of %d dev replies %s", statuses["truncated"], statuses.total(), TRUNCATION_ADVICE)
