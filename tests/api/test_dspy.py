"""A program inside the user's own DSPy code."""

import asyncio
import json
from pathlib import Path
from typing import Literal

import dspy
import pytest

import manyways
from support.world import World, kind_of, sums

QUIET = {"track": False, "progress": False, "trials": 6, "settings": {"formats": 4, "max_depth": 1}}
EXAMPLES = [dspy.Example(**row).with_inputs("question") for row in sums(12)]


def exact(example, prediction, *_):
    return float(prediction.answer == example.answer)


def lm_on(server):
    return dspy.LM("openai/scripted", api_base=server.url, api_key="k", model_type="chat", cache=False)


def prompts(server):
    return json.dumps([body["messages"] for body in server.requests])


@pytest.fixture
def server(served):
    server = served(World(usual=1.0))
    manyways.compile(EXAMPLES, model="mock", method="cot", out="program.json", **QUIET)
    server.requests.clear()
    return server


def test_it_nests_and_has_sync_and_async_calls(server):
    class Outer(dspy.Module):
        def __init__(self):
            self.inner = manyways.load("program.json")

        def forward(self, left, right):
            return self.inner(question=f"What is {left} plus {right}?")

    outer = Outer()
    assert len(outer.predictors()) == 1
    assert outer(left=2, right=3).answer == "5"
    prediction = asyncio.run(outer.inner.acall(question="What is 2 plus 4?"))
    assert (prediction.answer, prediction.reasoning, prediction.votes) == (
        "6",
        "I add.\nAnswer: 6",
        {"cot": "6"},
    )

    outer.predictors()[0].demos = [dspy.Example(question="Q?", worked_answer="A planted demo")]
    outer.save("outer.json")
    restored = Outer()
    restored.load("outer.json")
    restored(left=9, right=9)
    assert "A planted demo" in prompts(server)


def test_it_follows_the_current_lm_unless_given_a_model(server, served):
    other = served(alias="other")
    with dspy.context(lm=lm_on(other), track_usage=True):
        followed = manyways.load("program.json")(question="What is 1 plus 1?")
        manyways.load("program.json", model="mock")(question="What is 1 plus 2?")
    assert (len(other.requests), len(server.requests)) == (1, 1)
    assert followed.get_lm_usage()


def test_it_works_in_evaluate(server):
    evaluate = dspy.Evaluate(devset=EXAMPLES, metric=exact, num_threads=4)
    assert evaluate(manyways.load("program.json")).score == 100


def test_a_users_own_lm_cannot_bypass_the_cap(server):
    with dspy.context(lm=lm_on(server)), pytest.raises(manyways.CapReached, match=r"p\.json"):
        manyways.compile(EXAMPLES, max_calls=10, out="p.json", **QUIET)
    assert 5 < len(server.requests) <= 10


def test_a_users_signature_with_several_inputs_and_their_own_metric(served):
    class Add(dspy.Signature):
        """Add the pair."""

        pair: str = dspy.InputField(desc="two terms")
        unit: str = dspy.InputField()
        total: int = dspy.OutputField()

    server = served(World({"Ledger": 1.0}, usual=0.1))
    trainset = [
        dspy.Example(pair=f"{n} plus 5", unit="kg", total=n + 5, slack=0).with_inputs("pair", "unit")
        for n in range(40)
    ]
    optimizer = manyways.Optimizer(lambda e, p: abs(p.total - e.total) <= e.slack, model="mock", **QUIET)
    optimizer.compile(dspy.ChainOfThought(Add), trainset=trainset).save("add.json")

    prediction = manyways.load("add.json")(pair="70 plus 7", unit="g")
    assert (prediction.total, prediction.votes["Ledger"]) == (77, "77")
    system, user = (message["content"] for message in server.requests[-1]["messages"])
    assert "Add the pair.\npair: two terms" in system
    assert user == "Pair:\n70 plus 7\n\nUnit:\ng"


def test_the_metric_and_not_the_gold_answer_decides(served):
    served(World({"Ledger": 0.0}, usual=1.0))
    program = manyways.compile(sums(30), model="mock", metric=lambda e, p: p.answer != e["answer"], **QUIET)
    assert next(iter(program("What is 1 plus 1?").votes)) == "Ledger"


def test_a_literal_output_is_one_of_its_labels(served):
    class Mood(dspy.Signature):
        text: str = dspy.InputField()
        mood: Literal["Glad", "Sad"] = dspy.OutputField()

    server = served(lambda body: "Answer: sad.")
    rows = [{"text": f"Day {n}", "mood": ("Sad", "Glad")[n % 2]} for n in range(4)]
    assert (
        manyways.compile(rows, signature=Mood, model="mock", method="cot", **QUIET)(text="Rain").mood == "Sad"
    )
    assert "one of: Glad, Sad" in prompts(server)


def test_a_program_is_never_pickled(server):
    with pytest.raises(manyways.InputError, match="never pickled"):
        manyways.load("program.json").save("folder", save_program=True)


def saved_and_asked(optimised, server):
    optimised.save("better.json")
    assert json.loads(Path("better.json").read_text())["evidence"] is None
    server.requests.clear()
    manyways.load("better.json", store=False)(question="What is 8 plus 8?")
    (body,) = server.requests
    return body["messages"]


def test_bootstrapped_demos_reach_the_prompt_and_survive_saving(server):
    optimizer = dspy.BootstrapFewShot(metric=exact, max_bootstrapped_demos=2, max_labeled_demos=3)
    messages = saved_and_asked(optimizer.compile(manyways.load("program.json"), trainset=EXAMPLES), server)
    assert [message["role"] for message in messages] == ["system", *["user", "assistant"] * 2, "user"]
    assert messages[2]["content"] == "I add.\nAnswer: 1000"
    assert messages[0]["content"].count("Its final answer") == 1


class Proposer:
    """Gives DSPy's optimizers one better instruction, in whatever fields they ask for."""

    def __call__(self, body):
        fields = (
            "observations",
            "summary",
            "program_description",
            "module_description",
            "proposed_instruction",
            "new_instruction",
            "improved_instruction",
            "plan",
            "reasoning",
        )
        system = body["messages"][0]["content"]
        asked = [name for name in fields if f"<{name}>" in system]
        tagged = "".join(f"<{name}>Carry carefully.</{name}>" for name in asked)
        return tagged or json.dumps({"new_instruction": "Carry carefully."})


@pytest.mark.parametrize("name", ["MIPROv2", "GEPA"])
def test_an_optimised_instruction_reaches_the_prompt_and_survives_saving(server, served, name):
    server.script = World({"Carry carefully.": 1.0}, usual=0.3)
    proposer, program = lm_on(served(Proposer(), "proposer")), manyways.load("program.json", store=False)
    with dspy.context(lm=lm_on(server)):
        if name == "GEPA":
            optimizer = dspy.GEPA(
                lambda gold, pred, trace=None, pred_name=None, pred_trace=None: exact(gold, pred),
                max_metric_calls=60,
                reflection_lm=proposer,
                num_threads=2,
            )
            optimised = optimizer.compile(program, trainset=EXAMPLES)
        else:
            optimizer = dspy.MIPROv2(exact, prompt_model=proposer, auto=None, num_candidates=3, num_threads=2)
            optimised = optimizer.compile(program, trainset=EXAMPLES, num_trials=5, minibatch=False)
    system = saved_and_asked(optimised, server)[0]["content"]
    assert system.startswith("Carry carefully.")
    assert '"Answer:"' in system
    assert kind_of(server.requests[0]) == "answer"
