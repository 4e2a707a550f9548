"""Ask in a fitted order, weigh the votes, and stop once more calls are unlikely to change the answer."""

import math
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from manyways.core.cells import Cell
from manyways.programs.policies.base import ABSTAIN, Batch, Pick, Policy, Responses
from manyways.programs.policies.vote_model import VoteModel

# After a free way, the first paid call counts as this much effort. It removes far more doubt than a second
# call does, so a question needs a third as much doubt to get the first call as to get the second.
_FIRST_CALL = 9.0
# A classifier whose scores sum to less than this has seen nothing like the question.
_FAMILIAR = 0.5


def stop_score(margin: float, relative_cost: float) -> float:
    """Return sigmoid(-margin) / sqrt(relative_cost). The policy stops when this is at most 1 - threshold.

    A question that stays close after many calls is a hard one, on which further calls gain less. So the more
    has been spent, the smaller the margin that ends it.

    Args:
        margin: The log-odds by which the leading answer is ahead of the next.
        relative_cost: The effort so far, as a multiple of the first way's.
    """
    return (1 - math.tanh(margin / 2)) / 2 / math.sqrt(relative_cost)


def _is_out_of_depth(cell: Cell) -> bool:
    return bool(cell.scores) and sum(cell.scores.values()) < _FAMILIAR


class Sequential(Policy):
    """Asks its ways in order until the weighted vote is settled. This is the policy that `auto` fits."""

    kind: Literal["sequential"] = "sequential"
    threshold: float = Field(ge=0, le=1)
    """A question is settled when its `stop_score` is at most 1 - threshold."""
    votes: VoteModel
    prices: tuple[NonNegativeFloat, ...] = ()
    """What each way spends, as a multiple of what the first paid one does. Empty if they all count alike."""

    @model_validator(mode="after")
    def _every_way_is_weighed(self) -> Self:
        if missing := [way for way in self.ways if way not in self.votes.family_of]:
            raise ValueError(f"policy.ways includes {missing[0]!r}, but policy.votes has no weight for it")
        if self.prices and len(self.prices) != len(self.ways):
            raise ValueError("there must be a price for each way")
        return self

    @property
    def uses_judge(self) -> bool:
        return self.votes.judge > 0

    def step(self, responses: Responses) -> Batch | Pick:
        asked = len(responses.cells)
        if not asked:
            return self._first_batch
        support = self._support(responses)
        if not support:
            return self._batch(asked, self._soonest_end(asked)) if asked < len(self.ways) else ABSTAIN

        groups = responses.ways_by_answer()
        leader, *others = sorted(support, key=support.__getitem__, reverse=True)
        top, second = support[leader], support[others[0]] if others else -math.inf
        if not self._spent[1] and self._needs_a_model(responses):
            if asked < len(self.ways):
                return self._batch(asked, asked + 1)
            if any(cell.status == "failed" for cell in responses.cells.values()):
                return ABSTAIN
        elif not self._settled(top, second, asked):
            if unrated := self._unrated(responses, support):
                return Batch(rate=unrated)
            if not self._out_of_reach(top, second, asked):
                end = self._soonest_end(asked, top, second, groups[leader])
                if end > asked + 1:
                    # A weak leader may be overtaken by a new answer sooner than it could be confirmed.
                    end = min(end, self._soonest_end(asked, second=top))
                return self._batch(asked, end)
        cast = sum(map(len, groups.values()))
        return Pick(groups[leader][0], self.votes.chance(support.values(), cast))

    def _support(self, responses: Responses) -> dict[str, float]:
        """Return the log-odds of each answer in the running.

        A classifier's weight was fitted on familiar questions. Out of its depth it may help to choose among
        the models' answers, but an answer that it alone gives cannot beat them.
        """
        support, cells = self.votes.support(responses), responses.cells.values()
        if len(support) < 2 or not any(map(_is_out_of_depth, cells)):
            return support
        backed = {cell.key for cell in cells if not _is_out_of_depth(cell)}
        return {key: odds for key, odds in support.items() if key in backed} or support

    def _needs_a_model(self, responses: Responses) -> bool:
        """Return whether only classifiers have answered, though they are out of their depth or have deferred.

        The dev questions resemble the training rows, so no fitted threshold can be trusted far from them.
        """
        answers = [cell for cell in responses.cells.values() if cell.key is not None]
        if not all(cell.scores for cell in answers):
            return False
        has_deferred = self._spent[len(responses.cells)] > 0
        return has_deferred or all(map(_is_out_of_depth, answers))

    def _settled(self, top: float, second: float, asked: int) -> bool:
        """Return whether the leader is far enough ahead of both the runner-up and "none of these"."""
        return stop_score(top - max(second, self.votes.none), self._effort[asked]) <= 1 - self.threshold

    def _out_of_reach(self, top: float, second: float, asked: int) -> bool:
        """Return whether the ways left can lift neither the runner-up nor a new answer above the leader."""
        return asked == len(self.ways) or top - max(second, self.votes.best_class) > self._weight_left[asked]

    def _unrated(self, responses: Responses, support: dict[str, float]) -> tuple[str, ...]:
        """Return a reply for each answer that the judge could still put in the lead, if there are several."""
        if not self.uses_judge:
            return ()
        reach = max(support.values()) - self.votes.judge
        groups = responses.ways_by_answer()
        close = [groups[key][0] for key, odds in support.items() if odds >= reach]
        return tuple(way for way in close if way not in responses.ratings) if len(close) > 1 else ()

    def _batch(self, asked: int, end: int) -> Batch:
        # A batch takes in whatever adds up to half the spending so far, so that a long dispute takes few.
        return Batch(ask=self.ways[asked : max(end, bisect(self._spent, 1.5 * self._spent[asked]) - 1)])

    def _soonest_end(
        self, asked: int, top: float | None = None, second: float = -math.inf, voters: Sequence[str] = ()
    ) -> int:
        """Return the fewest calls in all that could settle the question, if the next agree with `voters`."""
        votes = self.votes
        top = votes.best_class if top is None else top
        families = [votes.family_of[way] for way in voters]
        for end, way in enumerate(self.ways[asked:], asked + 1):
            top += votes.by_way[way].independence(families) * self._most_weight[way]
            families.append(votes.family_of[way])
            if self._settled(top, second, end) or self._out_of_reach(top, second, end):
                return end
        return len(self.ways)

    @cached_property
    def _first_batch(self) -> Batch:
        return self._batch(0, self._soonest_end(0) if self._spent[1] else 1)

    @cached_property
    def _spent(self) -> list[float]:
        """By the number of ways asked, what they spend in all."""
        return [0.0, *accumulate(self.prices or [1.0] * len(self.ways))]

    @cached_property
    def _effort(self) -> list[float]:
        """The same, as a multiple of the first way's effort, which is 1 even if that way is free."""
        if self._spent[1]:
            return self._spent
        return [max(1.0, _FIRST_CALL * spent) for spent in self._spent]

    @cached_property
    def _most_weight(self) -> dict[str, float]:
        return {way: self.votes.most_weight(self.votes.by_way[way]) for way in self.ways}

    @cached_property
    def _weight_left(self) -> list[float]:
        """By the number of ways asked, the lead that the others could overturn."""
        weights = [self.votes.weight(self.votes.by_way[way]) for way in self.ways]
        return [sum(weights[asked:]) for asked in range(len(weights) + 1)]
