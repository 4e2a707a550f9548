import json

import pytest

import manyways
from manyways.programs.baselines.self_discover import read_selection
from manyways.signatures.answer import FillInPlan
from manyways.signatures.baselines.self_discover import MODULES, AdaptModules, SelectModules
from manyways.signatures.implement import Implement
from support.methods import by_instruction
from support.steps import system_of, user_of
from support.world import sums


def test_each_step_feeds_the_next(solved):
    replies = {
        SelectModules: "4, 9",
        AdaptModules: json.dumps({"modules": [{"name": "Split the sum", "description": "Tens first."}]}),
        Implement: json.dumps({"Add the tens": "Then the ones."}),
        FillInPlan: "Answer: 7",
    }
    server, decision = solved("self-discover", by_instruction(replies))
    select, adapt, implement, answer = server.requests
    assert len(set(MODULES)) == 39
    assert all(module in system_of(select) for module in MODULES)
    assert [module for module in MODULES if module in user_of(adapt)] == [MODULES[3], MODULES[8]]
    assert "Split the sum: Tens first." in user_of(implement)
    assert "Add the tens" in system_of(answer)
    assert (decision.cell.answer, decision.responses.usage.calls) == ("7", 1)


def test_the_notes_say_what_stands_in_for_a_selection_and_an_adaptation(served):
    server = served(
        by_instruction({SelectModules: "Hm.", AdaptModules: "?", Implement: "?", FillInPlan: "7"})
    )
    options = {"method": "self-discover", "model": "mock", "track": False, "progress": False}
    notes = " ".join(manyways.compile(sums(2), settings={"check_share": 0}, **options).spec.notes)
    assert "no usable selection" in notes
    assert "no usable adaptation" in notes
    assert MODULES[15] in user_of(server.requests[1])


@pytest.mark.parametrize(("prompts", "count"), [("paper", 39), ("compact", 8)])
def test_a_weak_teacher_may_not_select_every_module(solved, prompts, count):
    everything = ", ".join(map(str, range(1, 40)))
    server, _ = solved("self-discover", lambda body: everything, prompts=prompts)
    assert [module for module in MODULES if module in user_of(server.requests[1])] == list(MODULES[:count])


@pytest.mark.parametrize(
    ("reply", "numbers"),
    [
        ("9, 4, 9, 77", [9, 4]),
        ("<think>1 or 2?</think>38", [38]),
        ("1. **Simplifying**: it helps\n2. Decomposition", [4, 9]),
        ("I cannot say.", []),
    ],
)
def test_reading_a_selection(reply, numbers):
    assert read_selection(reply) == [MODULES[number - 1] for number in numbers]
