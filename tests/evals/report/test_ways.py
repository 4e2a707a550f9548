from manyways.core.task import Task
from manyways.evals.report.ways import revisions
from manyways.programs.ways.prompt import planned


def ways(*plans):
    task = Task("Add.", "number")
    return [planned(task, plan, name=f"p{n}", depth=depth) for n, (depth, plan) in enumerate(plans)]


def test_steps_are_added_reworded_and_removed():
    _, second = revisions(ways((0, {"a": "1", "b": "2", "c": "3"}), (1, {"a": "1", "b": "two", "d": "4"})))
    assert [(*step.path, step.change, step.before) for step in second.steps] == [
        ("a", "kept", ""),
        ("b", "reworded", "2"),
        ("d", "added", ""),
        ("c", "removed", ""),
    ]
    assert second.details == "from p0: 1 added, 1 reworded, 1 removed"


def test_each_chain_is_compared_with_itself():
    one, turned = {"a": "1", "b": "2"}, {"b": "2", "a": "1"}
    found = revisions(ways((0, one), (2, one), (0, turned), (1, one)))
    assert [revision.details for revision in found] == [
        "the starting plan",
        "from p0: no change",
        "the starting plan",
        "from p2: steps reordered",
    ]


def test_a_nested_plan_is_compared_key_by_key():
    before = {"Read": {"Givens": "", "Goal": "find it"}, "Check": ["units"]}
    after = {"Read": {"Givens": {"Numbers": ""}, "Goal": "name it"}, "Check": ["units", "size"]}
    _, second = revisions(ways((0, before), (1, after)))
    assert [(step.path, step.change) for step in second.steps if step.change != "kept"] == [
        (("Read", "Givens", "Numbers"), "added"),
        (("Read", "Goal"), "reworded"),
        (("Check", "2."), "added"),
    ]
