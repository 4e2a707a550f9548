"""`manyways.Optimizer`: its keywords, the user's own ways, and every method as a program."""

import inspect
import re
from pathlib import Path

import dspy
import optuna
import pytest
from dspy.teleprompt import Teleprompter

import manyways
from manyways.data.options import data_options
from manyways.programs.ways.dtv import DTV
from support.world import World, sums

SMALL = {"formats": 1, "max_depth": 0, "samples": 1, "judge": False}
QUIET = {"model": "mock", "track": False, "progress": False, "trials": 12, "settings": SMALL}


class Rule(dspy.Module):
    """Adds with no model. It gives up on one question in every `skips`."""

    def __init__(self, skips=10**6):
        self.skips = skips

    def forward(self, question):
        first, second = map(int, re.findall(r"\d+", question))
        return dspy.Prediction(answer=first + second if (first + 1) % self.skips else None)


def compiled(rows=24, student="question -> answer", **options):
    return manyways.Optimizer(**QUIET | options).compile(student, trainset=sums(rows))


def test_it_is_a_teleprompter_whose_constructor_only_stores_named_options():
    optimizer = manyways.Optimizer("f1", model="no-such-model", out="nowhere/p.json", trials=5)
    assert isinstance(optimizer, Teleprompter)
    assert {"metric": "f1", "trials": 5}.items() <= optimizer.get_params().items()
    named = inspect.signature(manyways.Optimizer).parameters
    assert named.keys() >= data_options.__kwdefaults__.keys()
    assert not any(each.kind == each.VAR_KEYWORD for each in named.values())


@pytest.mark.parametrize("make", [manyways.Optimizer, lambda **options: manyways.compile([], **options)])
def test_a_mistyped_keyword_fails_at_once_with_the_nearest_one(make):
    with pytest.raises(manyways.InputError, match=r"'trails'\. Did you mean 'trials'"):
        make(trails=5)


def test_it_writes_the_program_and_its_report_and_uses_the_users_sampler(served):
    class Watched(optuna.samplers.RandomSampler):
        finished = 0

        def after_trial(self, *_):
            self.finished += 1

    served()
    compiled(12, out="p.json", sampler=(sampler := Watched()))
    assert (Path("p.json").exists(), Path("p.html").exists(), sampler.finished) == (True, True, 12)


def test_a_free_rule_that_is_right_is_the_whole_program(served):
    server = served(World(usual=1.0))
    compiled(ways={"rule": Rule()}, out="p.json")
    server.requests.clear()
    program = manyways.load("p.json", ways={"rule": Rule()})
    assert program.spec.policy.ways == ("rule",)
    assert (program.evidence.methods[0].accuracy.value, program.evidence.methods[0].calls) == (1, 0)
    assert (program("What is 2 plus 3?").answer, server.requests) == ("5", [])


def test_the_model_answers_what_a_rule_cannot(served):
    served(World(usual=1.0))
    program = compiled(40, ways={"rule": Rule(skips=3)})
    tested = program.evidence.methods[0]
    assert (program.spec.policy.ways[0], tested.accuracy.value) == ("rule", 1)
    assert 0 < tested.calls < 1


def test_a_refit_takes_a_new_way_and_keeps_an_old_one(served):
    served(World(usual=0.5))
    compiled(out="first.json")
    compiled(student=None, start_from="first.json", ways={"rule": Rule()}, out="second.json")
    refitted = compiled(student=None, start_from="second.json", ways={"rule": Rule()})
    assert refitted.spec.policy.ways == ("rule",)
    assert [way.name for way in refitted.spec.ways].count("rule") == 1
    assert compiled(student=refitted).spec.policy.ways == ("rule",)
    assert "rule" not in [way.name for way in compiled(student=None, start_from="second.json").spec.ways]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ways": {"cot": Rule()}}, "built-in"),
        ({"ways": [Rule()]}, "must be a dict"),
        ({"ways": {"rule": Rule}}, "instance of dspy.Module"),
        ({"ways": {"rule": Rule()}, "method": "cot"}, "auto alone"),
        ({"settings": {"extra_ways": "nosuch"}}, "no method 'nosuch'"),
        ({"settings": {"extra_ways": "auto-evolve"}}, "baseline methods"),
        ({"settings": {"extra_ways": "flextaf"}}, "table"),
        ({"settings": {"refine_depth": 1, "chains": 0}}, "there is no plan"),
        ({"settings": {"storage": "nosuch://db"}}, "Optuna storage"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(served, options, message):
    server = served()
    with pytest.raises(manyways.InputError, match=message):
        compiled(**options)
    assert not server.requests


@pytest.mark.parametrize("method", ["tree-of-thought", "clsp", "flextaf", "dtv"])
def test_a_method_of_several_calls_is_compiled_and_saved(served, method):
    if method == "dtv" and (reason := DTV().why_unavailable()):
        pytest.skip(reason)
    served(lambda body: "Answer: 5")
    table = "| a | b |\n|---|---|\n| 2 | 3 |"
    rows = [row | {"context": table} for row in sums(4)]
    manyways.compile(rows, method=method, out="p.json", **QUIET | {"settings": {}})
    program = manyways.load("p.json")
    assert (program.spec.method, program.evidence.questions) == (method, 1)
    assert program(question="What is 2 plus 3?", context=table).usage["calls"] > 1


def test_extra_ways_race_in_auto(served):
    served(World({"write a short plan": 1.0}, usual=0.2))
    program = compiled(settings=SMALL | {"extra_ways": "plan-and-solve,self-consistency"})
    assert program.spec.policy.ways[0] == "plan-and-solve"
    assert "cot sample 3" in [way.name for way in program.spec.ways]
