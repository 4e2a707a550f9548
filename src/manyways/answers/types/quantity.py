"""What the types `number`, `math` and `list` share: a value may carry a unit of measure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import ClassVar

from manyways.answers.base import BaseAnswerType
from manyways.answers.maths.units import split_unit


class QuantityType(BaseAnswerType):
    """Two units must agree, and an answer without one is taken to be in the unit that the question fixes.

    No key can say that `5` matches both `5 m` and `5 cm`. So keys hold the unit only if the task's gold
    answers have `units`; elsewhere the value alone decides the grade, and should not split the vote.
    """

    algebra: ClassVar[bool] = False
    """Whether a letter beside a number may be a variable."""

    def __init__(self, *, units: bool = False) -> None:
        self.units = units

    def key(self, answer: str | None) -> str | None:
        value = super().key(answer)
        unit = self.unit(answer) if value and self.units else None
        return f"{value} {unit}" if unit else value

    def matches(self, a: str | None, b: str | None) -> bool:
        value = super().key(a)
        return (
            value is not None and value == super().key(b) and len({self.unit(a), self.unit(b)} - {None}) < 2
        )

    def vote(self, answers: Iterable[str | None]) -> str | None:
        """Return the most frequent answer, where a bare value counts for the commonest unit that it has."""
        value_of = super().key
        ballots = [(value, self.unit(answer), answer) for answer in answers if (value := value_of(answer))]
        units: dict[str, Counter[str]] = defaultdict(Counter)
        for value, unit, _ in ballots:
            units[value].update([unit] if unit else [])
        usual = {value: max(counts, key=counts.__getitem__, default=None) for value, counts in units.items()}
        for winner, _ in Counter((value, unit or usual[value]) for value, unit, _ in ballots).most_common(1):
            # A bare value would not say which of several units won.
            spellings = [winner] if len(units[winner[0]]) > 1 else [winner, (winner[0], None)]
            won = (answer for value, unit, answer in ballots if (value, unit) in spellings)
            return min(won, key=lambda answer: len(str(answer)))
        return None

    def unit(self, answer: str | None) -> str | None:
        """Return the symbol of the unit that the answer ends in."""
        return split_unit(str(answer).strip(), algebra=self.algebra)[1]
