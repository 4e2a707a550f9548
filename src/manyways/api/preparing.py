"""From a user's examples and options to the pipeline that will compile them."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy

from manyways.api.metric import Metric, MetricGraders
from manyways.api.modules.compiling import ModuleCompile
from manyways.api.modules.predictor import CompiledPredict, demos_of
from manyways.api.prompts import own_prompt, read_prompt
from manyways.api.relabelling import relabelled
from manyways.api.tasks import ExampleReader
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerType, Task
from manyways.data.classes import check_classes
from manyways.data.columns.finder import cell
from manyways.data.loading import Dataset
from manyways.optimizers.configuration import configure, read_settings
from manyways.optimizers.optimizer import Optimizer
from manyways.optimizers.pipeline import Pipeline
from manyways.optimizers.reference import Reference
from manyways.optimizers.refit import held_examples, refit_split, without_deleted_rows
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.shown import without_shown
from manyways.optimizers.split import Split, split
from manyways.programs.file import ProgramSpec, read_spec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_predictor import own_predictor

logger = logging.getLogger(__name__)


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
    task = replace(task, signature=declared_by(optimizer, student))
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
    demos = demos_of(student.predictors()[0], task) if isinstance(student, dspy.Module) else ()
    # A refit keeps the rows that are demos, to train on.
    own = [*current, *(earlier.ways if earlier else ())], _modules(optimizer), () if earlier else demos
    rows = without_shown(dev.examples, task, *own)
    tested = without_shown(test_set.examples, task, *own) if test_set else None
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
        demos=demos,
        sampler=optimizer.sampler,
        data=dev.name,
        notes=notes,
        **fields,
    )


def prepare_module(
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


def declared_by(optimizer: Optimizer, student: Any) -> Any:
    """Return the signature whose types the program's outputs have, if the user gave one."""
    return _signature_of(student) or getattr(optimizer.start_from, "declared", None)


def _current(optimizer: Optimizer, student: Any, task: Task) -> list[Way]:
    """Return what the user runs now: the prompt that they gave, and the predictor that is being compiled."""
    ways: list[Way] = [] if optimizer.prompt is None else [own_prompt(optimizer.prompt, task)]
    if isinstance(student, dspy.Module) and not isinstance(student, CompiledPredict):
        ways.append(own_predictor(student.predictors()[0]))
    return ways


def _modules(optimizer: Optimizer) -> list[dspy.Module]:
    """Return the modules in `ways=`. Anything else there is refused later."""
    given = optimizer.ways.values() if isinstance(optimizer.ways, Mapping) else ()
    return [each for each in given if isinstance(each, dspy.Module)]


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


def _settings(optimizer: Optimizer, earlier: ProgramSpec | None) -> CompileSettings:
    given = optimizer.all_settings()
    return read_settings(given, method=optimizer.method, formats=optimizer.formats, start_from=earlier)


def _earlier(optimizer: Optimizer) -> ProgramSpec | None:
    if isinstance(start_from := optimizer.start_from, str | Path):
        return read_spec(Path(start_from))
    return None if start_from is None else start_from.spec


def _signature_of(student: Any) -> Any:
    if isinstance(student, dspy.Module):
        return student.predictors()[0].signature
    return dspy.ensure_signature(student)
