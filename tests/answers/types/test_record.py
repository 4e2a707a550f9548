import json
import re

import pytest

from manyways.answers import Reading, answer_type_for, extract, same
from manyways.core.task import AnswerField, Task

FIELDS = (
    AnswerField("vendor"),
    AnswerField("total", "number", "float"),
    AnswerField("due_date", "date", "date", optional=True),
    AnswerField("items", "list", "list"),
    AnswerField("paid", "yes_no", "bool"),
    AnswerField("kind", "label", labels=("bill", "credit_note")),
)
INVOICES = answer_type_for(Task("Read the invoice.", "record", fields=FIELDS))
INVOICE = {
    "vendor": "Acme, Inc.",
    "total": 1200.5,
    "due_date": "2021-05-01",
    "items": ["nuts", "bolts"],
    "paid": False,
    "kind": "credit_note",
}
GOLD = json.dumps(INVOICE)
LINES = """vendor: Acme, Inc.
total: $1,200.50
due date: May 1, 2021
items: nuts, bolts
paid: no
kind: Credit note"""


def changed(**values):
    return json.dumps(INVOICE | values)


@pytest.mark.parametrize(
    "reply",
    [
        GOLD,
        f"The total: 7 at first.\n```json\n{json.dumps(INVOICE, indent=2)}\n```\nNote: total: checked",
        f"Draft: {changed(total=7)}\nAnswer: {GOLD}",
        f"Draft: {changed(total=7)}\nAnswer: {GOLD[:-1]},}}",
        json.dumps({"reasoning": "total: 7", "answer": INVOICE}),
        json.dumps([INVOICE | {"buyer": {"vendor": "Other"}}]),
        GOLD.replace("due_date", "Due Date"),
        GOLD[:-1],
        str(INVOICE),
        re.sub(r'"([^"]*)"', r"“\1”", GOLD),
        json.dumps(INVOICE, indent=2).replace(',\n  "', ', // as printed\n  "'),
        json.dumps(INVOICE, indent=2).replace('",\n  "', '"\n  "'),
        "{vendor: 'Acme, Inc.', total: 1200.5, dueDate: '2021-05-01', items: [nuts, bolts], paid: False, "
        "kind: credit_note}",
        LINES,
        "\n".join(f"- **{line.replace(': ', ':** ')}" for line in LINES.split("\n")),
    ],
)
def test_every_layout_gives_the_same_record_with_values_of_their_own_kinds(reply):
    assert json.loads(INVOICES.extract(reply)) == INVOICE


@pytest.mark.parametrize("due", ['"due_date": null, ', '"due_date": "N/A", ', '"due_date": "", ', ""])
def test_an_optional_field_without_a_value_is_an_answer(due):
    answer = INVOICES.extract(f'{{{due}"vendor": "Acme"}}')
    assert json.loads(answer) == {"vendor": "Acme", "due_date": None}
    assert INVOICES.grades(answer, [changed(due_date=None)])["due_date"] == 1
    assert INVOICES.grades(answer, [GOLD])["due_date"] == 0


def test_a_field_that_cannot_be_read_has_no_answer_and_spoils_no_other():
    answers = INVOICES.split(changed(due_date="soon", total=None, kind="receipt"))
    assert [name for name, answer in answers.items() if answer is None] == ["total", "due_date", "kind"]


def test_a_value_that_breaks_off_is_no_answer():
    assert INVOICES.split('{"total": 12, "vendor": "Acm')["vendor"] is None


def test_an_empty_list_is_an_answer():
    assert json.loads(INVOICES.extract(changed(items=[])))["items"] == []
    assert INVOICES.grade(changed(items=[]), [changed(items=[])]) == 1


def test_the_grade_is_the_mean_over_fields_against_the_nearest_accepted_record():
    answer = changed(total=7, items=["nuts"])
    assert INVOICES.grade(answer, [GOLD]) == pytest.approx(4 / 6)
    assert INVOICES.grade(answer, [GOLD], "f1") == pytest.approx((4 + 2 / 3) / 6)
    assert INVOICES.grade(answer, [GOLD, changed(total=7)]) == pytest.approx(5 / 6)


def test_a_record_is_assembled_from_the_answers_to_its_fields():
    answers = INVOICES.split(changed(total=7)) | {"total": INVOICES.split(GOLD)["total"]}
    assert INVOICES.join(answers) == GOLD


def test_values_keep_what_is_written():
    fields = (
        AnswerField("code"),
        AnswerField("confidence", "number"),
        AnswerField("ids", "list", "list[int]"),
    )
    records = answer_type_for(Task("Read.", "record", fields=fields))
    assert json.loads(records.extract('{"code": 1.10, "confidence": 0.9, "ids": [1, 200]}')) == {
        "code": "1.10",
        "confidence": 0.9,
        "ids": [1, 200],
    }


def test_the_public_functions_need_no_declared_fields():
    assert same('{"a": "Lima", "b": 2}', '{"b": 2, "a": "lima"}', "record")
    assert not same('{"a": "Lima", "b": 2}', '{"a": "Lima", "b": 3}', "record")
    assert extract("City: Lima", "record", ["city"]) == '{"city": "Lima"}'
    assert extract('So: {"a": "Lima"}', "record") == '{"a": "Lima"}'


@pytest.mark.parametrize(
    "reply",
    [
        GOLD,
        f"The total: 7 at first.\n```json\n{GOLD}\n```\nI hope this helps.\nConfidence: 90%",
        f"{GOLD}\nOnce more: {GOLD}",
        json.dumps({"find": {"total": "Look at the last line."}}) + f"\n{GOLD}",
        json.dumps({"reasoning": "total: 7", "answer": INVOICE}),
        changed(total="$1,200.50"),
    ],
)
def test_one_valid_json_record_is_certain(reply):
    assert INVOICES.reading(reply) == Reading(GOLD)


@pytest.mark.parametrize(
    "reply",
    [
        LINES,
        GOLD[:-1],
        f"{changed(total=7)}\n{GOLD}",
        f"[{changed(total=7)}, {GOLD}]",
        f"{GOLD}\nOn second thought, the total is 7.",
        json.dumps({"draft": INVOICE | {"total": 7}, "final": INVOICE}),
        GOLD.replace("due_date", "deadline"),
        changed(kind="receipt"),
        changed(total="7 or 8"),
        changed(vendor={"name": "Acme"}),
        changed(items="Acme, Inc."),
        '{"vendor": "Acme"}',
        "<vendor>Acme</vendor>",
    ],
)
def test_any_record_that_could_be_misread_is_a_guess(reply):
    assert INVOICES.reading(reply).guessed


def test_a_field_may_have_an_alias_and_a_default():
    fields = (AnswerField("vendor", aliases=("seller",)), AnswerField("currency", default="EUR"))
    records = answer_type_for(Task("Read.", "record", fields=fields))
    for reply in ('{"seller": "Oak"}', '{"seller": "Oak", "currency": null}'):
        assert records.reading(reply) == Reading('{"vendor": "Oak", "currency": "EUR"}')
