"""Learning from a table how much each vote should count."""

import math
import random
from collections import Counter
from statistics import fmean

import numpy as np

from manyways.optimizers.fitting.logit import Contests, fit_logit
from manyways.optimizers.fitting.table import Floats, Line, Table
from manyways.programs.policies.base import Seen
from manyways.programs.policies.weighing import Family, Weighing, shape

# The shared coefficients' places among the features, and each one's prior mean and standard deviation.
# After them comes one for each family: how far its weight lies from the shared weight of a vote.
_NONE, _NONE_GROWTH, _ODD_SHAPE, _JUDGE, _LONG_REPLY, _VOTE = range(6)
_PRIORS = ((0.0, 3.0), (0.0, 2.0), (-1.0, 2.0), (0.0, 4.0), (0.0, 0.3), (1.5, 2.0))
_FAMILY_PRIOR = (0.0, 0.5)

# A policy judges a question from a few votes, so the fit sees it after these many calls, in random orders.
_GLIMPSES = (1, 2, 3, 5, 8, 13)
_ORDERS_IN_ALL = 800
_MOST_ORDERS_PER_QUESTION = 6
# The glimpses of one question are far from independent. Together they count as this many observations.
_OBSERVATIONS_PER_QUESTION = 2

# A pair of families has the table's mean overlap until it has made about this many mistakes.
_PRIOR_MISTAKES = 10


def fit_weighing(table: Table, seed: int) -> Weighing:
    """Fit the weights, each family's shrunk toward the mean of all."""
    scores = [r.score for line in table.lines for r in line.seen.ratings.values() if r.score is not None]
    unfitted = Weighing(
        families=_families(table), shapes=_usual_shapes(table), mean_score=round(fmean(scores or [0.5]), 3)
    )
    orders = min(_MOST_ORDERS_PER_QUESTION, math.ceil(_ORDERS_IN_ALL / len(table.lines)))
    glimpses = sorted({min(size, len(table.ways)) for size in _GLIMPSES})
    contests, shuffler = Contests(), random.Random(seed)
    for line in table.lines:
        for _ in range(orders):
            order = shuffler.sample(table.names, glimpses[-1])
            # Votes must be weighed well both before and after the judge has spoken.
            _add_glimpses(contests, unfitted, line, order, glimpses, rated=shuffler.random() < 0.5)

    mean, spread = zip(*_PRIORS, *[_FAMILY_PRIOR] * len(table.families), strict=True)
    weight = _OBSERVATIONS_PER_QUESTION / (orders * len(glimpses))
    fitted = [round(float(c), 3) for c in fit_logit(contests, mean=mean, spread=spread, weight=weight)]
    return Weighing(
        families={
            name: family.model_copy(update={"weight": round(fitted[_VOTE] + offset, 3)})
            for (name, family), offset in zip(unfitted.families.items(), fitted[len(_PRIORS) :], strict=True)
        },
        long_reply=fitted[_LONG_REPLY],
        shapes=unfitted.shapes,
        odd_shape=min(0.0, fitted[_ODD_SHAPE]),
        judge=max(0.0, fitted[_JUDGE]),
        mean_score=unfitted.mean_score,
        none=fitted[_NONE],
        none_growth=fitted[_NONE_GROWTH],
    )


def credit(table: Table, weighing: Weighing) -> Floats:
    """Each cell's worth: half its grade, and half the chance that the whole row gives its answer.

    Which of two close answers is the right one is largely luck. Sharing the credit between them
    lets policies be compared with less noise. A row's distinct answers keep the credit that they had in all.
    """
    chances = np.zeros(table.right.shape)
    for question, line in enumerate(table.lines):
        answers = line.answers()
        ratings = {way: rating for way, rating in line.seen.ratings.items() if way in answers}
        support = weighing.support(Seen(line.seen.cells, ratings))
        top = max(support.values(), default=0.0)
        odds: dict[str | None, float] = {key: math.exp(value - top) for key, value in support.items()}
        scale = sum(answers.values()) / (sum(odds.values()) or 1.0)
        chances[question] = [scale * odds.get(line.seen.cells[way].key, 0.0) for way in table.names]
    return (table.right + np.minimum(chances, 1.0)) / 2


def _add_glimpses(
    contests: Contests, weighing: Weighing, line: Line, order: list[str], glimpses: list[int], *, rated: bool
) -> None:
    """Add a contest among the answers so far and "none of these" after each count of calls in `glimpses`."""
    places = {name: place for place, name in enumerate(weighing.families, len(_PRIORS))}
    blank = [0.0] * (len(_PRIORS) + len(places))
    backers: dict[str, list[str]] = {}
    answers: dict[str, list[float]] = {}
    right: list[bool] = []
    scores: list[float] = []
    votes = 0
    for asked, way in enumerate(order, 1):
        cell, family, name = line.seen.cells[way], weighing.by_way[way], weighing.family_of[way]
        if (key := cell.key) is not None:
            news = family.news(backers.setdefault(key, []))
            backers[key].append(name)
            if key not in answers:
                answers[key] = blank.copy()
                answers[key][_ODD_SHAPE] = weighing.is_odd(key)
                right.append(line.right[way])
                rating = line.seen.ratings.get(way)
                scores.append(
                    0 if rating is None or rating.score is None else rating.score - weighing.mean_score
                )
            answers[key][_VOTE] += news
            answers[key][places[name]] += news
            answers[key][_LONG_REPLY] += news * family.stretch(cell)
            votes += 1
        if votes and asked in glimpses:
            options = [features.copy() for features in answers.values()]
            for features, score in zip(options, scores, strict=True):
                features[_JUDGE] = score if rated and len(options) > 1 else 0.0
            none = blank.copy()
            none[_NONE], none[_NONE_GROWTH] = 1.0, math.log(votes)
            contests.add([*options, none], [*right, not any(right)])


def _usual_shapes(table: Table) -> tuple[str, ...]:
    """The shapes of the right answers to two questions or more."""
    counts: Counter[str] = Counter()
    for line in table.lines:
        counts.update({shape(key) for key, ways in line.seen.ways_by_answer().items() if line.right[ways[0]]})
    return tuple(sorted(look for look, count in counts.items() if count > 1))


def _families(table: Table) -> dict[str, Family]:
    families = {}
    for (name, columns), overlaps in zip(table.families.items(), _overlaps(table), strict=True):
        ways = tuple(table.names[column] for column in columns)
        texts = (line.seen.cells[way].text for line in table.lines for way in ways)
        lengths = np.log([len(text) for text in texts if text] or [1])
        families[name] = Family(
            ways=ways,
            weight=0.0,
            length=round(math.exp(np.median(lengths))),
            # The floor keeps replies of nearly one length from being told apart by a few characters.
            spread=round(float(lengths.std()) + 0.05, 3),
            overlap={
                other: round(float(odds), 2) for other, odds in zip(table.families, overlaps, strict=True)
            },
        )
    return families


def _overlaps(table: Table) -> Floats:
    """For each pair of families, the odds that a mistake by one is also the other's answer."""
    wrong = (table.answers >= 0) & ~table.right
    shared = np.array(
        [((table.answers == table.answers[:, [c]]) & wrong).sum(axis=0) for c in range(len(table.ways))]
    )
    mistakes = np.add.outer(wrong.sum(axis=0), wrong.sum(axis=0)) / 2
    member = np.array([[way.family == name for name in table.families] for way in table.ways], dtype=float)
    distinct = 1 - np.eye(len(table.ways))
    pairs = np.maximum(member.T @ distinct @ member, 1)
    shared, mistakes = (member.T @ (counts * distinct) @ member / pairs for counts in (shared, mistakes))
    usual = (shared.sum() + 0.3) / (mistakes.sum() + 1)
    chance = np.minimum((shared + _PRIOR_MISTAKES * usual) / (mistakes + _PRIOR_MISTAKES), 0.95)
    return np.asarray(chance / (1 - chance))
