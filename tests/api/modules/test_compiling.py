"""Compiling a user's own module."""

import json
import re
import subprocess
import sys
from pathlib import Path

import dspy
import pytest

import manyways
from support.world import World

SMALL = {"formats": 3, "max_depth": 0, "samples": 1, "judge": False}
QUIET = {"model": "mock", "track": False, "progress": False, "trials": 6, "settings": SMALL}
ORDERS = [dspy.Example(order=f"order {n}", answer=str(107 + n)).with_inputs("order") for n in range(24)]


def retrieve(query):
    return [f"The bill is {100 + int(re.search(r'[0-9]+', query)[0])} plus 7."]


class Rag(dspy.Module):
    def __init__(self):
        self.respond = dspy.ChainOfThought("passages: list[str], query -> answer")
        self.rewrite = dspy.Predict("order -> query")

    def forward(self, order):
        query = self.rewrite(order=order).query
        return self.respond(passages=retrieve(query), query=query)


class Cents(Rag):
    def forward(self, order):
        return dspy.Prediction(answer=f"{super().forward(order).answer}00")


class Plain:
    """Answers DSPy's own prompts in their tags, and ours as `World` does."""

    def __init__(self, world):
        self.world = world

    def __call__(self, body):
        user = body["messages"][-1]["content"]
        if "<order>" in user:
            return f"<query>bill of {re.search(r'order [0-9]+', user)[0]}</query>"
        if "<passages>" in user:
            return f"<plan>Add.</plan><answer>{int(re.search(r'([0-9]+) plus 7', user)[1]) + 7}</answer>"
        return self.world(body)


def exact(example, prediction):
    return prediction.answer == example.answer


@pytest.fixture
def server(served):
    return served(Plain(World({"Ledger": 1.0}, usual=0.1)))


def prompts(server):
    return json.dumps([body["messages"] for body in server.requests])


def test_the_last_predictor_is_compiled_on_what_it_really_gets(server):
    student = Rag()
    student.respond.predict.demos = [dspy.Example(passages=["1 plus 2"], query="a planted demo", answer="3")]
    compiled = manyways.Optimizer(exact, **QUIET).compile(student, trainset=ORDERS)
    assert type(compiled) is Rag
    assert type(student.respond.predict) is dspy.Predict
    assert compiled.evidence.methods[0].accuracy.value == 1

    server.requests.clear()
    prediction = compiled(order="order 500")
    assert (prediction.answer, prediction.votes["Ledger"]) == ("607", "607")
    assert len(server.requests) == 1 + len(prediction.votes)
    assert "The bill is 600 plus 7." in prompts(server)
    assert "a planted demo" in prompts(server)


def test_it_is_judged_by_the_modules_final_output(server):
    in_cents = [each.copy(answer=f"{each.answer}00").with_inputs("order") for each in ORDERS]
    compiled = manyways.Optimizer(**QUIET).compile(Cents(), trainset=in_cents)
    assert compiled.evidence.methods[0].accuracy.value == 1
    assert compiled(order="order 1").answer == "10800"


def test_the_other_predictors_calls_count_against_the_cap(server):
    with pytest.raises(manyways.CapReached):
        manyways.Optimizer(exact, max_calls=5, **QUIET).compile(Rag(), trainset=ORDERS)
    assert len(server.requests) == 5


def test_a_named_predictor_is_judged_through_those_after_it(served):
    def script(body):
        system, user = body["messages"][0]["content"], body["messages"][-1]["content"]
        if "<passages>" in user or "<order>" in user:
            return Plain(None)(body)
        return f"Answer: bill of order {re.search(r'[0-9]+', user)[0] if 'Do not explain' in system else 999}"

    served(script)
    options = QUIET | {"settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False}}
    compiled = manyways.Optimizer(exact, predictor="rewrite", **options).compile(Rag(), trainset=ORDERS)
    assert compiled.rewrite.program.spec.policy.ways[0] == "direct"
    assert compiled(order="order 30").answer == "137"


def test_dspys_save_and_load_restore_it_into_a_new_module(server):
    manyways.Optimizer(exact, **QUIET).compile(Rag(), trainset=ORDERS).save("rag.json")
    assert "scripted-key" not in Path("rag.json").read_text()
    fresh = Rag()
    fresh.load("rag.json")
    assert fresh(order="order 700").votes["Ledger"] == "807"

    script = """if True:
        import dspy
        module = dspy.Module()
        module.respond = dspy.ChainOfThought("passages: list[str], query -> answer")
        module.rewrite = dspy.Predict("order -> query")
        try:
            module.load("rag.json")
        except ValueError:
            print("refused")
        import manyways
        module.load("rag.json")
        print(module.respond(passages=["1 plus 1"], query="q").votes["Ledger"])
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["refused", "2"]

    # In the other order, DSPy is not imported until the user asks for it.
    script = "import sys, manyways\nassert 'dspy' not in sys.modules\n" + script
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["2"]


def test_a_later_change_of_its_prompt_is_not_ignored(server):
    compiled = manyways.Optimizer(exact, **QUIET).compile(Rag(), trainset=ORDERS[:8])
    compiled.respond.predict.signature = compiled.respond.predict.signature.with_instructions("Guess.")
    with pytest.raises(manyways.InputError, match="changed after it was compiled"):
        compiled(order="order 1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictor": "reply"}, "must be one of respond.predict, rewrite"),
        ({"settings": {"refine_dept": 1}}, "Did you mean"),
        ({"reference": "mock"}, "takes no reference"),
    ],
)
def test_a_mistake_costs_no_call(server, options, message):
    with pytest.raises(manyways.InputError, match=message):
        manyways.Optimizer(exact, **QUIET | options).compile(Rag(), trainset=ORDERS)
    assert not server.requests


def test_a_forward_that_fails_is_reported_with_its_cause(server):
    class Broken(Rag):
        def forward(self, order):
            raise KeyError("no index")

    with pytest.raises(manyways.ManywaysError, match="KeyError: 'no index'"):
        manyways.Optimizer(exact, **QUIET).compile(Broken(), trainset=ORDERS)
