"""Format-Adapter, section 3.1: format generation."""

from typing import Any

import dspy
from pydantic import AliasChoices, BaseModel, Field, model_validator

from manyways.signatures.answer import CodeLanguage, language_called
from manyways.signatures.fields import Named, as_named


class Format(Named):
    """A reasoning format, such as "French" or "Set notation"."""

    language: CodeLanguage | None
    """The language in which the solver's code is run for its answer. None for a format that is not code."""

    @model_validator(mode="before")
    @classmethod
    def _with_known_language(cls, written: Any) -> Any:
        """Read a language that cannot be run as None. Where the key is missing, a bare name is one too."""
        if not isinstance(written := as_named(written), dict):
            return written
        return {**written, "language": language_called(str(written.get("language", written.get("name"))))}


class FormatCategory(BaseModel):
    category: str = Field(validation_alias=AliasChoices("category", "name"))
    formats: list[Format]


class GenerateFormats(dspy.Signature):
    """A solver can reason about one question in many formats, and it makes different mistakes in each.
    Suggest at least as many formats for the task as are wanted, in several categories of several formats.

    A category is one thing that can vary: the natural language (Chinese, French), the programming language
    (Python, JavaScript), the notation, the layout, the level of explanation, the approach, the way numbers or
    options are represented, or any other that you see in this task. Suggest a programming language only if
    the answer can be computed.

    A format is a style of reasoning, never a solution. It must suit any question of the task, and leave the
    right answer what it is. The example only shows the kind of question, so mention none of its subjects,
    names or numbers. Give each format a short name of its own, and say in a sentence how to reason in it."""

    # The task comes last, because a teacher that reads an example last tends to solve it.
    example_question: str = dspy.InputField()
    formats_not_to_repeat: str = dspy.InputField()
    formats_wanted: int = dspy.InputField()
    task: str = dspy.InputField(title="Task to suggest general formats for, which suit any of its questions")
    categories: list[FormatCategory] = dspy.OutputField(
        desc='Reply in JSON: "categories" is a list of objects, each with a "category" and its "formats", '
        'and each format has a "name", a "description" and a "language". That is "python", "sql", '
        '"javascript", "r", "cpp" or "java" if the solver is to write code that is run, and else null.'
    )
