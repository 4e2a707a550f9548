"""From a reply to a cell: run its code if it has any, read its answer, and key it for the vote."""

import asyncio

from manyways.answers import canonical, extract
from manyways.core.cells import Cell
from manyways.core.chat import Reply
from manyways.core.clipping import clip
from manyways.core.task import Question, Task
from manyways.programs.questions import options_of
from manyways.programs.way import CodeLanguage
from manyways.sandbox import runner

_MOST_QUOTED = 1000  # characters of output, since the judge reads them and a loop can print without end


async def read(
    task: Task, question: Question, reply: Reply, language: CodeLanguage | None = None, *, prelude: str = ""
) -> Cell:
    """`prelude` is our own code, run ahead of the reply's."""
    if reply.truncated:
        return Cell("truncated", None, None, reply.usage, reply.text)
    if language or task.answer_type == "math":  # these may take seconds, and other calls must not wait
        return await asyncio.to_thread(_read, task, question, reply, language, prelude)
    return _read(task, question, reply, language, prelude)


def _read(task: Task, question: Question, reply: Reply, language: CodeLanguage | None, prelude: str) -> Cell:
    text = source = reply.text
    if language and (code := runner.find_code(text, language)):
        outcome = runner.run(prelude + code, language, grid=question.grid)
        source = outcome.value or ""
        text += f"\n\nResult of running the code: {clip(str(outcome.value or outcome.error), _MOST_QUOTED)}"
    options = options_of(task, question)
    answer = extract(source, task.answer_type, options, question=question.text)
    key = None if answer is None else canonical(answer, task.answer_type, options)
    if key is None:
        return Cell("abstained", None, None, reply.usage, text)
    return Cell("answered", answer, key, reply.usage, text)
