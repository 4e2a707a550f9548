"""The interface of a policy, and the loops that run it, live and in replay."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter

from pydantic import Field

from manyways.core.cells import Cell, Rating, Row
from manyways.core.concurrency import gather
from manyways.core.settings import FrozenModel
from manyways.core.usage import Usage, total

_NO_ANSWER = Cell("abstained", None, None, Usage())
_FIELDS = attrgetter("fields")


@dataclass(frozen=True, slots=True)
class Responses:
    """What has been read of one question so far, by way, in the order asked."""

    cells: Mapping[str, Cell] = field(default_factory=dict)
    ratings: Mapping[str, Rating] = field(default_factory=dict)
    field_name: str | None = None
    """The field of a record that these cells answer."""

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

    def by_field(self) -> dict[str, "Responses"]:
        """Split replies that are records into one question for each field. Others have no fields."""
        if not any(map(_FIELDS, self.cells.values())):  # every step of every replay passes here
            return {}
        names = dict.fromkeys(name for cell in self.cells.values() for name in cell.fields)
        return {
            name: Responses({way: _field(cell, name) for way, cell in self.cells.items()}, self.ratings, name)
            for name in names
        }


def _field(record: Cell, name: str) -> Cell:
    return record.fields.get(name, record if record.status == "failed" else _NO_ANSWER)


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
    if not (fields := responses.by_field()):
        step = policy.step(responses)
        return step if isinstance(step, Batch) else Decision(step, responses, batches)
    steps = {name: policy.step(part) for name, part in fields.items()}
    if wanted := [step for step in steps.values() if isinstance(step, Batch)]:
        return Batch(
            ask=tuple(dict.fromkeys(way for batch in wanted for way in batch.ask)),
            rate=tuple(dict.fromkeys(way for batch in wanted for way in batch.rate)),
        )
    return _assemble(
        {name: step for name, step in steps.items() if isinstance(step, Pick)}, responses, batches
    )


def _assemble(picks: Mapping[str, Pick], responses: Responses, batches: int) -> Decision:
    """Build the record of each field's winning answer, on the reply that agrees with most of them."""
    confidence = {name: pick.confidence for name, pick in picks.items()}
    winners = {name: responses.cells[v.way] for name, v in picks.items() if v.way is not None}
    if not winners:
        return Decision(ABSTAIN, responses, batches, confidence)
    fields = {name: winner.fields[name] for name, winner in winners.items()}

    def agreement(way: str) -> int:
        return sum(_field(responses.cells[way], name).key == cell.key for name, cell in fields.items())

    closest = max(responses.cells, key=agreement)
    record = None
    if agreement(closest) < len(fields):
        base = responses.cells[closest]
        values = {name: json.loads(winner.answer or "{}").get(name) for name, winner in winners.items()}
        record = replace(
            base,
            answer=json.dumps(json.loads(base.answer or "{}") | values, ensure_ascii=False),
            key=json.dumps({name: cell.key for name, cell in fields.items()}),
            fields={**base.fields, **fields},
        )
    return Decision(Pick(closest, min(confidence.values())), responses, batches, confidence, record)
