"""Cross-lingual self-consistent prompting: restate a question in a language, then solve it there."""

import dspy

LANGUAGES = ("English", "German", "Spanish", "French", "Japanese", "Russian", "Chinese")


class Restate(dspy.Signature):
    """Restate what the question gives and what it asks. Keep every number and name. Do not answer it."""

    question: str = dspy.InputField()
    restatement: str = dspy.OutputField()


class SolveRestated(dspy.Signature):
    """Use the restatement to work through the question step by step."""

    question: str = dspy.InputField()
    restatement: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


def write_in(language: str) -> str:
    return f"Write in {language}."
