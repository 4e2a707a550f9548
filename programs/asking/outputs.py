"""An answer in the type that the user's signature declares, and its grade."""

import functools
from fractions import Fraction

from manyways.answers import canonical, same
from manyways.core.cells import Cell, Grader
from manyways.core.task import Example, Task
from manyways.programs.asking.questions import options_of

Output = str | int | float | bool | list[str] | list[int | float] | None


def typed(task: Task, answer: str | None) -> Output:
    """None when there is no answer, or when it is not of the declared type."""
    if answer is None:
        return None
    if task.labels:
        return next((label for label in task.labels if same(answer, label, task.answer_type)), None)
    match task.output_type:
        case "str":
            return answer
        case "bool":
            return same(answer, "yes", "yes_no")
        case "list":
            return _items(answer)
        case "list[int]" | "list[float]":
            numbers = [_number(item, whole=task.output_type == "list[int]") for item in _items(answer)]
            return None if None in numbers else [number for number in numbers if number is not None]
    return _number(answer, whole=task.output_type == "int")


def _items(answer: str) -> list[str]:
    return [item.strip() for item in answer.strip("[] ").split("|" if "|" in answer else ",")]


def _number(text: str, *, whole: bool) -> int | float | None:
    try:
        number = Fraction(text)
    except (ValueError, ZeroDivisionError):
        return None
    if not whole:
        return float(number)
    return int(number) if number.denominator == 1 else None


def gold_grader(task: Task, example: Example) -> Grader:
    @functools.cache
    def gold_key() -> str | None:
        return canonical(example.answer or "", task.answer_type, options_of(task, example.question))

    def grade(cell: Cell) -> bool:
        return cell.key is not None and cell.key == gold_key()

    return grade
