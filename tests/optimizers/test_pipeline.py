"""The pipeline's paths: bare questions, a reference model, learning, the ladder and refits."""

import json
import random
import re

import pytest

import manyways
from support.world import LESSON, World, kind_of, sums

SMALL = {"formats": 2, "max_depth": 0, "samples": 1, "judge": False}
QUIET = {"model": "mock", "track": False, "progress": False, "trials": 12}
PRICED = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}


def bare(count):
    return [{"question": row["question"]} for row in sums(count)]


@pytest.mark.parametrize(
    ("method", "pin"), [("format-adapter", {"format_set_size": 2}), ("auto-evolve", {"refine_depth": 1})]
)
def test_the_papers_methods_need_no_labels_and_then_claim_nothing(served, method, pin):
    served(World(usual=1.0))
    program = manyways.compile(bare(4), method=method, settings={"formats": 4, **pin}, **QUIET)
    assert pin.items() <= program.spec.params.items()
    prediction = program("What is 2 plus 3?")
    assert (prediction.answer, prediction.confidence, program.evidence) == ("5", None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "method='format-adapter'"),
        ({"method": "auto-evolve", "settings": {"refine_depth": "0..2"}}, "range"),
        ({"method": "cot", "settings": {"min_confidence": 0.5}}, "min_confidence"),
    ],
)
def test_what_needs_labels_is_refused_without_them(served, options, message):
    server = served()
    with pytest.raises(manyways.InputError, match=message):
        manyways.compile(bare(4), **QUIET, **options)
    assert not server.requests


def test_a_reference_model_stands_in_for_labels(served):
    served(World({"French": 1.0}, usual=0.2))
    trusted = served(World(usual=1.0), "trusted")
    program = manyways.compile(bare(40), reference="trusted", settings=SMALL, **QUIET)
    spec = program.spec
    assert (spec.policy.ways[0], spec.task.answer_type, len(trusted.requests)) == ("French", "number", 40)
    assert (spec.metric, spec.reference) == ("agreement", "trusted")
    assert not re.search("accura|right", spec.evidence.verdict + repr(program))
    assert "reference model's own chain of thought takes" in spec.notes[0]


def test_a_way_learned_from_mistakes_wins_on_other_questions(served):
    server = served(World({LESSON: 1.0}, usual=0.4))
    program = manyways.compile(sums(60), settings=SMALL | {"learn": True}, **QUIET)
    assert "learned" in program.spec.policy.ways[0]
    assert program.evidence.methods[0].accuracy.value == 1

    taught = json.dumps([body for body in server.requests if kind_of(body).startswith("learn")])
    demos = json.dumps([way.demos for way in program.spec.ways])
    shown = {row["question"] for row in sums(60) if row["question"] in taught + demos}
    tested = {body["messages"][-1]["content"] for body in server.requests[-program.evidence.questions :]}
    assert shown
    assert shown.isdisjoint(tested)


@pytest.mark.parametrize(("chance", "count"), [(0.0, 24), (0.5, 80)])
def test_learning_from_pure_noise_shows_no_gain(served, chance, count):
    """This model tosses a coin, except on a question that its prompt holds. Only a leak could help it."""

    def remembering(body):
        *earlier, asked = (message["content"] for message in body["messages"])
        if kind_of(body).startswith("learn"):
            return f"Remember these. {asked}"
        if kind_of(body) != "answer":
            return World()(body)
        lucky = asked in "".join(earlier) or random.Random(json.dumps(body)).random() < chance
        return f"Answer: {sum(map(int, re.findall(r'[0-9]+', asked))) + (not lucky)}"

    served(remembering)
    settings = SMALL | {"learn": True, "chains": 0, "race": False, "samples": 0, "check_share": 0.5}
    spec = manyways.compile(sums(count), settings=settings, **QUIET).spec
    assert any("learned" in way.name for way in spec.ways)
    # The bounds are three standard errors or more, so that a change of wording cannot fail it by luck.
    assert max(point.accuracy for point in spec.front) <= 1.7 * chance
    assert spec.evidence.methods[0].accuracy.value <= 1.5 * chance
    assert spec.evidence.gains["cot"].p_value > 0.003


def test_each_rung_gets_the_ways_that_did_well_below_it(served):
    served(World({"Ledger": 0.9}, usual=0.1), **PRICED)
    served(alias="large", **PRICED)
    program = manyways.compile(sums(24), settings=SMALL | {"models": "large"}, **QUIET)
    promoted = [way.name for way in program.spec.ways if way.model]
    assert promoted[:2] == ["cot on large", "Ledger on large"]


def test_efforts_make_a_ladder_on_one_model(served):
    server = served(model="openai/gpt-5.4-mini")
    manyways.compile(sums(12), settings=SMALL | {"efforts": "none,high"}, **QUIET)
    asked = {body.get("reasoning_effort") for body in server.requests if kind_of(body) == "answer"}
    assert asked == {"none", "high"}


def test_a_refit_never_counts_the_teachers_examples_as_test_questions(served):
    server = served()
    program = manyways.compile(sums(12), settings=SMALL, **QUIET)
    teaching = json.dumps([body for body in server.requests if kind_of(body) != "answer"])
    shown = [row for row in sums(12) if row["question"] in teaching]
    refitted = manyways.compile(sums(8, 50), test=[*shown, *sums(3, 100)], start_from=program, **QUIET)
    assert (len(shown), refitted.evidence.questions) == (2, 3)


def test_a_pin_that_the_formats_cannot_meet_costs_no_call(served):
    server = served()
    with pytest.raises(manyways.InputError, match="format_set_size"):
        manyways.compile(sums(8), settings={"format_set_size": 90, "prompts": "compact"}, **QUIET)
    assert not server.requests


@pytest.mark.parametrize(
    ("skill", "pins"),
    [
        ({"Ledger": 0.7, "French": 0.7}, {"format_set_size": 1}),
        ({"Ledger": 0.7, LESSON: 0.9}, {"format_set_size": 0, "refine_depth": 0}),
        ({"Skill 1": 0.8}, {}),
        ({"Ledger": 0.8}, {}),
    ],
)
def test_the_recorded_parameters_describe_the_program_with_a_ladder_and_learned_ways(served, skill, pins):
    served(World(skill, usual=0.3), **PRICED)
    served(World(dict.fromkeys(skill, 1.0), usual=0.3), alias="large", **PRICED)
    settings = SMALL | {"max_depth": 1, "models": "large", "learn": True} | pins
    spec = manyways.compile(sums(40), settings=settings, **QUIET).spec
    assert pins.items() <= spec.params.items()
    assert any(" on large" in way.name or " learned" in way.name for way in spec.ways_in_use)
    for point in spec.front:
        texts = [f"{way.instruction} {way.plan}" for way in spec.ways if way.name in point.policy.ways]
        formats = {name for name in ("Ledger", "French") if any(name in text for text in texts)}
        depths = {int("Skill 1" in text) for text in texts if "Skill 0" in text}
        assert (len(formats), depths or {None}) == (
            point.params["format_set_size"],
            {point.params["refine_depth"]},
        )
