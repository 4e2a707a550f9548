"""Check a task's classes against its examples, and say which lists of classes were inferred."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from manyways.answers import RecordType, answer_type_for, label_key
from manyways.core.display import shorten
from manyways.core.errors import InputError
from manyways.core.spelling import field_option, option
from manyways.core.task import AnswerField, Example, Task
from manyways.data.examples.column import unjoined
from manyways.data.loading import Dataset
from manyways.data.options import OPEN
from manyways.data.readers.rows import listed

logger = logging.getLogger(__name__)

ClassOf = Callable[[str], str | None]
_ROWS_PER_CLASS = 5
"""With this many rows per distinct answer, answers of any type are treated as classes, such as ratings."""
_NOTABLE_SHARE = 0.05
_MANY_CLASSES = 12
"""Among this many, the share of classes that occur once estimates how often a new one will appear."""


def check_classes(task: Task, dev: Dataset, test: Dataset | None = None) -> None:
    """Refuse a dev set that lacks most of the classes, or a test set that lost most of them to a limit.

    A program fitted on a few classes overfits to them, and a test set with the same few cannot reveal that.
    """
    if test:
        warn_of_unknown_labels(task, test.examples)
    for field, class_of in _class_outputs(task):
        held = {example.answer for example in dev.examples if example.answer}
        others = {example.answer for example in test.examples if example.answer} if test else set()
        if test and test.answers_cut:
            _check(test, field, class_of, others, set())
        # A list that came with the examples may well have classes that are too rare to have one.
        expected = task.labels if dev.labels != task.labels or len(held) == 1 else ()
        _check(dev, field, class_of, held, others | set(expected))
    for dataset in filter(None, () if task.answer_type in ("label", "yes_no") else (dev, test)):
        held = {example.answer for example in dataset.examples if example.answer}
        if dataset.answers_cut and len(dataset.examples) >= _ROWS_PER_CLASS * len(held | dataset.answers_cut):
            _check(dataset, "", str.casefold, held, set())


def warn_of_closed_lists(outputs: Task | Dataset, examples: Sequence[Example] = ()) -> None:
    """Say which lists of labels were inferred, and how to allow other values."""
    if outputs.labels_inferred:
        opener = option("answer_type", "text") if outputs.answer_type == "label" else option("labels", OPEN)
        counts = Counter(label for example in examples for label in unjoined(example.answer or ""))
        new = sum(count == 1 for count in counts.values()) / max(counts.total(), 1)
        is_short = new >= _NOTABLE_SHARE and len(counts) >= max(len(outputs.labels), _MANY_CLASSES)
        logger.warning(
            "The answers recur, so they are read as %s labels, and no other answer can be given. %sTo allow "
            "any, pass %s. To list or describe the labels yourself, pass %s.",
            f"{len(outputs.labels):,}",
            f"About {new:.0%} of new questions may need another. " * is_short,
            *(opener, option("labels")),
        )
    for name, field in leaves(outputs.fields):
        if field.labels_inferred:
            logger.warning(
                "The values of %r recur, so the prompt lists the %s that occur. To leave them out, pass %s.",
                *(name, f"{len(field.labels):,}", field_option("labels", name, OPEN)),
            )


def warn_of_unknown_labels(task: Task, examples: Iterable[Example]) -> None:
    """Warn of gold answers that a program cannot give."""
    if unknown := unknown_labels(task, examples):
        logger.warning(
            "These answers are not among the program's labels, so it can only miss them: %s",
            shorten(", ".join(unknown), 200),
        )


def unknown_labels(task: Task, examples: Iterable[Example]) -> dict[str, Example]:
    """Return each gold label that the task lacks, with an example that has it."""
    golds = {example.answer: example for example in examples if example.answer} if task.labels else {}
    if task.answer_type == "list":
        known = set(map(label_key, task.labels))
        items = ((item, example) for gold, example in golds.items() for item in unjoined(gold))
        return {item: example for item, example in items if label_key(item) not in known}
    labels = answer_type_for(task)
    return {gold: example for gold, example in golds.items() if labels.key(gold) is None}


def leaves(fields: Sequence[AnswerField], path: str = "") -> Iterator[tuple[str, AnswerField]]:
    """Yield each field, and each field of a list's items, by its path."""
    for field in fields:
        yield path + field.name, field
        yield from leaves(field.items, f"{path}{field.name}.")


def labels_of(task: Task) -> set[tuple[str, str]]:
    """Return each label of a task, after the path of its output."""
    return {(name, label) for name, field in leaves(task.outputs) for label in field.labels}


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
