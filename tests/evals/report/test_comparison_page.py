from pathlib import Path

import pytest

from support.methods import OVERFLOW
from support.world import World, write_sums

pytestmark = pytest.mark.usefixtures("tracked")


def test_a_comparison_writes_its_page_and_logs_one_run(cli, served, page):
    import mlflow

    served(World({"French": 1.0}, usual=0.5))
    methods = "--methods format-adapter,auto-evolve,plan-and-solve --set formats=3"
    result = cli(f"compare {write_sums('q.jsonl', 10)} {methods} --model mock --out made/c.html --json").json
    report, client = page(result["report"]), mlflow.MlflowClient()
    run = client.get_run(result["mlflow_run_id"])
    assert result["report"] == "made/c.html"
    assert result["verdict"] in report.part("verdict").words
    assert report.part("front").count('class="whisker') == 4
    for entry in result["entries"]:
        assert f">{entry['label']}</text>" in report.part("front")
        assert report.statuses(entry["label"])[0].count("right") == round(10 * entry["accuracy"])
        assert run.data.metrics[f"{entry['label']}_accuracy"] == entry["accuracy"]
    assert "Formats Accuracy 95% interval 1 100.0%" in report.part("parameters").words
    assert "Use the French format" in report.part("ways").words
    assert "French (format-adapter)" in report.part("wrong").words
    assert [each.path for each in client.list_artifacts(run.info.run_id)] == ["questions.json", "report.html"]
    assert run.info.run_name == "cot vs format-adapter vs auto-evolve vs plan-and-solve on q.jsonl (mock)"


def test_an_entry_that_can_answer_nothing_scores_zero(cli, served, page):
    world = World()
    served(lambda body: OVERFLOW if "Do not explain" in str(body) else world(body))
    out = cli(f"compare {write_sums('q.jsonl', 3)} --methods direct --model mock").out
    report = page("comparison.html")
    assert "Report:  comparison.html" in out
    assert report.statuses("direct")[0] == ["failed"] * 3
    assert report.part("front").count('class="whisker') == 2


def test_a_users_own_file_is_refused_before_any_call(cli, served):
    server, data = served(), write_sums("q.jsonl", 3)
    before = Path(data).read_text()
    assert "is an input" in cli(f"compare {data} --methods cot --model mock --out {data}", code=2).err
    assert (Path(data).read_text(), server.requests) == (before, [])
