import pytest

from manyways.answers import Reading, answer_type_for, extract, same
from manyways.core.task import AnswerField, Task


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: Peru, Chile and Costa Rica",
        "Answer: Costa Rica; Peru; Chile.",
        "Answer: Chile | Costa Rica | Peru",
        "Answer: **Chile**, **Peru**, and **Costa Rica**",
        "Answer:\n- Peru\n- Chile\n- Costa Rica",
        "These qualify:\n1. Peru\n2. Chile\n3. Costa Rica",
        "The countries are Peru, Chile, and Costa Rica.",
        "Peru\nChile\nCosta Rica",
        "['Peru', 'Chile', 'Costa Rica']",
        "[('Peru',), ('Chile',), ('Costa Rica',)]",
        '{"answer": [\n  "Peru",\n  "Chile",\n  "Costa Rica"\n]}',
    ],
)
def test_items_are_read_in_any_order(reply):
    assert same(extract(reply, "list"), "Chile|Peru|Costa Rica", "list")


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ("1,000|2,500", "2500, 1000", True),
        ("1,2,3", "3|2|1", True),
        ("415 pages", "415.0", True),
        ("four", "4", True),
        ("Australia (AUS)", "Australia", True),
        ("May 1, 2021", "2021-05-01", True),
        ("a|b", "a", False),
        ("a|a|b", "a|b", False),
        ("2 apples, 3 pears", "3 apples, 2 pears", False),
        ("2 million", "2", False),
        ("007", "7", False),
    ],
)
def test_lists_are_compared_item_by_item(a, b, equal):
    assert same(a, b, "list") is equal


def test_an_empty_list_abstains():
    assert extract("[]", "list") is None


NAMES = answer_type_for(Task("List them.", "list", output_type="list"))
TOPICS = answer_type_for(Task("Tag it.", "list", labels=("joy", "anger", "Shipping, and returns")))


@pytest.mark.parametrize(
    "reply",
    [
        'The answer is ["Acme, Inc."]',
        'The answer is ["Acme, Inc."].',
        'I look.\nAnswer:\n```json\n[\n  "Acme, Inc."\n]\n```\nConfidence: 90%',
        'I look.\n```json\n[\n  "Acme, Inc."\n]\n```',
        '{"answer": ["Acme, Inc."], "rejected": ["Oak"]}',
    ],
)
def test_an_item_of_a_typed_list_keeps_its_comma(reply):
    assert NAMES.reading(reply) == Reading('["Acme, Inc."]')


def test_a_typed_list_is_split_at_commas_only_if_the_gold_answer_may_be():
    golds = ['["Acme", "Inc."]', "Acme | Inc.", '["acme inc"]', "Acme, Inc."]
    assert [NAMES.grade('["Acme, Inc."]', [gold]) for gold in golds] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "reply", ["Answer: Acme, Inc.", 'Answer: ["Oak"] or ["Ash"]', 'Answer: [{"a": "b"}]']
)
def test_a_typed_list_in_another_form_is_a_guess(reply):
    assert NAMES.reading(reply).guessed


def test_labels_are_a_set_and_may_be_none():
    assert TOPICS.reading('Answer: ["Anger", "joy", "anger"]') == Reading('["anger", "joy"]')
    assert TOPICS.reading("Answer: shipping, and returns") == Reading('["Shipping, and returns"]')
    assert TOPICS.reading("Answer: []") == Reading("[]")
    assert [TOPICS.grade(each, ["joy | anger"]) for each in ('["anger", "joy"]', '["joy"]', "[]")] == [
        1,
        0,
        0,
    ]
    assert TOPICS.grade('["joy"]', ["joy | anger"], "f1") == pytest.approx(2 / 3)
    assert TOPICS.grade("[]", ["[]"]) == 1


def test_an_unknown_label_is_never_read_as_an_empty_set():
    assert TOPICS.reading('Answer: ["grief"]') == Reading(None, guessed=True)
    tags = AnswerField("tags", "list", labels=("joy", "anger"), labels_inferred=True)
    inferred = answer_type_for(Task("Tag it.", "record", fields=(tags,)))
    assert inferred.reading('{"tags": ["grief", "Joy"]}') == Reading('{"tags": ["grief", "joy"]}')


def test_a_gold_label_that_the_task_lacks_is_still_missed():
    record = answer_type_for(Task("Tag.", "record", fields=(AnswerField("tags", "list", labels=("joy",)),)))
    assert record.grade('{"tags": ["joy"]}', ['{"tags": ["joy", "grief"]}']) == 0
    assert record.extract('{"tags": ["grief"]}') is None
    assert TOPICS.grade('["joy"]', ["joy | grief"]) == 0
