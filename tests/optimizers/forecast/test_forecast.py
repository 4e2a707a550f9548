"""Forecasts beside what the same commands then spend, on a scripted model."""

import re
from pathlib import Path

import pytest

import manyways
from manyways.core.task import Example, Question, Task
from manyways.models.engine import Engine
from manyways.optimizers.compiler import Compiler
from manyways.optimizers.forecast.compile import assumed_forecast
from manyways.optimizers.forecast.estimate import Forecast, Span
from manyways.programs.lm.roles import Roles
from support.world import World, write_sums

PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6}
COMPILE = "compile sums.jsonl --model mock --no-track --trials 5 --set formats=3 --set max_depth=1"
EVAL = "eval cot sums.jsonl --model mock"


@pytest.fixture(autouse=True)
def _sums():
    write_sums("sums.jsonl", 24)


def dry(cli, line):
    return cli(f"{line} --dry-run --json").json["forecast"]


def expected(forecast):
    return {name: forecast[name]["expected"] for name in ("calls", "tokens", "cost")}


def test_a_first_forecast_calls_nothing_and_states_its_assumption(cli, served):
    server = served(**PRICES)
    printed, forecast = cli(f"{COMPILE} --dry-run").out, dry(cli, COMPILE)
    assert all(words in printed for words in ("Expected", "At most", "mock: assumed 250 tokens"))
    assert "flex" not in printed
    for span in (forecast[name] for name in ("calls", "tokens", "cost", "seconds")):
        assert span["low"] < span["expected"] < span["high"] < span["bound"]
    assert not server.requests
    assert not Path("home").exists()


def test_stored_replies_are_free_and_give_the_length_of_the_others(cli, served):
    served(World(usage=(50, 900)), **PRICES)
    cli(f"{EVAL} --limit 6")
    forecast = dry(cli, EVAL)
    assert forecast["stored_calls"] == 6
    assert expected(forecast) == pytest.approx(cli(f"{EVAL} --json").json["spent"])
    assert expected(dry(cli, EVAL)) == {"calls": 0, "tokens": 0, "cost": 0}


def test_replies_to_other_questions_give_the_length_too(cli, served):
    served(World(usage=(80, 900)), **PRICES)
    cli("eval cot --model mock", write_sums("others.jsonl", 6, start=100))
    forecast = dry(cli, EVAL)
    assert forecast["assumptions"] == ["mock: 900 tokens a reply, the mean of 6 stored replies"]
    assert expected(forecast) == pytest.approx(cli(f"{EVAL} --json").json["spent"], rel=0.05)


def test_a_compile_that_a_cap_stopped_is_forecast_from_where_it_is(cli, served):
    served(World(usage=(50, 900)), **PRICES)
    line = f"{COMPILE} --set judge=false"  # whether a judge passes its test cannot be known beforehand
    cli(f"{line} --max-calls 120", code=3)
    forecast = dry(cli, line)
    assert "set-up" not in forecast["stages"]
    assert expected(forecast) == pytest.approx(cli(f"{line} --json").json["spent"], rel=0.2)
    assert expected(dry(cli, line)) == {"calls": 0, "tokens": 0, "cost": 0}


@pytest.mark.parametrize("method", ["auto", "format-adapter", "auto-evolve"])
def test_the_pilot_revises_the_figure_and_costs_nothing_more(cli, served, method):
    server = served(World(usage=(50, 1800)), **PRICES)
    line = f"{COMPILE} --method {method}"
    assumed, result = dry(cli, line)["cost"]["expected"], cli(f"{line} --json")
    revised = float(re.search(r"from the first replies:[^$]*\$(\d+\.\d+)", result.err)[1])
    assert 2 * assumed < result.json["spent"]["cost"]
    assert revised == pytest.approx(result.json["spent"]["cost"], rel=0.3)
    settings = {"formats": 3, "max_depth": 1}
    options = {"model": "mock", "method": method, "trials": 5, "settings": settings, "track": False}
    server.requests.clear()
    manyways.compile("sums.jsonl", progress=False, store=False, **options)  # which has no pilot
    assert len(server.requests) >= result.json["spent"]["calls"]


def test_a_program_is_forecast_by_what_its_compile_measured(cli, served):
    served(World(usual=1.0, usage=(50, 900)), **PRICES)
    cli(COMPILE)
    line = "eval program.json sums.jsonl --no-store"
    assert dry(cli, line)["tokens"]["expected"] == pytest.approx(
        cli(f"{line} --json").json["spent"]["tokens"]
    )


def test_only_a_model_that_thinks_is_costed_for_thoughts(cli, served):
    tokens = {}
    for name, params in {
        "plain": {},
        "off": {"model": "openai/gpt-5.4-mini"},
        "on": {"model": "openai/gpt-5.4-mini", "reasoning_effort": "medium"},
    }.items():
        served(**params)
        tokens[name] = dry(cli, EVAL)["tokens"]["expected"]
    assert tokens["plain"] == tokens["off"] == tokens["on"] - 24 * 1000


def test_the_flex_tier_is_offered_where_there_is_one(cli):
    line = "eval cot sums.jsonl --model openai/gpt-5.4-mini"
    forecast = dry(cli, line)
    assert forecast["flex_saving"] == pytest.approx(forecast["cost"]["expected"] / 2)
    assert "service_tier: flex" in cli(f"{line} --dry-run").out


def test_a_rate_limit_sets_the_time(cli, served):
    served(rpm=2)
    assert dry(cli, EVAL)["seconds"]["expected"] == 11 * 60


def test_the_quick_figure_ignores_the_store(cli, served, tmp_path):
    served(World(usage=(50, 900)), **PRICES)
    examples = [
        Example(str(n), Question({"question": f"What is {n} plus 1?"}), str(n + 1)) for n in range(20)
    ]

    def quick():
        with Engine(config=tmp_path / "models.yaml") as engine:
            compiler = Compiler.configure(Task("Add.", "number"), Roles(engine, "mock"))
            return assumed_forecast(compiler, compiler.split(examples))

    before = quick()
    cli(EVAL)
    assert quick() == before


def test_forecasts_add_up_and_an_unknown_price_stays_unknown():
    one = Forecast({"a": Span(1, 2, 3, 2)}, Span(1, 2, 3, 2), assumptions=("x",))
    both = one + Forecast({"a": Span(1, 1, 1, 1), "b": Span()}, cost=None, assumptions=("x", "y"))
    assert (both.stages, both.cost, both.assumptions) == (
        {"a": Span(2, 3, 4, 3), "b": Span()},
        None,
        ("x", "y"),
    )
