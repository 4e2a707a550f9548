import asyncio
import random
import sqlite3
from contextlib import closing
from statistics import fmean
from typing import get_args

import pytest

from manyways.core.errors import InputError, ManywaysError, ModelError
from manyways.evals.evaluate import replayed
from manyways.optimizers.fitting.settings import SearchSettings, Selector
from manyways.optimizers.search import fit
from manyways.programs.file import choose
from manyways.programs.policies.base import Responses, decide, replay
from manyways.programs.policies.vote import Vote
from support.tables import FAILED, RIGHT, ScriptedTable, by_skill, cell, record

SKILLS = {"cot": 0.5, "a": 0.7, "b": 0.6, "c": 0.6, "d": 0.1, "plan0": 0.3, "plan1": 0.7, "plan2": 0.4}


def mixed(**options):
    return ScriptedTable([*SKILLS, "cot#2"], by_skill(SKILLS), **options)


def good_judge(answer, draw):
    return draw.uniform(0.5, 1) if answer == RIGHT else draw.uniform(0, 0.55)


def on_new_questions(scripted, policy):
    async def answer_all():
        return [await decide(policy, row) for row in scripted.rows(first=1000)]

    return asyncio.run(answer_all())


def test_auto_searches_every_parameter_and_beats_any_single_way():
    scripted = mixed(questions=120)
    found = scripted.fit(trials=60)
    assert len(found.trials) == 60
    for name in ("format_set_size", "refine_depth", "selector", "threshold"):
        assert len({trial.params[name] for trial in found.trials}) >= 3
    decisions = on_new_questions(scripted, found.chosen.policy)
    accuracy = fmean(decision.cell.key == RIGHT for decision in decisions)
    assert accuracy > 0.85
    assert fmean(decision.pick.confidence for decision in decisions) == pytest.approx(accuracy, abs=0.08)
    assert fmean(decision.responses.usage.calls for decision in decisions) < len(found.chosen.policy.ways)


def test_the_front_rises_in_both_objectives_and_serves_a_token_limit():
    found = mixed().fit()
    assert found.chosen in found.front
    for name in ("tokens", "accuracy"):
        values = [getattr(point, name) for point in found.front]
        assert values == sorted(set(values))
    assert choose(found.front, found.front[1].tokens) == found.front[1]
    with pytest.raises(InputError, match=r"cheapest takes 100\.0"):
        choose(found.front, 99)


@pytest.mark.parametrize("seed", range(10))
def test_a_way_that_is_asked_alone_is_on_the_front_once(seed):
    skills, tokens = {"cot": 0.8, "a": 0.75, "b": 0.75}, {"cot": 130, "a": 90, "b": 100}
    scripted = ScriptedTable([*skills], by_skill(skills, tokens=tokens), 16, seed=seed)
    found = scripted.fit()
    alone = [point.policy.ways for point in found.front if len(point.policy.ways) == 1]
    assert len(alone) == len(set(alone))
    assert found.chosen in found.front


def test_a_token_limit_bounds_the_choice():
    assert mixed().fit(max_tokens_per_question=150).chosen.tokens <= 150
    assert any("No policy keeps within" in note for note in mixed().fit(max_tokens_per_question=5).notes)


@pytest.mark.parametrize("questions", [1, 3, 40])
def test_chain_of_thought_stands_when_nothing_beats_it(questions):
    scripted = ScriptedTable(
        ["cot", "a", "b", "plan0"], lambda way, q, draw: RIGHT if q % 4 else "2", questions
    )
    found = scripted.fit()
    assert found.chosen.policy.ways == ("cot",)
    assert (found.chosen.params["format_set_size"], found.chosen.params["refine_depth"]) == (0, None)
    assert any("Nothing clearly beat plain chain of thought" in note for note in found.notes)


def test_a_single_way_is_as_confident_as_it_is_accurate():
    scripted = ScriptedTable(["cot"], lambda way, q, draw: RIGHT if q % 4 else "2", 100)
    [decision, *_] = on_new_questions(scripted, scripted.fit(trials=1).chosen.policy)
    assert decision.pick.confidence == pytest.approx(0.75, abs=0.02)


def test_a_cheaper_way_wins_at_equal_accuracy():
    answer = by_skill({"cot": 1, "direct": 1}, tokens={"cot": 300, "direct": 50})
    assert ScriptedTable(["cot", "direct"], answer, 20).fit().chosen.tokens == 50


def test_a_cheap_model_answers_first_and_an_expensive_one_settles_disputes():
    answer = by_skill({"cot": 0.99, "small": 0.85}, cost={"cot": 0.03, "small": 0.001})
    found = ScriptedTable(["cot", "small", "small#2"], answer, 200).fit(unit="money", trials=40)
    assert found.chosen.policy.ways == ("small", "small#2", "cot")
    assert found.chosen.cost < 0.015


def test_a_twin_is_asked_after_a_weaker_way_that_adds_something():
    def answer(way, question, draw):
        if way in ("best", "twin"):
            return RIGHT if question % 4 else "2"
        return RIGHT if draw.random() < 0.6 else str(draw.randrange(3, 40))

    found = ScriptedTable(["best", "twin", "x", "y"], answer, 160).fit(
        format_set_size=3, selector="sequential"
    )
    assert set(found.chosen.policy.ways) - {"best", "twin"} == {"x", "y"}


@pytest.mark.parametrize("selector", get_args(Selector))
def test_every_selector_gives_the_same_answers_and_calls_live_and_in_replay(selector):
    scripted = mixed(questions=30, score=good_judge)
    point = scripted.fit(selector=selector, format_set_size=3, trials=4).chosen
    assert point.params["selector"] == selector

    async def compare(row):
        live = await decide(point.policy, row)
        cells = {way: await row.cell(way) for way in scripted.names}
        assert replay(point.policy, Responses(cells, {way: await row.rating(way) for way in cells})) == live

    for row in scripted.rows(first=1000):
        asyncio.run(compare(row))


@pytest.mark.parametrize(("size", "depth"), [(0, 0), (1, 2), (4, 1)])
def test_pins_hold_in_every_trial_and_spare_the_other_ways(size, depth):
    scripted = mixed(questions=30)
    found = scripted.fit(format_set_size=size, refine_depth=depth, threshold=0.923, trials=6)
    for ways in (found.chosen.policy.ways, *(trial.policy.ways for trial in found.trials)):
        assert len(set(ways) & set("abcd")) == size
        assert [way for way in ways if "plan" in way] == [f"plan{depth}"]
    assert found.chosen.policy.threshold == 0.923
    assert {way for _, way in scripted.asked if "plan" in way} == {f"plan{depth}"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"format_set_size": 5}, "to choose from is 4"),
        ({"refine_depth": 3}, r"\[0, 1, 2\]"),
        ({"format_set_size": "2..5"}, "reaches 5"),
        ({"refine_depth": "0,2,4"}, "includes 4"),
        ({"metric": "macro-f1"}, "needs a class"),
        ({"selector": "vote", "threshold": 0.9}, "sequential"),
        ({"selector": "top-score", "judge": False}, "needs the judge"),
        ({"storage": "nosuch://user:hunter2@localhost/db"}, "Optuna storage"),
    ],
)
def test_an_impossible_setting_is_refused_before_any_call(settings, cause):
    scripted = mixed()
    with pytest.raises(InputError, match=cause) as refusal:
        scripted.fit(**settings)
    assert not scripted.asked
    assert "hunter2" not in str(refusal.value)


def test_format_adapter_selects_by_scores_with_one_answer_and_one_score_a_cell():
    def misled_judge(answer, draw):
        return 0.2 if answer == RIGHT else 0.9

    scripted = ScriptedTable(list("abd"), by_skill(SKILLS), 30, score=misled_judge)
    found = scripted.fit(method="format-adapter", trials=5)
    assert {trial.policy.ways[0] for trial in found.trials} == {"d"}
    assert {len(trial.policy.ways) for trial in found.trials} == {1, 2, 3}
    assert sorted(scripted.asked) == sorted(set(scripted.rated))


def test_auto_evolve_finds_the_best_depth_and_chain_with_one_call():
    skills = {"plan0": 0.3, "plan1": 0.3, "plan2": 0.4, "plan1b": 0.9}
    found = ScriptedTable(list(skills), by_skill(skills)).fit(method="auto-evolve", trials=5)
    assert (found.chosen.policy.ways, found.chosen.params["refine_depth"]) == (("plan1b",), 1)
    assert {trial.calls for trial in found.trials} == {1}


def test_a_good_judge_is_used_on_distinct_disputed_answers_alone():
    skills = {"cot": 0.5, "a": 0.5, "b": 0.5}
    scripted = ScriptedTable(list(skills), by_skill(skills), 100, score=good_judge)
    found = scripted.fit()
    assert found.chosen.params["judge"]
    assert found.chosen.accuracy > 0.78
    rated = [(question, scripted.dev.rows[question].cells[way].key) for question, way in scripted.rated]
    assert len(rated) == len(set(rated))
    assert all(
        len({scripted.dev.rows[question].cells[way].key for way in skills}) > 1 for question, _ in rated
    )


def test_a_useless_judge_costs_one_probe():
    scripted = mixed(score=lambda answer, draw: 0.9)
    found = scripted.fit()
    assert len({question for question, _ in scripted.rated}) == 12
    assert not any(trial.params["judge"] for trial in found.trials)
    assert any("not clearly better than chance" in note for note in found.notes)


def test_failed_calls_are_not_wrong_answers():
    def answer(way, question, draw):
        return FAILED if question % 5 == 0 or (way == "broken" and question > 3) else RIGHT

    found = ScriptedTable(["cot", "a", "broken"], answer, 30).fit()
    assert {trial.accuracy for trial in found.trials} == {1}
    assert any("failed: broken" in note for note in found.notes)
    with pytest.raises(ManywaysError, match="Every call failed"):
        ScriptedTable(["cot", "a"], lambda *_: FAILED).fit()


def test_other_errors_end_the_search_at_once():
    def answer(way, question, draw):
        if way == "a":
            raise ModelError("The provider is down.")
        return cell(RIGHT)

    scripted = ScriptedTable(list(SKILLS), answer, 200, jitter=0)
    with pytest.raises(ModelError):
        scripted.fit()
    assert len(scripted.asked) < 100


def test_a_stored_study_is_extended_and_gives_the_same_result(tmp_path):
    def stored():
        with closing(sqlite3.connect(tmp_path / "study.db")) as database:
            return database.execute("SELECT COUNT(*), COUNT(DISTINCT study_id) FROM trials").fetchone()

    url = f"sqlite:///{tmp_path}/study.db"
    mixed(questions=20).fit(trials=4, storage=url)
    assert mixed(questions=20).fit(trials=7, storage=url) == mixed(questions=20).fit(trials=7)
    assert stored() == (7, 1)
    mixed(questions=21).fit(trials=2, storage=url)
    assert stored() == (9, 2)


def test_ranges_bound_the_trials_the_grid_and_what_is_paid_for():
    scripted = mixed(questions=30)
    found = scripted.fit(format_set_size="2..3", refine_depth="0,2")
    tried = {(trial.params["format_set_size"], trial.params["refine_depth"]) for trial in found.trials}
    assert tried == {(2, 0), (2, 2), (3, 0), (3, 2)}
    assert (found.grid.sizes, found.grid.depths) == ([2, 3], [0, 2])
    assert "plan1" not in {way for _, way in scripted.asked}


def test_the_grid_varies_size_and_depth_alone_however_few_the_trials():
    grid = mixed(questions=150).fit(trials=1, race=False).grid
    assert (grid.sizes, grid.depths) == ([0, 1, 2, 3, 4], [None, 0, 1, 2])
    for point in grid.points:
        ways = max(1, point.format_set_size + (point.refine_depth is not None))
        assert (point.calls, point.tokens, point.accuracy.n) == (ways, 100 * ways, 150)
    assert grid.at(0, 1).accuracy.low > grid.at(0, 0).accuracy.high
    assert grid.at(3, 1).accuracy.low > grid.at(1, None).accuracy.value
    assert "same 150 dev questions" in grid.note


def test_partial_grades_choose_the_way_and_stay_partial():
    grades = {"1": 0.55, "2": 0.84}
    scripted = ScriptedTable(
        ["cot", "a"], lambda way, *_: "2" if way == "a" else "1", grade=lambda found, _: grades[found.key]
    )
    chosen = scripted.fit().chosen
    assert (chosen.policy.ways, chosen.accuracy) == (("a",), pytest.approx(0.84))
    assert on_new_questions(scripted, chosen.policy)[0].pick.confidence == pytest.approx(0.84, abs=0.03)


def test_macro_f1_prefers_the_way_that_finds_the_rare_classes():
    def gold(question):
        return f"rare{question % 3}" if question % 10 == 0 else "common"

    def answer(way, question, draw):
        if way == "cot":
            return "common"
        return "rare0" if question % 10 in (1, 2) else gold(question)

    scripted = ScriptedTable(
        ["cot", "a"], answer, 200, grade=lambda found, question: found.key == gold(question), gold_class=gold
    )
    assert scripted.fit(selector="vote").chosen.policy.ways == ("cot",)
    chosen = scripted.fit(selector="vote", metric="macro-f1").chosen
    assert chosen.policy.ways == ("a",)
    assert chosen.accuracy == pytest.approx((280 / 320 + 14 / 54 + 1 + 1) / 4)


def test_a_record_is_fitted_field_by_field_and_graded_as_assembled():
    skills = {"easy": 0.99, "x": 0.7, "y": 0.7, "z": 0.7}

    def answer(way, question, draw):
        return record(
            **{n: RIGHT if draw.random() < p else str(draw.randrange(2, 9)) for n, p in skills.items()}
        )

    def all_right(found, question):
        return all(field.key == RIGHT for field in found.fields.values())

    scripted = ScriptedTable(["cot", *"abcd"], answer, 60, grade=all_right, fields=tuple(skills))
    found = scripted.fit(trials=8, selector="sequential")
    decisions = on_new_questions(scripted, found.chosen.policy)
    assert min(found.chosen.accuracy, fmean(all_right(d.cell, 0) for d in decisions)) > 0.65 > 0.7**3
    easy, hard = (fmean(d.field_confidence[name] for d in decisions) for name in ("easy", "x"))
    assert 1 - easy < (1 - hard) / 3


def test_each_field_of_a_single_way_has_its_own_confidence():
    scripted = ScriptedTable(["cot"], lambda *_: record(easy=RIGHT, hard="2"), 30, fields=("easy", "hard"))
    confidence = on_new_questions(scripted, scripted.fit(trials=1).chosen.policy)[0].field_confidence
    assert confidence["hard"] < 0.1 < 0.9 < confidence["easy"]


@pytest.mark.parametrize("questions", [8, 30])
def test_a_lone_way_that_is_right_outweighs_many_that_agree(questions):
    names = ["cot", *(f"f{n}" for n in range(20))]
    scripted = ScriptedTable(names, lambda way, *_: RIGHT if way == "f13" else "2", questions)
    assert scripted.fit(trials=3).chosen.policy.ways == ("f13",)


def overeager():
    """Two ways say "no" only when it is so, and "yes" half of the other times too. Seven in ten are "no"."""

    def gold(question):
        return "yes" if question % 10 < 3 else "no"

    def answer(way, question, draw):
        return "yes" if draw.random() < 0.5 else gold(question)

    return ScriptedTable(
        ["cot", "a"], answer, 150, grade=lambda found, q: found.key == gold(q), gold_class=gold
    ), gold


def test_a_class_that_is_given_too_readily_loses_a_dispute():
    scripted, gold = overeager()
    policy = scripted.fit(trials=12).chosen.policy
    decisions = on_new_questions(scripted, policy)
    assert fmean(d.cell.key == gold(1000 + q) for q, d in enumerate(decisions)) > 0.75
    assert {d.responses.usage.calls for d in decisions if d.responses.cells[policy.ways[0]].key == "no"} == {
        1
    }


def test_classes_are_not_weighed_under_macro_f1_or_where_one_answer_is_always_right():
    pins = {"selector": "sequential", "trials": 1}
    assert not overeager()[0].fit(metric="macro-f1", **pins).chosen.policy.votes.classes
    assert not mixed().fit(**pins).chosen.policy.votes.classes


def test_the_grid_starts_from_the_first_way_and_not_from_a_more_expensive_model():
    answer = by_skill({"cot": 0.5, "direct": 0.95, "a": 0.6}, cost={"cot": 0.001, "direct": 0.1, "a": 0.001})
    grid = ScriptedTable(["cot", "direct", "a"], answer, 40).fit(unit="money", trials=1).grid
    assert grid.at(0, None).cost == pytest.approx(0.001)


def test_each_of_a_hundred_classes_can_have_an_offset():
    def answer(way, question, draw):
        return "c0" if draw.random() < 0.3 else f"c{question % 100}"

    scripted = ScriptedTable(["cot", "a"], answer, 500, grade=lambda found, q: found.key == f"c{q % 100}")
    classes = scripted.fit(selector="sequential", trials=1, race=False).chosen.policy.votes.classes
    assert len(classes) > 90
    assert classes["c0"] < -2


def test_forty_labels_seldom_let_many_weak_ways_outvote_a_strong_one():
    skills = {f"weak{n}": 0.31 + 0.026 * n for n in range(11)} | {"strong": 0.72}

    def answer(way, question, draw):
        shared = random.Random(question)
        luck = draw.random() if way == "strong" or draw.random() < 0.4 else shared.random()
        return RIGHT if luck < skills[way] else str(2 + question % 2)

    test, gains = asyncio.run(ScriptedTable([*skills], answer, 300).table(first=5000).filled()), []
    for seed in range(8):
        dev = ScriptedTable([*skills], answer, 40, seed=seed).table(first=40 * seed)
        found = asyncio.run(fit(dev, SearchSettings(trials=16, judge=False, race=False)))
        ours, best = (replayed(each, test) for each in (found.chosen.policy, Vote(ways=(found.best_way,))))
        gains.append(ours.accuracy.value - best.accuracy.value)
    assert fmean(gains) > -0.01, gains


def test_a_table_with_no_answer_at_all_still_gives_a_policy():
    assert ScriptedTable(["cot", "a"], lambda *_: None, 10).fit(trials=6).chosen.accuracy == 0
