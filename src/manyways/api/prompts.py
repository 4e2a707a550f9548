"""Reading the prompt that a user runs already: a system prompt, a template, or a chat request."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import BaseModel, Field, ValidationError

from manyways.api.placeholders import find_placeholders, unescaped
from manyways.core.chat import Message
from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.data.readers.text import read_text
from manyways.programs.task.inputs import main_field
from manyways.programs.ways.own_prompt import OWN_PROMPT, OwnPrompt

logger = logging.getLogger(__name__)

PromptSource = str | Path | Sequence[Any] | Mapping[str, Any]
"""A file, the prompt's text, chat messages, or a request that has them."""

_SUFFIXES = (".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2", ".yaml", ".yml")
_ROLES: dict[str, Any] = {"developer": "system", "human": "user", "ai": "assistant"}
_RENAMED = {"input": "messages", "instructions": "system", "stop_sequences": "stop"}
_RENAMED |= dict.fromkeys(("max_completion_tokens", "max_output_tokens"), "max_tokens")
_OPTIONS = {"top_p", "top_k", "seed", "stop", "frequency_penalty", "presence_penalty"}
_OPTIONS |= {"response_format", "verbosity"}
_IGNORED = {"name", "description", "metadata", "user", "store", "stream", "include"}
_IGNORED |= {"_type", "input_variables", "template_format", "validate_template"}  # LangChain's


class _Part(BaseModel):
    type: Literal["text", "input_text", "output_text"]
    text: str


class _Turn(NamedTuple):
    """A message, which may be written as an object or, as in LangChain, as a pair."""

    role: Literal["system", "developer", "user", "human", "assistant", "ai"]
    content: str | list[_Part]


class _Request(BaseModel, extra="allow"):
    """A chat request, or a bare text as `template`. Its other fields are the provider's options."""

    messages: list[_Turn] = []
    template: str = ""
    system: str | list[_Part] = ""
    model: str | None = None
    temperature: float = Field(default=0.0, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning_effort: str | None = None


def prompt_file(source: PromptSource | None) -> Path | None:
    """Return the file that `prompt=` names, or None if it is the prompt itself."""
    if not isinstance(source, str):
        return source if isinstance(source, Path) else None
    is_path = re.fullmatch(r"[!-z~]{1,250}|[^\n{}]{1,250}\.[A-Za-z]\w{0,7}", source)
    return Path(source) if is_path else None


def is_prompt(given: str | Path) -> bool:
    """Tell a prompt's text or file from a method's name, and from a program or rows, which are JSON too."""
    if not prompt_file(given) and re.search(r"[\n{]|.{250}", str(given)):
        return True
    if (path := Path(given)).suffix.lower() == ".json":
        with suppress(InputError):
            loaded = _loaded(path)
            if isinstance(loaded, dict):
                return not loaded.keys().isdisjoint(("messages", "input", "system", "template"))
            return bool(read_prompt(path))
    return path.suffix.lower() in _SUFFIXES


def own_prompt(source: PromptSource, task: Task, *, keep_model: bool = True) -> OwnPrompt:
    """Return a user's prompt as a way, or refuse one that cannot be sent as they send it.

    A text with a placeholder for the question is the user's message. A text with none is the system prompt,
    and the question follows it.
    """
    name, request = str(prompt_file(source) or "The prompt"), read_prompt(source)
    turns = [(role, _text(each)) for role, each in [("system", request.system), *request.messages] if each]
    text = "\n".join([*(content for _, content in turns), request.template])
    if not text.strip():
        raise InputError(f"{name} is empty. Write in it the prompt that you use now.")

    placeholders = find_placeholders(name, text, task)
    is_placed = main_field(task) in placeholders.values()
    turns += [("user" if is_placed else "system", request.template)] * bool(request.template)
    messages = [Message(_ROLES.get(role, role), unescaped(each, placeholders)) for role, each in turns]
    if not is_placed:
        if len(messages) > 1 and messages[-1].role == "user":  # as a playground saves its sample question
            raise InputError(f"{name} ends with a user's message. Write {{question}} where the input goes.")
        placed = {slot.partition(".")[0] for slot in placeholders.values()}
        rest = {f"{{{field}}}": field for field in task.input_fields if field not in placed}
        placeholders |= rest
        messages.append(Message("user", "\n\n".join(rest)))
    if messages[-1].role == "assistant":
        raise InputError(f"{name} ends with the assistant's turn, which cannot be continued. Remove it.")
    if model := request.model if keep_model else None:
        logger.warning("%s names the model %s, so it is sent to that model.", name, model)
    return OwnPrompt(
        name=OWN_PROMPT,
        messages=tuple(messages),
        placeholders=placeholders,
        model=model,
        effort=request.reasoning_effort,
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        options=request.model_dump(mode="json", include=_OPTIONS),
    )


def read_prompt(source: PromptSource) -> _Request:
    """Return a prompt as a chat request, or refuse what is none."""
    path = prompt_file(source)
    name, given = (path, _loaded(path)) if path else ("The prompt", source)
    if not isinstance(given, Mapping):
        given = {"template" if isinstance(given, str) else "messages": given}
    try:
        request = _Request.model_validate(_as_chat_request(given))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{name} is not a chat request ({'.'.join(map(str, fault['loc']))}: {fault['msg']}). Give plain "
            'text, or a list of messages such as {"role": "user", "content": "Route this: {question}"}.'
        ) from None
    if unknown := [key for key in request.model_extra or () if key not in _OPTIONS | _IGNORED]:
        fix = "Remove it" if request.messages or request.template else "Give the prompt's text or messages"
        raise InputError(f"{name} sets `{unknown[0]}`, which manyways cannot send. {fix}.")
    return request


def _loaded(path: Path) -> Any:
    """Return a file's JSON or YAML, or else its text, with any front matter that names a model."""
    text, suffix = read_text(path).replace("\r\n", "\n"), path.suffix.lower()
    try:
        if suffix in (".json", ".yaml", ".yml"):
            return json.loads(text) if suffix == ".json" else yaml.safe_load(text)
        front = re.match(r"---\n((?:\w.*\n(?: .*\n)*)*model:.*\n(?:[\w ].*\n)*)---\n+", text)
        return {**yaml.safe_load(front[1]), "template": text[front.end() :]} if front else text
    except (ValueError, TypeError, yaml.YAMLError) as error:
        cause, form = getattr(error, "problem", None) or error, "JSON" if suffix == ".json" else "YAML"
        raise InputError(f"{path} is not valid {form} ({cause}). Fix it, or save it as plain text.") from None


def _as_chat_request(given: Mapping[str, Any]) -> dict[str, Any]:
    """Translate what other APIs and tools save into OpenAI's chat request. An empty value sets nothing."""
    request = {_RENAMED.get(key, key): value for key, value in given.items() if value not in (None, [], {})}
    for key, value in list(request.items()):
        match key, value:
            case "config" | "modelParameters", dict():  # Dotprompt's and GitHub's
                request |= _as_chat_request(request.pop(key))
            case "reasoning", {"effort": effort}:
                request["reasoning_effort"] = effort
                del request[key]
            case "text", {"format": {"type": kind, **schema}, **others}:
                request["response_format"] = {"type": kind} | ({kind: schema} if schema else {})
                request |= {str(name): each for name, each in others.items()}
                del request[key]
            case "messages", str():
                request["template"] = request.pop(key)
            case "messages", list():  # a saved message may also have an id or a status
                request[key] = [
                    (m.get("role"), m.get("content")) if isinstance(m, dict) else m for m in value
                ]
    return request


def _text(content: str | list[_Part]) -> str:
    return content if isinstance(content, str) else "".join(part.text for part in content)
