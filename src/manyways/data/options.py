"""The options for reading data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.locales import locale_named
from manyways.core.spelling import option
from manyways.core.task import ANSWER_TYPES, AnswerType, Task, TaskColumns

LabelsOption = str | Path | Collection[Any] | None
"""A file, a list of names, a mapping of names to descriptions, or a mapping of fields to any of those."""
OPEN = "none"
"""In place of labels, it allows any value."""


@dataclass(frozen=True, slots=True)
class Columns:
    """Columns that the user specifies, each by its name or a JMESPath. The others are detected."""

    question: str | None = None
    answer: Sequence[str] = ()
    """Several answer columns make a record."""
    context: Sequence[str] = ()
    choices: Sequence[str] = ()
    """One column that holds all the options, or one column for each."""
    id: str | None = None
    saved: TaskColumns | None = None
    """The columns that a program was compiled on. They are the default for each role left unspecified."""

    def __post_init__(self) -> None:
        for role in ("answer", "context", "choices"):
            names = getattr(self, role) or ()
            object.__setattr__(self, role, (names,) if isinstance(names, str) else tuple(names))


@dataclass(frozen=True, slots=True)
class DataOptions:
    """How to read a source. Options left as None are inferred from the data."""

    columns: Columns = Columns()
    answer_type: AnswerType | None = None
    data_dir: str | Path | None = None
    config: str | None = None
    split: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    limit: int | None = None
    seed: int = 0
    """Shuffles the choices of data that has the right one in a column of its own, as GPQA does."""
    labels: LabelsOption = None
    locale: str | None = None
    saved_labels: tuple[str, ...] | None = None
    """The labels of the program, or of the dev set, that the source is read for."""
    saved_locale: str | None = None
    """Its locale, which settles what the source's own answers do not."""
    declared: Task | None = None
    """The task of the signature that the source is read for."""
    own_metric: bool = False
    """Whether the user's own metric grades, so that a declared output needs no gold answer."""

    def __post_init__(self) -> None:
        if self.answer_type is not None and self.answer_type not in ANSWER_TYPES:
            raise InputError(
                f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not {self.answer_type!r}."
            )
        if self.lists_labels and self.answer_type not in (None, "label", "list", "record"):
            raise InputError(
                f"{option('labels')} lists classes, so the answers cannot be of the type {self.answer_type}. "
                "Drop one of the two."
            )
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The limit must be 1 or more, not {self.limit}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"The separator must be one character, such as ';', not {self.separator!r}.")

    @property
    def lists_labels(self) -> bool:
        """Whether the user gives classes, for the answer or for a field."""
        return self.labels is not None and not (isinstance(self.labels, str) and self.labels == OPEN)

    def with_saved_columns(self, saved: TaskColumns | None) -> "DataOptions":
        """Return these options, defaulting to the columns that a program was compiled on."""
        return replace(self, columns=replace(self.columns, saved=saved))

    def for_task(self, task: Task) -> "DataOptions":
        """Return these options, for reading questions that a program of this task is to answer."""
        options = replace(self, declared=task if task.schema else None)
        if task.columns:  # so that options are looked for only if the program picks one
            return replace(options, answer_type=task.answer_type).with_saved_columns(task.columns)
        return options


def data_options(
    *,
    answer_type: AnswerType | None = None,
    labels: LabelsOption = None,
    locale: str | None = None,
    question_column: str | None = None,
    answer_column: str | Sequence[str] | None = None,
    context_column: str | Sequence[str] | None = None,
    choices_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    limit: int | None = None,
    data_dir: str | Path | None = None,
    hub_config: str | None = None,
    split: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    seed: int = 0,
) -> DataOptions:
    """Build the options from the Python API's keywords, which are named like the command line's flags."""
    if not all(isinstance(name, str | None) for name in (question_column, id_column)):
        raise InputError(
            f"{option('question_column')} and {option('id_column')} each name one column. Give the "
            f"question's other columns as {option('context_column')}."
        )
    columns = Columns(
        question_column, answer_column or (), context_column or (), choices_column or (), id_column
    )
    separator = {"tab": "\t", r"\t": "\t"}.get(separator or "", separator)
    if locale is not None:
        locale = locale_named(locale)
    return DataOptions(
        columns,
        answer_type,
        data_dir,
        hub_config,
        split,
        sheet,
        encoding,
        separator,
        limit,
        seed,
        labels,
        locale,
    )
