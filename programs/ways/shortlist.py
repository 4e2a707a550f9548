"""A question's shortlist: the few labels that it is likely to have, out of many."""

import functools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from manyways.answers import RecordType, answer_type_for, label_key
from manyways.answers.types.list import items_of
from manyways.core.cells import Cell
from manyways.core.task import AnswerField, Question, Task
from manyways.programs.learning.training_set import TrainingRow, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.signatures.labels import is_long, narrowed

_CATCH_ALL = {*map(label_key, ("other", "others", "none", "none of these", "unknown", "oos", "out of scope"))}
"""Such a label is rare among the examples, and is the right one for a question that is like none of them."""
_ROWS_PER_LABEL = 3
"""The nearest rows that are read for each place on the shortlist, since many share a label."""
_REMEMBERED = 512


class Shortlister:
    """Narrows a task to the labels of the nearest rows, the classifier's best, and the nearest by name.

    Args:
        size: How many labels an output keeps, besides any such as "other".
    """

    def __init__(self, task: Task, roles: Roles, training_set: TrainingSet, size: int) -> None:
        self._task, self._roles, self._training_set, self._size = task, roles, training_set, size
        self._classifier = None
        if training_set.rows:
            from manyways.programs.ways.classifier import Classifier  # it imports NumPy

            self._classifier = Classifier().bind(task, roles, training_set)
        # All the ways that are asked one question show it the same shortlist.
        self._latest: dict[Hashable, Task] = training_set.shared((Shortlister, task, size), dict)

    async def task_for(self, question: Question) -> Task:
        """Return the task with only the question's likely labels, which keep their order."""
        key = (*question.inputs.items(), question.choices)
        if not (task := self._latest.get(key)):
            if len(self._latest) >= _REMEMBERED:
                self._latest.clear()
            task = self._latest[key] = await self._narrowed(question)
        return task

    async def _narrowed(self, question: Question) -> Task:
        rows = await self._training_set.nearest(question, _ROWS_PER_LABEL * self._size, self._roles)
        guess = await self._classifier.answer(question) if self._classifier else None
        places = {
            output.name: await self._places(output, question, rows, guess)
            for output in self._task.outputs
            if is_long(output, self._size)
        }
        return narrowed(self._task, self._size, lambda output: places[output.name])

    async def _places(
        self, output: AnswerField, question: Question, rows: Sequence[TrainingRow], guess: Cell | None
    ) -> list[int]:
        """Take a label from each source in turn. Names find the labels that no row has."""
        labels = _labels_of(output)
        guess = guess.fields.get(output.name) if guess and self._task.fields else guess
        named = await labels.names.nearest(question, self._size, self._roles)
        sources = (
            labels.places_in(self._answers(output, rows)),
            labels.places_in([guess.answer, *guess.scores] if guess else []),
            (int(row.answer) for row in named),
        )
        ranked = dict.fromkeys(place for place in chain(*zip_longest(*sources)) if place is not None)
        return sorted({*islice(ranked, self._size), *labels.catch_all})

    def _answers(self, output: AnswerField, rows: Sequence[TrainingRow]) -> list[str | None]:
        if isinstance(record := answer_type_for(self._task), RecordType):
            return [record.split(row.answer)[output.name] for row in rows]
        return [row.answer for row in rows]


class _Labels:
    """One output's labels, arranged to be found by an answer or by their likeness to a question."""

    def __init__(self, output: AnswerField) -> None:
        self._several = output.answer_type == "list"
        self._places = {label_key(label): place for place, label in enumerate(output.labels)}
        self.catch_all = [self._places[key] for key in _CATCH_ALL & self._places.keys()]
        self._places |= {label: place for place, label in enumerate(output.labels)}
        described = zip_longest(output.labels, output.label_descriptions, fillvalue="")
        self.names = TrainingSet(
            rows=tuple(
                TrainingRow(inputs={"label": f"{label.replace('_', ' ')} {description}"}, answer=str(place))
                for place, (label, description) in enumerate(described)
            )
        )

    def places_in(self, answers: Iterable[str | None]) -> Iterator[int]:
        """Yield the place of each label that the answers name, once."""
        named = (each for answer in answers if answer for each in self._items(answer))
        places = (self._places.get(label, self._places.get(label_key(label))) for label in named)
        return (place for place in dict.fromkeys(places) if place is not None)

    def _items(self, answer: str) -> list[str]:
        return items_of(answer) if self._several else [answer]


_labels_of = functools.lru_cache(maxsize=8)(_Labels)
