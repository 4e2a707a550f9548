"""The placeholders of a user's prompt, and the input of the task that each stands for."""

import re
from collections.abc import Mapping
from contextlib import suppress
from string import ascii_uppercase

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task, TaskColumns
from manyways.data import names
from manyways.programs.task.inputs import main_field
from manyways.programs.ways.own_prompt import CHOICES

_NAME = r"([^\W\d][\w. -]{0,60}?)"
_PYTHON = rf"(?<![{{$])\{{{_NAME}\}}"
_BRACES = (rf"\{{{{3}}\s*{_NAME}\s*\}}{{3}}", rf"\{{\{{\s*\$?{_NAME}\s*\}}\}}", rf"\$\{{{_NAME}\}}", _PYTHON)
"""How templates write a placeholder: {{{text}}}, {{ text }}, ${text} or {text}."""
_DOLLAR = r"\$([a-z_]\w{2,})"
_LOGIC = re.compile(r"\{%-?\s*\w|\{\{\s*(?:#|[\w.]+ \||role )")
_EXPRESSION = re.compile(r"\{\s*(?:\w+\[['\"])?(\w+)(?:[|!.]|:\S|['\"]\])")
"""Such as {{text|trim}}, {text!r} or {row['text']}."""
_LATEX = re.compile(r"\\[a-zA-Z]+(?:\{\w*\})+")
_CODE = re.compile(r"```\w+\n(?!\S+\n```).*?```|/\{\w+\}", re.DOTALL)
"""A listing that holds more than one word, or a part of a URL."""


def find_placeholders(name: str, text: str, task: Task) -> dict[str, str]:
    """Return each placeholder with its input. Braces of any other style than the prompt's own are text."""
    columns, prose = task.columns or TaskColumns({}), _LATEX.sub("", text)
    inputs = _inputs_by_name(task, columns, prose)

    def input_of(each: str) -> str | None:
        return inputs.get(names.plain(each)) or inputs.get(names.plain(each.rpartition(".")[2]))

    own = [style for style in (*_BRACES, _DOLLAR) if any(map(input_of, re.findall(style, text)))][:1]
    found = {at[0]: at[1] for style in own or _BRACES for at in re.finditer(style, text)}
    slots = {written: slot for written, each in found.items() if (slot := input_of(each))}
    # Other braces may show the answer's form: those around words or an output's name, and LaTeX's.
    outputs = set(map(names.plain, ("label", *(each.name for each in task.outputs), *columns.answers)))
    others = {w: each for w, each in found.items() if w in prose and w not in slots and " " not in each}
    unknown = [written for written, each in others.items() if names.plain(each) not in outputs]
    if main_field(task) not in slots.values():  # then {input} or {ticket} may stand for it
        asking = [found[w] for w in unknown if names.rank(found[w], names.QUESTION) is not None]
        slots |= {written: main_field(task) for written in unknown if found[written] in asking[:1]}
    is_computed = main_field(task) not in slots.values() and any(map(input_of, _EXPRESSION.findall(text)))
    if is_computed or _LOGIC.search(text):
        raise InputError(f"{name} has a template's loop, condition or filter. Save it as it is really sent.")
    if unknown := [written for written in unknown if written not in slots and written in _CODE.sub("", text)]:
        given = [column for each in columns.inputs.values() for column in each] or task.input_fields
        raise InputError(
            f"{name} has the placeholder {unknown[0]}, and the examples give only {{{'}, {'.join(given)}}}. "
            f"Rename it, write its value in its place, or name its column with {option('context_column')}."
        )
    return slots


def _inputs_by_name(task: Task, columns: TaskColumns, text: str) -> dict[str, str]:
    """Return the input that each name stands for: its own, or that of its column."""
    inputs = {}
    if task.answer_type == "choice":
        inputs = dict.fromkeys((CHOICES, "options", *columns.choices * (len(columns.choices) == 1)), CHOICES)
        for listed in (columns.choices, ascii_uppercase * bool(columns.choices)):
            if len(listed) > 1 and all(
                re.search(rf"\{{\s*{re.escape(each)}\s*\}}", text) for each in listed[:2]
            ):
                inputs |= {each: f"{CHOICES}.{place}" for place, each in enumerate(listed)}
    inputs |= {field: field for field in task.input_fields}
    for field, paths in columns.inputs.items():
        for path in paths:
            inputs[path] = inputs[path.rpartition(".")[2]] = field if len(paths) == 1 else f"{field}.{path}"
    return {names.plain(name): slot for name, slot in inputs.items()}


def unescaped(text: str, placeholders: Mapping[str, str]) -> str:
    """Undo the doubled braces of a message that is a Python format string, as `str.format` would."""
    if placeholders and all(re.fullmatch(_PYTHON, written) for written in placeholders):
        with suppress(ValueError, LookupError, AttributeError, TypeError):
            return text.format_map({written[1:-1]: written for written in placeholders})
    return text
