"""Outputs that are named like our own fields keep their names, wherever a program is used."""

import csv
import json
from pathlib import Path

import mlflow
import pytest

import manyways
from support.mlflow_store import new_store

OUTPUTS = {"confidence": 0.125, "usage": 7, "answer": "high", "spent": 3}
SIGNATURE = "question -> confidence: float, usage: int, answer, spent: int"


@pytest.fixture
def program(served):
    served(lambda body: f"Answer: {json.dumps(OUTPUTS)}")
    rows = [{"question": f"Meter {n}?", **OUTPUTS} for n in range(4)]
    options = {"method": "cot", "model": "mock", "track": False, "progress": False}
    return manyways.compile(rows, signature=SIGNATURE, out="program.json", **options)


def test_in_a_prediction_and_in_ask(program, cli):
    asked = cli("ask program.json 'Meter 9?' --json").json
    assert asked["manyways_spent"]["calls"] == 1
    for fields in (asked, program(question="Meter 9?")):
        assert {name: fields[name] for name in OUTPUTS} == fields["manyways_answer"] == OUTPUTS
        assert (fields["manyways_confidence"], fields["manyways_usage"]["calls"]) == (1, 1)
    assert "Confidence 100%" in cli("ask program.json 'Meter 9?'").out


@pytest.mark.usefixtures("program")
def test_in_the_file_of_a_run(cli):
    Path("new.csv").write_text("question\nMeter 9?\n")
    cli("run program.json new.csv --out done.csv")
    (row,) = csv.DictReader(Path("done.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (float(row["confidence"]), row["usage"], row["answer"]) == (0.125, "7", "high")
    assert float(row["manyways_confidence"]) == 1


def test_in_a_logged_mlflow_model(program):
    mlflow.set_tracking_uri(None)
    new_store()
    try:
        model = mlflow.pyfunc.load_model(manyways.log_model(program).model_uri)
    finally:
        mlflow.set_tracking_uri(None)
    (row,) = model.predict([{"question": "Meter 9?"}]).to_dict("records")
    assert {name: row[f"answer.{name}"] for name in OUTPUTS} == OUTPUTS
    assert (row["confidence"], row["calls"]) == (1, 1)
