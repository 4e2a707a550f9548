import asyncio
from statistics import fmean

from manyways.programs.policies.base import decide
from support.tables import RIGHT, ScriptedTable, by_skill


def ladder(questions=150, **settings):
    answer = by_skill({"cot": 0.5, "mid": 0.8, "top": 0.93}, cost={"cot": 0.001, "mid": 0.01, "top": 0.1})
    return ScriptedTable(["cot", "mid", "top"], answer, questions).fit(unit="money", **settings)


def test_a_target_accuracy_takes_the_cheapest_policy_that_reaches_it():
    low, high = (ladder(target_accuracy=target) for target in (0.4, 0.7))
    assert (low.chosen.policy.ways, low.notes) == (("cot",), ())
    assert high.chosen.accuracy > 0.7
    assert high.chosen.cost < 0.02


def test_a_target_that_is_out_of_reach_or_unsure_is_said_to_be():
    found = ladder(target_accuracy=0.999)
    assert "out of reach" in found.notes[0]
    assert found.chosen.accuracy == max(trial.accuracy for trial in found.trials)
    few = ScriptedTable(["cot"], lambda *_: RIGHT, 8).fit(target_accuracy=0.95, trials=2)
    assert "too few to be sure" in few.notes[0]


def test_a_budget_takes_the_best_policy_within_it():
    chosen = ladder(max_cost_per_question=0.02).chosen
    assert chosen.cost <= 0.02
    assert chosen.accuracy > 0.7
    assert "No policy keeps within max_cost_per_question" in ladder(20, max_cost_per_question=1e-5).notes[0]


def test_a_target_precision_holds_on_new_questions_and_buys_coverage():
    skills = dict.fromkeys(["cot", *"abc"], 0.65)
    table = ScriptedTable(list(skills), by_skill(skills), 500)
    found = table.fit(target_precision=0.95, trials=6)

    async def answer_all():
        return [await decide(found.chosen.policy, row) for row in table.rows(first=1000)]

    cells = [decision.abstain_below(found.min_confidence).cell for decision in asyncio.run(answer_all())]
    assert fmean(cell.key == RIGHT for cell in cells if cell) >= 0.95
    assert fmean(cell is not None for cell in cells) > 0.8


def test_no_precision_is_promised_on_too_few_questions_or_by_weak_ways():
    few = ScriptedTable(["cot"], lambda *_: RIGHT, 30).fit(target_precision=0.95, trials=2)
    weak = ScriptedTable(["cot"], by_skill({"cot": 0.8}), 200).fit(target_precision=0.95, trials=2)
    assert (few.min_confidence, weak.min_confidence) == (None, None)
    assert "at least 98 dev questions" in few.notes[0]
    assert "none was shown to reach it" in weak.notes[0]


def test_a_budget_that_only_a_weak_way_meets_gets_that_way():
    skills, costs = {"cot": 0.95, "a": 0.9, "direct": 0.3}, {"cot": 0.01, "a": 0.009, "direct": 0.007}
    table = ScriptedTable(list(skills), by_skill(skills, cost=costs))
    found = table.fit(max_cost_per_question=0.008, unit="money")
    assert (found.chosen.policy.ways, found.notes) == (("direct",), ())
