import re
import tomllib
from pathlib import Path

import pytest

from manyways.evals.studies.outcomes import recompute
from manyways.evals.studies.tables import section_blocks
from manyways.optimizers.settings import CompileSettings
from support import reference

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_command_reference_matches_the_help():
    assert reference.PAGE.read_text() == reference.reference(), "run tests/support/reference.py"


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text() + (ROOT / "docs/search.md").read_text()
    flags = {"method", "seed", "trials"}
    assert [
        name for name in CompileSettings.model_fields if f"`{name}`" not in text and name not in flags
    ] == []


def test_the_live_table_follows_from_the_published_outcomes():
    blocks = section_blocks(recompute(ROOT / "docs/evidence/live-gsm8k.csv"))
    methods = next(block for block in blocks if block.startswith("|"))
    assert methods in (ROOT / "docs/results.md").read_text()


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
