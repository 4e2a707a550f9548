"""The model calls that a way makes for one question, and what they cost together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import dspy

from manyways.core.cells import Cell
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.core.usage import Usage
from manyways.programs.lm.predict import Predicted, predict
from manyways.programs.ways.base import Way
from manyways.programs.ways.hints import HintFinder
from manyways.programs.ways.reading import Guess, failed, read
from manyways.programs.ways.restating import restated
from manyways.signatures.answer import CodeLanguage, answer_format

_DEMOS_MAY_CAUSE = ("too_long", "filtered", "rejected")
"""After such a failure a prompt is sent again without its demos, so they never cost a question its answer."""


class Calls:
    """Makes one question's calls on a way's model, and adds up their cost.

    A way that makes several calls must return its cell through `result`, `chosen` or `no_answer`, which
    charge it for all of them.
    """

    failure: Cell
    """The cell of the latest call that failed."""

    def __init__(self, way: Way, question: Question) -> None:
        self._way, self._question = way, question
        self._usage = Usage()

    async def text(self, predictor: dspy.Predict, inputs: Mapping[str, str], **config: Any) -> str | None:
        """Return the text of a call that gives no answer, such as a plan. None if the call failed."""
        done = await self._send(predictor, inputs, config)
        return done and without_thoughts(done.reply.text).strip()

    async def answer(
        self,
        predictor: dspy.Predict,
        inputs: Mapping[str, str],
        *,
        language: CodeLanguage | None = None,
        prelude: str = "",
        **config: Any,
    ) -> Cell:
        """Return the cell of a call that gives an answer. `prelude` is run ahead of the reply's code."""
        way, question = self._way, self._question
        if way.shortlist and "shortlist_turns" not in config:
            finder = HintFinder(way.task, way.roles, way.training_set, shortlist=way.shortlist)
            try:
                config["shortlist_turns"] = (await finder.find(question)).shortlist_turns()
            except CallFailed as error:  # of a hosted embedder
                self.failure = failed(error)
                return self.failure
        if not (done := await self._send(predictor, inputs, {"max_tokens": way.max_tokens, **config})):
            return self.failure
        cell = await read(way.task, question, done.reply, language, prelude=prelude)
        if isinstance(cell, Guess):
            cell, asked = await restated(
                cell,
                way.task,
                question,
                way.roles,
                model=way.model,
                lm=predictor.lm,
                stored=done.reply.stored,
            )
            cell = replace(cell, usage=done.reply.usage + asked, reply_usage=done.reply.usage)
            self._usage += asked
        if cell.status == "failed":
            self.failure = cell
            return cell
        # The engine stops a job whose replies mostly give no answer.
        way.roles.engine.note_answer(
            done.model, done.reply, readable=cell.key is not None, way=way.name, question=question.text
        )
        return cell

    def result(self, cell: Cell) -> Cell:
        """Return the cell that a way of several calls ends with, charged for all of them."""
        return replace(cell, usage=self._usage, reply_usage=None)

    def chosen(self, cell: Cell, candidates: Sequence[Cell]) -> Cell:
        """Return the result for one of several candidates, with the share that agree as its confidence."""
        replied = [each.key for each in candidates if each.status != "failed"]
        return replace(self.result(cell), confidence=replied.count(cell.key) / len(replied))

    def no_answer(self, candidates: Sequence[Cell]) -> Cell:
        """Return the result where no candidate has an answer. It is a failure if any call failed."""
        return self.result(max(candidates, key=lambda cell: cell.status == "failed"))

    async def _send(
        self, predictor: dspy.Predict, inputs: Mapping[str, Any], config: Mapping[str, Any]
    ) -> Predicted | None:
        way = self._way
        given = {k: v for k, v in {"reasoning_effort": way.effort, **config}.items() if v is not None}
        try:
            done = await predict(predictor, inputs, way.roles, model=way.model, **given)
        except CallFailed as error:
            # Only a `Prompt` gives `demo_turns`. The demos of other ways are part of their method.
            has_demos = "demo_turns" in given and (given.pop("demo_turns") or predictor.demos)
            if has_demos and error.reason in _DEMOS_MAY_CAUSE:
                return await self._send(predictor, {**inputs, "demos": ()}, given)
            self.failure = failed(error)
            return None
        self._usage += done.reply.usage
        return done


def instruction(task: Task, *parts: str) -> str:
    """Join the task's definition and a method's own instructions, on one line."""
    return " ".join([task.definition, *(word for part in parts for word in part.split())])


def answering(
    signature: Any, task: Task, *more: str, language: CodeLanguage | None = None, **config: Any
) -> dspy.Predict:
    """Return a predictor whose answer is handed in as a prompt's is, so that all methods are read alike.

    The signature's one output must be the text `worked_answer`.
    """
    shaped = signature.with_updated_fields("worked_answer", desc=answer_format(task, language))
    return dspy.Predict(shaped.with_instructions(instruction(task, signature.instructions, *more)), **config)
