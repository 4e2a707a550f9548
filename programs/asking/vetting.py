"""Dropping what a weak teacher writes badly, by rough comparisons of wording. For `compact` prompts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from manyways.core.task import Question, Task
from manyways.programs.asking.formats import ReasoningFormat
from manyways.programs.asking.questions import example_text
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.prompts.compact import DEMO_FORMATS, DEMO_MODULES, DEMO_PLAN

_COMMON = {"each", "from", "many", "numbe", "that", "then", "there", "this", "total", "what", "which", "with"}
_ECHOES = {"name", "description", "category", "format", "formats", "string", "task", "example", "question"}
_ECHOES |= {"english"}  # no format at all, since the instruction is in English
_ECHOES |= {name.casefold() for formats in DEMO_FORMATS.values() for name in formats}
_NO_INSTRUCTION = re.compile(r"```|^\s*(#|//|def |\{)|Reasoning format:")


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


def keeps_task(rewritten: str, definition: str, format_: ReasoningFormat) -> bool:
    """Return whether a rewrite is still an instruction, for this task and in this format."""
    if len(rewritten) > 2 * len(f"{definition}{format_}") + 200 or _NO_INSTRUCTION.search(rewritten):
        return False
    kept, task = _stems(rewritten), _stems(definition)
    names_format = format_.key in rewritten.casefold() or bool(kept & (_stems(str(format_)) - task))
    return names_format and len(kept & task) >= len(task) / 2


def sound_modules(modules: Sequence[str], task: Task, examples: Sequence[Question]) -> list[str]:
    """Drop modules that are copied from the demonstration, or are about one example."""
    copied, is_about_example = set(map(str, DEMO_MODULES)), _about_one_of(task, examples)
    return [module for module in modules if module not in copied and not is_about_example(module)]


def sound_plan(plan: ReasoningPlan, task: Task, examples: Sequence[Question]) -> ReasoningPlan:
    """Drop steps that are copied from the demonstration, and all of them if half are about one example."""
    is_about_example = _about_one_of(task, examples)
    own = {name: step for name, step in plan.items() if name not in DEMO_PLAN}
    about = sum(is_about_example(f"{name} {step}") for name, step in own.items())
    return own if 2 * about < len(own) else {}


def _about_one_of(task: Task, examples: Sequence[Question]) -> Callable[[str], bool]:
    """Return a test of whether a text is about one example, and so would mislead on any other question."""
    # Words that the examples share belong to the task, and a good plan will use them.
    counts = Counter(stem for question in examples for stem in _stems(example_text(task, [question])))
    particular = {stem for stem, count in counts.items() if count == 1} - _stems(task.definition) - _COMMON
    return lambda text: len(_stems(text) & particular) >= max(2, len(_stems(text)) / 3)


def _stems(text: str) -> set[str]:
    """Return the starts of a text's longer words, and its characters in scripts that use no spaces."""
    return {word[:5] for word in re.findall(r"[\u3040-\u9fff]|[^\W\d]{4,}", text.casefold())}
