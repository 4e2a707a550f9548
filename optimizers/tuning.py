"""Tuning: the search of a compile, run on recorded replies."""

import logging
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from manyways.answers import options_in
from manyways.core.errors import InputError
from manyways.core.twins import bare_texts
from manyways.evals.evaluate import Evaluation, evaluate
from manyways.evals.recorded import RecordedPanel, RecordedQuestion
from manyways.evals.table import Table
from manyways.evals.verdict import BASELINES, refuted_targets, verdict
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings
from manyways.optimizers.search import prepare_search, race_ways
from manyways.optimizers.wrong_labels import WrongLabels, find_wrong_labels
from manyways.programs.evidence import CLASSIFIER, LearningCurve
from manyways.programs.policies.base import Policy
from manyways.programs.policies.vote import Vote

if TYPE_CHECKING:
    from manyways.optimizers.recorded_classifier import RecordedClassifier

logger = logging.getLogger(__name__)

CHOSEN, FIRST_FORMAT, BEST_FORMAT = "chosen", "first_format", "best_format"
_CLASS_TYPES = ("label", "yes_no", "choice", "text")
_ENOUGH_ROWS, _ENOUGH_WORDS, _BEYOND_CHANCE = 200, 50, 2


@dataclass(frozen=True)
class Tuned:
    """A fit on recorded replies, and how it and its baselines did on the test questions."""

    settings: SearchSettings
    dev: Table
    fit: Fit
    test: Sequence[RecordedQuestion]
    answers: Mapping[str, Evaluation]
    """Of the chosen policy, the first way, the best way on dev and any classifier, on every test question."""
    test_table: Table
    learning_curve: LearningCurve | None = None

    async def wrong_labels(self) -> WrongLabels | None:
        """Find the likely wrong labels among all the questions. That reads every reply of the test."""
        await self.test_table.fill()
        return find_wrong_labels(replace(self.dev, rows=(*self.dev.rows, *self.test_table.rows)), self.fit)

    @cached_property
    def graded(self) -> dict[str, Evaluation]:
        """The same, on the test questions that have a gold answer. Scores are taken from these."""
        places = [place for place, record in enumerate(self.test) if record.is_graded]
        return {name: result.subset(places) for name, result in self.answers.items()}

    @property
    def verdict(self) -> str:
        """The verdict on the test questions, or nothing if none has a gold answer."""
        result, targets = self.graded[CHOSEN], self.settings.targets
        if not result.outcomes:
            return ""
        ungraded = len(self.test) - len(result.outcomes)
        baseline = {f"the best single way on dev ({self.fit.best_way})": self.graded[BEST_FORMAT]}
        if CLASSIFIER in self.graded:
            baseline[BASELINES[CLASSIFIER]] = self.graded[CLASSIFIER]
        words = verdict("the chosen policy", result, baseline, targets=targets)
        return f"{words} The other {ungraded:,} have no gold answer." if ungraded else words

    @property
    def unmet(self) -> list[str]:
        """A sentence for each target that the search could not promise, or that the test refutes."""
        spent = [outcome.usage for outcome in self.answers[CHOSEN].outcomes]
        return [*self.fit.unmet, *refuted_targets(self.settings.targets, self.graded[CHOSEN], spent)]

    def predictions(self) -> list[dict[str, object]]:
        """Return each test question's answer, the positions of the candidates read, and the calls made."""
        return [
            {
                "id": record.id,
                "answer": outcome.answer,
                "used": [
                    record.positions[way]
                    for way in outcome.decision.responses.cells
                    if way in record.positions
                ],
                "calls": outcome.usage.calls,
            }
            for record, outcome in zip(self.test, self.answers[CHOSEN].outcomes, strict=True)
        ]


async def tune(
    table: Sequence[RecordedQuestion], test: Sequence[RecordedQuestion], pairs: Mapping[str, object]
) -> Tuned:
    """Fit a policy on `table`, with the settings in `pairs`, and evaluate it on `test`.

    Where the answers are classes, a classifier joins the ways. Questions with no gold answer teach it too.
    """
    records, unlabelled = _without_twins(_graded(table), test), _unlabelled(table, test)
    panel = RecordedPanel(records)
    settings = _settings(panel, pairs)
    _check_test(panel, test)
    dev, tested = (panel.table(part, settings.metric) for part in (records, test))
    _warn_of_unreadable_golds([*records, *test], [row.gold_class for row in (*dev.rows, *tested.rows)])
    if classifier := await _classifier(dev, records, unlabelled, settings):
        dev, tested = classifier.added_to(dev), classifier.added_to(tested)
    raced = await race_ways(dev, settings)
    if classifier and unlabelled:
        note = await classifier.learn(panel.table(unlabelled), raced.table)
        raced = replace(raced, notes=[*raced.notes, note])
    taught = len(unlabelled) if classifier else 0
    if unused := sum(not (each.is_graded and each.candidates) for each in table) - taught:
        logger.warning("Questions left out as they lack `gold` or candidates: %d.", unused)
    found = await (await prepare_search(raced, settings))(None)
    first = dev.names[0]
    answers = {
        CHOSEN: await _answers(found.chosen.policy, tested, test, found.min_confidence or 0.0),
        FIRST_FORMAT: await _answers(Vote(ways=(first,)), tested, test),
        BEST_FORMAT: await _answers(Vote(ways=(found.best_way or first,)), tested, test),
    }
    if not classifier:
        return Tuned(settings, dev, found, test, answers, tested)
    if found.chosen.policy.ways != (CLASSIFIER,):
        answers[CLASSIFIER] = await evaluate(Vote(ways=(CLASSIFIER,)), tested)
    return Tuned(settings, dev, found, test, answers, tested, await classifier.learning_curve(settings.seed))


async def _classifier(
    dev: Table,
    records: Sequence[RecordedQuestion],
    unlabelled: Sequence[RecordedQuestion],
    settings: SearchSettings,
) -> "RecordedClassifier | None":
    """Return a classifier if all the questions have text, and answers that recur as classes do."""
    kind = dev.task.answer_type
    are_alike = all(r.question.strip() and r.gold.strip() and r.answer_type in (None, kind) for r in records)
    has_options = kind == "choice" and _options_differ(records)
    recur = kind == "label" or 2 * len({row.gold_class for row in dev.rows}) <= len(dev.rows)
    if settings.method != "auto" or kind not in _CLASS_TYPES or not are_alike or has_options or not recur:
        return None
    from manyways.optimizers.recorded_classifier import RecordedClassifier  # it imports DSPy

    return await RecordedClassifier.of(dev, unlabelled, settings)


def _options_differ(records: Sequence[RecordedQuestion]) -> bool:
    """Tell whether a letter stands for another option in each question, and so is no class.

    Where the options are not shown, a chi-squared test must find that the words say nothing of the letter.
    """
    if (options := {options_in(record.question) for record in records}) != {()}:
        return len(options) > 1
    pairs = Counter((w, r.gold) for r in records for w in set(re.findall(r"\w+", r.question.casefold())))
    words, letters = Counter(word for word, _ in pairs.elements()), Counter(r.gold for r in records)
    rows = len(records)
    telling = {word for word, count in words.items() if 3 <= count <= rows / 2}
    chi_squared = sum(
        (count**2 * rows / (words[word] * letters[letter]) - count) / (1 - words[word] / rows)
        for (word, letter), count in pairs.items()
        if word in telling
    )
    freedom = len(telling) * (len(letters) - 1)
    is_enough = rows >= _ENOUGH_ROWS and len(telling) >= _ENOUGH_WORDS
    return is_enough and chi_squared < freedom + _BEYOND_CHANCE * math.sqrt(2 * freedom)


def _unlabelled(
    table: Sequence[RecordedQuestion], test: Sequence[RecordedQuestion]
) -> list[RecordedQuestion]:
    """Return the distinct questions that have replies but no gold answer, and are in neither other set."""
    if not (bare := [r for r in table if not r.is_graded and r.candidates and r.question.strip()]):
        return []
    known = {bare_texts([r.question]) for r in (*test, *(r for r in table if r.is_graded))}
    return list({key: r for r in bare if (key := bare_texts([r.question])) not in known}.values())


async def _answers(
    policy: Policy, table: Table, records: Sequence[RecordedQuestion], min_confidence: float = 0.0
) -> Evaluation:
    """Evaluate a policy. A question that has none of its ways is still answered, by its first candidate."""
    result = await evaluate(policy, table, min_confidence=min_confidence)
    outcomes = list(result.outcomes)
    for place, record in enumerate(records):
        unasked = record.positions.keys().isdisjoint(policy.ways) and not outcomes[place].decision.best_guess
        if record.positions and unasked:
            first, question = Vote(ways=tuple(record.positions)[:1]), table.take([place])
            [outcomes[place]] = (await evaluate(first, question, min_confidence=min_confidence)).outcomes
    return replace(result, outcomes=tuple(outcomes))


def _warn_of_unreadable_golds(records: Sequence[RecordedQuestion], keys: Sequence[str | None]) -> None:
    unread = [
        record.id
        for record, key in zip(records, keys, strict=True)
        if key is None and record.gold.strip() and any(each.correct is None for each in record.candidates)
    ]
    if unread:
        logger.warning(
            "Questions on which every answer counts as wrong, since `gold` is not of their `answer_type`: "
            "%d, such as %r.",
            len(unread),
            unread[0],
        )


def _graded(table: Sequence[RecordedQuestion]) -> list[RecordedQuestion]:
    graded = [record for record in table if record.is_graded and record.candidates]
    if not graded:
        raise InputError("No question of the table has a `gold` answer, so nothing can be fitted. Add them.")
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


def _settings(panel: RecordedPanel, pairs: Mapping[str, object]) -> SearchSettings:
    # Recorded cells are already paid for, so there is nothing to save by racing.
    unit = "money" if panel.has_costs else "tokens" if panel.has_tokens else "calls"
    settings = SearchSettings.parse(pairs, race=False, judge=panel.has_scores, unit=unit)
    if panel.unpriced:
        logger.warning(
            "The search counts %s, not money, since some replies of these formats have no `cost`: %s.",
            unit,
            ", ".join(panel.unpriced),
        )
    if settings.method == "auto-evolve" and not any(way.depth is not None for way in panel.ways):
        raise InputError(
            "This table has formats and no refine depths. Use the method auto or format-adapter."
        )
    if (selector := settings.pinned_selector) in SCORE_SELECTORS and not panel.has_scores:
        raise InputError(
            f"The selector {selector} needs scores, and the table has none. Try selector=eq5-labels."
        )
    if settings.max_tokens_per_question and not panel.has_tokens:
        raise InputError(
            "max_tokens_per_question needs `completion_tokens` on every candidate. Set token_price."
        )
    if settings.max_cost_per_question and not panel.has_costs:
        raise InputError("max_cost_per_question needs `cost` on every candidate. Add it, or set token_price.")
    if settings.metric == "f1":
        raise InputError("Recorded replies are graded right or wrong. Use the metric accuracy or macro-f1.")
    return settings


def _check_test(panel: RecordedPanel, test: Sequence[RecordedQuestion]) -> None:
    known = list(dict.fromkeys(way.family for way in panel.ways))
    offered = {candidate.format for record in test for candidate in record.candidates}
    if test and offered.isdisjoint(known):
        raise InputError(
            f"The test questions have none of the table's formats ({', '.join(known)}). Check both files."
        )
    if test and (absent := [name for name in known if name not in offered]):
        logger.warning("No test question has these formats of the table: %s.", ", ".join(absent))
