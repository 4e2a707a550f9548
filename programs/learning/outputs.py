"""The outputs that a classifier can give, and how each turns scores into chances."""

import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from manyways.answers import BaseAnswerType, RecordType, answer_type_for
from manyways.answers.types.list import items_of
from manyways.core.task import AnswerField, Task
from manyways.programs.learning.similarity import Matrix

BEST = 10
_SLOPES = 0.5 * 1.2 ** np.arange(48)
_THRESHOLDS = np.linspace(0.1, 0.6, 6)
_FLIPPED = 4
"""How many of the most doubtful labels are tried both in and out of a list."""


class ClosedOutput(ABC):
    """An output whose answers come from a known set: the whole answer, or one field of a record.

    Each of its classes is a column of the classifier's targets, and is known by its key.
    """

    def __init__(self, field: AnswerField, answer_type: BaseAnswerType) -> None:
        self.name, self.answer_type = field.name, answer_type
        descriptions = dict(zip(field.labels, field.label_descriptions, strict=False))
        self.label_texts = {
            label: ": ".join(filter(None, [label.replace("_", " ").strip(), descriptions.get(label)]))
            for label in field.labels
        }
        """Each label in plain words, with its description."""
        self._labels = {self.answer_type.key(label): label for label in field.labels}

    @abstractmethod
    def classes_in(self, answer: str | None) -> list[str] | None:
        """Return the classes that an answer has, or None if it is no answer of this output."""

    @abstractmethod
    def calibration(self, scores: Matrix, truth: Matrix) -> tuple[float, tuple[float, ...]]:
        """Return the least log loss of leave-one-out scores, and the parameters that give it."""

    @abstractmethod
    def candidates(
        self, classes: Sequence[str], scores: Matrix, calibration: tuple[float, ...]
    ) -> Iterator[tuple[str, float]]:
        """Yield the likeliest answers with their chances, the best first."""


class OneClass(ClosedOutput):
    """A label, or yes or no. For an optional field, null is a class too."""

    def classes_in(self, answer: str | None) -> list[str] | None:
        key = self.answer_type.key(answer)
        if key is None or (self.label_texts and key not in self._labels and key != "null"):
            return None
        # Where no labels are listed, a class keeps the spelling that it first had.
        return [self._labels.setdefault(key, key if key in ("yes", "no", "null") else str(answer))]

    def calibration(self, scores: Matrix, truth: Matrix) -> tuple[float, tuple[float, ...]]:
        lead, truth = scores - scores.max(axis=1, keepdims=True), _doubted(truth, 1 / truth.shape[1])
        own, best = (lead * truth).sum(), (np.inf, _SLOPES[0])
        for slope in _SLOPES:  # the loss is convex, so its first rise ends the search
            if (loss := np.log(np.exp(slope * lead).sum(axis=1)).sum() - slope * own) >= best[0]:
                break
            best = loss, slope
        return best[0], best[1:]

    def candidates(
        self, classes: Sequence[str], scores: Matrix, calibration: tuple[float, ...]
    ) -> Iterator[tuple[str, float]]:
        odds = np.exp(calibration[0] * (scores - scores.max()))
        chances = odds / odds.sum()
        return ((classes[place], chances[place]) for place in np.argsort(-scores, kind="stable")[:BEST])


class SeveralClasses(ClosedOutput):
    """A list of labels, each of which is in or out by itself."""

    def classes_in(self, answer: str | None) -> list[str] | None:
        if answer is None:
            return None
        if answer in self.label_texts:
            return [answer]
        if self.answer_type.key(answer) == self.answer_type.key("[]") and answer.strip() in ("[]", "null"):
            return []
        labels = (self._labels.get(self.answer_type.key(item)) for item in items_of(answer))
        return list(dict.fromkeys(filter(None, labels))) or None

    def calibration(self, scores: Matrix, truth: Matrix) -> tuple[float, tuple[float, ...]]:
        truth = _doubted(truth, truth.sum() / max(truth.size, 1))

        def loss(slope: float, threshold: float) -> float:
            logits = slope * (scores - threshold)
            return float((np.logaddexp(0, logits) - truth * logits).sum())

        return min((loss(*each), each) for each in itertools.product(_SLOPES[8:26:2], _THRESHOLDS))

    def candidates(
        self, classes: Sequence[str], scores: Matrix, calibration: tuple[float, ...]
    ) -> Iterator[tuple[str, float]]:
        logits = calibration[0] * (scores - calibration[1])
        doubtful, lists = np.argsort(np.abs(logits), kind="stable")[:_FLIPPED], []
        for flips in itertools.product((False, True), repeat=len(doubtful)):
            chosen = logits > 0
            chosen[doubtful] ^= flips
            chance = np.exp(logits[chosen].sum() - np.logaddexp(0, logits).sum())
            lists.append((json.dumps(list(itertools.compress(classes, chosen)), ensure_ascii=False), chance))
        return iter(sorted(lists, key=lambda each: -each[1]))


def _doubted(truth: Matrix, by_chance: float) -> Matrix:
    """Mix in two rows' worth of chance, so that a few rows that are all right do not claim certainty."""
    return (len(truth) * truth + 2 * by_chance) / (len(truth) + 2)


def closed_outputs(task: Task) -> list[ClosedOutput]:
    """Return the task's output if it is closed, or those of its fields that are."""
    whole = answer_type_for(task)
    return [
        (SeveralClasses if each.answer_type == "list" else OneClass)(
            each, whole.fields[each.name] if isinstance(whole, RecordType) and task.fields else whole
        )
        for each in task.outputs
        if each.labels or each.answer_type in ("label", "yes_no")
    ]


def answers_by_output(task: Task, answer: str) -> dict[str, str | None]:
    """Return what an answer gives for each of the task's outputs."""
    whole = answer_type_for(task)
    return whole.split(answer) if isinstance(whole, RecordType) else {task.output_field: answer}
