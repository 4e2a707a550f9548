"""Rejecting what a weak teacher writes badly, by rough comparisons of wording. For `compact` prompts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from manyways.core.task import Question, Task
from manyways.programs.task.inputs import example_text
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.signatures.compact import (
    DEMO_DESCRIPTION,
    DEMO_MODULES,
    DEMO_PLAN,
    DEMO_REFINED,
    TaskDescription,
)
from manyways.signatures.implement import ReasoningPlan

_COMMON = {"each", "from", "many", "numbe", "that", "then", "there", "this", "total", "what", "which", "with"}
_ECHOES = {"name", "description", "category", "format", "formats", "string", "task", "example", "question"}
_ECHOES |= {"english"}  # no format at all, since the instruction is in English
_ECHOES |= {"text layout", "thinking method", "notation", "foreign language"}
_NO_INSTRUCTION = re.compile(r"```|\{|^\s*(#|//|def )|Reasoning format:")


class Rejected(Exception):
    """A teacher's reply that cannot be used. The message tells the teacher why."""


def sound_description(written: TaskDescription | None, task: Task, examples: Sequence[Question]) -> str:
    """Return a teacher's description of the task, unless it is copied or is about one example."""
    if not written or written.task_type == DEMO_DESCRIPTION.task_type:
        raise Rejected("It must name this task's own type, not that of the reviews.")
    if _about_one_of(task, examples)(str(written)):
        raise Rejected("It was about one example. Use words that are true of every question.")
    return str(written)


def sound_formats(formats: Sequence[ReasoningFormat], task: Task, example: Question) -> list[ReasoningFormat]:
    """Drop formats that echo our prompt, repeat another's description, or are about the example."""
    is_about_example = _about_one_of(task, [example])
    kept: list[ReasoningFormat] = []
    for each in formats:
        is_name = len(each.name) <= 60 and any(map(str.isalpha, each.name))
        echoes = each.key.rstrip(" 0123456789") in _ECHOES
        repeats = each.description and any(each.description == other.description for other in kept)
        if (
            is_name
            and len(each.description) <= 400
            and not (echoes or repeats or is_about_example(str(each)))
        ):
            kept.append(each)
    return kept


def sound_rewrite(sentence: str, definition: str, format_: ReasoningFormat) -> str:
    """Return the definition with the sentence on how to reason, if that is an instruction in this format."""
    sentence = sentence.strip('"').removeprefix(definition).strip()
    if len(sentence) > 2 * len(str(format_)) + 200 or _NO_INSTRUCTION.search(sentence):
        raise Rejected("It must be one short instruction, with no example.")
    named = _stems(sentence) & (_stems(str(format_)) - _stems(f"{definition} Reason") - _COMMON)
    if not (named or format_.key in sentence.casefold()):
        raise Rejected(f"It must name the format, {format_.name}.")
    return f"{definition} {sentence}"


def is_poor_module(module: str, task: Task, examples: Sequence[Question]) -> bool:
    """Return whether a module is copied from the demonstration, or is about one example."""
    return module in map(str, DEMO_MODULES) or _about_one_of(task, examples)(module)


def sound_plan(plan: ReasoningPlan, task: Task, examples: Sequence[Question]) -> ReasoningPlan:
    """Drop steps copied from the demonstrations, and reject the plan if half are about one example."""
    is_about_example = _about_one_of(task, examples)
    own = {name: step for name, step in plan.items() if name not in DEMO_PLAN | DEMO_REFINED}
    about = sum(is_about_example(f"{name} {step}") for name, step in own.items())
    if 2 * about >= len(own):
        raise Rejected("Its steps must suit every question of this task, whatever the topic.")
    return own


def _about_one_of(task: Task, examples: Sequence[Question]) -> Callable[[str], bool]:
    """Return a test of whether a text is about one example, and so would mislead on any other question."""
    # Words that the examples share belong to the task, and a good plan will use them.
    counts = Counter(stem for question in examples for stem in _stems(example_text(task, [question])))
    particular = {stem for stem, count in counts.items() if count == 1} - _stems(task.definition) - _COMMON
    return lambda text: len(_stems(text) & particular) >= max(2, len(_stems(text)) / 3)


def _stems(text: str) -> set[str]:
    """Return the starts of a text's longer words, and its characters in scripts that use no spaces."""
    return {word[:5] for word in re.findall(r"[\u3040-\u9fff]|[^\W\d]{4,}", text.casefold())}
