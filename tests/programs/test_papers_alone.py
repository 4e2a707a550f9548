"""Each paper's method as an ordinary DSPy module, with no compile around it."""

import asyncio
import datetime
import enum
from collections import Counter

import dspy
import pydantic
import pytest

import manyways
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.format_adapter import FormatAdapter
from support.world import World, kind_of, sums

BOTH = pytest.mark.parametrize("method", [FormatAdapter, AutoEvolve])


def calls(server):
    kinds = Counter(map(kind_of, server.requests))
    server.requests.clear()
    return kinds


def test_format_adapter_takes_the_papers_steps_and_writes_its_formats_once(served):
    server = served(World({"Ledger": 1.0}, usual=0.0))
    adapter = FormatAdapter("Add the numbers.", "mock", answer_type="number")
    prediction = adapter(question="What is 2000 plus 3?")
    assert (prediction.answer, prediction.confidence, len(prediction.votes)) == ("2003", None, 15)
    assert calls(server) == {"formats": 1, "rewrite": 15, "answer": 15, "score": 15}
    assert adapter("What is 2000 plus 4?").answer == "2004"
    assert calls(server) == {"answer": 15, "score": 15}


def test_auto_evolve_takes_the_papers_steps_and_then_costs_one_call(served):
    server = served(World(usual=1.0))
    evolve = AutoEvolve("Add the numbers.", "mock", answer_type="number")
    assert evolve(question="What is 2 plus 3?").answer == "5"
    assert calls(server) == {"modules": 1, "implement": 1, "refine": 4, "answer": 1}
    assert asyncio.run(evolve.acall("What is 2 plus 4?")).answer == "6"
    assert calls(server) == {"answer": 1}


@BOTH
def test_it_takes_a_signature_and_the_current_lm_in_dspys_evaluate(served, method):
    server = served(World(usual=1.0))
    lm = dspy.LM("openai/scripted", api_base=server.url, api_key="k", model_type="chat", cache=False)
    devset = [dspy.Example(pair=f"{n} plus 5", total=n + 5).with_inputs("pair") for n in range(4)]
    module = method("pair -> total: int", formats=2, max_depth=1)
    with dspy.context(lm=lm):
        result = dspy.Evaluate(devset=devset, metric=lambda e, p: p.total == e.total, num_threads=4)(module)
    assert result.score == 100
    assert module.options.prompts == "paper"
    assert calls(server)["formats" if method is FormatAdapter else "modules"] == 1


@BOTH
def test_set_lm_reaches_the_ways_that_are_made_later(served, method):
    server = served(World(usual=1.0))
    module = method("Add.", answer_type="number", formats=2, max_depth=0)
    module.set_lm(
        dspy.LM("openai/scripted", api_base=server.url, api_key="k", model_type="chat", cache=False)
    )
    assert module("What is 2 plus 3?").answer == "5"
    assert calls(server)["answer"]


def test_equal_scores_leave_the_answer_to_the_majority(served):
    world = World({"French": 0.0}, usual=1.0)
    served(lambda body: "Rating: 9" if kind_of(body) == "score" else world(body))
    assert FormatAdapter("Add.", "mock", answer_type="number", formats=4)("What is 2 plus 3?").answer == "5"


@BOTH
def test_it_compiles_from_bare_questions_into_a_file_that_claims_nothing(served, method):
    server = served(World(usual=1.0))
    rows = [row | {"answer": "8675309"} for row in sums(3)]
    method("Add.", "mock", answer_type="number", formats=2).compile([*rows, "What is 1 plus 1?"]).save(
        "p.json"
    )
    assert "8675309" not in str(server.requests)
    program = manyways.load("p.json")
    prediction = program("What is 2 plus 3?")
    assert (prediction.answer, prediction.confidence, program.evidence) == ("5", None, None)


@BOTH
def test_outputs_come_back_in_the_signatures_own_types(served, method):
    class Currency(enum.Enum):
        EURO = "EUR"
        YEN = "JPY"

    class Invoice(pydantic.BaseModel):
        total: float
        due: datetime.date | None

    class Read(dspy.Signature):
        """Read the invoice."""

        text: str = dspy.InputField()
        invoice: Invoice = dspy.OutputField()
        currency: Currency = dspy.OutputField()

    reply = '{"invoice.total": 12.5, "invoice.due": "2024-03-01", "currency": "jpy"}'
    served(lambda body: {"answer": reply, "score": "Rating: 9"}.get(kind_of(body)) or World()(body))
    prediction = method(Read, "mock", formats=2)(text="12.50 yen by March")
    assert prediction.invoice == Invoice(total=12.5, due=datetime.date(2024, 3, 1))
    assert prediction.currency is Currency.YEN


@pytest.mark.parametrize(
    ("task", "settings", "cause"),
    [
        ("", {}, "A task is a sentence"),
        ("Add.", {"format": 3}, "Did you mean formats"),
        ("Add.", {"answer_type": "label"}, "Literal"),
        ("photo: dspy.Image -> caption", {}, "only text"),
        ("text -> parts: bytes", {}, "The output parts"),
    ],
)
def test_a_task_that_cannot_be_honoured_is_refused_before_any_call(served, task, settings, cause):
    served()
    with pytest.raises(manyways.InputError, match=cause):
        FormatAdapter(task, "mock", **settings)
