"""Tuning: the search of a compile, run on recorded replies."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from manyways.core.errors import InputError
from manyways.core.intervals import Estimate, PairedGain, macro_f1, mean_amount, mean_grade, paired_gain
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings
from manyways.optimizers.recorded.recording import RecordedQuestion, RecordedRow, Recording
from manyways.optimizers.search import fit
from manyways.optimizers.targets import refuted_targets
from manyways.programs.policies.base import Policy, decide
from manyways.programs.policies.vote import Vote

logger = logging.getLogger(__name__)

_WIDTH = 64


@dataclass(frozen=True, slots=True)
class RecordedAnswer:
    """What a policy answered to one recorded question, and what that took."""

    id: int | str
    answer: str | None
    """Spelled as recorded. None when no candidate that was read has one, or the policy abstains."""
    used: tuple[int, ...]
    """The positions of the candidates read, from 0, in the order of reading."""
    calls: int
    """The candidates and the scores read."""
    tokens: int
    waves: int
    confidence: float
    right: bool | None
    """None when the question has no gold answer."""
    cost: float | None = None
    key: str | None = None
    gold_key: str | None = None


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """One policy's answers to the test questions. The scores leave out those with no gold answer."""

    answers: Sequence[RecordedAnswer]

    @property
    def grades(self) -> list[bool]:
        return [answer.right for answer in self.answers if answer.right is not None]

    @property
    def accuracy(self) -> Estimate:
        return mean_grade(self.grades)

    @property
    def precision(self) -> Estimate:
        """The accuracy on the questions that were answered."""
        return mean_grade([a.right for a in self.answers if a.right is not None and a.answer is not None])

    @property
    def macro_f1(self) -> Estimate:
        graded = [(a.gold_key, a.key) for a in self.answers if a.gold_key is not None]
        return macro_f1([gold for gold, _ in graded], [given for _, given in graded])

    def mean(self, name: Literal["calls", "tokens", "cost", "waves"]) -> float:
        """Return what a question takes. An unknown cost counts as nothing."""
        return fmean(getattr(answer, name) or 0 for answer in self.answers)

    def spending(self, name: Literal["tokens", "cost"]) -> Estimate | None:
        """Return that mean with its 95% interval, which takes two questions."""
        amounts = [getattr(answer, name) or 0 for answer in self.answers]
        return mean_amount(amounts) if len(amounts) > 1 else None

    def gain_over(self, rival: "RecordedRun") -> PairedGain:
        return paired_gain(self.grades, rival.grades)


@dataclass(frozen=True, slots=True)
class Tuned:
    """A fit on recorded replies, and how it and its rivals did on the test questions."""

    settings: SearchSettings
    recording: Recording
    fit: Fit
    test: RecordedRun
    first_format: RecordedRun
    best_format: RecordedRun
    """The single way that did best on dev."""

    @property
    def score(self) -> Estimate:
        """The test score, by the metric that the search made the most of."""
        is_by_class = self.settings.metric == "macro-f1" and self.test.grades
        return self.test.macro_f1 if is_by_class else self.test.accuracy

    @property
    def unmet(self) -> list[str]:
        """A sentence for each target that the search could not promise, or that the test refutes."""
        settings, test = self.settings, self.test
        cost = test.spending("cost") if self.recording.has_costs else None
        tokens = test.spending("tokens") if self.recording.has_tokens else None
        refuted = refuted_targets(
            settings.targets, settings.metric, self.score, test.precision, cost=cost, tokens=tokens
        )
        return [*self.fit.unmet, *refuted]


async def tune(
    table: Sequence[RecordedQuestion], test: Sequence[RecordedQuestion], pairs: Mapping[str, object]
) -> Tuned:
    """Fit a policy on `table`, with the settings in `pairs`, and run it on `test`."""
    recording = Recording(_without_twins(_graded(table), test))
    settings = _settings(recording, pairs)
    _check_test(recording, test)
    if unread := [r.id for r in (*recording.records, *test) if RecordedRow(r, recording).gold_is_unreadable]:
        logger.warning(
            "Questions on which every answer counts as wrong, since `gold` is not of their `answer_type`: "
            "%d, such as %r.",
            len(unread),
            unread[0],
        )
    found = await fit(recording.ways, recording.rows(), settings, width=_WIDTH)
    first = recording.ways[0].name
    runs = [await predict(found.chosen.policy, recording, test, found.min_confidence or 0.0)]
    runs += [await predict(Vote(ways=(way,)), recording, test) for way in (first, found.best_way or first)]
    return Tuned(settings, recording, found, *map(RecordedRun, runs))


async def predict(
    policy: Policy, recording: Recording, records: Sequence[RecordedQuestion], min_confidence: float = 0.0
) -> list[RecordedAnswer]:
    """Run a policy on recorded questions. It sees only the candidates that it asks for."""
    predictions = []
    for record in records:
        row = RecordedRow(record, recording)
        # A question that has none of the policy's ways is still answered, by its first candidate.
        stranded = row.positions and row.positions.keys().isdisjoint(policy.ways)
        decision = await decide(Vote(ways=tuple(row.positions)[:1]) if stranded else policy, row)
        cell, usage, graded = (
            decision.abstain_below(min_confidence).cell,
            decision.responses.usage,
            row.graded(),
        )
        predictions.append(
            RecordedAnswer(
                id=record.id,
                answer=None if cell is None else cell.answer,
                used=tuple(row.positions[way] for way in decision.responses.cells if way in row.positions),
                calls=usage.calls,
                tokens=usage.tokens,
                waves=decision.batches,
                confidence=decision.pick.confidence,
                right=(cell is not None and graded.grade(cell) == 1) if record.is_graded else None,
                cost=usage.cost if recording.has_costs else None,
                key=None if cell is None else cell.key,
                gold_key=graded.gold_class,
            )
        )
    return predictions


def _graded(table: Sequence[RecordedQuestion]) -> list[RecordedQuestion]:
    graded = [record for record in table if record.is_graded and record.candidates]
    if not graded:
        raise InputError("No question of the table has a `gold` answer, so nothing can be fitted. Add them.")
    if len(graded) < len(table):
        logger.warning(
            "Questions left out for want of `gold` or of candidates: %d.", len(table) - len(graded)
        )
    return graded


def _without_twins(
    table: Sequence[RecordedQuestion], test: Sequence[RecordedQuestion]
) -> list[RecordedQuestion]:
    """Leave out the questions that are in the test too, where they have the same gold answer or id."""
    tested = {record.twin_key for record in test if record.question}
    named = {(record.id, record.question) for record in test if record.question}
    kept = [r for r in table if r.twin_key not in tested and (r.id, r.question) not in named]
    if not kept:
        raise InputError("Every question of the table is in the test too. Give --test other questions.")
    if len(kept) < len(table):
        logger.warning(
            "Questions left out of the table, as the test has them too: %d.", len(table) - len(kept)
        )
    return kept


def _settings(recording: Recording, pairs: Mapping[str, object]) -> SearchSettings:
    # Recorded cells are already paid for, so there is nothing to save by racing.
    unit = "money" if recording.has_costs else "tokens" if recording.has_tokens else "calls"
    settings = SearchSettings.parse(pairs, race=False, judge=recording.has_scores, unit=unit)
    if recording.unpriced and any(c.cost for record in recording.records for c in record.candidates):
        logger.warning(
            "The search counts %s, not money, since some replies of these formats have no `cost`: %s.",
            unit,
            ", ".join(recording.unpriced),
        )
    if settings.method == "auto-evolve" and not any(way.depth is not None for way in recording.ways):
        raise InputError(
            "This table has formats and no refine depths. Use the method auto or format-adapter."
        )
    if (selector := settings.pinned_selector) in SCORE_SELECTORS and not recording.has_scores:
        raise InputError(
            f"The selector {selector} needs scores, and the table has none. Try selector=eq5-labels."
        )
    if settings.max_tokens_per_question and not recording.has_tokens:
        raise InputError(
            "max_tokens_per_question needs `completion_tokens` on every candidate. Set token_price."
        )
    if settings.max_cost_per_question and not recording.has_costs:
        raise InputError("max_cost_per_question needs `cost` on every candidate. Add it, or set token_price.")
    if settings.metric == "f1":
        raise InputError("Recorded replies are graded right or wrong. Use the metric accuracy or macro-f1.")
    return settings


def _check_test(recording: Recording, test: Sequence[RecordedQuestion]) -> None:
    known = list(dict.fromkeys(way.family for way in recording.ways))
    offered = {candidate.format for record in test for candidate in record.candidates}
    if test and offered.isdisjoint(known):
        raise InputError(
            f"The test questions have none of the table's formats ({', '.join(known)}). Check both files."
        )
    if test and (absent := [name for name in known if name not in offered]):
        logger.warning("No test question has these formats of the table: %s.", ", ".join(absent))
