"""Checking gold answers against the types that a signature declares, before any call."""

from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.data.columns.finder import cell
from manyways.data.loading import Dataset
from manyways.programs.task.values import rejections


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
    for field in task.outputs:
        path = dataset.roles.answers.get(field.name, "")
        for example in dataset.examples if path and field.labels and field.answer_type == "list" else ():
            labels = cell(example.columns, path)
            if isinstance(labels, list) and len(set(map(str, labels))) < len(labels):
                raise InputError(
                    f"Example {example.id} repeats a label in {field.name}, and a list of labels is "
                    "a set. If their order and their repeats count, declare it as tuple[Label, ...]."
                )
