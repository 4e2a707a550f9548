"""Tells which step sent a request, and with what inputs, from the signatures themselves."""

import functools
import re

from manyways.signatures.prompt_sets import PROMPT_SETS

_KINDS = {
    "describe_task": "describe",
    "generate_formats": "formats",
    "rewrite_instruction": "rewrite",
    "score_answer": "score",
    "verify_answer": "score",
    "generate_modules": "modules",
    "implement": "implement",
    "refine": "refine",
    "refine_plan_from_mistakes": "learn_plan",
    "refine_instruction_from_mistakes": "learn_instruction",
}
_STEPS = [
    (getattr(each, step).signature, kind)
    for each in PROMPT_SETS.values()
    for step, kind in _KINDS.items()
    if getattr(each, step)
]


def system_of(body):
    return body["messages"][0]["content"]


def user_of(body):
    return body["messages"][-1]["content"]


@functools.cache
def _words(signature):
    return " ".join(signature.instructions.split())


def is_from(body, step):
    """Whether the system prompt holds a signature's instruction, or some other words."""
    if isinstance(step, str):
        return step in system_of(body)
    return _words(step) in " ".join(system_of(body).split())


def step_of(body):
    """The signature and kind of the papers' step that sent a request. Any other is an "answer"."""
    system = system_of(body)
    return next(((s, kind) for s, kind in _STEPS if system.startswith(s.instructions)), (None, "answer"))


def inputs_of(body, signature):
    """The inputs in a request's last message, by field name."""
    fields = signature.input_fields.items()
    names = {(field.title or name).replace("_", " ").capitalize(): name for name, field in fields}
    _, *parts = re.split(rf"(?:\A|\n\n)({'|'.join(names)}):\n", user_of(body))
    return {names[label]: text for label, text in zip(parts[::2], parts[1::2], strict=True)}
