"""Version 1 programs on hosted models send the same requests, and give the same answers, as they did then."""

import shutil
from pathlib import Path

import pytest

import manyways
from support.released import V1, assert_opens_whole, load_mlflow_model, narrowed, read_json

ASKED = read_json(V1 / "hosted" / "answers.json")


@pytest.mark.parametrize("name", ASKED)
def test_a_program_answers_from_the_old_store_as_it_did(cli, hosted, name):
    for case in ASKED[name]:
        result = cli("ask --max-calls 0 --json", hosted / name, *case["arguments"]).json
        assert narrowed(result, case["result"]) == case["result"], case["arguments"]
        assert result["votes"] == case["result"]["votes"]


@pytest.mark.parametrize("name", ASKED)
def test_a_program_saved_again_loses_nothing_and_sends_the_same_requests(cli, hosted, name):
    assert_opens_whole(hosted / name)
    manyways.load(hosted / name).save("again.json")
    for case in ASKED[name]:
        result = cli("ask again.json --max-calls 0 --json", *case["arguments"]).json
        assert narrowed(result, case["result"]) == case["result"], case["arguments"]


def test_a_program_answers_in_python_under_its_own_field_names(hosted):
    case = ASKED["labels.json"][0]["result"]
    prediction = manyways.load(hosted / "labels.json", max_calls=0)(subject="Refund", body="Charged twice.")
    assert (prediction.queue, prediction.votes) == (case["queue"], case["votes"])


def test_the_full_report_beside_a_program_is_still_found(cli, hosted):
    """The page is cut down to its stamp, which is what ties it to its program."""
    for name in ("sequential.json", "sequential.html"):
        shutil.copy(hosted / name, name)
    cli("report sequential.json")
    assert list(Path().glob("*.html")) == [Path("sequential.html")]
    assert Path("sequential.html").read_text() == (hosted / "sequential.html").read_text()


def test_a_logged_mlflow_model_loads_and_predicts(hosted, monkeypatch):
    model = load_mlflow_model(hosted / "mlflow-model", monkeypatch)
    cases = ASKED["top-score.json"]
    table = model.predict([{"question": case["arguments"][0]} for case in cases])
    assert list(table) == model.metadata.get_output_schema().input_names()
    assert table["answer"].tolist() == [case["result"]["answer"] for case in cases]
    assert table["confidence"].tolist() == pytest.approx([case["result"]["confidence"] for case in cases])
