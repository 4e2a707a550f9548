"""Checking gold answers against the types that a signature declares, before any call."""

import logging
from dataclasses import replace
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import AnswerField, Task
from manyways.data.columns.finder import cell
from manyways.data.loading import Dataset
from manyways.data.readers.rows import listed
from manyways.data.readers.values import parse_list
from manyways.programs.task.values import rejections

logger = logging.getLogger(__name__)


def check_golds(task: Task, dataset: Dataset) -> None:
    """Refuse a gold answer that no reply could match, since the output's type rejects it."""
    if not task.schema:
        return
    for answer, example in {each.answer: each for each in reversed(dataset.examples)}.items():
        for name, reason in rejections(task, answer).items() if answer else ():
            raise InputError(
                f"The answer of example {example.id} does not fit the type of the output {name}: {reason}. "
                "Fix the answer, or the type."
            )


def with_sequences(task: Task, dataset: Dataset) -> Task:
    """Return the task in which a list of labels is a sequence, and no set, if a gold answer repeats one."""

    def repeats(field: AnswerField) -> bool:
        path = dataset.roles.answers.get(field.name)
        if not (path and field.labels and field.answer_type == "list"):
            return False
        cells = (cell(example.columns, path) for example in dataset.examples)
        lists = (parse_list(each) if isinstance(each, str) else each for each in cells)
        return any(isinstance(each, list) and len(set(map(str, each))) < len(each) for each in lists)

    if not (names := [field.name for field in task.outputs if repeats(field)]):
        return task
    logger.warning(
        "Gold answers repeat a label in %s, so the labels' order and repeats count.", listed(names)
    )
    by_schema: dict[str, Any] = {"answer_type": "text", "output_type": "str", "labels": ()}
    fields = tuple(replace(each, **by_schema) if each.name in names else each for each in task.fields)
    return replace(task, fields=fields) if fields else replace(task, **by_schema)
