"""Recorded replies as ways and rows, so that the search and the policies run on them with no model."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, pstdev

from manyways.answers import canonical, extract, infer_type, options_in
from manyways.core.cells import Cell, GradedRow, Rating, WayTraits
from manyways.core.task import AnswerType
from manyways.core.usage import Usage
from manyways.optimizers.recorded.file import Candidate, Record, read_records

_NOT_RECORDED = Cell("abstained", None, None, Usage())


class Recording:
    """A table's ways, and how its candidates are read. Questions from elsewhere are read the same way."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        candidates = [candidate for record in records for candidate in record.candidates]
        samples: Counter[str] = Counter()
        for record in records:
            samples |= Counter(candidate.format for candidate in record.candidates)
        self.ways = tuple(
            WayTraits(way_name(format_, sample), "format", format_)
            for sample in range(1, max(samples.values(), default=0) + 1)
            for format_, count in samples.items()
            if sample <= count
        )
        """The formats in turn: each one's first sample, then each one's second."""
        scores = [candidate.score for candidate in candidates if candidate.score is not None]
        self.has_scores = bool(scores)
        self.has_tokens = all(candidate.completion_tokens is not None for candidate in candidates)
        self.scale = _scale(scores)
        self.answered_formats = {candidate.format for candidate in candidates if candidate.answer}
        """The formats whose `answer` is recorded. The others' answers are extracted from their text."""
        stated = next((record.answer_type for record in records if record.answer_type), None)
        self.answer_type = stated or infer_type([record.gold for record in records])
        """For a question that states none."""

    @classmethod
    def read(cls, path: Path) -> "Recording":
        return cls(read_records(path))

    def rows(self, records: Sequence[Record] | None = None) -> list[GradedRow]:
        """Rows for these questions, or else for the table's own."""
        rows = [RecordedRow(record, self) for record in (self.records if records is None else records)]
        return [row.graded() for row in rows]


def way_name(format_: str, sample: int) -> str:
    return f"{format_}#{sample}"


class RecordedRow:
    """One question. A way with no candidate here abstains, and costs nothing."""

    def __init__(self, record: Record, recording: Recording) -> None:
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
        tokens = self._usage(self._candidate(way)).tokens
        return Rating(self._recording.scale(score), Usage(1, tokens, 0, None))

    @property
    def gold_is_unreadable(self) -> bool:
        """Whether grading needs a gold answer that is given but is not of the question's type."""
        gold, unlabelled = self._record.gold, any(c.correct is None for c in self._record.candidates)
        return unlabelled and bool(gold.strip()) and self._key(gold) is None

    def graded(self) -> GradedRow:
        return GradedRow(str(self._record.id), self, self._grade)

    def _grade(self, cell: Cell) -> bool:
        """By the candidate's `correct` label where it has one, and else by the gold answer."""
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
        return Cell("answered", answer, key, self._usage(candidate), candidate.text)

    def _usage(self, candidate: Candidate) -> Usage:
        if not self._recording.has_tokens:
            return Usage(1, cost=None)
        return Usage(1, candidate.prompt_tokens or 0, candidate.completion_tokens or 0, None)


def _scale(scores: Sequence[float]) -> Callable[[float], float]:
    """A map onto 0 to 1. Scores out of 1 or of 10 keep their meaning, and any others their order."""
    for top in (1, 10):
        if all(0 <= score <= top for score in scores):
            return lambda score: min(1.0, max(0.0, score / top))
    largest = max(map(abs, scores))  # so that no sum overflows
    shrunk = [score / largest for score in scores]
    centre, spread = fmean(shrunk), pstdev(shrunk) or 1.0
    return lambda score: (1 + math.tanh((score / largest - centre) / spread / 2)) / 2
