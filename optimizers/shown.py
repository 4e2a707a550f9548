"""Which examples a way has been shown with their answers. They must not score it."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import dspy

from manyways.core.errors import InputError
from manyways.core.task import Example, Task
from manyways.core.twins import bare_texts, twin_key
from manyways.optimizers.split import WITH_ANSWER, fingerprint, fingerprints
from manyways.programs.adapter import Demos
from manyways.programs.file import ProgramSpec
from manyways.programs.program import Program
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_prompt import OwnPrompt
from manyways.programs.ways.prompt import Prompt

logger = logging.getLogger(__name__)

_SHORTEST_QUOTE = 12
"""A shorter question, such as "refund", may be in a prompt by chance."""


def without_shown(
    examples: Sequence[Example], task: Task, ways: Sequence[Way], modules: Sequence[dspy.Module], demos: Demos
) -> list[Example]:
    """Leave out the examples that the user's own prompt, modules or demos already have the answers to.

    Args:
        ways: Any prompt of the user's among them may quote examples.
        modules: Each may have demos, and may be or hold a program that was fitted on examples.
        demos: Those of the predictor that is being compiled.
    """
    theirs = [demo for module in modules for each in module.predictors() for demo in each.demos]
    texts = [way.fixed_text for way in ways if isinstance(way, OwnPrompt)]
    texts += [str(value) for demo in theirs for value in demo.values()]  # whose fields may have other names
    shown = [*shown_answers(examples, task, [*demos, *theirs]), *_quoted(examples, texts)]
    for module in modules:
        for _, program in module.named_sub_modules(Program):
            shown += seen_by(program.spec, examples)

    dropped = set(map(id, shown))
    if not (kept := [example for example in examples if id(example) not in dropped]):
        raise InputError("Your prompt or module has seen every one of these questions. Give other examples.")
    if dropped:
        logger.warning("Left out, as your prompt or module has seen them: %d question(s).", len(dropped))
    return kept


def seen_by(spec: ProgramSpec, examples: Iterable[Example]) -> list[Example]:
    """Return the examples whose answers a program was shown: its demos, its dev set and its training rows."""
    examples, demos = list(examples), demos_in(spec.ways)
    shown = set(map(id, shown_answers(examples, spec.task, demos, spec.taught)))
    rows = spec.training_set.rows if any(way.learns for way in spec.ways_in_use) else ()
    trained = {row.twin_key for row in rows if not row.by_model}
    shown |= {id(e) for e in examples if trained and twin_key(e.question) in trained}
    fitted = spec.history.fitted if spec.history and spec.front else ()
    return [e for e in examples if id(e) in shown or (fitted and fingerprint(e.question) in fitted)]


def demos_in(ways: Sequence[Way]) -> Demos:
    """Return the demos of prompts, and those in the saved state of the user's predictors."""
    states: list[Any] = [state for way in ways for state in (way.state, *way.state.values())]
    saved = [demo for state in states if isinstance(state, dict) for demo in state.get("demos", ())]
    return [*saved, *(demo for way in ways if isinstance(way, Prompt) for demo in way.demos)]


def shown_answers(
    examples: Iterable[Example], task: Task, demos: Demos, taught: Sequence[str] = ()
) -> list[Example]:
    """Return the examples that are among the demos, or whose gold answers a teacher may have seen."""
    fields = task.input_fields
    wordings = {bare_texts(str(demo.get(name, "")) for name in fields) for demo in demos}
    learned = {each.removeprefix(WITH_ANSWER) for each in taught if each.startswith(WITH_ANSWER)}

    def is_shown(example: Example) -> bool:
        # A bootstrapped demo holds a question as the prompt words it, and a labelled one as it was given.
        forms = example.question.inputs, prompt_inputs(task, example.question)
        in_demos = any(bare_texts(inputs.get(name, "") for name in fields) in wordings for inputs in forms)
        return in_demos or not fingerprints(example.question).isdisjoint(learned)

    return list(filter(is_shown, examples)) if demos or learned else []


def _quoted(examples: Sequence[Example], texts: Sequence[str]) -> list[Example]:
    quoting = "\n".join(bare_texts(texts))

    def is_quoted(example: Example) -> bool:
        inputs = bare_texts(example.question.inputs.values())
        return sum(map(len, inputs)) >= _SHORTEST_QUOTE and all(text in quoting for text in inputs)

    return list(filter(is_quoted, examples)) if quoting else []
