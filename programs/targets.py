"""What a program was compiled to achieve. The program file keeps it, so that a refit aims at the same."""

import re
from collections.abc import Iterable
from typing import Self

from manyways.core.settings import FrozenModel

_IN_VERDICT = {
    "target_accuracy": (r"The target (?!precision)[\w-]+ of ([\d.]+)% was", 100),
    "target_precision": (r"The target precision of ([\d.]+)% was", 100),
    "max_cost_per_question": (r"the limit of \$([\d,]+\.\d+)", 1),
}


class Targets(FrozenModel):
    """The settings of these names that the user gave. None is for one that was not given."""

    target_accuracy: float | None = None
    target_precision: float | None = None
    max_cost_per_question: float | None = None
    max_tokens_per_question: float | None = None
    token_price: float | None = None
    min_confidence: float | None = None
    """The user's own threshold, under the one that is fitted for `target_precision`."""

    @property
    def has_score(self) -> bool:
        """Whether an accuracy or a precision was asked for."""
        return bool(self.target_accuracy or self.target_precision)

    @property
    def is_gate(self) -> bool:
        """Whether anything was asked for that a compile can miss."""
        return bool(self.has_score or self.max_cost_per_question or self.max_tokens_per_question)

    @classmethod
    def from_words(cls, verdict: str, notes: Iterable[str]) -> Self:
        """Recover the targets of a file from before they had a key, which names them only in its text."""
        found = {
            name: round(float(match[1].replace(",", "")) / scale, 12)
            for name, (pattern, scale) in _IN_VERDICT.items()
            if (match := re.search(pattern, verdict))
        }
        noted = re.findall(r"\b(target_accuracy|target_precision)=(\d(?:\.\d+)?)", " ".join(notes))
        return cls.model_validate(found | dict(noted))
