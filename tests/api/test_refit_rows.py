"""Refitting on new rows and new classes, as a team does month after month."""

import json
import random
from pathlib import Path
from typing import Literal

import dspy
import pytest

import manyways
from manyways.optimizers.refit import history_after
from support.released import V2
from support.routing import TOPICS, Router, tickets, write_rows
from support.steps import system_of

QUIET = {"model": "mock", "track": False, "progress": False, "trials": 4}
SETTINGS = {"formats": 4, "max_depth": 0, "samples": 1, "judge": False}
WARRANTY = [{"text": f"Is the guarantee still good on item {n}", "label": "warranty"} for n in range(8)]


@pytest.fixture
def router():
    return Router(answers={row["text"]: row["label"] for row in (*tickets(700), *WARRANTY)})


@pytest.fixture
def server(served, router):
    return served(router)


@pytest.fixture
def splits(monkeypatch):
    """The texts that each compile fitted on, and those that it tested on."""
    seen = []

    def noting(rows, settings):
        sides = (*rows.dev, *rows.training), rows.test
        seen.append([{example.question.text.lower() for example in side} for side in sides])
        return history_after(rows, settings)

    monkeypatch.setattr("manyways.optimizers.pipeline.history_after", noting)
    return seen


def texts(rows):
    return {row["text"].lower() for row in rows}


def held(program):
    return {row.question.text: row.answer for row in program.spec.training_set.rows}


def shuffled(rows):
    return random.Random(len(rows)).sample(rows, len(rows))


def classifier(rows, **options):
    return manyways.compile(
        rows, **{"method": "classifier", "settings": {"baselines": False}} | QUIET | options
    )


@pytest.mark.parametrize("count", [100, 400])
def test_a_refit_pays_only_for_new_rows(server, router, splits, count):
    program = manyways.compile(tickets(count), settings=SETTINGS, **QUIET)
    paid = len(server.requests)
    server.requests.clear()
    program = manyways.compile(
        shuffled(tickets(count)), start_from=program, settings={"judge": False}, **QUIET
    )
    assert not server.requests

    for size in (count + 20, count + 40):
        program = manyways.compile(
            shuffled(tickets(size)), start_from=program, settings={"judge": False}, **QUIET
        )
        asked, old_dev = {text.lower() for text in router.asked(server.requests)}, splits[-2][0]
        assert asked & splits[-1][0]
        assert not asked & old_dev
        assert len(server.requests) < paid / 4
        server.requests.clear()


def test_no_refit_tests_on_a_row_that_any_compile_before_it_fitted_on(server, splits):
    program = classifier(tickets(60), out="p.json")
    shouted = [row | {"text": row["text"].upper()} for row in tickets(100)]
    for rows in (tickets(20, 60), shuffled(shouted), tickets(60, 70), shuffled(tickets(400))):
        program = classifier(rows, start_from="p.json", out="p.json", seed=len(rows))
        *earlier, (_, tested) = splits
        assert tested
        assert all(tested.isdisjoint(fitted) for fitted, _ in earlier)
    assert splits[0][1] <= tested
    assert program.evidence.questions == pytest.approx(100, abs=3)


def test_a_test_file_loses_the_rows_that_were_fitted_on(server, splits, caplog):
    program = manyways.compile(tickets(40), settings=SETTINGS | {"learn": False}, **QUIET)
    fitted = [row for row in tickets(40) if row["text"].lower() in splits[0][0]]
    again = manyways.compile(tickets(30, 100), test=tickets(45), start_from=program, **QUIET)
    assert again.evidence.questions == 15
    assert "fitted on them: 30" in caplog.text
    server.requests.clear()
    with pytest.raises(manyways.InputError, match="fitted on every test question"):
        manyways.compile(tickets(30, 200), test=fitted, start_from=again, **QUIET)
    assert not server.requests


def test_last_months_test_file_can_be_fitted_on(server, splits):
    program = classifier(tickets(40), test=tickets(40, 100))
    assert classifier(tickets(40, 100), start_from=program).evidence.questions == 20
    untested = classifier(tickets(40), start_from=program)
    assert not untested.evidence
    assert "fitted on all these rows" in " ".join(untested.spec.notes)


def test_a_refit_keeps_the_held_rows_but_for_those_deleted_from_their_file(server, splits):
    deleted, corrected, *_ = held(first := classifier(tickets(80)))
    first = classifier(tickets(8, 200), start_from=first)
    assert splits[1][0] > splits[0][0]
    rows = [
        r | {"label": "other"} if r["text"] == corrected else r for r in tickets(80) if r["text"] != deleted
    ]
    assert held(classifier(rows, start_from=first)) == {
        text: "other" if text == corrected else label
        for text, label in held(first).items()
        if text != deleted
    }


def test_a_new_class_reaches_every_prompt_and_the_classifier(server, cli):
    write_rows("old.jsonl", tickets(90))
    write_rows("new.jsonl", tickets(90) + WARRANTY)
    cli("compile old.jsonl --model mock --no-track --trials 4 --set formats=2 --set max_depth=0")
    server.requests.clear()
    said = " ".join(cli("compile new.jsonl --from program.json --no-track --trials 4").err.split())
    assert "The refit adds 'warranty'. Replies that were given to the old list" in said
    assert all("warranty" in json.dumps(body["messages"][:-1]) for body in server.requests)
    schemas = [body["response_format"] for body in server.requests if "response_format" in body]
    assert all("warranty" in json.dumps(schema) for schema in schemas)
    with manyways.load("program.json") as program:
        assert all("warranty" in way.answer_format for way in program.spec.prompts)
        assert "warranty" in held(program).values()
        assert program(WARRANTY[0]["text"]).answer == "warranty"


def test_the_rows_of_a_new_class_are_enough_where_the_program_holds_the_others(server):
    program = classifier(WARRANTY, start_from=classifier(tickets(60)))
    assert program("Is the guarantee still good on my radio").answer == "warranty"
    assert program("Help with my parcel").answer == "shipping"


@pytest.mark.parametrize(
    ("options", "label", "message"),
    [
        ({}, "biling", "Correct it to 'billing'"),
        ({"labels": list(TOPICS)}, "warranty", "list all the labels with"),
        ({"signature": f"text -> label: Literal{list(TOPICS)}"}, "warranty", "a signature that has the new"),
    ],
)
def test_a_typo_never_becomes_a_class(server, options, label, message):
    classifier(tickets(30), out="p.json", **options)
    with pytest.raises(manyways.InputError, match=message):
        classifier([*tickets(30), {"text": "Hello", "label": label}], start_from="p.json")


def test_labels_add_and_retire_classes_and_the_same_list_costs_nothing(server, router):
    first = manyways.compile(tickets(90), labels=list(TOPICS), settings=SETTINGS, **QUIET)
    server.requests.clear()
    manyways.compile(tickets(90), labels=sorted(TOPICS), start_from=first, settings={"judge": False}, **QUIET)
    assert not server.requests
    router.labels.remove("hardware")
    labels = {"billing": "", "shipping": "", "account": "", "warranty": "Repairs that we owe"}
    program = manyways.compile(WARRANTY, labels=labels, start_from=first, settings={"judge": False}, **QUIET)
    assert program.task.labels == tuple(labels)
    assert "hardware" not in held(program).values()
    assert "hardware" not in json.dumps([body["messages"] for body in server.requests])
    assert all("warranty: Repairs that we owe" in system_of(body) for body in server.requests)


def test_a_new_signature_gives_its_labels(server):
    class Route(dspy.Signature):
        """Route the ticket."""

        text: str = dspy.InputField()
        label: Literal[*TOPICS] = dspy.OutputField()

    first = manyways.compile(tickets(20), signature=Route, method="cot", **QUIET)
    wider = Route.with_updated_fields("label", type_=Literal[*TOPICS, "warranty"])
    program = manyways.compile(tickets(20) + WARRANTY, signature=wider, start_from=first, **QUIET)
    assert "warranty" in {program(text=row["text"]).label for row in WARRANTY}
    with pytest.raises(manyways.InputError, match="keeps the program's task"):
        manyways.compile(tickets(20), signature="text -> label: int", start_from=first, **QUIET)


@pytest.mark.parametrize("labels", [None, {"mood": ["calm", "angry"]}])
def test_a_records_field_gains_a_value(served, labels):
    server = served(lambda body: '{"mood": "puzzled", "days": 1}')
    moods = ["calm", "angry", None] * 8 + ["puzzled"] * 3
    rows = [{"text": f"Note {n}", "mood": mood, "days": n} for n, mood in enumerate(moods)]
    options = {"answer_column": ["mood", "days"], **QUIET}
    first = manyways.compile(rows[:24], method="direct", labels=labels, **options)
    if labels:
        with pytest.raises(manyways.InputError, match="'puzzled' of example 25"):
            manyways.compile(rows, start_from=first, **options)
    labels = labels and {"mood": ["calm", "angry", "puzzled"]}
    program = manyways.compile(rows, start_from=first, labels=labels, **options)
    assert sorted(program.task.fields[0].labels) == ["angry", "calm", "puzzled"]
    assert program("Note").mood == "puzzled"
    assert "puzzled" in system_of(server.requests[-1])


def test_a_list_of_labels_gains_one(served):
    served(lambda body: 'Answer: ["red", "teal"]')
    rows = [{"text": f"Note {n}", "tags": ["red", "blue", "green"][n % 3 :]} for n in range(24)]
    first = manyways.compile(rows, method="cot", **QUIET)
    program = manyways.compile([*rows, {"text": "New", "tags": ["red", "teal"]}], start_from=first, **QUIET)
    assert program("Note").answer == ["red", "teal"]


def test_a_shortlist_and_a_teachers_plan_learn_of_the_new_class(served):
    labels = [f"{colour}_{thing}" for colour in ("red", "green", "blue") for thing in "abcdefghijklmn"]
    server = served(Router(answers={"": "red_a"}))
    rows = [{"text": f"Note {n} on {label}", "label": label} for n, label in enumerate(labels * 2)]
    new = [{"text": f"Where is my warranty {n}", "label": "warranty"} for n in range(4)]
    options = {"settings": {"judge": False, "baselines": False}, **QUIET}
    first = manyways.compile(rows, method="nearest-demos", **options)
    [predictor] = first.predictors()
    predictor.signature = predictor.signature.with_instructions("Tell red_a from blue_b.")
    manyways.compile(new, start_from=first, **options)("Where is my warranty")
    assert "labels have changed" in system_of(server.requests[-1])
    assert "\nwarranty" in server.requests[-1]["messages"][-3]["content"] + "\n"


def test_a_released_program_takes_a_class_and_says_what_it_cannot_know(served, cli):
    server = served(lambda body: "Answer: warranty")
    queues = ["billing", "returns", "shipping", "warranty"] * 6
    rows = [{"context": "Hello", "question": f"Case {n}", "answer": queue} for n, queue in enumerate(queues)]
    Path("p.json").write_bytes((V2 / "programs" / "label.json").read_bytes())
    for _ in range(2):
        program = manyways.compile(
            rows, start_from="p.json", out="p.json", settings={"judge": False}, **QUIET
        )
        assert "did not record its dev questions" in " ".join(program.spec.notes)
    assert all("billing, returns, shipping, warranty" in system_of(body) for body in server.requests)
    assert program(context="Hello", question="Case").answer == "warranty"


FEW_WAYS = {"formats": 0, "chains": 0, "samples": 0, "judge": False}


def route(labels, kind=None):
    fields = {"text": (str, dspy.InputField()), "label": (kind or Literal[*labels], dspy.OutputField())}
    return dspy.Predict(dspy.Signature(fields, f"Route it to {', '.join(labels)}."))


def way_named(program, name):
    return next((json.dumps(way.to_json()) for way in program.spec.ways if way.name == name), "")


def test_a_prompt_that_cannot_give_a_new_class_is_only_a_baseline(server):
    options, rows = {"settings": FEW_WAYS, **QUIET}, tickets(28) + WARRANTY[:3]
    old = f"Choose among {', '.join(TOPICS)}: {{text}}"
    first = manyways.compile(tickets(28), prompt=old, **options)
    for prompt in (None, old):
        program = manyways.compile(rows, start_from=first, prompt=prompt, **options)
        assert not [way for way in program.spec.ways if way.name.startswith("your")]
        assert program.evidence.methods[1].name == "your prompt"
        assert "your prompt lists only the old labels" in " ".join(program.spec.notes)
    program = manyways.compile(rows, start_from=first, prompt=f"Not warranty? {old}", **options)
    assert "warranty" in way_named(program, "your prompt with nearest demos")


@pytest.mark.parametrize("kind", [None, str])
def test_a_refit_with_a_new_class_takes_the_modules_as_they_are_now(server, kind):
    options = {"settings": FEW_WAYS | {"learn": False, "baselines": False}, **QUIET}
    old, new = route(TOPICS, kind), route([*TOPICS, "warranty"], kind)
    first = manyways.compile(tickets(24), signature=old, ways={"mine": old}, **options)
    rows = tickets(24) + WARRANTY[:3]
    program = manyways.compile(rows, signature=new, ways={"mine": new}, start_from=first, **options)
    assert all("hardware, warranty." in way_named(program, name) for name in ("your module", "mine"))
    program = manyways.compile(rows, signature=new.signature, start_from=first, **options)
    assert not way_named(program, "your module")


def test_a_refit_tests_on_none_of_a_predictors_new_demos(server, splits):
    options = {"settings": FEW_WAYS | {"learn": False, "baselines": False}, **QUIET}
    program = manyways.compile(tickets(24), signature=(student := route(TOPICS)), **options)
    shown = [*[row for row in tickets(24) if row["text"].lower() in splits[0][1]][:2], *tickets(4, 50)]
    student.demos = [dspy.Example(**row) for row in shown]
    program = manyways.compile(tickets(24), signature=student, start_from=program, **options)
    assert shown[0]["text"] in way_named(program, "your module")
    manyways.compile(tickets(24), test=tickets(6, 50), start_from=program, **options)
    assert all(tested and tested.isdisjoint(texts(shown)) for _, tested in splits[1:])


def test_questions_that_get_their_labels_later_can_be_tested_on(server):
    questions = [{"text": row["text"]} for row in tickets(24)]
    first = manyways.compile(questions, labels=list(TOPICS), question_column="text", **QUIET)
    assert manyways.compile(tickets(24), start_from=first, answer_column="label", **QUIET).evidence


def test_the_rows_of_a_new_class_outlast_a_refit_on_the_first_file(server):
    program = classifier(tickets(60), start_from=classifier(WARRANTY, start_from=classifier(tickets(60))))
    assert "warranty" in held(program).values()


def test_a_refit_on_a_few_new_rows_fits_on_all_of_them(server, router, splits):
    options = {"settings": FEW_WAYS | {"learn": False, "baselines": False}, **QUIET}
    manyways.compile(tickets(16), out="p.json", **options)
    written = json.loads(Path("p.json").read_text())
    written["history"]["finalists"]["share"] = 0.1  # as after a race on thousands of rows
    Path("p.json").write_text(json.dumps(written))
    program = manyways.compile(tickets(20, 100), start_from="p.json", **options)
    assert splits[1][0] <= {text.lower() for text in router.asked(server.requests)}
    assert program.spec.history.finalists.share == 0.1
