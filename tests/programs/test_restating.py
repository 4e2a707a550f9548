"""A reply that could be misread is restated once, and one in the exact form is not."""

import json
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.answers import answer_type_for
from manyways.core.errors import CapReached
from manyways.core.task import AnswerField, Task
from manyways.signatures.restate import RestateAnswer
from support.one_way import write_one_way
from support.server import Scripted
from support.steps import is_from, system_of, user_of

SPAM = ("spam", "not spam")


def replying(reply, restatement):
    return lambda body: restatement if is_from(body, RestateAnswer) else reply


def program(kind="label", **task):
    """Write a program of one way on this task."""
    path = Path(write_one_way())
    written = json.loads(path.read_text())
    written["task"] |= {"answer_type": kind, **task}
    path.write_text(json.dumps(written))
    return path


def test_each_awkward_reply_comes_out_right(shared, served):
    cases = [json.loads(line) for line in (shared / "cases/answers-3.jsonl").read_text("utf-8").splitlines()]

    def script(body):
        if not is_from(body, RestateAnswer):
            return case["reply"]
        if kind == "record":
            return case["expected"] or json.dumps(dict.fromkeys(names))
        return json.dumps({"answer": case["expected"].split("|") if kind == "list" else case["expected"]})

    served(script)
    for number, case in enumerate(cases):
        kind, names = case["answer_type"], tuple(case.get("choices", ()))
        fields = names if kind == "record" else ()
        labels = () if fields else names
        path = program(kind, labels=labels, fields=[{"name": name} for name in fields])
        with manyways.load(path) as loaded:
            given = loaded(f"Case {number}").votes["direct"]
        task = Task("", kind, labels=labels, fields=tuple(map(AnswerField, fields)))
        assert answer_type_for(task).matches(given, case["expected"]) or given is case["expected"], case


def test_an_exact_reply_takes_one_call(served):
    served(replying("It sells pills.\nAnswer: spam", "never asked"))
    usage = manyways.load(program(labels=SPAM))("Is it?").usage
    assert (usage["calls"], usage["restated"]) == (1, 0)


def test_the_restatement_is_short_held_to_a_schema_charged_and_stored(served):
    server = served(replying("I see no signs of spam.", '{"answer": "not spam"}'), model="openai/gpt-4o")
    loaded = manyways.load(program(labels=SPAM))
    first, again = (loaded("A long letter. " * 200) for _ in range(2))
    assert first.answer == again.answer == "not spam"
    assert (first.usage["calls"], first.usage["restated"], len(server.requests)) == (2, 1, 2)
    assert first.reasoning == "I see no signs of spam."
    asked = server.requests[1]
    assert "no signs of spam" in user_of(asked)
    assert "long letter" not in user_of(asked)
    options = asked["response_format"]["json_schema"]["schema"]["properties"]["answer"]["anyOf"]
    assert options == [{"type": "string", "enum": list(SPAM)}, {"type": "null"}]


@pytest.mark.parametrize("restatement", ['{"answer": null}', "Hardly spam, I'd say.", '{"answer": "ham"}'])
def test_a_guess_that_is_not_confirmed_does_not_vote(served, restatement):
    server = served(replying("It's unlikely to be spam.", restatement))
    assert manyways.load(program(labels=SPAM))("Is it?").votes == {"direct": None}
    assert len(server.requests) == 2


def test_the_restatement_counts_towards_the_budget(served):
    server = served(replying("It's unlikely to be spam.", "Answer: not spam"))
    with pytest.raises(CapReached):
        manyways.load(program(labels=SPAM), max_calls=1)("Is it?")
    assert len(server.requests) == 1


def test_a_replay_with_no_model_keeps_the_guess(served, caplog):
    server = served(replying("That would be spam, I fear.", "Answer: not spam"))
    path = program(labels=SPAM)
    with manyways.load(path, max_calls=1) as first, pytest.raises(CapReached):
        first("Is it?")
    assert manyways.load(path, max_calls=0)("Is it?").answer == "spam"
    server.script = lambda body: Scripted(status=401)
    assert manyways.load(path)("Is it?").answer == "spam"
    assert "guesses stand" in caplog.text


def test_thousands_of_labels_are_not_all_sent_again(served):
    labels = [f"team_{n}_refund" for n in range(5_000)]
    server = served(replying("Perhaps the team 4321 refund desk?", '{"answer": "team_4321_refund"}'))
    assert manyways.load(program(labels=labels))("Where?").answer == "team_4321_refund"
    assert "team_4321_refund" in system_of(server.requests[1])
    assert len(system_of(server.requests[1])) < 2_000


def test_a_restated_text_is_kept_whole(served):
    text = "Stay, because it rains. Go later"
    served(replying(f"Answer: {text}", json.dumps({"answer": text})))
    assert manyways.load(program("text"))("What now?").answer == text


@pytest.mark.parametrize(
    ("kind", "locale", "reply", "restatement", "answer"),
    [
        ("number", "de_DE", "Answer: 1.250", None, "1250"),
        ("number", "de_DE", "Answer: 2.345 €", None, "2345"),
        ("number", "de_DE", "Answer: 1,250", None, "1.25"),
        ("number", "de_DE", '{"answer": 1.250}', None, "1250"),
        ("number", "de_DE", '{"answer": 1.125}', '{"answer": 1.125}', "1.125"),
        ("number", "de_DE", '{"answer": 1.125}', '{"answer": 1125}', "1125"),
        ("number", "en_US", "Answer: 1.250", None, "1.25"),
        ("number", None, "Answer: 3.142", None, "3.142"),
        ("number", None, "Answer: 1.250", '{"answer": 1250}', "1250"),
        ("number", None, "Answer: RM39.00", None, "39"),
        ("date", "en_GB", "Answer: 03/04/2024", None, "2024-04-03"),
        ("date", None, "Answer: 03/04/2024", '{"answer": "2024-04-03"}', "2024-04-03"),
        ("date", None, "Answer: 03/04/2024", "Answer: 03/04/2024", None),
    ],
)
def test_the_locale_or_else_the_model_settles_two_readings(served, kind, locale, reply, restatement, answer):
    server = served(replying(reply, restatement))
    assert manyways.load(program(kind, locale=locale))("Which?").votes == {"direct": answer}
    assert len(server.requests) == 1 + bool(restatement)


@pytest.mark.parametrize(
    ("total", "restated", "answer"),
    [('"1.250"', None, 1250), ("1.250", None, 1250), ("1.125", "1.125", 1.125), ("1.125", "1125", 1125)],
)
def test_a_records_numbers_and_dates_follow_the_locale(served, total, restated, answer):
    server = served(replying(*(f'{{"total": {each}, "due": "03/04/2024"}}' for each in (total, restated))))
    fields = [{"name": "total", "answer_type": "number"}, {"name": "due", "answer_type": "date"}]
    given = manyways.load(program("record", fields=fields, locale="de_DE"))("Rechnung").votes["direct"]
    assert json.loads(given) == {"total": answer, "due": "2024-04-03"}
    assert len(server.requests) == 1 + bool(restated)


@pytest.mark.usefixtures("tracked")
def test_results_say_how_often_it_happened(served, cli):
    def script(body):
        is_odd = "number 1" in user_of(body)
        return '{"answer": "spam"}' if is_from(body, RestateAnswer) else "Spam, sadly" if is_odd else "spam"

    served(script)
    Path("d.csv").write_text("text,label\n" + "".join(f"Mail number {n},{SPAM[n % 2]}\n" for n in range(10)))
    assert cli("eval cot d.csv --model mock --json").json["restated"] == 1
    assert "1 of 10 replies of cot gave no clear answer" in cli("eval cot d.csv --model mock").out
    Path("test.csv").write_text("text,label\nLetter number 1,spam\nNote two,not spam\n")
    printed = cli("compile d.csv --test test.csv --model mock --method cot").out
    assert "asked to restate" in " ".join(printed.split())
    assert "asked to restate" in next(Path().glob("*.html")).read_text("utf-8")


class Asks(manyways.Way):
    def build(self):
        self.predict = dspy.Predict("question -> answer")

    def forward(self, question):
        return self.predict(question=question)


class Rules(manyways.Way):
    def forward(self, question):
        return "surely spam"


@pytest.mark.parametrize(("kind", "answer", "calls"), [("Asks", "not spam", 2), ("Rules", "spam", 0)])
def test_a_modules_prose_is_restated_unless_it_calls_no_model(served, kind, answer, calls):
    served(replying("<answer>It's unlikely to be spam.</answer>", '{"answer": "not spam"}'))
    written = json.loads(program(labels=SPAM).read_text())
    written |= {"version": 3, "ways": [{"name": "direct", "kind": kind}]}
    Path("program.json").write_text(json.dumps(written))
    prediction = manyways.load("program.json")("Is it?")
    assert (prediction.answer, prediction.usage["calls"]) == (answer, calls)
