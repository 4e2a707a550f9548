"""The replies that stopped a run are asked for again."""

import itertools

import pytest

import manyways
from support.adder import right, total_in, write_adder
from support.server import Scripted
from support.world import write_sums

NOTICE = "Service temporarily unavailable. Please try again later."
PAGE = "<html><head><style>b {top: 0}</style></head><body><h1>Error 503</h1></body></html>"
_ids = itertools.count()
OUTAGES = {
    "notice": lambda _: NOTICE,
    "each different": lambda _: f"Upstream is down. Ticket {'x' * next(_ids)}",
    "long": lambda _: f"{NOTICE} " * 20,
    "web page": lambda _: "<html><body>Back soon.</body></html>",
    "cut off": lambda _: Scripted("Let me", "length"),
}


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
def test_a_rerun_asks_again_for_the_replies_that_stopped_it_and_for_no_others(served, cli, outage):
    server = served(lambda body: right(body) if len(server.requests) <= 5 else outage(body), max_tokens=500)
    command = f"run {write_adder()} {write_sums('sums.jsonl', 60)} --out answered.csv --json"
    assert "Stopped early" in cli(command, code=1).err
    server.script = right

    rerun = cli(command).json

    assert (rerun["answered"], rerun["spent"]["calls"]) == (60, 55)


def test_a_rerun_during_the_outage_leaves_nothing_behind_either(served, cli):
    server = served(lambda _: NOTICE)
    program = write_adder(ways=[{"sample": sample} for sample in range(3)])
    command = f"eval {program} {write_sums('sums.jsonl', 30)} --json"
    for _ in range(2):
        cli(command, code=1)
    server.script = right

    assert cli(command).json["replies"] == {"answered": 90}


def test_a_loaded_program_keeps_none_of_the_replies_that_stopped_it(served):
    server, questions = served(lambda _: NOTICE), [f"What is {n} plus 1?" for n in range(20)]
    program = manyways.load(write_adder())
    with pytest.raises(manyways.ManywaysError, match="Stopped early"):
        list(map(program, questions))
    server.script = right

    assert [each.answer for each in map(manyways.load("adder.json"), questions)] == [
        str(n + 1) for n in range(20)
    ]


def test_a_web_page_is_never_kept_and_a_models_own_abstention_is(served, cli):
    odd = {1000: "<!DOCTYPE html>Back soon.", 1008: "I cannot tell."}
    server = served(lambda body: odd.get(total_in(body)) or right(body))
    command = f"run {write_adder()} {write_sums('sums.jsonl', 10)} --out answered.csv --json"
    assert cli(command).json["abstained"] == 2
    server.script = right

    rerun = cli(command).json

    assert (rerun["abstained"], rerun["spent"]["calls"]) == (1, 1)


def test_a_page_that_reports_an_outage_is_no_answer_and_is_tried_again(served):
    server = served(lambda body: PAGE if len(server.requests) == 1 else right(body))
    assert manyways.load(write_adder())("What is 2 plus 3?").answer == "5"


def test_a_gate_gives_no_verdict_on_such_a_page(served, cli):
    served(lambda body: PAGE if total_in(body) == 1008 else right(body), num_retries=1)
    command = f"eval {write_adder()} {write_sums('sums.jsonl', 10)} --fail-under 0.5"
    assert "outage page" in " ".join(cli(command, code=1).err.split())
