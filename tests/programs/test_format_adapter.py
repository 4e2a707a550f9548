import json

import pytest

from manyways.core.cells import Cell, Rating
from manyways.core.task import ANSWER_TYPES, AnswerField, Grid, Question, Task
from manyways.core.usage import Usage
from manyways.programs.format_adapter import FormatAdapter, select
from manyways.programs.options import WayOptions
from manyways.programs.policies.base import Responses
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.sandbox import runner
from manyways.signatures.generate_formats import GenerateFormats
from manyways.signatures.rewrite_instruction import RewriteInstruction
from support.methods import asking
from support.steps import inputs_of
from support.world import World, compact_formats, kind_of, sums

TASK = Task("Add the numbers.", "number")
QUESTIONS = [Question({"question": row["question"]}) for row in sums(10)]


def propose(roles, count, **options):
    return roles.engine.run(FormatAdapter(TASK, roles, WayOptions(**options)).propose(QUESTIONS, count))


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
    written = compact_formats(names)
    _, roles = roles_on(lambda body: written if kind_of(body) == "formats" else "# a comment")
    example = Question({"question": "How much hay will feed six goats?"})
    ways = roles.engine.run(FormatAdapter(TASK, roles, prompts="compact").propose([example], 3))
    assert [way.name for way in ways] == ["Tally", "Python", "Facts first"]
    assert ways[0].instruction == "Add the numbers. Reason in this format: Tally: Reason in Tally."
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
     ("SQL query", "sql"), ("Pseudocode", None), ("Q&R", None), ("Python-style pseudocode", None),
     ("SQL-like table", None), ("Q and R table", None), ("Python 3", "python"),
     ("Program in Python", "python"), ("SQL statement", "sql"), ("Python (SymPy)", "python"),
     ("Program-of-Thought", "python"), ("Monty Python sketch", None)],
)  # fmt: skip
def test_a_users_format_is_code_only_if_it_is_named_after_a_language(name, language):
    assert ReasoningFormat.named(f"{name}: be brief").language == language


def test_the_teacher_says_which_formats_are_code(roles_on):
    formats = [
        {"name": "Short script", "description": "Compute it.", "language": "python"},
        {"name": "Python-style pseudocode", "description": "Trace it.", "language": None},
        {"name": "SQL", "description": "Lay it out like a query.", "language": None},
        {"name": "French", "description": "Write in French.", "language": "French"},
    ]
    written = json.dumps({"categories": [{"category": "any", "formats": formats}]})
    _, roles = roles_on(lambda body: written if kind_of(body) == "formats" else "Do it so.")
    ways = propose(roles, 4)
    assert [way.language for way in ways] == ["python", None, None, None]
    assert ["code block" in way.answer_format for way in ways] == [True, False, False, False]


def teaching(*lists):
    """A teacher that writes each list of formats in turn, and then repeats the last."""
    waiting = list(lists)

    def script(body):
        if kind_of(body) != "formats":
            return World()(body)
        names = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        formats = [{"name": name, "description": "Count the goats and the hay."} for name in names]
        return json.dumps({"categories": [{"category": "layout", "formats": formats}]})

    return script


def test_the_teacher_is_asked_again_for_formats_that_it_has_not_listed(roles_on, caplog):
    first, second = [f"Early {n}" for n in range(12)], [f"Late {n}" for n in range(9)]
    server, roles = roles_on(teaching(first, ["Early 0", *second]))
    assert [way.name for way in propose(roles, 20)] == [*first, *second[:8]]
    _, again = (inputs_of(body, GenerateFormats) for body in asking(server, GenerateFormats))
    assert (again["formats_wanted"], again["formats_not_to_repeat"]) == ("8", ", ".join(first))
    assert not caplog.text


def test_formats_that_share_words_with_the_example_are_kept(roles_on):
    _, roles = roles_on(teaching(["Goats in a table", "English"]))
    example = Question({"question": "How much hay will feed six goats?"})
    ways = roles.engine.run(FormatAdapter(TASK, roles).propose([example], 2))
    assert [way.name for way in ways] == ["Goats in a table", "English"]


@pytest.mark.parametrize("answer_type", ANSWER_TYPES)
def test_the_library_alone_makes_up_twenty_varied_formats(roles_on, answer_type):
    server, roles = roles_on(lambda body: "No.")
    task = Task("Do it.", answer_type, labels=("a", "b") * (answer_type == "label"),
                fields=(AnswerField("a"),) * (answer_type == "record"))  # fmt: skip
    ways = roles.engine.run(FormatAdapter(task, roles).propose(QUESTIONS, 20))
    assert len({way.name for way in ways}) == len({way.instruction for way in ways}) == 20
    assert len({way.category for way in ways}) >= 8
    assert len(server.requests) == 1


def test_a_smaller_set_asks_for_nothing_that_a_larger_one_would_not(roles_on):
    server, roles = roles_on()
    assert propose(roles, 3) == propose(roles, 15)[:3]
    assert len(server.requests) == 1 + 15


def test_the_instruction_may_be_rewritten_in_full(roles_on):
    rewritten = "把数字相加。\n\n例：\n```\n一加二是三\n```\n" * 20
    server, roles = roles_on(lambda body: rewritten)
    (way,) = propose(roles, 1, fixed_formats="Chinese")
    assert way.instruction == rewritten.strip()
    assert inputs_of(server.requests[0], RewriteInstruction)["instruction"] == TASK.definition


@pytest.mark.parametrize(
    ("task", "grid", "has_code"),
    [
        (TASK, None, True),
        (Task("Route it.", "label", labels=("a", "b")), None, False),
        (Task("Read it.", "record", fields=(AnswerField("a"),)), None, False),
        (Task("Answer.", "text"), None, False),
        (Task("Answer.", "text"), Grid(("a",), (("1",),)), True),
    ],
)
def test_code_is_proposed_only_where_an_answer_can_be_computed(roles_on, task, grid, has_code):
    _, roles = roles_on(teaching(["Python code", "Tally"]))
    ways = roles.engine.run(FormatAdapter(task, roles).propose([Question({"question": "?"}, grid=grid)], 8))
    assert any(way.language for way in ways) is has_code


def test_an_unreadable_score_is_the_mean_of_the_others_and_a_size_extends_the_selection():
    cells = dict.fromkeys("abc", Cell("answered", "1", "1", Usage()))
    seen = Responses(
        cells, {way: Rating(score, Usage()) for way, score in zip("abc", (0.2, None, 0.8), strict=True)}
    )
    assert select("abc", [seen]) == ["c"]
    assert select("abc", [seen], size=2) == ["c", "b"]
