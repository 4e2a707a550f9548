"""Reading a user's examples, and inferring the task from them and from any signature."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyways.answers import label_key
from manyways.api.golds import check_golds, with_sequences
from manyways.api.relabelling import is_fixed, with_labels_in, with_labels_of
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task, TaskColumns
from manyways.data.classes import leaves, unknown_labels, warn_of_closed_lists
from manyways.data.columns.answers import REASONING_NAMES, reasoning_advice
from manyways.data.columns.saved import check_same_columns
from manyways.data.examples.declared import has_own_form
from manyways.data.label_lists import read_labels
from manyways.data.loading import Dataset, from_python, load
from manyways.data.names import plain
from manyways.data.options import DataOptions
from manyways.programs.file import ProgramSpec
from manyways.programs.task.inputs import with_objects
from manyways.programs.task.signature import RESERVED_FIELDS, task_from
from manyways.signatures.answer import DEFINITIONS

logger = logging.getLogger(__name__)

_KEEPS_TASK = (
    "A refit keeps the program's task. Drop the task, the answer type and any signature, or compile anew."
)
_NEW_SIGNATURE = "refit it in Python, with a signature that has the new labels"


class ExampleReader:
    """Reads examples in any form, under the names of a user's signature or of a program's task.

    Args:
        signature: The user's DSPy signature, if any.
        saved: The task of a program that is being refitted or evaluated.
        require_answers: Refuse examples that have no gold answers.
        any_answers: Accept Python examples with answers of any form, which the user's own metric grades.
        compared: The tasks of other programs that will be asked the same questions.
        is_refit: Let the saved task's labels change: by the examples, by `labels` or by a new signature.
    """

    def __init__(
        self,
        options: DataOptions,
        signature: Any = None,
        saved: Task | None = None,
        require_answers: bool = True,
        *,
        any_answers: bool = False,
        compared: Iterable[Task] = (),
        is_refit: bool = False,
    ) -> None:
        if saved and signature is not None and (relabelled := with_labels_of(saved, signature)):
            saved, signature = relabelled, None
        if saved and (signature is not None or options.answer_type not in (None, saved.answer_type)):
            raise InputError(_KEEPS_TASK)
        self.originals: dict[int, Any] = {}
        """The user's own object behind each example, by the `id()` of ours."""
        self._signature, self._saved, self._require_answers = signature, saved, require_answers
        self._declared = saved if signature is None else task_from(signature, options.answer_type)
        self._any_answers, self._is_refit = any_answers, is_refit
        if self._declared:
            _check_same_labels(self._declared, options, is_saved=bool(saved), is_refit=is_refit)
        # A `str` output says nothing of its answers, so their type is inferred.
        if self._declared and (saved or self._declared.answer_type != "text"):
            kind = self._declared.answer_type
            takes_labels = options.lists_labels and kind not in ("list", "record")
            options = replace(options, answer_type="label" if takes_labels else kind)
        if self._declared and (saved or self._declared.labels):
            options = replace(options, saved_labels=self._declared.labels, saved_locale=self._declared.locale)
        if self._declared and self._declared.schema:
            options = replace(
                options, declared=self._declared, own_metric=any_answers and not require_answers
            )
        self._options = options.with_saved_columns(saved.columns if saved else None)
        self._compared = [task.columns for task in compared if task.columns and task is not saved]
        self._columns: TaskColumns | None = None

    def read(self, source: Any, like: Dataset | None = None) -> Dataset:
        """Read a file, a benchmark or Python objects, with the fields and the answer type of `like`.

        The first source is read by the saved task's columns, and each later one by those of the first.
        """
        source = list(source) if isinstance(source, Iterator) else source
        dataset = self._read(source, like)
        declared = self._declared if self._signature is not None and self._columns is None else None
        if declared and (task := with_sequences(declared, dataset)) != declared:
            self._declared, kind = task, task.answer_type if task.fields else None
            self._options = replace(self._options, declared=task, answer_type=kind, saved_labels=None)
            dataset = self._read(source, like)
        for other in self._compared:
            check_same_columns(
                dataset.name, dataset.header, dataset.roles.inputs, self._options.columns, other
            )
        if self._columns is None:
            self._columns = dataset.roles.to_save(self._options.columns.saved)
            self._options = self._options.with_saved_columns(self._columns)
        return dataset

    def read_unlabelled(self, source: Any, like: Dataset | None) -> Dataset:
        """Read further questions by the same input columns, whatever answers or ids they have or lack."""
        source = list(source) if isinstance(source, Iterator) else source
        columns = replace(self._options.columns, answer=("none",), id=None)
        return self._read(source, like, replace(self._options, columns=columns))

    def _read(self, source: Any, like: Dataset | None, options: DataOptions | None = None) -> Dataset:
        shape = self._options.declared or like or self._declared
        options = options or self._options
        if like:
            options = replace(
                options, answer_type=like.answer_type, saved_labels=like.labels, saved_locale=like.locale
            )
        names: dict[str, Any] = {}
        if shape:
            output = None if shape.output_field == "answer" else shape.output_field
            names = {"input_fields": shape.input_fields, "output_field": output, "fields": shape.fields}
        if isinstance(source, str | Path):
            return load(source, options, **names, require_answers=self._require_answers)
        dataset = from_python(source, options, **names, require_answers=self._require_answers)
        if not (self._require_answers or self._any_answers) and any(e.answer for e in dataset.examples):
            dataset = from_python(source, options, **names)  # some have answers, so validate them all
        given = source.to_dict("records") if hasattr(source, "iloc") else source
        skipped = {row.number for rows in dataset.header.fillers.values() for row in rows}
        kept = (item for number, item in enumerate(given, 1) if number not in skipped)
        pairs = list(zip(dataset.examples, kept, strict=False))
        examples = tuple(with_objects(example, own) for example, own in pairs)
        self.originals.update(zip(map(id, examples), (own for _, own in pairs), strict=True))
        return replace(dataset, examples=examples)

    def task(self, dataset: Dataset, definition: str | None) -> Task:
        """Return the saved task, or else the one that the examples and the signature describe."""
        if self._saved and definition:
            raise InputError(_KEEPS_TASK)
        are_listed = self._options.lists_labels
        if not (task := self._declared):
            return replace(task_of(dataset, definition), columns=self._columns, labels_listed=are_listed)
        if self._is_refit:
            golds = replace(dataset, examples=()) if self._any_answers else dataset
            task = with_labels_in(task, golds, are_listed=are_listed)
        if not self._saved:
            task = replace(task, labels_listed=are_listed)
            own = task.definition.removeprefix(self._signature.instructions)
            task = replace(task, definition=definition + own if definition else task.definition)
            task = _with_examples(task, dataset, has_labels=self._options.labels is not None)
            warn_of_closed_lists(task, dataset.examples)
            for name in (field.name for field in task.fields if field.answer_type == "text"):
                if name in REASONING_NAMES and not dataset.has_answers:
                    logger.warning("The ways will vote on the text of %r. %s", name, reasoning_advice(name))
        if not self._any_answers:
            _check_labels(task, dataset, is_saved=bool(self._saved))
            check_golds(task, dataset)
        # A saved program's evidence holds for its own locale, so only the user changes that.
        locale = self._options.locale or task.locale if self._saved else dataset.locale
        return replace(task, columns=self._columns, locale=locale)


def adopted(spec: ProgramSpec, options: DataOptions) -> ProgramSpec:
    """Return a saved program that reads replies by the user's locale. Refuse labels other than its own."""
    _check_same_labels(spec.task, options, is_saved=True)
    if options.locale in (None, spec.task.locale):
        return spec
    return spec.model_copy(update={"task": replace(spec.task, locale=options.locale), "evidence": None})


def _check_same_labels(task: Task, options: DataOptions, *, is_saved: bool, is_refit: bool = False) -> None:
    """Refuse `labels=` if it differs from those that a signature lists, or that a program must keep."""
    outputs = dict(leaves(task.outputs))
    for field, labels in read_labels(options.labels).items():
        named = [each for name, each in outputs.items() if plain(name).endswith(plain(field))]
        lists = [set(map(label_key, each.labels)) for each in named]
        if not lists or set(map(label_key, labels)) in lists or not (is_saved or all(lists)):
            continue
        if not is_saved:
            raise InputError(f"{option('labels')} and the signature list different labels. Make them agree.")
        if not (labels and all(lists)):
            fix = f"compile a new program without {option('start_from')}"
        elif any(is_fixed(task, each) for each in named):
            fix = _NEW_SIGNATURE
        elif is_refit:
            continue
        else:
            fix = f"change them in a refit, with {option('start_from')}"
        raise InputError(
            f"A program keeps the labels that it was compiled with, and {option('labels')} gives others. "
            f"Drop it, or {fix}."
        )


def _with_examples(task: Task, dataset: Dataset, *, has_labels: bool) -> Task:
    """Add to a signature's task what it leaves open, from the examples and the user's labels."""
    if task.fields:
        return replace(task, fields=dataset.fields) if has_labels else task
    if not has_labels and (task.labels or task.output_type != "str" or has_own_form(*task.outputs)):
        return task
    if task.labels:  # in the signature's spelling, which the returned value must have
        described = dict(zip(map(label_key, dataset.labels), dataset.label_descriptions, strict=False))
        descriptions = tuple(described[label_key(label)] for label in task.labels if described)
        return replace(task, label_descriptions=descriptions or task.label_descriptions)
    return replace(
        task,
        answer_type=dataset.answer_type,
        labels=dataset.labels,
        label_descriptions=dataset.label_descriptions,
        labels_inferred=dataset.labels_inferred,
        units=dataset.units,
    )


def task_of(dataset: Dataset, definition: str | None) -> Task:
    """Return the task that a data set describes."""
    if clashes := set(dataset.input_fields) & RESERVED_FIELDS:
        raise InputError(f"The name {clashes.pop()!r} is taken. Give that input field another.")
    if dataset.answer_type in ("label", "record") and not (dataset.labels or dataset.fields):
        parts = "labels" if dataset.answer_type == "label" else "fields"
        raise InputError(
            f"{dataset.name} has no answers to take the {parts} from. Add an answer column, drop "
            f"{option('answer_type')}, or list the {parts}, with {option('labels')} or in a signature."
        )
    warn_of_closed_lists(dataset, dataset.examples)
    return Task(
        (definition or "").strip() or dataset.definition or DEFINITIONS[dataset.answer_type],
        dataset.answer_type,
        dataset.input_fields,
        dataset.output_field if dataset.output_field not in RESERVED_FIELDS else "answer",
        "list" if dataset.answer_type == "list" and dataset.labels else "str",
        labels=dataset.labels,
        fields=dataset.fields,
        units=dataset.units,
        label_descriptions=dataset.label_descriptions,
        labels_inferred=dataset.labels_inferred,
        locale=dataset.locale,
        columns=dataset.roles.to_save(),
    )


def _check_labels(task: Task, dataset: Dataset, *, is_saved: bool) -> None:
    """Refuse a gold answer that is not among the task's labels."""
    for label, example in unknown_labels(task, dataset.examples).items():
        fix = _NEW_SIGNATURE if is_saved else "add that label to the signature"
        raise InputError(
            f"The answer {label!r} of example {example.id} is not one of the task's labels. Fix it, or {fix}."
        )
