import json
import os
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import dspy
import mlflow
import pandas as pd
import pytest

import manyways
from manyways.api.mlflow_model import own_requirement
from manyways.core.task import AnswerField, Task
from manyways.programs.file import read_spec, write_spec
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.module import as_way
from support.mlflow_store import new_store
from support.program_files import write_program
from support.server import Scripted
from support.world import World, sums

KEY = "sk-never-to-be-logged"
ROWS = sums(6)
ANSWERS = [row["answer"] for row in ROWS]
QUESTIONS = [{"question": row["question"]} for row in ROWS]


@pytest.fixture(autouse=True)
def _default_store():
    mlflow.set_tracking_uri(None)
    new_store()
    yield
    mlflow.set_tracking_uri(None)


@pytest.fixture
def model(served):
    return served(World(usual=1.0, usage=(11, 7), delay=0.1), api_key=KEY)


def loaded(program, **model_config):
    return mlflow.pyfunc.load_model(manyways.log_model(program).model_uri, model_config=model_config)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_a_logged_model_is_code_and_json_with_no_secret(model):
    for name in ("uv.lock", "pyproject.toml"):
        Path(name).write_text(f"# {KEY}")
    info = manyways.log_model(write_program(), config=os.environ["MANYWAYS_CONFIG"])
    assert not model.requests
    folder = Path(mlflow.artifacts.download_artifacts(info.model_uri))
    files = {path.name: path for path in folder.rglob("*.*")}
    assert files.keys() == {
        "program.json",
        "mlflow_script.py",
        "requirements.txt",
        "conda.yaml",
        "python_env.yaml",
    }
    assert files["program.json"].read_text() == Path("program.json").read_text()
    assert own_requirement() in files["requirements.txt"].read_text().splitlines()
    assert info.signature.inputs.required_input_names() == ["question"]
    assert KEY.encode() not in everything_in("mlruns")
    assert not Path("mlflow.db").exists()


def test_it_predicts_rows_at_once_in_any_shape(model):
    program = loaded(manyways.load(write_program(votes=1)))
    frame = pd.DataFrame(QUESTIONS, index=list("fedcba")).assign(context=["Zebras graze.", *[None] * 5])
    table = program.predict(frame)
    assert table["answer"].to_dict() == dict(zip("fedcba", ANSWERS, strict=True))
    assert list(table) == program.metadata.get_output_schema().input_names()
    assert table.loc["a", ["confidence", "calls", "tokens", "error"]].tolist() == [1.0, 1, 18, None]
    assert model.peak > 1
    assert ["Zebras" in str(body) for body in model.requests].count(True) == 1
    assert "nan" not in str([body["messages"][-1] for body in model.requests])
    assert program.predict(QUESTIONS)["answer"].tolist() == ANSWERS
    assert program.predict(QUESTIONS[0])["answer"].tolist() == ANSWERS[:1]
    assert program.predict({"question": [row["question"] for row in ROWS]})["answer"].tolist() == ANSWERS
    assert program.predict(frame[:0]).empty
    assert not Path("home").exists()


def test_several_inputs_and_choices(served):
    model = served(lambda _: "Answer: B")
    program = loaded(write_program(Task("Pick.", "choice", ("passage", "claim")), votes=1))
    row = {"passage": "It rains.", "claim": "It is:", "choices": ["dry", "wet"]}
    assert program.predict(row)["answer"].tolist() == ["B"]
    assert "(B) wet" in model.requests[0]["messages"][-1]["content"]


def test_a_label_is_given_as_the_task_spells_it(served):
    served(lambda _: "Answer: TECH SUPPORT")
    program = loaded(write_program(Task("Route.", "label", labels=("Billing", "Tech support")), votes=1))
    assert program.predict({"question": "It will not start."})["answer"].tolist() == ["Tech support"]


def test_a_record_has_typed_columns_for_each_field(served):
    record = {"invoice.total": 12, "due": "2026-03-01", "cost": None}
    served(
        lambda body: (
            Scripted("Prompt is too long", status=400)
            if "Long" in str(body)
            else f"Answer: {json.dumps(record)}"
        )
    )
    fields = (
        AnswerField("invoice.total", "number", "int"),
        AnswerField("due", "date", "date"),
        AnswerField("cost", optional=True),
    )
    program = loaded(write_program(Task("Read it.", "record", fields=fields), votes=2))
    table = program.predict([{"question": "Pay 12 by March."}, {"question": "Long"}])
    assert list(table) == program.metadata.get_output_schema().input_names()
    assert {name: table[f"answer.{name}"].tolist() for name in record} == {
        n: [v, None] for n, v in record.items()
    }
    assert json.loads(table["answer"][0]) == {"invoice": {"total": 12}, "due": "2026-03-01", "cost": None}
    assert table["confidence.due"].tolist() == [1.0, None]


def test_outputs_named_like_our_fields_do_not_displace_our_columns(served):
    served(lambda _: json.dumps({"confidence": 0.123, "usage": 7, "answer": "yes", "votes": 2}))
    kinds = {"confidence": "number", "usage": "number", "answer": "text", "votes": "number"}
    task = Task("Read it.", "record", fields=tuple(AnswerField(*each) for each in kinds.items()))
    (row,) = loaded(write_program(task)).predict(QUESTIONS[:1]).to_dict("records")
    assert (row["answer.confidence"], row["answer.answer"]) == ("0.123", "yes")
    assert (row["confidence"], row["calls"], len(json.loads(row["votes"]))) == (1.0, 3, 3)
    assert json.loads(row["answer"]).keys() == kinds.keys()


def test_a_file_that_lacks_a_users_module_is_refused_before_anything_is_logged():
    changes = {"ways": (as_way("mine", dspy.Predict("question -> answer")),), "policy": Vote(ways=("mine",))}
    write_spec(read_spec(write_program()).model_copy(update=changes), Path("mine.json"))
    with pytest.raises(manyways.InputError, match="'mine' needs its code"):
        manyways.log_model("mine.json")
    assert not Path("mlruns/artifacts").exists()


def test_a_bad_row_costs_nothing_and_a_failed_row_loses_no_other(model):
    program = loaded(write_program(votes=1))
    with pytest.raises(manyways.InputError, match="Row 6: The question is empty"):
        program.predict([*QUESTIONS, {"question": " "}])
    assert not model.requests
    model.script = lambda body: (
        Scripted("Prompt is too long", status=400) if "Long" in str(body) else "Answer: 1"
    )
    table = program.predict([{"question": "Long"}, {"question": "Short"}])
    assert table["answer"].tolist() == [None, "1"]
    assert "too long" in table["error"][0]


def test_the_loader_chooses_the_config_and_the_options(model, served, monkeypatch, tmp_path):
    other = served(lambda _: "Answer: 77", alias="other")
    uri = manyways.log_model(write_program(votes=1), config="not-on-the-loaders-machine.yaml").model_uri
    assert mlflow.pyfunc.load_model(uri).predict(QUESTIONS[0])["answer"][0] == ANSWERS[0]
    monkeypatch.delenv("MANYWAYS_CONFIG")
    options = {"config": str(tmp_path / "models.yaml"), "model": "other", "max_calls": 1}
    program = mlflow.pyfunc.load_model(uri, model_config=options)
    assert program.predict(QUESTIONS[0])["answer"][0] == "77"
    with pytest.raises(manyways.CapReached):
        program.predict(QUESTIONS[1])
    assert len(other.requests) == 1


def test_it_joins_the_active_run_and_leaves_its_params_alone():
    mlflow.set_tracking_uri(new_store("own.db"))
    with mlflow.start_run() as run:
        assert manyways.log_model(write_program()).run_id == run.info.run_id
    assert mlflow.get_run(run.info.run_id).data.params == {}


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"program": "absent.json"}, "Cannot read"),
        ({"program": dspy.Predict("a -> b")}, "not a Predict"),
        ({"config": {"api_key": KEY}}, "may hold a key"),
        ({"pip_requirements": "manyways"}, "must be a list"),
        ({"name": "router.v2"}, "no model name that .* as 'router.v2' does"),
        ({"code_paths": ["absent.txt"]}, "absent.txt, which does not exist"),
    ],
)
def test_bad_arguments(arguments, told):
    with pytest.raises(manyways.InputError, match=told):
        manyways.log_model(**{"program": write_program()} | arguments)


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({}, "manyways==1.2"),
        ({"url": "file:///wheels/m.whl"}, "manyways @ file:///wheels/m.whl"),
        (
            {"url": "https://ann:token@git.example/m.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "manyways @ git+https://git.example/m.git@abc",
        ),
    ],
)
def test_the_requirement_says_where_this_copy_came_from(monkeypatch, origin, expected):
    installed = SimpleNamespace(version="1.2", read_text=lambda _: json.dumps(origin) if origin else None)
    with monkeypatch.context() as patch:
        patch.setattr(metadata, "distribution", lambda _: installed)
        assert own_requirement() == expected


def test_tracing_is_opt_in_and_has_a_span_for_each_call(model):
    mlflow.set_tracking_uri(new_store("traces.db"))
    program = manyways.load(write_program(), store=False)
    packaged = loaded(program)

    def traces():
        mlflow.flush_trace_async_logging()
        return mlflow.search_traces(locations=["0"], return_type="list")

    program("What is 2 plus 3?")
    packaged.predict(QUESTIONS[:2])
    assert traces() == []
    mlflow.dspy.autolog()
    try:
        program("What is 2 plus 3?")
        packaged.predict(QUESTIONS[:2])
    finally:
        mlflow.dspy.autolog(disable=True)
        dspy.configure(track_usage=False)
    assert len(traces()) == 3
    for trace in traces():
        root, *calls = trace.data.spans
        assert (root.name, root.outputs["usage"]["tokens"]) == ("Program.forward", 54)
        assert [span.name for span in calls if span.parent_id == root.span_id] == ["Predict.forward"] * 3
        assert KEY not in trace.to_json()


def test_an_outage_is_logged_and_its_address_is_kept_from_the_caller(model, caplog):
    program = loaded(write_program(votes=1))
    model.script = lambda body: Scripted("Bad key", status=401)
    with pytest.raises(manyways.ManywaysError, match="cannot be used") as raised:
        program.predict(QUESTIONS[0])
    assert "127.0.0.1" not in str(raised.value)
    assert "127.0.0.1" in caplog.text
