"""Refitting a program, and which model a program falls back on."""

import json
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.programs.file import read_spec
from support.world import World, kind_of, sums, write_sums

QUIET = {"track": False, "progress": False, "trials": 4}
JUDGED = {"method": "format-adapter", "formats": ["French", "Tally"], **QUIET}
TOP_SCORE = {"selector": "top-score", "format_set_size": 2}


def lm_on(server):
    return dspy.LM("openai/scripted", api_base=server.url, api_key="k", model_type="chat", cache=False)


@pytest.mark.parametrize("alias", ["gpt-4o-mini", "openai/gpt-4o-mini", "local"])
@pytest.mark.parametrize(
    "line",
    [
        "eval p.json d.jsonl",
        "run p.json d.jsonl --out o.csv",
        "compare d.jsonl --methods p.json",
        "compile d.jsonl --from p.json",
    ],
)
def test_an_alias_never_falls_back_on_the_model_of_that_name(cli, served, monkeypatch, alias, line):
    served(alias=alias)
    manyways.compile(write_sums("d.jsonl", 4), model=alias, method="cot", out="p.json", **QUIET)
    cli(line, "--dry-run")
    monkeypatch.delenv("MANYWAYS_CONFIG")
    assert "same --config" in cli(line, "--dry-run", code=2).err
    cli(line, "--dry-run", "--model", alias)


def test_a_users_own_lm_never_falls_back_on_the_public_host(served, monkeypatch):
    with dspy.context(lm=lm_on(served())):
        monkeypatch.delenv("MANYWAYS_CONFIG")  # which defines that model too
        program = manyways.compile(sums(4), **QUIET)
        assert program.roles.model().name == "openai/scripted"
    with pytest.raises(manyways.InputError, match="same LM"):
        program.roles.model()


def test_set_lm_reaches_the_judge(served):
    first, other = served(), served(World(usual=0.0), "other")
    manyways.compile(sums(4), model="mock", settings=TOP_SCORE, out="p.json", **JUDGED)
    first.requests.clear()
    program = manyways.load("p.json")
    program.set_lm(lm_on(other))
    program("What is 1 plus 1?")
    assert "score" in map(kind_of, other.requests)
    assert not first.requests


def test_loading_another_file_into_a_program_takes_its_model(served):
    served()
    other = served(alias="other")
    for name in ("mock", "other"):
        manyways.compile(sums(4), model=name, method="cot", out=f"{name}.json", **QUIET)
    other.requests.clear()
    program = manyways.load("mock.json")
    program.load("other.json")
    program("What is 1 plus 1?")
    assert len(other.requests) == 1


@pytest.mark.parametrize("method", ["cot", "auto-evolve"])
def test_a_refit_keeps_the_demos_and_never_scores_them(cli, served, method):
    served()
    program = manyways.compile(sums(8), model="mock", method=method, **QUIET)
    program.predictors()[0].demos = [dspy.Example(**row) for row in (*sums(2), *sums(2, 100))]
    refitted = manyways.compile(sums(8), test=sums(5, 100), start_from=program, out="p.json", **QUIET)
    assert any(len(way.demos) == 4 for way in refitted.spec.ways)
    assert refitted.spec.evidence.questions == 3
    seen = 3 if method == "auto-evolve" else 2  # a search was fitted on the third too
    assert f"{seen} of these questions taught p.json" in cli("eval p.json", write_sums("d.jsonl", 3)).err


def test_a_students_own_model_and_config_are_used(served, monkeypatch):
    first, other = served(), served(alias="other")
    student = dspy.Predict("question -> answer")
    student.set_lm(lm_on(other))
    optimizer = manyways.Optimizer(method="cot", out="p.json", **QUIET)
    with dspy.context(lm=lm_on(first)):
        optimizer.compile(student, trainset=sums(4))
        monkeypatch.delenv("MANYWAYS_CONFIG")
        loaded = manyways.load("p.json", model="other", config="models.yaml")
        assert optimizer.compile(loaded, trainset=sums(4)).spec.model == "other"
    assert other.requests
    assert not first.requests


def test_a_config_with_no_model_named_gives_a_notice(cli, served):
    served()
    assert "give --model" in cli("eval cot --dry-run", write_sums("d.jsonl", 2)).err


def test_a_refit_keeps_the_judge_and_the_least_confidence_and_takes_a_new_reply_cap(served):
    solver, judge = served(), served(alias="judge")
    settings = {"min_confidence": 0.2, **TOP_SCORE}
    program = manyways.compile(sums(4), model="mock", judge="judge", settings=settings, **JUDGED)
    solver.requests.clear()
    judge.requests.clear()
    spec = manyways.compile(sums(4, 50), start_from=program, settings={"max_tokens": 77}, **QUIET).spec
    assert (spec.judge.model, spec.min_confidence) == ("judge", 0.2)
    assert judge.requests
    assert {body["max_tokens"] for body in solver.requests} == {77}


def test_a_refit_refuses_another_task(served):
    served()
    program = manyways.compile(sums(4), model="mock", method="cot", **QUIET)
    with pytest.raises(manyways.InputError, match="keeps the program's task"):
        manyways.compile(sums(4), start_from=program, task="Subtract.", **QUIET)


def test_a_method_with_no_search_takes_the_least_confidence(served):
    served()
    options = {"method": "self-consistency", "settings": {"min_confidence": 0.6}}
    spec = manyways.compile(sums(4), model="mock", **options, **QUIET).spec
    assert spec.min_confidence == 0.6
    assert spec.evidence.methods[0].precision is not None


@pytest.mark.usefixtures("tracked")
def test_a_signatures_output_names_the_column_of_answers(cli, served):
    served(World(usual=1.0))
    Path("own.csv").write_text("pair,total,label\n" + "".join(f"{n} plus 2,{n + 2},9\n" for n in range(8)))
    options = {"signature": "pair -> total: int", "model": "mock", "method": "cot"}
    program = manyways.compile("own.csv", out="p.json", **options, **QUIET)
    assert program(pair="3 plus 4").total == 7
    evidence = cli("compile own.csv --from p.json --out q.json --json").json["evidence"]
    assert evidence["methods"][0]["accuracy"]["value"] == 1
    assert read_spec(Path("q.json")).task == program.task
    assert cli("eval q.json --json", write_sums("usual.jsonl", 3)).json["accuracy"] == 1


@pytest.mark.parametrize(
    ("declared", "gold", "reply", "expected"),
    [
        ("int", None, "1,200 apples", 1200),
        ("bool", None, "Yes, it is.", True),
        ("bool", 0, "no", False),
        ("list[int]", [1, 2], "3, 4", [3, 4]),
        ("list[float]", [1.5], "[3, 4.5]", [3.0, 4.5]),
        ("Literal['yes', 'no', 'maybe']", "yes", "maybe", "maybe"),
    ],
)
def test_an_output_has_its_declared_type(served, declared, gold, reply, expected):
    served(lambda body: f"Answer: {reply}")
    rows = [{"question": f"Q{n}", **({} if gold is None else {"out": gold})} for n in range(4)]
    if "Literal" in declared:  # a dev set must hold most of the classes
        rows[0]["out"], rows[1]["out"] = "no", "maybe"
    options = {
        "signature": f"question -> out: {declared}",
        "metric": None if gold is not None else lambda e, p: 1,
    }
    program = manyways.compile(rows, model="mock", method="cot", **options, **QUIET)
    assert json.dumps(program("Q").out) == json.dumps(expected)
