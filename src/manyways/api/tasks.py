"""Reading a user's examples, and inferring the task from them and from any signature."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyways.answers import answer_type_for
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task, TaskColumns
from manyways.data.columns.answers import REASONING_NAMES, reasoning_advice
from manyways.data.columns.saved import check_same_columns
from manyways.data.loading import Dataset, from_python, load
from manyways.data.options import DataOptions
from manyways.programs.task.signature import RESERVED_FIELDS, task_from
from manyways.signatures.answer import DEFINITIONS

logger = logging.getLogger(__name__)

_KEEPS_TASK = (
    "A refit keeps the program's task. Drop the task, the answer type and any signature, or compile anew."
)


class ExampleReader:
    """Reads examples in any form, under the names of a user's signature or of a program's task.

    Args:
        signature: The user's DSPy signature, if any.
        saved: The task of a program that is being refitted or evaluated.
        require_answers: Refuse examples that have no gold answers.
        any_answers: Accept Python examples with answers of any form, which the user's own metric grades.
        compared: The tasks of other programs that will be asked the same questions.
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
    ) -> None:
        if saved and (signature is not None or options.answer_type not in (None, saved.answer_type)):
            raise InputError(_KEEPS_TASK)
        self.originals: dict[int, Any] = {}
        """The user's own object behind each example, by the `id()` of ours."""
        self._signature, self._saved, self._require_answers = signature, saved, require_answers
        self._declared = saved if signature is None else task_from(signature, options.answer_type)
        self._any_answers = any_answers
        # A `str` output says nothing of its answers, so their type is inferred.
        if self._declared and (saved or self._declared.answer_type != "text"):
            options = replace(options, answer_type=self._declared.answer_type)
        self._options = options.with_saved_columns(saved.columns if saved else None)
        self._compared = [task.columns for task in compared if task.columns and task is not saved]
        self._columns: TaskColumns | None = None

    def read(self, source: Any, like: Dataset | None = None) -> Dataset:
        """Read a file, a benchmark or Python objects, with the fields and the answer type of `like`.

        The first source is read by the saved task's columns, and each later one by those of the first.
        """
        dataset = self._read(source, like)
        for other in self._compared:
            check_same_columns(
                dataset.name, dataset.header, dataset.roles.inputs, self._options.columns, other
            )
        if self._columns is None:
            self._columns = dataset.roles.to_save(self._options.columns.saved)
            self._options = self._options.with_saved_columns(self._columns)
        return dataset

    def _read(self, source: Any, like: Dataset | None) -> Dataset:
        shape = like or self._declared
        options = replace(self._options, answer_type=like.answer_type) if like else self._options
        names: dict[str, Any] = {}
        if shape:
            output = None if shape.output_field == "answer" else shape.output_field
            names = {"input_fields": shape.input_fields, "output_field": output, "fields": shape.fields}
        if isinstance(source, str | Path):
            return load(source, options, **names, require_answers=self._require_answers)
        source = list(source) if isinstance(source, Iterator) else source
        dataset = from_python(source, options, **names, require_answers=self._require_answers)
        if not (self._require_answers or self._any_answers) and any(e.answer for e in dataset.examples):
            dataset = from_python(source, options, **names)  # some have answers, so validate them all
        given = source.to_dict("records") if hasattr(source, "iloc") else source
        skipped = {row.number for rows in dataset.header.fillers.values() for row in rows}
        kept = (item for number, item in enumerate(given, 1) if number not in skipped)
        self.originals.update(zip(map(id, dataset.examples), kept, strict=False))
        return dataset

    def task(self, dataset: Dataset, definition: str | None) -> Task:
        """Return the saved task, or else the one that the examples and the signature describe."""
        if self._saved and definition:
            raise InputError(_KEEPS_TASK)
        if not (task := self._declared):
            return replace(task_of(dataset, definition), columns=self._columns)
        if not self._saved:
            own = task.definition.removeprefix(self._signature.instructions)
            task = replace(task, definition=definition + own if definition else task.definition)
            if not task.labels and not task.fields:
                task = replace(
                    task, answer_type=dataset.answer_type, labels=dataset.labels, units=dataset.units
                )
            for name in (field.name for field in task.fields if field.answer_type == "text"):
                if name in REASONING_NAMES and not dataset.has_answers:
                    logger.warning("The ways will vote on the text of %r. %s", name, reasoning_advice(name))
        if task.labels and not self._any_answers:
            _check_labels(task, dataset)
        return replace(task, columns=self._columns)


def task_of(dataset: Dataset, definition: str | None) -> Task:
    """Return the task that a data set describes."""
    if clashes := set(dataset.input_fields) & RESERVED_FIELDS:
        raise InputError(f"The name {clashes.pop()!r} is taken. Give that input field another.")
    if dataset.answer_type in ("label", "record") and not (dataset.labels or dataset.fields):
        parts = "labels" if dataset.answer_type == "label" else "fields"
        raise InputError(
            f"{dataset.name} has no answers to take the {parts} from. Add an answer column, drop "
            f"{option('answer_type')}, or in Python give a signature that lists the {parts}."
        )
    return Task(
        (definition or "").strip() or dataset.definition or DEFINITIONS[dataset.answer_type],
        dataset.answer_type,
        dataset.input_fields,
        dataset.output_field if dataset.output_field not in RESERVED_FIELDS else "answer",
        labels=dataset.labels,
        fields=dataset.fields,
        units=dataset.units,
        columns=dataset.roles.to_save(),
    )


def _check_labels(task: Task, dataset: Dataset) -> None:
    """Refuse a gold answer that is not among the task's labels."""
    labels = answer_type_for(task)
    for example in dataset.examples:
        if example.answer is not None and labels.key(example.answer) is None:
            raise InputError(
                f"The answer {example.answer!r} of example {example.id} is not one of the task's labels. "
                "Fix it, or compile with a signature that has that label."
            )
