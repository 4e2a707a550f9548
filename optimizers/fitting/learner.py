"""Learning a trial's policy from dev questions: which ways it asks, and in what order."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from manyways.core.cells import Tags
from manyways.core.errors import OUTAGE
from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.logit import Floats
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import TrialParams, group_of, is_plain
from manyways.optimizers.fitting.votes import fit_votes, scores_by_cell, smoothed_grades
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.equation5 import Scored, by_mean_score, select
from manyways.programs.policies.judged import Judged
from manyways.programs.policies.sequential import Sequential
from manyways.programs.policies.signals import LEAST_SCORE
from manyways.programs.policies.vote import Vote
from manyways.programs.policies.vote_model import VoteModel

# A question's value is the logarithm of this plus the chance given to its right answer. The logarithm rewards
# a way that brings the right answer up at all, which accuracy would not until a second way agreed with it.
_FLOOR = 0.05
_LARGEST_EXPONENT = 30.0


class Learner:
    """Learns the vote model and the orders of one table once, for all the trials that share them."""

    def __init__(self, table: Table, settings: SearchSettings) -> None:
        self.table, self._settings = table, settings
        self.votes = fit_votes(table.by_field, settings.seed)
        self._selection = _ForwardSelection(table.by_field, self.votes)
        self._prices = table.prices(settings.unit)
        self._free = {
            way.name
            for way in table.ways
            if way.free or not any(row.cells[way.name].usage.calls for row in table.rows)
        }
        self._orders: dict[tuple[tuple[str, ...], bool], list[str]] = {}

    def policy(self, params: TrialParams, among: Sequence[Tags]) -> AnyPolicy:
        """Return the policy that these parameters describe, over the best of the ways in `among`."""
        ways = self._ways(params, among)
        if params.threshold is not None:
            votes = self.votes.only(ways, judge=params.judge)
            price = dict(zip(self.table.names, self._prices.tolist(), strict=True))
            first = next((price[way] for way in ways if way not in self._free), 1.0)
            prices = tuple(0.0 if way in self._free else round(price[way] / first, 3) for way in ways)
            return Sequential(ways=ways, threshold=params.threshold, votes=votes, prices=prices)
        match params.selector:
            case "top-score" | "weighted-vote" | "eq5-question" as rule:
                return Judged(ways=ways, rule=rule)
        return Vote(ways=ways[:1] if self._settings.method == "auto-evolve" else ways)

    def order(self, ways: tuple[str, ...], *, per_price: bool) -> list[str]:
        """Order `ways`, the free ones first, by what each adds to those before it, or by that per price."""
        if (ways, per_price) not in self._orders:
            self._orders[ways, per_price] = self._selection.order(ways, self._prices if per_price else None)
        return self._orders[ways, per_price]

    def _ways(self, params: TrialParams, among: Sequence[Tags]) -> tuple[str, ...]:
        pool = {way.name: way for way in among if _is_wanted(way, params)}
        if params.selector == "eq5-labels":
            ranking = self._by_labels
        elif params.selector == "eq5-scores":
            ranking = self._by_scores
        else:
            ranking = self.order(tuple(pool), per_price=params.per_price)
        ranked = [pool[name] for name in ranking if name in pool]
        paid = _best_of_each_group([way for way in ranked if not way.free], params)
        return (*(way.name for way in ranked if way.free), *paid)

    @cached_property
    def _by_labels(self) -> list[str]:
        return self._by_equation5([_scored(row, row.grades) for row in self.table.rows])

    @cached_property
    def _by_scores(self) -> list[str]:
        return self._by_equation5([_scored(row, row.responses.scores()) for row in self.table.rows])

    def _by_equation5(self, questions: list[dict[str, Scored]]) -> list[str]:
        """Return the ways that the greedy pass keeps and then, for a larger set, those it passed over."""
        names = self.table.names
        return list(dict.fromkeys([*select(names, questions), *by_mean_score(names, questions)]))


def _scored(row: Row, scores: Mapping[str, float]) -> dict[str, Scored]:
    """Pair each answer with its score. One that was not rated, because nothing disputed it, scores 1."""
    return {
        way: Scored.of(cell.key, scores.get(way, 1.0))
        for way, cell in row.cells.items()
        if cell.status != "failed" or cell.reason != OUTAGE
    }


def _is_wanted(way: Tags, params: TrialParams) -> bool:
    if way.free:
        return params.free_ways
    if is_plain(way):
        return params.plain_ways > 0
    return way.depth in (None, params.refine_depth) and (params.format_set_size > 0 or not way.format)


def _best_of_each_group(ranking: Sequence[Tags], params: TrialParams) -> tuple[str, ...]:
    """Return the best ranked ways of the best formats, of the plan and of the plain ways, within limits."""
    formats = list(dict.fromkeys(way.format for way in ranking if way.format))
    places = Counter(dict.fromkeys([*formats[: params.format_set_size], params.refine_depth], params.samples))
    places[None] = params.plain_ways
    chosen = []
    for way in ranking:
        if places[group_of(way)] > 0:
            chosen.append(way.name)
            places[group_of(way)] -= 1
    return tuple(chosen)


class _ForwardSelection:
    """Greedy forward selection of ways on one table. Its arrays are questions by ways."""

    def __init__(self, table: Table, votes: VoteModel) -> None:
        self._table = table
        self._smoothed = smoothed_grades(table, votes)
        families = [votes.families[way.family] for way in table.ways]
        self._overlap = np.array([[family.overlap[way.family] for way in table.ways] for family in families])
        self._weight = np.zeros(self._smoothed.shape)
        self._prior = np.zeros(self._smoothed.shape)
        self._none = np.full((len(table.rows), 1), votes.none)
        for question, row in enumerate(table.rows):
            for column, (way, family) in enumerate(zip(table.ways, families, strict=True)):
                if (cell := row.cells[way.name]).key is not None:
                    self._weight[question, column] = votes.weight(family, cell)
                    self._prior[question, column] = votes.prior(cell.key, row.field_name)
        for classifier, slope in votes.score_slopes.items():
            scores, has_scores = scores_by_cell(table, classifier)
            own = scores[:, [table.names.index(classifier)]]
            self._prior += slope * has_scores[:, None] * np.log(scores + LEAST_SCORE)
            self._none += slope * has_scores[:, None] * np.log((1 - own).clip(min=0) + LEAST_SCORE)

    def order(self, ways: Collection[str], prices: Floats | None) -> list[str]:
        table, smoothed = self._table, self._smoothed
        queues = [[c for c in columns if table.names[c] in ways] for columns in table.families.values()]
        answered, replied = table.answers >= 0, ~table.lost
        # For each cell: its answer's support and odds so far, and its overlap with that answer's voters.
        support, odds, overlap = self._prior.copy(), np.zeros(smoothed.shape), np.zeros(smoothed.shape)
        # For each question: the odds of all its answers and "none of these", and those weighted by grade.
        all_odds, earned = np.exp(self._none), np.zeros((len(smoothed), 1))
        order = []
        while heads := sorted(queue[0] for queue in queues if queue):
            raised = support + self._weight / (1 + overlap)
            added = answered * (np.exp(np.minimum(raised, _LARGEST_EXPONENT)) - odds)
            gains = np.log(
                (_FLOOR + (earned + added * smoothed) / (all_odds + added)) / (_FLOOR + earned / all_odds)
            )
            gain = (table.importance @ gains / np.maximum(replied.sum(axis=0), 1)).round(9)
            merit = gain if prices is None else np.where(gain > 0, gain / prices, gain * prices)
            heads = [head for head in heads if table.ways[head].free] or heads
            best = heads[int(merit[heads].argmax())]

            agrees = answered & (table.answers == table.answers[:, [best]])
            all_odds = all_odds + added[:, [best]]
            earned = earned + added[:, [best]] * smoothed[:, [best]]
            support = np.where(agrees, raised[:, [best]], support)
            odds = odds + agrees * added[:, [best]]
            overlap = overlap + agrees * self._overlap[best]
            queues = [[column for column in queue if column != best] for queue in queues]
            order.append(table.names[best])
        return order
