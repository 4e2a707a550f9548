"""The prompt that a user runs already, as a way. Its messages are sent as they were written."""

import re
from dataclasses import field
from typing import Annotated, Any, ClassVar

import dspy
from pydantic import Field, JsonValue

from manyways.core.chat import Message
from manyways.core.task import Question
from manyways.programs.task.inputs import option_lines, prompt_inputs
from manyways.programs.ways.hints import HintFinder, Hints
from manyways.programs.ways.prompt import OneCall

OWN_PROMPT = "your prompt"
CHOICES = "choices"
"""The input that holds a question's options, where the prompt has a place for them."""


class OwnPrompt(OneCall):
    """Your own prompt, sent as you wrote it."""

    kind: ClassVar[str] = "own-prompt"
    language = None

    messages: tuple[Message, ...]
    placeholders: dict[str, str]
    """Each placeholder as it is written, with its input. A part of one is `context.COLUMN` or `choices.0`."""
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.0
    options: dict[str, JsonValue] = field(default_factory=dict)
    """The request's other options, such as `response_format`."""
    logprobs: bool = False
    nearest: Annotated[int, Field(ge=0)] = 0
    """How many labelled rows a variant of it shows before the question."""

    @property
    def fixed_text(self) -> str:
        return "".join(message.content for message in self.messages)

    @property
    def is_own(self) -> bool:
        return not self.nearest

    def build(self) -> None:
        self.predictor = dspy.Predict("question -> reply")
        self._hints = HintFinder(self.task, self.roles, self.training_set, demos=self.nearest)
        self._pattern = re.compile("|".join(map(re.escape, sorted(self.placeholders, reverse=True))))

    def changes(self) -> dict[str, Any]:
        return {}  # its predictor only carries the call, so an optimizer has nothing to tune

    def _inputs(self, question: Question) -> dict[str, str]:
        return {"question": question.text}

    def _config(self, question: Question, hints: Hints) -> dict[str, Any]:
        values = self._values(question)
        filled = [
            Message(each.role, self._pattern.sub(lambda at: values[self.placeholders[at[0]]], each.content))
            for each in self.messages
        ]
        fixed = next(n for n, each in enumerate(self.messages) if self._pattern.search(each.content))
        return {
            **self.options,
            "messages": filled,
            "fixed_messages": fixed,
            "temperature": self.temperature,
            "logprobs": self.logprobs,
            "demo_turns": hints.demo_turns(),
        }

    def _values(self, question: Question) -> dict[str, str]:
        """Return the text for each input that a placeholder may name."""
        task, values = self.task, dict.fromkeys(self.placeholders.values(), "")
        if any(slot.partition(".")[0] == CHOICES for slot in values):
            values |= {f"{CHOICES}.{place}": text for place, text in enumerate(question.choices)}
            values[CHOICES], question = "\n".join(option_lines(question)), Question(question.inputs)
        values |= prompt_inputs(task, question)
        columns = task.columns.inputs.get("context", ()) if task.columns else ()
        if len(columns) > 1:
            values |= _context_by_column(values["context"], columns)
        return values


def _context_by_column(context: str, columns: tuple[str, ...]) -> dict[str, str]:
    """Split a context into the columns that it was joined from. Any other text counts as the first's."""
    parts = [rf"(?:(?:\A|\n\n){re.escape(column.rpartition('.')[2])}: (.*?))?" for column in columns]
    found = re.fullmatch("".join(parts), context, re.DOTALL)
    texts = found.groups("") if found else (context, *[""] * (len(columns) - 1))
    return {f"context.{column}": text for column, text in zip(columns, texts, strict=True)}
