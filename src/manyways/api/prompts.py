"""Reading the prompt that a user runs already: a system prompt, a template, or a chat request."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Formatter
from typing import Any, Literal

import yaml
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from manyways.core.chat import Message
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task
from manyways.data import names
from manyways.data.readers.text import read_text
from manyways.programs.task.inputs import main_field
from manyways.programs.ways.own_prompt import CHOICES, OWN_PROMPT, OwnPrompt

logger = logging.getLogger(__name__)

PromptSource = str | Path | Sequence[Mapping[str, Any]] | Mapping[str, Any]
"""A file, the prompt's text, chat messages, or a request that has `messages`."""

_NAME = r"([^\W\d][\w. -]{0,60}?)"
_STYLES = (
    re.compile(rf"\{{\{{\s*{_NAME}\s*\}}\}}"),
    re.compile(rf"\$\{{{_NAME}\}}"),
    _PYTHON := re.compile(rf"(?<![{{$])\{{{_NAME}\}}"),
)
"""How templates write a placeholder: {{ text }}, ${text} or {text}."""
_LOGIC = re.compile(r"\{%-?\s*\w|\{\{\s*#|\{\{\s*[\w.]+ \|")
_LATEX = re.compile(r"\\[a-zA-Z]+(?:\{\w*\})+")


class _Part(BaseModel):
    type: Literal["text", "input_text", "output_text"]
    text: str


class _Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part]

    def message(self) -> Message:
        text = self.content if isinstance(self.content, str) else "".join(part.text for part in self.content)
        return Message("system" if self.role == "developer" else self.role, text)


class _Request(BaseModel):
    """The parts of a chat request that a way can send."""

    model_config = ConfigDict(extra="forbid")

    messages: list[_Turn] = Field(min_length=1)
    is_text: bool = False
    """Whether it was a bare text, whose role depends on its placeholders."""
    system: str | None = None
    model: str | None = None
    temperature: float = Field(default=0.0, ge=0, le=2)
    max_tokens: int | None = Field(
        default=None, ge=1, validation_alias=AliasChoices("max_tokens", "max_completion_tokens")
    )
    reasoning_effort: str | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    response_format: dict[str, JsonValue] | None = None


_OWN_FIELDS = {"messages", "is_text", "system", "model", "temperature", "max_tokens", "reasoning_effort"}


def prompt_file(source: PromptSource | None) -> Path | None:
    """Return the file that `prompt=` names, or None if it is the prompt itself."""
    if not isinstance(source, str):
        return source if isinstance(source, Path) else None
    is_path = re.fullmatch(r"[^\s{}]+|[^\n{}]+\.[A-Za-z]\w{0,7}", source)
    return Path(source) if is_path else None


def own_prompt(source: PromptSource, task: Task) -> OwnPrompt:
    """Return a user's prompt as a way, or refuse one that cannot be sent as they send it.

    A text with a placeholder for the question is the user's message. A text with none is the system prompt,
    and the question follows it.
    """
    name, request = str(prompt_file(source) or "The prompt"), read_prompt(source)
    messages = [Message("system", request.system)] if request.system else []
    messages += [turn.message() for turn in request.messages]
    if not any(message.content.strip() for message in messages):
        raise InputError(f"{name} is empty. Write in it the prompt that you use now.")

    placeholders = _placeholders(name, "\n".join(message.content for message in messages), task)
    messages = _unescaped(messages, placeholders)
    if main_field(task) not in placeholders.values():
        placed = {slot.partition(".")[0] for slot in placeholders.values()}
        rest = {f"{{{field}}}": field for field in task.input_fields if field not in placed}
        placeholders |= rest
        messages.append(Message("user", "\n\n".join(rest)))
    elif request.is_text:
        messages = [Message("user", messages[0].content)]
    if messages[-1].role == "assistant":
        raise InputError(f"{name} ends with the assistant's turn, which cannot be continued. Remove it.")
    if request.model:
        logger.warning("%s names the model %s, so it is sent to that model.", name, request.model)
    return OwnPrompt(
        name=OWN_PROMPT,
        messages=tuple(messages),
        placeholders=placeholders,
        model=request.model,
        effort=request.reasoning_effort,
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        options=request.model_dump(exclude=_OWN_FIELDS, exclude_none=True),
    )


def _loaded(path: Path) -> Any:
    """Return a file's text or, if its suffix says so, its JSON or YAML."""
    text, suffix = read_text(path).replace("\r\n", "\n"), path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml"):
        return text
    try:
        return json.loads(text) if suffix == ".json" else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError) as error:
        cause = getattr(error, "problem", None) or error
        raise InputError(
            f"{path} is not valid {suffix[1:].upper()} ({cause}). Fix it, or name it .txt."
        ) from None


def read_prompt(source: PromptSource) -> _Request:
    """Return a prompt as a chat request, or refuse what is none."""
    path = prompt_file(source)
    name, given = (path, _loaded(path)) if path else ("The prompt", source)
    if isinstance(given, str):
        return _Request(messages=[_Turn(role="system", content=given)], is_text=True)
    try:
        return _Request.model_validate(given if isinstance(given, Mapping) else {"messages": given})
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{name} sets `{place}`, which manyways cannot send. Remove it.") from None
        raise InputError(
            f"{name} is not a chat request ({place}: {fault['msg']}). Give plain text, or a list of "
            'messages such as {"role": "user", "content": "Route this: {question}"}.'
        ) from None


def _placeholders(name: str, text: str, task: Task) -> dict[str, str]:
    """Return each placeholder with its input. Braces of any other style than the prompt's own are text."""
    if _LOGIC.search(text):
        raise InputError(f"{name} has a template's loop, condition or filter. Save it as it is really sent.")
    used = [style for style in _STYLES if any(_input_named(each, task) for each in style.findall(text))][:1]
    found = {at[0]: at[1] for style in used or _STYLES for at in style.finditer(text)}
    slots = {written: slot for written, each in found.items() if (slot := _input_named(each, task))}
    others = {written: each for written, each in found.items() if written not in slots}
    unknown = {written: each for written, each in others.items() if _is_variable(written, each, text, task)}
    is_question = [names.rank(each, names.QUESTION) is not None for each in set(unknown.values())]
    if is_question == [True] and main_field(task) not in slots.values():  # such as {input} or {ticket}
        return slots | dict.fromkeys(unknown, main_field(task))
    if unknown:
        inputs = task.columns.inputs.values() if task.columns else [task.input_fields]
        known = ", ".join(f"{{{column}}}" for columns in inputs for column in columns)
        raise InputError(
            f"{name} has the placeholder {next(iter(unknown))}, and the examples give only {known}. Rename "
            f"it, write its value in its place, or name its column with {option('context_column')}."
        )
    return slots


def _is_variable(written: str, name: str, text: str, task: Task) -> bool:
    """Tell a variable from braces that show the answer's form: around words, an output's name, or LaTeX."""
    outputs = [
        "label",
        *(each.name for each in task.outputs),
        *(task.columns.answers if task.columns else ()),
    ]
    is_output = names.plain(name) in map(names.plain, outputs)
    return not is_output and " " not in name and written in _LATEX.sub("", text)


def _input_named(name: str, task: Task) -> str | None:
    """Return the input that a placeholder names, by its column's name or its own."""
    slots = {field: field for field in task.input_fields}
    for field, columns in (task.columns.inputs if task.columns else {}).items():
        for column in columns:
            slot = field if len(columns) == 1 else f"{field}.{column}"
            slots |= {column: slot, column.rpartition(".")[2]: slot}
    if task.answer_type == "choice":
        listed = task.columns.choices if task.columns and len(task.columns.choices) == 1 else ()
        slots = dict.fromkeys((CHOICES, "options", *listed), CHOICES) | slots
    return slots.get(name) or {names.plain(key): slot for key, slot in slots.items()}.get(names.plain(name))


def _unescaped(messages: Sequence[Message], placeholders: Mapping[str, str]) -> list[Message]:
    """Undo the doubled braces of each message that is a Python format string, as `str.format` would."""

    def unescaped(text: str) -> str:
        with suppress(ValueError):
            parts = [
                (literal, "" if name is None else f"{{{name}}}")
                for literal, name, _, _ in Formatter().parse(text)
            ]
            if all(written in ("", *placeholders) for _, written in parts):
                return "".join(literal + written for literal, written in parts)
        return text

    is_python = bool(placeholders) and all(map(_PYTHON.fullmatch, placeholders))
    return [Message(each.role, unescaped(each.content) if is_python else each.content) for each in messages]
