"""Fits a task's closed outputs on training rows, and gives the chances of their answers."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, TypeVar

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
Choices = Annotated[tuple[Share, ...], Field(min_length=1)]
"""The first is used, unless another is clearly better on the rows that are left out in turn."""
Chances = dict[str, list[tuple[str, float]]]
T = TypeVar("T")

_FEWEST_LABELS = 20
"""With fewer, a model's answers calibrate the chances too."""
_MOST_CHECKED, _MOST_CHECKED_SCORES = 600, 300_000
_TRIAL_ROWS = 600
_CLEAR_SHARE, _CLEAR_LOSS = 0.05, 2.0
"""A choice is clearly better if it saves this share of the summed log loss, and this much more."""


class Hyperparameters(Settings):
    """What decides a fit, beside its rows. `benchmarks/classifier.py` shows what each is worth."""

    ridge: Annotated[float, Field(ge=1e-4)] = 0.1
    model_ridge: Annotated[float, Field(ge=1e-4)] = 0.5
    """The ridge of a row that a model answered, which may be wrong."""
    linear_share: Share = 0.3
    sharpness: Annotated[float, Field(gt=0, le=50)] = 2.0
    vector_shares: Choices = (1.0, 0.2)
    """Of the Gaussian kernel. The second is for texts that the embedder cannot read, as in Thai."""
    balances: Choices = (0.35, 0.12)
    """A class's score is divided by its count to this power, or rare classes would seldom win.

    The second is for one class that is far larger than the rest, such as "other".
    """
    label_rows: bool = True
    """Whether each label's name and description is a training row too."""
    unseen_labels: bool = True
    """Whether that holds for a label that no row has."""
    unfamiliar: Share = 0.05
    """Chances shrink for a question that is as far from every row as the loneliest share of the rows is."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A text to learn from, with its classes by output. Twins are one lesson, with the classes of each."""

    text: Text
    classes: Mapping[str, list[list[str]]]
    by_model: bool = False
    is_label: bool = False


def lessons(
    task: Task, rows: Iterable[TrainingRow], *, label_rows: bool, unseen_labels: bool = True
) -> list[Lesson]:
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
    seen = {name for lesson in merged.values() for each in lesson.classes.values() for name in chain(*each)}
    named = (
        Lesson((text,), {output.name: [[label]]}, is_label=True)
        for output in outputs
        for label, text in output.label_texts.items()
        if unseen_labels or label in seen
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


@dataclass(frozen=True, slots=True)
class _Calibration:
    """What turns an output's scores into chances."""

    scales: Matrix
    parameters: tuple[float, ...]


class FittedClassifier:
    """One kernel ridge fit for all the closed outputs. Its leave-one-out scores calibrate the chances.

    Args:
        thoroughness: Leave out so many times the rows that a calibration needs.
    """

    def __init__(
        self,
        task: Task,
        taught: Sequence[Lesson],
        features: Features,
        settings: Hyperparameters,
        thoroughness: int = 1,
    ) -> None:
        self._settings, self._thoroughness = settings, thoroughness
        self._columns, self._truth = _truth(closed_outputs(task), taught)
        self._penalties = np.array(
            [settings.model_ridge if each.by_model else settings.ridge for each in taught]
        )
        rows = np.array([not each.is_label for each in taught])
        labelled = rows & [not each.by_model for each in taught]
        self._calibrating = labelled if labelled.sum() >= _FEWEST_LABELS else rows

        space, every = Space(features), np.arange(len(taught))
        points, share = space.points(features), settings.vector_shares[0]
        if points.vectors.size and len(settings.vector_shares) > 1:
            trial = spread(every, _TRIAL_ROWS)
            _, share = _chosen([(self._fit(each, points, trial)[0], each) for each in settings.vector_shares])
        _, self._ridge, self._calibrations = self._fit(share, points, every)
        nearest = self._ridge.nearest
        self._familiar = float(np.quantile(nearest, settings.unfamiliar)) if len(nearest) else 1.0
        self._index = Index(space, points)

    def chances(self, features: Features) -> list[Chances]:
        """Return each text's likeliest answers by output, with their chances, the best first."""
        cosines = self._index.cosines(features)
        nearest = self._ridge.kernel.closeness(cosines).max(axis=1)
        return list(map(self._candidates, self._ridge.scores(cosines).round(9), nearest))

    def left_out(self) -> dict[int, Chances]:
        """Return the chances that a fit without each checked lesson gives it, by the lesson's place."""
        chances = map(self._candidates, self._ridge.left_out.round(9), self._ridge.nearest)
        return dict(zip(self._ridge.checked.tolist(), chances, strict=True))

    def _candidates(self, scores: Matrix, nearest: float) -> Chances:
        found, trust = {}, min(max(nearest / max(self._familiar, 0.01), 0), 1) ** 2
        for each, fitted in zip(self._columns, self._calibrations, strict=True):
            answers = each.output.candidates(
                each.classes, fitted.scales * scores[each.span], fitted.parameters
            )
            found[each.output.name] = [
                (answer, round(float(trust * chance), 6)) for answer, chance in answers
            ]
        return found

    def _fit(
        self, vector_share: float, points: Points, rows: Places
    ) -> tuple[float, KernelRidge, list[_Calibration]]:
        """Fit on these rows. Return the leave-one-out loss, the fit, and each output's calibration."""
        settings, truth = self._settings, self._truth[rows]
        most = min(_MOST_CHECKED, _MOST_CHECKED_SCORES // truth.shape[1] + _FEWEST_LABELS)
        checked = spread(np.flatnonzero(self._calibrating[rows]), self._thoroughness * most)
        kernel = Kernel(settings.linear_share, settings.sharpness, vector_share)
        ridge = KernelRidge(kernel, points[rows], truth, self._penalties[rows], checked)
        right, counts = truth[checked].toarray(), np.maximum(truth.sum(axis=0), 1)

        def calibrated(each: _Columns, balance: float) -> tuple[float, _Calibration]:
            known, scales = (
                each.known[rows[checked]],
                (counts[each.span].mean() / counts[each.span]) ** balance,
            )
            loss, parameters = each.output.calibration(
                scales * ridge.left_out[known, each.span], right[known, each.span]
            )
            return loss, _Calibration(scales, parameters)

        chosen = [
            _chosen([calibrated(each, balance) for balance in settings.balances]) for each in self._columns
        ]
        return sum(loss for loss, _ in chosen), ridge, [calibration for _, calibration in chosen]


def _chosen(tried: Sequence[tuple[float, T]]) -> tuple[float, T]:
    """Return the first pair of a loss and a choice, unless another is clearly better."""
    best = min(tried, key=lambda pair: pair[0])
    return best if best[0] < (1 - _CLEAR_SHARE) * tried[0][0] - _CLEAR_LOSS else tried[0]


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
