"""FlexTaF-Vote: answer from a table in five formats, and weigh them equally."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from manyways.core.cells import Cell
from manyways.core.errors import InputError
from manyways.core.task import Grid, Question
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls, answering
from manyways.sandbox import runner
from manyways.signatures.answer import CodeLanguage
from manyways.signatures.baselines.flextaf import ComputeOnTable, QueryTable, ReadTable

TableFormatName = Literal["Markdown", "dicts", "lists", "DataFrame", "database"]

_ROW = r"[ \t]*\|.*\|[ \t\r]*"
_MARKDOWN = re.compile(rf"^{_ROW}\n[ \t]*\|[ \t:]*-[-:| \t\r]*(?:\n{_ROW}$)+", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class QuestionTable:
    """The table that a question is about, which can be written in each format."""

    grid: Grid
    markdown: str
    """The table as it stands in the question."""

    @classmethod
    def of(cls, question: Question) -> "QuestionTable":
        """Return the question's own grid, else the first Markdown table in its text."""
        if question.grid:
            return cls(question.grid, question.inputs["context"])
        for text in question.inputs.values():
            if found := _MARKDOWN.search(text):
                header, _, *rows = map(_cells, found[0].split("\n"))
                even = tuple((row + ("",) * len(header))[: len(header)] for row in rows)
                return cls(Grid(header, even), found[0])
        raise InputError(
            f"flextaf answers questions about a table, and {question.text[:60]!r} has none. Give each "
            'question a context that is a Markdown table, or an object with "header" and "rows", or leave '
            "flextaf out."
        )

    def as_markdown(self) -> str:
        return self.markdown

    def as_dicts(self) -> str:
        names = self._names()
        return f"table = {_listed([dict(zip(names, row, strict=True)) for row in self.grid.rows])}"

    def as_lists(self) -> str:
        return f"table = {_listed([list(row) for row in (self.grid.header, *self.grid.rows)])}"

    def as_frame(self) -> str:
        rows = _listed([list(row) for row in self.grid.rows])
        return f"import pandas as pd\ndf = pd.DataFrame(columns={self._names()!r}, data={rows})"

    def as_database(self) -> str:
        return "\n".join([runner.sql_schema(self.grid), *(f"-- {row!r}" for row in self.grid.rows)])

    def _names(self) -> list[str]:
        """Return the header with no name twice, since a repeated key would hide a column."""
        names: list[str] = []
        for title in self.grid.header:
            name, copies = title, 1
            while name in names:
                copies += 1
                name = f"{title}_{copies}"
            names.append(name)
        return names


def _cells(line: str) -> tuple[str, ...]:
    return tuple(cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1])


def _listed(rows: list[list[str]] | list[dict[str, str]]) -> str:
    """Write rows by `repr`, so that whatever a cell holds stays a string when the code runs."""
    return "[\n" + "".join(f"{row!r},\n" for row in rows) + "]"


@dataclass(frozen=True, slots=True)
class TableFormat:
    """One way to show a table, and the step that answers from it."""

    write: Callable[[QuestionTable], str]
    signature: Any
    language: CodeLanguage | None = None


FORMATS: dict[TableFormatName, TableFormat] = {
    "Markdown": TableFormat(QuestionTable.as_markdown, ReadTable),
    "dicts": TableFormat(QuestionTable.as_dicts, ComputeOnTable, "python"),
    "lists": TableFormat(QuestionTable.as_lists, ComputeOnTable, "python"),
    "DataFrame": TableFormat(QuestionTable.as_frame, ComputeOnTable, "python"),
    "database": TableFormat(QuestionTable.as_database, QueryTable, "sql"),
}


class FlexTaF(Way):
    """Answers with the question's table in one format. The method is a vote of five of these."""

    kind: ClassVar[str] = "flextaf"

    table_format: TableFormatName

    def build(self) -> None:
        shown = FORMATS[self.table_format]
        self.solve = answering(shown.signature, self.task, language=shown.language, temperature=0.0)

    def why_unavailable(self) -> str | None:
        if self.table_format == "DataFrame" and not runner.full_python():
            return "Running pandas needs bubblewrap."
        language = FORMATS[self.table_format].language
        return language and runner.why_unavailable(language)

    def check_question(self, question: Question) -> None:
        QuestionTable.of(question)

    async def answer(self, question: Question) -> Cell:
        table, shown = QuestionTable.of(question), FORMATS[self.table_format]
        written = shown.write(table)
        return await Calls(self, replace(question, grid=table.grid)).answer(
            self.solve,
            {"question": whole_text(self.task, question).replace(table.markdown, written, 1)},
            language=shown.language,
            prelude=f"{written}\n" if shown.language == "python" else "",
        )
