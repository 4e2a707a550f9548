"""The observations that the vote model is fitted on: what a policy would see part-way through a question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyways.evals.table import Table
from manyways.optimizers.fitting.logit import ChoiceSets, Flags, Floats, Places
from manyways.programs.policies.signals import LEAST_SCORE

Prior = tuple[float, float]
"""The mean and the standard deviation of a coefficient."""

_ByCell = NDArray[Any]
"""Questions by ways, or an array that broadcasts to that."""

_MOST_DENSE_CLASSES = 16


@dataclass(frozen=True, slots=True)
class Term:
    """A term of `VoteModel.support`: its value for every option, and its coefficient's prior."""

    values: Floats
    prior: Prior


class Ballots:
    """A choice among the answers so far and "none of these", after each prefix of each order of the ways.

    Args:
        overlaps: Ways by ways, the odds that one repeats a mistake of the other.
        orders: For each question, some orders of the ways' columns.
        prefixes: The numbers of ways after which a choice is made.
    """

    def __init__(self, table: Table, overlaps: Floats, orders: Places, prefixes: Sequence[int]) -> None:
        from scipy import sparse

        questions, per_question, length = orders.shape
        self.sets_per_question = per_question * len(prefixes)
        self._shape = table.grades.shape
        # These arrays are orders by places in the order, and then by places again.
        ways = orders.reshape(-1, length)
        rows = np.arange(questions).repeat(per_question)[:, None]
        answers, cells = table.answers[rows, ways], rows * len(table.ways) + ways
        same = (answers[:, :, None] == answers[:, None, :]) & (answers[:, :, None] >= 0)
        repeats = same & np.tri(length, k=-1, dtype=bool)
        shares = 1 / (1 + (repeats * overlaps[ways[:, :, None], ways[:, None, :]]).sum(axis=2))
        is_new = (answers >= 0) & ~repeats.any(axis=2)

        # An option is the place of an answer's first vote within a prefix, or one more for "none of these".
        within = np.arange(length) < np.array(prefixes)[:, None]
        cast = ((answers >= 0)[:, None, :] & within).sum(axis=2)
        offered = np.concatenate([is_new[:, None, :] & within, cast[..., None] > 0], axis=2)
        order, prefix, place = np.nonzero(offered)
        self._is_none, place = place == length, place % length
        self._sizes = offered.sum(axis=2)[cast > 0]
        self._order, self._cell, self._cast = order, cells[order, place], cast[order, prefix]
        option, voter = np.nonzero(same[order, place] & within[prefix] & ~self._is_none[:, None])
        votes = shares[order[option], voter], (option, cells[order[option], voter])
        self._votes = sparse.csr_array(votes, shape=(len(order), table.grades.size))

        grades = self._of_answers(table.grades)
        best = self._over_sets(np.maximum, grades)
        is_best = (grades == best) & ~self._is_none
        self._wins = np.where(
            self._is_none, 1 - best, best * is_best / self._over_sets(np.add, 1.0 * is_best)
        )

    def of_votes(self, values: _ByCell, prior: Prior) -> Term:
        """Return the term that sums a value over an answer's votes, each by its independent share."""
        return Term(self._votes @ np.broadcast_to(values, self._shape).ravel().astype(float), prior)

    def of_answers(self, values: _ByCell, prior: Prior) -> Term:
        """Return the term that counts a value once for each answer."""
        return Term(self._of_answers(values), prior)

    def of_none(self, function: Callable[[Floats], Floats], prior: Prior) -> Term:
        """Return the term that gives "none of these" a function of the number of votes."""
        return Term(self._is_none * function(1.0 * self._cast), prior)

    def of_scores(self, scores: Floats, has_scores: Flags, prior: Prior) -> Term:
        """Return the logarithm of a classifier's score for each answer, or for "none" of the rest."""
        given = self._of_answers(scores)
        chances = np.where(self._is_none, 1 - self._over_sets(np.add, given), given).clip(min=0)
        return Term(has_scores[self._cell // self._shape[1]] * np.log(chances + LEAST_SCORE), prior)

    def of_ratings(self, scores: Floats, random: np.random.Generator, prior: Prior) -> Term:
        """Return the judge's scores in half of the disputes, as votes are weighed with and without them."""
        is_rated = random.random(self._order.max(initial=0) + 1) < 0.5
        is_disputed = self._sizes.repeat(self._sizes) > 2
        return Term(self._of_answers(scores) * is_rated[self._order] * is_disputed, prior)

    def choices(self, terms: Sequence[Term], class_of: Places, classes: int) -> ChoiceSets:
        """Return a feature for each term and then for each class. `class_of` is -1 for a cell with none."""
        from scipy import sparse

        features = np.column_stack([term.values for term in terms])
        members = np.where(self._is_none, -1, class_of.ravel()[self._cell])
        if classes <= _MOST_DENSE_CLASSES:
            return ChoiceSets(
                np.hstack([features, members[:, None] == np.arange(classes)]), self._wins, self._sizes
            )
        options = np.flatnonzero(members >= 0)
        offsets = sparse.csr_array(
            (np.ones(len(options)), (options, members[options])), (len(members), classes)
        )
        return ChoiceSets(
            sparse.hstack([sparse.csr_array(features), offsets], "csr"), self._wins, self._sizes
        )

    def _of_answers(self, values: _ByCell) -> Floats:
        return np.where(self._is_none, 0.0, np.broadcast_to(values, self._shape).ravel()[self._cell])

    def _over_sets(self, reduction: np.ufunc, values: Floats) -> Floats:
        """Give each option the sum or the maximum of its set's values."""
        reduced: Floats = reduction.reduceat(values, np.cumsum(self._sizes) - self._sizes)
        return reduced.repeat(self._sizes)
