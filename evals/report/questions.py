"""One set of questions with every reply, and the part of it that fits on a page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from manyways.core.cells import Cell
from manyways.core.errors import OUTAGE
from manyways.core.intervals import Estimate, mean_grade
from manyways.evals.comparison import Comparison
from manyways.evals.recorded import NOT_RECORDED
from manyways.evals.report.tables import NAMES
from manyways.evals.table import Row, Table
from manyways.programs.evidence import PROGRAM
from manyways.programs.failures import is_lost
from manyways.programs.policies.base import Decision, Policy, replay
from manyways.programs.task.inputs import whole_text

Status = Literal["right", "partial", "wrong", "abstained", "truncated", "failed", "ungraded", "unasked"]

MOST_GRID_QUESTIONS, MOST_GRID_WAYS = 200, 80
MOST_LISTED_QUESTIONS, MOST_LISTED_CHARACTERS = 100, 1_000_000
_MARKUP_OF_A_REPLY = 250


@dataclass(frozen=True, slots=True)
class ShownAnswer:
    """An answer as the page shows it: its status, its value and the reply."""

    status: Status
    value: str | None = None
    text: str = ""
    grade: float = 0.0
    lost: bool = False
    """Whether it failed in an outage, and so does not count as a miss."""

    @classmethod
    def graded(cls, grade: float | None, value: str | None = None, text: str = "") -> "ShownAnswer":
        """Describe an answer by its grade, which is None if it was never graded."""
        if grade is None:
            return cls("ungraded", value, text)
        return cls("right" if grade >= 1 else "partial" if grade > 0 else "wrong", value, text, grade)

    @classmethod
    def of_cell(cls, cell: Cell, grade: float | None) -> "ShownAnswer":
        if cell.status != "answered":
            return cls(cell.status, None, cell.text, lost=cell.status == "failed" and cell.reason == OUTAGE)
        return cls.graded(grade, cell.answer, cell.text)

    @classmethod
    def of_decision(cls, decision: Decision, grade: float | None) -> "ShownAnswer":
        if decision.cell:
            return cls.graded(grade, decision.cell.answer)
        if decision.failed:
            return cls("failed", lost=is_lost(decision))
        statuses = {cell.status for cell in decision.responses.cells.values()}
        return cls("truncated" if statuses == {"truncated"} else "abstained")


@dataclass(frozen=True, slots=True)
class ShownQuestion:
    id: str
    question: str
    gold: str | None
    finals: Mapping[str, ShownAnswer]
    """What each method answered."""
    replies: Mapping[str, ShownAnswer]
    """What each way that was asked replied."""


@dataclass(frozen=True, slots=True)
class GridRow:
    """A row of the grid. Its accuracy is over every question that it was asked, shown or not."""

    name: str
    statuses: tuple[Status, ...]
    accuracy: Estimate


@dataclass(frozen=True)
class QuestionSet:
    """The dev questions or the test questions, laid out as a grid and a list of mistakes."""

    title: str
    lines: Sequence[ShownQuestion]
    subjects: tuple[str, ...]
    """The methods whose mistakes are listed."""
    most_characters: ClassVar[int] = 4_000
    """Of one question or reply."""

    @cached_property
    def statuses(self) -> set[Status]:
        """Every status that some answer or reply has."""
        return {
            each.status for line in self.lines for each in (*line.finals.values(), *line.replies.values())
        }

    @cached_property
    def ways(self) -> list[str]:
        """The ways that were asked, the most often asked first."""
        return [way for way, _ in Counter(way for line in self.lines for way in line.replies).most_common()]

    @cached_property
    def columns(self) -> list[ShownQuestion]:
        """The grid's questions, hardest first. Too many are thinned evenly, to keep the proportions."""
        count = min(len(self.lines), MOST_GRID_QUESTIONS)
        return [self._hardest_first[place * len(self.lines) // count] for place in range(count)]

    @cached_property
    def method_rows(self) -> list[GridRow]:
        names = dict.fromkeys(name for line in self.lines for name in line.finals)
        return [
            GridRow(
                name,
                tuple(_status(line.finals, name) for line in self.columns),
                _accuracy(line.finals.get(name) for line in self.lines),
            )
            for name in names
        ]

    @cached_property
    def way_rows(self) -> list[GridRow]:
        return [
            GridRow(way, tuple(_status(line.replies, way) for line in self.columns), self.accuracy_of(way))
            for way in self.ways[:MOST_GRID_WAYS]
        ]

    def accuracy_of(self, way: str) -> Estimate:
        return _accuracy(line.replies.get(way) for line in self.lines)

    @cached_property
    def missed(self) -> list[ShownQuestion]:
        """The questions that a subject got wrong or left unanswered."""
        return [line for line in self._hardest_first if self._misses(line)]

    @cached_property
    def failed(self) -> int:
        """How many of `missed` are there only because of an outage."""
        return sum(
            len(self._misses(line))
            == sum(line.finals[name].lost for name in self.subjects if name in line.finals)
            for line in self.missed
        )

    @cached_property
    def undecided(self) -> int:
        """How many questions a subject has no graded answer to, because the replies or grades ran out."""
        unknown = {"unasked", "ungraded"}
        return sum(
            any(_status(line.finals, name) in unknown for name in self.subjects) for line in self.lines
        )

    @cached_property
    def listed(self) -> list[ShownQuestion]:
        """As many of `missed` as fit, each with all its replies."""
        listed, size = [], 0
        for line in self.missed[:MOST_LISTED_QUESTIONS]:
            if size > MOST_LISTED_CHARACTERS:
                break
            texts = (line.question, *(reply.text for reply in line.replies.values()))
            size += sum(min(len(text), self.most_characters) + _MARKUP_OF_A_REPLY for text in texts)
            listed.append(line)
        return listed

    def place_in_list(self, line: ShownQuestion) -> int | None:
        return next((place for place, other in enumerate(self.listed, 1) if other is line), None)

    @cached_property
    def _hardest_first(self) -> list[ShownQuestion]:
        def ease(line: ShownQuestion) -> tuple[int, float]:
            right = sum(reply.grade for reply in line.replies.values())
            return -len(self._misses(line)), right / max(len(line.replies), 1)

        return sorted(self.lines, key=ease)

    def _misses(self, line: ShownQuestion) -> list[Status]:
        statuses = (_status(line.finals, name) for name in self.subjects)
        return [status for status in statuses if status not in ("right", "unasked", "ungraded")]


def tested_questions(comparison: Comparison, *, has_program: bool) -> QuestionSet:
    """List each entry's answers. With `has_program`, all share their ways, and the first is the program."""
    results = {
        NAMES.get(label, label) if has_program else label: each
        for label, each in comparison.evaluations.items()
    }
    lines = []
    for outcomes in zip(*(result.outcomes for result in results.values()), strict=True):
        finals, replies = {}, dict[str, ShownAnswer]()
        for label, outcome in zip(results, outcomes, strict=True):
            finals[label] = ShownAnswer.of_decision(outcome.decision, outcome.grade)
            for way, cell in outcome.decision.responses.cells.items():
                name = way if has_program or way == label else f"{way} ({label})"
                if cell is not NOT_RECORDED and (name not in replies or way in outcome.way_grades):
                    replies[name] = ShownAnswer.of_cell(cell, outcome.way_grades.get(way))
        example = outcomes[0].example
        text = whole_text(comparison.task, example.question)
        lines.append(ShownQuestion(example.id, text, example.answer, finals, replies))
    return QuestionSet("Test questions", lines, tuple(results)[: 1 if has_program else None])


def dev_questions(table: Table, policy: Policy, min_confidence: float) -> QuestionSet:
    """List the replies that the search paid for, with the answer that the policy gives from them."""
    lines = []
    for row in table.rows:
        # Cells arrive in any order, and the same compile should give the same page. Sample 9 comes before 10.
        order = dict.fromkeys(
            [*policy.ways, *table.names, *sorted(row.cells, key=lambda way: (len(way), way))]
        )
        cells = {way: cell for way in order if (cell := row.cells.get(way, NOT_RECORDED)) is not NOT_RECORDED}
        if replies := {way: ShownAnswer.of_cell(cell, row.known_grade(cell)) for way, cell in cells.items()}:
            example, finals = row.example, {NAMES[PROGRAM]: _replayed(policy, min_confidence, row)}
            text = whole_text(table.task, example.question)
            lines.append(ShownQuestion(example.id, text, example.answer, finals, replies))
    return QuestionSet("Dev questions", lines, (NAMES[PROGRAM],))


def _replayed(policy: Policy, min_confidence: float, row: Row) -> ShownAnswer:
    """Return the policy's answer to a dev question, unless it needs a reply that was never paid for."""
    try:
        decision = replay(policy, row.with_shared_ratings().responses).abstain_below(min_confidence)
    except KeyError:
        return ShownAnswer("unasked")
    return ShownAnswer.of_decision(decision, row.known_grade(decision.cell) if decision.cell else None)


def _status(answers: Mapping[str, ShownAnswer], name: str) -> Status:
    return answers[name].status if name in answers else "unasked"


def _accuracy(answers: Iterable[ShownAnswer | None]) -> Estimate:
    return mean_grade(
        [a.grade for a in answers if a and not a.lost and a.status not in ("ungraded", "unasked")]
    )
