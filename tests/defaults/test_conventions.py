"""Labels and locales reach the prompt, the reader and the saved program."""

import csv
import json
import re
from pathlib import Path
from typing import Literal

import dspy
import pytest

import manyways
from manyways.core.errors import InputError
from support.steps import system_of, user_of

pytestmark = pytest.mark.usefixtures("tracked")

QUEUES = ["billing", "returns", "shipping"]
DESCRIBED = "billing: Charges and fees\nreturns: Sending goods back\nshipping\nfraud: Stolen cards\n"


def write(path, golds, columns=("label",), first=0):
    rows = [
        (f"Case {n}", *(gold if isinstance(gold, tuple) else [gold])) for n, gold in enumerate(golds, first)
    ]
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", *columns), *rows])


def saying(replies):
    return lambda body: replies[int(re.search(r"Case (\d+)", user_of(body))[1]) % len(replies)]


def answering(answers):
    return saying([f"Answer: {answer}" for answer in answers])


def test_labels_give_a_task_with_no_labelled_row(cli, served):
    server = served(answering(["Fraud"]))
    write("d.csv", [()] * 12, ())
    Path("labels.txt").write_text(DESCRIBED)
    assert "recur" not in cli("compile d.csv --labels labels.txt --method cot --model mock").err
    assert cli("ask program.json --json", "Case 99").json["answer"] == "fraud"
    assert "Stolen cards" in system_of(server.requests[-1])
    cli("run program.json d.csv --labels labels.txt --out out.csv")
    Path("other.txt").write_text("a\nb\n")
    assert "keeps the labels" in cli("run program.json d.csv --labels other.txt --out o.csv", code=2).err


def test_the_labels_file_is_never_overwritten(cli, served):
    served(answering(QUEUES))
    write("d.csv", QUEUES * 2)
    Path("labels.csv").write_text(DESCRIBED)
    cli("eval cot d.csv --labels labels.csv --model mock --out labels.csv", code=2)
    assert Path("labels.csv").read_text() == DESCRIBED


def test_labels_complete_a_signature(served):
    server = served(answering(QUEUES))
    examples = [{"text": f"Case {n}", "queue": QUEUES[n % 3]} for n in range(12)]
    options = {"method": "cot", "model": "mock", "labels": {"Billing": "Fees", "returns": "", "shipping": ""}}

    class Route(dspy.Signature):
        text: str = dspy.InputField()
        queue: Literal["billing", "returns", "shipping"] = dspy.OutputField()

    for signature, spelled in [("text -> queue", "Billing"), (Route, "billing")]:
        assert manyways.compile(examples, signature=signature, **options)(text="Case 99").queue == spelled
        assert "Fees" in system_of(server.requests[-1])
    with pytest.raises(InputError, match="the signature list different labels"):
        manyways.compile(examples, signature=Route, **options | {"labels": [*QUEUES, "fraud"]})


def test_an_inferred_list_is_said_once_and_new_classes_are_named(cli, served):
    served(answering(QUEUES))
    write("d.csv", QUEUES * 6)
    write("new.csv", [*QUEUES, "warranty"] * 8, first=100)
    said = " ".join(cli("compile d.csv --test new.csv --method cot --model mock").err.split())
    assert (said.count("read as 3 labels"), said.count("can only miss them: warranty")) == (1, 1)
    assert "--answer-type text" in said
    assert "read as 3 labels" not in cli("eval program.json d.csv").err
    assert "The refit adds" in cli("compile new.csv --from program.json").err


def test_a_value_outside_an_inferred_list_is_never_a_confident_null(cli, served):
    golds = [(["calm", "angry", ""][n % 3], n) for n in range(24)]
    replies = [json.dumps({"mood": mood or None, "days": days}) for mood, days in golds]
    served(saying([*replies, '{"mood": "puzzled", "days": 1}']))
    write("d.csv", golds, ("mood", "days"))
    said = cli("compile d.csv --answer-column mood --answer-column days --method cot --model mock").err
    assert "--labels mood=none" in " ".join(said.split())
    assert cli("ask program.json --json", "Case 24").json["answer"] == {"mood": "puzzled", "days": 1}


def test_several_labels_are_scored_as_a_set(cli, served):
    write("d.csv", ["billing;urgent", "shipping", "[]", "shipping;urgent"] * 3, ("tags",))
    server = served(answering(["urgent, billing", "Shipping", "[]", "shipping"]))
    assert cli("eval cot d.csv --model mock --json").json["accuracy"] == 0.75
    assert "urgent" in system_of(server.requests[0])


def test_a_rating_may_be_given_out_of_the_top(cli, served):
    write("d.csv", [4, 1, 5], ("rating",))
    served(answering(["4/5", "1", "5 stars"]))
    assert cli("eval cot d.csv --model mock --json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("golds", "later", "plain"),
    [(["12,50 €", "7,25 €"], "1.250", "1250"), (["25/11/2023", "13/01/2024"], "03/04/2024", "2024-04-03")],
)
def test_a_saved_program_reads_files_and_replies_as_its_examples_were_written(
    cli, served, golds, later, plain
):
    served(answering([later]))
    write("d.csv", golds * 6, ("answer",))
    cli("compile d.csv --method cot --model mock")
    write("new.csv", [later] * 2, ("answer",))
    assert cli("ask program.json --json", "Case 0").json["answer"] == plain
    assert cli("eval program.json new.csv --json").json["accuracy"] == 1
    cli("run program.json new.csv --locale en_US --out us.jsonl")
    assert plain not in Path("us.jsonl").read_text()
