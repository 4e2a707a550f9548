import asyncio
import json
import random
from dataclasses import replace

import pytest

import manyways
from manyways.core.concurrency import gather
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.core.usage import Usage
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.learning import features, ridge
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.classifier import Classifier
from support.tickets import ROUTING, WORDS, tickets


def asked(text):
    return text if isinstance(text, Question) else Question({"question": text})


def learned(pairs):
    return TrainingSet.of(Example("", asked(text), answer) for text, answer in pairs)


def cells(task, rows, *texts):
    way = Classifier().bind(task, None, rows)
    return asyncio.run(gather(way.answer(asked(text)) for text in texts))


def accuracy(rows, task=ROUTING):
    test = list(tickets(90, seed=1))
    found = cells(task, rows, *(each.question for each in test))
    return sum(cell.answer == each.answer for cell, each in zip(found, test, strict=True)) / len(test)


def test_it_answers_for_nothing_and_doubts_a_question_that_is_like_no_row():
    near, far = cells(
        ROUTING, TrainingSet.of(tickets(60)), "help with my refund please", "Zebras jump quickly"
    )
    assert (near.answer, near.key, near.usage) == ("billing", "billing", Usage())
    assert list(near.scores.values()) == sorted(near.scores.values(), reverse=True)
    assert near.scores["billing"] > 0.7
    assert sum(far.scores.values()) < 0.1


def test_shuffled_labels_teach_nothing_and_it_knows():
    examples = list(tickets(150))
    answers = random.Random(0).sample([each.answer for each in examples], len(examples))
    rows = learned((each.question, answer) for each, answer in zip(examples, answers, strict=True))
    assert accuracy(rows) < 0.55 < 0.95 < accuracy(TrainingSet.of(examples))
    assert max(cells(ROUTING, rows, examples[0].question)[0].scores.values()) < 0.5


def test_a_label_with_no_row_is_known_by_its_description():
    described = ("", "", "", "someone wants to close or delete an account")
    task = replace(ROUTING, labels=(*WORDS, "T4"), label_descriptions=described)
    assert cells(task, TrainingSet.of(tickets(30)), "delete my account")[0].answer == "T4"


@pytest.mark.parametrize(
    ("yes", "no", "question"),
    [
        (["我要退款", "请给我退款", "退款还没到"], ["包裹在哪里", "忘记密码", "快递太慢"], "什么时候退款"),
        (["верните деньги", "где мои деньги"], ["где посылка", "забыл пароль"], "денег нет"),
        (["🙂 🎉", "🎉"], ["😡", "😡 👎", ""], "🎉🎉"),
    ],
)
def test_yes_or_no_in_any_script(yes, no, question):
    rows = learned([*((text, "True") for text in yes), *((text, "No") for text in no)])
    assert cells(Task("Is it?", "yes_no"), rows, question)[0].key == "yes"


def test_labels_that_are_not_listed_keep_their_spelling():
    rows = learned([("it purrs", "Cat"), ("it barks", "Dog"), ("purrs again", "cat")])
    assert cells(Task("Which?", "label"), rows, "purrs")[0].answer == "Cat"


def test_a_long_input_does_not_drown_a_short_one():
    def with_context(each):
        draw = random.Random(each.question.text)
        context = " ".join(f"w{draw.randrange(300)}" for _ in range(2_000))
        return Question({"context": context, **each.question.inputs})

    rows, test = learned((with_context(each), each.answer) for each in tickets(30)), list(tickets(12, seed=1))
    found = cells(ROUTING, rows, *map(with_context, test))
    assert [cell.answer for cell in found] == [each.answer for each in test]


def test_a_list_of_labels():
    teams, examples = list(WORDS), list(tickets(90))
    pairs = [
        (f"{a.question.text} {b.question.text}", json.dumps(sorted({a.answer, b.answer})))
        for a, b in zip(examples, random.Random(0).sample(examples, 90), strict=True)
    ]
    task = Task("Tag it.", "list", output_type="list", labels=tuple(teams))
    both, one = cells(task, learned(pairs), "refund invoice parcel courier", "password locked captcha")
    assert (json.loads(both.answer), json.loads(one.answer)) == (["billing", "shipping"], ["login"])
    assert next(iter(both.scores)) == both.key


def test_only_the_closed_fields_of_a_record_are_answered_and_null_is_a_class():
    fields = (
        AnswerField("team", "label", labels=("billing", "shipping"), optional=True),
        AnswerField("urgent", "yes_no", "bool"),
        AnswerField("name", optional=True),
    )

    def record(each):
        team = None if each.answer == "login" else each.answer
        return json.dumps({"team": team, "urgent": "urgent" in each.question.text, "name": "Ann"})

    task, rows = (
        Task("Triage.", "record", fields=fields),
        learned((e.question, record(e)) for e in tickets(90)),
    )
    urgent, no_team = cells(task, rows, "urgent help with refund invoice", "please help my password locked")
    assert json.loads(urgent.answer) == {"team": "billing", "urgent": True}
    assert (no_team.fields["team"].key, no_team.fields["urgent"].key) == ("null", "no")
    assert no_team.fields["name"].status == "abstained"
    assert Classifier.suits(task, rows)
    assert not Classifier.suits(replace(task, fields=fields[2:]), rows)


def test_it_suits_only_closed_outputs_with_two_answers():
    rows = TrainingSet.of(tickets(9))
    assert Classifier.suits(ROUTING, rows)
    assert not Classifier.suits(Task("Say it.", "text"), rows)
    assert not Classifier.suits(ROUTING, learned([("a", "login"), ("b", "login"), ("c", "no such label")]))
    assert cells(Task("Is it?", "yes_no"), TrainingSet(), "a")[0].status == "abstained"


def test_one_large_class_is_not_lost_to_many_small_ones():
    draw = random.Random(0)
    words = {f"c{n}": [f"w{draw.random()}" for _ in range(3)] for n in range(20)}
    every = [word for own in words.values() for word in own]
    pairs = [(" ".join(draw.sample(own, 2)), label) for label, own in words.items() for _ in range(3)]
    others = [f"{draw.choice(every)} {draw.random()}" for _ in range(300)]
    rows = learned([*pairs, *((text, "other") for text in others[:250])])
    found = cells(replace(ROUTING, labels=(*words, "other")), rows, *others[250:])
    assert sum(cell.answer == "other" for cell in found) > 45


def test_many_rows_are_fitted_in_blocks(monkeypatch):
    monkeypatch.setattr(ridge, "_BLOCK", 40)
    monkeypatch.setattr(ridge, "_FILLED", 35)
    assert accuracy(TrainingSet.of(tickets(200))) > 0.95


def test_hundreds_of_classes_with_one_row_each():
    draw = random.Random(0)
    texts = {f"c{n}": ["".join(draw.choices("abcdefghijklmnop", k=7)) for _ in range(3)] for n in range(600)}
    rows = learned((" ".join(words), label) for label, words in texts.items())
    found = cells(replace(ROUTING, labels=tuple(texts)), rows, *(" ".join(w[:2]) for w in texts.values()))
    assert [cell.answer for cell in found] == list(texts)
    assert len(found[0].scores) == 10


def test_folds_make_no_features_again(monkeypatch):
    counted, count = [], features._count_ngrams
    monkeypatch.setattr(features, "_count_ngrams", lambda text: counted.append(text) or count(text))
    rows = TrainingSet.of(tickets(30))
    for row in rows.rows[:3]:
        cells(ROUTING, rows.without({row.twin_key}), row.question)
    assert len(counted) == len(set(counted)) >= 30


def test_nearest_rows_are_labelled_and_no_twins():
    rows = learned(
        [("Refund, please!", "a"), ("a refund please", "b"), ("A refund, please", "b"), ("hi", "c")]
    )
    unlabelled = TrainingSet.of([Example("", asked("refund please now"), "d")], by_model=True)
    rows = asyncio.run(rows.plus(unlabelled, None))
    assert [row.answer for row in asyncio.run(rows.nearest(asked("refund please"), 5, None))] == ["b", "c"]


def test_a_loaded_program_gives_the_same_scores_alone_or_in_a_batch(tmp_path, served):
    served()
    rows, questions = TrainingSet.of(tickets(60)), [each.question for each in tickets(20, seed=2)]
    policy = Vote(ways=("classifier",))
    spec = ProgramSpec(
        method="classifier", task=ROUTING, ways=(Classifier(),), policy=policy, training_set=rows
    )
    write_spec(spec, tmp_path / "program.json")
    assert json.loads((tmp_path / "program.json").read_text())["ways"][0]["settings"]["ridge"] == 0.1
    with manyways.load(tmp_path / "program.json", model="mock") as program:
        alone = [asyncio.run(program.deepcopy().panel.answer("classifier", each)) for each in questions]
    assert alone == cells(ROUTING, rows, *questions)
