"""An input reaches the model as the same text in a compile and in a call, and `forward` as it is."""

import dataclasses
import enum
import json
from datetime import date
from pathlib import Path

import dspy
import pytest
from pydantic import BaseModel, Field

import manyways
from support.typed import QUICK, Model, accuracy, compiled, examples_with, signature_with


class Ticket(BaseModel):
    id: str
    notes: str = Field(repr=False)


class Tier(enum.Enum):
    GOLD = "gold"


@dataclasses.dataclass
class Crate:
    packed: date
    tier: Tier


INPUTS = {
    "model": (Ticket, Ticket(id="k", notes="#10#"), '{"id": "k", "notes": "#10#"}'),
    "models": (list[Ticket], [Ticket(id="k", notes="n")], '[{"id": "k", "notes": "n"}]'),
    "history": (dspy.History, dspy.History(messages=[{"text": "Hi"}]), '{"messages": [{"text": "Hi"}]}'),
    "dataclass": (Crate, Crate(date(2024, 5, 3), Tier.GOLD), '{"packed": "2024-05-03", "tier": "gold"}'),
    "enum": (Tier, Tier.GOLD, "gold"),
    "bool": (bool, False, "false"),
    "padded text": (str, " a\r\nb ", "a\nb"),
    "set": (set[str], {"b", "a"}, '["a", "b"]'),
}


@pytest.mark.parametrize(("kind", "value", "text"), INPUTS.values(), ids=INPUTS)
def test_a_compile_and_a_call_send_the_same_text(served, kind, value, text):
    model = Model(served, "Answer: 3")
    signature = signature_with({"text": str, "given": kind}, total=int)
    program = compiled(signature, examples_with(given=value, total=3))
    assert model.asked.endswith(f"Given:\n{text}")
    for n, each in enumerate((program, manyways.load("program.json"))):
        assert each(text=f"New {n}", given=value).total == 3
        assert model.asked == f"Text:\nNew {n}\n\nGiven:\n{text}"


def test_passages_are_sent_alike_in_a_compile_and_in_a_call(served):
    model = Model(served, "Answer: 3")
    rows = [{"context": ["One.", "Two."], "question": f"Note {n}?", "total": 3} for n in range(4)]
    program = compiled("context: list[str], question -> total: int", rows)
    sent = model.asked.partition("Question")[0]
    program(context=["One.", "Two."], question="New?")
    assert model.asked == f"{sent}Question:\nNew?"


def test_a_modules_forward_gets_the_users_own_objects(served):
    class Triage(dspy.Module):
        def __init__(self):
            self.count = dspy.Predict(signature_with({"ticket": Ticket}, total=int))

        def forward(self, ticket):
            ticket.notes += "!"
            return self.count(ticket=ticket)

    model = Model(served, {"total": 3, "answer": 3})
    examples = [
        dspy.Example(ticket=Ticket(id=str(n), notes="n"), total=3).with_inputs("ticket") for n in range(4)
    ]
    with dspy.context(adapter=dspy.JSONAdapter()):
        module = manyways.compile(examples, signature=Triage(), **QUICK)
    assert (accuracy(module), json.loads(model.asked)["notes"], examples[0].ticket.notes) == (1, "n!", "n")
    assert module(ticket=Ticket(id="k", notes="m")).total == 3
    assert model.asked == '{"id": "k", "notes": "m!"}'


class CountNotes(dspy.Module):
    def forward(self, ticket):
        return dspy.Prediction(total=len(ticket.notes))


@pytest.mark.parametrize("declared", [True, False])
def test_a_way_of_the_users_gets_their_own_objects(served, declared):
    Model(served, "Answer: 0")
    rows = [
        dspy.Example(ticket=Ticket(id=str(n), notes="n" * n), total=n).with_inputs("ticket")
        for n in range(1, 25)
    ]
    signature = signature_with({"ticket": Ticket}, total=int) if declared else None
    program = compiled(signature, rows, ways={"count": CountNotes()}, method="auto")
    assert int(program(ticket=Ticket(id="k", notes="four")).total) == 4
    if declared:
        assert program(ticket='{"id": "k", "notes": "ab"}').total == 2


def test_a_default_is_sent_where_an_input_is_left_out(served, cli):
    model = Model(served, "Answer: 3")
    signature = signature_with({"text": str, "unit": (str, dspy.InputField(default="pears"))}, total=int)
    program = compiled(dspy.Predict(signature), examples_with(total=3))
    assert model.asked.endswith("Unit:\npears")
    for each in (program, manyways.load("program.json")):
        each(text=f"New {id(each)}")
        assert model.asked.endswith("Unit:\npears")
    program(text="New", unit="figs")
    assert model.asked.endswith("Unit:\nfigs")
    for rows, unit in (("text\nA\n", "pears"), ("text,unit\nB,nuts\n", "nuts"), ("text,unit\nC,\n", "pears")):
        Path("new.csv").write_text(rows)
        cli("run program.json new.csv --out done.csv")
        assert model.asked.endswith(f"Unit:\n{unit}")


def test_an_optional_input_may_be_none(served):
    model = Model(served, "Answer: 3")
    examples = [row | {"unit": "figs" if n % 2 else None} for n, row in enumerate(examples_with(total=3))]
    program = compiled(signature_with({"text": str, "unit": str | None}, total=int), examples)
    assert program(text="New", unit=None).total == manyways.load("program.json")(text="New").total == 3
    assert model.asked == "Text:\nNew"
    with pytest.raises(manyways.InputError, match="text is missing"):
        program(unit="figs")


@pytest.mark.parametrize(
    "metric",
    [
        lambda gold, given, trace: trace is None and gold.total == given.total,
        lambda gold, given, *, trace: gold.total == given.total,
        lambda gold, given, trace, pred_name, pred_trace: gold.total == given.total,
    ],
)
def test_a_metric_may_require_dspys_trace(served, metric):
    Model(served, "Answer: 3")
    program = compiled(signature_with(total=int), examples_with(total=3), metric=metric)
    assert accuracy(program) == 1
    assert manyways.evaluate(program, examples_with(total=3), metric=metric).accuracy == 1


@pytest.mark.parametrize("metric", [lambda given: 1, lambda gold, given, trace, judge: 1])
def test_a_metric_that_cannot_be_called_is_refused_before_any_call(served, metric):
    model = Model(served, "Answer: 3")
    with pytest.raises(manyways.InputError, match=r"metric\(example, prediction\)"):
        compiled(signature_with(total=int), examples_with(total=3), metric=metric)
    assert not model.requests
