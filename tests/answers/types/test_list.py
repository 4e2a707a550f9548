import pytest

from manyways.answers import extract, same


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
