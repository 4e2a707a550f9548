"""What the user can set or pin in a search."""

from typing import Literal

from pydantic import Field

from manyways.core.settings import Settings

Method = Literal["auto", "format-adapter", "auto-evolve"]
Selector = Literal[
    "sequential", "vote", "eq5-labels", "eq5-scores", "eq5-question", "weighted-vote", "top-score"
]
Unit = Literal["tokens", "money", "calls"]

SCORE_SELECTORS: tuple[Selector, ...] = ("eq5-scores", "eq5-question", "weighted-vote", "top-score")


class SearchSettings(Settings):
    """A search parameter that is None is searched. Any other value pins it."""

    method: Method = "auto"
    trials: int = Field(default=100, ge=1)
    seed: int = 0

    format_set_size: int | None = Field(default=None, ge=0)
    refine_depth: int | None = Field(default=None, ge=0)
    selector: Selector | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    """How sure the sequential selector must be that more calls would not mend its answer."""

    token_price: float = Field(default=0.7, ge=0)
    """The points of accuracy that a doubling of the spending must buy."""
    unit: Unit = "tokens"
    max_tokens_per_question: float | None = Field(default=None, gt=0)
    """A limit on the mean."""
    race: bool = True
    judge: bool = True
    storage: str | None = Field(default=None, repr=False)
    """An Optuna storage URL, which may hold a password."""
