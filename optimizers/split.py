"""Splitting the examples into training, dev and test questions. Near-duplicates stay on one side."""

import hashlib
import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import Example, Question, Task
from manyways.core.twins import bare_texts, twin_key
from manyways.programs.adapter import Demos
from manyways.programs.file import ProgramSpec
from manyways.programs.history import History
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.teaching.method import EXAMPLES_SHOWN
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt

logger = logging.getLogger(__name__)

_SHORTEST_QUOTE = 12
"""A shorter question, such as "refund", may be in a prompt by chance."""
_WITH_ANSWER = "answered:"
"""Marks the fingerprint of a question whose gold answer a teacher may have seen."""


@dataclass(frozen=True, slots=True)
class Split:
    """The examples of one compile."""

    dev: tuple[Example, ...]
    """What the search fits on. Shuffled, because the race decides on prefixes and files are often sorted."""
    test: tuple[Example, ...]
    training: tuple[Example, ...] = ()
    """What ways learn from, as mistakes or demos. They are not in `dev`, so they never rank a way."""
    unlabelled: tuple[Example, ...] = ()
    """Questions for a model to answer, so that the classifier can learn from them."""
    earlier: History = field(default_factory=History)
    """In a refit, what the program remembers of its rows."""

    @property
    def for_teacher(self) -> list[Question]:
        """The dev questions without their answers. A teacher takes its examples from the first."""
        return [example.question for example in self.dev]

    @property
    def taught(self) -> tuple[str, ...]:
        """The fingerprints of the questions that a teacher may see."""
        shown = (fingerprint(example.question) for example in self.dev[:EXAMPLES_SHOWN])
        return (*shown, *(_WITH_ANSWER + fingerprint(example.question) for example in self.training))

    def with_training(self, count: int) -> "Split":
        """Move the last `count` distinct dev questions, and their twins."""
        moved = set(list(dict.fromkeys(map(_wording, reversed(self.dev))))[:count])
        dev, training = ([e for e in self.dev if (_wording(e) in moved) == side] for side in (False, True))
        return replace(self, dev=tuple(dev), training=tuple(training))

    def with_unlabelled(self, examples: Iterable[Example]) -> "Split":
        """Add the distinct questions that are not among the labelled ones, without any answers they have."""
        known = set(map(_wording, (*self.dev, *self.test, *self.training)))
        new = {key: e for e in examples if (key := _wording(e)) not in known}
        return replace(self, unlabelled=tuple(replace(e, answer=None, also_right=()) for e in new.values()))

    def training_set(self, earlier: TrainingSet = NO_ROWS) -> TrainingSet:
        """Return the labelled rows outside the test set, and the other rows of an earlier program."""
        kept = earlier.without(set(map(_wording, (*self.dev, *self.test, *self.training))))
        return earlier.with_rows((*kept.rows, *TrainingSet.of((*self.dev, *self.training)).rows))

    def without(self, task: Task, demos: Demos) -> "Split":
        """Leave out the questions that are among the demos."""
        shown = set(map(id, shown_answers((*self.dev, *self.test), task, demos)))
        dev, test = (tuple(e for e in side if id(e) not in shown) for side in (self.dev, self.test))
        if not dev:
            raise InputError("Every dev question is among the program's demos. Fit it on other questions.")
        if dropped := len(self.dev) + len(self.test) - len(dev) - len(test):
            logger.warning("%d question(s) are among the program's demos, and are left out.", dropped)
        return replace(self, dev=dev, test=test)


def split(
    examples: Sequence[Example],
    test: Sequence[Example] | None,
    *,
    share: float,
    seed: int,
    most: int | None = None,
) -> Split:
    """Take `test` as the test set, or else `share` of the examples, up to `most`. Twins stay on one side.

    A user's `test` is kept whole, so its twins leave the examples.
    """
    groups: dict[tuple[str, ...], list[Example]] = {}
    for example in examples:
        groups.setdefault(_wording(example), []).append(example)
    if twins := [e for key in dict.fromkeys(map(_wording, test or ())) for e in groups.pop(key, ())]:
        if not groups:
            raise InputError(
                "Every dev question is in the test set too, so none is left to fit on. Give different "
                "questions, or no separate set, so that a share is set aside."
            )
        logger.warning(
            "The dev and test sets overlap: %d dev question(s), such as example %s, are in the test set too, "
            "and are left out of the dev set.",
            *(len(twins), twins[0].id),
        )
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    aside = 0 if test is not None or share == 0 else max(1, round(share * len(shuffled)))
    aside = min(aside, most or aside)
    if len(shuffled) <= aside:
        raise InputError(
            f"{len(shuffled)} distinct question(s) leave none to fit on once some are set aside. "
            "Give more: 50 to 500 work well."
        )
    dev, held_out = ([e for group in side for e in group] for side in (shuffled[aside:], shuffled[:aside]))
    return Split(tuple(dev), tuple(held_out if test is None else test))


def among_demos(spec: ProgramSpec, examples: Iterable[Example]) -> list[Example]:
    """Return the examples whose answers a program was shown: its demos, its dev set and its training rows."""
    examples, demos = list(examples), demos_in(spec.ways)
    shown = set(map(id, shown_answers(examples, spec.task, demos, spec.taught)))
    rows = spec.training_set.rows if any(way.learns for way in spec.ways_in_use) else ()
    trained = {row.twin_key for row in rows if not row.by_model}
    shown |= {id(e) for e in examples if trained and _wording(e) in trained}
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
    learned = {each.removeprefix(_WITH_ANSWER) for each in taught if each.startswith(_WITH_ANSWER)}

    def is_shown(example: Example) -> bool:
        # A bootstrapped demo holds a question as the prompt words it, and a labelled one as it was given.
        forms = example.question.inputs, prompt_inputs(task, example.question)
        in_demos = any(bare_texts(inputs.get(name, "") for name in fields) in wordings for inputs in forms)
        return in_demos or not fingerprints(example.question).isdisjoint(learned)

    return list(filter(is_shown, examples)) if demos or learned else []


def not_quoted(examples: Sequence[Example], texts: Iterable[str]) -> Sequence[Example]:
    """Leave out the examples that a prompt or a module of the user's quotes, as it shows their answers."""
    if not (quoting := "\n".join(bare_texts(texts))):
        return examples

    def is_quoted(example: Example) -> bool:
        inputs = bare_texts(example.question.inputs.values())
        return sum(map(len, inputs)) >= _SHORTEST_QUOTE and all(text in quoting for text in inputs)

    if not (kept := [example for example in examples if not is_quoted(example)]):
        raise InputError("Your prompt or module shows every one of these questions. Give other examples.")
    if dropped := len(examples) - len(kept):
        logger.warning("%d question(s) are examples in your prompt or module, and are left out.", dropped)
    return kept


def fingerprint(question: Question) -> str:
    """Return a hash that a question shares with its twins."""
    return _digest(twin_key(question))


def fingerprints(question: Question) -> set[str]:
    """Return the fingerprint, and the one in older program files, which ignored only case and spacing."""
    texts = (*question.inputs.values(), *question.choices)
    return {fingerprint(question), _digest(tuple(" ".join(text.casefold().split()) for text in texts))}


def _digest(texts: tuple[str, ...]) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]


def _wording(example: Example) -> tuple[str, ...]:
    return twin_key(example.question)
