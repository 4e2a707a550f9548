import json
import re
from collections import Counter
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.evals.report.page import report_page
from manyways.programs.file import ProgramSpec
from manyways.programs.ways.base import Way
from support.methods import OVERFLOW
from support.server import Scripted
from support.world import World, sums, write_sums

pytestmark = pytest.mark.usefixtures("tracked")

SMALL = "--trials 4 --set formats=2 --set max_depth=1 --set samples=0"
TRACKED = f"compile dev.jsonl --model mock {SMALL} --json"
COMPILE = f"{TRACKED} --no-track"
COT = "compile dev.jsonl --test test.jsonl --model mock --method cot --json --no-track"


@pytest.fixture(autouse=True)
def _data(_own_folders):
    write_sums("dev.jsonl", 12)
    write_sums("test.jsonl", 10, start=100)


def test_a_compile_writes_and_logs_every_part_in_order(cli, served, page):
    import mlflow

    server = served(World(usual=0.4))
    result = cli(TRACKED, "--test", "test.jsonl").json
    report, evidence = page(result["report"]), result["evidence"]
    assert result["report"] == "program.html"
    parts = re.findall(r'<(?:header|section) id="(\w+)"', report)
    assert parts == ["verdict", "front", "parameters", "grid", "ways", "wrong"]
    assert evidence["verdict"] in report.part("verdict").words
    assert report.part("front").count('class="whisker') == len(evidence["methods"]) == 3
    assert "Chosen, on dev" in report.part("front").words
    tiles = re.findall(r'<svg class="tile".*?</svg>', report.part("parameters"), re.DOTALL)
    assert len(tiles) == len({re.match(r"<[^>]*>", tile)[0] for tile in tiles}) >= 2 * 2
    assert all(re.search(r"\d% \d+% to \d+% \d+ tokens$", page(tile).words) for tile in tiles)
    assert "from plan 0: 1 added" in report.part("ways").words

    for name, method in zip(
        ("Program", "Chain of thought", "Self-Consistency"), evidence["methods"], strict=True
    ):
        assert report.statuses(name)[0].count("right") == round(10 * method["accuracy"]["value"])
    missed = sum(mark != "right" for grid in report.statuses("Program") for mark in grid)
    assert report.count('<details class="question">') == missed > 0
    assert len(server.requests) == result["spent"]["calls"]

    logged = mlflow.MlflowClient().download_artifacts(result["mlflow_run_id"], "report.html", ".")
    assert Path(logged).read_text(encoding="utf-8") == report
    cli(COMPILE, "--test", "test.jsonl")
    assert page() == report


def test_each_kind_of_reply_has_its_own_sign(cli, served, page):
    odd = {
        "1100": Scripted("Answer: 1"),
        "1101": Scripted("I cannot tell."),
        "1102": Scripted("First I", finish_reason="length"),
        "1103": OVERFLOW,
    }
    world = World(usual=1.0)
    served(lambda body: next((r for n, r in odd.items() if f"is {n}" in str(body)), None) or world(body))
    cli(COT)
    report = page()
    assert Counter(*report.statuses("cot")) == Counter(right=6, wrong=1, abstained=1, truncated=1, failed=1)
    assert report.statuses("Program") == report.statuses("cot")
    signs = dict(re.findall(r'class="status (\w+)"[^>]*>(.)<', report.part("grid")))
    assert len(set(signs.values())) == len(signs) == 6
    wrong = report.part("wrong").words
    assert "missed 4 of 10 questions." in wrong
    assert all(text in wrong for text in ("What is 1101 plus 707?", "Expected 1808", "I cannot tell."))
    assert 'id="parameters"' not in report


def test_with_no_test_questions_only_dev_figures_are_shown(cli, served, page):
    served()
    cli(COMPILE, "--set", "check_share=0")
    report = page()
    assert "was not run on test questions" in report.part("verdict").words
    assert 'class="whisker' not in report
    assert "chosen point, dev" in report.part("front").words
    assert len(report.statuses("Program")) == 1


@pytest.mark.parametrize(("calls", "measured"), [(0, False), (5, True), (40, True)])
def test_a_compile_stopped_at_a_cap_has_a_report(cli, served, page, calls, measured):
    served()
    result = cli(COMPILE, "--max-calls", calls, "--concurrency", 1, code=3)
    report = page(result.json["report"])
    assert "Stopped at --max-calls" in report.part("verdict").words
    assert ('id="front"' in report) == measured


def test_the_dev_row_is_whole_when_the_program_uses_the_judge(served, page):
    served(World(usual=0.5))
    settings = {"formats": 2, "max_depth": 0, "samples": 0, "check_share": 0, "selector": "sequential"}
    program = manyways.compile(
        sums(40), model="mock", trials=20, settings=settings, out="p.json", track=False
    )
    assert program.spec.params["judge"]
    assert "unasked" not in page("p.html").statuses("Program")[0]


def test_the_report_never_runs_a_users_metric(served, page):
    served(World(usual=0.5))
    asked = []

    def metric(example, prediction):
        asked.append(prediction.answer)
        return prediction.answer == example.answer

    settings = {"fixed_formats": ["French", "Ledger", "Tally"], "format_set_size": 3, "selector": "vote"}
    options = {"model": "mock", "metric": metric, "method": "format-adapter", "settings": settings}
    manyways.compile(sums(16), trials=1, track=False, **options)
    without = len(asked)
    manyways.compile(sums(16), trials=1, track=False, out="p.json", **options)
    assert len(asked) == 2 * without
    assert "not graded" in page("p.html").part("grid").words


def test_a_users_own_page_is_left_alone(cli, served):
    served()
    Path("program.html").write_text("<!doctype html><p>mine")
    result = cli(COT)
    assert Path("program.html").read_text() == "<!doctype html><p>mine"
    assert (result.json["report"], "program.html is not a manyways report" in result.err) == (None, True)


def test_a_fault_in_the_report_does_not_lose_the_program(cli, served, monkeypatch):
    served()
    monkeypatch.setattr("manyways.api.compiling.report_page", lambda **results: 1 / 0)
    result = cli(COT.removesuffix(" --no-track"))
    assert "The report could not be built" in result.err
    assert result.json["mlflow_run_id"]
    assert json.loads(Path("program.json").read_text())["evidence"]


def test_an_older_program_whose_test_questions_were_seen_is_flagged_first(cli, served, page):
    served()
    out = cli("compile dev.jsonl --model mock --method direct").out
    assert "Report:  program.html" in out
    program = json.loads(Path("program.json").read_text())
    program["evidence"]["overlap"] = 2
    Path("program.json").write_text(json.dumps(program))
    cli("report program.json --out program.html")
    assert page().part("verdict").words.startswith("Not a fair test")


def test_a_classifiers_page_has_its_classes_and_confusions(cli, served, page):
    served(lambda body: "Answer: billing")
    rows = [{"question": f"Ticket {n}", "answer": ("billing", "login")[n % 2]} for n in range(16)]
    for name, part in (("dev.jsonl", rows[:8]), ("test.jsonl", rows[8:])):
        Path(name).write_text("\n".join(map(json.dumps, part)))
    cli(COT, "--answer-type", "label")
    words = page().part("breakdown").words
    assert all(
        text in words for text in ("macro-F1 33.3%", "billing 4 50.0% 100.0% 66.7%", "login -> billing 4")
    )


def test_agreement_with_a_reference_is_not_called_accuracy(cli, served, page):
    served(World(usual=0.5)), served(World(usual=1.0), "large")
    Path("dev.jsonl").write_text("\n".join(json.dumps({"question": row["question"]}) for row in sums(16)))
    cli(COMPILE, "--reference", "large", "--answer-type", "number", "--set", "unit=tokens")
    report = page()
    words = " ".join(report.part(name).words for name in ("front", "parameters", "grid", "wrong"))
    assert "Agreement against cost" in words
    assert not re.search(r"(?i)accuracy|\bright\b|\bwrong\b", words)


def test_a_program_compiled_without_labels_has_a_page_that_claims_nothing(cli, served, page):
    served()
    Path("dev.jsonl").write_text("\n".join(json.dumps({"question": row["question"]}) for row in sums(4)))
    cli(COMPILE, "--method", "auto-evolve")
    assert re.findall(r'<(?:header|section) id="(\w+)"', page()) == ["verdict", "ways"]
    assert "nothing is claimed of its accuracy" in page().part("verdict").words


def test_every_kind_of_way_is_listed_as_text(cli, served, page):
    class Lookup(Way):
        table: dict[str, str]

    served()
    cli(COT)
    program = json.loads(Path("program.json").read_text())
    program["ways"] += [
        {"name": "<b>rule", "kind": "module"},
        {"name": "tree", "kind": "tree-of-thought", "model": "large"},
        {"name": "in German", "kind": "clsp", "natural_language": "German"},
        {"name": "other", "kind": "<i>NotImported", "size": 3},
        Lookup(name="lookup", table={}).to_json(),
    ]
    ways = page(report_page(spec=ProgramSpec.model_validate(program))).part("ways")
    for words in (
        "cot in use",
        "<b>rule module Answers by a module that the user supplies",
        "tree tree-of-thought, large Votes on sampled plans",
        "in German clsp Restates the question",
        "other <i>NotImported A way whose class has not been imported",
    ):
        assert words in ways.words
    assert "lookup Lookup Other ways" in ways.words
    assert "<b>rule" not in ways
    assert "<i>NotImported" not in ways


def test_a_users_rule_is_shown_as_free(served, page):
    class Adder(dspy.Module):
        def forward(self, question):
            return dspy.Prediction(answer=str(sum(map(int, re.findall(r"\d+", question)))))

    served(World(usual=0.5))
    settings = {"formats": 1, "max_depth": 0, "samples": 0}
    options = {"model": "mock", "trials": 4, "settings": settings, "out": "p.json", "track": False}
    manyways.Optimizer(ways={"adder": Adder()}, **options).compile(None, trainset=sums(24))
    report = page("p.html")
    verdict = report.part("verdict").words
    assert 'The program asks "adder" alone, with no call.' in verdict
    assert "Cost per question $0.00 " in verdict
    assert '<svg x="0.0%"' in report.part("front")
    assert "adder module in use alone on dev: 100.0%" in report.part("ways").words
