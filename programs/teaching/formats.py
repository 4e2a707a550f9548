"""A reasoning format: the code that it runs, the tasks that it suits, and the way that asks in it."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from manyways.core.task import ANSWER_TYPES, AnswerType, Question, Task
from manyways.programs.ways.prompt import Prompt, prompt_for
from manyways.sandbox import runner
from manyways.signatures.answer import CodeLanguage, language_called

logger = logging.getLogger(__name__)

_NAMES_OF_OTHER_WAYS = re.compile(r"(?i)(cot|direct|terse|plan \d.*|.* sample \d+|.* on \S+)")


@dataclass(frozen=True, slots=True)
class ReasoningFormat:
    """A way to write reasoning, such as "French" or "Python" (Format-Adapter, section 3.1)."""

    name: str
    description: str = ""
    category: str | None = None
    language: CodeLanguage | None = None
    """The language in which the reply's code is run, if the format is code."""
    built_in: bool = False
    """Whether it is from the library, whose descriptions are instructions already."""
    answer_types: tuple[AnswerType, ...] = ANSWER_TYPES

    @classmethod
    def named(cls, line: str, category: str | None = None) -> Self:
        """Read "name" or "name: description". It is code if it is named after a language."""
        name, _, description = line.partition(": ")
        return cls(name.strip(), description.strip(), category, language_called(name))

    def __str__(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name

    @property
    def key(self) -> str:
        return self.name.casefold()

    def suits(self, task: Task, example: Question) -> bool:
        """Return whether it suits the task. Code does not where nothing is computed, as for labels."""
        is_code = self.language or re.search(r"(?i)\b(programming|code)\b", self.category or "")
        is_judged = task.labels or task.fields or (task.answer_type == "text" and not example.grid)
        return task.answer_type in self.answer_types and not (is_code and is_judged)

    def why_unavailable(self) -> str | None:
        return runner.why_unavailable(self.language) if self.language else None

    def as_way(self, task: Task, instruction: str) -> Prompt:
        name = f"{self.name} (format)" if _NAMES_OF_OTHER_WAYS.fullmatch(self.name) else self.name
        return prompt_for(
            task,
            name=name,
            format=name,
            instruction=instruction,
            category=self.category,
            language=self.language,
        )


def runnable(formats: Iterable[ReasoningFormat]) -> list[ReasoningFormat]:
    """Leave out, with a notice, each code format that has no sandbox here."""
    kept = []
    for format_ in formats:
        if reason := format_.why_unavailable():
            logger.warning("The format %r is left out. %s", format_.name, reason)
        else:
            kept.append(format_)
    return kept
