"""The filled part of the question-by-way table, with its grades."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from manyways.core.cells import Cell, GradedRow, Grader, Tags
from manyways.core.errors import OUTAGE, CapReached
from manyways.core.usage import Usage
from manyways.optimizers.fitting.settings import Unit
from manyways.programs.policies.base import Decision, Responses

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def spending(usage: Usage, unit: Unit) -> float:
    return {"tokens": usage.tokens, "money": usage.cost or 0.0, "calls": usage.calls}[unit]


@dataclass(frozen=True, slots=True)
class FilledRow:
    """One dev question: a cell for every way, the ratings that there are, and each way's grade."""

    responses: Responses
    grades: Mapping[str, float]
    source: GradedRow = field(repr=False, compare=False)
    _graded: dict[tuple[str | None, str | None], float] = field(
        default_factory=dict, repr=False, compare=False
    )
    """The grades of fields and of assembled records, by field name and key."""

    def answers(self) -> dict[str, float]:
        """Return the grade of each distinct answer, by the first way that gave it."""
        return {ways[0]: self.grades[ways[0]] for ways in self.responses.ways_by_answer().values()}

    def grade(self, decision: Decision) -> float:
        """Return a decision's grade. Only a record assembled from several replies is new to the grader."""
        if (way := decision.pick.way) is None:
            return 0.0
        if decision.guess is not None:
            # Past a cap, a metric that calls a model cannot grade it, and the closest reply stands in.
            with suppress(CapReached):
                return self._grade_once(self.source.grade, decision.guess)
        return self.grades[way]

    def grade_field(self, name: str, cell: Cell | None, way: str) -> float:
        """Return the grade of one field's cell. A field with no grader takes that of `way`'s record."""
        if cell is None or cell.key is None:
            return 0.0
        grader = self.source.field_graders.get(name)
        return self._grade_once(grader, cell, name) if grader else self.grades[way]

    def by_field(self) -> list["FilledRow"]:
        """Split a record into a row for each field."""
        return [
            FilledRow(
                part, {way: self.grade_field(name, c, way) for way, c in part.cells.items()}, self.source
            )
            for name, part in self.responses.by_field().items()
        ]

    def _grade_once(self, grader: Grader, cell: Cell, name: str | None = None) -> float:
        if (name, cell.key) not in self._graded:
            self._graded[name, cell.key] = float(grader(cell))
        return self._graded[name, cell.key]


@dataclass(frozen=True)
class Table:
    """A block of questions by ways in which every cell is filled. Its arrays are questions by ways."""

    ways: tuple[Tags, ...]
    rows: tuple[FilledRow, ...]
    by_class: bool = False
    """Whether the score is macro-F1, in which every class counts alike."""

    def take(self, questions: Iterable[int]) -> "Table":
        return Table(self.ways, tuple(self.rows[question] for question in questions), self.by_class)

    @cached_property
    def by_field(self) -> "Table":
        """The table on which votes are cast: this one or, for records, one with a row for each field."""
        fields = tuple(part for row in self.rows for part in row.by_field())
        return Table(self.ways, fields) if fields else self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(way.name for way in self.ways)

    @cached_property
    def families(self) -> dict[str, list[int]]:
        """The columns of each family, in sample order."""
        families: dict[str, list[int]] = {}
        for column, way in enumerate(self.ways):
            families.setdefault(way.family, []).append(column)
        return families

    @cached_property
    def answers(self) -> NDArray[np.int64]:
        """A number for each distinct answer to a question, and -1 for no answer."""
        rows = []
        for row in self.rows:
            numbers: dict[str | None, int] = {None: -1}
            rows.append(
                [numbers.setdefault(row.responses.cells[way].key, len(numbers)) for way in self.names]
            )
        return np.array(rows, dtype=np.int64)

    @cached_property
    def grades(self) -> Floats:
        return np.array([[row.grades[way] for way in self.names] for row in self.rows], dtype=float)

    @cached_property
    def failed(self) -> Flags:
        return np.array(
            [[row.responses.cells[way].status == "failed" for way in self.names] for row in self.rows]
        )

    @cached_property
    def lost(self) -> Flags:
        """The failed cells that say nothing of their way, since an outage took them. The others score 0."""
        reasons = [[row.responses.cells[way].reason == OUTAGE for way in self.names] for row in self.rows]
        lost: Flags = self.failed & np.array(reasons)
        return lost

    @cached_property
    def importance(self) -> Floats:
        """How much each question counts, with a mean of 1. By class, one of a rare class counts for more."""
        classes = [row.source.gold_class if self.by_class else None for row in self.rows]
        sizes = Counter(classes)
        return np.array([len(classes) / (len(sizes) * sizes[name]) for name in classes])

    @property
    def best_way(self) -> Tags:
        """The way that scores most by itself, on the questions that it did not lose to an outage."""
        scores = self.importance @ self.grades / np.maximum(self.importance @ ~self.lost, 1e-9)
        return self.ways[int(scores.argmax())]

    def unit(self, wanted: Unit) -> Unit:
        """Return the unit asked for or, where the cells do not tell it, the next best."""
        usages = [cell.usage for row in self.rows for cell in row.responses.cells.values()]
        usages += [rating.usage for row in self.rows for rating in row.responses.ratings.values()]
        if wanted == "money" and all(u.cost is not None for u in usages) and any(u.cost for u in usages):
            return "money"
        return "tokens" if wanted != "calls" and any(usage.tokens for usage in usages) else "calls"

    def prices(self, wanted: Unit) -> Floats:
        """Return what each way spends on a question. A free way counts as very cheap, so ratios exist."""
        unit = self.unit(wanted)
        spent = np.array(
            [[spending(row.responses.cells[w].usage, unit) for w in self.names] for row in self.rows]
        )
        means: Floats = spent.sum(axis=0) / np.maximum((~self.failed).sum(axis=0), 1)
        return np.maximum(means, (means.max() or 1.0) / 1000)
