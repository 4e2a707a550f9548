"""The built-in metrics: how an answer is graded, what each score is called, and the figures by class."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from manyways.answers import BaseAnswerType, RecordType, answer_type_for
from manyways.answers.types.items import ItemsType
from manyways.answers.types.record import NULL
from manyways.core.cells import Cell, Grader
from manyways.core.intervals import f1_by_class
from manyways.core.task import Example, Task
from manyways.programs.policies.fields import ABSENT, Part

FieldGrader = Callable[[Part, Cell], float]
"""Grades a cell that answers one part of a record, from 0 (wrong) to 1 (right)."""

SCORE_NAMES = {
    "accuracy": "accuracy",
    "f1": "mean F1",
    "macro-f1": "macro-F1",
    "grade": "mean grade",
    "agreement": "agreement",
}
"""What each metric's score is called. `grade` is any other metric that gives partial credit."""


def gold_grader(task: Task, example: Example, metric: str = "accuracy") -> Grader:
    """Return the grader of cells against the accepted answers. The metric "f1" gives partial credit."""
    grades: dict[str, float] = {}

    def grade(cell: Cell) -> float:
        if cell.key is None or cell.answer is None:
            return 0.0
        if cell.answer not in grades:
            answer_type = answer_type_for(task, example.question)
            grades[cell.answer] = answer_type.grade(cell.answer, example.accepted, metric)
        return grades[cell.answer]

    return grade


def field_grader(task: Task, example: Example, metric: str = "accuracy") -> FieldGrader | None:
    """Return the grader of an answer's fields and items, if it has any and there is a gold answer."""
    has_parts = task.fields or (task.answer_type == "list" and task.labels)
    return _GoldParts(task, example, metric).grade if has_parts and example.accepted else None


class _GoldParts:
    """Grades the answer to one part of a record. Items are first paired with those of the gold answer."""

    def __init__(self, task: Task, example: Example, metric: str) -> None:
        self._task, self._accepted, self._metric = task, example.accepted, metric
        # A search grades the same few answers in every trial.
        self._grade, self._partners = cache(self._grade_answer), cache(self._pair)
        self._latest: tuple[object, Sequence[Mapping[str, str]]] = None, ()

    def grade(self, part: Part, cell: Cell) -> float:
        if part.slots is None:
            return self._grade(part.field, None, cell.answer, None)
        if part.slot is None:
            return float(any(cell.key == str(len(items)) for items in self._gold_items[part.field]))
        slots, partners = self._latest
        if slots is not part.slots:
            partners = self._partners(part.field, tuple((s.identity, s.usual.answer) for s in part.slots))
            self._latest = part.slots, partners
        items = [each.get(part.slots[part.slot].identity) for each in partners]
        if cell.key == ABSENT.key:
            return float(None in items)
        if cell.fields:
            return float(any(items))
        return max(self._grade(part.field, part.member, cell.answer, each) if each else 0.0 for each in items)

    def _grade_answer(self, field: str, member: str | None, answer: str | None, item: str | None) -> float:
        kind, golds = self._golds[field]
        if member and isinstance(kind, ItemsType):
            gold = kind.item.split(item)[member]
            return 1.0 if gold is None else kind.item.fields[member].grade(answer, [gold], self._metric)
        return kind.grade(answer, [item] if item else golds, self._metric)

    def _pair(self, field: str, slots: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
        kind = self._golds[field][0]
        return [kind.pair(dict(slots), items) for items in self._gold_items[field]] or [{}]

    @cached_property
    def _golds(self) -> dict[str, tuple[BaseAnswerType, Sequence[str]]]:
        """Each field's accepted answers, and its type or, if it has items, the type that pairs them."""
        if not isinstance(record := answer_type_for(self._task), RecordType):
            return {"answer": (record, self._accepted)}
        golds = list(map(record.split, self._accepted))
        return {
            name: (
                kind.values if kind.items(NULL) == {} else kind,
                [g for each in golds if (g := each[name])],
            )
            for name, kind in record.fields.items()
        }

    @cached_property
    def _gold_items(self) -> dict[str, list[dict[str, str]]]:
        return {
            name: [{} if gold == NULL else kind.items(gold) or {} for gold in golds]
            for name, (kind, golds) in self._golds.items()
        }


def class_of(task: Task, example: Example, answer: str | None) -> str | None:
    """Return the class that an answer names, or None if it names none or the task has no classes."""
    return answer_type_for(task, example.question).key(answer) if answer and task.has_classes else None


def gold_class(task: Task, example: Example) -> str | None:
    """Return the class of the gold answer. One that is not among the task's labels is a class of its own."""
    return (class_of(task, example, example.answer) or example.answer) if task.has_classes else None


def given_class(gold: str | None, key: str | None, grade: float) -> str | None:
    """Return the class that an answer counts as: the gold one if it is accepted, and else its own `key`."""
    return gold if grade >= 1 else key


def score_heading(metric: str) -> str:
    """Return the name of a metric's score, as a table heads it."""
    name = SCORE_NAMES[metric]
    return name[0].upper() + name[1:]


@dataclass(frozen=True, slots=True)
class ClassScore:
    """How one class was told from the others. A share of no questions is None."""

    label: str
    questions: int
    """How many have it as their gold answer."""
    precision: float | None
    recall: float | None
    f1: float


def class_scores(gold: Sequence[str], given: Sequence[str | None]) -> list[ClassScore]:
    """Score each class that is a gold answer or was given, the lowest F1 first."""
    wanted, answered = Counter(gold), Counter(given)
    hits = Counter(label for label, answer in zip(gold, given, strict=True) if label == answer)
    scores = (
        ClassScore(
            label,
            wanted[label],
            hits[label] / answered[label] if answered[label] else None,
            hits[label] / wanted[label] if wanted[label] else None,
            f1,
        )
        for label, f1 in f1_by_class(gold, given).items()
    )
    return sorted(scores, key=lambda score: (score.f1, -score.questions, score.label))


def confusions(gold: Sequence[str], given: Sequence[str | None]) -> list[tuple[str, str, int]]:
    """Return the ten commonest mistakes: the class expected, the one given, and on how many questions."""
    pairs = Counter((a, b) for a, b in zip(gold, given, strict=True) if b is not None and a != b)
    return [(*pair, n) for pair, n in sorted(pairs.items(), key=lambda item: (-item[1], item[0]))[:10]]
