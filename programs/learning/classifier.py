"""Fits a task's closed outputs on training rows, and gives the chances of their answers."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from manyways.core.settings import Settings
from manyways.core.task import Task
from manyways.programs.learning.features import Features, Sparse, Text
from manyways.programs.learning.outputs import ClosedOutput, answers_by_output, closed_outputs
from manyways.programs.learning.ridge import Kernel, KernelRidge, Places, spread
from manyways.programs.learning.similarity import Index, Matrix, Points, Space
from manyways.programs.learning.training_set import TrainingRow

Share = Annotated[float, Field(ge=0, le=1)]

_FEWEST_LABELS = 20
"""With fewer, a model's answers calibrate the chances too."""
_MOST_CHECKED, _MOST_CHECKED_SCORES = 1_000, 300_000
_TRIAL_ROWS = 600
_CLEAR_GAIN = 0.03


class Hyperparameters(Settings):
    """What decides a fit, beside its rows. `benchmarks/classifier.py` shows what each is worth."""

    ridge: Annotated[float, Field(ge=1e-4)] = 0.1
    model_ridge: Annotated[float, Field(ge=1e-4)] = 0.5
    """The ridge of a row that a model answered, which may be wrong."""
    linear_share: Share = 0.3
    sharpness: Annotated[float, Field(gt=0, le=50)] = 2.0
    vector_shares: Annotated[tuple[Share, ...], Field(min_length=1)] = (1.0, 0.2)
    """The first is used unless another is clearly better, as it is in a language that the embedder lacks."""
    balance: Share = 0.35
    """A class's targets are divided by its count to this power, or rare classes would seldom win."""
    label_rows: bool = True
    """Whether each label's name and description is a training row too."""
    unfamiliar: Share = 0.05
    """Chances shrink for a question that is as far from every row as the loneliest share of the rows is."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A text to learn from, with its classes by output. Twins are one lesson, with the classes of each."""

    text: Text
    classes: Mapping[str, list[list[str]]]
    by_model: bool = False
    is_label: bool = False


def lessons(task: Task, rows: Iterable[TrainingRow], *, label_rows: bool) -> list[Lesson]:
    """Return what the rows teach about the closed outputs. An answer that is no label teaches nothing."""
    outputs, merged = closed_outputs(task), dict[Hashable, Lesson]()

    @functools.cache
    def classes_in(answer: str) -> dict[str, list[str]]:
        given = answers_by_output(task, answer)
        found = {output.name: output.classes_in(given[output.name]) for output in outputs}
        return {name: classes for name, classes in found.items() if classes is not None}

    for row in rows:
        for name, classes in classes_in(row.answer).items():
            lesson = merged.setdefault(row.twin_key, Lesson(row.text, defaultdict(list), row.by_model))
            lesson.classes[name].append(classes)
    named = (
        Lesson((text,), {output.name: [[label]]}, is_label=True)
        for output in outputs
        for label, text in output.label_texts.items()
    )
    return [*merged.values(), *(named if label_rows else ())]


@dataclass(frozen=True, slots=True)
class _Columns:
    """An output's part of the targets."""

    output: ClosedOutput
    classes: list[str]
    span: slice
    known: np.ndarray
    """For each lesson, whether it says anything about this output."""


class FittedClassifier:
    """One kernel ridge fit for all the closed outputs. Its leave-one-out scores calibrate the chances."""

    def __init__(
        self, task: Task, taught: Sequence[Lesson], features: Features, settings: Hyperparameters
    ) -> None:
        self._settings = settings
        self._columns, self._truth = _truth(closed_outputs(task), taught)
        self._penalties = np.array(
            [settings.model_ridge if each.by_model else settings.ridge for each in taught]
        )
        rows = np.array([not each.is_label for each in taught])
        labelled = rows & [not each.by_model for each in taught]
        self._calibrating = labelled if labelled.sum() >= _FEWEST_LABELS else rows

        space, every = Space(features), np.arange(len(taught))
        points = space.points(features)
        share = self._vector_share(points, spread(every, _TRIAL_ROWS))
        self._ridge, calibrations = self._fit(share, points, every)
        self._calibrations = [parameters for _, parameters in calibrations]
        nearest = self._ridge.nearest
        self._familiar = float(np.quantile(nearest, settings.unfamiliar)) if len(nearest) else 1.0
        self._index = Index(space, points)

    def chances(self, features: Features) -> list[dict[str, list[tuple[str, float]]]]:
        """Return each text's likeliest answers by output, with their chances, the best first."""
        cosines = self._index.cosines(features)
        nearest = self._ridge.kernel.closeness(cosines).max(axis=1)
        trust = np.clip(nearest / max(self._familiar, 0.01), 0, 1) ** 2
        return [
            {
                each.output.name: [
                    (answer, round(float(trusted * chance), 6))
                    for answer, chance in each.output.candidates(each.classes, scores[each.span], calibration)
                ]
                for each, calibration in zip(self._columns, self._calibrations, strict=True)
            }
            for scores, trusted in zip(self._ridge.scores(cosines).round(9), trust, strict=True)
        ]

    def _vector_share(self, points: Points, rows: Places) -> float:
        first, *others = self._settings.vector_shares
        if not (others and points.vectors.size):
            return first

        def loss(share: float) -> float:
            total = sum(loss for loss, _ in self._fit(share, points, rows)[1])
            return total * (1 - _CLEAR_GAIN) if share == first else total

        return min((first, *others), key=loss)

    def _fit(
        self, vector_share: float, points: Points, rows: Places
    ) -> tuple[KernelRidge, list[tuple[float, tuple[float, ...]]]]:
        """Fit on these rows. Return the fit, and each output's leave-one-out loss and calibration."""
        settings, truth = self._settings, self._truth[rows]
        most = min(_MOST_CHECKED, _MOST_CHECKED_SCORES // truth.shape[1] + _FEWEST_LABELS)
        checked = spread(np.flatnonzero(self._calibrating[rows]), most)
        kernel = Kernel(settings.linear_share, settings.sharpness, vector_share)
        targets = (truth * self._balancing(truth.sum(axis=0))).tocsr()
        ridge = KernelRidge(kernel, points[rows], targets, self._penalties[rows], checked)
        right, calibrations = truth[checked].toarray(), []
        for each in self._columns:
            known = each.known[rows[checked]]
            calibrations.append(
                each.output.calibration(ridge.left_out[known, each.span], right[known, each.span])
            )
        return ridge, calibrations

    def _balancing(self, counts: Matrix) -> Matrix:
        counts = np.maximum(counts, 1)
        means = np.concatenate(
            [np.full(len(each.classes), counts[each.span].mean()) for each in self._columns]
        )
        return (means / counts) ** self._settings.balance


def _truth(outputs: Sequence[ClosedOutput], taught: Sequence[Lesson]) -> tuple[list[_Columns], Sparse]:
    """Return a column for each class of each output, which holds its share of each lesson's answers."""
    from scipy import sparse

    columns, entries, width = [], list[tuple[float, int, int]](), 0
    for output in outputs:
        answers = [lesson.classes.get(output.name, []) for lesson in taught]
        found = [
            (1 / len(given), row, name)
            for row, given in enumerate(answers)
            for each in given
            for name in each
        ]
        if classes := list(dict.fromkeys([*output.label_texts, *(name for _, _, name in found)])):
            places = {name: width + place for place, name in enumerate(classes)}
            entries += [(share, row, places[name]) for share, row, name in found]
            known = np.array(list(map(bool, answers)))
            columns.append(_Columns(output, classes, slice(width, width := width + len(classes)), known))
    shares, rows, places_of = np.array(entries).reshape(-1, 3).T
    return columns, sparse.csr_array(
        (shares, (rows.astype(int), places_of.astype(int))), (len(taught), width)
    )
