"""The filled part of the question-by-way table, with its grades."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from manyways.core.cells import WayTraits
from manyways.core.usage import Usage
from manyways.optimizers.fitting.settings import Unit
from manyways.programs.policies.base import Seen

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def spending(usage: Usage, unit: Unit) -> float:
    return {"tokens": usage.tokens, "money": usage.cost or 0.0, "calls": usage.calls}[unit]


@dataclass(frozen=True, slots=True)
class Line:
    """One dev question: a cell for every way, the ratings that there are, and which ways were right."""

    seen: Seen
    right: Mapping[str, bool]

    def answers(self) -> dict[str, bool]:
        """Whether each distinct answer is right, by the first way that gave it."""
        return {ways[0]: self.right[ways[0]] for ways in self.seen.ways_by_answer().values()}


@dataclass(frozen=True)
class Table:
    """Its arrays are questions by ways."""

    ways: tuple[WayTraits, ...]
    lines: tuple[Line, ...]

    def take(self, questions: Iterable[int]) -> "Table":
        return Table(self.ways, tuple(self.lines[question] for question in questions))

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
        for line in self.lines:
            numbers: dict[str | None, int] = {None: -1}
            rows.append([numbers.setdefault(line.seen.cells[way].key, len(numbers)) for way in self.names])
        return np.array(rows, dtype=np.int64)

    @cached_property
    def right(self) -> Flags:
        return np.array([[line.right[way] for way in self.names] for line in self.lines], dtype=bool)

    @cached_property
    def failed(self) -> Flags:
        return np.array(
            [[line.seen.cells[way].status == "failed" for way in self.names] for line in self.lines]
        )

    def unit(self, wanted: Unit) -> Unit:
        """The unit asked for or, where the cells do not tell it, the next best."""
        usages = [cell.usage for line in self.lines for cell in line.seen.cells.values()]
        if wanted == "money" and all(u.cost is not None for u in usages) and any(u.cost for u in usages):
            return "money"
        return "tokens" if wanted != "calls" and any(usage.tokens for usage in usages) else "calls"

    def prices(self, wanted: Unit) -> Floats:
        """What each way spends on a question. A free way counts as very cheap, so that ratios exist."""
        unit = self.unit(wanted)
        spent = np.array(
            [[spending(line.seen.cells[w].usage, unit) for w in self.names] for line in self.lines]
        )
        means: Floats = spent.sum(axis=0) / np.maximum((~self.failed).sum(axis=0), 1)
        return np.maximum(means, (means.max() or 1.0) / 1000)
