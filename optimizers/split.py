"""Setting unseen questions aside, before anything is proposed or searched."""

import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from manyways.core.errors import InputError
from manyways.core.task import Example, Question
from manyways.programs.asking.questions import prompt_inputs
from manyways.programs.auto_evolve import EXAMPLES_SHOWN
from manyways.programs.spec import ProgramSpec

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Split:
    dev: tuple[Example, ...]
    """Shuffled, because the race decides on prefixes and files are often sorted."""
    unseen: tuple[Example, ...]

    @property
    def overlap(self) -> int:
        """How many "unseen" questions are in the dev set too. Only a user's own test set can have any."""
        seen = {_wording(example) for example in self.dev}
        return sum(_wording(example) in seen for example in self.unseen)

    @property
    def for_teacher(self) -> list[Question]:
        """A few dev questions, without their answers."""
        unseen = {_wording(example) for example in self.unseen}
        safest_first = sorted(self.dev, key=lambda example: _wording(example) in unseen)
        return [example.question for example in safest_first[:EXAMPLES_SHOWN]]

    def without_demos(self, spec: ProgramSpec) -> "Split":
        """A question whose answer stands in a prompt can neither fit a policy nor check it."""
        shown = set(map(id, among_demos(spec, (*self.dev, *self.unseen))))
        dev, unseen = (tuple(e for e in side if id(e) not in shown) for side in (self.dev, self.unseen))
        if not dev:
            raise InputError("Every dev question is among the program's demos. Refit it on other questions.")
        if shown:
            logger.warning("%d question(s) are among the program's demos, and are left out.", len(shown))
        return Split(dev, unseen)


def among_demos(spec: ProgramSpec, examples: Iterable[Example]) -> list[Example]:
    """A bootstrapped demo holds a question as the prompt words it, and a labelled one as it was given."""
    fields = spec.task.input_fields
    demos = {_plain(str(demo.get(name, "")) for name in fields) for way in spec.ways for demo in way.demos}
    return [
        example
        for example in (examples if demos else ())
        if any(
            _plain(inputs.get(name, "") for name in fields) in demos
            for inputs in (example.question.inputs, prompt_inputs(spec.task, example.question))
        )
    ]


def split(examples: Sequence[Example], test: Sequence[Example] | None, *, share: float, seed: int) -> Split:
    """Use `test` as the unseen questions, or else `share` of the examples. Repeats stay on one side."""
    groups: dict[tuple[str, ...], list[Example]] = {}
    for example in examples:
        groups.setdefault(_wording(example), []).append(example)
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    aside = 0 if test is not None or share == 0 else max(1, round(share * len(shuffled)))
    if len(shuffled) <= aside:
        raise InputError(
            f"{len(shuffled)} distinct question(s) leave none to fit on once some are set aside. "
            "Give more: 50 to 500 work well."
        )
    dev, unseen = ([e for group in side for e in group] for side in (shuffled[aside:], shuffled[:aside]))
    return Split(tuple(dev), tuple(unseen if test is None else test))


def _wording(example: Example) -> tuple[str, ...]:
    return _plain((*example.question.inputs.values(), *example.question.choices))


def _plain(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(" ".join(text.casefold().split()) for text in texts)
