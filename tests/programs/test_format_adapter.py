import json

import pytest

from manyways.core.task import Question, Task
from manyways.programs.asking.formats import ReasoningFormat
from manyways.programs.asking.vetting import keeps_task
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.way import WayOptions
from manyways.sandbox import runner
from support.world import World, kind_of, sums

TASK = Task("Add the numbers.", "number")
QUESTIONS = [Question({"question": row["question"]}) for row in sums(10)]


def propose(roles, count, **options):
    return roles.engine.run(FormatAdapter(TASK, roles, WayOptions(**options)).propose(QUESTIONS[0], count))


def test_formats_come_from_each_category_in_turn_with_rewritten_instructions(roles_on):
    _, roles = roles_on()
    ways = propose(roles, 4)
    assert [(way.name, way.category) for way in ways] == [
        ("French", "language"),
        ("Ledger", "layout"),
        ("Algebra", "notation"),
        ("German", "language"),
    ]
    assert ways[0].instruction == "Add the numbers. Use the French format."


def test_echoes_duplicates_and_lost_rewrites_are_dropped(roles_on, caplog):
    names = ["name", "Tally", "tally", "Feed the goats hay"]
    formats = [{"name": name, "description": f"Use {name}."} for name in names]
    written = json.dumps({"categories": [{"category": "c", "formats": formats}]})
    _, roles = roles_on(lambda body: written if kind_of(body) == "formats" else "# a comment")
    example = Question({"question": "How much hay will feed six goats?"})
    ways = roles.engine.run(FormatAdapter(TASK, roles, prompts="compact").propose(example, 3))
    assert [way.name for way in ways] == ["Tally", "Python", "Facts first"]
    assert ways[0].instruction == "Add the numbers. Reason in this format: Tally: Use Tally."
    assert "1 usable format of the 3" in caplog.text


def test_a_code_format_with_no_sandbox_is_left_out_with_a_notice(roles_on, monkeypatch, caplog):
    monkeypatch.setattr(
        runner, "why_unavailable", lambda language: None if language == "python" else "None here."
    )
    _, roles = roles_on()
    ways = propose(roles, 2, fixed_formats=("Java", "Python: short code"))
    assert [(way.name, way.language) for way in ways] == [("Python", "python")]
    assert "'Java' is left out" in caplog.text


def test_formats_are_selected_once_on_scores_and_then_vote_unscored(roles_on):
    server, roles = roles_on(World({"Ledger": 1.0}, usual=0.0))
    program = roles.engine.run(FormatAdapter(TASK, roles, formats=3).build(QUESTIONS))
    assert [kind_of(body) for body in server.requests].count("score") == 30
    assert program.spec.policy.ways[0] == "Ledger"
    server.requests.clear()
    assert program("What is 2 plus 3?").answer == "5"
    assert {kind_of(body) for body in server.requests} == {"answer"}


@pytest.mark.parametrize(
    ("name", "language"),
    [("Python code", "python"), ("JavaScript", "javascript"), ("Java", "java"), ("C++", "cpp"), ("R", "r"),
     ("SQL query", "sql"), ("Pseudocode", None), ("Q&R", None), ("Reverse", None)],
)  # fmt: skip
def test_a_format_names_its_language(name, language):
    assert ReasoningFormat(name).language == language


@pytest.mark.parametrize(
    ("rewritten", "kept"),
    [
        ("Add the numbers, reasoning in French.", True),
        ("Write in French.", False),
        ("Add the numbers.", False),
    ],
)
def test_a_rewrite_must_keep_the_task_and_name_the_format(rewritten, kept):
    assert keeps_task(rewritten, TASK.definition, ReasoningFormat("French")) is kept
