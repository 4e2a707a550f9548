"""FlexTaF-Vote: answer from a table in five formats, and weigh them equally."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.questions import whole_text
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step
from manyways.programs.baselines.calls import Calls, answering
from manyways.programs.baselines.tables import Table
from manyways.programs.policies.base import Decision
from manyways.programs.way import CodeLanguage, WayOptions
from manyways.sandbox import runner
from manyways.signatures.flextaf import ComputeOnTable, QueryTable, ReadTable

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TableFormat:
    name: str
    write: Callable[[Table], str]
    signature: Any
    language: CodeLanguage | None = None
    size: int = 2
    """Room for the table in this format, as a multiple of the question's size, for the forecast."""
    needs_pandas: bool = False


FORMATS = (
    TableFormat("Markdown", Table.as_markdown, ReadTable, size=1),
    TableFormat("dicts", Table.as_dicts, ComputeOnTable, "python", size=4),
    TableFormat("lists", Table.as_lists, ComputeOnTable, "python"),
    TableFormat("DataFrame", Table.as_frame, ComputeOnTable, "python", needs_pandas=True),
    TableFormat("database", Table.as_database, QueryTable, "sql"),
)


class FlexibleTables(Reasoner):
    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        self.formats = runnable_forms()
        self.solvers = [
            answering(each.signature, task, roles, language=each.language, max_tokens=options.max_tokens)
            for each in self.formats
        ]

    async def solve(self, question: Question) -> Decision:
        table = _table(question)
        calls = Calls(self.task, replace(question, grid=table.grid))

        async def in_one_format(format_: TableFormat, solver: Step) -> Cell:
            written = format_.write(table)
            return await calls.answer(
                solver,
                question=whole_text(self.task, question).replace(table.markdown, written, 1),
                language=format_.language,
                prelude=f"{written}\n" if format_.language == "python" else "",
            )

        cells = await gather(map(in_one_format, self.formats, self.solvers))
        return calls.vote({each.name: cell for each, cell in zip(self.formats, cells, strict=True)}, waves=1)


async def build(
    task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]
) -> FlexibleTables:
    check(questions)
    return FlexibleTables(task, roles, options)


def check(questions: Sequence[Question]) -> None:
    for question in questions:
        _table(question)


def _table(question: Question) -> Table:
    if table := Table.of(question):
        return table
    raise InputError(
        f"flextaf answers questions about a table, and {question.text[:60]!r} has none. Give each question "
        'a context that is a Markdown table, or an object with "header" and "rows", or leave flextaf out.'
    )


def runnable_forms() -> list[TableFormat]:
    kept = []
    for each in FORMATS:
        if (each.language and not runner.available(each.language)) or (
            each.needs_pandas and not runner.full_python()
        ):
            logger.warning("The table format %r is left out: running its code needs bubblewrap.", each.name)
        else:
            kept.append(each)
    return kept
