"""From a signature to chat messages, and from a reply to the signature's output.

DSPy's own adapters ask for tags that small models get wrong, and then quietly pay for a second call. This
one uses plain text for a text output and JSON for a structured one, and never calls again.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError, create_model

from manyways.core.chat import Message

_MOST_JSON_CHARACTERS = 200_000


def render(
    signature: Any,
    inputs: Mapping[str, Any],
    *,
    standing: Mapping[str, str],
    demos: Sequence[Mapping[str, Any]],
    gold_field: str,
) -> tuple[Message, ...]:
    """Put all that is the same for every question first, so that providers' prefix caches hit.

    `standing` holds the inputs that never change, such as a plan. A demo with a full reply becomes a past
    turn. One with only a gold answer is listed as an example, lest it teach the model to skip its reasoning.
    """
    output, field = _output(signature)
    names = [name for name in signature.input_fields if name not in standing]
    system = [signature.instructions, *(_labelled(name, value) for name, value in standing.items())]
    turns: list[Message] = []
    for demo in demos:
        if demo.get(output):
            turns += [Message("user", _user_text(names, demo)), Message("assistant", str(demo[output]))]
        elif demo.get(gold_field) is not None:
            system.append(f"Example:\n{_user_text(names, demo)}\nIts final answer: {demo[gold_field]}")
    system.append(field.json_schema_extra["desc"])
    return (Message("system", "\n\n".join(system)), *turns, Message("user", _user_text(names, inputs)))


def json_schema(signature: Any) -> dict[str, Any] | None:
    """A strict schema of the output, or None when the output is plain text."""
    name, field = _output(signature)
    if field.annotation is str:
        return None
    schema = _wrapper(name, field.annotation).model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part["additionalProperties"] = False
        part.pop("description", None)
    for limit in field.metadata:
        schema["properties"][name]["minItems"] = limit.min_length
    return schema


def parse(signature: Any, text: str) -> dict[str, Any]:
    """The output field's value, which is None when a structured reply cannot be read."""
    name, field = _output(signature)
    if field.annotation is str:
        return {name: text}
    written = _find_json(without_thinking(text))
    if isinstance(written, dict) and name in written:
        written = written[name]
    # A reply that was cut off ends in a broken item, and the items before it are still good.
    for candidate in (written, _without_last_item(written)):
        try:
            return {name: getattr(_wrapper(name, field.annotation)(**{name: candidate}), name)}
        except ValidationError:
            continue
    return {name: None}


def without_thinking(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def _output(signature: Any) -> tuple[str, Any]:
    ((name, field),) = signature.output_fields.items()
    return name, field


@functools.cache
def _wrapper(name: str, annotation: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {name: (annotation, ...)}
    return create_model("Reply", **fields)


def _user_text(names: Sequence[str], values: Mapping[str, Any]) -> str:
    given = {name: values[name] for name in names if values.get(name) not in (None, "")}
    if len(given) == 1 and (len(names) == 1 or "question" in given):
        return str(*given.values())
    return "\n\n".join(_labelled(name, value) for name, value in given.items())


def _labelled(name: str, value: Any) -> str:
    return f"{name.replace('_', ' ').capitalize()}:\n{value}"


def _find_json(text: str) -> Any:
    import json_repair

    fenced = text.partition("```json")[2].partition("```")[0] or text
    start = re.search(r"[{\[]", fenced)
    if not start:
        return None
    try:
        return json_repair.loads(fenced[start.start() : _MOST_JSON_CHARACTERS])
    except (ValueError, RecursionError):
        return None


def _without_last_item(written: Any) -> Any:
    return written[:-1] if isinstance(written, list) else None
