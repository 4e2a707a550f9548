"""What a program answers, and how confidently: counted alike in its test and when it is served."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Any, Self

from manyways.core.settings import FrozenModel
from manyways.core.task import AnswerField, Task

CONFIDENCE_BOUNDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
OTHER = "(other)"


class Mix(FrozenModel):
    """A program's own answers to its test questions, right or wrong. Failed questions are left out."""

    abstained: int
    classes: dict[str, dict[str, int]]
    """For each output that has classes, how often each was the answer."""
    confidences: dict[float, int]
    """How many questions had a confidence up to each of `CONFIDENCE_BOUNDS`, and above the one before."""
    confidence_sum: float

    @classmethod
    def of(cls, task: Task, answers: Iterable[Any], confidences: Iterable[float]) -> Self:
        """Count typed answers, which are None where the program abstained."""
        answers, confidences, classes = list(answers), list(confidences), dict[str, Counter[str]]()
        for answer in answers:
            for output, label in classes_in(task, answer):
                classes.setdefault(output, Counter())[label] += 1
        bounds = Counter(CONFIDENCE_BOUNDS[bisect_left(CONFIDENCE_BOUNDS[:-1], each)] for each in confidences)
        return cls(
            abstained=answers.count(None),
            classes={output: dict(counts) for output, counts in classes.items()},
            confidences=dict(sorted(bounds.items())),
            confidence_sum=round(sum(confidences), 6),
        )


def classes_of(output: AnswerField) -> tuple[str, ...]:
    """Return the classes that are counted, and `OTHER`. Free text and numbers have none."""
    fixed = {"yes_no": ("yes", "no"), "choice": tuple(ascii_uppercase)}
    labels = output.labels or fixed.get(output.answer_type, ())
    return (*labels, OTHER) if labels else ()


def classes_in(task: Task, answer: Any) -> Iterator[tuple[str, str]]:
    """Yield each output of a typed answer with its class, or with each class of a list."""
    outputs = answer if isinstance(answer, dict) else {task.output_field: answer}
    for output in task.outputs:
        classes, value = classes_of(output), value_at(outputs, output.name)
        for each in () if value is None or not classes else value if isinstance(value, list) else [value]:
            spellings = (str(each), str(each).lower(), {"True": "yes", "False": "no"}.get(str(each), OTHER))
            yield output.name, next((label for label in spellings if label in classes), OTHER)


def value_at(outputs: Any, name: str) -> Any:
    """Return an output's value, or None. The name `a.b` may be that of `b` within `a`."""
    if not isinstance(outputs, dict):
        return None
    outer, _, inner = name.partition(".")
    return outputs[name] if name in outputs else value_at(outputs.get(outer), inner)
