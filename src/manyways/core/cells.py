"""The question-by-way table, as policies and the search see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from manyways.core.usage import Usage

CellStatus = Literal["answered", "abstained", "truncated", "failed"]


@dataclass(frozen=True, slots=True)
class Tags:
    """What the search knows of a way before it has seen a reply. Its limits count these tags."""

    name: str
    family: str
    """Shared by the repeat samples of one prompt on one model. They are listed in sample order."""
    format: str | None = None
    """The reasoning format that it answers in. `format_set_size` counts the distinct ones."""
    depth: int | None = None
    """How often its plan was refined, or None if it has no plan. `refine_depth` picks one depth."""
    model: str | None = None
    """None for the program's main model."""
    effort: str | None = None
    """Its reasoning effort. Two efforts of one model count as two models."""
    learns: bool = False
    """Whether it learns from the training set, and so must be asked out of fold."""
    free: bool = False
    """Whether it answers with no model's reply, so that the race need never prune it."""
    runs_code: bool = False


@dataclass(frozen=True, slots=True)
class Cell:
    """One way's reply to one question. A `failed` cell got no reply, and casts no vote."""

    status: CellStatus
    answer: str | None
    key: str | None
    """The answer's canonical key. Cells vote together when their keys are equal, and None never votes."""
    usage: Usage
    text: str = ""
    fields: Mapping[str, "Cell"] = field(default_factory=dict, hash=False)
    """A record's fields, each with its own answer and key. A null that is an answer has a key too."""
    items: Mapping[str, "Cell"] | None = field(default=None, hash=False)
    """The items of a list of records, a set of labels or a dict, by an identity that equal items share."""
    logprob: float | None = None
    """The log-probability of the answer's own tokens."""
    confidence: float | None = None
    """The chance of being right that the reply itself states, from 0 to 1."""
    chars: int | None = None
    """The reply's length, where its text was not kept."""
    reason: str = "failed"
    """Why a failed cell got no reply, as `CallFailed.reason` names it."""
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    """A classifier's best answers by key, the best first. Each score is roughly a chance of being right."""
    reply_usage: Usage | None = None
    """What the reply cost by itself, if `usage` also has a call that restated it."""


@dataclass(frozen=True, slots=True)
class Rating:
    """The judge's score of a cell, None if unreadable. A 1-10 rating is divided by 10."""

    score: float | None
    usage: Usage


class Row(Protocol):
    """One question's cells, filled on demand and at most once. A row does not know the gold answer."""

    async def cell(self, way: str) -> Cell: ...

    async def rating(self, way: str) -> Rating: ...


Grader = Callable[[Cell], float]
"""Grades a cell's answer to one question, from 0 (wrong) to 1 (right)."""

Spending = Callable[[Usage, Cell | None], Usage]
"""Gives what a user's whole module spends on a question, from its program's usage and answer."""
