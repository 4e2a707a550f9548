"""From a chat completion request to a program's inputs."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.programs.asking.questions import from_call, required_fields
from manyways.serve.errors import ApiError, bad_request


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] | str | None = None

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


class Chat(BaseModel):
    """The program fixes its own model and sampling, so other options are ignored.

    An option that would change the reply's shape is refused instead.
    """

    messages: list[Message]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = None

    @classmethod
    def parse(cls, body: bytes) -> "Chat":
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            fault = error.errors()[0]
        if not fault["loc"]:
            raise ApiError(400, "invalid_json", f"The body must be a JSON object. {fault['msg']}.")
        place = ".".join(str(step) for step in fault["loc"] if "[" not in str(step))  # less unions' labels
        raise bad_request(f"{place}: {fault['msg']}.", place)

    @property
    def streams_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)

    def inputs(self, task: Task) -> dict[str, Any]:
        """The last user message is the question, and the messages before it are its context."""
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
    needed = required_fields(task)
    named = _json_object(text)
    # A question may itself be JSON, so an object counts only if its keys are the program's inputs.
    if len(needed) == 1 and not (needed[0] in named and named.keys() <= {*needed, "context", "choices"}):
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
