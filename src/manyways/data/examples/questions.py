"""Read one row as a question."""

import random
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Grid, Question
from manyways.data.columns.finder import cell
from manyways.data.columns.roles import ColumnRoles
from manyways.data.readers.chats import conversation, turns
from manyways.data.readers.choices import ChoiceList, read_choices
from manyways.data.readers.objects import native
from manyways.data.readers.rows import MAX_ROW_CHARS, RowSource, SourceRow, too_long
from manyways.data.readers.values import UnreadCell, as_text, clean_text, excerpt, flattened, unreadable_kind

_NO_CHOICES = ChoiceList()


class ReadQuestion(NamedTuple):
    """A question, and its options with the file's own labels, which the gold answer may refer to."""

    question: Question
    choices: ChoiceList


def read_question(rows: RowSource, row: SourceRow, roles: ColumnRoles, seed: int) -> ReadQuestion:
    """Build the question from its columns. An error names the row."""
    if rows.header.layout.sheet and UnreadCell in map(type, row.values.values()):
        for column in (*roles.shown, *roles.answers.values(), *roles.aliases):
            if isinstance(value := row.values.get(column), UnreadCell):
                raise InputError(f"{rows.place(row.number)}: {value.fault}")
    try:
        question, choices = _read(row.values, roles, seed)
    except ValueError as error:
        raise InputError(f"{rows.place(row.number)}: {error}") from error
    if sum(map(len, question.inputs.values())) > MAX_ROW_CHARS:
        raise too_long(rows.place(row.number))
    return ReadQuestion(question, choices)


def input_text(name: str, value: Any) -> str:
    """Return the text that a model gets for one input. Refuse images, bytes and the like."""
    if not isinstance(value, str) and (kind := unreadable_kind(value := native(value))):
        raise InputError(
            f"The input {name!r} is {kind}, and a model is sent only text. "
            "Give text, numbers, or lists and dicts of them, for one question at a time."
        )
    return clean_text(value)


def _read(row: Mapping[str, Any], roles: ColumnRoles, seed: int) -> ReadQuestion:
    values = {field: _value(row, field, roles) for field in roles.inputs}
    cells = [cell(row, column) for column in roles.choices]
    asked = values.get("question")
    if isinstance(asked, dict) and "stem" in asked and "choices" in asked:  # ARC and its relatives
        values["question"], cells = asked["stem"], [asked["choices"]]
    elif chat := turns(asked):
        history, values["question"], _ = conversation(chat)
        # A program with no context input still has to see what came before.
        target = "context" if "context" in values else "question"
        values[target] = "\n\n".join(filter(None, (history, as_text(values[target]))))
    elif isinstance(asked, (dict, list)) and roles.inputs["question"][0] not in roles.verbatim:
        values["question"] = _only_text(asked)
    if grid := _grid(values.get("context")):
        values["context"] = _markdown(grid)
    inputs = {field: input_text(field, value) for field, value in values.items()}
    if not inputs.get("question", any(inputs.values())):
        raise ValueError("the question is empty. Fill it in or remove the row.")
    choices = read_choices(cells) if cells else _NO_CHOICES
    if roles.shuffled and choices.texts:
        choices = _shuffle(choices, f"{seed} {list(inputs.values())}")
    return ReadQuestion(Question(inputs, choices.texts, grid), choices)


def _value(row: Mapping[str, Any], field: str, roles: ColumnRoles) -> Any:
    """Return an input's value: that of its column, or the texts of several, each under its name."""
    columns = roles.inputs[field]
    if len(columns) == 1 and (field != "context" or columns[0] in roles.verbatim):
        return cell(row, columns[0])
    texts = [(column, passage_text(column, cell(row, column))) for column in columns]
    if len(texts) == 1:
        return texts[0][1]
    return "\n\n".join(f"{column.rpartition('.')[2]}: {text}" for column, text in texts if text)


def passage_text(column: str, value: Any) -> str:
    """Return a context as text: a table in Markdown, and a list as one paragraph for each item."""
    if grid := _grid(value):
        return _markdown(grid)
    return "\n\n".join(input_text(column, item) for item in flattened(value))


def _only_text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    raise ValueError(
        f"the question is {excerpt(as_text(value))}, which is JSON and not text. Give the path to its text "
        f"with {option('question_column')}, or that column's own name to send the JSON."
    )


@lru_cache(maxsize=512)  # many questions share a table
def _markdown(grid: Grid) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(text.split()).replace("|", r"\|") for text in cells) + " |"

    return "\n".join(map(line, [grid.header, ["---"] * len(grid.header), *grid.rows]))


def _grid(context: Any) -> Grid | None:
    if context is None or isinstance(context, Grid):
        return context
    match context:
        case {"header": [*header], "rows": [*rows]} if all(
            isinstance(row, list) and len(row) == len(header) for row in rows
        ):
            return Grid(tuple(map(as_text, header)), tuple(tuple(map(as_text, row)) for row in rows))
    return None


def _shuffle(choices: ChoiceList, seed: str) -> ChoiceList:
    """Shuffle with a seed of the question's own, so that the order does not depend on the other rows."""
    texts = list(choices.texts)
    random.Random(seed).shuffle(texts)
    return ChoiceList(tuple(texts))
