"""The order in which to ask: each way by what it adds to those before it."""

from collections.abc import Collection

import numpy as np

from manyways.optimizers.fitting.table import Floats, Table
from manyways.programs.policies.weighing import Weighing

# A question's value is the logarithm of this plus the chance given to its right answer. The logarithm rewards
# a way that brings the right answer up at all, which accuracy would not until a second way agreed with it.
_FLOOR = 0.05
_LARGEST_EXPONENT = 30.0


class Ordering:
    """Greedy forward selection on one table. Its arrays are questions by ways."""

    def __init__(self, table: Table, weighing: Weighing, credit: Floats) -> None:
        self._table, self._credit, self._none = table, credit, weighing.none
        families = [weighing.families[way.family] for way in table.ways]
        self._overlap = np.array([[family.overlap[way.family] for way in table.ways] for family in families])
        self._weight = np.zeros(credit.shape)
        self._prior = np.zeros(credit.shape)
        for question, line in enumerate(table.lines):
            for column, (way, family) in enumerate(zip(table.ways, families, strict=True)):
                if (cell := line.seen.cells[way.name]).key is not None:
                    self._weight[question, column] = weighing.weight(family, family.stretch(cell))
                    self._prior[question, column] = weighing.odd_shape * weighing.is_odd(cell.key)

    def order(self, ways: Collection[str], prices: Floats | None = None) -> list[str]:
        """Order `ways` by the value that each adds, per unit of its price if prices are given."""
        table, credit = self._table, self._credit
        queues = [[c for c in columns if table.names[c] in ways] for columns in table.families.values()]
        answered, replied = table.answers >= 0, ~table.failed
        # For each cell: its answer's support and odds so far, and its overlap with that answer's backers.
        support, odds, overlap = self._prior.copy(), np.zeros(credit.shape), np.zeros(credit.shape)
        # For each question: the odds of all its answers and "none of these", and those weighted by credit.
        all_odds, earned = np.full((len(credit), 1), np.exp(self._none)), np.zeros((len(credit), 1))
        order = []
        while heads := sorted(queue[0] for queue in queues if queue):
            raised = support + self._weight / (1 + overlap)
            added = answered * (np.exp(np.minimum(raised, _LARGEST_EXPONENT)) - odds)
            gains = np.log(
                (_FLOOR + (earned + added * credit) / (all_odds + added)) / (_FLOOR + earned / all_odds)
            )
            gain = (gains.sum(axis=0) / np.maximum(replied.sum(axis=0), 1)).round(9)
            worth = gain if prices is None else np.where(gain > 0, gain / prices, gain * prices)
            best = heads[int(worth[heads].argmax())]

            agrees = answered & (table.answers == table.answers[:, [best]])
            all_odds = all_odds + added[:, [best]]
            earned = earned + added[:, [best]] * credit[:, [best]]
            support = np.where(agrees, raised[:, [best]], support)
            odds = odds + agrees * added[:, [best]]
            overlap = overlap + agrees * self._overlap[best]
            queues = [[column for column in queue if column != best] for queue in queues]
            order.append(table.names[best])
        return order
