"""One set of questions with every reply, and the part of it that fits on a page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from manyways.core.cells import Cell
from manyways.core.errors import OUTAGE
from manyways.core.intervals import Estimate, mean_grade
from manyways.core.task import Example
from manyways.evals.comparison import Comparison
from manyways.evals.recorded import NOT_RECORDED
from manyways.evals.report.tables import NAMES
from manyways.evals.table import Row, Table
from manyways.programs.evidence import PROGRAM
from manyways.programs.failures import is_lost
from manyways.programs.policies.base import Decision, Policy, replay
from manyways.programs.task.inputs import whole_text

Status = Literal["right", "partial", "wrong", "abstained", "truncated", "failed", "ungraded", "unasked"]

_MOST_COLUMNS, _MOST_LISTED, _MOST_LISTED_CHARACTERS = 200, 100, 1_000_000
_MARKUP_OF_A_REPLY = 250


class Answer(NamedTuple):
    """A way's reply or a method's final answer, as the page shows it."""

    status: Status
    value: str | None = None
    text: str = ""
    grade: float = 0.0
    lost: bool = False
    """Whether it failed in an outage, and so does not count as a miss."""

    @property
    def is_known(self) -> bool:
        return self.status not in ("unasked", "ungraded")


_UNASKED = Answer("unasked")


class ShownQuestion(NamedTuple):
    example: Example
    text: str
    finals: Mapping[str, Answer]
    """What each method answered."""
    replies: Mapping[str, Answer]
    """What each way that was asked replied."""
    judged: Sequence[Answer]
    """The final answers whose mistakes are listed."""

    @property
    def misses(self) -> list[Answer]:
        return [answer for answer in self.judged if answer.is_known and answer.status != "right"]

    def ease(self) -> tuple[int, float]:
        return -len(self.misses), fmean([reply.grade for reply in self.replies.values()] or [0])


@dataclass(frozen=True)
class QuestionSet:
    """The dev questions or the test questions, laid out as a grid and a list of mistakes."""

    title: str
    questions: Sequence[ShownQuestion]
    """Hardest first, so those that were missed lead."""
    most_characters: int = 4_000
    """Of one question or reply."""

    @cached_property
    def methods(self) -> dict[str, list[Answer]]:
        return {name: [each.finals[name] for each in self.questions] for name in self.questions[0].finals}

    @cached_property
    def ways(self) -> dict[str, list[Answer]]:
        """Each way's replies, the most often asked way first."""
        asked = Counter(way for each in self.questions for way in each.replies).most_common()
        return {way: [each.replies.get(way, _UNASKED) for each in self.questions] for way, _ in asked}

    @cached_property
    def statuses(self) -> set[Status]:
        return {answer.status for row in (*self.methods.values(), *self.ways.values()) for answer in row}

    @cached_property
    def columns(self) -> list[int]:
        """The places of the grid's questions. Too many are thinned evenly, to keep the proportions."""
        count = min(len(self.questions), _MOST_COLUMNS)
        return [place * len(self.questions) // count for place in range(count)]

    @cached_property
    def missed(self) -> list[ShownQuestion]:
        return [each for each in self.questions if each.misses]

    @cached_property
    def lost(self) -> int:
        """How many of `missed` are there only because of an outage."""
        return sum(all(miss.lost for miss in each.misses) for each in self.missed)

    @cached_property
    def undecided(self) -> int:
        """How many questions lack a graded answer, because the replies or the grades ran out."""
        return sum(not all(answer.is_known for answer in each.judged) for each in self.questions)

    @cached_property
    def listed(self) -> list[ShownQuestion]:
        """As many of `missed` as fit, each with all its replies."""
        listed, size = [], 0
        for question in self.missed[:_MOST_LISTED]:
            if size > _MOST_LISTED_CHARACTERS:
                break
            texts = (question.text, *(reply.text for reply in question.replies.values()))
            size += sum(min(len(text), self.most_characters) + _MARKUP_OF_A_REPLY for text in texts)
            listed.append(question)
        return listed


def mean_score(answers: Iterable[Answer]) -> Estimate:
    """Return the score of a row of the grid, over every question that it was asked, shown or not."""
    return mean_grade([answer.grade for answer in answers if answer.is_known and not answer.lost])


def tested_questions(comparison: Comparison, *, has_program: bool) -> QuestionSet | None:
    """List each entry's answers. With `has_program`, all share their ways, and the first is the program."""
    labels = [NAMES.get(label, label) if has_program else label for label in comparison.evaluations]
    questions = []
    for outcomes in zip(*(result.outcomes for result in comparison.evaluations.values()), strict=True):
        finals, replies = {}, dict[str, Answer]()
        for label, outcome in zip(labels, outcomes, strict=True):
            finals[label] = _final(outcome.decision, outcome.grade)
            if outcome.answer is not None and outcome.answer != finals[label].value:  # a module's, or stored
                finals[label] = _reply(Cell("answered", outcome.answer, "", outcome.usage), outcome.grade)
            elif outcome.error or outcome.lost:
                finals[label] = Answer("failed", lost=outcome.lost)
            for way, cell in outcome.decision.responses.cells.items():
                name = way if has_program or way == label else f"{way} ({label})"
                if cell is not NOT_RECORDED and (name not in replies or way in outcome.way_grades):
                    replies[name] = _reply(cell, outcome.way_grades.get(way))
        example, judged = outcomes[0].example, list(finals.values())[: 1 if has_program else None]
        text = whole_text(comparison.task, example.question)
        questions.append(ShownQuestion(example, text, finals, replies, judged))
    return QuestionSet("Test questions", sorted(questions, key=ShownQuestion.ease)) if questions else None


def dev_questions(table: Table, policy: Policy, min_confidence: float) -> QuestionSet | None:
    """List the replies that the search paid for, with the answer that the policy gives from them."""
    questions = []
    for row in table.rows:
        # Cells arrive in any order, and the same compile should give the same page. Sample 9 comes before 10.
        order = [*policy.ways, *table.names, *sorted(row.cells, key=lambda way: (len(way), way))]
        cells = {way: cell for way in order if (cell := row.cells.get(way, NOT_RECORDED)) is not NOT_RECORDED}
        if replies := {way: _reply(cell, row.known_grade(cell)) for way, cell in cells.items()}:
            text, final = whole_text(table.task, row.example.question), _replayed(policy, min_confidence, row)
            questions.append(ShownQuestion(row.example, text, {NAMES[PROGRAM]: final}, replies, [final]))
    return QuestionSet("Dev questions", sorted(questions, key=ShownQuestion.ease)) if questions else None


def _replayed(policy: Policy, min_confidence: float, row: Row) -> Answer:
    """Return the policy's answer to a dev question, unless it needs a reply that was never paid for."""
    try:
        decision = replay(policy, row.with_shared_ratings().responses).abstain_below(min_confidence)
    except KeyError:
        return _UNASKED
    return _final(decision, row.known_grade(decision.cell) if decision.cell else None)


def _reply(cell: Cell, grade: float | None) -> Answer:
    if cell.status != "answered":
        return Answer(cell.status, None, cell.text, lost=cell.status == "failed" and cell.reason == OUTAGE)
    if grade is None:
        return Answer("ungraded", cell.answer, cell.text)
    return Answer("right" if grade >= 1 else "partial" if grade else "wrong", cell.answer, cell.text, grade)


def _final(decision: Decision, grade: float | None) -> Answer:
    if decision.cell:
        return _reply(decision.cell, grade)
    if decision.failed:
        return Answer("failed", lost=is_lost(decision))
    statuses = {cell.status for cell in decision.responses.cells.values()}
    return Answer("truncated" if statuses == {"truncated"} else "abstained")
