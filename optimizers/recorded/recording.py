"""Recorded replies: reading their file, and serving them as ways and rows with no model.

The file holds a JSON object for each question, with the candidates that were recorded for it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from manyways.answers import canonical, extract, infer_type, options_in
from manyways.core.cells import Cell, GradedRow, Rating, Tags
from manyways.core.errors import InputError
from manyways.core.task import AnswerType
from manyways.core.twins import bare_texts
from manyways.core.usage import Usage
from manyways.data.readers.json_files import JsonItem, json_items
from manyways.data.readers.text import text_file
from manyways.data.readers.values import JsonNumber, as_text, excerpt

_NOT_RECORDED = Cell("abstained", None, None, Usage())
_EXAMPLE = '{"id": "q1", "gold": "7", "candidates": [{"format": "prose", "answer": "7"}]}'


def _blank_is_null(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


Text = Annotated[str, BeforeValidator(as_text)]
_Blankable = BeforeValidator(_blank_is_null)


class Candidate(BaseModel):
    """One recorded reply. Other keys are ignored."""

    model_config = ConfigDict(frozen=True)

    format: Text = Field(min_length=1)
    way_kind: Literal["direct", "cot", "format", "plan"] = "format"
    refine_depth: Annotated[int | None, Field(ge=0), _Blankable] = None
    text: Text = ""
    answer: Text = ""
    correct: Annotated[bool | None, _Blankable] = None
    score: Annotated[float | None, _Blankable] = None
    finish_reason: Text = ""
    prompt_tokens: Annotated[int | None, Field(ge=0), _Blankable] = None
    completion_tokens: Annotated[int | None, Field(ge=0), _Blankable] = None
    chars: Annotated[int | None, Field(ge=0), _Blankable] = None
    cost: Annotated[float | None, Field(ge=0, allow_inf_nan=False), _Blankable] = None
    logprob: Annotated[float | None, Field(le=1e-3), _Blankable] = None
    """Providers round, so a sure answer's may lie a little above 0."""
    confidence: Annotated[float | None, Field(ge=0, le=1), _Blankable] = None

    @field_validator("score")
    @classmethod
    def _only_finite(cls, score: float | None) -> float | None:
        return score if score is not None and math.isfinite(score) else None

    def tags(self, sample: int) -> Tags:
        depth = (self.refine_depth or 0) if self.way_kind == "plan" else None
        format_ = self.format if self.way_kind == "format" else None
        return Tags(way_name(self.format, sample), self.format, format_, depth)


class RecordedQuestion(BaseModel):
    """One line of the file."""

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

    @property
    def twin_key(self) -> tuple[str, ...] | None:
        """What it shares with its twins. The gold answer counts, since a recording may lack the options."""
        return bare_texts([self.question, self.gold]) if self.question else None


def read_records(path: Path) -> list[RecordedQuestion]:
    """Read JSON Lines or a JSON array, gzipped or not. A question with no id gets its number, from 1."""
    try:
        found = json_items(text_file(path))
        records = [_record(item, number) for number, item in enumerate(found, 1)]
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    if not any(record.candidates for record in records):
        raise InputError(f"{path} holds no candidate. Write each line like {_EXAMPLE}")
    return records


def _record(found: JsonItem, number: int) -> RecordedQuestion:
    place = found.place
    if not isinstance(found.value, dict):
        raise InputError(f"{place} is not an object. Write each line like {_EXAMPLE}")
    try:
        return RecordedQuestion.model_validate(
            found.value | ({"id": number} if found.value.get("id") is None else {})
        )
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{place} has no `{field}`. Write each line like {_EXAMPLE}") from None
        rule = "It should be a list" if fault["type"] == "tuple_type" else fault["msg"]
        raise InputError(f"{place}: `{field}` is {excerpt(as_text(fault['input']))}. {rule}.") from None


class Recording:
    """A table's ways, and how its candidates are read. Questions from elsewhere are read the same way."""

    def __init__(self, records: Sequence[RecordedQuestion]) -> None:
        self.records = records
        candidates = [candidate for record in records for candidate in record.candidates]
        samples: Counter[str] = Counter()
        for record in records:
            samples |= Counter(candidate.format for candidate in record.candidates)
        by_format = {candidate.format: candidate for candidate in candidates}
        self.ways = tuple(
            by_format[format_].tags(sample)
            for sample in range(1, max(samples.values(), default=0) + 1)
            for format_, count in samples.items()
            if sample <= count
        )
        """The formats in turn: each one's first sample, then each one's second."""
        scores = [candidate.score for candidate in candidates if candidate.score is not None]
        self.has_scores = bool(scores)
        # A call that failed has no reply, and often no figures.
        replies = [candidate for candidate in candidates if candidate.answer or candidate.text] or candidates
        self.has_tokens = all(candidate.completion_tokens is not None for candidate in replies)
        self.unpriced = sorted({candidate.format for candidate in replies if candidate.cost is None})
        """The formats of which some reply has no `cost`."""
        self.has_costs = any(candidate.cost for candidate in replies) and not self.unpriced
        self.scale = _scale(scores)
        self.answered_formats = {candidate.format for candidate in candidates if candidate.answer}
        """The formats whose `answer` is recorded. The others' answers are extracted from their text."""
        stated = next((record.answer_type for record in records if record.answer_type), None)
        self.answer_type = stated or infer_type([record.gold for record in records])
        """For a question that states none."""

    @classmethod
    def read(cls, path: Path) -> "Recording":
        return cls(read_records(path))

    def rows(self, records: Sequence[RecordedQuestion] | None = None) -> list[GradedRow]:
        """Return rows for these questions, or else for the table's own."""
        rows = [RecordedRow(record, self) for record in (self.records if records is None else records)]
        return [row.graded() for row in rows]


def way_name(format_: str, sample: int) -> str:
    return f"{format_}#{sample}"


class RecordedRow:
    """One question. A way with no candidate here abstains, and costs nothing."""

    def __init__(self, record: RecordedQuestion, recording: Recording) -> None:
        self._record, self._recording = record, recording
        self._kind: AnswerType = record.answer_type or recording.answer_type
        self._choices = options_in(record.question) if self._kind == "choice" else None
        self._cells: dict[str, Cell] = {}
        self._keys: dict[str | None, str | None] = {}
        self.positions: dict[str, int] = {}
        """Each way's place among the question's candidates, from 0."""
        samples: Counter[str] = Counter()
        for position, candidate in enumerate(record.candidates):
            samples[candidate.format] += 1
            self.positions[way_name(candidate.format, samples[candidate.format])] = position

    async def cell(self, way: str) -> Cell:
        if way in self.positions and way not in self._cells:
            self._cells[way] = self._read(self._candidate(way))
        return self._cells.get(way, _NOT_RECORDED)

    async def rating(self, way: str) -> Rating:
        if way not in self.positions or (score := self._candidate(way).score) is None:
            return Rating(None, Usage())
        # A judge reads the question and the reply, and writes next to nothing.
        reply = self._usage(self._candidate(way))
        return Rating(self._recording.scale(score), Usage(1, reply.tokens, 0, reply.cost))

    @property
    def gold_is_unreadable(self) -> bool:
        """Whether grading needs a gold answer that is given but is not of the question's type."""
        gold, unlabelled = self._record.gold, any(c.correct is None for c in self._record.candidates)
        return unlabelled and bool(gold.strip()) and self._key(gold) is None

    def graded(self) -> GradedRow:
        record = self._record
        return GradedRow(str(record.id), self, self._grade, self._key(record.gold), twin_key=record.twin_key)

    def _grade(self, cell: Cell) -> bool:
        """Grade by the candidate's `correct` label where it has one, and else by the gold answer."""
        labels = (self._candidate(way).correct for way, read in self._cells.items() if read is cell)
        if (label := next(labels, None)) is not None:
            return label
        return cell.key is not None and cell.key == self._key(self._record.gold)

    def _key(self, answer: str | None) -> str | None:
        # Reading an answer is slow, and most of a question's answers are spelled alike.
        if answer not in self._keys:
            self._keys[answer] = canonical(answer, self._kind, self._choices)
        return self._keys[answer]

    def _candidate(self, way: str) -> Candidate:
        return self._record.candidates[self.positions[way]]

    def _read(self, candidate: Candidate) -> Cell:
        answer: str | None = candidate.answer
        if not answer and candidate.format not in self._recording.answered_formats:
            if candidate.finish_reason == "length":
                return Cell("truncated", None, None, self._usage(candidate), candidate.text)
            answer = extract(candidate.text, self._kind, self._choices, question=self._record.question)
        if (key := self._key(answer)) is None:
            return Cell("abstained", None, None, self._usage(candidate), candidate.text)
        return Cell(
            "answered",
            answer,
            key,
            self._usage(candidate),
            candidate.text,
            logprob=candidate.logprob,
            confidence=candidate.confidence,
            chars=candidate.chars,
        )

    def _usage(self, candidate: Candidate) -> Usage:
        cost = (candidate.cost or 0.0) if self._recording.has_costs else None
        if not self._recording.has_tokens:
            return Usage(1, cost=cost)
        return Usage(1, candidate.prompt_tokens or 0, candidate.completion_tokens or 0, cost)


def _scale(scores: Sequence[float]) -> Callable[[float], float]:
    """Return a map onto 0 to 1. Scores out of 1 or of 10 keep their meaning, and any others their order."""
    for top in (1, 10):
        if all(0 <= score <= top for score in scores):
            return lambda score: min(1.0, max(0.0, score / top))
    largest = max(map(abs, scores))  # so that no sum overflows
    shrunk = [score / largest for score in scores]
    centre, spread = fmean(shrunk), pstdev(shrunk) or 1.0
    return lambda score: (1 + math.tanh((score / largest - centre) / spread / 2)) / 2
