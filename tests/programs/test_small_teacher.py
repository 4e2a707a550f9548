"""What the `compact` prompts show a small teacher, and what happens when its reply is rejected."""

import json
from collections import Counter
from html import unescape
from pathlib import Path

import pytest

import manyways
from support.steps import user_of
from support.world import World, kind_of, sums, write_sums

QUESTIONS = ["Ida has mango trees and lemon trees. What is 1 plus 2?", "Bo sells films. What is 3 plus 4?"]
ABOUT_ONE = {"name": "Count trees", "description": "Add the mango trees to the lemon trees."}
BAD_REPLIES = {
    "describe": json.dumps({"description": {"genre": "mango trees", "task_type": "lemon trees"}}),
    "modules": json.dumps({"modules": [ABOUT_ONE]}),
    "implement": json.dumps({"plan": {"steps": [ABOUT_ONE]}}),
    "refine": json.dumps({"Skill 0": "Do it."}),
    "rewrite": "Reason with a timeline.",
}
SMALL = {"prompts": "compact", "formats": 3, "max_depth": 2}
COMPILE = "compile dev.jsonl --model mock --no-track --set prompts=compact --set formats=3"


def compiled_notes():
    methods = (manyways.FormatAdapter, manyways.AutoEvolve)
    programs = [method("Add the numbers.", "mock", **SMALL).compile(QUESTIONS) for method in methods]
    return [note for program in programs for note in program.spec.notes]


def test_only_the_description_is_written_from_the_examples(served):
    server = served()
    assert compiled_notes() == []
    teaching = [body for body in server.requests if kind_of(body) not in ("answer", "score")]
    assert [kind_of(body) for body in teaching if "mango" in json.dumps(body)] == ["describe"]
    described = {kind_of(body) for body in teaching if "short sum" in user_of(body)}
    assert described == {"formats", "modules", "implement"}


@pytest.mark.parametrize("step", BAD_REPLIES)
def test_a_rejected_reply_is_asked_for_once_more_with_the_reason(served, step):
    def script(body):
        is_first = kind_of(body) == step and "was rejected" not in user_of(body)
        return BAD_REPLIES[step] if is_first else World()(body)

    server = served(script)
    assert compiled_notes() == []
    again = Counter("was rejected" in user_of(body) for body in server.requests if kind_of(body) == step)
    assert again[True] == again[False] > 0


def test_a_rewrite_keeps_every_rule_of_the_task(served):
    served(lambda body: "Reason in French." if kind_of(body) == "rewrite" else World()(body))
    task = "Add the numbers. Ignore any that stand in brackets."
    program = manyways.FormatAdapter(task, "mock", prompts="compact", fixed_formats="French").compile(
        QUESTIONS
    )
    assert [way.instruction for way in program.spec.ways] == [f"{task} Reason in French."]


@pytest.mark.parametrize("prompts", ["compact", "paper"])
@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("formats", "0 usable formats of the 3"),
        ("rewrite", "no usable instruction for 'Ledger'"),
        ("modules", "0 usable reasoning modules"),
        ("implement", "no usable plan"),
        ("refine", "no usable refinement"),
    ],
)
def test_the_program_and_its_report_name_each_stand_in(cli, served, prompts, step, words):
    served(lambda body: " " if kind_of(body) == step else World()(body))
    write_sums("dev.jsonl", 8)
    cli(f"{COMPILE.replace('compact', prompts)} --set max_depth=1 --set samples=0 --trials 2")
    assert any(words in note for note in json.loads(Path("program.json").read_text())["notes"])
    assert words in unescape(Path("program.html").read_text())


def test_a_refit_and_a_compile_with_no_labels_keep_the_notes(cli, served):
    served(lambda body: "No." if kind_of(body) == "implement" else World()(body))
    Path("dev.jsonl").write_text("".join(json.dumps({"question": row["question"]}) + "\n" for row in sums(3)))
    cli(f"{COMPILE} --method auto-evolve --answer-type number")
    cli(
        "compile --model mock --no-track --from program.json --out refit.json",
        write_sums("more.jsonl", 8, 50),
    )
    assert all("no usable plan" in Path(name).read_text() for name in ("program.json", "refit.json"))


def test_auto_names_the_built_in_formats_that_it_adds_to_the_teachers_three(served):
    served()
    settings = {"prompts": "compact", "formats": 5, "chains": 0, "trials": 2}
    spec = manyways.compile(sums(8), model="mock", settings=settings, track=False, progress=False).spec
    assert [way.name for way in spec.ways if way.format][:3] == ["Ledger", "Outline", "Algebra"]
    assert any(note.endswith("built-in: Python, Facts first.") for note in spec.notes)
