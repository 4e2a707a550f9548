"""What both of OpenAI's APIs share: a request's messages as a program's inputs, and its answer as text."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError
from pydantic_core import from_json, to_jsonable_python

from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.task.inputs import from_call, main_field, required_fields
from manyways.serve.errors import ApiError, bad_request

ABSTAINED = "The program abstained: it has no answer, or none with enough confidence."
DETAILS = ("answer", "best_guess", "confidence", "field_confidence", "agreement", "votes", "reasoning")
_FORMAT = AliasChoices(AliasPath("response_format", "type"), AliasPath("text", "format", "type"))

Role = Literal["system", "developer", "user", "assistant", "tool", "function"]


class ContentPart(BaseModel):
    type: str
    text: str = Field("", validation_alias=AliasChoices("text", "refusal"))


# Each list stops at its first bad item. An error for every item of a large body would take a gigabyte.
Content = Annotated[list[ContentPart], Field(fail_fast=True)] | str | None


class ClientMessage(BaseModel):
    role: Role
    content: Content = None
    name: str | None = None
    refusal: str | None = None
    tool_calls: Any = None
    function_call: Any = None
    audio: None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        if any(part.type not in ("text", "input_text", "output_text", "refusal") for part in parts):
            raise bad_request("A program reads text only. Remove the images, audio and files.")
        said = self.content if isinstance(self.content, str) else "\n".join(part.text for part in parts)
        calls = self.tool_calls or self.function_call
        return "\n".join(filter(None, (said, self.refusal, calls and as_text(calls))))

    @property
    def speaker(self) -> str:
        return f"{self.role} {self.name}" if self.name else self.role


@dataclass(frozen=True, slots=True)
class Answer:
    """A prediction, and the text that the client gets for it, which is None if the program abstained."""

    model: str
    prediction: Any
    text: str | None

    @property
    def details(self) -> dict[str, Any]:
        found = {name: self.prediction[name] for name in (*DETAILS, "outputs") if name in self.prediction}
        spent = {name: self.prediction.usage[name] for name in ("calls", "cost", "fallbacks", "restated")}
        return {**to_jsonable_python(found), **spent}


class ClientRequest(BaseModel):
    """The parts of a request that a program acts on, and the reply in the form of that request's API.

    The program fixes its own model and sampling, so other options are ignored. An option that would
    change the reply's shape, or that stands for content, is refused instead.
    """

    format_option: ClassVar[str]

    reply_format: str = Field("text", validation_alias=_FORMAT)
    stream: bool | None = None
    tool_choice: Literal["none", "auto"] | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            # Of a union's faults, the deepest is that of the member that was meant.
            fault = max(error.errors(include_input=False), key=lambda each: len(each["loc"]))
        if not fault["loc"]:
            raise ApiError(400, "invalid_json", f"The body must be a JSON object. {fault['msg']}.")
        place = ".".join(str(step) for step in fault["loc"] if "[" not in str(step))  # without union tags
        told = "A program cannot use this. Leave it out" if fault["type"] == "none_required" else fault["msg"]
        raise bad_request(f"{place}: {told}.", place)

    @abstractmethod
    def conversation(self) -> Sequence[ClientMessage]:
        """Return every message, with any instructions first."""

    @abstractmethod
    def whole(self, answer: Answer) -> dict[str, Any]:
        """Return the body of a reply that is not streamed."""

    @abstractmethod
    def events(self, answer: Answer) -> str:
        """Write the whole stream at once, since a vote has no answer until it is over."""

    def inputs(self, task: Task) -> dict[str, Any]:
        """Take the last user message as the question, and all the others as its context."""
        if self.reply_format != "text":
            option = self.format_option
            raise bad_request(f"{option}: The program's own output sets the format. Leave it out.", option)
        messages = list(self.conversation())
        asked = [place for place, message in enumerate(messages) if message.role == "user"]
        if not asked:
            raise bad_request("There is no user message. The last one is the question.")
        inputs = _fields(task, messages.pop(asked[-1]).text)
        own_context = checked(task, inputs).inputs.get("context")
        others = [f"{message.speaker}: {message.text}" for message in messages if message.text]
        given = {name: value for name, value in inputs.items() if value is not None}
        return {**given, "context": "\n\n".join(filter(None, [*others, own_context]))} if others else given


def checked(task: Task, inputs: dict[str, Any]) -> Question:
    """Return the question that these inputs make, or raise a 400."""
    if "choices" not in task.input_fields and not isinstance(inputs.get("choices"), list | None):
        raise bad_request("`choices` must be a list of option texts.")
    try:
        return from_call(task, inputs)
    except InputError as error:
        raise bad_request(error) from None


def as_text(value: Any) -> str:
    """Write text as it is, a date as its ISO text, and anything else as JSON."""
    value = to_jsonable_python(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fields(task: Task, text: str) -> dict[str, Any]:
    needed = required_fields(task) or [main_field(task)]
    named = json_object(text)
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
    return named


def json_object(text: str) -> dict[str, Any]:
    try:
        value = from_json(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
