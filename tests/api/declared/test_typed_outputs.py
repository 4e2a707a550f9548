"""An output of any type is asked for, read, graded and returned as that type, also once it is saved."""

import csv
import dataclasses
import enum
import json
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import dspy
import jsonschema
import pandas as pd
import pydantic
import pytest
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

import manyways
from manyways.core.task import Question
from manyways.programs.task.reply_schema import answer_schema
from manyways.programs.task.signature import task_from
from support.typed import QUICK, Model, accuracy, compiled, examples_with, signature_with


class Priority(enum.Enum):
    LOW = 1
    MEDIUM = 2
    HIGH = 3


class Bill(BaseModel):
    vendor: str = Field(alias="vendorName")
    total: float = Field(validation_alias=pydantic.AliasChoices("amountDue", "due"))


class Address(BaseModel):
    city: str
    street: str


class Person(BaseModel):
    name: str
    address: Address | None = None


class Trip(BaseModel):
    start: Address = Address(city="Bonn", street="B")
    end: Address | None
    stops: list[str] | None


class Invoice(BaseModel):
    vendor: str
    currency: str = "EUR"
    price: pydantic.NonNegativeFloat | None = None
    note: str = ""
    tags: list[str] = Field(default_factory=list)


class Item(BaseModel):
    sku: str = Field(alias="code")
    price: Decimal = Field(gt=0)
    count: int = 1
    sent: datetime | None = None


class Stay(BaseModel):
    nights: int = Field(ge=1)
    rooms: int

    @pydantic.field_validator("rooms")
    @classmethod
    def _not_thirteen(cls, rooms):
        if rooms == 13:
            raise ValueError("there is no such room")
        return rooms


class Span(BaseModel):
    start: int
    end: int

    @pydantic.model_validator(mode="after")
    def _in_order(self):
        assert self.start <= self.end, "it ends before it starts"
        return self


class Part(BaseModel):
    name: str
    parts: list["Part"] = []


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0


BILL = Bill(vendorName="Oak", amountDue=3.5)
NOON = datetime(2024, 5, 3, 12, 30)
ID = UUID(int=5)
GENRES = Literal["Drama", "Sci-Fi", "War"]

# The type, the value as a reply writes it in JSON, and the value that a caller gets.
VALUES = {
    "decimal": (Decimal, 12.5, Decimal("12.50")),
    "datetime": (datetime, "2024-05-03T12:30:00", NOON),
    "aware datetime": (datetime, "2024-05-03T14:30:00+02:00", NOON.replace(tzinfo=UTC)),
    "time": (time, "09:05:00", time(9, 5)),
    "duration": (timedelta, "PT90M", timedelta(minutes=90)),
    "uuid": (UUID, str(ID), ID),
    "dict": (dict, {"a": 1, "b": {"c": ["5", True]}}, {"a": 1, "b": {"c": ["5", True]}}),
    "dict of numbers": (dict[str, Decimal], {"tax": 1.1, "net": 7}, {"net": 7, "tax": Decimal("1.1")}),
    "dict by number": (dict[int, list[str]], {"2": ["a, b"]}, {2: ["a, b"]}),
    "empty dict": (dict[str, int], {}, {}),
    "tuple": (tuple[str, int, date], ["a", 2, "2024-05-03"], ("a", 2, date(2024, 5, 3))),
    "set": (set[str], ["b", "a"], {"a", "b"}),
    "pairs": (list[tuple[str, int]], [["a", 1], ["b", 2]], [("a", 1), ("b", 2)]),
    "dates": (list[date], ["2024-05-03"], [date(2024, 5, 3)]),
    "literals": (list[GENRES], ["Drama", "War"], ["Drama", "War"]),
    "numeric literals": (list[Literal[0, 1]], [1, 0, 0], [1, 0, 0]),
    "comma in an item": (list[str], ["Acme, Inc."], ["Acme, Inc."]),
    "empty list": (list[str], [], []),
    "union": (int | str, "five", "five"),
    "optional literal": (Literal["yes", "no", None], None, None),
    "optional datetime": (datetime | None, "2024-05-03T12:30:00", NOON),
    "optional text": (str | None, "Rome", "Rome"),
    "annotated": (Annotated[int, Field(ge=0)] | None, 3, 3),
}
# The same, with the value that a program gives without its signature.
CLASSES = {
    "enum": (Priority, "LOW", Priority.LOW, 1),
    "enum by value": (Priority, 3, Priority.HIGH, 3),
    "enums": (list[Priority], ["HIGH", 1], [Priority.HIGH, Priority.LOW], [3, 1]),
    "aliases": (Bill, {"vendorName": "Oak", "due": 3.5}, BILL, {"vendor": "Oak", "total": 3.5}),
    "names of aliased": (Bill, {"vendor": "Oak", "total": 3.5}, BILL, {"vendor": "Oak", "total": 3.5}),
    "null model": (Person, {"name": "Bo", "address": None}, Person(name="Bo"), None),
    "default left out": (Invoice, {"vendor": "Oak"}, Invoice(vendor="Oak"), None),
    "default for null": (Invoice, {"vendor": "Oak", "currency": None}, Invoice(vendor="Oak"), None),
    "optional bounded": (Invoice, {"vendor": "Oak", "price": 2}, Invoice(vendor="Oak", price=2), None),
    "models alike": (
        Trip,
        {"end": {"city": "Rome", "street": "A"}, "stops": []},
        Trip(end=Address(city="Rome", street="A"), stops=[]),
        None,
    ),
    "default in an optional model": (Point | None, {"x": 2, "y": None}, Point(2), {"x": 2, "y": 0}),
    "dataclass": (Point, {"x": 2}, Point(2), {"x": 2, "y": 0}),
    "recursive": (
        Part,
        {"name": "a", "parts": [{"name": "b", "parts": []}]},
        Part(name="a", parts=[Part(name="b")]),
        None,
    ),
    "items": (
        list[Item],
        [{"code": "A", "price": 1.1}, {"sku": "B", "price": 2, "count": 3, "sent": NOON.isoformat()}],
        [Item(code="A", price="1.1"), Item(code="B", price=2, count=3, sent=NOON)],
        None,
    ),
    "no items": (list[Item], [], [], []),
}
CASES = {name: (*case, case[-1]) for name, case in VALUES.items()} | CLASSES


def compiled_for(signature, **golds):
    """Compile on one gold answer. An enum also has examples of its other members, which are not tested."""
    others = [{"text": each.name, "out": each} for each in Priority if type(golds["out"]) is Priority]
    examples = examples_with(**golds) + [golds | other for other in others]
    return compiled(signature, examples, test=[{"text": "Test", **golds}])


@pytest.mark.parametrize("alone", [True, False], ids=["alone", "as a field"])
@pytest.mark.parametrize(("kind", "written", "value", "plain"), CASES.values(), ids=CASES)
def test_an_output_has_its_type_with_and_without_the_signature(served, kind, written, value, plain, alone):
    beside = {} if alone else {"who": "Bo"}
    signature = signature_with(out=kind, **dict.fromkeys(beside, str))
    Model(served, f"Answer: {json.dumps(written if alone else {'out': written, **beside})}")
    program = compiled_for(signature, out=value, **beside)
    assert accuracy(program) == 1
    plain = pydantic.TypeAdapter(kind).dump_python(value) if plain is None else plain
    loaded = manyways.load("program.json"), manyways.load("program.json", signature=signature)
    for each, expected in zip((program, *loaded), (value, plain, value), strict=True):
        answered = each(text="New")
        assert (answered.out, type(answered.out)) == (expected, type(expected))
        assert answered.confidence == 1


@pytest.mark.parametrize(("kind", "written"), [case[:2] for case in VALUES.values()], ids=VALUES)
def test_the_schema_of_a_reply_admits_the_right_one_and_no_other_form(kind, written):
    schema = answer_schema(task_from(signature_with(out=kind, who=str)), Question({"text": "New"}))
    jsonschema.validate({"out": written, "who": "Bo"}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"out": 2.5 if kind is not Decimal else [], "who": "Bo"}, schema)


@pytest.mark.parametrize(
    ("kind", "gold", "reply"),
    [
        (list[Literal[0, 1]], [1, 0, 0], "[0, 1, 0]"),
        (tuple[int, int], (1, 2), "[2, 1]"),
        (datetime, NOON, "2024-05-03T12:31:00"),
        (dict, {"a": 1}, '{"a": 2}'),
        (Priority, Priority.LOW, "HIGH"),
    ],
)
def test_another_value_is_graded_wrong(served, kind, gold, reply):
    Model(served, f"Answer: {reply}")
    program = compiled_for(signature_with(out=kind), out=gold)
    assert accuracy(program) == 0
    assert program(text="New").out not in (gold, None)


@pytest.mark.parametrize(
    ("kind", "reply", "restated", "value"),
    [
        (list[GENRES], "The answer is drama and war.", None, ["Drama", "War"]),
        (list[Literal[0, 1]], "The answer is [1, 0, 0].", None, [1, 0, 0]),
        (list[str], 'The answer is ["Acme, Inc."]', None, ["Acme, Inc."]),
        (datetime, "Answer: 3 May 2024, 12:30 PM", None, NOON),
        (datetime, "Answer: 03/05/2024 12:30", NOON.isoformat(), NOON),
        (str | None, "The answer is Rome.", None, "Rome"),
        (time, "The answer is 2:30 pm.", None, time(14, 30)),
        (Decimal, "Answer: $1,200.50", None, Decimal("1200.5")),
        (Priority, "The answer is low.", None, Priority.LOW),
        (tuple[int, int], "So:\n```json\n[\n  1,\n  2\n]\n```", None, (1, 2)),
    ],
)
def test_a_reply_in_prose_gives_the_value_that_was_graded(served, kind, reply, restated, value):
    Model(served, reply, restated and {"answer": restated})
    program = compiled_for(signature_with(out=kind), out=value)
    assert (accuracy(program), program(text="New").out) == (1, value)


def test_the_prompt_shows_the_names_of_an_enum(served):
    model = Model(served, "Answer: LOW")
    compiled_for(signature_with(out=Priority), out=Priority.LOW)
    assert "LOW = 1\nMEDIUM = 2\nHIGH = 3" in model.prompt


@pytest.mark.parametrize(
    ("field", "gold", "reply", "stated"),
    [
        ((int, dspy.OutputField(ge=0, le=10)), 5, "85", "at least 0, at most 10"),
        (Annotated[Decimal, Field(decimal_places=2)], "1.25", "1.2345", "at most 2 decimal places"),
        (Annotated[str, Field(pattern=r"^[A-Z]{3}$")], "EUR", "euro", "matching the pattern ^[A-Z]{3}$"),
        (Annotated[list[str], Field(max_length=1)], ["a"], '["a", "b"]', "at most 1 item"),
        (Annotated[date, Field(ge=date(2020, 1, 1))], "2024-05-03", "2019-05-03", "at least 2020-01-01"),
        (pydantic.AwareDatetime, "2024-05-03T12:30Z", "2024-05-03T12:30", "UTC offset"),
    ],
)
def test_limits_are_stated_and_a_value_outside_them_is_no_vote(served, field, gold, reply, stated):
    model = Model(served, f"The answer is {reply}.")
    program = compiled(signature_with(out=field), examples_with(out=gold))
    assert stated in model.prompt
    for each in (program, manyways.load("program.json")):
        answered = each(text="New")
        assert (answered.out, answered.confidence, answered.votes) == (None, 0, {"cot": None})


def test_a_rejected_field_casts_no_vote_and_the_others_do(served):
    replies = cycle([{"nights": 0, "rooms": 2}, {"nights": 0, "rooms": 2}, {"nights": 4, "rooms": 13}])
    served(
        lambda body: json.dumps(
            next(replies) if body["messages"][-1]["content"] == "New" else {"nights": 4, "rooms": 2}
        )
    )
    options = {"method": "self-consistency", "settings": {"samples": 3}}
    program = compiled(signature_with(out=Stay), examples_with(out=Stay(nights=4, rooms=2)), **options)
    assert program(text="New").out == Stay(nights=4, rooms=2)


def test_the_validators_of_the_users_class_count_while_it_is_at_hand(served):
    Model(served, {"start": 5, "end": 2})
    signature = signature_with(out=Span)
    program = compiled(signature, examples_with(out=Span(start=1, end=2)))
    assert accuracy(program) == 0
    for each in (program, manyways.load("program.json", signature=signature)):
        assert (each(text="New").out, each(text="New").confidence) == (None, 0)
    assert manyways.load("program.json")(text="New").out == {"start": 5, "end": 2}


def test_fields_of_several_replies_are_not_joined_into_a_value_that_the_class_rejects(served):
    replies = cycle([(5, 6), (5, 7), (1, 2), (0, 2), (-1, 2), (5, 8), (5, 9), (-2, 2), (3, 4)])

    def script(body):
        start, end = next(replies) if body["messages"][-1]["content"] == "New" else (1, 2)
        return json.dumps({"start": start, "end": end})

    served(script)
    options = {"method": "self-consistency", "settings": {"samples": 9}}
    answered = compiled(signature_with(out=Span), examples_with(out=Span(start=1, end=2)), **options)(
        text="New"
    )
    assert answered.out.start == 5 or answered.out.end == 2
    assert answered.confidence < 0.5


def test_the_prompt_has_the_labels_meanings_and_the_inputs_conventions(served):
    model = Model(served, {"kind": "bill", "total": 1250, "due": "2024-04-03"})
    Path("dev.csv").write_text("text;kind;total;due\nA;bill;1.250,00;03.04.2024\nB;quote;12,5;25.11.2023\n")
    signature = signature_with(kind=str, total=Decimal, due=date)
    program = compiled(signature, "dev.csv", labels={"kind": {"bill": "to be paid", "quote": "an offer"}})
    for said in ("bill: to be paid", "decimal comma", "day before the month"):
        assert said in model.prompt
    assert program(text="New").total == 1250


def test_a_value_outside_an_inferred_list_is_not_forced_into_it(served):
    model = Model(served, {"city": "Lima", "nights": 2})
    rows = [{"question": f"Trip {n}", "city": ["Rome", "Oslo"][n % 2], "nights": n} for n in range(60)]
    program = compiled(None, rows, answer_column=["city", "nights"], method="direct")
    assert program.task.fields[0].labels_inferred
    assert "any other is allowed" in model.prompt
    jsonschema.validate(model.reply, answer_schema(program.task, Question({"question": "New"})))
    assert program(question="New").city == "Lima"


def test_half_of_an_optional_model_is_no_confident_null(served):
    Model(served, {"name": "Bo", "address": {"city": "Rome", "street": None}})
    person = Person(name="Bo", address=Address(city="Rome", street="Via Appia"))
    answered = compiled(signature_with(out=Person), examples_with(out=person))(text="New")
    assert (answered.out, answered.field_confidence["out.address.street"]) == (None, 0)


def test_an_output_named_plan_is_an_answer(served):
    Model(served, {"customer": "Bo", "plan": "pro"})
    signature = signature_with(customer=str, plan=Literal["basic", "pro"])
    assert (
        compiled(dspy.Predict(signature), examples_with(customer="Bo", plan="pro"))(text="New").plan == "pro"
    )


@pytest.mark.parametrize(
    ("kind", "empty", "full"), [(list[str], [], ["Rome"]), (Literal["yes", "no", None], None, "no")]
)
def test_an_empty_gold_answer_among_others_is_an_answer(served, kind, empty, full):
    served(
        lambda body: f"Answer: {json.dumps(empty if 'Empty' in body['messages'][-1]['content'] else full)}"
    )
    examples = [{"text": f"Empty {n}", "out": empty} for n in range(3)] + examples_with(out=full)
    program = compiled(signature_with(out=kind), examples, test=[{"text": "Empty 9", "out": empty}])
    assert (accuracy(program), program(text="Empty").out, program(text="Full").out) == (1, empty, full)


def test_with_a_metric_an_output_needs_no_gold_answer(served):
    Model(served, {"mood": "glad", "confidence": 0.75})
    signature = signature_with(mood=Literal["glad", "sad"], confidence=float)
    examples = [dspy.Example(row).with_inputs("text") for row in examples_with(mood="glad")]
    with pytest.raises(manyways.InputError, match="no column 'confidence'"):
        compiled(signature, examples)
    program = compiled(signature, examples, metric=lambda gold, given: gold.mood == given.mood)
    assert (accuracy(program), program(text="New").confidence) == (1, 0.75)


@pytest.mark.parametrize(
    ("field", "gold", "message"),
    [
        ((int, dspy.OutputField(le=10)), 85, "less than or equal to 10"),
        (Span, {"start": 5, "end": 2}, "ends before it starts"),
        (datetime, "soon", "does not fit the type"),
        (datetime, "03/04/2024 10:00", "locale"),
    ],
)
def test_a_gold_answer_that_the_type_rejects_is_refused_before_any_call(served, field, gold, message):
    model = Model(served, "Answer: 1")
    with pytest.raises(manyways.InputError, match=message):
        compiled(signature_with(out=field), examples_with(out=gold))
    assert not model.requests


@pytest.mark.parametrize("kind", [bytes, dspy.Image, list[dspy.Image], Callable])
def test_an_output_that_json_cannot_hold_is_refused(kind):
    with pytest.raises(manyways.InputError, match="The output out is a"):
        task_from(signature_with(out=kind))


RECORD = {
    "total": Decimal("12.5"),
    "at": NOON,
    "extra": {"vat": 2},
    "size": (2, 3),
    "priority": Priority.HIGH,
    "items": [Item(code="A", price="1.1")],
}


@pytest.fixture
def mixed(served):
    kinds = {"extra": dict[str, Any], "size": tuple[int, int], "items": list[Item]}
    signature = signature_with(**{name: type(value) for name, value in RECORD.items()} | kinds)
    Model(served, to_jsonable_python(RECORD))
    return compiled(signature, pd.DataFrame(examples_with(**RECORD)))


def test_a_saved_program_writes_and_is_scored_on_typed_columns(mixed, cli):
    Path("new.csv").write_text("text\nNew\n")
    for name in ("done.csv", "done.jsonl", "done.parquet", "done.xlsx"):
        cli(f"run program.json new.csv --out {name}")
    row = json.loads(Path("done.jsonl").read_text())
    assert [row[name] for name in RECORD][:5] == [12.5, "2024-05-03T12:30:00", {"vat": 2}, [2, 3], 3]
    (row,) = csv.DictReader(Path("done.csv").read_text(encoding="utf-8-sig").splitlines())
    with Path("gold.csv").open("w") as file:
        csv.writer(file).writerows([["text", *RECORD], ["New", *map(row.get, RECORD)]])
    assert cli("eval program.json gold.csv --json").json["accuracy"] == 1
    assert cli("ask program.json New --json").json["at"] == "2024-05-03T12:30:00"


def test_a_logged_mlflow_model_has_a_column_for_each_output(mixed):
    from manyways.api.mlflow_pyfunc import ProgramModel

    model = ProgramModel()
    model.load_context(dspy.Example(model_config={}, artifacts={"program": "program.json"}))
    (row,) = model.predict(None, pd.DataFrame({"text": ["New"]})).to_dict("records")
    assert [row[f"answer.{name}"] for name in RECORD][:5] == [
        12.5,
        NOON.isoformat(),
        '{"vat": 2}',
        "[2, 3]",
        3,
    ]
    assert json.loads(row["answer.items"])[0]["sku"] == "A"


class Read(dspy.Module):
    def __init__(self, kind=Span):
        self.read = dspy.Predict(signature_with(out=kind))

    def forward(self, text):
        return self.read(text=text)


@pytest.mark.parametrize(
    ("kind", "gold", "written", "grade"),
    [
        (tuple[int, int], (1, 2), [2, 1], 0),
        (datetime, NOON.replace(tzinfo=UTC), "2024-05-03T14:30:00+02:00", 1),
        (list[Item], [Item(code="A", price="1.10")], [{"code": "A", "price": 1.1}], 1),
    ],
)
def test_a_module_is_graded_as_its_outputs_types_say(served, kind, gold, written, grade):
    served(
        lambda body: json.dumps({"out" if "`out`" in body["messages"][0]["content"] else "answer": written})
    )
    with dspy.context(adapter=dspy.JSONAdapter()):
        module = manyways.compile(examples_with(out=gold), signature=Read(kind), **QUICK)
    assert accuracy(module) == manyways.evaluate(module, examples_with(out=gold)).accuracy == grade


def test_a_module_keeps_its_types_when_it_is_saved_and_loaded(served):
    model = Model(served, {"out": {"start": 1, "end": 2}})
    examples = examples_with(out=Span(start=1, end=2))
    with dspy.context(adapter=dspy.JSONAdapter()):
        manyways.compile(examples, signature=Read(), **QUICK).save("module.json")
    loaded = Read()
    loaded.load("module.json")
    assert loaded(text="New").out == Span(start=1, end=2)
    model.reply = {"start": 5, "end": 2}
    assert loaded(text="Newer").confidence == 0
