"""The interface of a policy, and the loops that run it, live and in replay."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

from pydantic import Field

from manyways.core.cells import Cell, Rating, Row
from manyways.core.concurrency import gather
from manyways.core.settings import FrozenModel
from manyways.core.usage import Usage, total
from manyways.programs.policies.assembly import Choice, assemble
from manyways.programs.policies.fields import ABSENT, Part, split

_FIELDS = attrgetter("fields")


@dataclass(frozen=True, slots=True)
class Responses:
    """What has been read of one question so far, by way, in the order asked."""

    cells: Mapping[str, Cell] = field(default_factory=dict)
    ratings: Mapping[str, Rating] = field(default_factory=dict)
    field_name: str | None = None
    """The field of a record that these cells answer, as `Part.name` gives it."""

    @property
    def usage(self) -> Usage:
        return total([*(c.usage for c in self.cells.values()), *(r.usage for r in self.ratings.values())])

    def ways_by_answer(self) -> dict[str, list[str]]:
        """Return the ways that gave each distinct answer, by its key, earliest first."""
        voters: dict[str, list[str]] = {}
        for way, cell in self.cells.items():
            if cell.key is not None:
                voters.setdefault(cell.key, []).append(way)
        return voters

    def scores(self) -> dict[str, float]:
        """Return each rated way's score. An unreadable one is the mean of the others, and so tips nothing."""
        readable = [rating.score for rating in self.ratings.values() if rating.score is not None]
        neutral = sum(readable) / len(readable) if readable else 0.5
        return {
            way: neutral if rating.score is None else rating.score for way, rating in self.ratings.items()
        }

    def by_field(self) -> list[tuple[Part, "Responses"]]:
        """Split replies that are records into one question for each field and item. Others have none."""
        return [(part, Responses(part.cells, self.ratings, part.name)) for part in split(self.cells)]


@dataclass(frozen=True, slots=True)
class Batch:
    """Calls to send together: ways to ask, and ways whose replies the judge is to rate."""

    ask: tuple[str, ...] = ()
    rate: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Pick:
    """The way whose answer stands (None to abstain), and the chance that it is right."""

    way: str | None
    confidence: float


ABSTAIN = Pick(None, 0.0)


@dataclass(frozen=True, slots=True)
class Decision:
    """A pick, with all that was read to reach it."""

    pick: Pick
    responses: Responses
    batches: int
    field_confidence: Mapping[str, float] = field(default_factory=dict)
    """For a record, the chance that each field is right. The pick's confidence is the least of them."""
    guess: Cell | None = None
    """The answer, where the pick's way does not give it: an assembled record, or one that is withheld."""
    choices: Sequence[Choice] = field(default=(), compare=False, repr=False)
    """For a record, the pick of each field and item."""

    @property
    def best_guess(self) -> Cell | None:
        """The likeliest answer, even if it is withheld."""
        way = self.pick.way
        return self.guess or (None if way is None else self.responses.cells[way])

    @property
    def cell(self) -> Cell | None:
        """The answer to give, or None on abstaining."""
        return None if self.pick.way is None else self.best_guess

    @property
    def failed(self) -> bool:
        """Whether there is no answer and a failed call may be why."""
        return self.best_guess is None and any(
            cell.status == "failed" for cell in self.responses.cells.values()
        )

    def abstain_below(self, min_confidence: float) -> "Decision":
        """Withhold the answer if its confidence is lower than this. `best_guess` keeps it."""
        if self.pick.confidence >= min_confidence:
            return self
        return replace(self, pick=Pick(None, self.pick.confidence), guess=self.best_guess)


class PolicyData(FrozenModel, allow_inf_nan=False):
    """Numbers that go in the program file."""


class Policy(PolicyData):
    """A pure function from the responses so far to what happens next.

    It deals with a single answer. `decide` and `replay` run it on each field of a record.
    """

    ways: tuple[str, ...] = Field(min_length=1)
    """Every way that the policy may ask, in order."""

    @property
    def uses_judge(self) -> bool:
        return False

    @abstractmethod
    def step(self, responses: Responses) -> Batch | Pick:
        """Return the calls to make next, none of which has been made, or else the pick."""


async def decide(policy: Policy, row: Row) -> Decision:
    """Send the policy's batches until it gives a pick."""
    responses, batches = Responses(), 0
    while isinstance(step := _advance(policy, responses, batches), Batch):
        cells = await gather(row.cell(way) for way in step.ask)
        ratings = await gather(row.rating(way) for way in step.rate)
        responses = Responses(
            {**responses.cells, **dict(zip(step.ask, cells, strict=True))},
            {**responses.ratings, **dict(zip(step.rate, ratings, strict=True))},
        )
        batches += 1
    return step


def replay(policy: Policy, recorded: Responses) -> Decision:
    """Decide a question whose cells and ratings are all at hand, as `decide` would, with no event loop."""
    cells: dict[str, Cell] = {}
    ratings: dict[str, Rating] = {}
    responses, batches = Responses(cells, ratings), 0
    while isinstance(step := _advance(policy, responses, batches), Batch):
        for way in step.ask:
            cells[way] = recorded.cells[way]
        for way in step.rate:
            ratings[way] = recorded.ratings[way]
        batches += 1
    return step


def _advance(policy: Policy, responses: Responses, batches: int) -> Batch | Decision:
    """Take one step. For a record, make the calls that any field wants, until every field has a pick."""
    if not any(map(_FIELDS, responses.cells.values())):  # every step of every replay passes here
        step = policy.step(responses)
        return step if isinstance(step, Batch) else Decision(step, responses, batches)
    choices: list[Choice] = []
    wanted: list[Batch] = []
    is_absent = False
    for part, answers in responses.by_field():
        if part.member and is_absent:  # the fields of an item that was voted out are not worth a call
            continue
        if isinstance(step := policy.step(answers), Batch):
            wanted.append(step)
        else:
            choices.append(Choice(part, step.way, step.confidence))
        is_absent = isinstance(step, Pick) and choices[-1].key == ABSENT.key
    if wanted:
        return Batch(
            ask=tuple(dict.fromkeys(way for batch in wanted for way in batch.ask)),
            rate=tuple(dict.fromkeys(way for batch in wanted for way in batch.rate)),
        )
    closest, record, confidence, choices = assemble(choices, responses.cells)
    pick = ABSTAIN if closest is None else Pick(closest, min(confidence.values()))
    return Decision(pick, responses, batches, confidence, record, choices)
