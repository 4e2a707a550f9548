"""The pilot: a few real replies in each way, which show how long replies run and how often ways disagree."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, cycle
from statistics import fmean

from manyways.core.cells import Cell, GradedRow, Rating
from manyways.core.concurrency import gather
from manyways.core.usage import Usage
from manyways.optimizers.forecast.workload import Workload
from manyways.programs.ways.prompt import Way

USUAL_DISSENT = 0.2
"""The chance that two ways answer a question differently, until replies show it."""

_FEWEST_CALLS, _FEWEST_A_WAY = 24, 2


@dataclass(frozen=True, slots=True)
class Pilot:
    """The first replies of a compile."""

    cells: Mapping[tuple[str, str], Cell]
    """By row id and way."""
    ratings: Sequence[Rating]

    def usages(self, load: Workload) -> tuple[Usage, ...]:
        """Return what its calls of this workload's shape took, less those that failed."""
        own = [cell.usage for (_, way), cell in self.cells.items() if load.way and way == load.way.name]
        own += [rating.usage for rating in self.ratings if load.role == "judge"]
        return tuple(usage for usage in own if usage.tokens)


async def run_pilot(ways: Sequence[Way], rows: Sequence[GradedRow], *, rate: bool) -> Pilot:
    """Ask each way a few of `rows`, and with `rate` have one reply of each scored.

    Given the race's first rows, it costs nothing more. The ways take the rows in turn, since lengths vary as
    much by question as by way.
    """
    each = min(len(rows), max(_FEWEST_A_WAY, math.ceil(_FEWEST_CALLS / len(ways))))
    places = list(zip(cycle(rows), (way.name for way in ways for _ in range(each))))
    cells = await gather(row.row.cell(way) for row, way in places)
    ratings = await gather(row.row.rating(way) for row, way in places[::each] if rate)
    return Pilot({(row.id, way): cell for (row, way), cell in zip(places, cells, strict=True)}, ratings)


def dissent_among(cells: Mapping[tuple[str, str], Cell]) -> float:
    """Return the share of pairs of answers to one question that differ, in cells by row id and way."""
    keys: dict[str, list[str]] = defaultdict(list)
    for (row, _), cell in cells.items():
        if cell.key is not None:
            keys[row].append(cell.key)
    differing = [one != other for answers in keys.values() for one, other in combinations(answers, 2)]
    return fmean(differing) if differing else USUAL_DISSENT
