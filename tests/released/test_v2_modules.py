"""Users' modules that were compiled and saved with DSPy's `save`, and a program logged to MLflow."""

import asyncio
import inspect
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.api.modules.serving import open_module
from manyways.cli.model_options import ModelFlags
from support.released import (
    V2,
    Bills,
    Helpdesk,
    Triage,
    assert_predicts,
    assert_sent,
    load_mlflow_model,
    read_json,
    replaying,
)

every_module = pytest.mark.parametrize(
    ("module", "folder"),
    [(Bills, V2), (Triage, V2), (Helpdesk, V2), (Bills, V2 / "fingerprinted")],
    ids=lambda value: getattr(value, "name", None),
)


def loaded(module, path):
    fresh = module()
    fresh.load(str(path))
    return fresh


def released(module, folder):
    """Return the path of a module's saved state, and its recorded cases."""
    name = f"{module.__name__.lower()}.json"
    return folder / "modules" / name, read_json(folder / "calls" / name)["cases"]


@every_module
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_module_sends_the_same_requests(online, caplog, module, folder, saved_again):
    path, cases = released(module, folder)
    server = online(replaying(cases))
    if saved_again:
        loaded(module, path).save(path := "again.json")
    restored = loaded(module, path)
    for case in cases:
        prediction = restored(**case["inputs"])
        assert_sent(server, case)
        assert_predicts(prediction, case["prediction"])
    assert "edited" not in caplog.text


@every_module
def test_a_module_finds_its_stored_replies(stored, module, folder):
    stored(folder)
    path, cases = released(module, folder)
    loaded(module, path).save("again.json")
    for restored in (loaded(module, path), loaded(module, "again.json")):
        for case in cases:
            assert_predicts(restored(**case["inputs"]), case["prediction"])


@every_module
def test_a_served_module_sends_the_same_requests(online, module, folder):
    path, (case, *_) = released(module, folder)
    server = online(replaying([case]))
    with ModelFlags().roles() as roles:
        runner = open_module(path, f"support.released:{module.__name__}", roles)
        prediction = asyncio.run(runner.respond(case["inputs"]))
    assert (prediction.answer, prediction.usage["calls"]) == (
        case["prediction"]["answer"],
        len(case["calls"]),
    )
    assert_sent(server, case)


def test_a_module_is_logged_from_its_file(stored, tracked, monkeypatch):
    import mlflow

    monkeypatch.syspath_prepend(Path.cwd())
    stored()
    path, (case, *_) = released(Triage, V2)
    Path("old_triage.py").write_text(f"import dspy\n{inspect.getsource(Triage)}")
    uri = manyways.log_model(path, module="old_triage:Triage").model_uri
    model = mlflow.pyfunc.load_model(uri, model_config={"store": True, "max_calls": 0})
    assert model.predict(case["inputs"])["answer"].tolist() == [case["prediction"]["queue"]]


def test_a_logged_mlflow_model_predicts_each_field_of_a_record(stored, monkeypatch):
    stored()
    model = load_mlflow_model(V2 / "mlflow-model", monkeypatch)
    cases = read_json(V2 / "calls" / "record.json")["cases"]
    table = model.predict([case["inputs"] for case in cases])
    assert list(table) == model.metadata.get_output_schema().input_names()
    for row, case in zip(table.to_dict("records"), cases, strict=True):
        old = case["prediction"]
        assert {field: row[f"answer.{field}"] for field in old["answer"]} == old["answer"]
        assert (row["confidence"], row["calls"]) == (pytest.approx(old["confidence"]), old["usage"]["calls"])


@pytest.mark.parametrize("name", ["rationale", "plan"])
def test_an_output_that_counted_as_reasoning_is_still_filled_with_the_reply(stored, name):
    stored()
    path, (case, *_) = released(Bills, V2)
    module = Bills()
    module.respond.predict = dspy.Predict(f"note, order -> {name}, total: int")
    module.load(str(path))
    prediction, old = module(**case["inputs"]), case["prediction"]
    assert (prediction[name], prediction.total) == (old["reasoning"], old["total"])
