"""Tasks with many labels, whose prompts show a question's shortlist in place of the whole list."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from manyways.core.task import AnswerField, OutputType, Schema, Task

_MOST_LISTED, _LONGEST_LIST = 1_000, 40_000
"""A prompt can afford so many labels, and so many characters of their names and descriptions."""
_SHORTLIST, _ONLY_SHORTLIST = 20, 50
"""The labels on a shortlist. It is longer where no way has the whole list to make up for it."""


def needed_shortlist(task: Task) -> int:
    """Return the size of the shortlist that every way needs, or 0 if a prompt can list all the labels."""
    for output in task.outputs:
        characters = sum(map(len, (*output.labels, *output.label_descriptions)))
        if len(output.labels) > _MOST_LISTED or (
            is_long(output, _ONLY_SHORTLIST) and characters > _LONGEST_LIST
        ):
            return _ONLY_SHORTLIST
    return 0


def useful_shortlist(task: Task) -> int:
    """Return the size of a shortlist that would save much of the prompt, or 0 if the labels are few."""
    return needed_shortlist(task) or _SHORTLIST * any(is_long(each, _SHORTLIST) for each in task.outputs)


def is_long(output: AnswerField, shortlist: int) -> bool:
    """Return whether an output has so many labels that a shortlist of this size takes their place."""
    return 0 < 2 * shortlist < len(output.labels)


def unlisted(task: Task, shortlist: int) -> Task:
    """Return the task without the labels that a shortlist of this size takes the place of."""
    return narrowed(task, shortlist, lambda output: ())


def sampled(task: Task) -> Task:
    """Return the task with an even sample of its labels, if there are too many to show a teacher."""
    size = needed_shortlist(task)
    return narrowed(task, size, lambda each: range(0, len(each.labels), math.ceil(len(each.labels) / size)))


def narrowed(task: Task, shortlist: int, places: Callable[[AnswerField], Sequence[int]]) -> Task:
    """Return the task in which each output with many labels keeps only those at `places(output)`."""
    if not any(is_long(output, shortlist) for output in task.outputs):
        return task
    outputs = [_keeping(each, places(each)) if is_long(each, shortlist) else each for each in task.outputs]
    if task.fields:
        return replace(task, fields=tuple(outputs))
    [kept] = outputs
    schema = {**task.schema, "properties": {kept.name: kept.schema}} if task.schema else {}
    return replace(
        task,
        labels=kept.labels,
        label_descriptions=kept.label_descriptions,
        output_type=kept.output_type,
        schema=schema,
    )


def _keeping(output: AnswerField, places: Sequence[int]) -> AnswerField:
    if not places:
        column: OutputType = "list" if output.answer_type == "list" else "str"
        return replace(output, labels=(), label_descriptions=(), schema={}, output_type=column)
    return replace(
        output,
        labels=tuple(output.labels[place] for place in places),
        label_descriptions=tuple(output.label_descriptions[n] for n in places if output.label_descriptions),
        schema=_schema_keeping(output.schema, places),
    )


def _schema_keeping(schema: Schema, places: Sequence[int]) -> Schema:
    if "items" in schema:
        return {**schema, "items": _schema_keeping(schema["items"], places)}
    listed = (key for key in ("enum", "enumNames") if key in schema)
    return {**schema, **{key: [schema[key][place] for place in places] for key in listed}}
