"""Voting on lists of records, sets of labels and dicts, item by item."""

import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.answers import answer_type_for
from manyways.core.cells import Rating, Tags
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.table import Table
from manyways.programs.policies import AdaptiveConsistency, Judged, Vote
from manyways.programs.policies.base import Responses, decide, replay
from manyways.programs.ways.reading import cell_of
from support.invoices import ITEMS, ROWS, TASK, gold
from support.tables import FAILED, cell

LINES = Task("List the lines.", "record", fields=(ITEMS,))
TOPICS = Task("Tag it.", "list", labels=("joy", "anger", "fear", "Shipping and returns"))
SCORES = Task(
    "Score.", "record", fields=(AnswerField("s", "record", items=(AnswerField("value", "number"),)),)
)
PAPER, TONER, STAPLER = ROWS[0]["items"]
WAYS = tuple("abcde")


def cells(task, replies):
    kind = answer_type_for(task)
    read = (cell(FAILED) if r == FAILED else cell_of(kind, kind.extract(json.dumps(r)), "") for r in replies)
    return dict(zip(WAYS, read, strict=False))


def vote(task, *replies):
    decision = replay(Vote(ways=WAYS[: len(replies)]), Responses(cells(task, replies)))
    return json.loads(decision.cell.answer), decision.field_confidence


@pytest.mark.parametrize("row", [row for row in ROWS if len(row["items"]) > 1], ids=lambda row: row["number"])
def test_an_invoice_that_no_way_reads_rightly_is_assembled_from_them(row):
    right = gold(row)
    first, *rest = items = right["items"]
    replies = [
        right | {"items": rest},
        right | {"items": [*items, {"description": "Total", "quantity": 1, "price": row["total"]}]},
        right | {"items": [*reversed(rest), first | {"price": 9999}]},
        right | {"total": 1, "items": [*items[:-1], items[-1] | {"description": "?x"}]},
    ]
    assert vote(TASK, *replies)[0] == right


def test_each_item_and_each_of_its_fields_has_its_own_confidence():
    answer, confidence = vote(LINES, [PAPER, TONER], [TONER | {"price": 6}, PAPER], [TONER], FAILED)
    assert answer == {"items": [PAPER, TONER]}
    assert {name: round(confidence[name], 2) for name in ("items[0]", "items[1]", "items[1].quantity")} == {
        "items[0]": 0.67,
        "items[1]": 1,
        "items[1].quantity": 1,
    }
    assert confidence["items[1].price"] == confidence["items"] == pytest.approx(2 / 3)


def test_items_that_each_way_misses_in_turn_come_back_in_order():
    answer, confidence = vote(LINES, [PAPER, STAPLER], [TONER, STAPLER], [PAPER, TONER])
    assert answer == {"items": [PAPER, TONER, STAPLER]}
    assert confidence["items"] == pytest.approx(2 / 3)


def test_similar_items_stay_apart_if_any_way_lists_both():
    other = PAPER | {"description": "Copy paper A3"}
    assert vote(LINES, [PAPER], [other], [PAPER, other])[0] == {"items": [PAPER, other]}


def test_a_line_counts_as_often_as_most_ways_give_it():
    assert vote(LINES, [PAPER] * 3, [PAPER], [PAPER] * 2)[0] == {"items": [PAPER] * 2}


def test_an_empty_list_wins_only_if_the_ways_say_so():
    assert vote(LINES, [PAPER], [], [])[0] == {"items": []}
    answer, confidence = vote(LINES, [PAPER], [TONER], [STAPLER])
    assert (answer, confidence["items"]) == ({"items": [PAPER]}, pytest.approx(1 / 3))


def test_labels_are_voted_on_one_by_one():
    answer, confidence = vote(
        TOPICS, ["Joy", "fear"], ["anger", "joy", "joy"], ["shipping and returns", "anger"]
    )
    assert answer == ["anger", "joy"]
    assert confidence["answer[0]"] == pytest.approx(2 / 3)


def test_a_dict_is_voted_on_key_by_key():
    answer, confidence = vote(SCORES, {"a": 1, "b": 5, "x": 0}, {"B": 2, "a": "1.0"}, {"a": 7, "b": 2})
    assert {key.lower(): value for key, value in answer["s"].items()} == {"a": 1, "b": 2}
    assert confidence["s.a"] == pytest.approx(2 / 3)


def test_an_item_that_is_voted_out_costs_no_more_calls():
    policy = AdaptiveConsistency(ways=WAYS, threshold=0.8)
    decision = replay(policy, Responses(cells(LINES, [[PAPER, TONER], *[[PAPER]] * 4])))
    assert len(decision.responses.cells) == 4  # three against one settle it, while its fields have one vote


def test_the_rows_of_a_fit_have_the_same_names_in_every_question_and_are_graded_by_item():
    example = Example("1", Question({"question": "?"}), json.dumps([PAPER, TONER]))
    table = Table.of(LINES, [example]).with_ways(Tags(way, way) for way in "abc")
    table.rows[0].cells |= cells(LINES, [[TONER | {"price": 6}, PAPER], [PAPER, TONER, STAPLER], [TONER]])
    rows = [(row.field_name, list(row.grades.values())) for row in table.block().by_field.rows]
    assert [grades for name, grades in rows if name == "len(items)"] == [[1, 0, 0]]
    assert sorted(grades for name, grades in rows if name == "items[]") == [[1, 0, 1], [1, 1, 0], [1, 1, 1]]
    assert sorted(grades for name, grades in rows if name == "items.price") == [
        [0, 0, 0],
        [0, 1, 1],
        [1, 1, 0],
    ]


ITEM = st.fixed_dictionaries({name: st.sampled_from([1, 2, None]) for name in PAPER})
REPLY = st.lists(ITEM, max_size=3) | st.sampled_from([FAILED, None])


@pytest.mark.parametrize(
    "policy", [AdaptiveConsistency(ways=WAYS, threshold=0.8), Judged(ways=WAYS, rule="top-score")]
)
@settings(max_examples=60, deadline=None)
@given(replies=st.lists(REPLY, min_size=5, max_size=5))
def test_any_lists_are_decided_alike_live_and_in_replay(policy, replies):
    [row] = Table.of(LINES, [Example("1", Question({"question": "?"}))]).rows
    row = replace(row, cells=cells(LINES, replies), ratings=dict.fromkeys(WAYS, Rating(0.5, Usage(1))))
    decision = replay(policy, row.responses)
    assert decision == asyncio.run(decide(policy, row))
    assert (decision.cell is None) == all(each.key is None for each in row.cells.values())
    if decision.cell:
        items = json.loads(decision.cell.answer)["items"]
        assert {f"items[{n}]" for n in range(len(items))} == {
            k for k in decision.field_confidence if k[-1] == "]"
        }


def test_a_value_that_cannot_be_read_is_no_vote_for_null():
    due = AnswerField("due", "date", "date", optional=True)
    lines = replace(ITEMS, items=(*ITEMS.items, due))
    replies = [{"due": day, "items": [PAPER | {"due": day}]} for day in ("soon", "soon", "2024-05-01")]
    assert vote(Task("Read.", "record", fields=(due, lines)), *replies)[0] == replies[-1]


def test_the_confidences_are_in_the_order_of_the_items():
    wrong = TONER | {"price": 6}
    replies = [
        [wrong, PAPER, STAPLER],
        [PAPER, TONER],
        [TONER, PAPER, STAPLER | {"price": 1}],
        [TONER, PAPER],
    ]
    answer, confidence = vote(LINES, *replies, [PAPER, TONER])
    assert answer == {"items": [TONER, PAPER]}
    assert (confidence["items[0].price"], confidence["items[1].price"]) == (0.8, 1)
