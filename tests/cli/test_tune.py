import gzip
import json
import random
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from manyways.cli.app import invoke

FAST = ["--trials", "12", "--no-track"]


def questions(count, seed):
    draw = random.Random(seed)

    def candidate(name):
        right = draw.random() < 0.6
        answer = "7.0" if right else str(draw.randrange(8, 30))
        return {"format": name, "answer": answer, "score": draw.gauss(6 * right, 2)}

    return [
        {
            "id": f"{seed}-{n}",
            "gold": "7",
            "answer_type": "number",
            "candidates": list(map(candidate, "aabc")),
        }
        for n in range(count)
    ]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def predict(test, *options):
    files = [write("dev.jsonl", questions(60, seed=0)), "--test", write("test.jsonl", test)]
    assert invoke(["tune", *files, "--predictions", "out.jsonl", *FAST, *options]) == 0
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_predictions_rest_on_the_candidates_that_they_list_and_on_no_gold():
    test = questions(40, seed=1)
    found = predict(test)
    assert [list(line) for line in found] == [["id", "answer", "used", "calls"]] * 40
    assert any(line["calls"] > len(line["used"]) for line in found), "scores count as calls"
    assert any(len(line["used"]) < 4 for line in found)
    for row, line in zip(test, found, strict=True):
        assert line["answer"] in [row["candidates"][position]["answer"] for position in line["used"]]
        del row["gold"]
        for position in set(range(4)) - set(line["used"]):
            row["candidates"][position] |= {"answer": "999", "score": 50}
    assert predict(test) == found


def test_a_question_may_lack_candidates_or_list_them_in_another_order():
    test = questions(2, seed=1)
    test[0]["candidates"] = [{"format": "new", "answer": "1"}, {"format": "c", "answer": "2"}]
    test[1]["candidates"] = []
    found = predict(test, "--set", "format_set_size=3")
    assert [(line["answer"], line["used"], line["calls"]) for line in found] == [("2", [1], 1), (None, [], 0)]


def test_a_question_with_none_of_the_chosen_formats_gets_its_first_candidate():
    test = [{"id": -1, "candidates": [{"format": "new", "answer": "1"}, {"format": "new", "answer": "2"}]}]
    assert predict(test + questions(1, seed=1))[0] == {"id": -1, "answer": "1", "used": [0], "calls": 1}


def test_a_gold_answer_that_cannot_be_read_is_reported(capsys):
    test = questions(3, seed=1)
    test[1]["gold"] = "Paris"
    predict(test)
    assert "`answer_type`: 1, such as '1-1'" in capsys.readouterr().err


def test_without_a_test_it_says_that_the_figures_are_optimistic_and_tracks_the_run(capsys):
    assert invoke(["tune", write("dev.jsonl", questions(20, seed=0)), "--trials", "3"]) == 0
    shown = capsys.readouterr().out
    assert all(words in shown for words in ("chosen", "optimistic", "MLflow run", "mlflow.db"))
    assert Path("mlruns/mlflow.db").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--predictions", "out.jsonl"], "--test"),
        (["--test", "dev.jsonl", "--predictions", "dev.jsonl"], "is an input"),
        (["--out", "dev.jsonl"], "is an input"),
        (["--test", "absent.jsonl"], "Cannot read absent.jsonl"),
        (["--set", "format_set_size=0"], "No way is left"),
        (["--set", "max_tokens_per_question=100"], "completion_tokens"),
        (["--set", "max_cost_per_question=0.01"], "needs `cost`"),
    ],
)
def test_bad_input_is_explained(capsys, options, message):
    assert invoke(["tune", write("dev.jsonl", questions(5, seed=0)), *FAST, *options]) == 2
    assert message in capsys.readouterr().err


def priced(count, seed):
    """A cheap model whose log-probability tells when it is right, and a dear one that mostly is."""
    draw = random.Random(seed)
    rows = questions(count, seed)
    for row in rows:
        sure = draw.random() < 0.7
        cheap = {
            "answer": 7 if sure or draw.random() < 0.3 else 8,
            "logprob": -draw.uniform(1, 2) / (100 if sure else 1),
        }
        dear = {"answer": 7 if draw.random() < 0.97 else 9, "logprob": -draw.random()}
        row["candidates"] = [
            {"format": "dear", "cost": 0.02, **dear},
            {"format": "cheap", "cost": 0.001, **cheap},
        ]
    return rows


def tuned_on_prices(capsys, *options, code=0):
    files = [write("dev.jsonl", priced(150, seed=0)), "--test", write("test.jsonl", priced(200, seed=1))]
    assert invoke(["tune", *files, "--no-track", "--trials", "40", *options]) == code
    return capsys.readouterr().out


def test_one_sure_reply_of_the_cheap_model_ends_a_question(capsys):
    found = json.loads(tuned_on_prices(capsys, "--json"))
    assert found["policy"]["ways"] == ["cheap#1", "dear#1"]
    assert found["test"]["accuracy"]["value"] > 0.96
    assert found["test"]["cost_per_question"] < 0.009
    assert found["test"]["best_format"]["cost_per_question"] == pytest.approx(0.02)


def test_the_test_questions_say_whether_each_target_was_met(capsys):
    targets = "--set", "target_accuracy=0.999", "--set", "max_cost_per_question=0.03"
    shown = tuned_on_prices(capsys, *targets, code=4)
    assert all(words in shown for words in ("99.9% was missed", "within the limit", "on dev (dear#1)"))


def test_the_grid_the_cost_and_a_promised_precision_are_shown(capsys):
    shown = tuned_on_prices(capsys, "--set", "target_precision=0.9")
    assert all(words in shown for words in ("No plan", "$0.02", "target_precision=0.9", "precision of 90%"))


def test_the_report_has_the_findings_the_front_and_the_replies(capsys):
    shown = tuned_on_prices(capsys, "--out", "page.html")
    page = Path("page.html").read_text()
    assert "Report: page.html" in shown
    for words in (
        "on dev (dear#1)",
        "Test accuracy",
        "Cost per question",
        "then up to 1 other way until",
        "missed",
    ):
        assert words in page


def test_the_page_and_the_terminal_mark_the_same_point_as_chosen(capsys):
    shown = tuned_on_prices(capsys, "--out", "page.html")
    [name] = re.findall(r'<tr class="ours"><th><bdi>(\d+ \(chosen\))', Path("page.html").read_text())
    assert f'{name}: "cheap#1", then' in shown


def test_the_report_claims_no_tokens_where_the_table_records_none(capsys):
    tuned_on_prices(capsys, "--out", "page.html")
    page = Path("page.html").read_text()
    assert ">$0.00100</td>" in page
    assert "<th>Tokens" not in page
    assert " 0 tokens" not in page


def test_open_alone_writes_a_report_in_calls_that_shows_replies_as_text(monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    rows = questions(20, seed=0)
    rows[0] |= {"gold": "1", "question": "<script>alert(1)</script>"}
    assert invoke(["tune", write("dev.jsonl", rows), "--open", *FAST]) == 0
    assert opened == [Path("tuning.html").resolve().as_uri()]
    page = Path("tuning.html").read_text()
    assert all(words in page for words in ("Calls per question", "optimistic", "&lt;script&gt;"))
    assert "<script" not in page


def test_recorded_replies_of_a_real_model_gain_over_the_first_format(shared, capsys):
    with gzip.open(shared / "data/recorded/mgsm_languages_gpt35.jsonl.gz") as file:
        rows = [json.loads(line) for line in islice(file, 900)]
    files = [write("dev.jsonl", rows[:200]), "--test", write("test.jsonl", rows[200:])]
    assert invoke(["tune", *files, "--json", *FAST]) == 0
    test = json.loads(capsys.readouterr().out)["test"]
    assert test["gain_over_first_format"]["gain"]["low"] > 0.02
    assert test["calls_per_question"] < 5


def test_it_never_imports_dspy():
    arguments = ["tune", write("dev.jsonl", questions(8, seed=0)), "--test", "dev.jsonl", *FAST]
    command = [sys.executable, "-X", "importtime", "-m", "manyways", *map(str, arguments)]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "optuna" in names
    assert "dspy" not in names
