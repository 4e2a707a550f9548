"""Reading a file of recorded replies: a JSON object for each question, with its candidates."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from manyways.core.errors import InputError
from manyways.core.task import AnswerType
from manyways.data.json_stream import JsonValue, json_values
from manyways.data.text import text_file
from manyways.data.values import JsonNumber, as_text, excerpt

_EXAMPLE = '{"id": "q1", "gold": "7", "candidates": [{"format": "prose", "answer": "7"}]}'


def _blank_is_null(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


Text = Annotated[str, BeforeValidator(as_text)]
_Blankable = BeforeValidator(_blank_is_null)


class Candidate(BaseModel):
    """One recorded reply. Other keys are ignored."""

    model_config = ConfigDict(frozen=True)

    format: Text = Field(min_length=1)
    text: Text = ""
    answer: Text = ""
    correct: Annotated[bool | None, _Blankable] = None
    score: Annotated[float | None, _Blankable] = None
    finish_reason: Text = ""
    prompt_tokens: Annotated[int | None, Field(ge=0), _Blankable] = None
    completion_tokens: Annotated[int | None, Field(ge=0), _Blankable] = None

    @field_validator("score")
    @classmethod
    def _only_finite(cls, score: float | None) -> float | None:
        return score if score is not None and math.isfinite(score) else None


class Record(BaseModel):
    """One question."""

    model_config = ConfigDict(frozen=True)

    id: int | str
    question: Text = ""
    gold: Text = ""
    answer_type: Annotated[AnswerType | None, _Blankable] = None
    task: Text = ""
    candidates: tuple[Candidate, ...]

    @field_validator("id", mode="before")
    @classmethod
    def _as_written(cls, value: Any) -> int | str:
        whole = isinstance(value, JsonNumber) and value.removeprefix("-").isdecimal()
        return int(value) if whole else as_text(value)

    @property
    def is_graded(self) -> bool:
        """Whether there is a gold answer, or else a label on each candidate."""
        labels = [candidate.correct for candidate in self.candidates]
        return bool(self.gold.strip()) or (bool(labels) and None not in labels)


def read_records(path: Path) -> list[Record]:
    """Read JSON Lines or a JSON array, gzipped or not. A question with no id gets its number, from 1."""
    try:
        found = json_values(text_file(path, None))
        records = [_record(value, number, path) for number, value in enumerate(found, 1)]
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    if not any(record.candidates for record in records):
        raise InputError(f"{path} holds no candidate. Write each line like {_EXAMPLE}")
    return records


def _record(found: JsonValue, number: int, path: Path) -> Record:
    place = f"{path}, item {number}" if found.in_array else f"{path}, line {found.line}"
    if not isinstance(found.value, dict):
        raise InputError(f"{place} is not an object. Write each line like {_EXAMPLE}")
    try:
        return Record.model_validate(found.value | ({"id": number} if found.value.get("id") is None else {}))
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{place} has no `{field}`. Write each line like {_EXAMPLE}") from None
        rule = "It should be a list" if fault["type"] == "tuple_type" else fault["msg"]
        raise InputError(f"{place}: `{field}` is {excerpt(as_text(fault['input']))}. {rule}.") from None
