"""The selectors that settle a dispute by the judge's scores."""

from collections.abc import Mapping
from typing import Literal

from manyways.programs.policies.base import Batch, Pick, Responses
from manyways.programs.policies.equation5 import Scored, select
from manyways.programs.policies.vote import CountingPolicy, plurality

Rule = Literal["top-score", "weighted-vote", "eq5-question"]


class Judged(CountingPolicy):
    """Asks every way and, only if they disagree, has every answer rated."""

    kind: Literal["judged"] = "judged"
    rule: Rule

    @property
    def uses_judge(self) -> bool:
        return True

    def step(self, responses: Responses) -> Batch | Pick:
        if not responses.cells:
            return Batch(ask=self.ways)
        groups = responses.ways_by_answer()
        if len(groups) < 2:
            return self.pick(plurality(groups.values()), responses)
        answered = [way for way, cell in responses.cells.items() if cell.key is not None]
        if unrated := tuple(way for way in answered if way not in responses.ratings):
            return Batch(rate=unrated)
        return self.pick(self._winner(groups, responses.scores()), responses)

    def _winner(self, groups: Mapping[str, list[str]], scores: Mapping[str, float]) -> list[str]:
        if self.rule == "top-score":
            return max(groups.values(), key=lambda ways: (max(scores[way] for way in ways), len(ways)))
        if self.rule == "weighted-vote":
            return max(groups.values(), key=lambda ways: (sum(scores[way] for way in ways), len(ways)))
        answers = {way: Scored(key, scores[way]) for key, ways in groups.items() for way in ways}
        keys = [answers[way].key for way in select([way for way in scores if way in answers], [answers])]
        return groups[str(max(keys, key=keys.count))]
