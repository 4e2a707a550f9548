"""Classification, extraction and graded metrics, from Python."""

import datetime
import enum
import json
import re
from pathlib import Path

import dspy
import pytest
from pydantic import BaseModel

import manyways
from support.world import World, sums

PLAIN = {"formats": 0, "chains": 0, "samples": 2, "judge": False}
QUIET = {"model": "mock", "track": False, "progress": False, "trials": 6, "settings": PLAIN}
QUEUES = ("billing", "billing dispute", "shipping", "returns")


class Currency(enum.Enum):
    EUR = "EUR"
    USD = "USD"


class Invoice(BaseModel):
    total: float
    currency: Currency
    due: datetime.date | None


class ReadInvoice(dspy.Signature):
    """Read the invoice."""

    text: str = dspy.InputField()
    invoice: Invoice = dspy.OutputField()
    vendor: str = dspy.OutputField()


def read_invoice(body):
    total = re.search(r"owe (\d+)", body["messages"][-1]["content"])[1]
    return json.dumps({"invoice": {"total": total, "currency": "eur", "due": "3 May 2031"}, "vendor": "Acme"})


def invoices(vendor):
    due = datetime.date(2031, 5, 3)
    return [
        dspy.Example(
            text=f"You owe {n}.", invoice=Invoice(total=n, currency=Currency.EUR, due=due), vendor=vendor
        ).with_inputs("text")
        for n in range(12)
    ]


def test_several_outputs_come_back_in_the_users_own_types(served):
    served(read_invoice)
    program = manyways.compile(invoices("Other"), signature=ReadInvoice, out="p.json", **QUIET)
    assert program.evidence.methods[0].accuracy.value == 0.75
    expected = Invoice(total=99, currency=Currency.EUR, due=datetime.date(2031, 5, 3))
    prediction = program(text="You owe 99.")
    assert (prediction.invoice, prediction.vendor) == (expected, "Acme")
    assert prediction.field_confidence["vendor"] < prediction.field_confidence["invoice.total"]
    assert manyways.load("p.json", signature=ReadInvoice)(text="You owe 99.").invoice == expected
    assert manyways.load("p.json")(text="You owe 99.").invoice["total"] == 99


def test_a_metric_sees_those_types(served):
    served(read_invoice)
    optimizer = manyways.Optimizer(lambda e, p: p.invoice == e.invoice, **QUIET)
    program = optimizer.compile(dspy.Predict(ReadInvoice), trainset=invoices("Other"))
    assert program.evidence.methods[0].accuracy.value == 1


def test_a_graded_metric_stays_graded(served):
    served(World(usual=1.0))
    evidence = manyways.compile(sums(12), metric=lambda e, p: 0.84, **QUIET).evidence
    assert evidence.methods[0].accuracy.value == pytest.approx(0.84)
    assert "right" not in evidence.verdict


def test_a_file_of_tickets_is_classified_by_its_labels(served):
    server = served(
        lambda body: f"Queue: {QUEUES[int(body['messages'][-1]['content'].split()[-1]) % 4].title()}"
    )
    rows = "".join(f"My ticket is number {n},{QUEUES[n % 4]}\n" for n in range(60))
    Path("tickets.csv").write_text(f"what,where\n{rows}")
    program = manyways.compile(
        "tickets.csv", question_column="what", answer_column="where", metric="macro-f1", **QUIET
    )
    assert (program.evidence.metric, program.evidence.methods[0].accuracy.value) == ("macro-f1", 1)
    assert program("My ticket is number 101").answer == "billing dispute"
    assert all(queue in server.requests[-1]["messages"][0]["content"] for queue in QUEUES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer_column": "absent"}, "absent"),
        ({"metric": "macro-f1"}, "answer_type="),
        ({"max_cost": 1}, "max_cost="),
        ({"signature": "question -> answer: Literal['a', 'b']"}, "not one of the task's labels"),
        ({"signature": "question: dspy.Image -> answer"}, "only text"),
    ],
)
def test_errors_name_keywords_and_cost_nothing(served, options, message):
    server = served()
    with pytest.raises(manyways.InputError, match=message) as raised:
        manyways.compile(sums(8), **QUIET | options)
    assert "--" not in str(raised.value)
    assert not server.requests


def test_a_metric_sees_the_declared_types_in_an_evaluation_and_in_a_refit(served):
    served(read_invoice)
    program = manyways.compile(invoices("Acme"), signature=ReadInvoice, **QUIET)

    def same_currency(example, prediction):
        return prediction.invoice.currency is example.invoice.currency

    assert manyways.evaluate(program, invoices("Acme"), metric=same_currency, progress=False).score == 1
    refitted = manyways.compile(invoices("Acme"), start_from=program, metric=same_currency, **QUIET)
    assert refitted.evidence.methods[0].accuracy.value == 1


def test_an_evaluation_without_the_graded_metric_of_the_compile_gives_a_notice(served, caplog):
    served(World(usual=1.0))
    program = manyways.compile(sums(8), metric=lambda example, prediction: 0.5, **QUIET)
    manyways.evaluate(program, sums(2, 50), progress=False)
    assert "graded metric, which is not saved" in caplog.text


@pytest.mark.parametrize("kind", ["label", "record"])
def test_bare_questions_cannot_give_labels_or_fields(served, kind):
    server = served()
    with pytest.raises(manyways.InputError, match="no answers to take the"):
        manyways.compile(["Is it late?"], answer_type=kind, method="cot", model="mock", track=False)
    assert not server.requests


def test_a_compile_on_bare_questions_keeps_the_formats_that_it_did_not_select(served):
    served()
    options = QUIET | {"method": "format-adapter", "trials": None, "settings": {"formats": 20}}
    spec = manyways.compile([row["question"] for row in sums(3)], **options).spec
    assert len(spec.ways) == 20
    assert spec.params["format_set_size"] == len(spec.policy.ways) < 20


def test_several_question_columns_are_refused_with_the_option_that_takes_them():
    with pytest.raises(manyways.InputError, match="context_column"):
        manyways.compile([{"a": "x", "b": "y", "answer": "1"}], question_column=["a", "b"], track=False)
