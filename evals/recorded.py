"""Recorded replies: the schema of their file, and the panel that answers from them with no model.

The file holds a JSON object for each question, with the candidates that were recorded for it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean, pstdev
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from manyways.answers import canonical, extract, infer_type, options_in
from manyways.core.cells import Cell, Rating, Tags
from manyways.core.errors import InputError
from manyways.core.files import write_atomically
from manyways.core.task import AnswerType, Example, Question, Task
from manyways.core.twins import bare_texts
from manyways.core.usage import Usage
from manyways.data.readers.json_files import JsonItem, json_items
from manyways.data.readers.text import text_file
from manyways.data.readers.values import JsonNumber, as_text, excerpt
from manyways.evals.table import Row, Table

NOT_RECORDED = Cell("abstained", None, None, Usage())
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
    variant_of: Text = ""
    """The reasoning format that it counts as, if it is a copy of one on another model or with demos."""
    refine_depth: Annotated[int | None, Field(ge=0), _Blankable] = None
    text: Text = ""
    answer: Text = ""
    correct: Annotated[bool | None, _Blankable] = None
    score: Annotated[float | None, _Blankable] = None
    finish_reason: Text = ""
    calls: Annotated[int | None, Field(ge=0), _Blankable] = None
    """The model calls behind it, if not one."""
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

    @classmethod
    def of(cls, way: Tags, row: Row) -> "Candidate":
        cell, rating = row.cells[way.name], row.ratings.get(way.name)
        return cls(
            format=way.family,
            way_kind="format" if way.format else "cot" if way.depth is None else "plan",
            variant_of=way.format if way.format and way.format != way.family else "",
            refine_depth=way.depth,
            chars=len(cell.text) or cell.chars,
            answer=cell.answer or "",
            correct=row.grade(cell) >= 1,
            score=rating.score if rating else None,
            finish_reason="length" if cell.status == "truncated" else "",
            calls=None if cell.usage.calls == 1 else cell.usage.calls,
            prompt_tokens=cell.usage.prompt_tokens,
            completion_tokens=cell.usage.completion_tokens,
            cost=cell.usage.cost or None,
            logprob=cell.logprob,
            confidence=cell.confidence,
        )

    def tags(self, sample: int) -> Tags:
        depth = (self.refine_depth or 0) if self.way_kind == "plan" else None
        format_ = (self.variant_of or self.format) if self.way_kind == "format" else None
        return Tags(f"{self.format}#{sample}", self.format, format_, depth)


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

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each way's place among the candidates, from 0."""
        samples: Counter[str] = Counter()
        positions = {}
        for position, candidate in enumerate(self.candidates):
            samples[candidate.format] += 1
            positions[f"{candidate.format}#{samples[candidate.format]}"] = position
        return positions

    @cached_property
    def twin_key(self) -> tuple[str, ...] | None:
        """What near-duplicates share. The gold answer counts, since the file may lack the options."""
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
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{place} has no `{key}`. Write each line like {_EXAMPLE}") from None
        rule = "It should be a list" if fault["type"] == "tuple_type" else fault["msg"]
        raise InputError(f"{place}: `{key}` is {excerpt(as_text(fault['input']))}. {rule}.") from None


def write_table(table: Table, path: Path) -> None:
    """Write each way's answers by question id. It holds no question, gold answer or reply text.

    A missing reply would be read back as a free abstention, so a question that lacks one is left out.
    """
    lines = []
    for row in table.take(table.complete()).rows:
        if all(row.cells[way].status != "failed" for way in table.names):
            candidates = tuple(Candidate.of(way, row) for way in table.ways)
            kind = table.task.answer_type
            record = RecordedQuestion(id=row.example.id, answer_type=kind, candidates=candidates)
            lines.append(record.model_dump_json(exclude_defaults=True) + "\n")
    write_atomically(path, "".join(lines))


class RecordedPanel:
    """The ways of some recorded questions, and which figures their candidates have."""

    def __init__(self, records: Sequence[RecordedQuestion]) -> None:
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
        called = [candidate for candidate in candidates if candidate.calls != 0]
        replies = [candidate for candidate in called if candidate.answer or candidate.text] or called
        self.has_tokens = all(candidate.completion_tokens is not None for candidate in replies)
        priced = any(candidate.cost for candidate in replies)
        self.unpriced = sorted({each.format for each in replies if priced and each.cost is None})
        """The formats of which some reply has no `cost`, though other replies have."""
        self.has_costs = priced and not self.unpriced
        self.scale = _scale(scores)
        self.answered_formats = {candidate.format for candidate in candidates if candidate.answer}
        """The formats whose `answer` is recorded. The others' answers are extracted from their text."""
        stated = next((record.answer_type for record in records if record.answer_type), None)
        self.answer_type = stated or infer_type([record.gold for record in records])
        """For a question that states none."""

    def table(self, records: Iterable[RecordedQuestion], metric: str = "accuracy") -> Table:
        """Return the table of these questions by the panel's ways. None of its cells costs a call."""
        rows = []
        for record in records:
            replies = _Replies(self, record)
            example = Example(str(record.id), Question({"question": record.question}), record.gold or None)
            gold = replies.key(record.gold)
            rows.append(Row(example, replies.grade, replies, gold_class=gold, twin_key=record.twin_key))
        return Table(Task("", self.answer_type), self.ways, tuple(rows), metric)


class _Replies:
    """Reads and grades the candidates of one question. A way that has none abstains, and costs nothing."""

    def __init__(self, panel: RecordedPanel, record: RecordedQuestion) -> None:
        self._panel, self._record = panel, record
        self._kind = record.answer_type or panel.answer_type
        self._choices = options_in(record.question) if self._kind == "choice" else None
        self._keys: dict[str | None, str | None] = {}
        self._labels: dict[int, tuple[Cell, bool]] = {}
        """The `correct` labels of the candidates that were read, by the id of their cells."""

    def key(self, answer: str | None) -> str | None:
        # Reading an answer is slow, and most of a question's answers are spelled alike.
        if answer not in self._keys:
            self._keys[answer] = canonical(answer, self._kind, self._choices)
        return self._keys[answer]

    def grade(self, cell: Cell) -> bool:
        """Grade by the candidate's `correct` label where it has one, and else by the gold answer."""
        if id(cell) in self._labels:
            return self._labels[id(cell)][1]
        return cell.key is not None and cell.key == self.key(self._record.gold)

    async def answer(self, way: str, question: Question) -> Cell:
        if (candidate := self._candidate(way)) is None:
            return NOT_RECORDED
        cell = self._cell(candidate)
        if candidate.correct is not None:
            self._labels[id(cell)] = cell, candidate.correct
        return cell

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        if (candidate := self._candidate(way)) is None or candidate.score is None:
            return Rating(None, Usage())
        # A judge reads the question and the reply, and writes next to nothing.
        return Rating(self._panel.scale(candidate.score), Usage(1, cell.usage.tokens, 0, cell.usage.cost))

    def _candidate(self, way: str) -> Candidate | None:
        position = self._record.positions.get(way)
        return None if position is None else self._record.candidates[position]

    def _cell(self, candidate: Candidate) -> Cell:
        panel, text = self._panel, candidate.text
        tokens = candidate.prompt_tokens or 0, candidate.completion_tokens or 0
        cost = (candidate.cost or 0.0) if panel.has_costs else None
        calls = 1 if candidate.calls is None else candidate.calls
        usage = Usage(calls, *tokens, cost) if panel.has_tokens else Usage(calls, cost=cost)
        answer: str | None = candidate.answer
        if not answer and candidate.format not in panel.answered_formats:
            if candidate.finish_reason == "length":
                return Cell("truncated", None, None, usage, text)
            answer = extract(text, self._kind, self._choices, question=self._record.question)
        if (key := self.key(answer)) is None:
            return Cell("abstained", None, None, usage, text)
        logprob, stated, chars = candidate.logprob, candidate.confidence, candidate.chars
        return Cell("answered", answer, key, usage, text, logprob=logprob, confidence=stated, chars=chars)


def _scale(scores: Sequence[float]) -> Callable[[float], float]:
    """Return a map onto 0 to 1. Scores out of 1 or of 10 keep their meaning, and any others their order."""
    for top in (1, 10):
        if all(0 <= score <= top for score in scores):
            return lambda score: min(1.0, max(0.0, score / top))
    largest = max(map(abs, scores))  # so that no sum overflows
    shrunk = [score / largest for score in scores]
    centre, spread = fmean(shrunk), pstdev(shrunk) or 1.0
    return lambda score: (1 + math.tanh((score / largest - centre) / spread / 2)) / 2
