"""Control characters in a cell, a reply or a name reach the terminal as text."""

import csv
import logging
import subprocess
import sys
from pathlib import Path

import pytest

import manyways
from support.program_files import write_program

CLEAR, SHOWN = "\x1b[2J", r"\x1b[2J"


@pytest.fixture(autouse=True)
def _tickets(_own_folders):
    rows = [(f"Ticket {n}", ("billing", f"re{CLEAR}fund")[n % 2], "web\x9b2J\u202e") for n in range(12)]
    with Path("d.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label", "source"), *rows])


def test_tables_show_a_cells_escapes_as_text(cli, served):
    served(lambda _: "Answer: billing")
    printed = cli("eval cot d.csv --model mock --by source").out
    assert f"re{SHOWN}fund" in printed
    assert r"web\x9b2J\u202e" in printed
    assert not set(printed) & set("\x1b\x9b\u202e")


def test_python_prints_its_tables_alike(served, capsys):
    served(lambda _: "Answer: billing")
    manyways.evaluate("cot", "d.csv", model="mock")
    printed = capsys.readouterr().err
    assert SHOWN in printed
    assert CLEAR not in printed


def test_a_reply_keeps_its_joiners_and_shows_its_escapes(cli, served):
    served(lambda _: f"می\u200cشود {CLEAR} [bold]:smile:\nAnswer: 5")
    assert f"می\u200cشود {SHOWN} [bold]:smile:" in cli("ask --reasoning", write_program(), "How many?").out


def test_an_error_shows_escapes_as_text(cli):
    assert SHOWN in cli("data", f"missing{CLEAR}.csv", code=2).err
    with pytest.raises(manyways.InputError) as refusal:
        manyways.load(f"missing{CLEAR}.json")
    assert SHOWN in str(refusal.value)


def test_a_callers_log_handler_gets_escapes_as_text(caplog):
    logging.getLogger("manyways.anything").warning("The column %s is left out.", CLEAR)
    assert caplog.messages == [f"The column {SHOWN} is left out."]


def test_with_no_log_handler_a_notice_is_still_printed_once():
    script = f"import logging, manyways; logging.getLogger('manyways.anything').warning({CLEAR!r})"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == f"{SHOWN}\n"
    )
