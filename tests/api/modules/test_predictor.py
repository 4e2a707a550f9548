"""A compiled predictor in a user's module: its outputs, its guard against changes, and its saved state."""

import datetime
import json
import re
from concurrent.futures import ThreadPoolExecutor

import dspy
import pytest

import manyways

QUIET = {"model": "mock", "track": False, "progress": False}
COT = QUIET | {"method": "cot"}
SEARCH = QUIET | {"trials": 4, "settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False}}
ROWS = [{"text": f"order {n}", "seats": n} for n in range(12)]


class Orders(dspy.Module):
    def __init__(self, outputs="seats: int", **options):
        self.read, self.options = dspy.Predict(f"text -> {outputs}"), options

    def forward(self, text):
        return self.read(text=text, **self.options)


def answering(**others):
    """Return a script that gives an order's number as `seats`, in DSPy's tags or as our ways ask."""

    def script(body):
        user = body["messages"][-1]["content"]
        outputs = others | {"seats": re.findall(r"order (\d+)", user)[-1]}
        if "<text>" in user:
            return "".join(f"<{name}>{value}</{name}>" for name, value in outputs.items())
        return f"Counting.\nAnswer: {json.dumps(outputs) if others else outputs['seats']}"

    return script


def reloaded(module, fresh):
    module.save("module.json")
    fresh.load("module.json")
    return fresh


def test_a_swapped_demo_is_refused_also_after_save_and_load(served):
    server, module = served(answering()), Orders()
    when = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC)
    module.read.demos = [dspy.Example(text=when, seats=3, source="web")]
    compiled = manyways.compile(ROWS, signature=module, **COT)
    restored = reloaded(compiled, Orders())
    assert restored(text="order 20").seats == compiled(text="order 20").seats == 20
    assert restored.read.demos[0]["source"] == "web"

    server.requests.clear()
    for each in (compiled, restored):
        each.read.demos = [dspy.Example(text="order 4", seats=4)]
    for each in (compiled, restored, reloaded(compiled, Orders())):
        with pytest.raises(manyways.InputError, match="demos changed after it was compiled"):
            each(text="order 21")
    assert not server.requests


@pytest.mark.parametrize("option", ["demos", "signature"])
def test_a_calls_own_demos_or_signature_are_refused(served, option):
    server = served(answering())
    given = {option: [ROWS[0]] if option == "demos" else "text -> seats"}
    with pytest.raises(manyways.InputError, match=f"passes `{option}=`"):
        manyways.compile(ROWS, signature=Orders(**given), **COT)
    assert len(server.requests) == 1

    compiled = manyways.compile(ROWS, signature=Orders(), **COT)
    server.requests.clear()
    with pytest.raises(manyways.InputError, match=f"passes `{option}=`"):
        compiled.read(text="order 20", **given)
    with pytest.raises(manyways.InputError, match=f"got {option}"):
        compiled.read.program(text="order 20", **given)
    assert not server.requests


def test_a_calls_own_config_gets_a_notice(served, caplog):
    served(answering())
    manyways.compile(ROWS, signature=Orders(), **COT).read(text="order 20", config={"top_p": 0.5})
    assert "does not send top_p" in caplog.text


@pytest.mark.parametrize("name", ["plan", "rationale", "confidence", "usage", "answer"])
def test_an_output_keeps_its_name_whatever_it_is(served, name):
    served(answering(**{name: "pro"}))
    outputs = f"{name}: Literal['free', 'pro'], seats: int"
    rows = [row | {name: "pro"} for row in ROWS]
    compiled = manyways.compile(rows, signature=Orders(outputs), **SEARCH)
    assert compiled.evidence.methods[0].accuracy.value == 1
    assert manyways.evaluate(compiled, rows, progress=False).score == 1
    prediction = reloaded(compiled, Orders(outputs))(text="order 20")
    assert (prediction[name], prediction.seats) == ("pro", 20)
    assert 0 < prediction["manyways_confidence" if name == "confidence" else "confidence"] <= 1
    assert prediction["manyways_usage" if name == "usage" else "usage"]["calls"] >= 1


def test_a_rationale_with_no_labels_must_be_declared_as_reasoning(served):
    server = served(answering(rationale="Counting."))
    advice = r"declare it as `rationale: dspy\.Reasoning`"
    for student in (dspy.Predict("text -> rationale, seats: int"), Orders("rationale, seats: int")):
        with pytest.raises(manyways.InputError, match=advice):
            manyways.compile(ROWS, signature=student, **COT)
    assert len(server.requests) == 1

    server.script = lambda body: answering(**{"rationale": "So."} if "<text>" in str(body) else {})(body)
    signature = dspy.Signature("text -> seats: int").prepend("rationale", dspy.OutputField(), dspy.Reasoning)
    module = Orders()
    module.read = dspy.Predict(signature)
    prediction = manyways.compile(ROWS, signature=module, **COT)(text="order 20")
    assert (prediction.rationale, prediction.seats) == ("Counting.\nAnswer: 20", 20)


def test_with_no_labels_at_all_a_rationale_gets_a_notice(served, caplog):
    served(answering(rationale="Counting."))
    manyways.compile([{"text": "order 1"}], signature="text -> rationale, seats: int", **COT)
    assert "`rationale: dspy.Reasoning`" in caplog.text


def test_a_module_needs_labels_for_only_some_of_its_predictors_outputs(served):
    served(answering(summary="An order."))
    compiled = manyways.compile(ROWS, signature=Orders("summary, seats: int"), **SEARCH)
    assert compiled.evidence.methods[0].accuracy.value == 1
    assert compiled(text="order 20").summary == "An order."


def test_the_outputs_have_completions_during_the_compile_and_after_it(served):
    class Voting(Orders):
        def forward(self, text):
            return dspy.Prediction(seats=super().forward(text).completions.seats[0])

    served(answering())
    compiled = manyways.compile(ROWS, signature=Voting(), **SEARCH)
    assert (compiled.evidence.methods[0].accuracy.value, compiled(text="order 20").seats) == (1, 20)


def test_a_predictor_may_run_in_a_thread_pool(served):
    class Pooled(Orders):
        def forward(self, text):
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(self.read, text=text).result()

    served(answering())
    compiled = manyways.compile(ROWS, signature=Pooled(), **SEARCH)
    result = manyways.evaluate(compiled, ROWS, progress=False)
    assert (compiled.evidence.methods[0].accuracy.value, result.score) == (1, 1)


def test_an_lm_that_forward_chooses_is_used_in_an_evaluation(served):
    server = served(answering())
    lm = dspy.LM("openai/gpt-4o-mini", api_base=server.url, api_key="none", model_type="chat")

    class Choosing(Orders):
        def forward(self, text):
            with dspy.context(lm=lm):
                return super().forward(text)

    with dspy.context(lm=lm.copy(model="openai/gpt-4o")):
        result = manyways.evaluate(Choosing(), ROWS[:2], progress=False)
    assert (result.score, result.spent["calls"]) == (1, 2)
    assert {body["model"] for body in server.requests} == {"gpt-4o-mini"}


class LastWord(dspy.Module):
    def forward(self, text):
        return int(text.split()[-1])


class LastWordWay(manyways.Way):
    def forward(self, text):
        return int(text.split()[-1])


def wrong(body):
    return "<seats>0</seats>" if "<text>" in str(body) else "Answer: 99"


def test_a_way_of_the_users_own_kind_is_saved_and_loaded_with_the_module(served):
    served(wrong)
    compiled = manyways.compile(ROWS, signature=Orders(), ways={"rule": LastWordWay()}, **SEARCH)
    assert reloaded(compiled, Orders())(text="order 20").votes == {"rule": "20"}


def test_a_plain_module_among_the_ways_loads_only_where_its_code_is(served, caplog):
    server = served(wrong)
    compiled = manyways.compile(ROWS, signature=Orders(), ways={"rule": LastWord()}, **SEARCH)
    assert "a new instance cannot `load` it" in caplog.text
    server.requests.clear()
    assert reloaded(compiled, compiled.deepcopy())(text="order 20").seats == 20
    fresh = Orders()
    with pytest.raises(manyways.InputError, match=r"'rule'.*subclass of manyways\.Way"):
        fresh.load("module.json")
    assert type(fresh.read) is dspy.Predict
    assert not server.requests
