import json
import re
from pathlib import Path

import pytest

from support.world import World, kind_of


def script(body):
    return "Answer: 69" if kind_of(body) == "answer" else World()(body)


@pytest.mark.usefixtures("tracked")
def test_the_demo_shows_both_papers_then_the_search_then_the_test(cli, served):
    served(script)
    out = cli("demo --model mock").out
    program = json.loads(Path("manyways-demo/program.json").read_text())
    formats = [way["instruction"] for way in program["ways"] if "format" in way]
    written, searched, tested = re.split(r"by size and depth|On 6 test questions *\n", out)
    assert [way["name"] for way in program["ways"]][:5] == ["cot", "French", "Ledger", "plan 0", "plan 1"]
    assert all(instruction in written for instruction in formats)
    before, after = written.split("before REFINE")[1].split("after REFINE")
    assert ("Skill 1" in before, "Skill 1" in after) == (False, True)
    assert re.search(r"Formats +No plan +Depth 0 +Depth 1", searched)
    assert "same 10 dev questions" in " ".join(searched.split())
    (chosen,) = (line for line in searched.splitlines() if "(chosen)" in line)
    assert program["policy"]["ways"][0] in chosen
    assert all(words in tested for words in ("Answer: 69", "too few to prove anything"))
    assert re.search(r"To open the run in MLflow: .+ ui\n", tested)
    assert Path("manyways-demo/program.html").exists()


@pytest.mark.usefixtures("tracked")
def test_the_demo_prints_json_alone_when_asked(cli, served):
    served(script)
    result = cli("demo --model mock --json").json
    assert {(point["format_set_size"], point["refine_depth"]) for point in result["grid"]} >= {(1, 0), (2, 1)}
