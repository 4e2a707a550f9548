import json
import re
import tomllib
from pathlib import Path

import pytest

from manyways.cli.app import invoke
from manyways.evals.experiments.outcomes import recompute
from manyways.evals.experiments.tables import section_blocks
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import read_spec
from support import reference

ROOT = Path(__file__).parents[1]
EVIDENCE = ROOT / "docs/evidence/live-3b"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_command_reference_matches_the_help():
    assert reference.PAGE.read_text() == reference.reference(), "run tests/support/reference.py"


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text() + (ROOT / "docs/search.md").read_text()
    flags = {"method", "seed", "trials"}
    assert [
        name for name in CompileSettings.model_fields if f"`{name}`" not in text and name not in flags
    ] == []


def test_the_live_tables_follow_from_the_published_outcomes():
    blocks = section_blocks(recompute(EVIDENCE / "outcomes.csv"))
    tables = [block for block in "\n\n".join(blocks).split("\n\n") if block.startswith("|")]
    assert tables[0] in (ROOT / "README.md").read_text()
    assert all(table in (ROOT / "docs/results.md").read_text() for table in tables[:2])
    assert [table for table in tables if table not in (EVIDENCE / "results.md").read_text()] == []


def test_a_search_on_the_published_dev_table_asks_first_what_the_program_does(capsys):
    table = EVIDENCE / "arc-challenge-test.dev.jsonl"
    assert invoke(["tune", str(table), "--out", "page.html", "--json", "--no-track"]) == 0
    first = read_spec(EVIDENCE / "arc-challenge-test.program.json").policy.ways[0]
    assert json.loads(capsys.readouterr().out)["policy"]["ways"][0] == f"{first}#1"
    assert first in Path("page.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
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
