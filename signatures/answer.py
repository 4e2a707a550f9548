"""Answering one question: directly, step by step, in a format, or by a plan.

A way puts its own instruction and the task's input fields in place of those declared here. Its answer format
says how to hand in the answer. It stands apart, so an optimizer that rewrites the instruction keeps it.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal

import dspy

from manyways.core.schemas import asked_schema, is_read_by_schema
from manyways.core.task import AnswerField, AnswerType, Task
from manyways.signatures.fields import fixed_input
from manyways.signatures.labels import needed_shortlist, sampled, unlisted
from manyways.signatures.values import conventions, described, field_lines, label_lines, limits


class AnswerInFormat(dspy.Signature):
    """Reason step by step before you answer."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class FillInPlan(dspy.Signature):
    """Follow the reasoning plan in order: write out its JSON, and fill in each value for this question."""

    reasoning_plan: str = fixed_input()
    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


DIRECT = "Do not explain."
TERSE = "Reason step by step, in a few words for each step and with no full sentences."
STATE_CONFIDENCE = (
    'Then add one more line: "Confidence:" and the chance, from 0% to 100%, that your answer is right.'
)
ANSWER_AS_JSON = 'Reply with a JSON object whose one key, "answer", holds {wanted}.'

DEFINITIONS: dict[AnswerType, str] = {
    "number": "Solve the problem.",
    "math": "Solve the mathematics problem.",
    "choice": "Choose the best option.",
    "yes_no": "Decide the question.",
    "date": "Work out the date.",
    "text": "Answer the question.",
    "list": "Answer the question.",
    "label": "Choose the label that fits the input best.",
    "record": "Extract the fields from the input.",
}
"""The task's definition when the user gives none."""

# These describe the answer and show no sample of it, because small models copy placeholders.
_WANTED: dict[AnswerType, str] = {
    "number": "the final number",
    "math": "the final result in its simplest form",
    "choice": "the letter of the right option",
    "yes_no": "yes or no",
    "date": "the full date",
    "text": "the final answer alone",
    "list": "the items of the final answer, separated by commas",
    "label": "the name of one of the labels",
}
_MOST_LABELS_IN_A_LINE = 12

CodeLanguage = Literal["python", "sql", "javascript", "r", "cpp", "java"]
LANGUAGE_NAMES: dict[CodeLanguage, str] = {
    "python": "Python",
    "sql": "SQLite",
    "javascript": "JavaScript",
    "r": "R",
    "cpp": "C++",
    "java": "Java",
}
_OTHER_NAMES: dict[str, CodeLanguage] = {
    "node.js": "javascript",
    "pandas": "python",
    "sympy": "python",
    "program of thought": "python",
    "program of thoughts": "python",
}
_ABOUT_CODE = re.compile(r"code|program|script|query|function|statement|snippet|in|with|[\d.]+")


def language_called(name: str) -> CodeLanguage | None:
    """Return the language that a name such as "C++" or "Python code" stands for, and None for any other."""
    known = {title.casefold(): code for code, title in LANGUAGE_NAMES.items()} | _OTHER_NAMES
    known |= {code: code for code in LANGUAGE_NAMES}
    words = re.findall(r"[^\s()-]+", name.casefold())
    named = {known.get(word) for word in words if not _ABOUT_CODE.fullmatch(word)}
    return named.pop() if len(named) == 1 and None not in named else known.get(" ".join(words))


def answer_format(task: Task, language: CodeLanguage | None = None, *, as_json: bool = False) -> str:
    """Return the text that tells the model how to hand in its answer."""
    listing, wanted = _wanted(unlisted(task, needed_shortlist(task)))
    if language == "sql":
        line = f"Reply with one code block: a SQLite query that returns {wanted}."
    elif language:
        line = (
            f"Reply with one code block: a complete {LANGUAGE_NAMES[language]} program that prints {wanted}."
        )
    elif task.fields:
        line = f"{'Reply' if as_json else 'End your reply'} with {wanted}."
    elif as_json:
        line = ANSWER_AS_JSON.format(wanted=wanted)
    else:
        line = f'In the last line of your reply, write "Answer:" and then {wanted}.'
    return "\n\n".join(filter(None, [listing, conventions(task), line]))


def task_text(task: Task) -> str:
    """Describe a task to a teacher or a judge: its definition, and its labels or fields."""
    if needed_shortlist(task):
        return f"{task_text(sampled(task))}\nThese labels are only a sample: there are many more."
    if task.fields:
        return f"{task.definition}\n{_field_listing(task.fields)}"
    return f"{task.definition}\n{_label_listing(*task.outputs)}" if task.labels else task.definition


def brief_task_text(task: Task) -> str:
    """Describe a task to a small teacher: its definition, and its fields' names or a dozen of its labels.

    Shown the fields' JSON types, it plans to look for quotation marks.
    """
    if task.fields:
        return f"{task.definition}\nThe fields: {', '.join(field.name for field in task.fields)}"
    if len(task.labels) > _MOST_LABELS_IN_A_LINE:
        some = task.labels[:: math.ceil(len(task.labels) / _MOST_LABELS_IN_A_LINE)]
        return f"{task.definition}\nSome of the {len(task.labels)} labels: {', '.join(some)}"
    return task_text(task)


def asks_for_json(task: Task) -> bool:
    """Return whether the answer is a JSON list or object, even at the end of a reply in prose."""
    [output, *_] = task.outputs
    if task.answer_type == "list":
        return bool(task.labels) or task.output_type != "str"
    kinds = {each.get("type") for each in output.schema.get("anyOf", [output.schema])}
    return bool(task.fields or (is_read_by_schema(output) and kinds & {"array", "object"}))


def _wanted(task: Task) -> tuple[str, str]:
    """Return a list of the labels or fields, if one is needed, and a phrase for the answer."""
    if task.fields:
        return _field_listing(task.fields), "one JSON object that has exactly those fields"
    [output] = task.outputs
    if task.labels and task.answer_type == "list":
        wanted = "a JSON list of all the labels that apply, exactly as they are listed"
        return _label_listing(output), wanted + limits(output.schema)
    if task.labels and label_lines(output) != list(task.labels):
        return _label_listing(output), "the name of one of the labels"
    if len(task.labels) > _MOST_LABELS_IN_A_LINE or any("," in label for label in task.labels):
        return _label_listing(output), "one of the labels, exactly as it is listed"
    if task.labels:
        return "", f"one of: {', '.join(task.labels)}"
    if asks_for_json(task):
        return "", f"the final answer as JSON: {described(asked_schema(output))}"
    if is_read_by_schema(output):
        return "", described(output.schema)
    return "", _WANTED[task.answer_type] + limits(output.schema) + (
        ", with its unit if it has one" if task.units else ""
    )


def _label_listing(output: AnswerField) -> str:
    return "\n".join(["The labels:", *label_lines(output)])


def _field_listing(fields: Sequence[AnswerField]) -> str:
    return "\n".join(["The fields of the answer:", *field_lines(fields)])
