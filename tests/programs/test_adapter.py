import gzip
import json

import pytest

from manyways.programs import adapter
from manyways.signatures.compact import CompactGenerateFormats, CompactRefine, FollowPlan
from manyways.signatures.generate_formats import GenerateFormats
from manyways.signatures.generate_modules import GenerateModules
from manyways.signatures.refine import Refine


def test_what_never_changes_comes_before_the_question():
    signature = FollowPlan.with_instructions("Do.").with_updated_fields("worked_answer", desc="End.")
    demos = [{"question": "Q1", "worked_answer": "W1"}, {"question": "Q2", "answer": "A2"}]
    messages = adapter.ADAPTER.format(signature, demos, {"question": "Q", "reasoning_plan": "P"})

    assert [(message.role, message.content) for message in messages] == [
        ("system", "Do.\n\nReasoning plan:\nP\n\nExample:\nQ2\nIts final answer: A2\n\nEnd."),
        ("user", "Q1"),
        ("assistant", "W1"),
        ("user", "Q"),
    ]


@pytest.mark.parametrize("signature", [GenerateFormats, CompactGenerateFormats])
def test_only_structured_outputs_have_a_schema_and_it_is_strict(signature):
    assert adapter.json_schema(FollowPlan) is adapter.json_schema(Refine) is None
    schema = adapter.json_schema(signature)
    for part in (schema, *schema["$defs"].values()):
        assert part["additionalProperties"] is False
        assert set(part["required"]) == set(part["properties"])


@pytest.mark.parametrize(
    "text",
    [
        '{"plan": {"steps": [{"name": "Read", "description": "it"}]}}',
        'Here:\n```json\n{"Read": "it"}\n```\nDone {really}.',
        '<think>{"Draft": "no"}</think>{"Reasoning": {"Read": "it"}}',
        '["Read: it"]',
        '{"steps": [{"step": "Read", "how": "it"},',
    ],
)
def test_a_flat_plan_is_read_in_any_usual_shape(text):
    assert adapter.ADAPTER.parse(CompactRefine, text)["plan"].as_object() == {"Read": "it"}


@pytest.mark.parametrize("text", ["", "I cannot.", "{}", "[[[[" * 5000])
def test_an_unreadable_reply_gives_none(text):
    assert (
        adapter.ADAPTER.parse(CompactRefine, text)
        == adapter.ADAPTER.parse(CompactRefine, '{"plan": 7}')
        == {"plan": None}
    )
    assert not adapter.ADAPTER.parse(Refine, text)["plan"]
    assert not adapter.ADAPTER.parse(GenerateModules, text)["modules"]


@pytest.mark.parametrize(
    ("text", "plan"),
    [
        ('Plan [v2]:\n{"a": {"b": ""}}', {"a": {"b": ""}}),
        ('Fill in {these}:\n```\n{"a": {"b": ,}}\n```\nOr ```{"c": 1}```', {"a": {"b": ""}}),
        ('[{"a": ""}, {"b": ""}]', {"plan": [{"a": ""}, {"b": ""}]}),
        ('{"a \\ud800": ""}', {"a ?": ""}),
    ],
)
def test_a_nested_plan_is_found_among_prose_and_repaired_if_need_be(text, plan):
    assert adapter.ADAPTER.parse(Refine, text) == {"plan": plan}


def test_a_cut_off_list_keeps_its_whole_items():
    text = (
        '{"categories": [{"category": "a", "formats": [{"name": "X", "description": "x"}]}, {"category": "b'
    )
    (category,) = adapter.ADAPTER.parse(GenerateFormats, text)["categories"]
    assert [item.name for item in category.formats] == ["X"]


def test_the_plans_that_large_models_wrote_are_read_as_flat_ones(shared):
    with gzip.open(shared / "data/recorded/bbh_task_plans.jsonl.gz") as lines:
        plans = [adapter.ADAPTER.parse(CompactRefine, json.loads(line)["plan"])["plan"] for line in lines]
    assert len(plans) == 54
    assert all(plan and len(plan.steps) > 1 for plan in plans)
