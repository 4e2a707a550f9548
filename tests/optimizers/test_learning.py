"""Compiles that learn from labels and from unlabelled questions."""

import json
from collections import Counter
from pathlib import Path

import dspy
import pytest
from dspy.utils.callback import BaseCallback

import manyways
from support.routing import TOPICS, Router, tickets, write_rows
from support.world import sums

QUIET = {"model": "mock", "track": False, "progress": False, "trials": 12}
FEW_WAYS = {"formats": 1, "max_depth": 0, "samples": 0, "judge": False}
COMPILE = (
    "compile --model mock --no-track --json --trials 12 --set formats=1 --set max_depth=0 --set samples=0"
)


@pytest.fixture
def server(served):
    return served(Router())


def texts(rows):
    return {row["text"] for row in rows}


def held(program, *, by_model=False):
    return {row.question.text for row in program.spec.training_set.rows if row.by_model == by_model}


def test_the_classifier_settles_what_it_can_and_the_model_answers_the_rest(server, caplog):
    manyways.compile(tickets(300), settings=FEW_WAYS, out="program.json", **QUIET)
    assert "program.json holds 225 rows of your data" in caplog.text
    with manyways.load("program.json") as program:
        answered = [(row, program(row["text"])) for row in tickets(60, 4000)]
    plain, vague = (
        [(r, p) for r, p in answered if ("matter" in r["text"]) == side] for side in (False, True)
    )
    assert sum(p.answer == row["label"] and not p.usage["calls"] for row, p in plain) >= 0.9 * len(plain)
    assert sum(p.usage["calls"] > 0 for _, p in vague) >= 0.8 * len(vague) > 0


class Memoriser(manyways.Way):
    """Right on exactly the questions that it was trained on, whatever their case."""

    calls = 0
    learns = True

    def forward(self, question):
        known = {row.question.text.lower(): row.answer for row in self.training_set.rows}
        self.seen.append((question.lower() in known, len(known)))
        return dspy.Prediction(answer=known.get(question.lower()))


def test_a_way_that_learns_is_never_asked_about_its_own_rows_or_their_twins(server):
    Memoriser.seen = []
    rows = tickets(60)
    twins = [row | {"text": row["text"].upper()} for row in rows[:30]]
    manyways.compile(rows + twins, ways={"memory": Memoriser()}, settings=FEW_WAYS, **QUIET)
    known, sizes = zip(*Memoriser.seen, strict=True)
    assert len(known) > 40
    assert not any(known)
    assert min(sizes) >= 40, "of the 45 distinct rows outside the test set"


def test_labels_beyond_a_few_hundred_train_and_cost_no_calls(server):
    program = manyways.compile(tickets(2400), settings=FEW_WAYS, **QUIET)
    assert (len(held(program)), program.evidence.questions) == (2000, 400)
    assert len(set(server.script.asked(server.requests)) & held(program)) <= 240 + 24


def test_the_race_is_narrow_and_code_stops_early_but_both_papers_stay(server):
    formats = ["Python", *(f"Style {n}: write in style {n}" for n in range(9))]
    manyways.compile(tickets(500), formats=formats, settings={"judge": False}, **QUIET)
    asked = server.script.asked

    def most_asked(words):
        return max(
            Counter(json.dumps(r["messages"][0]) for r in server.requests if asked([r], words)).values()
        )

    assert 0 < len(asked(server.requests, "program that prints")) <= 24
    assert (most_asked("Style"), most_asked("reasoning plan")) == (240, 240)
    assert len(server.requests) < 2600


@pytest.mark.parametrize(("classes", "assumed"), [(20, True), (100, False)])
def test_an_estimate_counts_on_the_classifier_only_if_classes_have_rows(server, cli, classes, assumed):
    write_rows("rows.jsonl", [row | {"label": f"team {n % classes}"} for n, row in enumerate(tickets(120))])
    planned = cli(f"{COMPILE} rows.jsonl --answer-type label --dry-run").json["forecast"]
    assert any("classifier is assumed" in each for each in planned["assumptions"]) == assumed


def test_unlabelled_rows_are_answered_once_and_never_those_of_the_test(server, cli):
    labelled, traffic = tickets(60), tickets(120, 1000)
    write_rows("rows.jsonl", labelled)
    write_rows("traffic.jsonl", [{"text": row["text"]} for row in (*traffic, *traffic[:9], *labelled)])
    compiled = cli(f"{COMPILE} rows.jsonl --unlabelled traffic.jsonl").json
    assert any("120 unlabelled questions" in note for note in compiled["notes"])
    asked = Counter(server.script.asked(server.requests))
    assert {asked[text] for text in texts(traffic)} == {1}
    with manyways.load("program.json") as program:
        assert (len(held(program)), held(program, by_model=True)) == (45, texts(traffic))


@pytest.mark.parametrize(
    "flags", ["", "--answer-column label --id-column n", "--answer-column label --answer-column urgent"]
)
@pytest.mark.parametrize("labels", [None, ["", ""], ["", "billing"], ["spam", "billing"]])
def test_every_unlabelled_row_counts_whatever_its_answer_column_holds(server, cli, flags, labels):
    rows = [row | {"n": n, "urgent": n % 2 == 0} for n, row in enumerate(tickets(40))]
    write_rows("rows.jsonl", rows)
    traffic = [{"text": row["text"]} for row in tickets(2, 500)]
    write_rows(
        "traffic.jsonl", [row | {"label": labels[n]} if labels else row for n, row in enumerate(traffic)]
    )
    planned = cli(f"{COMPILE} rows.jsonl --unlabelled traffic.jsonl --dry-run {flags}")
    assert planned.json["forecast"]["stages"]["unlabelled questions"]["expected"] == 2
    assert ("are not used" in planned.err) == any(labels or ())


def test_a_budget_bounds_the_unlabelled_rows_and_a_higher_one_continues(server, cli, monkeypatch):
    write_rows("rows.jsonl", tickets(40))
    write_rows("traffic.jsonl", [{"text": row["text"]} for row in tickets(520, 1000)])
    line = f"{COMPILE} rows.jsonl --unlabelled traffic.jsonl --set judge=false"
    expected = cli(f"{line} --dry-run").json["forecast"]["stages"]
    assert expected["unlabelled questions"]["expected"] == 520
    calls = cli(f"{line} --out whole.json").json["spent"]["calls"]

    monkeypatch.setenv("MANYWAYS_HOME", "another-store")
    stopped = cli(f"{line} --max-calls {calls - 150}", code=3).json
    assert any("250 unlabelled questions" in note for note in stopped["notes"])
    assert stopped["evidence"]["questions"] == 10
    cli(f"{line} --max-calls {calls}")
    assert Path("program.json").read_text() == Path("whole.json").read_text()


def test_with_a_reference_it_needs_no_labels(served):
    served(Router(least=0, most=0))
    questions, traffic = ([{"text": row["text"]} for row in tickets(100, start)] for start in (0, 1000))
    program = manyways.compile(questions, reference="mock", unlabelled=traffic, settings=FEW_WAYS, **QUIET)
    assert (program.spec.metric, len(held(program, by_model=True))) == ("agreement", 100)
    assert program.evidence.methods[0].calls < 0.6


def test_a_refit_keeps_its_rows_and_tests_on_none_of_them(server):
    first = manyways.compile(tickets(120), settings=FEW_WAYS, **QUIET)
    again = manyways.compile(tickets(40, 500), test=tickets(120), start_from=first, **QUIET)
    assert held(again) == held(first) | texts(tickets(40, 500))
    assert again.evidence.questions == 120 - len(held(first))


def test_nor_does_a_refit_that_its_budget_stops_at_once(server):
    first = manyways.compile(tickets(40), method="nearest-demos", settings={"judge": False}, **QUIET)
    test = tickets(40)
    with pytest.raises(manyways.CapReached, match="in stage 1") as stop:
        manyways.compile(tickets(200, 500), test=test, start_from=first, max_calls=15, **QUIET)
    assert len(texts(test) - held(stop.value.program)) >= stop.value.program.evidence.questions > 0


def test_a_refit_on_labels_takes_a_references_answers_as_a_models(server):
    questions = [{"text": row["text"]} for row in tickets(60)]
    first = manyways.compile(questions, reference="mock", method="classifier", **QUIET)
    again = manyways.compile(tickets(40, 500), start_from=first, **QUIET)
    assert held(again, by_model=True) == held(first)


class Copier(manyways.Way):
    """The best way. It notes each training row that is about the same case as the question."""

    learns = True

    def forward(self, question):
        case, rows = question.split()[-1], [row.question.text for row in self.training_set.rows]
        self.seen[question] = {text for text in rows if text.endswith(f" {case}")}
        return dspy.Prediction(answer=tickets(1, int(case))[0]["label"])


@pytest.mark.parametrize("count", [60, 700])
def test_no_raced_label_reaches_the_classifier_through_the_unlabelled_rows(served, count):
    served(Router(least=0.2))
    Copier.seen = {}
    traffic = [{"text": f"Again, case {number}"} for number in range(60)]
    options = QUIET | {"settings": FEW_WAYS | {"baselines": False}, "trials": 3, "ways": {"copy": Copier()}}
    manyways.compile(tickets(count), unlabelled=traffic, **options)
    shown = {text for question in texts(traffic) for text in Copier.seen.get(question, ())}
    assert (bool(shown), shown & Copier.seen.keys()) == (count == 700, set())


def test_the_method_classifier_calls_no_model_but_for_its_baseline(server):
    program = manyways.compile(tickets(80), method="classifier", settings={"baselines": False}, **QUIET)
    assert program("My parcel is late").answer == "shipping"
    assert not server.requests


def test_without_learning_the_program_holds_no_rows(server):
    program = manyways.compile(tickets(40), settings=FEW_WAYS | {"learn": False}, **QUIET)
    assert "case " not in program.spec.to_json()
    learned = manyways.compile(tickets(40), settings=FEW_WAYS, **QUIET)
    refitted = manyways.compile(tickets(40), start_from=learned, settings={"learn": False}, **QUIET)
    assert ("case " in learned.spec.to_json(), "case " in refitted.spec.to_json()) == (True, False)


def test_evaluating_on_its_own_rows_does_not_measure_its_memory(server, cli):
    write_rows("rows.jsonl", tickets(80, vague=1))
    cli("compile rows.jsonl --model mock --no-track --method classifier")
    scored = cli("eval program.json rows.jsonl --json")
    assert "60 of these questions taught" in " ".join(scored.err.split())
    assert scored.json["score"] < 0.5, "no word tells these labels"


class Desk(dspy.Module):
    def __init__(self):
        self.route = dspy.Predict(f"text -> label: Literal{list(TOPICS)}")

    def forward(self, text):
        return self.route(text=text)


def test_a_module_compiles_to_nearest_demos(server):
    desk = manyways.compile(tickets(12), signature=Desk(), method="nearest-demos", **QUIET)
    assert len(held(desk.route.program)) == 9


def test_evaluating_a_compiled_module_does_not_measure_its_memory(server):
    rows, settings = tickets(80, vague=1), {"baselines": False}
    desk = manyways.compile(rows, signature=Desk(), method="classifier", settings=settings, **QUIET)
    assert manyways.evaluate(desk, rows, progress=False).score < 0.5
    assert sum(desk(text=row["text"]).label == row["label"] for row in rows) > 55


def test_no_trace_holds_the_nearest_demos(server):
    class Tracer(BaseCallback):
        def on_module_start(self, call_id, instance, inputs):
            traced.append(repr(inputs))

        def on_adapter_format_end(self, call_id, outputs, exception):
            traced.append(repr(outputs))

    program, traced = manyways.compile(tickets(12), method="nearest-demos", answer_type="label", **QUIET), []
    with dspy.context(callbacks=[Tracer()]):
        program("My parcel is late")
    assert "case " in json.dumps(server.requests[-1])
    assert sum("My parcel" in each for each in traced) > 1
    assert "case " not in "".join(traced)


def test_a_program_is_never_too_large_to_load(server, monkeypatch):
    manyways.compile(tickets(40), method="classifier", out="program.json", **QUIET)
    monkeypatch.setattr("manyways.programs.file._MOST_BYTES", 1000)
    manyways.load("program.json").close()
    with pytest.raises(manyways.InputError, match="too large"):
        manyways.load(write_rows("rows.jsonl", tickets(40)))


@pytest.mark.parametrize(
    ("rows", "options", "fix"),
    [
        (sums(20), {"method": "classifier"}, "needs answers that are classes"),
        (sums(20), {"unlabelled": [{"question": "What is 1 plus 1?"}]}, "needs answers that are classes"),
        (tickets(40), {"unlabelled": tickets(5, 99), "method": "cot"}, "needs the method auto"),
        (tickets(2), {"method": "classifier", "answer_type": "label"}, "two classes or more"),
        (tickets(40), {"unlabelled": tickets(5)}, "is among the examples"),
        (tickets(40), {"embedder": "openai/text-embedding-3-small", "method": "cot"}, "No way .* learns"),
    ],
)
def test_what_cannot_be_learned_is_refused_before_any_call(server, rows, options, fix):
    with pytest.raises(manyways.InputError, match=fix):
        manyways.compile(rows, **options, **QUIET)
    assert not server.requests


def recorded(rows, *, gold=True):
    return [
        {
            "id": row["text"],
            "question": row["text"],
            "candidates": [{"format": "model", "answer": row["label"]}],
        }
        | ({"gold": row["label"]} if gold else {})
        for row in rows
    ]


def test_tune_adds_the_classifier_and_counts_recorded_candidates_only(cli):
    write_rows("dev.jsonl", recorded(tickets(100)) + recorded(tickets(150, 1000), gold=False))
    write_rows("test.jsonl", recorded(tickets(50, 2000), gold=False))
    tuned = cli("tune dev.jsonl --test test.jsonl --predictions out.jsonl --no-track --trials 20 --json").json
    assert any("150 unlabelled questions" in note for note in tuned["notes"])
    predictions = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert {(tuple(each["used"]), each["calls"]) for each in predictions} == {((), 0), ((0,), 1)}
    assert (
        sum(p["answer"] == row["label"] for p, row in zip(predictions, tickets(50, 2000), strict=True)) >= 48
    )
