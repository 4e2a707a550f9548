import contextlib
import gzip
import json

import pytest

import manyways
from manyways.answers import extract
from manyways.core.task import Question, Task
from manyways.programs import adapter
from manyways.programs.auto_evolve import AutoEvolve, Mistake
from manyways.programs.options import WayOptions
from manyways.programs.teaching import library
from manyways.programs.ways.prompt import chain_of_thought, planned
from manyways.signatures import compact
from manyways.signatures.answer import FillInPlan
from manyways.signatures.refine import Refine, mistake
from support.server import Scripted
from support.steps import inputs_of, is_from, user_of
from support.world import LESSON, World, kind_of, sums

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
    assert "Sums: Add with care." in user_of(server.requests[-1])
    assert way.plan == library.PLAN


def test_a_teachers_failed_call_does_not_end_the_compile(roles_on, caplog):
    _, roles = roles_on(lambda body: Scripted("maximum context length exceeded", status=400))
    assert [way.plan for way in propose(roles, max_depth=0)] == [library.PLAN]
    assert "call to the teacher failed" in caplog.text


def test_a_module_copied_from_the_demonstration_is_dropped(roles_on):
    copied, own = compact.DEMO_MODULES[0].model_dump(), {"name": "Sums", "description": "Add with care."}
    server, roles = roles_on(lambda body: json.dumps({"modules": [copied, own]}))
    propose(roles, max_depth=0, prompts="compact")
    assert "Sums: Add with care." in user_of(server.requests[-1])


def test_the_schema_holds_the_teacher_to_four_modules(roles_on):
    generator = AutoEvolve(TASK, roles_on()[1], prompts="compact").generator
    assert adapter.json_schema(generator.signature)["properties"]["modules"]["minItems"] == 4


NESTED = {"plan": {f"Step {n}": {'Say "why"': "", "Parts": [{"名前": None}], "```": {}} for n in range(12)}}


def test_a_nested_plan_is_kept_whole_through_refine_and_filled_in_by_the_solver(roles_on, tmp_path):
    world = World(usual=1.0)
    server, roles = roles_on(lambda body: json.dumps(NESTED) if kind_of(body) == "implement" else world(body))
    AutoEvolve(TASK, roles, max_depth=1).compile(sums(2)).save(tmp_path / "p.json")
    assert json.loads(inputs_of(server.requests[2], Refine)["current_plan"]) == NESTED
    manyways.load(tmp_path / "p.json")("What is 2 plus 3?")
    refined = json.dumps(NESTED | {"Skill 1": "Do it too."}, ensure_ascii=False)
    assert all(is_from(server.requests[-1], part) for part in (FillInPlan, refined))


def test_a_refinement_that_is_cut_off_does_not_replace_the_plan(roles_on, caplog):
    cut = Scripted('{"Skill 0": {"Half a', finish_reason="length")
    _, roles = roles_on(lambda body: cut if kind_of(body) == "refine" else World()(body))
    first, second = propose(roles, max_depth=1)
    assert first.plan == second.plan
    assert "keeps the plan before it" in caplog.text


@pytest.mark.parametrize("prompts", ["paper", "compact"])
def test_mistakes_refine_a_plan_or_an_instruction(roles_on, prompts):
    server, roles = roles_on()
    evolve, wrong = AutoEvolve(TASK, roles, prompts=prompts), [Mistake(QUESTIONS[0], "I guess 7", "1000")]
    ways = [planned(TASK, {"Add": ""}, name="plan", depth=0), chain_of_thought(TASK)]
    by_plan, by_words = (roles.engine.run(evolve.refine_from_mistakes(way, wrong)) for way in ways)
    assert list(by_plan.plan) == ["Add", LESSON]
    assert by_words.instruction == f"{ways[1].instruction} {LESSON}"
    assert all(mistake(QUESTIONS[0].text, "I guess 7", "1000") in user_of(body) for body in server.requests)
    server.script = lambda body: Scripted("maximum context length exceeded", status=400)
    assert roles.engine.run(evolve.refine_from_mistakes(by_words, wrong)) is None


def recorded(shared, name):
    with gzip.open(shared / f"data/recorded/{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def well_formed(reply):
    """The first plan in a reply, if it is JSON."""
    with contextlib.suppress(ValueError):
        return json.JSONDecoder().raw_decode(reply, reply.index("{"))[0]


def test_every_well_formed_plan_of_a_large_model_survives_unchanged(roles_on, shared):
    replies = [row["plan"] for row in recorded(shared, "bbh_task_plans")]
    server, roles = roles_on()
    intact = 0
    for number, reply in enumerate(replies):
        server.script = lambda body, reply=reply: World()(body) if kind_of(body) == "modules" else reply
        evolve = AutoEvolve(f"Task {number}.", roles, max_depth=1)
        saved = json.loads(evolve.compile(["Why?"]).spec.to_json())["ways"][0]["plan"]
        assert saved not in ({}, library.PLAN)
        if plan := well_formed(reply):
            assert json.dumps(saved) == json.dumps(plan)
            intact += 1
    assert (len(replies), intact) == (54, 41)


@pytest.mark.parametrize("table", ["math_plans_llama405b", "bbh_plans_llama405b_mistral_large"])
def test_plans_that_large_models_wrote_for_one_question_and_filled_in_are_read(shared, table):
    replies = [
        (row, each)
        for row in recorded(shared, table)
        for each in row["candidates"]
        if "json" in each["format"] and each["text"] and each.get("plan")
    ][::8]
    plans = [adapter.ADAPTER.parse(Refine, each["plan"])["plan"] for _, each in replies]
    answers = [extract(each["text"], row["answer_type"]) for row, each in replies]
    assert sum(map(bool, plans)) >= 0.99 * len(replies)
    assert sum(answer is not None for answer in answers) >= 0.94 * len(replies)
