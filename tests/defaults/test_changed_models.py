"""Programs are compared on the models that they were fitted for, unless the user names another."""

import dspy
import pytest

import manyways
from support.world import World, sums, write_sums


@pytest.fixture
def worse(served, cli):
    """Compile old.json, then point its alias at a worse model and compile new.json."""
    write_sums("d.jsonl", 4, 100)
    write_sums("t.jsonl", 10)
    for name, skill in (("old", 1.0), ("new", 0.0)):
        server = served(World(usual=skill), model=f"openai/{name}-model")
        cli(f"compile d.jsonl --method cot --model mock --no-track --out {name}.json")
    server.requests.clear()
    return server


@pytest.mark.parametrize(
    "line",
    [
        "eval new.json t.jsonl --against old.json --fail-under 0",
        "eval old.json t.jsonl --against new.json",
        "compare t.jsonl --methods old.json,new.json --no-track",
    ],
)
def test_a_moved_alias_is_refused_before_any_call_unless_it_is_asked_for(cli, worse, line):
    error = cli(line, code=2).err
    assert "old.json was fitted for openai/old-model and would run on openai/new-model" in error
    assert not worse.requests
    cli(f"{line} --model mock")


def test_python_refuses_it_too(worse):
    for old in ("old.json", manyways.load("old.json")):
        with pytest.raises(manyways.InputError, match="name it with model="):
            manyways.evaluate("new.json", sums(4), against=old)
    assert manyways.evaluate("new.json", sums(4), against="old.json", model="mock").gain["value"] == 0


def test_dspys_current_lm_does_not_replace_both_models_unasked(worse):
    lm = dspy.LM("openai/third", api_base=worse.url, api_key="none", model_type="chat")
    with dspy.context(lm=lm), pytest.raises(manyways.InputError, match="would run on openai/third"):
        manyways.evaluate("new.json", sums(4), against="new.json")


def test_modules_that_hold_such_programs_are_refused(worse):
    class Holder(dspy.Module):
        def __init__(self, path):
            self.program = manyways.load(path)

        def forward(self, question):
            return self.program(question=question)

    with pytest.raises(manyways.InputError, match="fitted for openai/old-model"):
        manyways.evaluate(Holder("new.json"), sums(4), against=Holder("old.json"))
    assert not worse.requests
