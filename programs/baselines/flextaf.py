"""FlexTaF-Vote: answer from a table in five formats, and weigh them equally."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.task import Grid, Question, Task
from manyways.programs.baselines.calls import QuestionCalls, answering
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.policies.base import Decision
from manyways.programs.reasoner import Reasoner
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.prompt import CodeLanguage, WayOptions
from manyways.sandbox import runner
from manyways.signatures.baselines.one_call import ComputeOnTable, QueryTable, ReadTable

logger = logging.getLogger(__name__)

_ROW = r"[ \t]*\|.*\|[ \t\r]*"
_MARKDOWN = re.compile(rf"^{_ROW}\n[ \t]*\|[ \t:]*-[-:| \t\r]*(?:\n{_ROW}$)+", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class QuestionTable:
    """The table that a question is about, which can be written in each format."""

    grid: Grid
    markdown: str
    """The table as it stands in the question."""

    @classmethod
    def of(cls, question: Question) -> "QuestionTable | None":
        """Return the question's own grid, else the first Markdown table in its text."""
        if question.grid:
            return cls(question.grid, question.inputs["context"])
        for text in question.inputs.values():
            if found := _MARKDOWN.search(text):
                header, _, *rows = map(_cells, found[0].split("\n"))
                even = tuple((row + ("",) * len(header))[: len(header)] for row in rows)
                return cls(Grid(header, even), found[0])
        return None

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

    name: str
    write: Callable[[QuestionTable], str]
    signature: Any
    language: CodeLanguage | None = None
    needs_pandas: bool = False


FORMATS = (
    TableFormat("Markdown", QuestionTable.as_markdown, ReadTable),
    TableFormat("dicts", QuestionTable.as_dicts, ComputeOnTable, "python"),
    TableFormat("lists", QuestionTable.as_lists, ComputeOnTable, "python"),
    TableFormat("DataFrame", QuestionTable.as_frame, ComputeOnTable, "python", needs_pandas=True),
    TableFormat("database", QuestionTable.as_database, QueryTable, "sql"),
)


class FlexTaF(Reasoner):
    """Answers with the question's table in each format, and takes the most frequent answer."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        self.formats = runnable_formats()
        self.solvers = [
            answering(each.signature, task, roles, language=each.language, max_tokens=options.max_tokens)
            for each in self.formats
        ]

    async def solve(self, question: Question) -> Decision:
        table = _table(question)
        calls = QuestionCalls(self.task, replace(question, grid=table.grid))

        async def in_one_format(format_: TableFormat, solver: Step) -> Cell:
            written = format_.write(table)
            return await calls.answer(
                solver,
                question=whole_text(self.task, question).replace(table.markdown, written, 1),
                language=format_.language,
                prelude=f"{written}\n" if format_.language == "python" else "",
            )

        cells = await gather(map(in_one_format, self.formats, self.solvers))
        return calls.vote(
            {each.name: cell for each, cell in zip(self.formats, cells, strict=True)}, batches=1
        )


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> FlexTaF:
    check(questions)
    return FlexTaF(task, roles, options)


def check(questions: Sequence[Question]) -> None:
    for question in questions:
        _table(question)


def _table(question: Question) -> QuestionTable:
    if table := QuestionTable.of(question):
        return table
    raise InputError(
        f"flextaf answers questions about a table, and {question.text[:60]!r} has none. Give each question "
        'a context that is a Markdown table, or an object with "header" and "rows", or leave flextaf out.'
    )


def runnable_formats() -> list[TableFormat]:
    kept = []
    for each in FORMATS:
        if (each.language and not runner.available(each.language)) or (
            each.needs_pandas and not runner.full_python()
        ):
            logger.warning("The table format %r is left out: running its code needs bubblewrap.", each.name)
        else:
            kept.append(each)
    return kept
