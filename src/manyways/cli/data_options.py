"""The options of every command that reads data."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from manyways.core.errors import InputError
from manyways.core.task import AnswerType
from manyways.data.options import OPEN, DataOptions, LabelsOption, data_options

Source = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, JSON, JSON Lines, Parquet, Arrow or xlsx file; a benchmark (gsm8k, gsm8k:train, "
        "math500, arc-challenge, gpqa, bbh, bbh/navigate, wikitq); or hf:OWNER/NAME.",
    ),
]


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Data", show_default=False)


@dataclass(frozen=True)
class DataFlags:
    """The flags that say how to read DATA."""

    answer_type: Annotated[
        AnswerType | None, _option("--answer-type", None, "Inferred from the gold answers unless given.")
    ] = None
    labels: Annotated[
        list[str] | None,
        _option(
            "--labels",
            "FILE",
            "The classes: `name` or `name: description` on each line, or a table of the two. For a field of "
            "a record, repeat it as FIELD=FILE. In place of FILE, none allows any value.",
        ),
    ] = None
    locale: Annotated[
        str | None, _option("--locale", "NAME", "How numbers and dates are written, such as de_DE or en_GB.")
    ] = None
    question_column: Annotated[
        str | None,
        _option("--question-column", "NAME", "The column of questions. Any column may be a JMESPath."),
    ] = None
    answer_column: Annotated[
        list[str] | None,
        _option(
            "--answer-column", "NAME", "The column of gold answers. Repeat it for a record of several fields."
        ),
    ] = None
    context_column: Annotated[
        list[str] | None,
        _option(
            "--context-column", "NAME", "A column of text to show before the question, or none. Repeatable."
        ),
    ] = None
    choices_column: Annotated[
        list[str] | None,
        _option("--choices-column", "NAME", "The column of options. Repeat it if each has its own."),
    ] = None
    id_column: Annotated[str | None, _option("--id-column", "NAME", "The column of ids.")] = None
    limit: Annotated[int | None, _option("--limit", "N", "Use only the first N questions.")] = None
    data_dir: Annotated[
        Path | None, _option("--data-dir", "FOLDER", "Read a benchmark from here instead of the hub.")
    ] = None
    hub_config: Annotated[str | None, _option("--hub-config", "NAME", "The config of a hub data set.")] = None
    split: Annotated[str | None, _option("--split", "NAME", "The split of a benchmark or hub data set.")] = (
        None
    )
    sheet: Annotated[str | None, _option("--sheet", "NAME", "The sheet of an xlsx file.")] = None
    encoding: Annotated[str | None, _option("--encoding", "NAME", "Such as cp1252 or shift_jis.")] = None
    separator: Annotated[str | None, _option("--separator", "CHAR", "Such as ';' or tab.")] = None

    def keywords(self) -> dict[str, Any]:
        """Return the flags as the Python API takes them."""
        return asdict(self) | {"labels": _labels(self.labels or [])}

    def options(self, seed: int = 0) -> DataOptions:
        return data_options(**self.keywords(), seed=seed)


def _labels(given: list[str]) -> LabelsOption:
    """Read FILE, or any number of FIELD=FILE."""
    if len(given) <= 1 and all("=" not in each or Path(each).is_file() for each in given):
        return given[0] if given else None
    pairs = [each.partition("=") for each in given]
    if not all(field and source for field, _, source in pairs):
        raise InputError("--labels takes one FILE, or FIELD=FILE for each field of a record.")
    return {field: source if source == OPEN else Path(source) for field, _, source in pairs}
