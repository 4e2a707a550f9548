import json
import re
import tomllib
from pathlib import Path

import pytest

from manyways.cli.app import invoke
from manyways.core.text_table import TextTable
from manyways.evals.experiments.outcomes import read_outcomes, recompute
from manyways.evals.experiments.tables import ACROSS_SETS, section_blocks
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import read_spec
from support import reference

ROOT = Path(__file__).parents[1]
EVIDENCE, PEERS = ROOT / "docs/evidence/live-3b", ROOT / "docs/evidence/peers"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_command_reference_matches_the_help():
    assert reference.PAGE.read_text() == reference.reference(), "run tests/support/reference.py"


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text() + (ROOT / "docs/search.md").read_text()
    flags = {"method", "seed", "trials"}
    assert [
        name for name in CompileSettings.model_fields if f"`{name}`" not in text and name not in flags
    ] == []


def tables_of(study, section=None):
    sections = [each for each in recompute(study / "outcomes.csv") if section in (None, each.name)]
    return [block for block in "\n\n".join(section_blocks(sections)).split("\n\n") if block.startswith("|")]


@pytest.mark.parametrize(("study", "section"), [(EVIDENCE, ACROSS_SETS), (PEERS, "tweet_emotion")])
def test_the_live_tables_follow_from_the_published_outcomes(study, section):
    methods, gains = tables_of(study, section)
    assert f"{methods}\n\n{gains}" in (ROOT / "docs/results.md").read_text()
    assert [table for table in tables_of(study) if table not in (study / "results.md").read_text()] == []


@pytest.mark.parametrize("peer", ["MIPROv2", "KNNFewShot", "GEPA"])
def test_the_readme_gives_the_gain_over_each_peer_that_the_outcomes_do(peer):
    gains = tables_of(PEERS, "tweet_emotion")[1].replace("knn-few-shot", "knnfewshot")
    gain, multiple = re.search(rf"\| {peer.lower()} \| (.*?), p.*? \| (.*?) \|", gains).groups()
    assert f"| {peer} | {gain} | {multiple} |" in (ROOT / "README.md").read_text()


def test_the_size_and_depth_tables_follow_from_the_published_outcomes():
    votes = read_outcomes(PEERS / "outcomes.csv")["gsm8k"]
    section = (ROOT / "docs/results.md").read_text().split("## Format-set size and refine depth")[1]
    grid, gains = (
        [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]
        for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[:2]
    )

    def printed(*values):
        return TextTable("", ("",) * len(values), (values,)).markdown().splitlines()[-1][2:-2].split(" | ")

    def cell(*voters):
        vote = votes.get(" + ".join(filter(None, voters)))
        return ", ".join(printed(vote.accuracy, vote.tokens_per_question)).replace(".0%", "%") if vote else ""

    sizes = ["", "1 format", "2 formats", "3 formats", "4 formats"]
    depths = ["", "depth 0", "depth 1", "depth 2"]
    assert grid == [[str(n), *(cell(size, depth) for depth in depths)] for n, size in enumerate(sizes)]
    assert gains == [printed(ours, other, votes[ours].gain_over(votes[other])) for ours, other, _ in gains]


def test_a_search_on_the_published_dev_table_asks_first_what_the_program_does(capsys):
    table = EVIDENCE / "arc-challenge-test.dev.jsonl"
    assert invoke(["tune", str(table), "--out", "page.html", "--json", "--no-track"]) == 0
    first = read_spec(EVIDENCE / "arc-challenge-test.program.json").policy.ways[0]
    assert json.loads(capsys.readouterr().out)["policy"]["ways"][0] == f"{first}#1"
    assert first in Path("page.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)#"]+)', page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("manyways", *path.parent.relative_to(base).parts))
        for base, folders in (
            (ROOT / "src/manyways", ["."]),
            (ROOT, ["evals", "optimizers", "programs", "signatures"]),
        )
        for folder in folders
        for path in (base / folder).rglob("__init__.py")
    }
    assert found == set(listed)
