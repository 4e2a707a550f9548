"""Fitting the vote model: how much each way's vote counts, and what each signal adds to it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.ballots import Ballots, Term
from manyways.optimizers.fitting.logit import Flags, Floats, Places, fit_logit
from manyways.programs.policies.base import Responses
from manyways.programs.policies.signals import SIGNALS, judge_score, odd_shape, shape
from manyways.programs.policies.vote_model import SIGNAL_RANGE, Family, Scale, VoteModel, class_name

# Each coefficient's prior mean and standard deviation.
_NONE, _NONE_GROWTH, _ODD_SHAPE, _JUDGE = (0.0, 3.0), (0.0, 2.0), (-1.0, 2.0), (0.0, 4.0)
_VOTE, _FIELD, _CLASS = (1.5, 2.0), (0.0, 1.0), (0.0, 0.5)
# A classifier's scores are taken for chances, and its vote for nothing more, until the labels show otherwise.
_SCORE_SLOPE, _CLASSIFIER_VOTE = (1.0, 0.5), (0.0, 1.0)
# Answers are classes if the right ones recur this often on average. The commonest so many get an offset.
_RECURRENCE, _MOST_CLASSES = 3, 500
# The prior mean of a family's offset is these times the log-odds that it agrees with the other families, and
# that it is right. By agreement alone, a strong way among many weak ones would be outvoted.
_AGREEMENT, _SKILL = 0.7, 0.75
_FAMILY_SPREAD = 0.8
# The log-odds of agreeing are bounded, so that the labels can still show a lone dissenter to be right.
_MOST_AGREEMENT = 1.0

# A policy judges a question from a few votes, so the fit sees it after these many calls, in random orders.
_PREFIXES = (1, 2, 3, 5, 8, 13)
_ORDERS_IN_ALL = 800
_MOST_ORDERS_PER_QUESTION = 6
# A way's chance of coming next is its odds of being right, to this power. A policy asks strong ways first,
# so a weak way's weight must say what it adds to them, and not what it is worth alone.
_STRONG_FIRST = 2.0
# The prefixes of one question are far from independent. Together they count as this many observations.
_OBSERVATIONS_PER_QUESTION = 2

# A pair of families has the table's mean overlap until it has made about this many mistakes.
_PRIOR_MISTAKES = 10


class _Measured(NamedTuple):
    """A signal's scale in each family whose replies carry it, and its value for every cell."""

    name: str
    scales: dict[str, Scale]
    standardised: Floats


def fit_votes(table: Table, seed: int) -> VoteModel:
    """Fit the vote model, with each family's weight shrunk toward what its record and agreement suggest."""
    unfitted = _unfitted(table, signals := _signals(table))
    families = [unfitted.by_way[way] for way in table.names]
    overlaps = np.array([[family.overlap[way.family] for way in table.ways] for family in families])
    random = np.random.default_rng(seed % 2**32)
    ballots = Ballots(table, overlaps, *_orders(table, random))
    terms = _terms(table, unfitted, signals, ballots, random)
    classes = {name: place for place, name in enumerate(_classes(table))}
    class_of = _by_answer(table, lambda row, _, key: classes.get(class_name(key, row.field_name), -1))

    mean, spread = zip(*(term.prior for term in terms.values()), *[_CLASS] * len(classes), strict=True)
    choices = ballots.choices(list(terms.values()), class_of.astype(int), len(classes))
    weight = _OBSERVATIONS_PER_QUESTION / ballots.sets_per_question
    coefficients = fit_logit(choices, mean=mean, spread=spread, weight=weight).round(3).tolist()
    fitted: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for (kind, name), value in zip([*terms, *(("class", c) for c in classes)], coefficients, strict=True):
        fitted[kind][name] = value
    shared = fitted["shared"]

    def weighed(name: str, family: Family) -> Family:
        own = fitted["family"][name]
        if name in fitted["scores"]:
            return family.model_copy(update={"weight": own, "score_slope": max(0.0, fitted["scores"][name])})
        return family.model_copy(update={"weight": round(shared["vote"] + own, 3)})

    return VoteModel(
        families={name: weighed(name, family) for name, family in unfitted.families.items()},
        signals=fitted["signal"],
        shapes=unfitted.shapes,
        odd_shape=min(0.0, shared["odd_shape"]),
        judge=max(0.0, shared.get("judge", 0.0)),
        mean_score=unfitted.mean_score,
        none=shared["none"],
        none_growth=shared["none_growth"],
        fields=fitted["field"],
        classes=fitted["class"],
    )


def smoothed_grades(table: Table, votes: VoteModel) -> Floats:
    """Return for each cell half its grade, plus half the chance that the whole row gives its answer.

    Which of two close answers is the right one is largely luck. Sharing the grade between them
    lets policies be compared with less noise. A row's distinct answers keep the sum of their grades.
    """
    chances = np.zeros(table.grades.shape)
    for question, row in enumerate(table.rows):
        answers = row.answers()
        ratings = {way: rating for way, rating in row.ratings.items() if way in answers}
        support = votes.support(Responses(row.cells, ratings))
        top = max(support.values(), default=0.0)
        odds: dict[str | None, float] = {key: math.exp(value - top) for key, value in support.items()}
        scale = sum(answers.values()) / (sum(odds.values()) or 1.0)
        chances[question] = [scale * odds.get(row.cells[way].key, 0.0) for way in table.names]
    # Sharing is for answers that are right or wrong. A partial grade already says how close its answer came.
    is_partial = (table.grades % 1 > 0).any(axis=1, keepdims=True)
    return np.where(is_partial, table.grades, (table.grades + np.minimum(chances, 1.0)) / 2)


def _unfitted(table: Table, signals: Sequence[_Measured]) -> VoteModel:
    """Return all of the vote model that is counted rather than fitted."""
    classifiers = [_has_scores(table, columns[0]) for columns in table.families.values()]
    overlaps = _overlaps(table, classifiers)
    families = {
        name: Family(
            ways=tuple(table.names[column] for column in columns),
            weight=0.0,
            overlap=dict(zip(table.families, overlaps[place].tolist(), strict=True)),
            signals={signal.name: signal.scales[name] for signal in signals if name in signal.scales},
            score_slope=0.0 if classifiers[place] else None,
        )
        for place, (name, columns) in enumerate(table.families.items())
    }
    scores = [r.score for row in table.rows for r in row.ratings.values() if r.score is not None]
    return VoteModel(
        families=families, shapes=_usual_shapes(table), mean_score=round(fmean(scores or [0.5]), 3)
    )


def _terms(
    table: Table,
    votes: VoteModel,
    signals: Sequence[_Measured],
    ballots: Ballots,
    random: np.random.Generator,
) -> dict[tuple[str, str], Term]:
    """Return the terms of `VoteModel.support`, all but the classes' offsets, by their kind and name."""
    is_odd = _by_answer(table, lambda _, __, key: odd_shape(key, votes.shapes))
    is_plain_vote = np.array([votes.by_way[way].score_slope is None for way in table.names])
    terms = {
        ("shared", "none"): ballots.of_none(np.ones_like, _NONE),
        ("shared", "none_growth"): ballots.of_none(np.log, _NONE_GROWTH),
        ("shared", "odd_shape"): ballots.of_answers(is_odd, _ODD_SHAPE),
        ("shared", "vote"): ballots.of_votes(is_plain_vote, _VOTE),
    }
    for (name, family), offset in zip(votes.families.items(), _expected_offsets(table), strict=True):
        prior = (offset, _FAMILY_SPREAD) if family.score_slope is None else _CLASSIFIER_VOTE
        terms["family", name] = ballots.of_votes(np.isin(table.names, family.ways), prior)
        if family.score_slope is not None:
            terms["scores", name] = ballots.of_scores(*scores_by_cell(table, family.ways[0]), _SCORE_SLOPE)
    for signal in signals:
        prior = SIGNALS[signal.name].prior_mean, SIGNALS[signal.name].prior_spread
        terms["signal", signal.name] = ballots.of_votes(signal.standardised, prior)
    for field in filter(None, dict.fromkeys(row.field_name for row in table.rows)):
        is_field = np.array([[row.field_name == field] for row in table.rows])
        terms["field", field] = ballots.of_answers(is_field, _FIELD)
    if any(row.ratings for row in table.rows):
        scores = _by_answer(table, lambda row, way, _: judge_score(row.ratings.get(way), votes.mean_score))
        terms["shared", "judge"] = ballots.of_ratings(scores, random, _JUDGE)
    return terms


def _by_answer(table: Table, value: Callable[[Row, str, str], float]) -> Floats:
    """Return a function of the row, the way and its answer's key for each cell, and 0 where it has none."""
    return np.array(
        [
            [0.0 if (key := row.cells[way].key) is None else value(row, way, key) for way in table.names]
            for row in table.rows
        ]
    )


def _orders(table: Table, random: np.random.Generator) -> tuple[Places, list[int]]:
    """Return some random orders of the ways for each question, and the numbers of votes to stop at.

    The free ways come first in all of them, as they do in a policy.
    """
    is_free = np.array([way.free for way in table.ways])
    orders = min(_MOST_ORDERS_PER_QUESTION, math.ceil(_ORDERS_IN_ALL / len(table.rows)))
    merit = _STRONG_FIRST * _skills(table, among=~table.lost)
    draws = np.where(is_free, np.inf, merit) + random.gumbel(size=(len(table.rows), orders, len(table.ways)))
    prefixes = sorted({min(int(is_free.sum()) + calls, len(table.ways)) for calls in (0, *_PREFIXES)} - {0})
    return np.argsort(-draws, kind="stable")[..., : prefixes[-1]], prefixes


def _skills(table: Table, among: Flags) -> Floats:
    """Return for each way the log-odds that its family is right, on the cells marked in `among`."""
    skills = np.zeros(len(table.ways))
    for columns in table.families.values():
        right, asked = table.grades[:, columns].sum() / len(columns), among[:, columns].sum() / len(columns)
        skills[columns] = math.log((max(right, 0) + 1) / (max(asked - right, 0) + 1))
    return skills


def _expected_offsets(table: Table) -> Floats:
    """Return how far each family's weight should lie from the usual one, before the fit."""
    skills = _skills(table, among=table.answers >= 0)[[columns[0] for columns in table.families.values()]]
    return np.asarray(_AGREEMENT * _agreements(table) + _SKILL * (skills - skills.mean()))


def _has_scores(table: Table, column: int) -> bool:
    return table.ways[column].free and any(row.cells[table.names[column]].scores for row in table.rows)


def scores_by_cell(table: Table, classifier: str) -> tuple[Floats, Flags]:
    """Return a classifier's score for each cell's answer, and the questions on which it has scores."""
    scores = [(row.cells[classifier].scores, row.cells) for row in table.rows]
    by_cell = [[each.get(cells[way].key or "", 0.0) for way in table.names] for each, cells in scores]
    return np.array(by_cell), np.array([bool(each) for each, _ in scores])


def _usual_shapes(table: Table) -> tuple[str, ...]:
    """Return the shapes of the right answers to two questions or more."""
    counts: Counter[str] = Counter()
    for row in table.rows:
        answers = row.responses.ways_by_answer().items()
        counts.update({shape(key) for key, ways in answers if row.grades[ways[0]] >= 0.5})
    return tuple(sorted(look for look, count in counts.items() if count > 1))


def _classes(table: Table) -> list[str]:
    """Return the commonest answers of each field whose right answers recur, as labels do.

    Under macro-F1 there are none, since their offsets would vote the rare classes down.
    """
    given: Counter[tuple[str | None, str]] = Counter()
    right: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for row in () if table.by_class else table.rows:
        for key, ways in row.responses.ways_by_answer().items():
            given[row.field_name, key] += 1
            right[row.field_name].update([key] * (row.grades[ways[0]] >= 0.5))
    are_labels = table.task.answer_type == "label"
    recurring = {
        field
        for field, keys in right.items()
        if len(keys) > 1 and (are_labels or keys.total() >= _RECURRENCE * len(keys))
    }
    names = [
        class_name(key, field)
        for (field, key), count in given.most_common()
        if field in recurring and count > _RECURRENCE
    ]
    return names[:_MOST_CLASSES]


def _signals(table: Table) -> list[_Measured]:
    """Measure the signals that any reply carries. A classifier has none: its text is only its label."""
    replying = {
        name: columns for name, columns in table.families.items() if not _has_scores(table, columns[0])
    }
    signals = []
    for name, signal in SIGNALS.items():
        cells = [[signal.measure(row.cells[way]) for way in table.names] for row in table.rows]
        measured, scales, standardised = np.array(cells, float), {}, np.zeros(table.grades.shape)
        for family, columns in replying.items():
            if not np.isnan(values := measured[:, columns]).all():
                scale = scales[family] = _scale(values[~np.isnan(values)])
                standardised[:, columns] = np.nan_to_num((values - scale.centre) / scale.spread)
        if scales:
            signals.append(_Measured(name, scales, standardised.clip(*SIGNAL_RANGE)))
    return signals


def _scale(values: Floats) -> Scale:
    # The floor keeps values that are nearly equal from being told apart.
    return Scale(centre=float(np.median(values)), spread=round(float(np.std(values)) + 0.05, 3))


def _agreements(table: Table) -> Floats:
    """Return the log-odds that each family gives the other families' commonest answer, less their mean.

    A way that agrees with the others tends to be right. Seeing that takes no labels.
    """
    answers = table.answers
    same = (answers[:, :, None] == answers[:, None, :]) & (answers[:, :, None] >= 0)
    votes = np.array([1 / len(table.families[way.family]) for way in table.ways])
    log_odds = []
    for columns in table.families.values():
        others = votes.copy()
        others[columns] = 0
        support = same @ others
        agrees = (support[:, columns] >= support.max(axis=1, keepdims=True) - 1e-9) & (
            support[:, columns] > 0
        )
        answered = (answers[:, columns] >= 0).sum()
        log_odds.append(math.log((agrees.sum() + len(columns)) / (answered - agrees.sum() + len(columns))))
    centred: Floats = np.array(log_odds) - fmean(log_odds)
    return centred.clip(-_MOST_AGREEMENT, _MOST_AGREEMENT)


def _overlaps(table: Table, classifiers: Sequence[bool]) -> Floats:
    """Return, for each pair of families, the odds that a mistake by one is also the other's answer.

    A classifier has none, as the fit weighs every other vote with its scores already known.
    """
    wrong = (table.answers >= 0) * (1 - table.grades)
    shared = np.array(
        [((table.answers == table.answers[:, [c]]) * wrong).sum(axis=0) for c in range(len(table.ways))]
    )
    mistakes = np.add.outer(wrong.sum(axis=0), wrong.sum(axis=0)) / 2
    member = np.array([[way.family == name for name in table.families] for way in table.ways], dtype=float)
    distinct = 1 - np.eye(len(table.ways))
    pairs = np.maximum(member.T @ distinct @ member, 1)
    shared, mistakes = (member.T @ (counts * distinct) @ member / pairs for counts in (shared, mistakes))
    usual = (shared.sum() + 0.3) / (mistakes.sum() + 1)
    chance = np.minimum((shared + _PRIOR_MISTAKES * usual) / (mistakes + _PRIOR_MISTAKES), 0.95)
    return np.where(np.logical_or.outer(classifiers, classifiers), 0.0, chance / (1 - chance)).round(2)
