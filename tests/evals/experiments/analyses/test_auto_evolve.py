import pytest

from manyways.data.benchmarks import BBH
from manyways.evals.experiments.analyses import auto_evolve


def test_each_depth_is_measured_against_no_refinement(scores, column):
    table = auto_evolve.by_depth([scores("1000"), scores("1110"), scores("0000")])
    assert column(table, "Gain over depth 0") == {"depth 0": None, "depth 1": 0.5, "depth 2": -0.25}


def test_the_teachers_plan_is_measured_against_the_students_own(scores, column):
    table = auto_evolve.teacher_on_student(scores("0000"), scores("1000"), scores("1111"))
    assert list(column(table, "Gain over its own plan").values()) == [-0.25, None, 0.75]


def test_the_27_files_are_23_tasks_in_the_papers_categories():
    assert len(BBH) == 27
    assert {auto_evolve.bbh_task(benchmark.name) for benchmark in BBH.values()} == set(auto_evolve.TASKS)
    assert len(auto_evolve.TASKS) == 23
    assert [len(tasks) for tasks in auto_evolve.CATEGORIES.values()] == [11, 7, 5, 1]


def test_sizes_are_pooled_and_tasks_weigh_the_same(scores, column):
    sets = {
        "bbh/logical_deduction_three_objects": {"cot": scores("11", "a"), "plan": scores("11", "a")},
        "bbh/logical_deduction_five_objects": {"cot": scores("00", "b"), "plan": scores("10", "b")},
        "bbh/navigate": {"cot": scores("0", "c"), "plan": scores("1", "c")},
        "bbh/snarks": {"cot": scores("1", "d")},
        "navigate": {"cot": scores("1", "e")},
    }
    (tasks,), (categories,) = auto_evolve.per_task(sets), auto_evolve.per_category(sets)
    assert column(tasks, "cot") == {"logical_deduction": 0.5, "navigate": 0, "snarks": 1}
    assert column(tasks, "plan") == {"logical_deduction": 0.75, "navigate": 1, "snarks": None}
    rows = {row[:2]: row[2:] for row in categories.rows}
    count, over_tasks, over_questions, paired = rows["Algorithms and arithmetic", "plan"]
    assert (count, over_tasks.value, over_questions.value, paired.gain.value) == pytest.approx(
        (2, 0.875, 0.8, 0.4)
    )
    assert rows["All tasks", "cot"][1].value == 0.5
    assert ("World knowledge", "cot") not in rows


def test_other_data_gives_no_table(scores):
    sets = {"gsm8k:test": {"cot": scores("1")}}
    assert auto_evolve.per_task(sets) == auto_evolve.per_category(sets) == []
