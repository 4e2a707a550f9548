import asyncio
from dataclasses import replace

import pytest

from manyways.core.chat import Reply
from manyways.core.task import AnswerField, Question, Task
from manyways.core.usage import Usage
from manyways.programs.ways.prompt import chain_of_thought, direct, stating_confidence, terse
from manyways.programs.ways.reading import Guess, read
from manyways.signatures.answer import STATE_CONFIDENCE


def read_cell(*arguments):
    found = asyncio.run(read(*arguments))
    return found.cell if isinstance(found, Guess) else found


def cell_of(code):
    reply = Reply(f"```python\n{code}\n```", Usage(), "mock")
    return read_cell(Task("Solve it.", "number"), Question({"question": "How many?"}), reply, "python")


def test_a_short_result_is_quoted_whole():
    assert cell_of("print(6 * 7)").text.endswith("Result of running the code: 42")


def test_a_flood_of_output_stays_out_of_the_text_that_the_judge_reads():
    assert len(cell_of("for i in range(9000): print(i)").text) < 1200


def test_the_answer_is_read_from_all_of_a_long_result():
    assert cell_of("print('wait\\n' * 300 + 'Answer: 42\\n' + 'done\\n' * 300)").answer == "42"


QUEUES = tuple(f"queue {n}" for n in range(300))
ROUTING = Task("Route it.", "label", labels=QUEUES)
TICKET = Question({"question": "It crashed."})


def read_from(task, text, tokens=None):
    return read_cell(task, TICKET, Reply(text, Usage(), "mock", token_logprobs=tokens))


def test_hundreds_of_labels_are_listed_in_the_fixed_prefix(roles_on):
    request = chain_of_thought(ROUTING).bind(ROUTING, roles_on()[1]).request(TICKET)
    system, user = request.messages
    assert set(QUEUES) <= set(system.content.splitlines())
    assert user.content == "It crashed."


def test_a_record_has_a_cell_for_each_field():
    fields = (AnswerField("total", "number"), AnswerField("due", "date", optional=True), AnswerField("payer"))
    cell = read_from(Task("Read it.", "record", fields=fields), 'So: {"total": "$1,200", "due": null}')
    assert {name: part.answer for name, part in cell.fields.items()} == {
        "total": "1200",
        "due": "null",
        "payer": None,
    }


def test_the_log_probability_is_that_of_the_answers_own_tokens():
    tokens = (("42", -5.0), (" fits.\nAnswer:", -1.0), (" 4", -0.25), ("2", -0.5), (".", -2.0))
    task, text = Task("Solve it.", "number"), "".join(token for token, _ in tokens)
    assert read_from(task, text, tokens).logprob == -0.75
    assert read_from(task, text).logprob is read_from(task, text, tokens[1:]).logprob is None


def test_each_field_of_a_record_has_its_own_log_probability():
    tokens = (('{"n": ', -9.0), ("12", -0.5), (', "who": "', -9.0), ("Ada", -0.25), ('"}', -9.0))
    task = Task("Read it.", "record", fields=(AnswerField("n", "number"), AnswerField("who")))
    cell = read_from(task, "".join(token for token, _ in tokens), tokens)
    assert [part.logprob for part in cell.fields.values()] == [-0.5, -0.25]


def test_a_stated_confidence_is_kept_apart_from_the_answer():
    cell = read_from(Task("Solve it.", "number"), "Answer: 42\nConfidence: 85%")
    assert (cell.answer, cell.confidence) == ("42", 0.85)


def test_a_way_asks_for_effort_and_log_probabilities_only_if_it_says_so(roles_on):
    plain = terse(ROUTING)
    eager = replace(stating_confidence(plain), effort="low", logprobs=True)
    roles = roles_on()[1]
    before, after = (way.bind(ROUTING, roles).request(TICKET) for way in (plain, eager))
    assert (before.reasoning_effort, before.logprobs, before.json_schema) == (None, False, None)
    assert (after.reasoning_effort, after.logprobs) == ("low", True)
    assert after.messages[0].content == f"{before.messages[0].content} {STATE_CONFIDENCE}"


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (Task("Route it.", "label", labels=("bugs", "billing")), ["bugs", "billing"]),
        (Task("Choose.", "choice"), ["A", "B", "C"]),
        (Task("Decide.", "yes_no"), ["yes", "no"]),
        (Task("Count.", "number"), None),
        (ROUTING, None),
    ],
)
def test_a_direct_way_can_be_held_to_the_valid_options(roles_on, task, options):
    way, question = direct(task, constrained=True), Question({"question": "Which?"}, ("x", "y", "z"))
    schema = way.bind(task, roles_on()[1]).request(question).json_schema
    assert (schema and schema["properties"]["answer"]["enum"]) == options
    if options:
        reply = Reply(f'{{"answer": "{options[1]}"}}', Usage(), "mock")
        assert asyncio.run(read(task, question, reply)).answer == options[1]


@pytest.mark.parametrize("name", ["signature", "demos", "lm"])
def test_an_input_may_have_a_name_that_dspy_keeps_for_itself(roles_on, name):
    server, roles = roles_on(lambda body: "Answer: Ada")
    task = Task("Who wrote it?", "text", (name, "letter"))
    way = replace(chain_of_thought(task), demos=({name: "B.", "letter": "Bye", "answer": "Bo"},))

    assert way.bind(task, roles)(**{name: "A.", "letter": "Hi"}).answer == "Ada"
    system, user = (message["content"] for message in server.requests[0]["messages"])
    assert user == f"{name.capitalize()}:\nA.\n\nLetter:\nHi"
    assert f"{name.capitalize()}:\nB." in system
