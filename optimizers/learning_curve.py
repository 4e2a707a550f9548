"""The classifier's learning curve, cross-validated on the training set. It takes no call and no test row."""

import math
import random
from collections.abc import Hashable, Sequence
from statistics import fmean

from manyways.answers import RecordType, answer_type_for
from manyways.core.concurrency import gather
from manyways.core.intervals import mean_grade, paired_gain
from manyways.core.task import Task
from manyways.programs.evidence import LearningCurve
from manyways.programs.learning.outputs import closed_outputs
from manyways.programs.learning.training_set import TrainingRow, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.classifier import Classifier

_FOLDS = 5
_MOST_SCORED = 1_000
"""So many rows give an interval of about two points. Once they are scored, no further fold is fitted."""
_HALVINGS = 3
_FEWEST_ROWS = 10


async def learning_curve(task: Task, rows: TrainingSet, roles: Roles, seed: int = 0) -> LearningCurve | None:
    """Score the classifier on held-out labels, with an eighth, a quarter, a half and all of the others.

    Returns:
        None if no classifier suits the task, or the labels are too few for two points.
    """
    labelled = list({row.twin_key: row for row in rows.rows if not row.by_model}.values())
    random.Random(seed).shuffle(labelled)
    held = min(len(labelled) // _FOLDS, _MOST_SCORED)
    halved = ((len(labelled) - held) // 2**times for times in range(_HALVINGS, -1, -1))
    sizes = [size for size in halved if size >= _FEWEST_ROWS]
    if len(sizes) < 2 or not Classifier.suits(task, rows):
        return None
    grades: dict[int, list[float]] = {size: [] for size in sizes}
    every_key: set[Hashable] = {row.twin_key for row in rows.rows}
    for fold in range(min(_FOLDS, math.ceil(_MOST_SCORED / held))):
        start, end = fold * held, (fold + 1) * held
        others = labelled[end:] + labelled[:start]
        for size in sizes:
            subset = rows.without(every_key - {row.twin_key for row in others[:size]})
            grades[size] += await _grades(Classifier().bind(task, roles, subset), labelled[start:end])
    return LearningCurve(
        labels=tuple(sizes),
        scores=tuple(map(mean_grade, grades.values())),
        last_gain=paired_gain(grades[sizes[-1]], grades[sizes[-2]]),
    )


async def _grades(classifier: Classifier, rows: Sequence[TrainingRow]) -> list[float]:
    """Grade its answer to each row. Of a record, only the fields that it can give count."""
    cells = await gather(classifier.answer(row.question) for row in rows)
    pairs, answer_type = zip(cells, rows, strict=True), answer_type_for(classifier.task)
    if not isinstance(answer_type, RecordType):
        return [answer_type.grade(cell.answer, [row.answer]) for cell, row in pairs]
    closed = {output.name for output in closed_outputs(classifier.task)}
    by_field = (answer_type.grades(cell.answer, [row.answer]) for cell, row in pairs)
    return [fmean([grade for name, grade in each.items() if name in closed] or [0]) for each in by_field]
