"""Splitting the examples into training, dev and test questions. Near-duplicates stay on one side."""

import hashlib
import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from manyways.core.errors import InputError
from manyways.core.task import Example, Question
from manyways.core.twins import twin_key
from manyways.programs.history import History
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.teaching.method import EXAMPLES_SHOWN

logger = logging.getLogger(__name__)

WITH_ANSWER = "answered:"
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
        return (*shown, *(WITH_ANSWER + fingerprint(example.question) for example in self.training))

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
