"""The options for reading data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.task import ANSWER_TYPES, AnswerType, TaskColumns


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

    def __post_init__(self) -> None:
        if self.answer_type is not None and self.answer_type not in ANSWER_TYPES:
            raise InputError(
                f"The answer type must be one of {', '.join(ANSWER_TYPES)}, not {self.answer_type!r}."
            )
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The limit must be 1 or more, not {self.limit}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"The separator must be one character, such as ';', not {self.separator!r}.")

    def with_saved_columns(self, saved: TaskColumns | None) -> "DataOptions":
        """Return these options, defaulting to the columns that a program was compiled on."""
        return replace(self, columns=replace(self.columns, saved=saved))


def data_options(
    *,
    answer_type: AnswerType | None = None,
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
    columns = Columns(
        question_column, answer_column or (), context_column or (), choices_column or (), id_column
    )
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
    return DataOptions(
        columns, answer_type, data_dir, hub_config, split, sheet, encoding, separator, limit, seed
    )
