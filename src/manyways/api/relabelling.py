"""Changing a program's labels in a refit: which ones it has now, and every prompt that lists them."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import dspy

from manyways.answers import answer_type_for, classes_in, label_key
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerField, Task
from manyways.data.classes import labels_of, leaves
from manyways.data.examples.column import unjoined
from manyways.data.loading import Dataset
from manyways.data.readers.rows import listed
from manyways.programs.file import ProgramSpec
from manyways.programs.task.signature import task_from
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt
from manyways.signatures.answer import STATE_CONFIDENCE, answer_format, task_text
from manyways.signatures.labels import needed_shortlist, unlisted

logger = logging.getLogger(__name__)

_FEW_ROWS, _ALIKE = 2, 0.8
"""A new label on so few rows, and spelled so like another, is taken for a typo."""
_LABELS_CHANGED = (
    "The labels have changed since the steps above were written. Use those that are listed last."
)


def is_fixed(task: Task, field: AnswerField) -> bool:
    """Return whether a signature lists an output's labels, so that only another signature changes them."""
    has_enum = "enum" in field.schema.get("items", field.schema)
    return has_enum or task.answer_type not in ("label", "list", "record")


def with_labels_of(task: Task, signature: Any) -> Task | None:
    """Return the task with a signature's labels and types, or None if it describes another task."""
    new = task_from(signature)
    if signature.instructions == dspy.Signature(signature.fields).instructions:  # it has no docstring
        new = replace(new, definition=task.definition)
    names = [(each.input_fields, each.output_field, each.output_type) for each in (new, task)]
    if new.answer_type == "text" and names[0] == names[1] and not task.fields:
        # The examples gave the type of this `str` output, and they will give any new label too.
        is_same = task.labels or new.definition == task.definition
        return replace(task, definition=new.definition) if is_same else None

    def form(each: Task) -> object:
        outputs = [(name, field.answer_type, bool(field.labels)) for name, field in leaves(each.outputs)]
        return each.input_fields, outputs

    if form(new) != form(task) or (labels_of(new) == labels_of(task) and new.definition != task.definition):
        return None
    meanings = dict(zip(task.labels, task.label_descriptions, strict=False))
    descriptions = tuple(meanings.get(label, "") for label in new.labels if meanings)
    return replace(new, locale=task.locale, columns=task.columns, label_descriptions=descriptions)


def with_labels_in(task: Task, dataset: Dataset, *, are_listed: bool) -> Task:
    """Return a saved task with the labels that the user now lists, or else with any new ones of the examples.

    Raises:
        InputError: For a new label where the user had listed them all, or one that looks like a typo.
    """
    values: dict[str, list[tuple[str, str]]] = {}
    for example in dataset.examples if labels_of(task) else ():
        for name, value in _labels_in(task, example.answer) if example.answer else ():
            values.setdefault(name, []).append((value, example.id))

    def updated(field: AnswerField, given: AnswerField, path: str = "") -> AnswerField:
        if field.items:
            pairs = zip(field.items, given.items, strict=True)
            return replace(field, items=tuple(updated(*pair, f"{path}{field.name}.") for pair in pairs))
        if not field.labels:
            return field
        field = _as_listed(field, given) if are_listed else field
        new = [] if is_fixed(task, field) else _new_labels(task, field, values.get(path + field.name, []))
        descriptions = field.label_descriptions and (*field.label_descriptions, *[""] * len(new))
        return replace(field, labels=(*field.labels, *new), label_descriptions=descriptions)

    task = replace(task, labels_listed=task.labels_listed or are_listed)
    if task.fields:
        read = {field.name: field for field in dataset.fields}
        return replace(task, fields=tuple(updated(each, read.get(each.name, each)) for each in task.fields))
    [output] = task.outputs
    given = replace(output, labels=dataset.labels, label_descriptions=dataset.label_descriptions)
    output = updated(output, given)
    task = replace(task, labels=output.labels, label_descriptions=output.label_descriptions)
    return replace(task, labels_inferred=False) if are_listed else task


def _as_listed(field: AnswerField, given: AnswerField) -> AnswerField:
    """Labels that stay keep their order and spelling, so that the same list again changes no prompt."""
    wanted = {label_key(label): label for label in given.labels}
    labels = {label_key(label): label for label in field.labels if label_key(label) in wanted}
    labels |= {key: label for key, label in wanted.items() if key not in labels}
    meanings = {
        label_key(label): text
        for each in (field, given)
        for label, text in zip(each.labels, each.label_descriptions, strict=False)
        if text and label_key(label) in labels
    }
    descriptions = tuple(meanings.get(key, "") for key in labels if meanings)
    return replace(given, labels=tuple(labels.values()), label_descriptions=descriptions)


def _new_labels(task: Task, field: AnswerField, values: Sequence[tuple[str, str]]) -> list[str]:
    """Return the labels that an output lacks, among these values and the ids of their examples."""
    known, new = answer_type_for(Task("", "label", labels=field.labels)), []
    lacking = {value for value in {value for value, _ in values} if known.key(value) is None}
    unknown = [(value, id) for value, id in values if value in lacking]
    for label in classes_in([value for value, _ in unknown]):
        ids = [id for value, id in unknown if label_key(value) == label_key(label)]
        alike = get_close_matches(label, field.labels, 1, _ALIKE)
        if field.labels_inferred:  # any value is allowed, so only one that recurs is worth new prompts
            new += [label] * (len(ids) > 1 and not (alike and len(ids) <= _FEW_ROWS))
        elif task.labels_listed or (alike and len(ids) <= _FEW_ROWS):
            raise InputError(
                f"The answer {label!r} of example {ids[0]} is not one of the program's labels. Correct it"
                f"{f' to {alike[0]!r}' if alike else ''}, or list all the labels with {option('labels')}."
            )
        else:
            new.append(label)
    return new


def _labels_in(task: Task, answer: str) -> Iterator[tuple[str, str]]:
    """Yield each label that a gold answer has, after the path of its output."""

    def within(fields: Sequence[AnswerField], record: Any, path: str) -> Iterator[tuple[str, str]]:
        for field in fields:
            value = record.get(field.name)
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, Mapping):
                    yield from within(field.items, each, f"{path}{field.name}.")
                elif field.labels and each not in (None, ""):
                    yield path + field.name, str(each)

    value = unjoined(answer) if task.answer_type == "list" else answer
    return within(task.outputs, json.loads(answer) if task.fields else {task.output_field: value}, "")


def relabelled(spec: ProgramSpec, task: Task) -> tuple[ProgramSpec, list[str]]:
    """Return the program with this task's labels in its prompts, and a note. It keeps its old `task`."""
    old, new = labels_of(spec.task), labels_of(task)
    added, retired = sorted(new - old), sorted(old - new)
    if not (added or retired) and task_text(task) == task_text(spec.task):
        return spec, []

    def named(labels: Sequence[tuple[str, str]]) -> str:
        return listed([f"{name}={label}" if task.fields else label for name, label in labels])

    changes = [f"{verb} {named(each)}" for verb, each in (("adds", added), ("retires", retired)) if each]
    change = f"The refit {' and '.join(changes) or 'describes the labels anew'}."
    logger.warning(
        "%s Replies that were given to the old list of labels cannot be used, so every prompt is asked "
        "again, which costs about as much as a compile.",
        change,
    )
    gone = {(name, label_key(label)) for name, label in retired}
    stale = {
        row.twin_key
        for row in (spec.training_set.rows if gone else ())
        if any((name, label_key(label)) in gone for name, label in _labels_in(task, row.answer))
    }
    update = {
        "ways": tuple(_way_for(task, way, spec.task, [label for _, label in retired]) for way in spec.ways),
        "training_set": spec.training_set.without(stale) if stale else spec.training_set,
        "history": spec.history and spec.history.restarted(),
    }
    return spec.model_copy(update=update), [change]


def _way_for(task: Task, way: Way, old: Task, retired: Sequence[str]) -> Way:
    """Return a prompt that lists the task's labels, and has no demo that names a retired one."""
    if not isinstance(way, Prompt):
        return way
    shortlist = max(way.shortlist, needed_shortlist(task))
    was, now = (
        answer_format(unlisted(each, size), way.language, as_json=way.constrained)
        for each, size in ((old, way.shortlist), (task, shortlist))
    )
    if was in way.answer_format:
        now = way.answer_format.replace(was, now)
    elif STATE_CONFIDENCE in way.answer_format:  # an earlier release worded the rest differently
        now = f"{now} {STATE_CONFIDENCE}"
    # A teacher may have written the old labels into the instruction or the plan.
    written = f"{way.instruction.replace(task.definition, '')} {way.plan or ''}".casefold()
    named = sum(label.casefold() in written for _, label in labels_of(old))
    if named > 1 and _LABELS_CHANGED not in now:
        now = f"{_LABELS_CHANGED}\n\n{now}"
    demos = tuple(
        demo
        for demo in way.demos
        if not any(label in str(demo[key]) for key in demo.keys() - task.input_fields for label in retired)
    )
    instruction = way.instruction.replace(old.definition, task.definition, 1)
    return replace(way, instruction=instruction, answer_format=now, shortlist=shortlist, demos=demos)
