"""At a terminal, an expensive job with no cap asks first."""

import io
import sys
from pathlib import Path

import pytest

from support.world import write_sums

COMPILE = "compile dev.jsonl --model mock --no-track --trials 2 --set formats=0 --set chains=0"


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def terminal(monkeypatch, capsys):
    """Make a terminal at which the user types some text."""

    def start(typed):
        monkeypatch.setattr(sys, "stdin", Keyboard(typed))
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    return start


@pytest.fixture
def expensive(served):
    write_sums("dev.jsonl", 8)
    return served(input_cost_per_token=0.01, output_cost_per_token=0.01)


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_nothing_is_spent_unless_the_user_agrees(cli, expensive, terminal, typed):
    terminal(typed)
    assert "Go on?" in cli(COMPILE, code=1).err
    assert not expensive.requests
    assert not Path("program.json").exists()


def test_it_goes_on_once_agreed_and_does_not_ask_for_stored_replies(cli, expensive, terminal):
    terminal("y\n")
    assert "Go on?" in cli(COMPILE).err
    assert "Go on?" not in cli(COMPILE).err


@pytest.mark.parametrize("flag", ["--yes", "--max-calls 5000", "--max-cost 90000"])
def test_a_cap_or_a_yes_is_an_answer(cli, expensive, terminal, flag):
    terminal("n\n")
    assert "Go on?" not in cli(f"{COMPILE} {flag}").err


def test_a_cheap_compile_and_a_script_are_not_asked(cli, served, expensive, terminal):
    assert "Go on?" not in cli(COMPILE).err
    served(alias="cheap", input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    terminal("n\n")
    assert "Go on?" not in cli(f"{COMPILE} --model cheap --no-store").err
