"""Fitting the vote model: how much each way's vote counts, and what each signal adds to it."""

import functools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.logit import ChoiceSets, Floats, fit_logit
from manyways.programs.policies.base import Responses
from manyways.programs.policies.signals import SIGNALS, judge_score, odd_shape, shape
from manyways.programs.policies.vote_model import Family, Scale, VoteModel, class_name

# The shared coefficients' places among the features, and each one's prior mean and standard deviation.
# After them come the signals' slopes, and the offsets of the families, the fields and the classes.
_NONE, _NONE_GROWTH, _ODD_SHAPE, _JUDGE, _VOTE = range(5)
_PRIORS = ((0.0, 3.0), (0.0, 2.0), (-1.0, 2.0), (0.0, 4.0), (1.5, 2.0))
_FIELD_PRIOR, _CLASS_PRIOR = (0.0, 1.0), (0.0, 0.5)
# Answers are classes if the right ones are at most this many, and each recurs this often on average.
_MOST_CLASSES, _RECURRENCE = 80, 3
# The prior of a family's offset: the mean is this times the log-odds that it agrees with the other families.
_AGREEMENT = 0.7
_FAMILY_SPREAD = 0.8
# Those log-odds are bounded, so that the labels can still show a lone dissenter to be right.
_MOST_AGREEMENT = 1.0

# A policy judges a question from a few votes, so the fit sees it after these many calls, in random orders.
_PREFIXES = (1, 2, 3, 5, 8, 13)
_ORDERS_IN_ALL = 800
_MOST_ORDERS_PER_QUESTION = 6
# The prefixes of one question are far from independent. Together they count as this many observations.
_OBSERVATIONS_PER_QUESTION = 2

# A pair of families has the table's mean overlap until it has made about this many mistakes.
_PRIOR_MISTAKES = 10


def fit_votes(table: Table, seed: int) -> VoteModel:
    """Fit the vote model, with each family's weight shrunk toward what its agreement with others suggests."""
    scores = [r.score for row in table.rows for r in row.ratings.values() if r.score is not None]
    unfitted = VoteModel(
        families=_families(table), shapes=_usual_shapes(table), mean_score=round(fmean(scores or [0.5]), 3)
    )
    features = _Features(unfitted, table)
    orders = min(_MOST_ORDERS_PER_QUESTION, math.ceil(_ORDERS_IN_ALL / len(table.rows)))
    prefixes = sorted({min(size, len(table.ways)) for size in _PREFIXES})
    choices, shuffler = ChoiceSets(), random.Random(seed)
    for row in table.rows:
        signals = features.signals_of(row)
        for _ in range(orders):
            order = shuffler.sample(table.names, prefixes[-1])
            # Votes must be weighed well both before and after the judge has spoken.
            features.add(choices, row, signals, order, prefixes, rated=shuffler.random() < 0.5)

    mean, spread = zip(*features.priors, strict=True)
    weight = _OBSERVATIONS_PER_QUESTION / (orders * len(prefixes))
    fitted = [round(float(c), 3) for c in fit_logit(choices, mean=mean, spread=spread, weight=weight)]
    slopes = {name: fitted[place] for name, place in features.signals.items()}
    return VoteModel(
        families={
            name: family.model_copy(
                update={"weight": round(fitted[_VOTE] + fitted[features.families[name]], 3)}
            )
            for name, family in unfitted.families.items()
        },
        signals=slopes,
        shapes=unfitted.shapes,
        odd_shape=min(0.0, fitted[_ODD_SHAPE]),
        judge=max(0.0, fitted[_JUDGE]),
        mean_score=unfitted.mean_score,
        none=fitted[_NONE],
        none_growth=fitted[_NONE_GROWTH],
        fields={name: fitted[place] for name, place in features.fields.items()},
        classes={name: fitted[place] for name, place in features.classes.items()},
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


class _Features:
    """Lays out the terms of `VoteModel.support` as features, each with its coefficient's place and prior."""

    def __init__(self, votes: VoteModel, table: Table) -> None:
        self._votes = votes
        self.priors = list(_PRIORS)
        self.signals = {
            name: self._place((signal.prior_mean, signal.prior_spread))
            for name, signal in SIGNALS.items()
            if any(name in family.signals for family in votes.families.values())
        }
        self.families = {
            name: self._place((_AGREEMENT * agreement, _FAMILY_SPREAD))
            for name, agreement in zip(table.families, _agreements(table), strict=True)
        }
        fields = dict.fromkeys(row.field_name for row in table.rows)
        self.fields = {name: self._place(_FIELD_PRIOR) for name in fields if name}
        self.classes = {name: self._place(_CLASS_PRIOR) for name in _classes(table)}

    def _place(self, prior: tuple[float, float]) -> int:
        self.priors.append(prior)
        return len(self.priors) - 1

    def signals_of(self, row: Row) -> Callable[[str], list[tuple[int, float]]]:
        """Return the function that gives each signal's place and value for a way's reply, measured once."""

        @functools.cache
        def measure(way: str) -> list[tuple[int, float]]:
            family, cell = self._votes.by_way[way], row.cells[way]
            return [(place, family.standardised(signal, cell)) for signal, place in self.signals.items()]

        return measure

    def add(
        self,
        choices: ChoiceSets,
        row: Row,
        signals: Callable[[str], list[tuple[int, float]]],
        order: Sequence[str],
        prefixes: Sequence[int],
        *,
        rated: bool,
    ) -> None:
        """Add a choice among the answers so far and "none of these" after each prefix of `order`."""
        votes, blank = self._votes, [0.0] * len(self.priors)
        voters: dict[str, list[str]] = {}
        answers: dict[str, list[float]] = {}
        grades: list[float] = []
        scores: list[float] = []
        cast = 0
        for asked, way in enumerate(order, 1):
            cell, family, name = row.cells[way], votes.by_way[way], votes.family_of[way]
            if (key := cell.key) is not None:
                share = family.independence(voters.setdefault(key, []))
                voters[key].append(name)
                if key not in answers:
                    answers[key] = blank.copy()
                    answers[key][_ODD_SHAPE] = odd_shape(key, votes.shapes)
                    if place := self.classes.get(class_name(key, row.field_name)):
                        answers[key][place] = 1.0
                    if row.field_name:
                        answers[key][self.fields[row.field_name]] = 1.0
                    grades.append(row.grades[way])
                    scores.append(judge_score(row.ratings.get(way), votes.mean_score))
                answers[key][_VOTE] += share
                answers[key][self.families[name]] += share
                for place, value in signals(way):
                    answers[key][place] += share * value
                cast += 1
            if cast and asked in prefixes:
                options = [features.copy() for features in answers.values()]
                for features, score in zip(options, scores, strict=True):
                    features[_JUDGE] = score if rated and len(options) > 1 else 0.0
                none = blank.copy()
                none[_NONE], none[_NONE_GROWTH] = 1.0, math.log(cast)
                best = max(grades)
                wins = [best / grades.count(best) * (grade == best) for grade in grades]
                choices.add([*options, none], [*wins, 1 - best])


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
    recurring = {
        field
        for field, keys in right.items()
        if 1 < len(keys) <= min(_MOST_CLASSES, keys.total() / _RECURRENCE)
    }
    names = [
        class_name(key, field)
        for (field, key), count in given.most_common()
        if field in recurring and count > _RECURRENCE
    ]
    return names[:_MOST_CLASSES]


def _families(table: Table) -> dict[str, Family]:
    families = {}
    for (name, columns), overlaps in zip(table.families.items(), _overlaps(table), strict=True):
        ways = tuple(table.names[column] for column in columns)
        cells = [row.cells[way] for row in table.rows for way in ways]
        scales = {
            signal: _scale(values)
            for signal, each in SIGNALS.items()
            if (values := [value for value in map(each.measure, cells) if value is not None])
        }
        families[name] = Family(
            ways=ways,
            weight=0.0,
            overlap={
                other: round(float(odds), 2) for other, odds in zip(table.families, overlaps, strict=True)
            },
            signals=scales,
        )
    return families


def _scale(values: Sequence[float]) -> Scale:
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


def _overlaps(table: Table) -> Floats:
    """Return, for each pair of families, the odds that a mistake by one is also the other's answer."""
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
    return np.asarray(chance / (1 - chance))
