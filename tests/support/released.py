"""What the tests of released files share: the users' modules that were saved, and ways to compare."""

import json
import shutil
from pathlib import Path

import dspy
import pytest

import manyways
from support.server import Scripted

V1 = Path(__file__).parents[1] / "released" / "v1"
V2 = V1.with_name("v2")


class Bills(dspy.Module):
    """One predictor, on inputs that `forward` looks up."""

    def __init__(self):
        self.respond = dspy.ChainOfThought("note, order -> total: int")

    def forward(self, order):
        return self.respond(note=f"The bill is {order} plus 7 for postage.", order=f"order {order}")


class Triage(dspy.Module):
    """Two predictors, of which only the last is compiled."""

    def __init__(self):
        self.summarize = dspy.Predict("ticket -> summary")
        self.route = dspy.Predict("ticket, summary -> queue")

    def forward(self, ticket):
        return self.route(ticket=ticket, summary=self.summarize(ticket=ticket).summary)


class Helpdesk(dspy.Module):
    """Holds a loaded program, so its saved state names that program's predictors by their paths."""

    def __init__(self):
        self.sums = manyways.load(V2 / "programs" / "format-adapter.json")

    def forward(self, question):
        return self.sums(question=question)


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def narrowed(new, old):
    """Return `new` without the keys that `old` lacks, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: narrowed(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(narrowed, new, old))
    return pytest.approx(new) if isinstance(new, float) else new


def assert_predicts(prediction, old):
    """Check a prediction against a recorded one. It may have gained fields, but not votes."""
    new = json.loads(json.dumps(prediction.toDict(), default=str))
    assert narrowed(new, old) == old
    assert new["votes"] == old["votes"]


def replaying(cases):
    """Return a script that gives each recorded request its recorded reply, and refuses any other."""
    replies = {
        json.dumps(call["request"], sort_keys=True): call["reply"] for case in cases for call in case["calls"]
    }
    return lambda body: Scripted(**replies[json.dumps(body, sort_keys=True)])


def assert_sent(server, case):
    """Check that the server got a case's requests and no other, with their keys in the same order."""
    sent = sorted(map(json.dumps, server.requests))
    server.requests.clear()
    assert sent == sorted(json.dumps(call["request"]) for call in case["calls"])


def evidence_figures(program):
    """Return a program's test results as plain values, or None."""
    if (evidence := program.evidence) is None:
        return None
    return {
        "questions": evidence.questions,
        "methods": {
            each.name: [each.accuracy.value, each.tokens, each.calls, each.cost] for each in evidence.methods
        },
        "gains": {name: [each.gain.value, each.p_value] for name, each in evidence.gains.items()},
    }


def front_figures(program):
    """Return each point of a program's Pareto front as plain values."""
    return [[point.accuracy, point.tokens, point.calls, point.cost] for point in program.front]


def assert_opens_whole(path):
    """Check that a version 1 file's evidence and front survive loading, and a save and a reload."""
    old = read_json(path)
    front = [[point[key] for key in ("accuracy", "tokens", "calls", "cost")] for point in old["front"]]
    evidence = old["evidence"] and {
        "questions": old["evidence"]["questions"],
        "methods": {
            each["name"]: [each["accuracy"]["value"], each["tokens"], each["calls"], each["cost"]]
            for each in old["evidence"]["methods"]
        },
        "gains": {
            name: [each["gain"]["value"], each["p_value"]] for name, each in old["evidence"]["gains"].items()
        },
    }
    manyways.load(path).save("whole.json")
    for program in map(manyways.load, (path, "whole.json")):
        assert (evidence_figures(program), front_figures(program)) == (evidence, front)


def study_cells(sections):
    """Flatten a study's tables, so that a later release may add rows and columns."""
    return {
        (section["name"], table["title"], row[0], column): value
        for section in sections
        for table in section["tables"]
        for row in table["rows"]
        for column, value in zip(table["columns"], row, strict=True)
    }


def load_mlflow_model(folder, monkeypatch):
    """Load a copy of a logged model that may answer from the reply store alone."""
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///:memory:")
    return mlflow.pyfunc.load_model(
        shutil.copytree(folder, "model"), model_config={"store": True, "max_calls": 0}
    )
