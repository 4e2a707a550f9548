"""Models that LiteLLM's table gives a deprecation date."""

import re
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.models.config.model_info import deprecation
from support.program_files import write_program
from support.world import write_sums

ROOT = Path(__file__).parents[3]
DATED = "openai/gpt-4o-mini"


def test_a_program_says_once_that_its_model_has_a_date(cli, served, caplog, monkeypatch):
    served(model=DATED)
    compiled = cli(f"compile {write_sums('dev.jsonl', 8)} --model mock --method cot --no-track")
    caplog.clear()
    program = manyways.load("program.json")
    assert caplog.messages == [deprecation(DATED)]
    program("What is 1 plus 2?")
    assert len(caplog.messages) == 1
    monkeypatch.delenv("MANYWAYS_CONFIG")
    for result in (compiled, cli("show program.json")):
        assert result.err.count(f"{DATED} has a deprecation date, 2027-01-14") == 1


@pytest.mark.parametrize("chosen", [None, dspy.LM(DATED)], ids=["named", "lm"])
def test_a_file_that_records_no_more_than_the_name_says_so_too(caplog, chosen):
    manyways.load(write_program(model=DATED), model=chosen)
    assert caplog.messages == [deprecation(DATED)]


def test_other_models_get_no_notice():
    names = "openai/gpt-5.4-mini", "local", "small", "hosted_vllm/gpt-4o-mini"
    assert not any(map(deprecation, names))


def test_no_page_help_text_or_example_names_a_model_that_has_a_date():
    sources = (f"{folder}/**/*.py" for folder in ("src", "programs", "optimizers", "evals", "signatures"))
    patterns = ("README.md", "CONTRIBUTING.md", "docs/*.md", "examples/*", "evals/**/*.yaml", *sources)
    texts = {path: path.read_text() for pattern in patterns for path in ROOT.glob(pattern)}
    del texts[ROOT / "src/manyways/models/config/model_info.py"]  # it corrects the table for some models
    named = {
        word: path for path, text in texts.items() for word in re.findall(r"\w[\w./:-]*[-/][\w.:-]*\w", text)
    }
    assert "openai/gpt-5.4-mini" in named
    assert {word: path for word, path in named.items() if deprecation(word)} == {}
