"""The plain vote: ask every way at once, and give the most frequent answer."""

import math
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from manyways.programs.policies.base import ABSTAIN, Policy, Seen, Verdict, Wave


class Calibration(BaseModel):
    """A logistic curve over the agreeing share, fitted on the dev questions."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    unanimous: float
    """The log-odds of being right when every way agrees."""
    slope: float

    def chance(self, share: float) -> float:
        return (1 + math.tanh((self.unanimous + self.slope * (share - 1)) / 2)) / 2


class Counting(Policy):
    """A policy whose confidence follows from how many ways agree with its answer."""

    calibration: Calibration | None = None
    """With none, the confidence is the agreeing share itself."""

    def verdict(self, backers: list[str], seen: Seen) -> Verdict:
        """Give the answer of `backers`, the ways that agree on it."""
        if not backers:
            return ABSTAIN
        share = len(backers) / sum(cell.status != "failed" for cell in seen.cells.values())
        return Verdict(backers[0], self.calibration.chance(share) if self.calibration else share)


def plurality(camps: Iterable[list[str]]) -> list[str]:
    """The largest camp, the earliest among equals, and empty if there is none."""
    return max(camps, key=len, default=[])


class Vote(Counting):
    """One wave and a plurality, with ties to the earliest way. With one way, it gives that way's answer."""

    kind: Literal["vote"] = "vote"

    def step(self, seen: Seen) -> Wave | Verdict:
        if not seen.cells:
            return Wave(ask=self.ways)
        return self.verdict(plurality(seen.ways_by_answer().values()), seen)
