import json

import pytest

from manyways.core.task import Question, Task
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.way import WayOptions
from manyways.signatures.prompts import compact, library
from support.server import Scripted
from support.world import kind_of, sums

TASK = Task("Add the numbers.", "number")
QUESTIONS = [Question({"question": row["question"]}) for row in sums(5)]


def propose(roles, **options):
    return roles.engine.run(AutoEvolve(TASK, roles, WayOptions(**options)).propose(QUESTIONS))


@pytest.mark.parametrize("depth", [0, 3])
def test_each_refinement_folds_in_the_next_module(roles_on, depth):
    server, roles = roles_on()
    ways = propose(roles, max_depth=depth)
    assert [kind_of(body) for body in server.requests] == ["modules", "implement", *["refine"] * depth]
    assert [(way.depth, list(way.plan)) for way in ways] == [
        (d, [f"Skill {n}" for n in range(d + 1)]) for d in range(depth + 1)
    ]


def test_the_teacher_sees_two_examples(roles_on):
    server, roles = roles_on()
    propose(roles)
    assert server.requests[0]["messages"][-1]["content"].count(" plus ") == 2


def test_the_one_step_variant_implements_all_modules_at_once(roles_on):
    server, roles = roles_on()
    (way,) = propose(roles, one_step=True)
    assert len(way.plan) == 6
    assert len(server.requests) == 2


def test_chains_are_sampled_apart(roles_on):
    server, roles = roles_on()
    ways = propose(roles, chains=3, max_depth=0)
    assert len({way.name for way in ways}) == 3
    assert [kind_of(body) for body in server.requests].count("modules") == 3


def test_a_useless_teacher_gets_notices_and_no_second_call(roles_on, caplog):
    server, roles = roles_on(lambda body: "No.")
    assert [way.plan for way in propose(roles, max_depth=1)] == [library.PLAN] * 2
    assert len(server.requests) == 3
    assert "no usable plan" in caplog.text


def test_a_question_costs_one_call_with_the_last_plan(roles_on):
    server, roles = roles_on()
    program = roles.engine.run(AutoEvolve(TASK, roles, max_depth=2).build(QUESTIONS))
    server.requests.clear()
    program("What is 2 plus 3?")
    (body,) = server.requests
    assert '"Skill 2"' in body["messages"][0]["content"]


def test_modules_and_plans_about_one_example_are_dropped(roles_on):
    questions = [
        Question({"question": q}) for q in ("Ida has mango trees and lemon trees.", "Bo sells films.")
    ]
    about = {"name": "Count trees", "description": "Add the mango trees to the lemon trees."}
    written = {
        "modules": [about, {"name": "Sums", "description": "Add with care."}],
        "plan": {"steps": [about]},
    }
    server, roles = roles_on(lambda body: json.dumps(written))
    (way,) = roles.engine.run(AutoEvolve(TASK, roles, max_depth=0, prompts="compact").propose(questions))
    assert "Sums: Add with care." in server.requests[1]["messages"][-1]["content"]
    assert way.plan == library.PLAN


def test_a_teachers_failed_call_does_not_end_the_compile(roles_on, caplog):
    _, roles = roles_on(lambda body: Scripted("maximum context length exceeded", status=400))
    assert [way.plan for way in propose(roles, max_depth=0)] == [library.PLAN]
    assert "call to the teacher failed" in caplog.text


def test_a_module_copied_from_the_demonstration_is_dropped(roles_on):
    copied, own = compact.DEMO_MODULES[0].model_dump(), {"name": "Sums", "description": "Add with care."}
    server, roles = roles_on(lambda body: json.dumps({"modules": [copied, own]}))
    propose(roles, max_depth=0, prompts="compact")
    assert "Sums: Add with care." in server.requests[1]["messages"][-1]["content"]


def test_the_schema_holds_the_teacher_to_four_modules(roles_on):
    _, roles = roles_on()
    request = AutoEvolve(TASK, roles, prompts="compact").generator.request({})
    assert request.json_schema["properties"]["modules"]["minItems"] == 4
