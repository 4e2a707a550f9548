"""What a search returns."""

from dataclasses import dataclass

from manyways.core.intervals import Estimate
from manyways.programs.policies.point import Point
from manyways.programs.policies.vote_model import VoteModel


@dataclass(frozen=True, slots=True)
class GridPoint:
    """One format-set size at one refine depth, with its cross-validated score and means per question."""

    format_set_size: int
    refine_depth: int | None
    """None for no plan."""
    accuracy: Estimate
    tokens: float
    calls: float
    cost: float | None


@dataclass(frozen=True, slots=True)
class SizeDepthGrid:
    """Every size by every depth, on the same questions and folds, with all else held equal."""

    points: tuple[GridPoint, ...]
    """By size, then by depth."""
    note: str
    """What was held equal, and what the grid rests on."""

    @property
    def sizes(self) -> list[int]:
        return list(dict.fromkeys(point.format_set_size for point in self.points))

    @property
    def depths(self) -> list[int | None]:
        return list(dict.fromkeys(point.refine_depth for point in self.points))

    def at(self, size: int, depth: int | None) -> GridPoint:
        return next(p for p in self.points if (p.format_set_size, p.refine_depth) == (size, depth))


@dataclass(frozen=True, slots=True)
class Fit:
    """All that a search found."""

    trials: tuple[Point, ...]
    """Every trial, in the order of their numbers."""
    front: tuple[Point, ...]
    """The points that no other beats on both accuracy and price, and the chosen one. Cheapest first."""
    chosen: Point
    questions: int = 0
    """How many dev questions the figures rest on."""
    notes: tuple[str, ...] = ()
    grid: SizeDepthGrid | None = None
    """None when there is only one size and one depth to compare."""
    best_way: str | None = None
    """The way that scored most by itself: a baseline on the test set."""
    partial_credit: bool = False
    """Whether any grade lay between 0 and 1, so that the scores are no accuracy."""
    min_confidence: float | None = None
    """The threshold that keeps `target_precision`. None if that was not asked for, or cannot be promised."""
    unmet: tuple[str, ...] = ()
    """Those of `notes` that say why a target cannot be promised."""
    votes: VoteModel | None = None
    """The vote model of all the ways that stayed in the race."""
