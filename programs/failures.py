"""The one count of questions whose calls failed, on which every score, gate and exit code rests.

A question fails in one of two ways. If the request itself is the cause (it is too long, filtered or rejected,
or gets an empty reply), the program cannot answer it, and it scores 0. If the server kept erring or timing
out, it is lost to an outage: that says nothing of the program, so it is left out of the score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from manyways.core.errors import OUTAGE, CallFailed, ModelError
from manyways.programs.policies.base import Decision

_MOST_LOST = 0.05
"""The share of the questions that an outage may take before the rest are no fair sample."""


def failure_of(decision: Decision) -> CallFailed | None:
    """Return the failed call that left a question without an answer, an outage's if there was one."""
    if not decision.failed:
        return None
    failed = (cell for cell in decision.responses.cells.values() if cell.status == "failed")
    cell = min(failed, key=lambda cell: cell.reason != OUTAGE)
    return CallFailed(cell.text, cell.reason)


def is_lost(decision: Decision) -> bool:
    """Return whether an outage left the question without an answer."""
    return decision.failed and (error := failure_of(decision)) is not None and error.reason == OUTAGE


@dataclass(frozen=True, slots=True)
class Failures:
    """How many of some questions got no answer because their calls failed."""

    questions: int
    failed: int = 0
    lost: int = 0
    """Those of `failed` that an outage took."""
    cause: str = ""
    """The error of one failed call, an outage's if there was one."""

    @classmethod
    def of(cls, errors: Sequence[CallFailed | None]) -> Self:
        """Count the failures, given the error of each question or None."""
        failed = [error for error in errors if error]
        lost = [error for error in failed if error.reason == OUTAGE]
        return cls(len(errors), len(failed), len(lost), str((lost or failed)[0]) if failed else "")

    def __str__(self) -> str:
        if self.failed == self.questions:
            return "Every question failed"
        return f"{self.failed:,} of {self.questions:,} questions failed"

    def effect(self, subject: str) -> str:
        """Say what the failures do to the figures of `subject`, or nothing if there are none."""
        effects = [
            f"{count:,} {effect}"
            for count, effect in (
                (self.failed - self.lost, "that it cannot answer, which score 0"),
                (self.lost, "lost to an outage, which are left out of its score"),
            )
            if count
        ]
        return f"{self} for {subject}: {', and '.join(effects)}." if effects else ""

    def is_outage(self, *, gated: bool = False) -> bool:
        """Return whether too many questions were lost for a verdict. For a gate, one is too many."""
        return self.lost > (0 if gated else _MOST_LOST * self.questions)

    def is_sound(self, *, gated: bool = False) -> bool:
        """Return whether there was no outage, and at least half of the questions got a reply."""
        return not self.is_outage(gated=gated) and 2 * self.failed <= self.questions

    def check(self, subject: str, *, gated: bool = False) -> None:
        """Raise `ModelError` unless the figures of `subject` are sound."""
        if self.is_outage(gated=gated):
            raise ModelError(
                f"{self}, {self.lost:,} of them in an outage, so there is no verdict on {subject}. "
                f"{self.cause} Then run it again: stored replies are not paid for twice."
            )
        if not self.is_sound():
            raise ModelError(f"{self}, so {subject} has no score to rely on. {self.cause}")


def check_side_by_side(entries: Mapping[str, Failures]) -> None:
    """Raise `ModelError` if an outage struck any entry, or most of all their questions failed.

    In a comparison, one entry that cannot answer most questions is a finding, and no error.
    """
    mostly = 2 * sum(each.failed for each in entries.values()) > sum(e.questions for e in entries.values())
    for label, failures in entries.items():
        if mostly or failures.is_outage():
            failures.check(label)
