"""Translates between OpenAI's chat completions and a program's inputs and predictions."""

import json
import time
import uuid
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import dspy
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json, to_jsonable_python

from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.programs.task.inputs import from_call, main_field, required_fields
from manyways.serve.errors import ApiError, bad_request

_DETAILS = ("answer", "best_guess", "confidence", "field_confidence", "agreement", "votes", "reasoning")
_ABSTAINED = "The program abstained: it has no answer, or none with enough confidence."


class ContentPart(BaseModel):
    type: str
    text: str = ""


# Each list stops at its first bad item. An error for every item of a large body would take a gigabyte.
class ClientMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[list[ContentPart], Field(fail_fast=True)] | str | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if any(part.type not in ("text", "refusal") for part in self.content):
            raise bad_request("A program reads text only. Remove the images, audio and files.")
        return "\n".join(part.text for part in self.content)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: Literal["text"]


class CompletionRequest(BaseModel):
    """The parts of a request that a program acts on.

    The program fixes its own model and sampling, so other options are ignored. An option that would
    change the reply's shape is refused instead.
    """

    messages: Annotated[list[ClientMessage], Field(fail_fast=True)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
        if not fault["loc"]:
            raise ApiError(400, "invalid_json", f"The body must be a JSON object. {fault['msg']}.")
        place = ".".join(str(step) for step in fault["loc"] if "[" not in str(step))  # without union tags
        raise bad_request(f"{place}: {fault['msg']}.", place)

    @property
    def streams_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)

    def inputs(self, task: Task) -> dict[str, Any]:
        """Take the last user message as the question, and the messages before it as its context."""
        asked = [place for place, message in enumerate(self.messages) if message.role == "user"]
        if not asked:
            raise bad_request("There is no user message. The last one is the question.")
        inputs = _fields(task, self.messages[asked[-1]].text)
        try:
            question = from_call(task, inputs)
        except InputError as error:
            raise bad_request(error) from None
        earlier = [
            f"{message.role}: {message.text}" for message in self.messages[: asked[-1]] if message.text
        ]
        context = "\n\n".join(filter(None, [*earlier, question.inputs.get("context")]))
        given = {name: value for name, value in inputs.items() if value is not None}
        return {**given, "context": context} if context else given


def _fields(task: Task, text: str) -> dict[str, Any]:
    needed = required_fields(task) or [main_field(task)]
    named = _json_object(text)
    # A question may itself be JSON, so an object counts only if its keys are the program's inputs.
    if len(needed) == 1 and not (
        named and set(required_fields(task)) <= named.keys() <= {*task.input_fields, "context", "choices"}
    ):
        return {needed[0]: text}
    if not named:
        raise bad_request(
            f"This program has several inputs. Send the last user message as a JSON object with the keys "
            f"{', '.join(needed)}."
        )
    if "choices" not in needed and not isinstance(named.get("choices"), list | None):
        raise bad_request("`choices` must be a list of option texts.")
    return named


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = from_json(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True, slots=True)
class CompletionResponse:
    """A prediction as a chat completion, whole or as server-sent events."""

    model: str
    prediction: dspy.Prediction

    def whole(self) -> str:
        choice = {"index": 0, "message": self._message(), "logprobs": None, "finish_reason": "stop"}
        body = {"choices": [choice], "usage": self._usage(), "manyways": self._details()}
        return json.dumps(self._heading("chat.completion") | body)

    def events(self, *, with_usage: bool) -> str:
        """Write the whole stream at once, since a vote has no answer until it is over."""
        heading = self._heading("chat.completion.chunk") | ({"usage": None} if with_usage else {})
        # The details go in the chunk with the content, because proxies rebuild chunks that have none.
        chunks: list[dict[str, Any]] = [
            {"choices": [_delta(self._message(), None)], "manyways": self._details()},
            {"choices": [_delta({}, "stop")]},
        ]
        if with_usage:
            chunks.append({"choices": [], "usage": self._usage()})
        lines = [*(json.dumps(heading | chunk) for chunk in chunks), "[DONE]"]
        return "".join(f"data: {line}\n\n" for line in lines)

    def _heading(self, kind: str) -> dict[str, Any]:
        name = f"chatcmpl-{uuid.uuid4().hex}"
        return {"id": name, "object": kind, "created": int(time.time()), "model": self.model}

    def _message(self) -> dict[str, Any]:
        answer = to_jsonable_python(self.prediction.answer)  # a date becomes its ISO text
        if answer is None:
            return {"role": "assistant", "content": "", "refusal": _ABSTAINED}
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        return {"role": "assistant", "content": text, "refusal": None}

    def _usage(self) -> dict[str, int]:
        usage = self.prediction.usage
        return {
            "prompt_tokens": usage["prompt_tokens"],
            "completion_tokens": usage["completion_tokens"],
            "total_tokens": usage["tokens"],
        }

    def _details(self) -> dict[str, Any]:
        found = to_jsonable_python(
            {name: self.prediction[name] for name in _DETAILS if name in self.prediction}
        )
        spent = {name: self.prediction.usage[name] for name in ("calls", "cost", "fallbacks", "restated")}
        return {**found, **spent}


def _delta(delta: dict[str, Any], finish_reason: str | None) -> dict[str, Any]:
    return {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
