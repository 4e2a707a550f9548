"""How far a reading can be trusted, by where its text came from: a reply, code, or a restatement."""

import re
from collections.abc import Sequence
from dataclasses import replace

from manyways.answers import Reading, answer_type_for
from manyways.answers.replies.json_values import as_answer, is_json_object, json_values
from manyways.core.locales import AMBIGUOUS_NUMBER, decimal_mark
from manyways.core.task import AnswerField, Question, Task
from manyways.core.thoughts import without_thoughts

_JSON_DECIMAL = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|(?<![\w.,])([1-9]\d{0,2}\.\d{3})(?=\s*+(?:[}\]]|,\s*+"|, ))'
)
"""A JSON number such as 1.250, in its one group. Strings are matched only to pass over them."""
_CLASS_KEYS = ("answer", "label", "class", "category", "sentiment", "intent", "topic", "queue")


def reading_of(task: Task, question: Question, reply: str) -> Reading:
    """Read a model's reply. A number that has two readings is a guess, unless the locale settles it."""
    reading = answer_type_for(task, question).reading(_settled(task, question, reply))
    if reading.guessed and (label := _label_in_json(task, without_thoughts(reply))):
        return Reading(label)
    if reading.guessed or reading.answer is None or not _has_numbers(task.outputs):
        return reading
    if task.locale is None:
        # 1.125 is taken for a decimal, but few would write a decimal as 1.250.
        padded = (found[0] for found in AMBIGUOUS_NUMBER.finditer(reply) if found[2] == ".")
        doubtful = {number.rstrip("0").rstrip(".") for number in padded if number.endswith("0")}
        return replace(reading, guessed=not doubtful.isdisjoint(re.findall(r"[\d.]+", reading.answer)))
    # A model may have copied 1.234 into its JSON, from a text in which that is over a thousand.
    unsettled = (each for each in _json_decimals(task, reply) if not _written_with(question, each))
    copied = any(not number.endswith("0") for number in unsettled)
    return replace(reading, guessed=copied)


def reading_of_value(task: Task, question: Question, text: str) -> Reading:
    """Read what code printed or returned. Its numbers have no locale, and a lone one is no guess."""
    answer_type = answer_type_for(
        replace(task, locale=None) if task.answer_type == "number" else task, question
    )
    reading = answer_type.reading(_settled(task, question, text))
    is_lone = task.answer_type in ("number", "math") and len(set(answer_type.named(text))) <= 1
    return replace(reading, guessed=False) if is_lone else reading


def restated_answer(task: Task, question: Question, restatement: str, guessed: str | None) -> str | None:
    """Return the answer that a restatement gives for certain. None if it says that there was none."""
    answer_type, text = (
        answer_type_for(task, question),
        _settled(task, question, without_thoughts(restatement)),
    )
    objects = [found.value for found in json_values(text) if isinstance(found.value, dict)]
    if objects and all(value is None for value in objects[-1].values()) and not (task.fields and guessed):
        return None
    if not (reading := answer_type.reading(text)).guessed:
        return reading.answer
    if task.fields:
        return answer_type.certain_part(text)
    if [list(found) for found in objects] != [["answer"]]:
        return None
    return answer_type.certain_part(as_answer(objects[0]["answer"]))


def _label_in_json(task: Task, reply: str) -> str | None:
    """Return the label in a reply such as {"category": "billing"}, which a user's own prompt may ask for."""
    objects = list(json_values(reply)) if task.answer_type == "label" and is_json_object(reply) else []
    if len(objects) != 1 or objects[0].repaired or not isinstance(objects[0].value, dict):
        return None
    keys = (*_CLASS_KEYS, task.output_field, *(task.columns.answers if task.columns else ()))
    values = [value for key, value in objects[0].value.items() if key in keys]
    return str(values[0]) if len(values) == 1 and values[0] in task.labels else None


def _has_numbers(fields: Sequence[AnswerField]) -> bool:
    return any(field.answer_type == "number" or _has_numbers(field.items) for field in fields)


def _json_decimals(task: Task, text: str) -> list[str]:
    """Return the JSON numbers that the task's locale would read as thousands."""
    if task.locale is None or decimal_mark(task.locale) != "," or '":' not in text:
        return []
    return list(filter(None, _JSON_DECIMAL.findall(text)))


def _written_with(question: Question, number: str) -> str | None:
    """Return the mark with which the input writes these digits, unless it has them with both or neither."""
    digits = re.compile(rf"(?<![\d.,]){number[:-4]}([.,]){number[-3:]}(?!\d)")
    marks: set[str] = {mark for text in question.inputs.values() for mark in digits.findall(text)}
    return marks.pop() if len(marks) == 1 else None


def _settled(task: Task, question: Question, text: str) -> str:
    """Give those numbers a form that has one reading, 1250 or 1.2500, by how the input writes them.

    Where it does not say, 1.250 is over a thousand and 1.125 is not.
    """

    def plain(found: re.Match[str]) -> str:
        if not (number := found[1]):
            return found[0]
        mark = _written_with(question, number) or ("." if number.endswith("0") else ",")
        return number.replace(".", "") if mark == "." else f"{number}0"

    return _JSON_DECIMAL.sub(plain, text) if _json_decimals(task, text) else text
