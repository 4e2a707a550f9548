"""Answering one question: directly, step by step, in a format, or by a plan.

A way puts its own instruction and the task's input fields in place of those declared here. The description
of `worked_answer` closes the prompt, so an optimizer that rewrites the instruction cannot lose it.
"""

import dspy

from manyways.core.task import AnswerType, Task


class AnswerInFormat(dspy.Signature):
    """Reason step by step before you answer."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class FollowPlan(dspy.Signature):
    """Work through the steps of the reasoning plan in order, and write down what each step finds."""

    reasoning_plan: str = dspy.InputField()
    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


DIRECT = "Do not explain."

DEFINITIONS: dict[AnswerType, str] = {
    "number": "Solve the problem.",
    "math": "Solve the mathematics problem.",
    "choice": "Choose the best option.",
    "yes_no": "Decide the question.",
    "date": "Work out the date.",
    "text": "Answer the question.",
    "list": "Answer the question.",
}

# These describe the answer and show no sample of it, because small models copy placeholders.
_WANTED: dict[AnswerType, str] = {
    "number": "the final number",
    "math": "the final result in its simplest form",
    "choice": "the letter of the right option",
    "yes_no": "yes or no",
    "date": "the full date",
    "text": "the final answer alone",
    "list": "the items of the final answer, separated by commas",
}

LANGUAGE_NAMES = {
    "python": "Python",
    "sql": "SQLite",
    "javascript": "JavaScript",
    "r": "R",
    "cpp": "C++",
    "java": "Java",
}


def ending(task: Task, language: str | None = None) -> str:
    """The line that tells the model how to hand in its answer."""
    wanted = "one of: " + ", ".join(task.labels) if task.labels else _WANTED[task.answer_type]
    if language == "sql":
        return f"Reply with one code block: a SQLite query that returns {wanted}."
    if language:
        return (
            f"Reply with one code block: a complete {LANGUAGE_NAMES[language]} program that prints {wanted}."
        )
    return f'In the last line of your reply, write "Answer:" and then {wanted}.'
