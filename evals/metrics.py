"""The built-in metrics: how an answer is graded, what each score is called, and the figures by class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from manyways.answers import RecordType, answer_type_for
from manyways.core.cells import Cell, Grader
from manyways.core.intervals import f1_by_class
from manyways.core.task import Example, Task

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


def field_graders(task: Task, example: Example, metric: str = "accuracy") -> dict[str, Grader]:
    """Return a grader for each field of a record, which takes that field's cell. Other answers have none."""
    if not (task.fields and isinstance(record := answer_type_for(task), RecordType)):
        return {}

    def grade(name: str, cell: Cell) -> float:
        accepted = [gold for text in example.accepted if (gold := record.split(text)[name]) is not None]
        return record.fields[name].grade(cell.answer, accepted, metric)

    return {field.name: partial(grade, field.name) for field in task.fields}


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
