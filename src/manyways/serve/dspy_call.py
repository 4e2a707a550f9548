"""Reads a `dspy.Predict`'s inputs out of its adapter's prompt, and writes outputs as that adapter reads them.

When an adapter cannot parse a reply, it asks again in JSON, which would pay for a second vote. So a call that
has no answer of the declared types gets an error, which DSPy neither retries nor caches.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import dspy
from dspy.adapters.chat_adapter import FieldInfoWithName
from pydantic import TypeAdapter
from pydantic_core import from_json, to_jsonable_python

from manyways.core.task import Task
from manyways.programs.mix import value_at
from manyways.programs.task.inputs import main_field, required_fields
from manyways.programs.task.outputs import output_names
from manyways.serve.conversation import ABSTAINED, DETAILS, ClientMessage, as_text, json_object
from manyways.serve.errors import ApiError, bad_request

_REMINDERS = {
    "xml": "\n\nOutput format (replace placeholders):\n",
    "chat": "\n\nRespond with the corresponding output fields, starting with the field ",
    "json": "\n\nRespond with a JSON object in the following order of fields: ",
}
"""How each adapter goes on after the last input."""
_COMPLETED = "[[ ## completed ## ]]"
_FIELD = re.compile(r"^\d+\. `(\w+)` \((.*?)\):(?= |$)", re.MULTILINE)
_PASSAGE = re.compile(r"(?:\[\d+\] )?(?:«««\n    (.*?)\n»»»|«([^«»\n]*)»)", re.DOTALL)
_MOST_FIELDS = 256  # each takes a pass over the prompt
_CHECKED = {kind.__name__: TypeAdapter[Any](kind) for kind in (int, float, bool, list, dict)}


@dataclass(frozen=True, slots=True)
class DspyCall:
    """One call of a client's predictor, without its instructions and demos: the program has its own."""

    task: Task
    adapter: str
    inputs: dict[str, Any]
    types: Mapping[str, str]
    """The type of each output that the client declares, as DSPy writes it."""
    answer_name: str | None
    """The output that takes the whole answer, where the client uses none of the program's own names."""

    @classmethod
    def read(cls, messages: Sequence[ClientMessage], task: Task, *, is_module: bool = False) -> Self | None:
        """Return None unless DSPy wrote the messages. A module's outputs are known only once it has run."""
        if len(messages) < 2 or not messages[0].text.startswith("Your input fields are:\n"):
            return None
        declared = messages[0].text.partition("In adhering to this structure")[0]
        inputs, _, outputs = declared.partition("\nYour output fields are:\n")
        input_types, types = dict(_FIELD.findall(inputs)), dict(_FIELD.findall(outputs))
        adapter, given = _turn(messages[-1].text)
        if not given or not types or len(input_types | types) > _MOST_FIELDS:
            raise bad_request("Call this program under DSPy's default adapter, ChatAdapter or JSONAdapter.")
        values = _values(given, input_types, adapter)
        if history := next((name for name, kind in input_types.items() if kind == "History"), None):
            turns = {"messages": _earlier_turns(messages[1:-1], input_types, types, adapter)}
            if history in task.input_fields:
                values[history] = turns
            elif turns["messages"]:
                values["context"] = "\n\n".join(map(as_text, filter(None, [turns, values.get("context")])))

        own, answer_name = output_names(task), _answer_name(types, task)
        unknown = [name for name in types if name not in (*own, answer_name) and not _is_extra(name)]
        if unknown and not is_module:
            raise bad_request(f"This program's outputs are {', '.join(own)}. It has no {', '.join(unknown)}.")
        return cls(task, adapter, _renamed(values, task), types, answer_name)

    def reply(self, prediction: Any) -> str:
        """Write the outputs that the client declares, or raise a 422."""
        if (answer := prediction.answer) is None:
            raise ApiError(422, "abstained", ABSTAINED)
        own = prediction.get("outputs") or (answer if self.task.fields else {self.task.output_field: answer})
        whole = next(iter(own.values())) if len(own) == 1 else answer
        details = {name: prediction.get(name) for name in DETAILS if name != "reasoning"}
        answer_name = None if self.types.keys() & own else self.answer_name  # a module's are known only now
        known = details | {answer_name: whole} | own
        for field in self.task.fields:
            is_asked = answer_name or self.types.keys() & {field.name, field.name.partition(".")[0]}
            if is_asked and not field.optional and value_at(own, field.name) is None:
                raise ApiError(422, "abstained", f"The program abstained on the field {field.name}.")
        values = {name: _typed(name, known[name], kind) for name, kind in self.types.items() if name in known}
        # Reasoning comes last, and closes no tag, so that nothing in it can pass for an output.
        for name in [name for name in self.types if name not in known]:
            if not _is_extra(name):
                raise ApiError(422, "output_mismatch", f"The outputs are {', '.join(own)}, and not {name}.")
            text = prediction.reasoning.strip() or "None given."
            values[name] = re.sub(rf"\A<|<(?=/{name})", "&lt;", text) if self.adapter == "xml" else text
        return as_text(values) if self.adapter == "json" else self._tagged(values)

    def _tagged(self, values: Mapping[str, Any]) -> str:
        if self.adapter == "xml":
            nested = dspy.OutputField()
            nested.annotation = list[Any]  # so that lists and records are written as tags
            fields = {FieldInfoWithName(name, nested): value for name, value in values.items()}
            return str(dspy.XMLAdapter().format_field_with_value(fields))
        # For text, ChatAdapter has no null but a field that is left out.
        sections = (
            f"[[ ## {name} ## ]]\n{as_text(value)}\n\n"
            for name, value in values.items()
            if value is not None or not self.types[name].startswith("Union[str,")
        )
        return "".join(sections) + _COMPLETED


def _turn(text: str) -> tuple[str, str]:
    """Return the adapter that wrote a user message, and the part with the inputs. A demo gives no part."""
    end, adapter = max((text.rfind(reminder), name) for name, reminder in _REMINDERS.items())
    return adapter, text[: max(end, 0)]


def _earlier_turns(
    messages: Sequence[ClientMessage], inputs: Mapping[str, str], outputs: Mapping[str, str], adapter: str
) -> list[dict[str, Any]]:
    """Return the messages of a `dspy.History`, which DSPy sends as turns after the demos."""
    turns = list[dict[str, Any]]()
    for message in messages:
        if message.role == "user" and (given := _turn(message.text)[1]):
            turns.append(_values(given, inputs, adapter))
        elif turns:
            text = message.text.rstrip().removesuffix(_COMPLETED).rstrip()
            said = json_object(text) if adapter == "json" else _values(text, outputs, adapter)
            turns[-1] |= {name: value for name, value in said.items() if value not in (None, "None")}
    return turns


def _values(message: str, types: Mapping[str, str], adapter: str) -> dict[str, Any]:
    """Return each field that a message holds, working back from the last."""
    prompt, is_xml = f"\n\n{message}", adapter == "xml"
    values = {}
    for name, kind in reversed(list(types.items())):
        opening = f"\n\n<{name}>\n" if is_xml else f"\n\n[[ ## {name} ## ]]\n"
        before, found, text = prompt.partition(opening)
        if before and opening in text:
            raise bad_request(f"An input holds DSPy's marker for {name}, so the inputs cannot be told apart.")
        if found:
            prompt, values[name] = before, _value(name, text.removesuffix(f"\n</{name}>" * is_xml), kind)
    return dict(reversed(values.items()))


def _value(name: str, text: str, kind: str) -> Any:
    """Return the value that DSPy wrote as this text."""
    if text == "None" and (kind.endswith("NoneType]") or name == "context"):
        return None
    if kind == "str" and text.startswith(("[1] «", "«") if name == "context" else "[1] «"):
        found = [_PASSAGE.fullmatch(each) for each in re.split(r"\n(?=\[\d+\] «)", text)]
        passages = [(each[1] or each[2] or "").replace("\n    ", "\n") for each in found if each]
        return passages if all(found) else text
    if not kind.startswith(("str", "Union[str,", "Literal['")):
        with suppress(ValueError):
            return from_json(text.lower() if text in ("True", "False") else text)
    return text


def _renamed(inputs: dict[str, Any], task: Task) -> dict[str, Any]:
    """Give the client's one unknown input the name of the program's one missing input."""
    unknown = [name for name in inputs if name not in (*task.input_fields, "context", "choices")]
    missing = [name for name in required_fields(task) or [main_field(task)] if name not in inputs]
    if len(unknown) == len(missing) == 1:
        inputs[missing[0]] = inputs.pop(unknown[0])
    return inputs


def _is_extra(name: str) -> bool:
    """Tell whether an output is a detail of every prediction, or what `ChainOfThought` reasons in."""
    return name in DETAILS or bool(re.fullmatch(r"plan(_\d+)?|rationale", name))


def _answer_name(types: Mapping[str, str], task: Task) -> str | None:
    if types.keys() & output_names(task):
        return None
    name = ([name for name in types if name == "answer" or not _is_extra(name)] or list(types))[-1]
    # A text output of another name is more likely a misspelt field than a wish for the whole record.
    return None if task.fields and name != "answer" and types[name] == "str" else name


def _typed(name: str, value: Any, kind: str) -> Any:
    """Return an output as a JSON value of the client's type. Of its own classes, only the names are sent."""
    value = to_jsonable_python(value)
    optional = re.fullmatch(r"Union\[(.*), NoneType\]", kind)
    inner = optional[1] if optional else kind
    with suppress(ValueError, SyntaxError, KeyError):
        if value is None and not optional:
            raise ValueError
        if value is None or inner == "str":
            return value if value is None else as_text(value)
        if inner.startswith("Literal["):
            return {str(each): each for each in ast.literal_eval(inner.removeprefix("Literal"))}[str(value)]
        checker = _CHECKED.get(inner.partition("[")[0])
        return checker.validate_python(value) if checker else value
    raise ApiError(422, "output_mismatch", f"The program's {name} is {as_text(value)}, which is no {kind}.")
