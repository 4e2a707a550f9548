from dataclasses import replace

import optuna
import pytest

from manyways.core.usage import Usage
from support.tables import RIGHT, ScriptedTable, by_skill, cell

SKILLS = {"cot": 0.5, "a": 0.7, "b": 0.6, "plan0": 0.3, "plan1": 0.7}
TOKENS = {"cot": 100, "a": 150, "b": 50, "plan0": 200, "plan1": 250}


def mixed():
    return ScriptedTable([*SKILLS, "a#2"], by_skill(SKILLS, tokens=TOKENS), 30)


@pytest.fixture
def stored(tmp_path):
    def search(**settings):
        url = f"sqlite:///{tmp_path}/study.db"
        return mixed().fit(storage=url, **settings), optuna.load_study(study_name=None, storage=url)

    return search


def test_a_trial_holds_only_the_parameters_that_had_an_effect_and_the_front_is_the_studys(stored):
    found, study = stored(trials=60)
    assert {trial.params["selector"] for trial in study.trials} == {"sequential", "vote", "eq5-labels"}
    for params in (trial.params for trial in study.trials):
        assert "judge" not in params
        assert "threshold" not in params or params["selector"] == "sequential"
        assert "per_price" not in params or params["selector"] != "eq5-labels"
        assert "samples" not in params or params["format_set_size"]
    best = {tuple(trial.values) for trial in study.best_trials}
    assert {(point.accuracy, point.tokens) for point in found.front if point != found.chosen} <= best
    assert {max(best), min(best)} <= {(point.accuracy, point.tokens) for point in found.front}


def test_the_users_sampler_takes_over_after_the_known_points():
    class Smallest(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return distribution.choices[0] if hasattr(distribution, "choices") else distribution.low

    trials = mixed().fit(trials=50, sampler=Smallest()).trials
    assert trials[:30] == mixed().fit(trials=30).trials
    assert {(trial.params["format_set_size"], len(trial.policy.ways)) for trial in trials[-10:]} == {(0, 1)}


def test_the_sampler_learns_from_the_earlier_trials(stored):
    last = stored(trials=80)[1].trials[-1]
    assert last.system_attrs["NSGAIISampler:generation"] >= 2


def test_the_parameters_describe_the_policy_in_every_trial():
    for trial in mixed().fit(trials=70).trials:
        ways = trial.policy.ways
        assert trial.params["format_set_size"] == len({way[0] for way in ways} & {"a", "b"})
        assert trial.params["refine_depth"] == next((int(way[4]) for way in ways if "plan" in way), None)
        assert trial.params["plain_ways"] == ("cot" in ways)


def with_a_free_way(skills, is_right):
    paid = by_skill(skills, cost=dict.fromkeys(skills, 0.01))

    def answer(way, question, draw):
        if way != "direct":
            return paid(way, question, draw)
        return replace(cell(RIGHT if is_right(question) else None), usage=Usage())

    return ScriptedTable([*skills, "direct"], answer, 80)


@pytest.mark.parametrize("unit", ["tokens", "money", "calls"])
@pytest.mark.parametrize("skills", [{"cot": 1, "a": 1}, {"cot": 0.7, "a": 0.6}, {}])
def test_a_free_way_that_is_right_is_chosen_alone(skills, unit):
    chosen = with_a_free_way(skills, lambda question: True).fit(unit=unit).chosen
    assert (chosen.policy.ways, chosen.accuracy, chosen.calls) == (("direct",), 1, 0)


def test_a_free_way_is_asked_first_and_a_paid_one_answers_what_it_cannot():
    chosen = with_a_free_way({"cot": 0.95}, lambda question: question % 4).fit(unit="money").chosen
    assert chosen.policy.ways == ("direct", "cot")
    assert chosen.calls == pytest.approx(0.25)
