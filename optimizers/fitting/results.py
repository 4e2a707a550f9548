"""What goes into a search, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass

from manyways.core.cells import Cell
from manyways.core.errors import CapReached
from manyways.programs.spec import ParamValue, Point


@dataclass(frozen=True, slots=True)
class Trial:
    """One point that the search tried, measured by replay on the dev questions."""

    number: int
    params: Mapping[str, ParamValue]
    """Always holds `format_set_size`, `refine_depth` and `selector`."""
    ways: tuple[str, ...]
    accuracy: float
    tokens: float
    """This and the next two are means per question."""
    calls: float
    cost: float | None


@dataclass(frozen=True, slots=True)
class Fit:
    """All that a search found."""

    trials: tuple[Trial, ...]
    front: tuple[Point, ...]
    """The points that no other beats on both accuracy and price, and the chosen one. Cheapest first."""
    chosen: Point
    stopped: CapReached | None
    """The cap that cut the filling of the table short."""
    questions: int
    """How many dev questions the figures rest on."""
    notes: tuple[str, ...]
    cells: Mapping[tuple[str, str], Cell]
    """Every cell that was filled, by row id and way."""
