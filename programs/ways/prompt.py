"""The commonest kind of way, a prompt that is asked in one call, and the prompts that need no teacher."""

import functools
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import dspy
from pydantic import Field, JsonValue

from manyways.core.cells import Cell, Tags
from manyways.core.chat import ChatRequest
from manyways.core.task import Question, Task
from manyways.programs.adapter import ADAPTER
from manyways.programs.task.inputs import main_field, prompt_inputs
from manyways.programs.task.reply_schema import answer_schema
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls
from manyways.sandbox import runner
from manyways.signatures.answer import (
    DIRECT,
    STATE_CONFIDENCE,
    TERSE,
    AnswerInFormat,
    CodeLanguage,
    FillInPlan,
    answer_format,
)
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.prompt_sets import PAPER, PromptSet

_TAKEN_BY_DSPY = {"demos": "demos_", "lm": "lm_", "signature": "signature_"}
"""`dspy.Predict` reads these keywords as its own, so an input of that name goes by another."""


class Prompt(Way):
    """One call with a fixed prompt. It holds its whole text, so a later release sends the same request."""

    kind: ClassVar[str] = "prompt"

    instruction: str
    answer_format: str
    """How to hand in the answer. It stands apart, so an optimizer that rewrites the instruction keeps it."""
    plan: ReasoningPlan | None = None
    demos: tuple[dict[str, JsonValue], ...] = ()
    category: str | None = None
    """The category of its reasoning format."""
    language: CodeLanguage | None = None
    """Set when the answer comes from running the reply's code."""
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.0
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    sample: int = 0
    logprobs: bool = False
    """Ask for log-probabilities, which give `Cell.logprob`."""
    constrained: bool = False
    """Hold the reply to the answer's form by a JSON schema, where the provider takes one."""

    @property
    def tags(self) -> Tags:
        return replace(super().tags, runs_code=bool(self.language))

    def build(self) -> None:
        fields = self.task.input_fields, self.task.output_field
        signature = _signature(bool(self.plan), *fields, self.instruction, self.answer_format)
        self.predictor = dspy.Predict(signature)
        self.predictor.demos = [dspy.Example(_renamed(demo)) for demo in self.demos]
        self._first = signature.instructions, [dict(demo) for demo in self.predictor.demos]

    def why_unavailable(self) -> str | None:
        return runner.why_unavailable(self.language) if self.language else None

    async def answer(self, question: Question) -> Cell:
        inputs, config = self._inputs(question), self._config(question)
        return await Calls(self, question).answer(self.predictor, inputs, language=self.language, **config)

    def request(self, question: Question) -> ChatRequest:
        """Return the request that `answer` would send, by which its reply can be found in the store."""
        predictor, model = self.predictor, self.roles.model(named=self.model)
        config = {"max_tokens": self.max_tokens, "reasoning_effort": self.effort, **self._config(question)}
        return ADAPTER.request(model, config, predictor.signature, predictor.demos, self._inputs(question))

    def changes(self) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        instruction, demos = self.predictor.signature.instructions, list(map(dict, self.predictor.demos))
        if instruction != self._first[0]:
            changes["instruction"] = instruction
        if demos != self._first[1]:
            names = (*self.task.input_fields, "worked_answer", self.task.output_field)
            keys = {name: _TAKEN_BY_DSPY.get(name, name) for name in names}
            changes["demos"] = tuple(
                {name: str(demo[key]) for name, key in keys.items() if demo.get(key) is not None}
                for demo in demos
            )
        return changes

    def _inputs(self, question: Question) -> dict[str, str]:
        inputs = prompt_inputs(self.task, question)
        if self.language == "sql" and question.grid:
            inputs[main_field(self.task)] += f"\n\n{runner.sql_schema(question.grid)}"
        if self.plan:
            inputs["reasoning_plan"] = json.dumps(self.plan, ensure_ascii=False)
        return _renamed(inputs)

    def _config(self, question: Question) -> dict[str, Any]:
        return {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "sample": self.sample,
            "logprobs": self.logprobs,
            "json_schema": answer_schema(self.task, question) if self.constrained else None,
        }


def direct(task: Task, *, constrained: bool = False) -> Prompt:
    """Return the way that answers with no reasoning. `constrained` has effect where there are options."""
    constrained &= bool(task.labels) or task.answer_type in ("choice", "yes_no")
    return Prompt(
        name="direct",
        instruction=f"{task.definition} {DIRECT}",
        answer_format=answer_format(task, as_json=constrained),
        constrained=constrained,
    )


def chain_of_thought(task: Task) -> Prompt:
    """Return the way that reasons step by step."""
    instruction = f"{task.definition} {AnswerInFormat.instructions}"
    return Prompt(name="cot", instruction=instruction, answer_format=answer_format(task))


def terse(task: Task) -> Prompt:
    """Return chain of thought with steps of a few words, which is nearly as good at a third of the tokens."""
    return Prompt(name="terse", instruction=f"{task.definition} {TERSE}", answer_format=answer_format(task))


def planned(task: Task, plan: ReasoningPlan, *, name: str, depth: int, prompts: PromptSet = PAPER) -> Prompt:
    """Return the way that follows a reasoning plan."""
    instruction = f"{task.definition} {prompts.follow_plan.signature.instructions}"
    return Prompt(
        name=name, instruction=instruction, answer_format=answer_format(task), plan=plan, depth=depth
    )


def stating_confidence(way: Prompt) -> Prompt:
    """Return a copy of a prompt that also states its chance of being right, for `Cell.confidence`."""
    name, asked = f"{way.name} with confidence", f"{way.answer_format} {STATE_CONFIDENCE}"
    return replace(way, name=name, answer_format=asked, sample_of=None, constrained=False)


def _renamed(values: Mapping[str, Any]) -> dict[str, Any]:
    return {_TAKEN_BY_DSPY.get(name, name): value for name, value in values.items()}


@functools.lru_cache(maxsize=256)
def _signature(has_plan: bool, inputs: tuple[str, ...], output: str, instruction: str, closing: str) -> Any:
    signature = (FillInPlan if has_plan else AnswerInFormat).delete("question")
    for name in inputs:
        signature = signature.append(_TAKEN_BY_DSPY.get(name, name), dspy.InputField(title=name), str)
    gold_field = _TAKEN_BY_DSPY.get(output, output)
    signature = signature.with_updated_fields("worked_answer", desc=closing, gold_field=gold_field)
    return signature.with_instructions(instruction)
