"""Whole studies, through the command, on a scripted model."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from manyways.evals.experiments.study_set import ANALYSES
from support.server import Scripted
from support.world import World, kind_of, write_sums

RUN = "study mine.yaml --out out --model mock --json"
FREE = [
    "ablations",
    "equation-5",
    "gain-by-category",
    "gain-by-format-count",
    "selection-ratio",
    "distinct-answers",
    "score-quality",
    "tokens",
    "calls-against-accuracy",
]
PAPERS = ["self-consistency", "format-adapter", "auto-evolve"]


def write_study(methods=PAPERS, analyses=(), data=None, **more):
    data = data or [write_sums("sums.jsonl", 8)]
    settings = {"formats": 3, "max_depth": 2, "samples": 3, "trials": 5}
    study = {"version": 1, "data": data, "methods": methods, "analyses": list(analyses), "settings": settings}
    Path("mine.yaml").write_text(yaml.safe_dump(study | more))


def tables(result, section=-1):
    return {t["title"]: {row[0]: row[1:] for row in t["rows"]} for t in result["sections"][section]["tables"]}


def test_stored_replies_are_enough_for_most_analyses(served, cli):
    served()
    write_study()
    cli(RUN)
    write_study(analyses=FREE)
    result = cli(RUN, "--max-calls", 0).json
    found = tables(result)
    assert len(found) == 11
    assert found["Ablations"]["format-adapter"][:5] == found["Methods"]["format-adapter"][:5]
    assert found["Gain by number of formats"]["3"] == found["Methods"]["format-adapter"]
    # Its modules, its plan and two refinements; then the formats, three rewrites, 24 answers, and a score
    # for each of the 16 that differ.
    assert [found["Calls against accuracy"][method][1] for method in PAPERS] == [0, 44, 4]
    assert json.loads(Path("out/results.json").read_text())["sections"] == result["sections"]
    assert "### Score quality" in Path("out/results.md").read_text()
    assert "format-adapter" in Path("out/sums-jsonl.html").read_text()


def test_every_analysis_runs_near_its_estimate_and_then_resumes_for_nothing(served, cli):
    student, teacher = served(), served(alias="large")
    write_study(analyses=ANALYSES, seeds=2, repeats=2)
    forecast = cli(RUN, "--teacher", "large", "--dry-run").json["forecast"]
    assert (student.requests, teacher.requests, Path("out").exists()) == ([], [], False)
    first = cli(RUN, "--teacher", "large").json
    assert first["spent"]["calls"] == pytest.approx(forecast["calls"]["expected"], rel=0.6)
    found = tables(first)
    assert found["Accuracy by refine depth"]["depth 2"][:5] == found["Methods"]["auto-evolve"][:5]
    assert found["Spread over seeds"].keys() == {"format-adapter", "auto-evolve"}
    assert {"Without Rewrite", "Repeated sampling", "A teacher's plan on a student"} <= found.keys()
    assert "answer" not in map(kind_of, teacher.requests)
    assert Counter(map(kind_of, teacher.requests))["modules"] == 2  # one for each seed
    assert Counter(map(kind_of, student.requests))["modules"] == 1
    assert [skip["what"] for skip in first["skipped"]] == ["bbh-tasks", "bbh-categories"]
    again = cli(RUN, "--teacher", "large").json
    assert (again["spent"]["calls"], again["sections"]) == (0, first["sections"])


def test_size_by_depth_pays_for_each_cell_once_and_replays_from_the_outcomes(served, cli):
    server = served(World(usual=0.5))
    write_study([], ["size-by-depth"])
    found = tables(cli(RUN).json)["Methods"]
    calls = {"3 formats": 3, "depth 0": 1, "1 format + depth 1": 2, "3 formats + depth 2": 4}
    assert {label: found[label][3] for label in calls} == calls
    assert len(found) == 1 + (4 * 4 - 1) + 2  # chain of thought, the grid, and two formats alone
    assert Counter(map(kind_of, server.requests))["answer"] == 8 * (1 + 3 + 3)
    assert found["2 formats"][1] == found["1 format"][1] != found["3 formats"][1]  # two can only tie
    assert tables(cli("study out/outcomes.csv --json").json)["Methods"] == found
    cells = [json.loads(line) for line in Path("out/sums-jsonl.test.jsonl").read_text().splitlines()]
    assert [len(row["candidates"]) for row in cells] == [3 + 3] * 8
    assert sum(row["candidates"][0]["correct"] for row in cells) / 8 == found["1 format"][1]["value"]


def test_size_by_depth_says_which_way_was_cut_off(served, cli):
    class Rambling(World):
        def __call__(self, body):
            rambles = kind_of(body) == "answer" and "Ledger" in json.dumps(body)
            return Scripted("I add", finish_reason="length") if rambles else super().__call__(body)

    served(Rambling())
    write_study([], ["size-by-depth"])
    cli(RUN)
    assert re.findall(r"(\d+) of 8 replies of (\w+)", Path("out/results.md").read_text()) == [("8", "Ledger")]


def test_sets_from_one_file_have_their_own_names_and_questions(served, cli):
    served()
    source = write_sums("sums.jsonl", 8)
    first, rest = {"source": source, "limit": 3}, {"source": source, "skip": 3, "limit": 4}
    write_study([], data=[first, rest])
    assert "another `name`" in cli(RUN, code=2).err
    write_study([], data=[first, rest | {"name": "rest"}, {"source": source, "name": "none", "skip": 8}])
    [skipped] = cli(RUN).json["skipped"]
    assert "only 8 questions" in skipped["reason"]
    asked = [line.split(",")[:2] for line in Path("out/outcomes.csv").read_text().splitlines()[1:]]
    assert asked == [["sums.jsonl" if n <= 3 else "rest", str(n)] for n in range(1, 8)]


def test_a_budget_keeps_the_finished_methods_and_nothing_is_bought_twice(served, cli, monkeypatch):
    server = served()
    write_study()
    stopped = cli(RUN, "--max-calls", 40, code=3).json
    assert list(tables(stopped)["Methods"]) == ["cot", "self-consistency"]
    assert stopped["spent"]["calls"] == len(server.requests) <= 40
    assert "not complete" in Path("out/results.md").read_text()
    assert len(Path("out/outcomes.csv").read_text().splitlines()) == 1 + 2 * 8
    assert cli(RUN).json["stopped"] is None
    assert "not complete" not in Path("out/results.md").read_text()
    bought = len(server.requests)
    monkeypatch.setenv("MANYWAYS_HOME", "empty")
    assert cli("study mine.yaml --out other --model mock --json").json["spent"]["calls"] == bought


def test_the_folder_alone_resumes_a_study_on_a_fresh_machine(served, cli, monkeypatch):
    server = served()
    write_study(["self-consistency", "auto-evolve"])
    cli(RUN, "--max-calls", 20, code=3)
    monkeypatch.setenv("MANYWAYS_HOME", "second")
    finished = cli(RUN).json
    assert len(server.requests) == 8 + 3 * 8 + 4 + 8
    monkeypatch.setenv("MANYWAYS_HOME", "third")
    assert cli(RUN, "--max-calls", 0).json["sections"] == finished["sections"]


def test_a_study_of_the_first_release_resumes_with_its_prompts(served, cli):
    served()
    write_study(["auto-evolve"])
    old = cli(RUN, "--set", "prompts=compact").json
    for settings in old["settings"].values():
        del settings["prompts"]
    Path("out/results.json").write_text(json.dumps(old))
    for _ in range(2):
        assert cli(RUN, "--max-calls", 0).json["sections"] == old["sections"]


def test_partial_grades_and_costs_reach_the_tables(served, cli):
    served(lambda body: "Answer: red hen", input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    Path("names.jsonl").write_text('{"question": "Who?", "answer": "red fox"}')
    write_study([], data=["names.jsonl"])
    for result in (cli(RUN, "--set", "metric=f1").json, cli("study out/outcomes.csv --json").json):
        table = result["sections"][0]["tables"][0]
        assert "Accuracy" not in table["columns"]
        assert (table["rows"][0][2]["value"], table["columns"][-1]) == (0.5, "Cost")
    assert "% right" not in Path("out/results.md").read_text()


def test_auto_shares_its_plans_and_meets_no_vote_that_its_tokens_do_not_buy(served, cli):
    server = served(World(usual=1))  # so that auto needs one call
    entry = {"source": write_sums("test.jsonl", 8, 100), "dev": write_sums("dev.jsonl", 30), "dev_limit": 12}
    write_study(["auto", "self-consistency", "auto-evolve"], ["ablations"], [entry], equal_tokens=True)
    result = cli(RUN, "--set", "samples=12").json
    found = tables(result)
    assert Counter(map(kind_of, server.requests))["modules"] == 1
    assert found["auto against each method"]["self-consistency"][1] < 3 / 12  # so its baseline is cot
    assert not any(label.startswith("self-consistency x") for label in found["Methods"])
    assert found["Ablations, on the dev questions"]["all formats"][0] == 12
    taught = [json.dumps(body) for body in server.requests if kind_of(body) not in ("answer", "score")]
    assert not any(f"What is {1100 + n} " in prompt for n in range(8) for prompt in taught)
    assert cli("eval out/test-jsonl.program.json test.jsonl --json").json["spent"]["calls"] == 0

    assert "plus" not in Path("out/outcomes.csv").read_text()
    recomputed = cli("study out/outcomes.csv --json").json
    assert recomputed["sections"][0]["tables"] == result["sections"][0]["tables"][:2]
    assert cli("study out/outcomes.csv").out.partition("### Methods")[2] in Path("out/results.md").read_text()


def test_self_consistency_is_run_again_with_the_tokens_of_auto(served, cli):
    served(World(usual=0.3, usage=(10, 10)))  # so that auto needs many calls
    entry = {"source": write_sums("test.jsonl", 8, 100), "dev": write_sums("dev.jsonl", 30)}
    write_study(["auto", "self-consistency"], data=[entry], equal_tokens=True)
    found = tables(cli(RUN, "--set", "judge=false").json)["Methods"]
    *listed, matched = found
    calls = found[matched][3]
    assert (listed, matched) == (["cot", "auto", "self-consistency"], f"self-consistency x{calls:.0f}")
    assert calls == pytest.approx(found["auto"][3], abs=1)


def write_study_of_auto():
    entry = {"source": write_sums("test.jsonl", 8, 100), "dev": write_sums("dev.jsonl", 16)}
    write_study(["self-consistency", "auto"], data=[entry])


def test_the_baselines_reuse_the_replies_that_auto_asked_with_log_probabilities(served, cli):
    def with_tokens(body):
        text = World(usual=1)(body).text
        return Scripted(text, usage=(10, 10), tokens=((text, -0.1),))

    server = served(with_tokens)
    write_study_of_auto()
    result = cli(RUN).json
    assert list(tables(result)["Methods"]) == ["cot", "self-consistency", "auto"]
    tested = [body for body in server.requests if "What is 110" in json.dumps(body)]
    assert (len(tested), sum(bool(body.get("logprobs")) for body in tested)) == (8 + 3 * 8, 8)


def test_the_dev_table_repeats_the_search_and_holds_no_question(served, cli):
    served()
    write_study_of_auto()
    cli(RUN, "--set", "judge=false")
    program = json.loads(Path("out/test-jsonl.program.json").read_text())
    tuned = cli("tune out/test-jsonl.dev.jsonl --trials 5 --no-track --json").json
    assert len(program["front"]) > 1
    for again, first in zip(tuned["front"], program["front"], strict=True):
        assert (again["params"], again["accuracy"]) == (first["params"], first["accuracy"])
        assert again["tokens"] == pytest.approx(first["tokens"], rel=0.05)  # ways that tie may swap places
    table = Path("out/test-jsonl.dev.jsonl").read_text()
    assert ("I add." in table, "plus" in table, "gold" in table) == (False, False, False)


def test_the_dev_table_leaves_out_a_question_on_which_a_call_failed(served, cli):
    overflow = Scripted("This model's maximum context length is 128000 tokens.", status=400)
    served(lambda b: overflow if kind_of(b) == "answer" and "What is 1003 " in json.dumps(b) else World()(b))
    write_study_of_auto()
    cli(RUN)
    assert len(Path("out/test-jsonl.dev.jsonl").read_text().splitlines()) == 15


def test_what_does_not_apply_is_skipped_and_listed(served, cli):
    served()
    write_study(
        ["flextaf", "auto", "direct"], ["teacher-on-student", "seeds"], ["gpqa", write_sums("s.jsonl", 3)]
    )
    run = cli(RUN, "--data-dir", ".")
    skipped = [skip["what"] or skip["data"] for skip in run.json["skipped"]]
    assert skipped == ["gpqa", "flextaf", "auto", "teacher-on-student", "seeds"]
    assert list(tables(run.json)["Methods"]) == ["cot", "direct"]
    for name in skipped:
        assert f"{name} is skipped" in run.err
        assert name in Path("out/results.md").read_text().partition("## Skipped")[2]


def test_a_hard_subset_is_written_and_scored(served, cli):
    served(World(usual=0.5))
    write_study([], data=[{"source": write_sums("sums.jsonl", 20), "hard": 3}])
    result = cli(RUN).json
    assert (result["spent"]["calls"], tables(result)["Methods"]["cot"][0]) == (3 * 20 + 3, 3)
    assert len(cli("data out/sums-jsonl-hard.jsonl --json").json["rows"]) == 3
    assert "by chance alone" in Path("out/results.md").read_text()


def test_no_question_is_hard_for_a_model_that_is_always_right(served, cli):
    served(World(usual=1))
    write_study([], data=[{"source": write_sums("sums.jsonl", 3), "hard": 2}])
    assert "none is hard" in cli(RUN, code=1).err


def test_a_set_whose_every_call_fails_does_not_end_the_study(served, cli):
    overflow = Scripted("This model's maximum context length is 128000 tokens.", status=400)
    served(lambda body: overflow if "What is 11" in json.dumps(body) else World()(body))
    write_study(["direct"], ["tokens"], [write_sums("short.jsonl", 2), write_sums("long.jsonl", 2, 100)])
    result = cli(RUN).json
    assert [section["name"] for section in result["sections"]] == ["short.jsonl"]
    assert "Every question failed" in result["skipped"][0]["reason"]
    write_study([], data=["short.jsonl", write_sums("long.jsonl", 3, 100)])
    assert "cot on long.jsonl has no score" in cli(RUN, code=1).err


def test_bbh_runs_file_by_file_and_is_summed_by_task(shared, served, cli):
    served(lambda body: "Answer: (A)" if kind_of(body) == "answer" else World()(body))
    write_study(["auto-evolve"], ["bbh-tasks", "bbh-categories", "refine-depth"], ["bbh"])
    result = cli(RUN, "--data-dir", shared / "data/benchmarks", "--limit", 1, "--set", "max_depth=0").json
    across = tables(result, 0)
    assert (len(result["sections"]), len(across["BBH by task"])) == (1 + 27, 23)
    assert across["Accuracy by refine depth, over the questions of 27 sets"]["depth 0"][0] == 27
    assert tables(cli("study out/outcomes.csv --json").json, 0)["BBH by task"] == across["BBH by task"]


@pytest.mark.parametrize(("name", "skipped"), [("format-adapter", {"gpqa"}), ("live-gsm8k", set())])
def test_a_built_in_study_is_forecast(shared, served, cli, name, skipped):
    served()
    run = cli(f"study {name} --model mock --dry-run --json --limit 5 --data-dir", shared / "data/benchmarks")
    assert {skip["data"] for skip in run.json["skipped"] if not skip["what"]} == skipped
    assert {"cot", "self-consistency", "format-adapter"} <= run.json["forecast"]["stages"].keys()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.json", '{"version": 2}', "version 2"),
        ("results.json", "{", "damaged"),
        ("results.md", "My notes", "would be overwritten"),
        ("sums-jsonl.html", "My page", "would be overwritten"),
    ],
)
def test_files_that_are_not_this_studys_are_left_alone(served, cli, name, text, message):
    server = served()
    write_study()
    Path("out").mkdir()
    Path("out", name).write_text(text)
    assert message in cli(RUN, code=2).err
    assert (Path("out", name).read_text(), server.requests) == (text, [])


def test_another_models_results_are_left_alone(served, cli):
    served(), served(alias="large")
    write_study([])
    assert "Methods" in cli("study mine.yaml --out out --model mock").out
    assert "results of model mock" in cli("study mine.yaml --out out --model large", code=2).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("study mine.yaml --model mock", "--out"),
        (f"{RUN} --no-store", "--no-store"),
        (f"{RUN} --set depth=2", "no setting"),
        (f"{RUN} --limit 0", "1 or more"),
        ("study live-gsm8k --model mock --dry-run --data-dir nowhere", "not a folder"),
        ("study gone.csv", "Cannot read"),
    ],
)
def test_bad_input_costs_no_call(served, cli, line, message):
    server = served()
    write_study()
    assert message in cli(line, code=2).err
    assert not server.requests
