"""What a type allows comes back whole, and what it does not allow never turns into a null or a default."""

import datetime
from decimal import Decimal
from typing import Any, Literal

import dspy
import pydantic
import pytest

import manyways
from support.typed import QUICK, Model, accuracy, compiled, examples_with, signature_with


class Line(pydantic.BaseModel):
    price: Decimal
    unit: Literal["kg", "piece"] = "piece"
    count: int = pydantic.Field(1, le=50)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(
    ("output", "gold", "given"),
    [
        ((Literal["EUR", "USD"], {"default": "EUR"}), "EUR", "GBP"),
        ((int, {"default": 1, "le": 10}), 1, 85),
        ((Literal["EUR", "USD"] | None, {}), None, "GBP"),
        ((int | None, {"le": 10}), None, 85),
    ],
)
def test_a_disallowed_value_is_no_vote_for_null_or_the_default(served, output, gold, given, repeats):
    reply = {"vendor": "Oak", "value": given}
    Model(served, reply, reply if repeats else {"vendor": "Oak", "value": None})
    signature = signature_with(vendor=str, value=(output[0], dspy.OutputField(**output[1])))
    prediction = compiled(signature, examples_with(vendor="Oak", value=gold))(text="A note")
    assert (prediction.vendor, prediction.value, prediction.field_confidence["value"]) == ("Oak", None, 0)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("odd", [{"unit": "litre"}, {"count": 99}])
def test_an_item_does_not_get_a_default_for_a_disallowed_value(served, odd, repeats):
    reply = {"lines": [{"price": 1, "unit": "kg"}, {"price": 2, **odd}]}
    nulled = {"lines": [{"price": 1, "unit": "kg"}, {"price": 2, **dict.fromkeys(odd)}]}
    Model(served, reply, reply if repeats else nulled)
    program = compiled(signature_with(lines=list[Line]), examples_with(lines=[{"price": 1}]))
    assert program(text="A note").lines == [Line(price=1, unit="kg")]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (dict[str, int | None], {"a": 1, "b": None}),
        (dict[str, int | None], {"b": None}),
        (dict[str, str], {"a": "x", "b": ""}),
        (dict[str, Any], {"a": "007", "b": None, "c": "", "d": [1.5]}),
        (list[Literal["B", "I", "O"]], ["O", "B", "O"]),
    ],
)
@pytest.mark.parametrize("others", [{}, {"vendor": "Oak"}])
def test_blank_entries_and_repeated_labels_come_back(served, kind, value, others):
    Model(served, {"answer": value, **others})
    signature = signature_with(answer=kind, **dict.fromkeys(others, str))
    program = compiled(signature, examples_with(answer=value, **others))
    assert accuracy(program) == 1
    for each in (program, manyways.load("program.json"), manyways.load("program.json", signature=signature)):
        assert each(text="A note").answer == value


def test_labels_that_repeat_are_graded_in_order(served):
    Model(served, {"answer": ["B", "O", "O"]})
    signature = signature_with(answer=list[Literal["B", "O"]])
    assert accuracy(compiled(signature, examples_with(answer=["O", "B", "O"]))) == 0


def test_an_items_decimal_keeps_every_digit(served):
    lines = [Line(price=Decimal("12345678901234567.1"))]
    Model(served, {"lines": [{"price": "12345678901234567.1"}]})
    assert (
        compiled(signature_with(lines=list[Line]), examples_with(lines=lines))(text="A note").lines == lines
    )


@pytest.mark.parametrize(
    ("written", "reply", "meant"),
    [
        ("1,250", "1.250", 1.25),
        ("1.250", "1.250", 1250),
        ("1.234,00", "1.234", 1234),
        ("1,234", "1.234", 1.234),
    ],
)
def test_the_input_settles_a_json_number_under_a_decimal_comma(served, written, reply, meant):
    Model(served, f'{{"ware": "Mehl", "kg": {reply}}}')
    signature = signature_with(ware=str, kg=float)
    program = compiled(signature, examples_with(ware="Mehl", kg=2), locale="de_DE")
    assert program(text=f"Wir liefern {written} kg Mehl.").kg == meant


def test_labels_alone_are_enough_to_compile(served):
    model = Model(served, "Answer: fraud")
    labels = {"billing": "Charges and fees", "fraud": "Someone else used the card"}
    program = manyways.compile(examples_with(), labels=labels, **(QUICK | {"method": "auto"}))
    prediction = program("My card was stolen.")
    assert (prediction.answer, prediction.confidence) == ("fraud", None)
    assert "Someone else used the card" in model.prompt


@pytest.mark.parametrize(
    ("kind", "reply", "restated", "meant"),
    [
        (list[datetime.date], ["03/04/2024"], None, [datetime.date(2024, 4, 3)]),
        (datetime.datetime, "03/04/2024 05:06", None, datetime.datetime(2024, 4, 3, 5, 6)),
        (tuple[str, float], ["Mehl", "1.250"], ["Mehl", 1250], ("Mehl", 1250)),
        (tuple[str, float], ["Mehl", 2.5], None, ("Mehl", 2.5)),
    ],
)
@pytest.mark.parametrize("others", [{}, {"vendor": "Oak"}])
def test_the_locale_reaches_values_of_every_type(served, kind, reply, restated, meant, others):
    Model(served, {"answer": reply, **others}, {"answer": restated, **others})
    signature = signature_with(answer=kind, **dict.fromkeys(others, str))
    assert accuracy(compiled(signature, examples_with(answer=meant, **others), locale="de_DE")) == 1
    assert manyways.load("program.json")(text="A note").answer == meant
