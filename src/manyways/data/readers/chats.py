"""Read lists of chat messages: the last user turn is the question, and the assistant's reply its answer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from manyways.core.thoughts import without_thoughts
from manyways.data.readers.values import clean_text, decoded

_ROLES = dict.fromkeys(("user", "human", "prompter", "customer"), "user")
_ROLES |= dict.fromkeys(("assistant", "gpt", "ai", "model", "bot", "chatgpt", "agent"), "assistant")
_ROLES |= dict.fromkeys(("system", "developer"), "system") | dict.fromkeys(("tool", "function"), "tool")
_SPEAKER_KEYS = ("role", "from", "speaker", "author", "type")
_CONTENT_KEYS = ("content", "value", "text", "parts", "message", "utterance")


class ChatTurn(NamedTuple):
    """One message: who speaks, and its text or list of parts."""

    role: str
    content: Any


class Conversation(NamedTuple):
    """A chat, split into the parts of an example."""

    context: str
    """The system message and the earlier turns."""
    question: str
    answer: str


def turns(value: Any) -> list[ChatTurn] | None:
    """Return the messages in a value, under the keys of any common export, or None if it is not a chat."""
    value = decoded(value)
    if not isinstance(value, (list, dict)) or not value:
        return None
    found = []
    for message in value if isinstance(value, list) else [value]:
        if not isinstance(message, Mapping):
            return None
        message = {**message, **message["data"]} if isinstance(message.get("data"), Mapping) else message
        role = _ROLES.get(str(_first(message, _SPEAKER_KEYS)).lower())
        if role is None:
            return None
        found.append(ChatTurn(role, _first(message, _CONTENT_KEYS)))
    return found


def conversation(chat: list[ChatTurn]) -> Conversation:
    """Split a chat at its last user turn, or its system message if it has none.

    Raises ValueError if a message holds anything but text.
    """
    asking = "user" if any(turn.role == "user" for turn in chat) else "system"
    last = max((n for n, turn in enumerate(chat) if turn.role == asking), default=-1)
    before = chat[: max(last, 0)]
    labelled = (f"{turn.role}: {_text(turn.content)}" for turn in before)
    context = (
        _text(before[0].content) if [turn.role for turn in before] == ["system"] else "\n".join(labelled)
    )
    replies = [turn.content for turn in chat[last + 1 :] if turn.role == "assistant"]
    question = _text(chat[last].content) if last >= 0 else ""
    return Conversation(
        context, question, without_thoughts(_text(replies[-1]), leading_only=True) if replies else ""
    )


def _first(message: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((message[key] for key in keys if key in message), None)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if not isinstance(content, Mapping):
        return clean_text(content)
    if "text" not in content:
        kind = content.get("type") or next(iter(content), "empty")
        raise ValueError(f"a message has a part of the kind {kind!r}, and only text is read. Remove it.")
    return clean_text(content["text"])
