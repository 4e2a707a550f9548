"""Building a recipe's policy from a set of dev questions."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from manyways.core.cells import WayTraits
from manyways.optimizers.fitting.ordering import Ordering
from manyways.optimizers.fitting.reliability import credit, fit_weighing
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import Recipe, is_plain
from manyways.optimizers.fitting.table import Line, Table
from manyways.programs.policies.catalog import AnyPolicy
from manyways.programs.policies.equation5 import Scored, by_mean_score, select
from manyways.programs.policies.judged import Judged
from manyways.programs.policies.sequential import Sequential
from manyways.programs.policies.vote import Vote


class Learner:
    """Learns the weights and orders of one table once, for all the recipes that share them."""

    def __init__(self, table: Table, settings: SearchSettings) -> None:
        self._table, self._settings = table, settings
        self.weighing = fit_weighing(table, settings.seed)
        self._ordering = Ordering(table, self.weighing, credit(table, self.weighing))
        self._prices = table.prices(settings.unit)
        self._orders: dict[tuple[tuple[str, ...], bool], list[str]] = {}

    def policy(self, recipe: Recipe) -> AnyPolicy:
        ways = self._ways(recipe)
        if recipe.threshold is not None:
            weighing = self.weighing.only(ways, judge=recipe.judge)
            return Sequential(ways=ways, threshold=recipe.threshold, weighing=weighing)
        match recipe.selector:
            case "top-score" | "weighted-vote" | "eq5-question" as rule:
                return Judged(ways=ways, rule=rule)
        return Vote(ways=ways[:1] if self._settings.method == "auto-evolve" else ways)

    def order(self, ways: tuple[str, ...], *, thrifty: bool) -> list[str]:
        if (ways, thrifty) not in self._orders:
            self._orders[ways, thrifty] = self._ordering.order(ways, self._prices if thrifty else None)
        return self._orders[ways, thrifty]

    def _ways(self, recipe: Recipe) -> tuple[str, ...]:
        pool = {way.name: way for way in self._table.ways if _is_wanted(way, recipe)}
        if recipe.selector == "eq5-labels":
            ranking = self._by_labels
        elif recipe.selector == "eq5-scores":
            ranking = self._by_scores
        else:
            ranking = self.order(tuple(pool), thrifty=recipe.thrifty)
        return _fill_places([pool[name] for name in ranking if name in pool], recipe)

    @cached_property
    def _by_labels(self) -> list[str]:
        return self._by_equation5([_scored(line, dict(line.right)) for line in self._table.lines])

    @cached_property
    def _by_scores(self) -> list[str]:
        return self._by_equation5([_scored(line, line.seen.scores()) for line in self._table.lines])

    def _by_equation5(self, questions: list[dict[str, Scored]]) -> list[str]:
        """The ways that the greedy pass keeps and then, for a larger set, those that it passed over."""
        names = self._table.names
        return list(dict.fromkeys([*select(names, questions), *by_mean_score(names, questions)]))


def _scored(line: Line, scores: dict[str, float]) -> dict[str, Scored]:
    """No answer scores 0, and an answer that was not rated because nothing disputed it scores 1."""
    return {
        way: Scored.of(cell.key, scores.get(way, 1.0))
        for way, cell in line.seen.cells.items()
        if cell.status != "failed"
    }


def _is_wanted(way: WayTraits, recipe: Recipe) -> bool:
    if is_plain(way):
        return recipe.plain_ways > 0
    return recipe.format_set_size > 0 if way.kind == "format" else way.depth == recipe.refine_depth


def _fill_places(ranking: Sequence[WayTraits], recipe: Recipe) -> tuple[str, ...]:
    """The best ranked ways of each kind, as many as the recipe has places for."""
    formats = list(dict.fromkeys(way.family for way in ranking if way.kind == "format"))
    places: Counter[str | None] = Counter(dict.fromkeys(formats[: recipe.format_set_size], recipe.samples))
    places[None] = recipe.plain_ways
    chosen = []
    for way in ranking:
        group = None if is_plain(way) else way.family
        if way.kind == "plan" or places[group] > 0:
            chosen.append(way.name)
            places[group] -= 1
    return tuple(chosen)
