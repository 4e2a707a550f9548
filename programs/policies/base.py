"""The interface of a policy, and the loops that run it, live and in replay."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import BaseModel, ConfigDict, Field

from manyways.core.cells import Cell, Rating, Row
from manyways.core.concurrency import gather
from manyways.core.usage import Usage, total


@dataclass(frozen=True, slots=True)
class Seen:
    """What has been read of one question so far, by way, in the order asked."""

    cells: Mapping[str, Cell] = field(default_factory=dict)
    ratings: Mapping[str, Rating] = field(default_factory=dict)

    @property
    def usage(self) -> Usage:
        return total(cell.usage for cell in self.cells.values()) + total(
            rating.usage for rating in self.ratings.values()
        )

    def ways_by_answer(self) -> dict[str, list[str]]:
        """The ways behind each distinct answer, by its key, earliest first."""
        camps: dict[str, list[str]] = {}
        for way, cell in self.cells.items():
            if cell.key is not None:
                camps.setdefault(cell.key, []).append(way)
        return camps

    def scores(self) -> dict[str, float]:
        """Each rated way's score. An unreadable one is the mean of the others, so that it tips nothing."""
        readable = [rating.score for rating in self.ratings.values() if rating.score is not None]
        neutral = sum(readable) / len(readable) if readable else 0.5
        return {
            way: neutral if rating.score is None else rating.score for way, rating in self.ratings.items()
        }


@dataclass(frozen=True, slots=True)
class Wave:
    """Calls to send together: ways to ask, and ways whose replies the judge is to rate."""

    ask: tuple[str, ...] = ()
    rate: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """The way whose answer stands (None to abstain), and the chance that it is right."""

    way: str | None
    confidence: float


ABSTAIN = Verdict(None, 0.0)


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict, with all that was read to reach it."""

    verdict: Verdict
    seen: Seen
    waves: int
    field_confidence: Mapping[str, float] = field(default_factory=dict)
    """For a record, the chance that each field is right."""
    guess: Cell | None = None
    """The answer, where the verdict's way does not give it: an assembled record, or one that is withheld."""

    @property
    def best_guess(self) -> Cell | None:
        """The likeliest answer, even if it is withheld."""
        way = self.verdict.way
        return self.guess or (None if way is None else self.seen.cells[way])

    @property
    def cell(self) -> Cell | None:
        """The answer to give, or None on abstaining."""
        return None if self.verdict.way is None else self.best_guess

    @property
    def failed(self) -> bool:
        """Whether there is no answer and a failed call may be why, which is neither right nor wrong."""
        return self.best_guess is None and any(cell.status == "failed" for cell in self.seen.cells.values())

    def abstain_below(self, min_confidence: float) -> "Decision":
        """Withhold the answer if its confidence is lower than this. `best_guess` keeps it."""
        if self.verdict.confidence >= min_confidence:
            return self
        return replace(self, verdict=Verdict(None, self.verdict.confidence), guess=self.best_guess)


class Policy(BaseModel):
    """A pure function from what has been seen to what happens next. Its fields go in the program file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ways: tuple[str, ...] = Field(min_length=1)
    """Every way that the policy may ask, in order."""

    @property
    def uses_judge(self) -> bool:
        return False

    @abstractmethod
    def step(self, seen: Seen) -> Wave | Verdict: ...


async def decide(policy: Policy, row: Row) -> Decision:
    """Send the policy's waves until it gives a verdict."""
    seen, waves = Seen(), 0
    while isinstance(step := policy.step(seen), Wave):
        cells = await gather(row.cell(way) for way in step.ask)
        ratings = await gather(row.rating(way) for way in step.rate)
        seen = Seen(
            {**seen.cells, **dict(zip(step.ask, cells, strict=True))},
            {**seen.ratings, **dict(zip(step.rate, ratings, strict=True))},
        )
        waves += 1
    return Decision(step, seen, waves)


def replay(policy: Policy, recorded: Seen) -> Decision:
    """`decide` for a question whose cells and ratings are all at hand, with no event loop."""
    cells: dict[str, Cell] = {}
    ratings: dict[str, Rating] = {}
    seen, waves = Seen(cells, ratings), 0
    while isinstance(step := policy.step(seen), Wave):
        for way in step.ask:
            cells[way] = recorded.cells[way]
        for way in step.rate:
            ratings[way] = recorded.ratings[way]
        waves += 1
    return Decision(step, seen, waves)
