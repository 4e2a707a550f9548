"""A point of the front. It stands apart from the program file, so that a search need not import DSPy."""

from manyways.core.settings import FrozenModel
from manyways.programs.policies import AnyPolicy

ParamValue = int | float | str | bool | None


class Point(FrozenModel):
    """A policy that is ready to run, with its cross-validated means per dev question."""

    params: dict[str, ParamValue]
    """`format_set_size` counts the formats in use, and `refine_depth` is None when no plan is."""
    policy: AnyPolicy
    accuracy: float
    tokens: float
    calls: float
    cost: float | None
    min_confidence: float | None = None
    """The threshold at which this policy keeps the target precision. None if it promises no precision."""
