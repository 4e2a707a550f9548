"""Bare questions, labels, records, and the user's own rows."""

import datetime
import enum
import json
from pathlib import Path

import dspy
import pandas
import pydantic
import pytest

from manyways.core.errors import InputError
from manyways.core.task import AnswerField
from manyways.data.answering import write_answers
from manyways.data.loading import from_python, load
from manyways.data.options import data_options

QUEUES = ["Billing", "billing", "Billing", "Returns", "Returns", "Access", "Access"]
INVOICES = "text,Vendor Name,total,due\nBill one,Acme,12.50,2024-01-02\nBill two,Bolt,7.25,\n"


def saved(text, name="q.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def tickets(header):
    return saved(
        header + "\n" + "".join(f"t{n},Case {n},It broke on day {n}.,{q}\n" for n, q in enumerate(QUEUES))
    )


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("q.csv", "question,category\nWhy?,science\nHow?,science\n", "text"),
        ("q.csv", "question,answer\nWhy?,\nHow?,\n", "text"),
        ("q.csv", "question,A,B\nWhy?,x,y\nHow?,x,y\n", "choice"),
        ("q.txt", "If it rains, what is wet?\nIf it snows, what is white?\n", "text"),
    ],
)
def test_bare_questions_load_only_on_request(name, text, kind):
    dataset = load(saved(text, name), require_answers=False)
    assert ([e.answer for e in dataset.examples], dataset.has_answers) == ([None, None], False)
    assert dataset.answer_type == kind
    with pytest.raises(InputError, match="answer"):
        load(name)


def test_a_column_that_may_hold_the_answers_is_pointed_out_and_never_shown(caplog):
    name = saved(
        "id,question,level,verdict\n1,Why?,hard,It is due to the rain.\n2,How?,easy,It is done by hand.\n"
    )
    dataset = load(name, require_answers=False)
    assert (dataset.has_answers, dataset.input_fields) == (False, ("question",))
    assert "leaves 'verdict' unread" in caplog.text


def test_answers_can_be_declared_absent(caplog):
    dataset = load(
        tickets("id,subject,body,queue"), data_options(answer_column="none"), require_answers=False
    )
    assert (dataset.has_answers, caplog.text) == (False, "")


@pytest.mark.parametrize(
    ("column", "golds", "kind"),
    [
        ("queue", ["Billing | EU", "Billing | US", "Cards"] * 3, "label"),
        ("category", ["bug|ui", "bug", "ui"] * 3, "list"),
        ("label", list("ABC") * 3, "label"),
        ("answer", [f"desk {n}" for n in range(300)] * 2, "label"),
        ("answer", [f"desk {n}" for n in [*range(30), *list(range(10)) * 12]], "text"),
    ],
)
def test_classes_are_told_from_lists_options_and_text(column, golds, kind):
    rows = [{"text": f"It broke on day {n}.", column: gold} for n, gold in enumerate(golds)]
    assert from_python(rows).answer_type == kind


def test_a_gap_among_answers_is_refused_even_where_they_are_optional():
    with pytest.raises(InputError, match="row 3: the answer is empty"):
        load(saved("question,answer\nWhy?,1\nHow?,\n"), require_answers=False)


@pytest.mark.parametrize(
    "header", ["id,subject,body,queue", "id,title,text,category", "id,Subject,customer_msg,desk"]
)
def test_tickets_are_read_unaided(header):
    dataset = load(tickets(header), data_options(limit=1))
    assert dataset.examples[0].question.inputs == {"context": "Case 0", "question": "It broke on day 0."}
    assert (dataset.answer_type, dataset.labels) == ("label", ("Access", "Billing", "Returns"))


def test_labels_on_request_and_numbered_classes():
    assert load(saved("text,answer\nGood,up\nBad,down\n"), data_options(answer_type="label")).labels == (
        "down",
        "up",
    )
    assert load(saved("text,label\na,0\nb,2\nc,0\nd,1\ne,1\n")).labels == ("0", "1", "2")


def test_several_answer_columns_make_a_record():
    dataset = load(saved(INVOICES), data_options(answer_column=["vendor name", "total", "due"]))
    kinds = [(field.name, field.answer_type, field.optional) for field in dataset.fields]
    assert kinds == [("Vendor_Name", "text", False), ("total", "number", False), ("due", "date", True)]
    assert json.loads(dataset.examples[1].answer) == {"Vendor_Name": "Bolt", "total": "7.25", "due": None}
    assert load("q.csv", fields=dataset.fields).examples == dataset.examples


def test_a_record_s_field_is_checked_against_its_type():
    with pytest.raises(InputError, match="row 2: the answer 'Acme' cannot be read as the type number"):
        load(saved(INVOICES), fields=[AnswerField("vendor_name", "number"), AnswerField("total", "number")])


class Status(enum.Enum):
    PAID = "paid"


class Invoice(pydantic.BaseModel):
    due: datetime.date
    status: Status
    note: str | None = None
    items: list[str] = ["tea"]


@pytest.mark.parametrize("nested", [True, False])
def test_python_values_become_a_record(nested):
    invoice = Invoice(due=datetime.date(2024, 1, 2), status=Status.PAID)
    outputs = {"invoice": invoice} if nested else dict(invoice)
    dataset = from_python(
        [dspy.Example(mail="Pay.", **outputs).with_inputs("mail")], output_field=list(outputs)
    )
    gold = {"due": "2024-01-02", "status": "paid", "note": None, "items": ["tea"]}
    assert (dataset.answer_type, json.loads(dataset.examples[0].answer)) == ("record", gold)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (dspy.Image("data:image/png;base64,AAAA"), "an image"),
        ([dspy.Image("data:image/png;base64,AAAA")], "an image"),
        (b"\x89PNG", "bytes"),
        (pandas.DataFrame({"a": [1]}), "a DataFrame"),
    ],
)
def test_inputs_that_are_not_text_are_refused(value, kind):
    with pytest.raises(InputError, match=f"index 0: The input 'scan' is {kind}"):
        from_python([dspy.Example(scan=value, answer="x").with_inputs("scan")])


def test_the_user_s_row_can_be_sliced_by_and_written_back():
    row = {"question": "Why?", "answer": 1, "meta": {"lang": "fr"}}
    dataset = load(saved(json.dumps(row), "q.jsonl"))
    assert dataset.column_values("meta.lang") == dataset.column_values("Lang") == ["fr"]
    with write_answers(Path("out.jsonl"), dataset.header, ["answer"]) as out:
        out.write(dataset.examples[0].columns, ["2"])
    assert json.loads(Path("out.jsonl").read_text()) == row | {"predicted_answer": "2"}
    with pytest.raises(InputError, match="no column 'region'"):
        dataset.column_values("region")
