"""The options of a module's other predictors reach the provider, during a compile and after it."""

import json
import re

import dspy
import pytest

import manyways
from manyways.core.files import home
from support.server import Scripted

QUIET = {"model": "mock", "progress": False}
ROWS = [dspy.Example(question=f"{n} plus 0?", answer=str(n)).with_inputs("question") for n in range(4)]


def script(body):
    prompt = json.dumps(body["messages"])
    n = re.search(r"(\d+) plus 0", prompt)[1]
    if "Take notes" not in prompt:
        return f"<answer>{n}</answer>" if "<question>" in prompt else f"Answer: {n}"
    text = json.dumps({"notes": "easy"}) if "response_format" in body else "<notes>easy</notes>"
    return Scripted(text, tokens=((text, -0.25),))


class Noting(dspy.Module):
    def __init__(self, adapter=None, **config):
        self.adapter = adapter
        self.note = dspy.Predict(dspy.Signature("text -> notes", "Take notes."), **config)
        self.solve = dspy.Predict("question -> answer")

    def forward(self, question):
        with dspy.context(adapter=self.adapter):
            notes = self.note(text=question)
        return dspy.Prediction(answer=self.solve(question=question).answer, noted=notes)


def compiled(module, **options):
    return manyways.Optimizer(method="cot", track=False, **QUIET | options).compile(module, trainset=ROWS)


def notes_in(server):
    return [body for body in server.requests if "Take notes" in json.dumps(body["messages"])]


def own_lm(server, **options):
    return dspy.LM("openai/gpt-5.4-mini", api_base=server.url, api_key="key", model_type="chat", **options)


@pytest.mark.parametrize("named", [True, False], ids=["named model", "dspy.LM"])
def test_options_are_sent_during_the_compile_and_by_the_module_that_it_returns(served, named):
    server = served(script, temperature=1)
    options = {"reasoning_effort": "high", "presence_penalty": 0.5, "stop": ["END"], "temperature": 0.2}
    options["prompt_cache_key"] = "notes"
    model = "mock" if named else own_lm(server, temperature=1)

    module = compiled(Noting(dspy.JSONAdapter(), **options), model=model)
    assert module(question="9 plus 0?").answer == "9"

    assert len(notes_in(server)) == len(ROWS) + 1
    for body in notes_in(server):
        assert {name: body.get(name) for name in options} == options
        schema = body["response_format"]["json_schema"]
        assert (list(schema["schema"]["properties"]), schema["strict"]) == (["notes"], True)


def test_candidates_and_their_log_probabilities_come_back(served):
    server = served(script)
    module = compiled(Noting(n=3, logprobs=True))
    server.requests.clear()
    noted = module(question="9 plus 0?").noted
    assert noted.completions.notes == ["easy"] * 3
    assert [token.logprob for token in noted.logprobs] == [-0.25]
    assert len(notes_in(server)) == 3


def test_a_predictor_with_no_cache_draws_a_new_sample_for_each_call(served):
    server = served(script)
    module = compiled(Noting(cache=False))
    compiled(Noting(cache=False))
    assert len(notes_in(server)) == len(ROWS)
    for _ in range(2):
        module(question="9 plus 0?")
    assert len(notes_in(server)) == len(ROWS) + 2


@pytest.mark.parametrize(
    ("config", "named"),
    [({"api_key": "sk-private"}, "api_key"), ({"logprobs": True, "top_logprobs": 5}, "top_logprobs")],
)
def test_what_cannot_be_passed_on_is_refused_before_any_call(served, config, named):
    server = served(script)
    with pytest.raises(manyways.ManywaysError, match=named) as raised:
        compiled(Noting(**config))
    assert not server.requests
    assert "sk-private" not in str(raised.value)
    assert not any(b"sk-private" in file.read_bytes() for file in home().glob("replies*"))


def test_a_metrics_call_with_options_is_answered_from_the_store_the_second_time(served):
    server = served(script)
    lm = own_lm(server, cache=False, frequency_penalty=0.25)

    def metric(example, prediction):
        return "easy" in lm(f"Take notes on {example.question}", stop=["END"])[0]

    for _ in range(2):
        assert manyways.evaluate("cot", ROWS, metric=metric, **QUIET).score == 1
    assert [(body["stop"], body["frequency_penalty"]) for body in notes_in(server)] == [(["END"], 0.25)] * 4
