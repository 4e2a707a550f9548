"""A classifier that is fitted on the training set, and answers with no call to a language model."""

import asyncio
import dataclasses
import functools
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import JsonValue

from manyways.answers import BaseAnswerType, RecordType, answer_type_for
from manyways.core.cells import Cell
from manyways.core.concurrency import Batcher
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.learning.classifier import Chances, FittedClassifier, Hyperparameters, lessons
from manyways.programs.learning.features import Features, text_of
from manyways.programs.learning.outputs import BEST, closed_outputs
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways import reading
from manyways.programs.ways.base import Way

_NO_ANSWER = Cell("abstained", None, None, Usage())
_MOST_LEFT_OUT, _THOROUGHNESS = 3_000, 5
"""So many rows take a second or two to fit. A usual fit leaves out a fifth as many."""


class Classifier(Way):
    """Answers by kernel ridge regression on the n-grams and sentence vectors of the training set.

    It serves labels, yes or no, lists of labels, and such fields of a record, whose other fields abstain.
    The program file holds no weights: it is fitted when it is first asked, the same way each time.
    """

    kind = "classifier"
    calls = 0

    name: str = "classifier"
    settings: Hyperparameters = Hyperparameters()

    @staticmethod
    def suits(task: Task, training_set: TrainingSet) -> bool:
        """Return whether the task has a closed output for which the rows show at least two answers."""
        taught = lessons(task, training_set.rows, label_rows=False) if closed_outputs(task) else []
        shown = {
            (name, frozenset(classes))
            for lesson in taught
            for name, answers in lesson.classes.items()
            for classes in answers
        }
        return len(shown) > len({name for name, _ in shown})

    @property
    def learns(self) -> bool:
        return True

    async def answer(self, question: Question) -> Cell:
        try:
            cell = await self._answerer((question, self.roles))
        except CallFailed as error:
            return reading.failed(error)
        return dataclasses.replace(cell, usage=self.training_set.usage(question, self.roles))

    async def left_out(self, task: Task, rows: TrainingSet, roles: Roles) -> dict[Hashable, Cell]:
        """Answer the first labelled rows in a single fit, each as if it and its twins were left out."""
        rows = rows.with_rows(tuple(sorted(rows.rows, key=lambda row: row.by_model)[:_MOST_LEFT_OUT]))
        taught = lessons(task, rows.rows, label_rows=self.settings.label_rows)
        features = await rows.features([lesson.text for lesson in taught], roles)
        fitted = await _in_turn(
            lambda: FittedClassifier(task, taught, features, self.settings, _THOROUGHNESS)
        )
        whole = answer_type_for(task)
        cells = {
            taught[place].text: _answer(task, whole, chances) for place, chances in fitted.left_out().items()
        }
        return {row.twin_key: cells[row.text] for row in rows.rows if row.text in cells}

    def build(self) -> None:
        # Ways on one training set share one fit, as a shortlist does with the classifier itself.
        make = functools.partial(_Answerer, self.task, self.training_set, self.settings)
        self._answerer = self.training_set.shared((self.task, self.settings), lambda: Batcher(make()))

    def to_json(self) -> dict[str, JsonValue]:
        """Write the settings even at their defaults, so that a release with other defaults fits the same."""
        return super().to_json() | {"settings": self.settings.model_dump(mode="json")}


async def _in_turn(fit: Callable[[], FittedClassifier]) -> FittedClassifier:
    """Fit off the loop's thread, and one fold at a time, since a fit may need 300 MB while it runs."""
    return await asyncio.get_running_loop().run_in_executor(_fitter(os.getpid()), fit)


@functools.cache
def _fitter(process: int) -> ThreadPoolExecutor:
    """Return this process's thread for fits. A fork needs its own."""
    return ThreadPoolExecutor(1, "fitter")


class _Answerer:
    """Answers a batch of questions, off the event loop's thread."""

    def __init__(self, task: Task, training_set: TrainingSet, settings: Hyperparameters) -> None:
        self._task, self._training_set, self._settings = task, training_set, settings
        self._fitted: FittedClassifier | None = None

    async def __call__(self, asked: list[tuple[Question, Roles | None]]) -> list[Cell]:
        task, features, roles = self._task, self._training_set.features, asked[0][1]
        if self._fitted is None:
            rows, settings = self._training_set.rows, self._settings
            taught = lessons(task, rows, label_rows=settings.label_rows, unseen_labels=settings.unseen_labels)
            if not any(any(map(any, lesson.classes.values())) for lesson in taught):
                return [_NO_ANSWER] * len(asked)
            training = await features([lesson.text for lesson in taught], roles)
            self._fitted = await _in_turn(lambda: FittedClassifier(task, taught, training, self._settings))
        questions = await features([text_of(question) for question, _ in asked], roles)
        return await asyncio.to_thread(self._cells, self._fitted, questions)

    def _cells(self, fitted: FittedClassifier, questions: Features) -> list[Cell]:
        whole = answer_type_for(self._task)
        return [_answer(self._task, whole, chances) for chances in fitted.chances(questions)]


def _answer(task: Task, whole: BaseAnswerType, chances: Chances) -> Cell:
    return (
        _record_cell(whole, chances)
        if isinstance(whole, RecordType)
        else _cell(whole, chances[task.output_field])
    )


_key = functools.lru_cache(maxsize=20_000)(lambda answer_type, answer: answer_type.key(answer))
_cell_of = functools.lru_cache(maxsize=20_000)(reading.cell_of)


def _cell(answer_type: BaseAnswerType, candidates: Sequence[tuple[str, float]]) -> Cell:
    keyed = [(key, answer, chance) for answer, chance in candidates if (key := _key(answer_type, answer))][
        :BEST
    ]
    if not keyed:
        return _NO_ANSWER
    _, answer, _ = keyed[0]
    scores = dict[str, float]()
    for each, _, chance in keyed:
        scores.setdefault(each, chance)
    cell = dataclasses.replace(_cell_of(answer_type, answer, answer), scores=scores)
    # A set of labels by itself is voted on as its one field.
    return dataclasses.replace(cell, fields=dict.fromkeys(cell.fields, cell)) if cell.fields else cell


def _record_cell(record: RecordType, chances: Mapping[str, Sequence[tuple[str, float]]]) -> Cell:
    fields = {name: _cell(answer_type, chances.get(name, ())) for name, answer_type in record.fields.items()}
    if (answer := record.join({name: cell.answer for name, cell in fields.items()})) is None:
        return _NO_ANSWER
    return Cell("answered", answer, record.key(answer), Usage(), answer, fields)
