"""The selectors that settle a dispute by the judge's scores."""

from collections.abc import Mapping
from typing import Literal

from manyways.programs.policies.base import Seen, Verdict, Wave
from manyways.programs.policies.equation5 import Scored, select
from manyways.programs.policies.vote import Counting, plurality

Rule = Literal["top-score", "weighted-vote", "eq5-question"]


class Judged(Counting):
    """Ask every way and, only if they disagree, have every answer rated."""

    kind: Literal["judged"] = "judged"
    rule: Rule

    @property
    def uses_judge(self) -> bool:
        return True

    def step(self, seen: Seen) -> Wave | Verdict:
        if not seen.cells:
            return Wave(ask=self.ways)
        camps = seen.ways_by_answer()
        if len(camps) < 2:
            return self.verdict(plurality(camps.values()), seen)
        if not seen.ratings:
            return Wave(rate=tuple(way for way, cell in seen.cells.items() if cell.key is not None))
        return self.verdict(self._winner(camps, seen.scores()), seen)

    def _winner(self, camps: Mapping[str, list[str]], scores: Mapping[str, float]) -> list[str]:
        if self.rule == "top-score":
            return max(camps.values(), key=lambda ways: (max(scores[way] for way in ways), len(ways)))
        if self.rule == "weighted-vote":
            return max(camps.values(), key=lambda ways: (sum(scores[way] for way in ways), len(ways)))
        answers = {way: Scored(key, scores[way]) for key, ways in camps.items() for way in ways}
        keys = [answers[way].key for way in select(list(scores), [answers])]
        return camps[str(max(keys, key=keys.count))]
