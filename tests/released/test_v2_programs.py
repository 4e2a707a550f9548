"""Version 2 program files open whole, send the requests that they sent, and find their stored replies."""

import json
import shutil
from pathlib import Path

import dspy
import pytest

import manyways
from support.released import (
    V2,
    assert_predicts,
    assert_sent,
    evidence_figures,
    front_figures,
    read_json,
    replaying,
)

FINGERPRINTED = V2 / "fingerprinted"
PROGRAMS = [*sorted(V2.glob("programs/*.json")), *sorted(FINGERPRINTED.glob("programs/*.json"))]
every_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


def recorded(path):
    return read_json(path.parents[1] / "calls" / path.name)


def old_and_new(path):
    """Return the path of a released program, and that of the same program as it is saved today."""
    manyways.load(path, store=False).save("again.json")
    return path, Path("again.json")


def test_the_fixtures_are_there():
    assert len(PROGRAMS) == 34


@every_program
def test_a_program_sends_the_same_requests_and_gives_the_same_answers(online, path):
    cases = recorded(path)["cases"]
    server = online(replaying(cases))
    for file in old_and_new(path):
        for case in cases:
            with manyways.load(file, store=False, **case["load"]) as program:
                prediction = program(**case["inputs"])
            assert_sent(server, case)
            assert_predicts(prediction, case["prediction"])


@every_program
def test_a_program_finds_its_stored_replies(stored, path):
    stored(path.parents[1])
    for file in old_and_new(path):
        for case in recorded(path)["cases"]:
            with manyways.load(file, max_calls=0, **case["load"]) as program:
                assert_predicts(program(**case["inputs"]), case["prediction"])


@every_program
def test_a_program_keeps_its_evidence_and_front_and_has_a_report(offline, cli, caplog, path):
    old = recorded(path)
    for file in old_and_new(path):
        program = manyways.load(file, store=False)
        assert (evidence_figures(program), front_figures(program)) == (old["evidence"], old["front"])
    assert not caplog.messages
    cli("report", shutil.copy(path, "program.json"))
    assert "</html>" in Path("program.html").read_text(encoding="utf-8")


def test_the_full_report_beside_a_program_is_still_found(cli):
    for name in ("auto.json", "auto.html"):
        shutil.copy(V2 / "programs" / name, name)
    assert cli("report auto.json --json").json["full"]
    assert Path("auto.html").read_bytes() == (V2 / "programs" / "auto.html").read_bytes()


def test_a_program_finds_the_replies_of_the_users_own_lm(stored):
    stored()
    (case,) = read_json(V2 / "calls" / "own-lm.json")["cases"]
    lm = dspy.LM("openai/scripted", api_base="http://models.invalid/v1", api_key="none", model_type="chat")
    program = manyways.load(V2 / "programs" / "cot.json", model=lm, max_calls=0)
    assert_predicts(program(**case["inputs"]), case["prediction"])


def test_a_way_in_sql_is_shown_the_same_table(cli, online):
    (case,) = read_json(V2 / "calls" / "tables.json")["cases"]
    server = online(replaying([case]))
    for file in old_and_new(V2 / "tables" / "program.json"):
        cli("run --no-store", file, V2 / "tables" / "harbors.jsonl", "--out", f"{file.stem}.jsonl")
        rows = map(json.loads, Path(f"{file.stem}.jsonl").read_text().splitlines())
        assert_sent(server, case)
        assert [{key: row[key] for key in case["rows"][0]} for row in rows] == case["rows"]


def prompt(request):
    """Return a request's model and all of its prompt but the question."""
    return json.dumps([request["model"], request.get("reasoning_effort"), request["messages"][:-1]])


REFIT = "compile --no-track --no-store --trials 2 --out refitted.json"


@pytest.mark.parametrize("name", ["auto", "learned", "ladder", "format-adapter", "auto-evolve"])
def test_a_refit_keeps_the_old_prompts(cli, online, name):
    server = online(lambda _: "Answer: 1000")
    path = V2 / "programs" / f"{name}.json"
    cli(REFIT, V2 / "study" / "dev.jsonl", "--from", path)
    old = {prompt(call["request"]) for case in recorded(path)["cases"] for call in case["calls"]}
    assert old <= set(map(prompt, server.requests))
    assert manyways.load("refitted.json", store=False).front


def test_a_refit_leaves_out_the_question_that_the_teacher_saw(cli, online):
    server = online(lambda _: '{"vendor": "Mill1", "total": 40}')
    examples = V2 / "examples" / "record.jsonl"
    texts = {json.loads(line)["text"] for line in examples.read_text().splitlines()}
    Path("dev.jsonl").write_text(examples.read_text().replace("Invoice from", "Bill of"))
    for file in old_and_new(V2 / "programs" / "record.json"):
        server.requests.clear()
        cli(REFIT, "dev.jsonl", "--test", examples, "--from", file)
        assert len(texts - {request["messages"][-1]["content"] for request in server.requests}) == 1


def test_a_refit_keeps_the_target(cli, online):
    online(lambda _: "Answer: billing")
    for file in old_and_new(FINGERPRINTED / "programs" / "unmet.json"):
        assert "0.99" in cli(REFIT, FINGERPRINTED / "examples" / "unmet.jsonl", "--from", file, code=4).err


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("The target precision of 90% was", {"target_precision": 0.9}),
        ("The target accuracy of 40% was", {"target_accuracy": 0.4}),
        ("A question cost $0.0001, within the limit of $0.000110. It", {"max_cost_per_question": 0.00011}),
    ],
)
def test_a_target_that_only_the_verdict_names_is_recovered(offline, words, target):
    written = (V2 / "programs" / "target-precision.json").read_text(encoding="utf-8")
    Path("old.json").write_text(written.replace("The target precision of 90% was", words), encoding="utf-8")
    manyways.load("old.json", store=False).save("new.json")
    saved = json.loads(Path("new.json").read_text(encoding="utf-8"))["targets"]
    assert target.items() <= saved.items()


def test_a_program_reads_the_columns_that_it_was_compiled_from(cli, online):
    """`agent` was left out of the compile, and `subject` was its context."""
    path = FINGERPRINTED / "programs" / "unmet.json"
    case = recorded(path)["cases"][0]
    server = online(replaying([case]))
    row = {"body": case["inputs"]["question"], "agent": "Kim", "subject": case["inputs"]["context"]}
    Path("new.jsonl").write_text(json.dumps(row) + "\n")
    for file in old_and_new(path):
        cli("run --no-store", file, "new.jsonl", "--out", f"{file.stem}.csv")
        assert_sent(server, case)
