"""Find the columns that hold the gold answers."""

import logging
import re
from collections.abc import Mapping, Sequence

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.columns.finder import (
    ColumnFinder,
    Named,
    SampledColumn,
    has_known_shape,
    has_marked_options,
    has_turn_of,
    is_chat,
)
from manyways.data.names import plain
from manyways.data.options import DataOptions
from manyways.data.readers.values import as_text

logger = logging.getLogger(__name__)

_FLAGS = frozenset({"yes", "no", "true", "false", "0", "1"})


REASONING_NAMES = ("rationale", "plan")
"""Outputs with these names often hold a model's reasoning, and so have no labels."""


def reasoning_advice(name: str) -> str:
    """Return the fix for an output that has no labels because it holds the model's reasoning."""
    return (
        f"If that output is the model's reasoning and not an answer, declare it as `{name}: dspy.Reasoning`."
    )


def named_answers(
    finder: ColumnFinder, given: Sequence[str], fields: Sequence[str], options: DataOptions
) -> Named:
    """Take the answer columns that the user or a program's output fields name."""
    columns = [finder.require(name) for name in given]
    if len(fields) > 1 and len(columns) == len(fields):
        by_name = {plain(column.name): column for column in columns}
        paired = {
            name: by_name.get(plain(name), column) for name, column in zip(fields, columns, strict=True)
        }
        return paired if len(set(paired.values())) == len(fields) else dict(zip(fields, columns, strict=True))
    if len(fields) > 1 and any((found := {name: _field_column(finder, name) for name in fields}).values()):
        for name in REASONING_NAMES:
            if name in found and not found[name]:
                raise InputError(f"{finder.rows.name} has no column {name!r}. {reasoning_advice(name)}")
        return {name: column or finder.require(name) for name, column in found.items()}
    if not columns and len(fields) == 1 and fields[0] != "answer" and (own := finder.named(fields[0])):
        columns = [own]
    return _answer_fields(columns, options)


def find_answers(
    finder: ColumnFinder,
    question: SampledColumn,
    choices: Sequence[SampledColumn],
    options: DataOptions,
    *,
    declared: bool,
) -> Named:
    """Take the answer column by its name, or else a chat's reply, the option marked right, or a class."""
    found = finder.usual(finder.top, names.ANSWER, "answer")
    if found is None and is_chat(question) and has_turn_of(question, "assistant", slice(-1, None)):
        replies = (question.at(f"[-1].{key}", key) for key in ("content", "value"))
        return _answer_fields([reply for reply in replies if reply.children], options) or {"answer": question}
    if found is None and choices and has_marked_options(choices[0]):
        return {"answer": choices[0]}
    others = [column for column in finder.free(finder.top) if names.rank(column.name, names.ID) is None]
    if declared:  # as in DSPy, a field that is not an input is the label
        return _answer_fields([found] if found else others if len(others) == 1 else [], options)
    is_document = names.is_document_name(question.name)
    found = (
        found
        or finder.usual(question.siblings, names.ANSWER, "answer")
        or finder.search(names.ANSWER[:3], "answer")
    )
    named = [c for c in others if c.path in finder.rows.header.classes]
    classes = [c for c in others if is_document and _holds_classes(c)]
    classes = [c for c in classes if names.SCORE.fullmatch(plain(c.name))] or classes
    is_guess = found is None
    found = (
        found
        or (named[0] if len(named) == 1 else None)
        or finder.search(names.TOPIC if is_document else (), "answer")
        or finder.lone(names.LONG_ANSWER)
        or (classes[0] if len(classes) == 1 else None)
    )
    if found is None:
        return {}
    if options.answer_type == "record":
        return _answer_fields([finder.take(found)], options)
    column = finder.inside(found, names.INSIDE_ANSWER, "answer")
    if is_guess or (column is not found and _is_one_of_several(column)):
        logger.warning(
            f"The column %r is read as the answer. Name another with {option('answer_column')}, or "
            f"several for a record, or pass {option('answer_column', 'none')}.",
            column.path,
        )
    return {found.name: column}


def _holds_classes(column: SampledColumn) -> bool:
    is_scale = 2 < len(column.items) < len(column.values) and column.holds(r"\d|10") and column.may_be_answer
    return (column.recurs or is_scale) and not (column.is_prose or column.children)


def find_aliases(finder: ColumnFinder, answers: Named) -> list[SampledColumn]:
    """Take the columns that list further accepted answers."""
    beside = [c for a in answers.values() for c in a.siblings or finder.top]
    found = [c for c in finder.free(beside) if plain(c.name) in names.ALIASES]
    found = [c for c in found if not c.values or not _FLAGS.issuperset(as_text(v).lower() for v in c.values)]
    return [finder.take(column) for column in found if len(answers) == 1 and not column.children]


def set_aside_answers(finder: ColumnFinder, question: SampledColumn) -> Named:
    """Take every column that is named like an answer, so that none is shown to the model as context."""
    near = [*finder.top, *question.siblings]
    return {c.name: finder.take(c) for c in near if names.rank(c.name, names.ANSWER) is not None}


def _field_column(finder: ColumnFinder, field: str) -> SampledColumn | None:
    """Take an output field's column. Older program files have _ for each vowel sign in a field's name."""
    spelled = [column for column in finder.top if re.sub(r"\W+", "_", column.name).strip("_") == field]
    return finder.take(spelled[0]) if len(spelled) == 1 else finder.named(field)


def _answer_fields(columns: Sequence[SampledColumn], options: DataOptions) -> Named:
    """Map output fields to the answer columns. A column of objects gives one field for each key."""

    def fields(column: SampledColumn) -> Sequence[SampledColumn]:
        keys = {plain(child.name): child for child in column.children}
        if len(columns) == 1 and options.answer_type != "record":
            if has_known_shape(column) or (has_marked_options(column) and options.columns.choices):
                return [column]
            if "text" in keys and ("answerstart" in keys or isinstance(keys["text"].values[0], list)):
                return [keys["text"]]
            if "value" in keys and keys.keys() & names.ALIASES:
                return [keys["value"]]
        is_object = keys and isinstance(column.values[0], Mapping) and options.answer_type in (None, "record")
        return [field for child in column.children for field in fields(child)] if is_object else [column]

    found = [field for column in columns for field in fields(column)]
    named = {column.name: column for column in found}
    return named if len(named) == len(found) else {column.path: column for column in found}


def _is_one_of_several(column: SampledColumn) -> bool:
    """Tell whether the key that was taken from an object may be just one field of a record."""
    keys = {plain(sibling.name) for sibling in column.siblings}
    is_known = "answerstart" in keys or keys & names.ALIASES or column.path.endswith("[].text")
    return len(keys) > 1 and not is_known and names.rank(column.name, names.ANSWER[:2]) is None
