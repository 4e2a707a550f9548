import json

import pytest

from manyways.answers import answer_type_for
from manyways.core.task import AnswerField, Task
from support.invoices import ITEM, ITEMS, ROWS, TASK, gold

LINES = answer_type_for(Task("List the lines.", "record", fields=(ITEMS,)))
PAPER, TONER, STAPLER = ROWS[0]["items"]


def grades(given, right, kind=LINES):
    return kind.grades(json.dumps(given), [json.dumps(right)])


def test_every_invoice_is_read_back_as_it_is_written_and_matches_in_any_order():
    kind = answer_type_for(TASK)
    for right in map(gold, ROWS):
        reading = kind.reading(f"I list the items.\n```json\n{json.dumps(right, indent=1)}\n```")
        assert (json.loads(reading.answer), reading.guessed) == (right, False)
        assert kind.matches(reading.answer, json.dumps(right | {"items": right["items"][::-1]}))


@pytest.mark.parametrize(
    ("given", "description", "price"),
    [
        ([TONER, PAPER | {"price": "$4.50"}], 1, 1),
        ([TONER | {"price": 1}, PAPER], 1, 1 / 2),
        ([TONER], 2 / 3, 2 / 3),
        ([PAPER, STAPLER, TONER], 4 / 5, 4 / 5),
        ([PAPER, PAPER, TONER], 4 / 5, 4 / 5),
        ([], 0, 0),
        (None, 0, 0),
    ],
)
def test_each_field_is_graded_over_the_items_and_missing_or_extra_ones_cost(given, description, price):
    found = grades(given, [PAPER, TONER])
    assert (found["items.description"], found["items.price"]) == pytest.approx((description, price))


def test_no_items_is_right_only_where_there_are_none():
    assert [LINES.grade(answer, ["[]"]) for answer in ("[]", json.dumps([PAPER]), None)] == [1, 0, 0]


def test_items_are_paired_so_that_the_most_fields_are_right():
    def items(*rows):
        return [dict(zip(PAPER, row, strict=True)) for row in rows]

    # The first item suits both of the gold ones, and the second suits only the first.
    found = grades(items(("a", 1, 9), ("a", 7, 3)), items(("a", 1, 3), ("b", 1, 9)))
    assert sum(found.values()) == 2


def test_shared_nulls_alone_earn_nothing():
    field = AnswerField("items", "list", items=(*ITEM, AnswerField("note", optional=True)))
    kind = answer_type_for(Task("List.", "record", fields=(field,)))
    assert not any(grades([TONER], [PAPER], kind).values())


@pytest.mark.parametrize(
    "items",
    [[PAPER | {"price": "4 or 5"}], [{"description": "Paper"}], ["Paper, 10 at 4.50"], PAPER],
)
def test_a_list_with_a_doubtful_item_is_a_guess(items):
    assert LINES.reading(json.dumps({"items": items})).guessed


def test_a_doubtful_value_in_a_restatement_costs_no_other_value():
    part = LINES.certain_part(json.dumps({"items": [PAPER | {"price": "4 or 5"}, TONER]}))
    assert json.loads(part) == {"items": [{"description": "Copy paper A4", "quantity": 10}, TONER]}


def test_a_dict_is_compared_key_by_key():
    field = AnswerField("marks", "record", items=(AnswerField("value", "number", "float"),))
    kind = answer_type_for(Task("Mark.", "record", fields=(field,)))
    answers = [{"B": "2.0", "a": 1}, {"a": 1, "b": 3}, {"a": 1}, {"a": 1, "b": 2, "c": 3, "d": 4}, {}]
    found = [grades({"marks": each}, {"marks": {"a": 1, "b": 2}}, kind)["marks"] for each in answers]
    assert found == [1, 0.5, 0.5, 0.5, 0]


def test_the_locale_applies_to_a_replys_texts_and_never_to_an_answer():
    fields = (
        AnswerField("total", "number", "float"),
        AnswerField("rates", "list", "list[float]"),
        AnswerField("taxes", "record", items=(AnswerField("value", "number", "float"),)),
        AnswerField("items", "list", items=(*ITEM, AnswerField("day", "date", "date"))),
    )
    kind = answer_type_for(Task("Lies.", "record", fields=fields, locale="de_DE"))

    def record(number, day):
        items = [PAPER | {"price": number, "day": day}]
        return json.dumps({"total": number, "rates": [number], "taxes": {"a": number}, "items": items})

    for written, number in {"1.250,50": 1250.5, "1,125": 1.125}.items():
        answer = kind.extract(record(written, "03.04.2024"))
        assert answer == record(number, "2024-04-03") == kind.join(kind.split(answer))
