"""Asking a question in one way, and reading the reply into a cell."""

import asyncio
import dataclasses
import functools
import json
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from string import ascii_uppercase
from typing import Any

import dspy

from manyways.answers import BaseAnswerType, RecordType, answer_type_for, stated_confidence
from manyways.core.cells import Cell
from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.text import clip
from manyways.core.usage import Usage
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.task.inputs import main_field, options_of, prompt_inputs
from manyways.programs.ways.prompt import CodeLanguage, Way
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat, FillInPlan

logger = logging.getLogger(__name__)

_MOST_QUOTED = 1000  # characters of a program's output: the judge reads them, and a loop can print forever
_MOST_ENUM_VALUES = 250  # beyond this, providers limit or refuse a schema
_MOST_READ_AT_ONCE = 300  # characters: so short a reply is read in the time that handing it over would take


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
        self._first_instructions = self.signature.instructions  # the way's, less its indentation
        self.demos = [dspy.Example(demo) for demo in way.demos]

    async def answer(self, way: Way, question: Question) -> Cell:
        """Ask the question in this way, and read the reply. A failed call gives a failed cell."""
        try:
            written = await self.acall(**self._inputs(way, question), config=self._config(way, question))
        except CallFailed as error:
            return failed(error)
        cell = await read(self.task, question, written.model_reply, way.language)
        self.report(written.model_reply, cell, way.name, question)
        return cell

    def request_for(self, way: Way, question: Question) -> ChatRequest:
        return self.request(self._inputs(way, question), self._config(way, question))

    def updated(self, way: Way) -> Way:
        """Return the way with the instruction and demos that an optimizer has since put here."""
        changes: dict[str, Any] = {}
        if self.signature.instructions != self._first_instructions:
            changes["instruction"] = self.signature.instructions
        if [dict(demo) for demo in self.demos] != list(way.demos):
            kept = (*self.task.input_fields, "worked_answer", self.task.output_field)
            changes["demos"] = tuple(
                {name: str(demo[name]) for name in kept if demo.get(name) is not None} for demo in self.demos
            )
        return way.model_copy(update=changes)

    def _inputs(self, way: Way, question: Question) -> dict[str, str]:
        inputs = prompt_inputs(self.task, question)
        if way.language == "sql" and question.grid:
            inputs[main_field(self.task)] += f"\n\n{runner.sql_schema(question.grid)}"
        return inputs

    def _config(self, way: Way, question: Question) -> dict[str, Any]:
        return {
            **vars(way.sampling),
            "sample": way.sample,
            "reasoning_effort": way.effort,
            "logprobs": way.logprobs,
            "json_schema": _schema_of_options(self.task, question) if way.constrained else None,
        }


def failed(error: CallFailed) -> Cell:
    """Return the cell of a call that got no usable reply."""
    logger.warning("A call failed, and casts no vote: %s", error)
    return Cell("failed", None, None, Usage(), str(error), reason=error.reason)


async def read(
    task: Task, question: Question, reply: Reply, language: CodeLanguage | None = None, *, prelude: str = ""
) -> Cell:
    """Read a reply's answer. Slow reading goes to a thread, so that other calls do not wait for it.

    `prelude` is our own code, run ahead of the reply's.
    """
    if reply.truncated:
        return Cell("truncated", None, None, reply.usage, reply.text)
    reading = functools.partial(_read, task, question, reply, language, prelude)
    if language or task.answer_type == "math":
        return await asyncio.to_thread(reading)
    if len(reply.text) > _MOST_READ_AT_ONCE:
        return await asyncio.get_running_loop().run_in_executor(_prose_readers(os.getpid()), reading)
    return reading()


@functools.cache
def _prose_readers(process: int) -> ThreadPoolExecutor:
    """Return threads on which prose never waits behind code or mathematics. A fork needs its own."""
    return ThreadPoolExecutor(2, "reader")


def _read(task: Task, question: Question, reply: Reply, language: CodeLanguage | None, prelude: str) -> Cell:
    text = source = reply.text
    if language and (code := runner.find_code(text, language)):
        outcome = runner.run(prelude + code, language, grid=question.grid)
        source = outcome.value or ""
        text += f"\n\nResult of running the code: {clip(str(outcome.value or outcome.error), _MOST_QUOTED)}"
    tokens = reply.token_logprobs if text == source else None  # what code printed is in none of them

    def cell_of(answer_type: BaseAnswerType, answer: str | None) -> Cell:
        if answer is None or (key := answer_type.key(answer)) is None:
            return Cell("abstained", None, None, Usage())
        span = answer_type.span(text, answer) if tokens else None
        logprob = logprob_of(span, text, tokens) if tokens and span else None
        return Cell("answered", answer, key, Usage(), logprob=logprob, confidence=stated)

    answer_type, stated = answer_type_for(task, question), stated_confidence(reply.text)
    cell = cell_of(answer_type, answer_type.extract(source))
    fields = {}
    if isinstance(answer_type, RecordType) and cell.answer is not None:
        parts = answer_type.split(cell.answer)
        fields = {name: cell_of(each, parts[name]) for name, each in answer_type.fields.items()}
    return dataclasses.replace(cell, usage=reply.usage, text=text, fields=fields)


def logprob_of(span: tuple[int, int], text: str, tokens: Sequence[tuple[str, float]]) -> float | None:
    """Sum the log-probabilities of the tokens that overlap a span. None if they do not spell the text."""
    if "".join(token for token, _ in tokens) != text:
        return None
    total, start = 0.0, 0
    for token, logprob in tokens:
        if start < span[1] and start + len(token) > span[0]:
            total += logprob
        start += len(token)
    return total


def _schema_of_options(task: Task, question: Question) -> dict[str, Any] | None:
    letters = ascii_uppercase[: len(options_of(task, question) or ())]
    options = task.labels or (("yes", "no") if task.answer_type == "yes_no" else letters)
    if not 0 < len(options) <= _MOST_ENUM_VALUES:
        return None
    return {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": list(options)}},
        "required": ["answer"],
        "additionalProperties": False,
    }


@functools.lru_cache(maxsize=256)
def _signature(has_plan: bool, input_fields: tuple[str, ...], instruction: str, ending: str) -> Any:
    signature = (FillInPlan if has_plan else AnswerInFormat).delete("question")
    for name in input_fields:
        signature = signature.append(name, dspy.InputField(), str)
    return signature.with_updated_fields("worked_answer", desc=ending).with_instructions(instruction)
