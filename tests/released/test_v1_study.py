"""A study file of version 1 that uses every key. Never rewrite it: add a folder."""

import csv
import json
from pathlib import Path


def write_gsm8k(split, numbers):
    """Write sums of our own, in the benchmark's layout."""
    rows = [{"question": f"What is {n} plus 1?", "answer": f"I add.\n#### {n + 1}"} for n in numbers]
    path = Path("benchmarks", "gsm8k", f"{split}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_the_study_runs_with_its_settings(cli, served, v1):
    served(lambda _: "Answer: 1000")
    write_gsm8k("test", range(10))
    write_gsm8k("train", range(20, 30))
    result = cli("study --data-dir benchmarks --model mock --out results --json", v1 / "study.yaml").json
    rows = list(csv.DictReader(Path("results/outcomes.csv").read_text().splitlines()))

    def column(name, data, method):
        return [row[name] for row in rows if row["data"].startswith(data) and row["method"] == method]

    assert (result["study"], result["skipped"]) == ("every-key", [])
    assert column("calls", "questions", "self-consistency") == ["4"] * 5
    assert len(column("id", "questions", "format-adapter")) == 5
    assert len(column("id", "gsm8k", "auto")) == 2
    assert not column("id", "gsm8k", "format-adapter")
