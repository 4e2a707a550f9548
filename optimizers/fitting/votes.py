"""Fitting the vote model: how much each way's vote counts, and what each signal adds to it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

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


def fit_votes(table: Table, seed: int) -> VoteModel:
    """Fit the vote model, with each family's weight shrunk toward what its record and agreement suggest."""
    rated = [r.score for row in table.rows for r in row.ratings.values() if r.score is not None]
    mean_score, shapes = round(fmean(rated or [0.5]), 3), _usual_shapes(table)
    classifiers = {way.family: way.name for way in table.ways if way.free and _has_scores(table, way.name)}
    overlaps = _overlaps(table, classifiers=[name in classifiers for name in table.families])
    scales, signals = _signals(table)
    fields = [name for name in dict.fromkeys(row.field_name for row in table.rows) if name]
    classes = {name: place for place, name in enumerate(_classes(table))}

    def of_answers(value: Callable[[Row, str, str], float]) -> Floats:
        return np.array(
            [
                [0.0 if (key := row.cells[way].key) is None else value(row, way, key) for way in table.names]
                for row in table.rows
            ]
        )

    family_of = np.array([list(table.families).index(way.family) for way in table.ways])
    random = np.random.default_rng(seed % 2**32)
    ballots = Ballots(table, overlaps[np.ix_(family_of, family_of)], *_orders(table, random))
    terms: dict[tuple[str, str], Term] = {
        ("none", ""): ballots.of_none(np.ones_like, _NONE),
        ("none_growth", ""): ballots.of_none(np.log, _NONE_GROWTH),
        ("odd_shape", ""): ballots.of_answers(
            of_answers(lambda _, __, key: odd_shape(key, shapes)), _ODD_SHAPE
        ),
        ("vote", ""): ballots.of_votes(
            np.array([way.family not in classifiers for way in table.ways]), _VOTE
        ),
    }
    for place, (name, offset) in enumerate(zip(table.families, _expected_offsets(table), strict=True)):
        prior = _CLASSIFIER_VOTE if name in classifiers else (offset, _FAMILY_SPREAD)
        terms["family", name] = ballots.of_votes(family_of == place, prior)
    for name, values in signals.items():
        terms["signal", name] = ballots.of_votes(
            values, (SIGNALS[name].prior_mean, SIGNALS[name].prior_spread)
        )
    for name in fields:
        terms["field", name] = ballots.of_answers(
            np.array([[r.field_name == name] for r in table.rows]), _FIELD
        )
    for name, way in classifiers.items():
        terms["scores", name] = ballots.of_scores(*scores_by_cell(table, way), _SCORE_SLOPE)
    if rated:
        verdicts = of_answers(lambda row, way, _: judge_score(row.ratings.get(way), mean_score))
        terms["judge", ""] = ballots.of_ratings(verdicts, random, _JUDGE)
    class_of = of_answers(lambda row, _, key: 1 + classes.get(class_name(key, row.field_name), -1))

    priors = [*(term.prior for term in terms.values()), *[_CLASS] * len(classes)]
    mean, spread = zip(*priors, strict=True)
    choices = ballots.choices(list(terms.values()), class_of.astype(int) - 1, len(classes))
    weight = _OBSERVATIONS_PER_QUESTION / ballots.sets_per_question
    coefficients = fit_logit(choices, mean=mean, spread=spread, weight=weight).round(3).tolist()
    fitted = dict(zip([*terms, *(("class", name) for name in classes)], coefficients, strict=True))

    def family(name: str, overlap: Floats) -> Family:
        is_classifier = name in classifiers
        return Family(
            ways=tuple(table.names[column] for column in table.families[name]),
            weight=round(fitted["family", name] + (0.0 if is_classifier else fitted["vote", ""]), 3),
            overlap=dict(zip(table.families, overlap.tolist(), strict=True)),
            signals=scales[name],
            score_slope=max(0.0, fitted["scores", name]) if is_classifier else None,
        )

    return VoteModel(
        families={name: family(name, each) for name, each in zip(table.families, overlaps, strict=True)},
        signals={name: fitted["signal", name] for name in signals},
        shapes=shapes,
        odd_shape=min(0.0, fitted["odd_shape", ""]),
        judge=max(0.0, fitted.get(("judge", ""), 0.0)),
        mean_score=mean_score,
        none=fitted["none", ""],
        none_growth=fitted["none_growth", ""],
        fields={name: fitted["field", name] for name in fields},
        classes={name: fitted["class", name] for name in classes},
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


def _has_scores(table: Table, way: str) -> bool:
    return any(row.cells[way].scores for row in table.rows)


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


def _signals(table: Table) -> tuple[dict[str, dict[str, Scale]], dict[str, Floats]]:
    """Return each family's scales, and each signal's standardised value for every cell."""
    scales: dict[str, dict[str, Scale]] = {name: {} for name in table.families}
    standardised: dict[str, Floats] = {}
    for name, signal in SIGNALS.items():
        measured = np.array(
            [[signal.measure(row.cells[w]) for w in table.names] for row in table.rows], float
        )
        for family, columns in table.families.items():
            values = measured[:, columns]
            # A classifier's text is its label, whose length says nothing.
            if not np.isnan(values).all() and not _has_scores(table, table.names[columns[0]]):
                scale = scales[family][name] = _scale(values[~np.isnan(values)])
                distances = np.nan_to_num((values - scale.centre) / scale.spread).clip(*SIGNAL_RANGE)
                standardised.setdefault(name, np.zeros(measured.shape))[:, columns] = distances
    return scales, standardised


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
