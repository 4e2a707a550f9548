"""The plain vote: ask every way at once, and give the most frequent answer."""

import math
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from manyways.programs.policies.base import ABSTAIN, Batch, Pick, Policy, PolicyData, Responses


class Calibration(PolicyData):
    """A logistic curve over the agreeing share, fitted on the dev questions."""

    unanimous: float
    """The log-odds of being right when every way agrees."""
    slope: float
    fields: dict[str, float] = Field(default_factory=dict)
    """Added for each field of a record, since some are easier than others."""

    def chance(self, share: float, field: str | None = None) -> float:
        """Return the chance that an answer is right, given the share of the ways that gave it."""
        log_odds = self.unanimous + self.slope * (share - 1) + self.fields.get(field or "", 0.0)
        return (1 + math.tanh(log_odds / 2)) / 2


class CountingPolicy(Policy):
    """A policy whose confidence follows from how many ways agree with its answer."""

    calibration: Calibration | None = None
    """With none, the confidence is the agreeing share itself."""

    def pick(self, voters: list[str], responses: Responses) -> Pick:
        """Give the answer of `voters`, the ways that agree on it."""
        if not voters:
            return ABSTAIN
        share = len(voters) / sum(cell.status != "failed" for cell in responses.cells.values())
        return Pick(
            voters[0], self.calibration.chance(share, responses.field_name) if self.calibration else share
        )


def plurality(groups: Iterable[list[str]]) -> list[str]:
    """Return the largest group of ways that agree: the earliest among equals, and empty if there is none."""
    return max(groups, key=len, default=[])


class Vote(CountingPolicy):
    """Asks every way in one batch and gives the most frequent answer, with ties to the earliest way."""

    kind: Literal["vote"] = "vote"

    def step(self, responses: Responses) -> Batch | Pick:
        if not responses.cells:
            return Batch(ask=self.ways)
        return self.pick(plurality(responses.ways_by_answer().values()), responses)
