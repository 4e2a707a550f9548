"""The commonest kind of way, a prompt that is asked in one call, and the prompts that need no teacher."""

import asyncio
import functools
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import dspy
from pydantic import Field, JsonValue

from manyways.core.cells import Cell, Tags
from manyways.core.chat import ChatRequest, Message
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.programs.adapter import ADAPTER, user_turn
from manyways.programs.task.inputs import main_field, prompt_inputs
from manyways.programs.task.reply_schema import answer_schema
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls
from manyways.programs.ways.hints import HintFinder, Hints
from manyways.programs.ways.reading import failed
from manyways.sandbox import runner
from manyways.signatures.answer import (
    DIRECT,
    STATE_CONFIDENCE,
    TERSE,
    AnswerInFormat,
    CodeLanguage,
    FillInPlan,
    answer_format,
    asks_for_json,
)
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.labels import needed_shortlist, unlisted, useful_shortlist
from manyways.signatures.prompt_sets import PAPER, PromptSet

NEAREST_DEMOS = "nearest-demos"
NEAREST = 8
"""How many nearest demos a prompt shows."""
_TAKEN_BY_DSPY = {"demos": "demos_", "lm": "lm_", "signature": "signature_"}
"""`dspy.Predict` reads these keywords as its own, so an input of that name goes by another."""


class OneCall(Way):
    """A way that sends one request, which can be written without sending it."""

    if TYPE_CHECKING:  # each kind declares these itself
        nearest: int = 0
        logprobs: bool = False
        language: CodeLanguage | None = None

    @property
    def learns(self) -> bool:
        return bool(self.nearest or self.shortlist)

    @property
    def fixed_text(self) -> str:
        """What it sends whatever the question, for an estimate of its length."""
        raise NotImplementedError

    async def answer(self, question: Question) -> Cell:
        try:
            hints = await self._hints.find(question)
        except CallFailed as error:  # of a hosted embedder
            return failed(error)
        inputs, config = self._inputs(question), self._config(question, hints)
        cell = await Calls(self, question).answer(self.predictor, inputs, language=self.language, **config)
        return replace(cell, usage=cell.usage + hints.usage) if hints.usage.calls else cell

    def request(self, question: Question) -> ChatRequest:
        """Return the request that `answer` would send, by which its reply can be found in the store."""
        predictor, model, hints = self.predictor, self.roles.model(named=self.model), Hints(self.task)
        if self.learns:
            with ThreadPoolExecutor(1) as thread:  # the caller may be on an event loop
                hints = thread.submit(asyncio.run, self._hints.find(question)).result()
        config = {"max_tokens": self.max_tokens, "reasoning_effort": self.effort}
        config |= self._config(question, hints)
        return ADAPTER.request(model, config, predictor.signature, predictor.demos, self._inputs(question))

    def _inputs(self, question: Question) -> dict[str, str]:
        raise NotImplementedError

    def _config(self, question: Question, hints: Hints) -> dict[str, Any]:
        raise NotImplementedError


class Prompt(OneCall):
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
    nearest: Annotated[int, Field(ge=0)] = 0
    """How many of the labelled rows that are most like the question it shows as demos."""
    nearest_as_turns: bool = False
    """Show them as past turns, which suits a prompt that asks for the answer alone."""

    @property
    def fixed_text(self) -> str:
        return f"{self.instruction}{self.answer_format}{self.plan or ''}{self.demos or ''}"

    @property
    def tags(self) -> Tags:
        return replace(super().tags, runs_code=bool(self.language))

    def build(self) -> None:
        fields = self.task.input_fields, self.task.output_field
        signature = _signature(bool(self.plan), *fields, self.instruction, self.answer_format)
        self.predictor = dspy.Predict(signature)
        self.predictor.demos = [dspy.Example(_renamed(demo)) for demo in self.demos]
        self._first = signature.instructions, [dict(demo) for demo in self.predictor.demos]
        self._hints = HintFinder(
            *(self.task, self.roles, self.training_set),
            demos=self.nearest,
            shortlist=self.shortlist,
            as_json=self.constrained,
        )

    def why_unavailable(self) -> str | None:
        return runner.why_unavailable(self.language) if self.language else None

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

    def _asking(self, question: Question) -> Message:
        return user_turn(self.predictor.signature, self._inputs(question))

    def _config(self, question: Question, hints: Hints) -> dict[str, Any]:
        return {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "sample": self.sample,
            "logprobs": self.logprobs,
            "json_schema": answer_schema(hints.task, question) if self.constrained else None,
            "demo_turns": hints.demo_turns(self._asking if self.nearest_as_turns else None),
            "shortlist_turns": hints.shortlist_turns(),
        }


def prompt_for(task: Task, **fields: Any) -> Prompt:
    """Return a prompt that asks for the task's answer, with a shortlist if its labels are too many."""
    asked = answer_format(task, fields.get("language"), as_json=fields.get("constrained", False))
    return Prompt(answer_format=asked, shortlist=needed_shortlist(task), **fields)


def direct(task: Task, *, constrained: bool = False) -> Prompt:
    """Return the way that answers with no reasoning. `constrained` has effect on options and on JSON."""
    constrained &= bool(task.labels) or task.answer_type in ("choice", "yes_no") or asks_for_json(task)
    return prompt_for(task, name="direct", instruction=f"{task.definition} {DIRECT}", constrained=constrained)


def nearest_demos(task: Task) -> Prompt:
    """Return the way that answers with no reasoning, and is shown the nearest labelled rows."""
    way = with_nearest_demos(task, direct(task, constrained=True))
    return replace(way, name=NEAREST_DEMOS, nearest_as_turns=True)


def with_nearest_demos(task: Task, way: Prompt) -> Prompt:
    """Return a copy of a prompt that shows the nearest labelled rows, and a shortlist if labels are many."""
    size = useful_shortlist(task)
    whole, short = (
        answer_format(each, way.language, as_json=way.constrained) for each in (task, unlisted(task, size))
    )
    if whole in way.answer_format:  # or else it lists the labels in words of its own
        way = replace(way, answer_format=way.answer_format.replace(whole, short), shortlist=size)
    return replace(way, name=f"{way.name} with nearest demos", nearest=NEAREST)


def chain_of_thought(task: Task) -> Prompt:
    """Return the way that reasons step by step."""
    instruction = f"{task.definition} {AnswerInFormat.instructions}"
    return prompt_for(task, name="cot", instruction=instruction)


def terse(task: Task) -> Prompt:
    """Return chain of thought with steps of a few words, which is nearly as good at a third of the tokens."""
    return prompt_for(task, name="terse", instruction=f"{task.definition} {TERSE}")


def planned(task: Task, plan: ReasoningPlan, *, name: str, depth: int, prompts: PromptSet = PAPER) -> Prompt:
    """Return the way that follows a reasoning plan."""
    instruction = f"{task.definition} {prompts.follow_plan.signature.instructions}"
    return prompt_for(task, name=name, instruction=instruction, plan=plan, depth=depth)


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
