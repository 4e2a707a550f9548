"""Nearest demos, the learning curve and the methods that need labels, through the commands."""

import json
import random
import re
from pathlib import Path

import pytest

from support.server import Scripted
from support.steps import user_of
from support.tickets import embeddings
from support.world import World, kind_of

TOPICS = {
    "billing": "invoice refund charge",
    "shipping": "parcel courier delivery",
    "login": "password locked captcha",
}
SMALL = "--model mock --no-track --set trials=3 --set formats=2 --set max_depth=0 --set samples=0"


def tickets(count, start=0):
    labels = list(TOPICS)
    return {
        f"Ticket {n} about my {random.Random(n).choice(TOPICS[labels[n % 3]].split())}": labels[n % 3]
        for n in range(start, start + count)
    }


def write(path, answers):
    Path(path).write_text(
        "".join(json.dumps({"question": q, "answer": a}) + "\n" for q, a in answers.items())
    )
    return path


def shown(body):
    """All that a request shows before its question."""
    return "\n".join(message["content"] for message in body["messages"][:-1])


class Copying(World):
    """Gives the answer of the last demo, and with none always the same answer."""

    def __call__(self, body):
        if kind_of(body) != "answer":
            return super().__call__(body)
        copied = re.findall(r'(?:"answer": "|[Aa]nswer: )(\w+)', shown(body))
        return self.reply(body, copied[-1] if copied else "billing")

    def reply(self, body, answer):
        return json.dumps({"answer": answer}) if "response_format" in body else f"Answer: {answer}"

    def score(self, signature, **_):
        return "Yes"


def answering(server):
    return [body for body in server.requests if kind_of(body) == "answer"]


def test_nearest_demos_compile_with_no_leak_and_run_from_the_file(cli, served):
    server, data = served(Copying()), write("tickets.jsonl", tickets(60))
    test = write("test.jsonl", tested := tickets(20, 100))
    command = f"compile {data} --test {test} --method nearest-demos {SMALL} --json"
    expected = cli(f"{command} --dry-run").json["forecast"]
    assert not server.requests
    compiled = cli(command).json
    assert [round(each["accuracy"]["value"]) for each in compiled["evidence"]["methods"]] == [1, 0]
    assert expected["calls"]["expected"] == pytest.approx(compiled["spent"]["calls"], rel=0.05)
    for body in server.requests:
        assert not any(question in shown(body) for question in (user_of(body), *tested))

    run = f"run program.json {write('new.jsonl', tickets(9, 200))} --out out.jsonl --json"
    assert cli(f"{run} --dry-run").json["forecast"]["calls"]["expected"] == 9
    assert cli(run).json["answered"] == 9
    assert cli(f"{run} --dry-run").json["forecast"]["calls"]["expected"] == 0


def test_auto_races_them_beside_the_whole_list_and_reports_the_classifier(cli, served):
    served(Copying())
    printed = cli(f"compile {write('tickets.jsonl', tickets(90))} {SMALL}").out
    program, page = json.loads(Path("program.json").read_text()), Path("program.html").read_text()
    nearest = [way for way in program["ways"] if way.get("nearest")]
    assert [way["name"] == "nearest-demos" for way in nearest] == [True, False]
    assert nearest[1].get("format") or nearest[1].get("plan")
    assert "the classifier alone" in program["evidence"]["verdict"]
    for text in (printed, page):
        assert "with no call" in text
        assert re.search(r"ore labels would.*going from 27 to 55", text)
    ran = cli(f"run program.json {write('new.jsonl', tickets(9, 200))} --out out.jsonl").out
    assert re.search(r"Settled with no call: 9 \(100%\)\. In its test, such answers scored 100% on 2\d", ran)


@pytest.mark.parametrize(("words", "advice"), [(3, "add little"), (300, "probably pay")])
def test_the_learning_curve_tells_whether_more_labels_would_pay(cli, served, words, advice):
    server, draw = served(Copying()), random.Random(0)
    vocabulary = {"".join(draw.choices("bcdfghklmnpqrstvwz", k=7)): list(TOPICS)[n % 3] for n in range(words)}
    drawn = (draw.choice(list(vocabulary)) for _ in range(400))
    data = write("tickets.jsonl", {f"{word} {n}": vocabulary[word] for n, word in enumerate(drawn)})
    assert advice in cli(f"compile {data} --method classifier {SMALL} --set baselines=false").out
    assert not server.requests


def test_methods_that_learn_are_compared_on_the_same_rows_and_never_shown_a_test_question(cli, served):
    server, tested = served(Copying()), tickets(20, 100)
    twin = next(iter(tested))
    dev = write("dev.jsonl", tickets(45) | {twin.upper(): tested[twin]})
    methods = "--methods classifier,nearest-demos,knn-few-shot"
    command = f"compare {write('test.jsonl', tested)} --dev {dev} {methods} {SMALL} --json"
    cli(f"{command} --max-calls 30", code=3)
    assert len(server.requests) <= 30
    entries = {entry["label"]: entry for entry in cli(command).json["entries"]}
    assert {name: (round(e["accuracy"]), e["calls_per_question"]) for name, e in entries.items()} == {
        "cot": (0, 1),
        "classifier": (1, 0),
        "nearest-demos": (1, 1),
        "knn-few-shot": (1, 1),
    }
    assert entries["classifier"]["no_call"]["share"] == 1
    # The peer's demos are past turns, as ours are, so that all its requests share one system prompt.
    assert len({body["messages"][0]["content"] for body in server.requests}) == 2
    assert not any(text.lower() in shown(body).lower() for body in server.requests for text in tested)
    assert cli(command).json["spent"]["calls"] == 0


def test_a_study_runs_the_methods_that_learn(cli, served):
    served(Copying())
    data = [{"source": write("test.jsonl", tickets(12, 100)), "dev": write("dev.jsonl", tickets(30))}]
    methods = ["classifier", "nearest-demos", "knn-few-shot"]
    Path("study.yaml").write_text(json.dumps({"version": 1, "name": "s", "data": data, "methods": methods}))
    cli("study study.yaml --out results --model mock --set trials=3")
    results = Path("results/results.md").read_text()
    assert all(re.search(rf"\| {method} \| 12 \| 100", results) for method in methods), results


def test_eval_sends_a_method_that_learns_to_compare(cli, served):
    served()
    refused = cli(f"eval knn-few-shot {write('test.jsonl', tickets(9))} --model mock", code=2)
    assert "manyways compare DATA --methods knn-few-shot" in refused.err


def test_long_tickets_that_fit_only_without_demos_are_still_answered(cli, served):
    class Cramped(Copying):
        def __call__(self, body):
            length = sum(len(message["content"]) for message in body["messages"])
            if kind_of(body) == "answer" and len(body["messages"]) > 2 and length > 6000:
                return Scripted("This model's maximum context length is 8192 tokens.", status=400)
            return super().__call__(body)

    def with_long(rows):
        return {f"{text}{' and so on' * 580 * (n % 5 == 0)}": rows[text] for n, text in enumerate(rows)}

    served(Cramped())
    cli(f"compile {write('tickets.jsonl', with_long(tickets(30)))} --method nearest-demos {SMALL}")
    scored = cli(f"eval program.json {write('new.jsonl', with_long(tickets(15, 100)))} --json").json
    assert (scored["failed"], scored["coverage"]) == (0, 1)


def test_a_hosted_embedder_serves_every_method_that_learns_and_no_dry_run(cli, served):
    embedder, server = (
        served(embeddings, alias="vectors", model="openai/text-embedding-3-small"),
        served(Copying()),
    )
    files = f"{write('test.jsonl', tickets(12, 100))} --dev {write('dev.jsonl', tickets(30))}"
    command = f"compare {files} --methods nearest-demos,knn-few-shot {SMALL} --set embedder=vectors --json"
    cli(f"{command} --dry-run")
    assert embedder.requests == server.requests == []
    assert [round(entry["accuracy"]) for entry in cli(command).json["entries"]] == [0, 1, 1]
    texts = [text for body in embedder.requests for text in body["input"]]
    assert len(texts) == len(set(texts)) == 12 + 30 + len(TOPICS)
