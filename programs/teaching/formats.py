"""Turning a described format into a way, and weeding out what a weak teacher writes."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from manyways.core.task import Task
from manyways.programs.teaching.wording import Shown, stems
from manyways.programs.way import CodeLanguage, Way
from manyways.sandbox import runner
from manyways.signatures import library
from manyways.signatures.answer import ending
from manyways.signatures.generate_formats import FORMATS_OF_ANOTHER_TASK

logger = logging.getLogger(__name__)

_LANGUAGES: dict[CodeLanguage, str] = {
    "javascript": r"(?i)\b(javascript|node\.?js)\b",
    "java": r"(?i)\bjava\b",
    "cpp": r"(?i)\b(c\+\+|cpp\b)",
    "sql": r"(?i)\bsql(ite)?\b",
    "r": r"(?<![\w&-])R(?![\w&-])",
    "python": r"(?i)\b(python|pandas|sympy|program[- ]of[- ]thoughts?)\b|^(code|program)$",
}
_ECHOES = {"name", "description", "category", "format", "formats", "string", "task", "example", "question"}
_ECHOES |= {"english"}  # no format at all, since the instruction is in English
_ECHOES |= {name.casefold() for formats in FORMATS_OF_ANOTHER_TASK.values() for name in formats}
_NO_INSTRUCTION = re.compile(r"```|^\s*(#|//|def |\{)|Reasoning format:")
_RESERVED = re.compile(r"(?i)(cot|direct|plan \d.*|.* sample \d+|.* on \S+)")


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    description: str = ""
    category: str | None = None

    @classmethod
    def from_line(cls, line: str) -> "Format":
        name, _, description = line.partition(": ")
        return cls(name.strip(), description.strip())

    def __str__(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name

    @property
    def language(self) -> CodeLanguage | None:
        return next((code for code, pattern in _LANGUAGES.items() if re.search(pattern, self.name)), None)

    def as_way(self, task: Task, instruction: str) -> Way:
        return Way(
            name=f"{self.name} (format)" if _RESERVED.fullmatch(self.name) else self.name,
            kind="format",
            instruction=instruction,
            ending=ending(task, self.language),
            category=self.category,
            language=self.language,
        )


def library_ways(task: Task) -> list[Way]:
    return [
        Format(entry.name, category=entry.category).as_way(task, f"{task.definition} {entry.instruction}")
        for entry in library.FORMATS
        if task.answer_type in entry.suits
    ]


def runnable(formats: Iterable[Format]) -> list[Format]:
    """Leave out, with a notice, each code format that has no sandbox here."""
    kept = []
    for format_ in formats:
        if format_.language and (reason := runner.why_unavailable(format_.language)):
            logger.warning("The format %r is left out. %s", format_.name, reason)
        else:
            kept.append(format_)
    return kept


def is_sound(format_: Format, shown: Shown) -> bool:
    """False for an echo of our prompt, and for a "format" that is about the example question."""
    name = format_.name.casefold()
    if len(name) > 60 or not any(map(str.isalpha, name)) or name.rstrip(" 0123456789") in _ECHOES:
        return False
    return len(format_.description) <= 400 and not shown.is_subject_of(str(format_))


def keeps_task(rewritten: str, definition: str, format_: Format) -> bool:
    """Whether a rewrite is still an instruction, for this task and in this format."""
    if len(rewritten) > 2 * len(f"{definition}{format_}") + 200 or _NO_INSTRUCTION.search(rewritten):
        return False
    kept, task = stems(rewritten), stems(definition)
    names_format = format_.name.casefold() in rewritten.casefold() or bool(
        kept & (stems(str(format_)) - task)
    )
    return names_format and len(kept & task) >= len(task) / 2
