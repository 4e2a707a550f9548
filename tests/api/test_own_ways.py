"""A user's own module, or their own kind of way, raced and saved through the public API."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import dspy
import pytest

import manyways
from support.server import Scripted
from support.steps import system_of, user_of
from support.world import World, kind_of, sums, write_sums

SMALL = {"formats": 2, "max_depth": 0, "samples": 1, "judge": False}
QUIET = {"model": "mock", "settings": SMALL, "trials": 20, "track": False, "progress": False}


def total(question):
    return sum(map(int, re.findall(r"\d+", question)))


class Adder(dspy.Module):
    def forward(self, question):
        return dspy.Prediction(answer=total(question))


class Shifted(manyways.Way):
    """A whole kind of way: its one field is saved in the program file."""

    offset: int = 0

    def forward(self, question):
        return dspy.Prediction(answer=total(question) + self.offset)


def compiled(ways, examples=None, **options):
    return manyways.Optimizer(ways=ways, **QUIET | options).compile(
        dspy.Predict("question -> answer"), trainset=examples or sums(24)
    )


def test_a_rule_that_is_right_wins_and_costs_nothing(served):
    server = served(World(usual=0.5), input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    program = compiled({"rule": Adder()})
    server.requests.clear()

    prediction = program(question="What is 20 plus 22?")
    assert (prediction.answer, prediction.votes, server.requests) == ("42", {"rule": "42"}, [])
    assert (prediction.usage["calls"], prediction.usage["cost"]) == (0, 0)
    tested = program.evidence.methods[0]
    assert (tested.accuracy.value, tested.calls, tested.cost) == (1, 0, 0)
    assert manyways.evaluate(program, sums(5, 100), progress=False).score == 1


def test_a_rule_that_covers_half_of_the_questions_saves_their_calls(served):
    class Even(dspy.Module):
        def forward(self, question):
            return None if total(question) % 16 else total(question)

    served(World(usual=1.0))
    program = compiled({"even": Even()}, sums(60))

    even, odd = (program(question=f"What is 16 plus {n}?") for n in (16, 8))
    assert (even.answer, even.usage["calls"], odd.answer, odd.usage["calls"]) == ("32", 0, "24", 1)


def test_a_file_holds_a_modules_name_and_needs_the_module_to_run(served, cli):
    server = served(World(usual=0.5))
    compiled({"rule": Adder()}, out="p.json")
    server.requests.clear()

    assert "Adder" not in Path("p.json").read_text()
    assert manyways.load("p.json", ways={"rule": Adder()})("What is 1 plus 2?").answer == "3"
    with pytest.raises(manyways.InputError, match=re.escape("ways={'rule': module}")):
        manyways.load("p.json")
    with pytest.raises(manyways.InputError, match="no way 'rules'"):
        manyways.load("p.json", ways={"rules": Adder()})
    assert "ways=" in cli("eval p.json", write_sums("test.jsonl", 3), code=2).err
    cli("report p.json --out page.html")
    assert "rule" in Path("page.html").read_text()
    assert not server.requests


def test_a_program_that_left_the_module_out_runs_without_it(served):
    served(World(usual=1.0))
    compiled({"wrong": Shifted(offset=1), "lost": Silent()}, out="p.json")
    assert manyways.load("p.json")("What is 1 plus 2?").answer == "3"


class Silent(dspy.Module):
    def forward(self, question):
        return dspy.Prediction(answer=None)


class TwoSteps(dspy.Module):
    def __init__(self, lm=None):
        super().__init__()
        self.restate = dspy.Predict(dspy.Signature("text -> restated", "Own step: restate."))
        self.solve = dspy.Predict(
            dspy.Signature("restated -> total", "Own step: solve."), presence_penalty=0.5
        )
        self.restate.lm = lm

    def forward(self, text):
        return self.solve(restated=self.restate(text=text).restated)


def with_own_steps(body):
    if "Own step" not in system_of(body):
        return World(usual=0.2, usage=(10, 10))(body)
    question = re.search(r"What is \d+ plus \d+\?", user_of(body))[0]
    solves = "Own step: solve" in system_of(body)
    return Scripted(
        f"<total>{total(question)}</total>" if solves else f"<restated>{question}</restated>", usage=(7, 3)
    )


def test_a_modules_calls_are_counted_stored_and_sent_whole_and_its_demos_are_saved(served):
    server = served(with_own_steps)
    module = TwoSteps()
    module.solve.demos = [dspy.Example(restated="A planted demo", total="0")]
    program = compiled({"mine": module}, out="p.json")
    paid = len(server.requests)

    assert program.spec.policy.ways[0] == "mine"
    assert (program.evidence.methods[0].calls, program.evidence.methods[0].tokens) == (2, 20)
    compiled({"mine": module})
    assert len(server.requests) == paid

    assert manyways.load("p.json", ways={"mine": TwoSteps()})("What is 5 plus 6?").answer == "11"
    assert server.requests[-1]["presence_penalty"] == 0.5
    assert "A planted demo" in json.dumps(server.requests[-1])
    with pytest.raises(manyways.InputError, match="saved from another module"):
        manyways.load("p.json", ways={"mine": dspy.ChainOfThought("question -> answer")})


def test_a_modules_own_lm_is_under_the_budget_and_stays_out_of_the_file(served):
    server = served(with_own_steps)
    secrets = {"api_key": "sk-first-secret", "extra_headers": {"x-token": "second-secret"}}
    lm = dspy.LM("openai/own", api_base=server.url, model_type="chat", **secrets)
    with pytest.raises(manyways.CapReached):
        compiled({"mine": TwoSteps(lm)}, max_calls=25)
    assert len(server.requests) <= 25

    compiled({"mine": TwoSteps(lm)}, out="p.json")
    assert any(body["model"] == "own" for body in server.requests)
    assert "secret" not in Path("p.json").read_text()


def test_an_error_in_a_module_fails_only_that_question(served, caplog):
    class Fragile(dspy.Module):
        def forward(self, question):
            return total(question) // bool(total(question) % 56)

    served(World(usual=1.0))
    program = compiled({"fragile": Fragile()}, sums(40))
    assert "'fragile' raised ZeroDivisionError" in caplog.text
    assert program("What is 50 plus 6?").answer == "56"


class TwoInputs(dspy.Module):
    def forward(self, question, table):
        return table


class NoForward(manyways.Way):
    pass


@pytest.mark.parametrize(
    ("ways", "cause"),
    [
        ({"rule": Adder}, "instance of dspy.Module"),
        ({"rule": total}, "instance of dspy.Module"),
        ({"rule": TwoInputs()}, "needs the input 'table'"),
        ({"rule": NoForward()}, "has no `forward`"),
        ({"": Adder()}, "must be a name"),
        ({"cot": Adder()}, "'cot'"),
    ],
)
def test_a_way_that_cannot_be_raced_is_refused_before_any_call(served, ways, cause):
    server = served()
    with pytest.raises(manyways.InputError, match=cause):
        compiled(ways)
    assert not server.requests


def test_a_new_kind_of_way_is_one_class_and_loads_wherever_it_is_imported(served, cli):
    served(World(usual=0.2))
    examples = [{**row, "answer": str(int(row["answer"]) + 5)} for row in sums(24)]
    compiled({"plus five": Shifted(offset=5), "plus one": Shifted(offset=1)}, examples, out="p.json")

    assert {"name": "plus five", "kind": "Shifted", "offset": 5} in json.loads(Path("p.json").read_text())[
        "ways"
    ]
    assert manyways.load("p.json")("What is 1 plus 1?").answer == "7"
    assert cli("ask p.json 'What is 2 plus 2?' --json").json["answer"] == "9"

    elsewhere = subprocess.run(
        [sys.executable, "-m", "manyways", "ask", "p.json", "What is 2 plus 2?"],
        capture_output=True,
        text=True,
    )
    assert elsewhere.returncode == 2
    assert "No imported class defines its kind, 'Shifted'" in elsewhere.stderr


def test_a_way_may_answer_a_record_with_typed_values(served):
    class Reader(dspy.Module):
        async def aforward(self, question):
            return {"total": total(question), "big": total(question) > 1100}

    served(lambda body: '{"total": 0, "big": false}')
    rows = [
        {"question": q["question"], "total": (n := total(q["question"])), "big": n > 1100} for q in sums(24)
    ]
    program = manyways.compile(
        rows, signature="question -> total: int, big: bool", ways={"r": Reader()}, **QUIET
    )

    prediction = program(question="What is 1000 plus 500?")
    assert (prediction.total, prediction.big, prediction.usage["calls"]) == (1500, True, 0)


def test_a_refit_keeps_the_module(served):
    served(World(usual=0.5))
    first = compiled({"rule": Adder()}, out="p.json")
    options = {"track": False, "progress": False}
    for start in ({"start_from": first}, {"start_from": "p.json", "ways": {"rule": Adder()}}):
        assert manyways.compile(sums(24, 100), **start, **options).spec.policy.ways[0] == "rule"


def test_a_modules_calls_take_the_compiles_max_tokens(served):
    server = served(with_own_steps)
    compiled({"mine": TwoSteps()}, settings=SMALL | {"max_tokens": 77})
    assert {body["max_tokens"] for body in server.requests if "Own step" in system_of(body)} == {77}


def test_a_way_does_not_displace_a_proposed_one_of_its_name(served):
    served(World({"French": 1.0}, usual=0.1))
    program = compiled({"French": Silent()})
    assert program.spec.policy.ways[-1] == "French (proposed)"


def test_two_modules_cannot_define_one_kind():
    with pytest.raises(TypeError, match="both define a way of the kind 'Shifted'"):
        type("Shifted", (manyways.Way,), {"__module__": "elsewhere"})


def holding(annotation, value):
    class Holder(manyways.Way):
        held: annotation

        def forward(self, question):
            return total(question)

    return Holder(held=value)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [(threading.Event, threading.Event()), (Any, total), (int, "x"), (re.Pattern, re.compile("a", re.I))],
)
def test_a_way_whose_fields_the_file_cannot_hold_is_refused_before_any_call(served, annotation, value):
    server = served()
    with pytest.raises(manyways.InputError, match="cannot be saved as JSON"):
        compiled({"mine": holding(annotation, value)})
    assert not server.requests


def test_a_way_that_would_load_as_another_class_is_refused(served):
    served()
    with pytest.raises(manyways.InputError, match="'Holder' was defined again"):
        compiled({"first": holding(int, 1), "second": holding(int, 2)})


def test_a_set_is_saved_in_one_order_and_a_changed_way_is_never_ignored(served):
    served(World(usual=0.2))
    way = holding(dict[str, set[str]], {"words": set("zyxwvutsrq")})
    compiled({"mine": way}, out="p.json")
    saved = next(each for each in json.loads(Path("p.json").read_text())["ways"] if each["name"] == "mine")
    assert saved["held"] == {"words": list("qrstuvwxyz")}

    assert manyways.load("p.json", ways={"mine": way}).evidence
    changed = {"mine": type(way)(held={})}
    with pytest.raises(manyways.InputError, match="another way named 'mine'"):
        manyways.load("p.json", ways=changed)
    with pytest.raises(manyways.InputError, match="another way named 'mine'"):
        manyways.compile(sums(24), start_from="p.json", ways=changed, **QUIET)


def test_a_module_that_holds_a_lock_can_be_optimized_further(served):
    class Locked(TwoSteps):
        def __init__(self):
            super().__init__()
            self.lock = threading.Lock()

    server = served(with_own_steps)
    program = compiled({"mine": Locked()})
    demo = dspy.Example(text="A planted demo", restated="A planted demo", total="0").with_inputs("text")
    dspy.LabeledFewShot().compile(program, trainset=[demo]).save("p.json")

    manyways.load("p.json", ways={"mine": Locked()})("What is 5 plus 6?")
    assert "A planted demo" in json.dumps(server.requests[-1])
    assert program.evidence
    with pytest.raises(manyways.InputError, match="saved from another module"):
        manyways.load("p.json", ways={"mine": Adder()})


def test_a_loaded_program_races_on_the_model_that_it_later_runs_on(served):
    served(World(usual=0.2))
    big = served(World(usual=1.0), alias="big")
    manyways.compile(sums(8), method="cot", model="big", out="old.json", track=False, progress=False)
    program = compiled({"old": manyways.load("old.json")}, out="p.json")
    big.requests.clear()

    assert program.evidence.methods[0].accuracy.value == 1
    assert (
        manyways.load("p.json", ways={"old": manyways.load("old.json")})("What is 5 plus 6?").answer == "11"
    )
    assert len(big.requests) == 1


def test_the_judge_is_not_paid_to_score_a_rule_that_gave_no_answer(served):
    server = served()
    compiled({"lost": Silent()}, sums(8), settings=SMALL | {"judge": True, "selector": "top-score"})
    rated = [user_of(body) for body in server.requests if kind_of(body) == "score"]
    assert rated
    assert all("Answer:" in text or "print(" in text for text in rated)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_program_among_the_ways_is_not_scored_on_the_rows_that_it_was_fitted_on(served, wrapped):
    class Wrapper(dspy.Module):
        def __init__(self, inner):
            self.inner = inner

        def forward(self, question):
            return self.inner(question=question)

    server, old, new = served(World(usual=0.5)), sums(24), sums(24, 100)
    program = manyways.compile(old, **QUIET | {"settings": SMALL | {"check_share": 0}})
    ways = {"old": Wrapper(program) if wrapped else program}
    with pytest.raises(manyways.InputError, match="has seen every one"):
        compiled(ways, old)
    server.requests.clear()
    compiled(ways, old + new, store=False)
    assert {user_of(body) for body in server.requests} & {row["question"] for row in old + new} == {
        row["question"] for row in new
    }
