"""The commands on a file that DSPy's `save` wrote for a compiled module."""

import json
import shutil
from pathlib import Path

import pytest

from support.released import V2


@pytest.fixture
def saved():
    Path("rows.csv").write_text("note,order,total\nOne.,order 1,8\n")
    return shutil.copy(V2 / "modules" / "bills.json", "bills.json")


def test_it_has_a_report(cli, saved):
    cli(f"report {saved}")
    assert "the predictor respond.predict of a DSPy module" in Path("bills.html").read_text()


def test_a_report_is_of_the_predictor_that_is_named(cli, saved):
    state = json.loads(Path(saved).read_text())
    Path(saved).write_text(json.dumps({"draft": state["respond.predict"], **state}))
    assert "--predictor" in cli(f"report {saved}").err
    cli(f"report {saved} --predictor draft")
    assert "the predictor draft of" in Path("bills.html").read_text()
    assert "draft, respond.predict" in cli(f"report {saved} --predictor other", code=2).err


def test_a_module_with_no_compiled_predictor_is_not_called_damaged(cli):
    assert "no predictor that" in cli("report", V2 / "modules" / "helpdesk.json", code=2).err


@pytest.mark.parametrize(
    "line",
    [
        "ask bills.json 5",
        "run bills.json rows.csv --out new.csv",
        "eval bills.json rows.csv",
        "serve bills.json --port 0",
        "compile rows.csv --from bills.json --out new.json",
        "compile rows.csv --out bills.json",
    ],
)
def test_a_command_that_needs_its_code_says_what_to_do(cli, served, saved, line):
    server, before = served(), Path(saved).read_bytes()
    told = " ".join(cli(line, code=2).err.split())
    assert "--module package.module:Class" in told
    assert "damaged" not in told
    assert (server.requests, Path(saved).read_bytes()) == ([], before)
