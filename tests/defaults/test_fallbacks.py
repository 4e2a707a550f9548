"""A reply belongs to the model that gave it, and results say how many came from a fallback."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import manyways
from support.adder import right, total_in, write_adder, wrong
from support.server import Scripted, ScriptedServer
from support.world import sums, write_sums

EVAL = "eval cot sums.jsonl --model primary --json"


def down(_):
    return Scripted(status=503)


@pytest.fixture
def models(monkeypatch):
    """A primary that is down, and a fallback that is always right."""
    with ScriptedServer(down) as primary, ScriptedServer(right) as spare:

        def configure(alias="spare", rule="fallbacks", **spare_params):
            entries = [
                primary.deployment("primary", num_retries=0, order=1),
                spare.deployment(alias, model="openai/spare", **spare_params),
            ]
            rules = {rule: [{"primary": [alias]}]} if rule else {}
            Path("models.yaml").write_text(json.dumps({"model_list": entries, "router_settings": rules}))

        configure()
        write_sums("sums.jsonl", 10)
        monkeypatch.setenv("MANYWAYS_CONFIG", str(Path("models.yaml").absolute()))
        yield SimpleNamespace(primary=primary, spare=spare, configure=configure)


@pytest.mark.parametrize("by_order", [False, True], ids=["fallbacks", "order"])
def test_a_model_that_is_back_up_is_scored_on_its_own_replies(models, cli, by_order):
    if by_order:
        models.configure("primary", None, order=2)
    covered = cli(EVAL).json
    models.primary.script = wrong

    own = cli(EVAL, "--fail-under", 0.9, code=4).json

    assert (covered["score"], covered["fallbacks"]) == (1, 10)
    assert (own["score"], own["fallbacks"]) == (0, 0)
    assert cli(EVAL).json["spent"]["calls"] == 0


def test_a_fallbacks_replies_are_its_own_and_are_paid_for_once(models, cli):
    cli(EVAL)
    again = cli("eval cot sums.jsonl --model primary")
    named = cli("eval cot sums.jsonl --model spare --json").json

    assert "10 of 10 replies of cot came from a fallback" in " ".join(again.out.split())
    assert (named["score"], named["fallbacks"], len(models.spare.requests)) == (1, 0, 10)


def test_a_gate_gives_no_verdict_on_replies_that_covered_an_outage(models, cli):
    assert "came from a fallback" in " ".join(cli(EVAL, "--fail-under", 0.9, code=1).err.split())


def test_a_fallback_for_long_prompts_is_counted_and_passes_a_gate(models, cli):
    too_long = Scripted("The prompt is too long.", status=400)
    models.primary.script = lambda body: too_long if total_in(body) < 1024 else right(body)
    models.configure(rule="context_window_fallbacks")

    result = cli(EVAL, "--fail-under", 0.9).json

    assert (result["passed"], result["fallbacks"]) == (True, 3)


def test_run_says_how_many_came_from_a_fallback(models, cli):
    command = f"run {write_adder(model='primary')} sums.jsonl --out answered.csv"
    assert cli(f"{command} --json").json["fallbacks"] == 10
    assert "10 of 10 replies came from a fallback" in cli(command).out


def test_compare_says_which_entry_had_a_fallback(models, cli):
    command = "compare sums.jsonl --methods cot --models primary,spare --no-track --json"
    verdict = cli(command).json["verdict"]
    assert "10 of 10 replies of cot on primary came from a fallback" in verdict
    assert verdict.count("came from a fallback") == 1


def test_compile_says_so_and_a_later_one_measures_the_model_itself(models, cli):
    command = "compile sums.jsonl --test test.jsonl --method cot --model primary --no-track --json --out"
    write_sums("test.jsonl", 10, start=10)
    assert cli(command, "covered.json").json["fallbacks"] >= 10
    models.primary.script = wrong

    assert cli(command, "own.json").json["fallbacks"] == 0

    assert "came from a fallback" in Path("covered.json").read_text()
    assert manyways.evaluate("own.json", "test.jsonl", progress=False).score == 0


def test_python_results_count_a_fallbacks_replies(models):
    program = manyways.load(write_adder(model="primary"))
    assert program("What is 2 plus 3?").usage["fallbacks"] == 1
    assert manyways.evaluate(program, sums(4), progress=False).fallbacks == 4
