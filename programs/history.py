"""What a program remembers of the rows that it was compiled on. It holds fingerprints, and no text."""

from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from manyways.core.settings import FrozenModel

Fingerprints = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: value.split() if isinstance(value, str) else value),
    PlainSerializer(" ".join),  # so that thousands of rows take one line of the file
]


class Finalists(FrozenModel):
    """How a race ended. A refit that changes only rows goes on from there, and prunes nothing again."""

    setup: str
    """A hash of the ways that entered, their models and the pins."""
    ways: tuple[str, ...]
    share: float
    """Of the dev questions, those that the race reached."""


class History(FrozenModel):
    """The role of every row that a program, or any that it was refitted from, was given."""

    batches: tuple[Fingerprints, ...] = ()
    """The dev and training rows that each compile added, in the order of its race."""
    old_batches: tuple[Fingerprints, ...] = ()
    """The batches before a race that started over."""
    trained: Fingerprints = ()
    """The unlabelled rows that it learned from."""
    tested: Fingerprints = ()
    finalists: Finalists | None = None
    is_complete: bool = True
    """False if it descends from a program that was fitted without recording its rows."""

    @property
    def fitted(self) -> set[str]:
        """The rows that must never be test questions."""
        return set(self.trained).union(*self.old_batches, *self.batches)

    @property
    def sources(self) -> list[set[str]]:
        """The labelled rows, by the compile that first had them."""
        batches = (*self.old_batches, *self.batches)
        return [set(batch).difference(*batches[:number]) for number, batch in enumerate(batches)]

    def restarted(self) -> "History":
        """Return the same roles with no order, for a race that starts over."""
        old = tuple(tuple(sorted(source)) for source in self.sources if source)
        return self.model_copy(update={"old_batches": old, "batches": (), "finalists": None})
