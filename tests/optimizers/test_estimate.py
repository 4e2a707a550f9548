"""Estimates beside what the same commands then spend, on a scripted model."""

from pathlib import Path

import pytest

from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.models.engine import Engine
from manyways.optimizers.estimate import Estimate, Estimator
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.prompt import chain_of_thought
from support.world import World, write_sums

PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6}
COMPILE = "compile sums.jsonl --model mock --no-track --trials 5 --set formats=3 --set max_depth=1"
EVAL = "eval cot sums.jsonl --model mock"
FREE = {"calls": 0, "tokens": 0, "cost": 0}


@pytest.fixture(autouse=True)
def _sums():
    write_sums("sums.jsonl", 24)


def dry(cli, line):
    return cli(f"{line} --dry-run --json").json["forecast"]


def expected(forecast):
    return {name: forecast[name]["expected"] for name in ("calls", "tokens", "cost")}


def spent(cli, line):
    return cli(f"{line} --json").json["spent"]


def test_a_first_estimate_calls_nothing_and_states_its_assumption(cli, served):
    server = served(**PRICES)
    assert "mock: assumed 250 tokens a reply" in cli(f"{COMPILE} --dry-run").out
    assert not server.requests
    assert not Path("home").exists()


def test_stored_replies_are_free_and_give_the_length_of_the_others(cli, served):
    served(World(usage=(50, 900)), **PRICES)
    cli(f"{EVAL} --limit 6")
    forecast = dry(cli, EVAL)
    assert forecast["stored_calls"] == 6
    assert expected(forecast) == pytest.approx(spent(cli, EVAL))
    assert expected(dry(cli, EVAL)) == FREE


def test_replies_to_other_questions_give_the_length_too(cli, served):
    served(World(usage=(80, 900)), **PRICES)
    cli("eval cot --model mock", write_sums("others.jsonl", 6, start=100))
    forecast = dry(cli, EVAL)
    assert forecast["assumptions"] == ["mock: 900 tokens a reply, the mean of 6 stored replies"]
    assert expected(forecast) == pytest.approx(spent(cli, EVAL), rel=0.05)


@pytest.mark.parametrize("method", ["auto", "format-adapter", "auto-evolve", "self-consistency"])
def test_a_compile_makes_about_the_calls_expected_and_is_then_free(cli, served, method):
    served(**PRICES)
    line = f"{COMPILE} --method {method}"
    assert expected(dry(cli, line))["calls"] == pytest.approx(spent(cli, line)["calls"], rel=0.3)
    assert expected(dry(cli, line)) == FREE


def test_a_compile_that_its_budget_stopped_is_estimated_from_where_it_is(cli, served):
    served(World(usage=(50, 900)), **PRICES)
    line = f"{COMPILE} --set judge=false"  # whether a judge passes its test cannot be known beforehand
    cli(f"{line} --max-calls 120", code=3)
    assert expected(dry(cli, line)) == pytest.approx(spent(cli, line), rel=0.3)


@pytest.mark.parametrize("change", ["--set formats=9", "--teacher other", "--set models=other"])
def test_a_finished_compile_is_not_free_with_other_ways(cli, served, change):
    served(**PRICES)
    served(alias="other", **PRICES)
    cli(COMPILE)
    assert expected(dry(cli, f"{COMPILE} {change}"))["calls"] >= 3 * 18


def test_a_program_is_estimated_by_what_its_compile_measured(cli, served):
    served(World(usual=1.0, usage=(50, 900)), **PRICES)
    cli(COMPILE)
    line = "eval program.json sums.jsonl --no-store"
    assert expected(dry(cli, line))["tokens"] == pytest.approx(spent(cli, line)["tokens"])


def test_only_a_model_that_thinks_is_costed_for_thinking(cli, served):
    tokens = {}
    for name, params in {
        "plain": {},
        "off": {"model": "openai/gpt-5.4-mini"},
        "on": {"model": "openai/gpt-5.4-mini", "reasoning_effort": "medium"},
    }.items():
        served(**params)
        tokens[name] = dry(cli, EVAL)["tokens"]["expected"]
    assert tokens["plain"] == tokens["off"] == tokens["on"] - 24 * 1000


def test_a_tables_cells_give_the_lengths_without_a_store():
    task, questions = Task("Add.", "number"), [Question({"question": f"{n} + 1?"}) for n in range(10)]
    with Engine(store=False) as engine:
        measured = {"cot": [Usage(1, 40, 800), Usage(1, 60, 1000), Usage()]}
        estimator = Estimator(task, Roles(engine, "openai/gpt-5.4-mini"), measured)
        assert estimator.ask([chain_of_thought(task)], questions).tokens == 9500


def test_estimates_add_up_and_an_unknown_price_stays_unknown():
    both = Estimate({"a": 2}, 10, 1.0, assumptions=("x",)) + Estimate(
        {"a": 1, "b": 4}, 5, None, 0, ("x", "y")
    )
    assert (both.stages, both.tokens, both.cost, both.assumptions) == ({"a": 3, "b": 4}, 15, None, ("x", "y"))
