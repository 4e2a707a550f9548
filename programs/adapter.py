"""Our DSPy adapter: from a signature to chat messages, and from a reply to the signature's outputs."""

import dataclasses
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_origin

import dspy
from pydantic import BaseModel, TypeAdapter, ValidationError, create_model
from pydantic_core import to_json

from manyways.core.chat import ChatRequest, Message
from manyways.core.errors import InputError
from manyways.core.thoughts import without_thoughts
from manyways.models.engine import Model

_MOST_JSON_CHARACTERS = 200_000
_FENCED_JSON = re.compile(r"\A(?=\{|\[\s*+[{\"])|```\w*\s*+(?=[{\[])")
_REQUEST_FIELDS = {f.name for f in dataclasses.fields(ChatRequest)} - {"messages", "varying", "options"}

Demos = Sequence[Mapping[str, Any]]


class PlainAdapter(dspy.Adapter):
    """Asks for plain text where a signature has one text output, and for JSON otherwise.

    DSPy's own adapters ask for tags that small models get wrong, and then pay for a second call. This one
    never calls again: an output that cannot be read is None. `programs.lm.predict` runs a predictor under it.
    """

    async def acall(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Demos, inputs: dict[str, Any]
    ) -> list[dict[str, Any]]:
        config = {"demo_turns": lm.demo_turns, **lm_kwargs}
        reply = await lm.complete(self.request(lm.resolved, config, signature, demos, inputs))
        return [self.parse(signature, reply.text)]

    def request(
        self, model: Model, config: Mapping[str, Any], signature: Any, demos: Demos, inputs: Mapping[str, Any]
    ) -> ChatRequest:
        """Return the request for one call, with every option of the predictor's `config`.

        Some options are ours. `embedded_max_tokens` applies only to an embedded model, which is slow and
        rambles. Other models keep their own limit, since they may think before a short reply. `demo_turns`
        and `shortlist_turns` are messages for this question alone, which go just before it. `messages` take
        the place of the signature's own, and the first `fixed_messages` of them never change.
        """
        options = {"json_schema": json_schema(signature), **config}
        if (rollout_id := options.pop("rollout_id", None)) is not None:
            options["sample"] = options.get("sample", 0) + rollout_id
        if (limit := options.pop("embedded_max_tokens", None)) and model.embedded:
            options["max_tokens"] = limit
        if options.pop("n", 1) != 1:
            raise InputError(
                "A way gives one reply, so its predictor takes no `n`. Use the setting `samples`."
            )
        *fixed, question = options.pop("messages", None) or self.format(signature, demos, inputs)
        filled = len(fixed) - options.pop("fixed_messages", len(fixed))
        varying = (*options.pop("demo_turns", ()), *options.pop("shortlist_turns", ()), question)
        options = {name: value for name, value in options.items() if value is not None}
        own = {name: options.pop(name) for name in _REQUEST_FIELDS & options.keys()}
        return ChatRequest((*fixed, *varying), **own, varying=filled + len(varying), options=options)

    def format(self, signature: Any, demos: Demos, inputs: Mapping[str, Any]) -> tuple[Message, ...]:
        """Write a call's messages, with all that never changes first, so that providers' prefix caches hit.

        A demo with a full reply becomes a past turn. One with only a gold answer is listed as an example,
        because as a turn it would teach the model to skip its reasoning.
        """
        system, fields = [signature.instructions], _varying_fields(signature)
        system += [_labelled(name, inputs[name]) for name in signature.input_fields if name not in fields]
        system += [f"{name}: {text}" for name, field in fields.items() if (text := description_of(field))]
        turns: list[Message] = []
        for demo in demos:
            if reply := _demo_reply(signature, demo):
                turns += [Message("user", _user_text(fields, demo)), Message("assistant", reply)]
            elif (gold := demo.get(_gold_field(signature))) is not None:
                system.append(f"Example:\n{_user_text(fields, demo)}\nIts final answer: {gold}")
        system.append(_how_to_reply(signature))
        opening = Message("system", "\n\n".join(filter(None, system)))
        return (opening, *turns, user_turn(signature, inputs))

    def parse(self, signature: Any, text: str) -> dict[str, Any]:
        """Return each output's value, which is None where the reply cannot be read."""
        outputs = signature.output_fields
        if _is_text(signature):
            return dict.fromkeys(outputs, text)
        text = without_thoughts(text).strip()
        is_object = len(outputs) > 1 or any(
            get_origin(field.annotation) is dict for field in outputs.values()
        )
        written = _find_json(text, r"(?=\{)" if is_object else r"(?=[{\[])")
        if len(outputs) == 1:  # a lone output may come bare, and one with free keys is asked for so
            ((name, field),) = outputs.items()
            if get_origin(field.annotation) is dict:
                written = {name: {name: written} if isinstance(written, list) and written else written}
            elif not (isinstance(written, dict) and name in written):
                written = {name: text if written is None else written}
        values = written if isinstance(written, dict) else {}
        return {name: _validated(field.annotation, values.get(name)) for name, field in outputs.items()}


ADAPTER = PlainAdapter()


def user_turn(signature: Any, inputs: Mapping[str, Any]) -> Message:
    """Return the message that asks a question. Unlike the adapter's methods, this is never traced."""
    return Message("user", _user_text(_varying_fields(signature), inputs))


def _varying_fields(signature: Any) -> dict[str, Any]:
    return {name: f for name, f in signature.input_fields.items() if not f.json_schema_extra.get("fixed")}


def json_schema(signature: Any) -> dict[str, Any] | None:
    """Return a strict schema of the outputs. None for plain text, and for an object with free keys."""
    if _is_text(signature):
        return None
    schema = _reply_model(signature).model_json_schema()
    for part in _objects_in(schema):
        if "properties" not in part:
            return None
        part |= {"additionalProperties": False, "required": list(part["properties"])}
    for part in (schema, *schema.get("$defs", {}).values()):
        part.pop("description", None)
    for name, field in signature.output_fields.items():
        for limit in field.metadata:
            if get_origin(field.annotation) is list and hasattr(limit, "min_length"):
                schema["properties"][name]["minItems"] = limit.min_length
    return schema


def description_of(field: Any) -> str:
    """Return what a DSPy or pydantic field says of itself, without DSPy's placeholder."""
    text: str = (field.json_schema_extra or {}).get("desc") or field.description or ""
    return "" if re.fullmatch(r"\$\{\w+\}", text) else text


def as_text(value: Any) -> str:
    """Return an input as a model sees it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _gold_field(signature: Any) -> str:
    """Return the key under which a demo holds its bare gold answer, which a way's output field names."""
    first = next(iter(signature.output_fields.values()))
    return str(first.json_schema_extra.get("gold_field", "answer"))


def _is_text(signature: Any) -> bool:
    return [field.annotation for field in signature.output_fields.values()] == [str]


def _how_to_reply(signature: Any) -> str:
    """Return a lone output's own description if it is enough, else a request for the outputs as JSON."""
    (_, field), *others = signature.output_fields.items()
    if not others and (_is_text(signature) or "JSON" in description_of(field)):
        return description_of(field)
    if not others and get_origin(field.annotation) is dict:
        return f"Reply with one JSON object. {description_of(field)}".strip()
    notes = [f"{name}: {text}" for name, f in signature.output_fields.items() if (text := description_of(f))]
    schema = json.dumps(_reply_model(signature).model_json_schema(), ensure_ascii=False)
    return "\n".join([f"Reply with one JSON object that fits this schema: {schema}", *notes])


def _demo_reply(signature: Any, demo: Mapping[str, Any]) -> str:
    outputs = {name: demo.get(name) for name in signature.output_fields}
    if None in outputs.values():
        return ""
    first, *others = outputs.values()
    return first if isinstance(first, str) and not others else to_json(outputs, fallback=str).decode()


@functools.lru_cache(maxsize=256)
def _reply_model(signature: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (field.annotation, ...) for name, field in signature.output_fields.items()
    }
    return create_model("Reply", **fields)


def _objects_in(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict) and schema.get("type") == "object":
        yield schema
    if isinstance(schema, dict | list):
        for inner in list(schema.values() if isinstance(schema, dict) else schema):
            yield from _objects_in(inner)


def _user_text(fields: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    given = {name: as_text(values[name]) for name in fields if values.get(name) not in (None, "")}
    if len(given) == 1 and (len(fields) == 1 or "question" in given):
        return str(*given.values())
    return "\n\n".join(_labelled(fields[name].title or name, text) for name, text in given.items())


def _labelled(name: str, text: str) -> str:
    return f"{name.replace('_', ' ').capitalize()}:\n{text}"


def _find_json(text: str, opening: str) -> Any:
    """Return the first JSON value, a fenced one before any other. It is repaired only if it is broken."""
    found = _FENCED_JSON.search(text) or re.search(opening, text)
    if not found:
        return None
    text = text[found.end() :][:_MOST_JSON_CHARACTERS]
    try:
        try:
            value = json.JSONDecoder().raw_decode(text)[0]
        except json.JSONDecodeError:
            import json_repair

            value = json_repair.loads(text.partition("```")[0])
        # An escape may spell half a character, which could be neither sent nor saved.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _validated(annotation: Any, value: Any) -> Any:
    # A list that was cut off ends in a broken item, and the items before it are still good.
    attempts = [value, value[:-1]] if isinstance(value, list) else [value]
    if annotation is str and value is not None:
        return as_text(value)
    for attempt in attempts:
        try:
            return TypeAdapter(annotation).validate_python(attempt)
        except ValidationError:
            continue
    return None
