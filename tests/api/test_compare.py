"""`manyways.compare`: programs, methods and a user's modules on the same questions."""

import re
from pathlib import Path
from typing import Literal

import dspy
import pandas
import pytest

import manyways
from support.adder import right, total_in, write_adder
from support.server import Scripted
from support.world import World, sums, write_sums

QUIET = {"track": False, "progress": False}
SMALL = {"trials": 3, "formats": 2, "max_depth": 1, "learn": False}


class Evens(dspy.Module):
    """Right on even sums, with no call. Its argument is not named as the task's input is."""

    def forward(self, text):
        total = sum(map(int, re.findall(r"\d+", text)))
        return dspy.Prediction(answer=total if total % 16 == 0 else -1, notes="by rule")


def tagged(body):
    """Answer DSPy's own adapters wrongly, and our prompts rightly."""
    if "<answer>" in str(body["messages"]):
        plan = "<plan>Hm.</plan>" * ("<plan>" in str(body["messages"]))
        return Scripted(f"{plan}<answer>{total_in(body) + 1}</answer>", usage=(300, 100))
    return Scripted(right(body), usage=(90, 10))


@pytest.fixture
def server(served):
    write_adder()
    return served(tagged)


def test_ones_own_module_is_the_baseline_and_runs_on_the_programs_model(server):
    mine = dspy.ChainOfThought("question -> answer")
    entries = {"new": manyways.load("adder.json"), "mine": mine, "rule": Evens(), "plain": "direct"}
    result = manyways.compare(sums(20), entries, out="c.html", **QUIET)
    table = result.table
    assert table.score.to_dict() == {"new": 1, "mine": 0, "rule": 0.5, "plain": 1}
    assert table.gain.dropna().to_dict() == {"new": 1, "rule": 0.5, "plain": 1}
    assert table.tokens_per_question.to_dict() == {"new": 100, "mine": 400, "rule": 0, "plain": 100}
    assert re.search(r"100.0 points above mine .* at 0.25 times the tokens", result.verdict)
    assert result.spent["calls"] == len(server.requests) == 60
    assert re.search(r"rule +50.0%.*against mine", str(result), re.DOTALL)
    assert "<table>" in result._repr_html_()
    assert result.answers.groupby("entry").grade.mean().to_dict() == table.score.to_dict()
    assert "1001" in Path("c.html").read_text()  # the module's wrong answer
    assert mine.predict.lm is None


def test_it_gives_the_figures_of_the_command(server, cli):
    printed = cli(f"compare {write_sums('t.jsonl', 6)} --methods adder.json,direct --no-track --json").json
    result = manyways.compare("t.jsonl", [Path("adder.json"), "direct"], **QUIET)
    assert (result.entries, result.verdict) == (printed["entries"], printed["verdict"])
    assert list(result.table.index) == ["cot", "adder.json", "direct"]


def test_the_baseline_is_named_by_its_label_or_given_as_a_further_entry(server, cli):
    program, rule = manyways.load("adder.json"), Evens()
    for against in ("a", program):
        table = manyways.compare(sums(4), {"b": rule, "a": program}, against=against, **QUIET).table
        assert (list(table.index), table.gain["b"]) == (["b", "a"], -0.5)
    table = manyways.compare(sums(4), [program, manyways.load("adder.json")], against=rule, **QUIET).table
    assert table.gain.dropna().to_dict() == {"program": 0.5, "program 2": 0.5}
    line = f"compare {write_sums('t.jsonl', 4)} --methods direct --against adder.json --no-track --json"
    gains = {each["label"]: each["gain"] for each in cli(line).json["entries"]}
    assert (list(gains), gains["direct"]["against"]) == (["adder.json", "direct"], "adder.json")


@pytest.mark.parametrize(
    ("path", "text"),
    [("p.txt", "Sum: {question}"), ("p.json", '[{"role": "user", "content": "Sum: {question}"}]')],
)
def test_a_prompt_file_is_sent_as_written_and_is_the_baseline(server, cli, path, text):
    Path(path).write_text(text)
    line = f"eval adder.json {write_sums('t.jsonl', 1)} --against {path}"
    assert cli(f"{line} --json").json["gain"]["against"] == path
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Sum: What is 1000 plus 0?"}]
    assert "would be overwritten" in cli(f"{line} --out {path}", code=2).err
    table = manyways.compare("t.jsonl", ["adder.json", path], **QUIET).table
    assert table.against.dropna().to_dict() == {"adder.json": path}


def test_a_baseline_that_wins_is_compared_with_the_runner_up(server):
    result = manyways.compare(sums(20), ["adder.json", Evens()], against="adder.json", **QUIET)
    assert re.search(r"adder.json came first .* 50.0 points above Evens", result.verdict)


def test_a_users_metric_grades_all_alike_and_sees_a_modules_whole_output(server):
    def metric(example, prediction):
        return (str(prediction.answer) == example.answer) * (0.5 if prediction.get("notes") else 1)

    table = manyways.compare(sums(4), [Evens(), "adder.json"], metric=metric, **QUIET).table
    assert table.score.to_dict() == {"Evens": 0.25, "adder.json": 1}


def test_a_users_metric_also_steers_the_methods_that_are_fitted(served):
    served(World(usual=1.0))
    seen = set()

    def metric(example, prediction):
        seen.add(example.question)
        return 0.5

    options = {"dev": sums(12, 100), "metric": metric, "settings": SMALL, "model": "mock"}
    assert manyways.compare(sums(4), ["auto"], **options, **QUIET).table.score["auto"] == 0.5
    assert seen == {row["question"] for row in (*sums(4), *sums(12, 100))}


def test_modules_alone_take_any_inputs_and_outputs():
    class Split(dspy.Module):
        def __init__(self, mark):
            self.mark = mark

        def forward(self, line, most):
            return dspy.Prediction(parts=line.split(self.mark, most))

    rows = [{"line": f"a_b_{n}", "most": 1, "parts": ["a", f"b_{n}"]} for n in range(4)]
    result = manyways.compare(rows, [Split(";"), Split("_")], out="c.html", **QUIET)
    assert result.table.score.to_dict() == {"Split": 0, "Split 2": 1}
    assert result.report == "c.html"


def test_methods_take_the_signature_and_the_lm_of_a_bare_predictor(served):
    class Route(dspy.Signature):
        """Send it to the right desk."""

        subject: str = dspy.InputField()
        body: str = dspy.InputField()
        desk: Literal["billing", "login"] = dspy.OutputField()

    server = served(lambda body: "<desk>login</desk>" if "<desk>" in str(body) else "Answer: billing")
    mine = dspy.Predict(Route)
    mine.lm = dspy.LM("openai/own", api_base=server.url, api_key="none", model_type="chat")
    frame = pandas.DataFrame({"subject": list("abcd"), "body": "Help!", "desk": ["login", *["billing"] * 3]})
    table = manyways.compare(frame, [mine], **QUIET).table
    assert table.score.to_dict() == {"cot": 0.75, "Predict": 0.25}
    assert {body["model"] for body in server.requests} == {"own"}
    assert all("right desk" in str(body) for body in server.requests)


def test_a_compiled_module_and_a_program_of_ones_own_way(served):
    class Asker(dspy.Module):
        def __init__(self):
            self.add = dspy.Predict("question -> answer")

        def forward(self, question):
            return self.add(question=question)

    served(tagged)
    options = {
        "model": "mock",
        "settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False},
        **QUIET,
    }
    compiled = manyways.compile(sums(12, 100), signature=Asker(), **options)
    raced = manyways.compile(sums(12, 100), ways={"rule": Evens()}, **options)
    table = manyways.compare(sums(4), {"compiled": compiled, "raced": raced, "mine": Asker()}, **QUIET).table
    assert table.gain.dropna().to_dict() == {"compiled": 1, "raced": 1}


def test_evaluate_takes_any_entry_against_any_other(server):
    assert manyways.evaluate("adder.json", sums(4), against=Evens(), progress=False).gain["value"] == 0.5
    assert manyways.evaluate(Evens(), sums(4), against="adder.json", progress=False).gain["value"] == -0.5


def test_one_budget_holds_for_all(server):
    with pytest.raises(manyways.CapReached):
        manyways.compare(sums(4), [dspy.Predict("question -> answer"), "adder.json"], max_calls=6, **QUIET)
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([], {}, "nothing to compare"),
        ([Evens], {}, "not its class"),
        (["adder.json"], {"against": "mine"}, "mine is neither"),
        (["adder.json"], {"baseline": "cot"}, "baseline"),
        (["adder.json"], {"out": "adder.json"}, "would be overwritten"),
    ],
)
def test_bad_input_costs_no_call(server, methods, options, message):
    with pytest.raises(manyways.InputError, match=message):
        manyways.compare(sums(4), methods, **options, **QUIET)
    assert not server.requests


def test_mlflow_names_a_score_on_questions_that_a_program_was_fitted_on_a_dev_score(served, tracked):
    import mlflow

    served(World(usual=1.0))
    program = manyways.compile(sums(12), model="mock", settings=SMALL, **QUIET)
    for rows, name in ((sums(12), "new_dev_accuracy"), (sums(4, 100), "new_accuracy")):
        result = manyways.compare(rows, {"new": program, "cot": "cot"}, progress=False)
        logged = mlflow.MlflowClient().get_run(result.mlflow_run_id).data.metrics
        assert logged.keys() & {"new_dev_accuracy", "new_accuracy", "cot_accuracy"} == {name, "cot_accuracy"}
