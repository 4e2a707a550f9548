"""Compiling and evaluating a user's own module."""

import json
import re
import subprocess
import sys
from pathlib import Path

import dspy
import pytest

import manyways
from support.server import Scripted
from support.world import World, sums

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
    student.respond.predict.demos += [dspy.Example(order="the whole module's demo", answer="987654")]
    compiled = manyways.Optimizer(exact, **QUIET).compile(student, trainset=ORDERS)
    assert "987654" not in prompts(server)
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


def test_an_output_that_cannot_be_voted_on_is_refused_after_one_example(server):
    class Loose(Rag):
        def __init__(self):
            super().__init__()
            self.respond = dspy.Predict("passages: list[str], query -> answer: bytes")

    with pytest.raises(manyways.InputError, match="respond cannot be compiled"):
        manyways.Optimizer(exact, predictor="respond", **QUIET).compile(Loose(), trainset=ORDERS)
    assert "order 1" not in prompts(server)


def test_a_module_that_reads_dspys_trace_runs(server):
    best = dspy.BestOfN(Rag(), N=2, reward_fn=lambda inputs, prediction: 1.0, threshold=1.0)
    compiled = manyways.Optimizer(exact, **QUIET).compile(best, trainset=ORDERS[:8])
    assert compiled.module(order="order 9").answer == "116"


def test_a_predictor_that_was_compiled_before_runs_its_program(served):
    def script(body):
        user = body["messages"][-1]["content"]
        if "<passages>" in user or "<order>" in user:
            return Plain(None)(body)
        return World(usual=1.0)(body) if "plus" in user else f"Answer: {user.split()[-1]}"

    server = served(script)
    options = QUIET | {"settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False}}
    once = manyways.Optimizer(exact, predictor="rewrite", **options).compile(Rag(), trainset=ORDERS[:8])
    server.requests.clear()
    twice = manyways.Optimizer(exact, **options).compile(once, trainset=ORDERS[8:16])
    assert twice(order="order 30").answer == "137"
    assert "<order>" not in prompts(server)


class Moods(dspy.Module):
    def __init__(self):
        self.judge = dspy.Predict("text -> mood: Literal['happy', 'sad']")

    def forward(self, text):
        return self.judge(text=text)


def test_macro_f1_is_asked_for_by_name_and_kept_for_the_evaluation(served):
    served(lambda body: "<mood>happy</mood>")
    rows = [{"text": f"Day {n}", "mood": "sad" if n % 2 else "happy"} for n in range(16)]
    options = QUIET | {"settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False}}
    compiled = manyways.Optimizer("macro-f1", **options).compile(Moods(), trainset=rows)
    assert compiled.evidence.metric == "macro-f1"
    result = manyways.evaluate(compiled, rows, progress=False)
    assert (result.score, result.accuracy) == (pytest.approx(1 / 3), 0.5)
    assert result.confusions == [{"expected": "sad", "given": "happy", "questions": 8}]


def test_an_evaluation_grades_the_final_output_and_counts_every_call(server):
    in_cents = [each.copy(answer=f"{each.answer}00").with_inputs("order") for each in ORDERS]
    compiled = manyways.Optimizer(**QUIET).compile(Cents(), trainset=in_cents)
    Path("test.csv").write_text("order,answer,shop\norder 50,15700,north\norder 51,1,south\n")
    server.requests.clear()
    result = manyways.evaluate(compiled, "test.csv", by="shop", out="graded.csv", progress=False)
    assert {shop: each["score"] for shop, each in result.by.items()} == {"north": 1, "south": 0}
    assert result.spent["calls"] == len(server.requests) == 2 * result.calls_per_question >= 4
    assert result.table.tokens.sum() == result.spent["tokens"]
    assert list(result.table.predicted_answer) == ["15700", "15800"]
    assert Path("graded.csv").read_text().rstrip().endswith("no way was right")

    paired = manyways.evaluate(compiled, "test.csv", against=Rag(), model="mock", progress=False)
    assert (paired.gain["wins"], paired.gain["losses"]) == (1, 0)
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(compiled, [{"order": "order 60", "answer": "1"}], max_calls=1, progress=False)


def test_a_module_that_holds_a_program_is_evaluated_within_the_cap(server):
    class Doubled(dspy.Module):
        def __init__(self, program):
            self.add = program

        def forward(self, question):
            return 2 * int(self.add(question).answer)

    server.script = World(usual=1.0)
    module = Doubled(manyways.compile(sums(4), method="cot", **QUIET | {"settings": {}}))
    rows = [{"question": f"{n} plus 2?", "twice": 2 * n + 4} for n in range(3)]
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(module, rows, max_calls=1, progress=False)
    result = manyways.evaluate(module, rows, progress=False)
    assert (result.score, result.calls_per_question) == (1, 1)


def test_in_an_evaluation_a_refused_call_and_a_crash_are_misses(served, caplog):
    def script(body):
        if "order 2" in body["messages"][-1]["content"]:
            return Scripted("", finish_reason="content_filter")
        return Plain(None)(body)

    class Fragile(Rag):
        def forward(self, order):
            return order.missing if order == "order 1" else super().forward(order)

    served(script)
    result = manyways.evaluate(Fragile(), ORDERS[:5], model="mock", progress=False)
    assert (result.score, result.failed) == (0.6, 1)
    assert "failed on 1 example" in caplog.text
    with pytest.raises(manyways.ManywaysError, match=r"failed on most examples\. AttributeError"):
        manyways.evaluate(Fragile(), ORDERS[1:2], model="mock", progress=False)
