"""The search with the real classifier, on n-grams, beside scripted models."""

import asyncio
import json
import random
from dataclasses import replace
from statistics import fmean

import pytest

from manyways.answers import answer_type_for
from manyways.core.cells import Cell, Tags
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.evaluate import evaluate
from manyways.evals.recorded import RecordedQuestion
from manyways.evals.table import Table
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.search import fit
from manyways.optimizers.tuning import BEST_FORMAT, CHOSEN, tune
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.reading import cell_of
from support.tickets import FILLER, ROUTING, WORDS, tickets

TEAMS = tuple(WORDS)


def with_vague_ones(count, seed, share=0.25):
    """Some tickets have no word of their team, so only a model can route them."""
    draw = random.Random(seed)
    for each in tickets(count, seed):
        vague = Question({"question": " ".join(draw.sample(FILLER, 6))})
        yield replace(each, question=vague) if draw.random() < share else each


class Desk:
    """A classifier that learned from its own rows, and two models that are each right at some rate."""

    def __init__(self, task, training, skill=0.8, mistake=lambda draw: draw.choice(TEAMS)):
        self.task, self.skill, self.mistake, self.gold, self.is_down = task, skill, mistake, {}, False
        self.classifier = Classifier().bind(task, None, TrainingSet.of(training))

    async def answer(self, way, question):
        if way == "classifier":
            return await self.classifier.answer(question)
        if self.is_down:
            return Cell("failed", None, None, Usage())
        draw = random.Random(way + question.text)
        answer = self.gold[question.text] if draw.random() < self.skill else self.mistake(draw)
        return replace(cell_of(answer_type_for(self.task), answer, answer), usage=Usage(1, 90, 10))

    def table(self, examples):
        examples = list(examples)
        self.gold |= {each.question.text: each.answer for each in examples}
        ways = (Tags("cot", "cot"), Tags("direct", "direct"), self.classifier.tags)
        return Table.of(self.task, examples, self).with_ways(ways)

    def fit(self, examples, **settings):
        settings = SearchSettings(**{"trials": 36, "judge": False, "race": False} | settings)
        return asyncio.run(fit(self.table(examples), settings))

    def test(self, policy, examples, **options):
        return asyncio.run(evaluate(policy, self.table(examples), **options))


@pytest.fixture(scope="module")
def routed():
    desk = Desk(ROUTING, with_vague_ones(150, seed=0))
    return desk, desk.fit(with_vague_ones(150, seed=1))


def test_it_beats_the_model_at_a_fraction_of_its_calls_and_knows_how_sure_it_is(routed):
    desk, found = routed
    ours, model = (
        desk.test(p, with_vague_ones(300, seed=2)) for p in (found.chosen.policy, Vote(ways=("cot",)))
    )
    assert (found.chosen.policy.ways[0], found.chosen.params["free_ways"]) == ("classifier", True)
    assert ours.accuracy.value > model.accuracy.value + 0.05
    assert 0.15 < ours.calls_per_question < 0.6
    stated = fmean(outcome.decision.pick.confidence for outcome in ours.outcomes)
    assert stated == pytest.approx(ours.accuracy.value, abs=0.04)


def test_the_front_starts_with_the_classifier_alone_and_has_the_models_without_it(routed):
    _, found = routed
    assert found.front[0].calls == 0
    assert {trial.params["free_ways"] for trial in found.trials} == {True, False}
    assert found.best_way != "classifier"


@pytest.mark.parametrize("settings", [{}, {"target_accuracy": 0.8}, {"threshold": 0}])
def test_a_question_like_no_row_goes_to_the_model_though_no_dev_question_needed_it(settings):
    desk = Desk(replace(ROUTING, labels=(*TEAMS, "other")), tickets(150))
    policy = desk.fit(tickets(60, seed=1), **settings).chosen.policy
    assert desk.test(policy, tickets(60, seed=2)).calls_per_question < 0.15

    desk.skill, strange = 1, [Example("0", Question({"question": "Zebras jump quickly"}), "other")]
    assert desk.test(policy, strange).accuracy.value == 1
    desk.is_down = True
    assert desk.test(policy, strange).outcomes[0].decision.failed


def test_with_shuffled_labels_it_gains_nothing_on_dev_or_on_new_questions():
    """The models keep their skill, but a ticket's words no longer tell its label."""

    def tuned(seed, *, shuffled):
        draw, examples = random.Random(seed), list(tickets(500, seed))
        texts = [each.question.text for each in examples]
        rows = [
            RecordedQuestion(
                id=each.id,
                question=text,
                gold=each.answer,
                answer_type="label",
                candidates=[
                    {"format": "m", "answer": each.answer if draw.random() < 0.7 else draw.choice(TEAMS)}
                ],
            )
            for each, text in zip(examples, draw.sample(texts, 500) if shuffled else texts, strict=True)
        ]
        return asyncio.run(tune(rows[:200], rows[200:], {"trials": 30}))

    def gain(result):
        return result.graded[CHOSEN].accuracy.value - result.graded[BEST_FORMAT].accuracy.value

    assert gain(tuned(0, shuffled=False)) > 0.1
    for result in (tuned(seed, shuffled=True) for seed in range(3)):
        assert gain(result) == pytest.approx(0, abs=0.01)
        assert result.graded[CHOSEN].calls_per_question > 0.95
        assert result.fit.front[0].accuracy < 0.45
        assert max(trial.accuracy for trial in result.fit.trials) < result.fit.trials[0].accuracy + 0.02


def test_a_second_opinion_buys_a_promise_of_precision():
    desk = Desk(ROUTING, with_vague_ones(150, seed=0), skill=0.6)
    found = desk.fit(with_vague_ones(300, seed=1), target_precision=0.95, trials=12)
    result = desk.test(found.chosen.policy, with_vague_ones(300, seed=2), min_confidence=found.min_confidence)
    assert result.precision.value >= 0.95
    assert result.coverage > 0.7


def test_it_corrects_a_records_closed_field_and_the_model_gives_the_open_one():
    fields = (AnswerField("team", "label", labels=TEAMS), AnswerField("number", "number"))

    def records(count, seed):
        for each in tickets(count, seed):
            yield replace(each, answer=json.dumps({"team": each.answer, "number": 7}))

    task = Task("Route the ticket.", "record", fields=fields)
    desk = Desk(task, records(90, 0), 0.6, lambda draw: json.dumps({"team": draw.choice(TEAMS), "number": 7}))
    result = desk.test(desk.fit(records(60, 1), trials=12).chosen.policy, records(90, 2))
    assert result.accuracy.value > 0.95
    assert result.calls_per_question == pytest.approx(1, abs=0.1)


def test_it_settles_a_set_of_labels_with_no_call():
    def sets(count, seed):
        draw = random.Random(seed)
        for number in range(count):
            teams = draw.sample(TEAMS, draw.randint(1, 2))
            words = [word for team in teams for word in draw.sample(WORDS[team], 2)]
            text = " ".join(draw.sample(FILLER, 3) + words)
            yield Example(str(number), Question({"question": text}), json.dumps(teams))

    desk = Desk(
        replace(ROUTING, answer_type="list"), sets(150, 0), 0.7, lambda draw: f'["{draw.choice(TEAMS)}"]'
    )
    policy = desk.fit(sets(60, 1), trials=20).chosen.policy
    result = desk.test(policy, sets(90, 2))
    assert result.accuracy.value > 0.93
    assert result.calls_per_question < 0.4
    desk.skill, strange = (
        1,
        [Example("0", Question({"question": "Zebras jump quickly"}), '["login", "billing"]')],
    )
    assert desk.test(policy, strange).accuracy.value == 1


def test_it_answers_alone_only_under_a_limit_that_allows_no_call_and_says_so():
    desk = Desk(ROUTING, with_vague_ones(90, seed=0))
    strange = Example("0", Question({"question": "Zebras jump quickly"}), "login")
    found = desk.fit([strange, *tickets(30, seed=1)], max_tokens_per_question=0.01, trials=12)
    assert (found.chosen.policy.ways, found.unmet) == (("classifier",), ())
    assert any("never asks one" in note for note in found.notes)


def test_a_fold_does_not_know_a_class_from_the_question_that_it_holds_out():
    words = [
        "apple",
        "bridge",
        "candle",
        "dragon",
        "engine",
        "forest",
        "guitar",
        "harbor",
        "island",
        "jungle",
        "kitten",
        "ladder",
    ]
    rows = [
        RecordedQuestion(
            id=word,
            question=f"about the {word}",
            gold=word,
            answer_type="label",
            candidates=[{"format": "m", "answer": word}],
        )
        for word in words
    ]
    found = asyncio.run(tune(rows, [], {"trials": 12})).fit
    assert found.chosen.policy.ways == ("m#1",)
    assert [trial.accuracy for trial in found.trials if trial.policy.ways == ("classifier",)] == [0]
