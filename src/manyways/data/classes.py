"""Refuse examples that lack most of a task's classes, as the first rows of a sorted file do."""

from collections.abc import Callable, Iterator
from functools import partial

from manyways.answers import RecordType, answer_type_for
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task
from manyways.data.loading import Dataset
from manyways.data.readers.rows import listed

ClassOf = Callable[[str], str | None]
_ROWS_PER_CLASS = 5
"""With this many rows per distinct answer, answers of any type are treated as classes, such as ratings."""


def check_classes(task: Task, dev: Dataset, test: Dataset | None = None) -> None:
    """Refuse a dev set that lacks most of the classes, or a test set that lost most of them to a limit.

    A program fitted on a few classes overfits to them, and a test set with the same few cannot reveal that.
    """
    for field, class_of in _class_outputs(task):
        held = {example.answer for example in dev.examples if example.answer}
        others = {example.answer for example in test.examples if example.answer} if test else set()
        if test and test.answers_cut:
            _check(test, field, class_of, others, set())
        _check(dev, field, class_of, held, others | set(task.labels))
    for dataset in filter(None, () if task.answer_type in ("label", "yes_no") else (dev, test)):
        held = {example.answer for example in dataset.examples if example.answer}
        if dataset.answers_cut and len(dataset.examples) >= _ROWS_PER_CLASS * len(held | dataset.answers_cut):
            _check(dataset, "", str.casefold, held, set())


def _class_outputs(task: Task) -> Iterator[tuple[str, ClassOf]]:
    """Yield each output that has classes, with the function that gives a gold answer's class."""
    kind = answer_type_for(task)
    if task.answer_type in ("label", "yes_no"):
        yield "", kind.key
    for field in task.fields:
        if isinstance(kind, RecordType) and field.answer_type in ("label", "yes_no"):
            yield field.name, partial(_field_class, kind, field.name)


def _field_class(record: RecordType, name: str, answer: str) -> str | None:
    return record.fields[name].key(record.split(answer)[name])


def _check(dataset: Dataset, field: str, class_of: ClassOf, held: set[str], known: set[str]) -> None:
    """Raise if the answers `held` lack most of the classes among the `known` answers and the rows cut off."""
    present = set(filter(None, map(class_of, held)))
    cut = set(filter(None, map(class_of, dataset.answers_cut))) - present
    absent = {
        key: key if field else answer
        for answer in sorted(known | dataset.answers_cut)
        if (key := class_of(answer)) and key not in present
    }
    is_one_sided = len(absent) > len(present) or len(cut) >= len(present) or (len(present) == 1 and absent)
    if not (present and is_one_sided):
        return
    rows = f"The {'first ' * bool(cut)}{len(dataset.examples):,} rows"
    fix = f"Raise or drop {option('limit')}, or shuffle the rows." if cut else "Add examples of the others."
    raise InputError(
        f"{rows} of {dataset.name} have only {len(present):,} of the {len(present) + len(absent):,} classes"
        f"{f' of {field}' * bool(field)}, and lack {listed(sorted(absent.values()))}. {fix}"
    )
