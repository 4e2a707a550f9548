"""A reasoning format: the code that it runs, the tasks that it suits, and the way that asks in it."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from manyways.core.task import Question, Task
from manyways.programs.ways.prompt import CodeLanguage, Way
from manyways.sandbox import runner
from manyways.signatures import library
from manyways.signatures.answer import ending

logger = logging.getLogger(__name__)

_LANGUAGES: dict[CodeLanguage, str] = {
    "javascript": r"(?i)\b(javascript|node\.?js)\b",
    "java": r"(?i)\bjava\b",
    "cpp": r"(?i)\b(c\+\+|cpp\b)",
    "sql": r"(?i)\bsql(ite)?\b",
    "r": r"(?<![\w&-])R(?![\w&-])",
    "python": r"(?i)\b(python|pandas|sympy|program[- ]of[- ]thoughts?)\b|^(code|program)$",
}
_NAMES_OF_OTHER_WAYS = re.compile(r"(?i)(cot|direct|terse|plan \d.*|.* sample \d+|.* on \S+)")


@dataclass(frozen=True, slots=True)
class ReasoningFormat:
    """A way to write reasoning, such as "French" or "Python" (Format-Adapter, section 3.1)."""

    name: str
    description: str = ""
    category: str | None = None
    built_in: bool = False
    """Whether it is from the library, whose descriptions are instructions already."""

    @classmethod
    def from_line(cls, line: str) -> "ReasoningFormat":
        """Read "name" or "name: description"."""
        name, _, description = line.partition(": ")
        return cls(name.strip(), description.strip())

    def __str__(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def language(self) -> CodeLanguage | None:
        """The language in which the reply's code is run, if the format names one."""
        return next((code for code, pattern in _LANGUAGES.items() if re.search(pattern, self.name)), None)

    def as_way(self, task: Task, instruction: str, demos: Sequence[Mapping[str, Any]] = ()) -> Way:
        return Way(
            name=f"{self.name} (format)" if _NAMES_OF_OTHER_WAYS.fullmatch(self.name) else self.name,
            kind="format",
            instruction=instruction,
            ending=ending(task, self.language),
            category=self.category,
            language=self.language,
            demos=tuple(map(dict, demos)),
        )


def suits(format_: ReasoningFormat, task: Task, example: Question) -> bool:
    """Return False for code where nothing is computed: labels, records, and free text with no table."""
    is_code = format_.language or re.search(r"(?i)\b(programming|code)\b", format_.category or "")
    is_judged = task.labels or task.fields or (task.answer_type == "text" and not example.grid)
    return not (is_code and is_judged)


def library_formats(task: Task, example: Question) -> list[ReasoningFormat]:
    """Return the built-in formats that suit the task and can run here."""
    formats = (
        ReasoningFormat(entry.name, entry.instruction, entry.category, built_in=True)
        for entry in library.FORMATS
        if task.answer_type in entry.suits
    )
    return [each for each in formats if suits(each, task, example) and not _why_not_runnable(each)]


def runnable(formats: Iterable[ReasoningFormat]) -> list[ReasoningFormat]:
    """Leave out, with a notice, each code format that has no sandbox here."""
    kept = []
    for format_ in formats:
        if reason := _why_not_runnable(format_):
            logger.warning("The format %r is left out. %s", format_.name, reason)
        else:
            kept.append(format_)
    return kept


def _why_not_runnable(format_: ReasoningFormat) -> str | None:
    return runner.why_unavailable(format_.language) if format_.language else None
