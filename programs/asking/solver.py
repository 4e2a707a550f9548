"""Asking a question in one way, and reading the reply into a cell."""

import asyncio
import functools
import json
import logging
from typing import Any

import dspy

from manyways.answers import canonical, extract
from manyways.core.cells import Cell
from manyways.core.chat import ChatRequest, Reply
from manyways.core.clipping import clip
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.asking.questions import main_field, options_of, prompt_inputs
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step, reply_of
from manyways.programs.way import CodeLanguage, Way
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat, FollowPlan

logger = logging.getLogger(__name__)


class Solver(Step):
    """The predictor behind a way, and behind every repeat sample of it."""

    def __init__(self, task: Task, way: Way, roles: Roles) -> None:
        super().__init__(
            _signature(way.plan is not None, task.input_fields, way.instruction, way.ending),
            roles,
            named=way.model,
            standing={"reasoning_plan": json.dumps(way.plan, ensure_ascii=False)} if way.plan else None,
            gold_field=task.output_field,
        )
        self.task = task
        self.demos = [dspy.Example(**demo) for demo in way.demos]

    async def answer(self, way: Way, question: Question) -> Cell:
        try:
            prediction = await self.acall(**self._inputs(way, question), config=_config(way))
        except CallFailed as error:
            logger.warning("A call failed, and counts as neither right nor wrong: %s", error)
            return Cell("failed", None, None, Usage(), str(error))
        return await read(self.task, question, reply_of(prediction), way.language)

    def request_for(self, way: Way, question: Question) -> ChatRequest:
        return self.request(self._inputs(way, question), _config(way))

    def updated(self, way: Way) -> Way:
        """The way with the instruction and demos that an optimizer has since put here."""
        kept = (*self.task.input_fields, "worked_answer", self.task.output_field)
        demos = tuple(
            {name: str(demo[name]) for name in kept if demo.get(name) is not None} for demo in self.demos
        )
        return way.model_copy(update={"instruction": self.signature.instructions, "demos": demos})

    def _inputs(self, way: Way, question: Question) -> dict[str, str]:
        inputs = prompt_inputs(self.task, question)
        if way.language == "sql" and question.grid:
            inputs[main_field(self.task)] += f"\n\n{runner.sql_schema(question.grid)}"
        return inputs


def _config(way: Way) -> dict[str, Any]:
    return {**vars(way.sampling), "sample": way.sample}


@functools.lru_cache(maxsize=256)
def _signature(has_plan: bool, input_fields: tuple[str, ...], instruction: str, ending: str) -> Any:
    signature = (FollowPlan if has_plan else AnswerInFormat).delete("question")
    for name in input_fields:
        signature = signature.append(name, dspy.InputField(), str)
    return signature.with_updated_fields("worked_answer", desc=ending).with_instructions(instruction)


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
