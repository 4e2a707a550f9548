"""What the user can set or pin in a search."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator
from pydantic_core import PydanticCustomError

from manyways.core.settings import Settings
from manyways.core.usage import Unit
from manyways.programs.evidence import Targets

Method = Literal["auto", "format-adapter", "auto-evolve"]
Selector = Literal[
    "sequential", "vote", "eq5-labels", "eq5-scores", "eq5-question", "weighted-vote", "top-score"
]
MetricName = Literal["accuracy", "macro-f1", "f1"]

SCORE_SELECTORS: tuple[Selector, ...] = ("eq5-scores", "eq5-question", "weighted-vote", "top-score")

_SPAN = re.compile(r"\s*(\d{1,3})(?:\.0)?\s*(?:\.\.\s*(\d{1,3})\s*)?")


def _whole_numbers(value: Any) -> int | tuple[int, ...] | None:
    """Read `3`, `2..8` or `0,2,4`, or a collection of numbers. A single number stays an int."""
    if value is None:
        return None
    parts = value if isinstance(value, list | tuple | set | range) else str(value).split(",")
    matches = [_SPAN.fullmatch(str(part)) for part in parts]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) if match else () for match in matches]
    if not spans or not all(spans):
        raise PydanticCustomError(
            "whole_numbers", "Give a whole number from 0 to 999, a range such as 2..8 or a list such as 0,2,4"
        )
    first, *others = sorted({number for span in spans for number in span})
    return (first, *others) if others else first


Candidates = Annotated[int | tuple[int, ...] | None, BeforeValidator(_whole_numbers)]
"""The values to search among: one (a pin), several, or None for all that the ways allow."""


class SearchSettings(Settings):
    """The settings of a search. A search parameter that is None is searched, and a single value pins it."""

    method: Method = "auto"
    trials: int = Field(default=100, ge=1)
    seed: int = 0
    metric: MetricName = "accuracy"
    """What the search maximises. `f1` is the mean of the rows' own grades, as `accuracy` is."""

    format_set_size: Candidates = None
    refine_depth: Candidates = None
    selector: Selector | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    """How sure the sequential selector must be that more calls would not change its answer."""

    token_price: float = Field(default=0.7, ge=0)
    """The points of accuracy that a doubling of the spending must buy."""
    unit: Unit = "tokens"
    max_tokens_per_question: float | None = Field(default=None, gt=0)
    """A limit on the mean."""
    max_cost_per_question: float | None = Field(default=None, gt=0)
    """A limit on the mean, in dollars. The best program within it is chosen."""
    target_accuracy: float | None = Field(default=None, gt=0, le=1)
    """The cheapest program that reaches this score is chosen."""
    target_precision: float | None = Field(default=None, gt=0, lt=1)
    """The program abstains so that at least this share of its answers is right."""
    embedder: str | None = None
    """The model that gives the learning ways their sentence vectors, or "none". None is the default."""
    race: bool = True
    judge: bool = True
    storage: str | None = Field(default=None, repr=False)
    """An Optuna storage URL, which may hold a password."""

    @field_validator(
        "target_accuracy",
        "target_precision",
        "max_cost_per_question",
        "max_tokens_per_question",
        mode="before",
    )
    @classmethod
    def _read_none(cls, value: Any) -> Any:
        """Read `none`, by which a refit drops one of its program's targets."""
        return None if str(value).strip().lower() == "none" else value

    @property
    def targets(self) -> Targets:
        """What the user asked the program to achieve."""
        return Targets(**self.model_dump(include=self.model_fields_set & Targets.model_fields.keys()))

    @property
    def sizes(self) -> tuple[int, ...]:
        """The values given for `format_set_size`, rising. Empty when it is left to the search."""
        return _as_tuple(self.format_set_size)

    @property
    def depths(self) -> tuple[int, ...]:
        """The values given for `refine_depth`, rising. Empty when it is left to the search."""
        return _as_tuple(self.refine_depth)

    @property
    def price_of_doubling(self) -> float:
        """`token_price`, or 0 within `max_cost_per_question` unless the user has set it."""
        is_free = self.max_cost_per_question and "token_price" not in self.model_fields_set
        return 0.0 if is_free else self.token_price

    @property
    def pinned_selector(self) -> Selector | None:
        """The selector that the user set, or that the method or a threshold implies."""
        if self.selector is not None:
            return self.selector
        if self.method == "auto-evolve":
            return "vote"
        if self.threshold is not None:
            return "sequential"
        return "eq5-scores" if self.method == "format-adapter" else None

    @property
    def rates_every_reply(self) -> bool:
        """Whether the selector needs the judge's score of every reply."""
        return self.pinned_selector in SCORE_SELECTORS

    @property
    def tries_judge(self) -> bool:
        """Whether the judge is tested on disputed answers, to be used if it proves itself."""
        return self.judge and self.pinned_selector in (None, "sequential")


def _as_tuple(given: int | tuple[int, ...] | None) -> tuple[int, ...]:
    return (given,) if isinstance(given, int) else given or ()
