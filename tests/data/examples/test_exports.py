"""Dev sets in the shapes that other tools export."""

import csv
import json
from pathlib import Path

import pytest

from manyways.answers import same
from manyways.core.errors import InputError
from manyways.data.answering import open_questions
from manyways.data.loading import load
from manyways.data.options import data_options

FACTS = [("Which ocean is the largest?", "Pacific"), ("Who painted Guernica?", "Picasso")]
STORY = ["Mia bakes 12 rolls and sells 5.", "A bus has 30 seats and 11 are taken."]


def from_rows(rows, **options):
    Path("q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return load("q.jsonl", data_options(**options))


def from_cells(rows, **options):
    with Path("q.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return load("q.csv", data_options(**options))


def pairs(dataset):
    return [(example.question.text, example.answer) for example in dataset.examples]


def chat(*contents, roles=("user", "assistant")):
    return [{"role": role, "content": content} for role, content in zip(roles, contents, strict=False)]


def test_each_shared_export_is_read_as_expected(shared):
    folder = shared / "cases/files"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        dataset = load(folder / name)
        first = dataset.examples[0]
        shown = "\n".join(first.question.inputs.values())
        assert len(dataset.examples) == expected["rows"], name
        assert pairs(dataset)[0] == (expected["first_question"], expected["first_answer"]), name
        assert list(first.question.choices) == expected.get("first_choices", []), name
        assert expected.get("must_contain", "") in shown, name
        assert expected.get("must_not_contain", "\0") not in shown, name
        for reply in expected.get("also_right", []):
            assert any(same(reply, gold, dataset.answer_type) for gold in first.accepted), name


SHAPES = {
    "objects of inputs and outputs": lambda q, a: {"inputs": {"text": q}, "outputs": {"text": a}},
    "objects with one key": lambda q, a: {"input": {"ask": q}, "expected_output": {"name": a}},
    "one object around both": lambda q, a: {"item": {"query": q, "ground_truth": a}, "n": 1},
    "expectations": lambda q, a: {"inputs": {"question": q}, "expectations": {"expected_response": a}},
    "assertions": lambda q, a: {"vars": {"q": q}, "assert": [{"type": "equals", "value": a}]},
    "a chat under any name": lambda q, a: {"dialogue": chat(q, a)},
    "a chat in two columns": lambda q, a: {"prompt": chat(q), "completion": chat(a, roles=["assistant"])},
    "a chat inside an object": lambda q, a: {"input": {"messages": chat(q)}, "output": a},
    "a chat inside a request": lambda q, a: {"request": {"model": "m", "messages": chat(q)}, "ideal": a},
    "a chat of parts": lambda q, a: {"messages": chat([{"type": "text", "text": q}], a)},
    "a bare chat": lambda q, a: chat(q, a),
    "a list of questions": lambda q, a: {"topic": "x", "items": [{"query": q, "answer": a}]},
    "longer names": lambda q, a: {"input_question": q, "model_answer": "no", "output_answer": a},
    "a value beside its aliases": lambda q, a: {"question": q, "answer": {"name": a, "aliases": [a]}},
    "a chat of speakers": lambda q, a: {
        "log": [{"speaker": "user", "utterance": q}, {"speaker": "bot", "utterance": a}]
    },
    "working among the inputs": lambda q, a: {"vars": {"q": q, "explanation": f"As {a}.", "reference": a}},
    "a run's reply beside the expected one": lambda q, a: {
        "query": q,
        "response": "?",
        "expected_response": a,
    },
    "variables beside a description": lambda q, a: {
        "description": "Checks one fact.",
        "vars": {"ask": q},
        "assert": [{"type": "is-json"}, {"type": "equals", "value": a}],
    },
    "a list that is named as questions": lambda q, a: {"questions": [{"text": q, "answer": a}]},
    "a system message that asks": lambda q, a: {"input": chat(q, roles=["system"]), "ideal": a},
    "a reply that thinks first": lambda q, a: {"messages": chat(q, f"<think>Easy.</think>\n{a}")},
    "spans": lambda q, a: {"question": q, "answers": [{"start": 3, "text": a}]},
    "an empty answer beside a filled one": lambda q, a: {"question": q, "answer": "", "target": a},
    "working that ends in a statement": lambda q, a: {"question": q, "answer": f"Think. The answer is {a}."},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_questions_and_answers_are_found_unaided(shape):
    dataset = from_rows(SHAPES[shape](*fact) for fact in FACTS)
    assert (pairs(dataset), dataset.input_fields) == (FACTS, ("question",))
    assert [row.question for row in open_questions("q.jsonl")] == [e.question for e in dataset.examples]


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_objects_in_the_cells_of_a_csv_file_are_opened(write):
    rows = [[write({"question": q}), write({"answer": a})] for q, a in FACTS]
    assert pairs(from_cells([["input", "expected output"], *rows])) == FACTS


def test_a_flag_takes_any_jmespath():
    rows = [{"log": [{"kind": "out", "v": a}, {"kind": "in", "v": q}]} for q, a in FACTS]
    assert (
        pairs(from_rows(rows, question_column="log[?kind=='in'].v | [0]", answer_column="log[0].v")) == FACTS
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"question": "Who?", "output": {"x": "a", "y": "b"}}, r"'output\.x', 'output\.y'.*answer_column="),
        ({"input": {"x": 1, "y": 2}, "answer": "3"}, r"'input\.x', 'input\.y'.*question_column="),
        ({"question": ["One?", "Two?"], "answer": "3"}, "JSON and not text.*question_column="),
        ({"question": "Who?", "__expected": "llm-rubric: is polite"}, "gives no answer.*answer_column="),
        ({"messages": chat([{"type": "image_url"}], "a cat")}, "'image_url', and only text is read"),
    ],
)
def test_what_cannot_be_read_as_text_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        from_rows([row, row])


def test_a_question_may_be_json_on_request():
    dataset = from_rows([{"input": {"x": 1}, "answer": "3"}] * 2, question_column="input")
    assert pairs(dataset)[0] == ('{"x": 1}', "3")


def test_a_chat_keeps_its_history_and_never_shows_its_answer():
    roles = ("system", "user", "assistant", "user", "assistant")
    dataset = from_rows([{"messages": chat("Be brief.", "2 + 2?", "4", "Doubled?", "8", roles=roles)}])
    history = "system: Be brief.\nuser: 2 + 2?\nassistant: 4"
    assert dataset.examples[0].question.inputs == {"context": history, "question": "Doubled?"}
    assert dataset.examples[0].answer == "8"
    assert next(iter(open_questions("q.jsonl"))).question.text == f"{history}\n\nDoubled?"


@pytest.mark.parametrize(
    "answer",
    [
        {"answers": ["Clemens", "Twain"]},
        {"ideal": ["Clemens", "Twain"]},
        {"answer": "Clemens", "answer_aliases": ["Twain", "Clemens"]},
        {"gold": {"text": "Clemens", "alternatives": ["Twain"]}},
        {"references": '["Clemens", "Twain"]'},
        {"answer": "Clemens", "aliases": "Twain|Clemens"},
        {"Correct Answers": "Clemens; Twain"},
        {"answers": "{'text': array(['Clemens', 'Twain'], dtype=object), 'answer_start': array([1, 2])}"},
        {"accepted_answers": "['Clemens', 'Twain']"},
        {"__expected": "contains-any: Clemens, Twain"},
    ],
)
def test_several_answers_may_be_right(answer):
    dataset = from_rows([{"question": "Who wrote Tom Sawyer?", **answer}] * 2)
    assert (dataset.examples[0].accepted, dataset.answer_type) == (("Clemens", "Twain"), "text")


@pytest.mark.parametrize(
    "marked",
    [
        {"target_scores": {"red": 0, "blue": 1}},
        {"alternatives": ["red", "blue"], "answer": "B"},
        {"answers": ["red", "blue"], "correct": "B"},
        {"mc1_targets": {"choices": ["red", "blue"], "labels": [0, 1]}},
        {"options": [{"text": "red", "correct": False}, {"text": "blue", "correct": True}]},
    ],
)
def test_options_may_mark_the_right_one(marked):
    example = from_rows([{"question": "Sky?", **marked}] * 2).examples[0]
    assert (example.question.choices, example.answer) == (("red", "blue"), "B")


@pytest.mark.parametrize("name", ["Body", "situation"])
def test_the_story_before_a_question_is_shown(name):
    rows = [[text, "How many are left?", gold] for text, gold in zip(STORY, (7, 19), strict=True)]
    dataset = from_cells([[name, "Question", "Answer"], *rows])
    assert [example.question.inputs["context"] for example in dataset.examples] == STORY
    asked = open_questions("q.csv", input_fields=dataset.input_fields)
    assert [row.question for row in asked] == [example.question for example in dataset.examples]
    assert load("q.csv", data_options(context_column="none")).input_fields == ("question",)


@pytest.mark.parametrize(
    ("header", "warned"),
    [
        (["question", "answer", "extra"], True),
        (["how", "question", "answer"], True),
        (["question", "rationale", "answer"], False),
    ],
)
def test_the_working_never_reaches_the_prompt(caplog, header, warned):
    rows = [{"question": q, "answer": a} for q, a in FACTS]
    cells = [[row.get(name, f"It is known to be {row['answer']}.") for name in header] for row in rows]
    assert from_cells([header, *cells]).input_fields == ("question",)
    assert ("context_column=" in caplog.text) == warned


def test_a_title_that_may_belong_to_the_question_gets_a_notice(caplog):
    from_cells([["title", "question", "answer"], *([text, "How many?", n] for n, text in enumerate(STORY))])
    assert "will not see 'title'" in caplog.text


def test_every_variable_of_a_promptfoo_sheet_is_shown():
    rows = [
        ["__description", "language", "input", "__expected"],
        ["Tests a short word.", "French", "cat", "chat"],
    ]
    assert from_cells(rows).examples[0].question.inputs == {"context": "French", "question": "cat"}


def test_a_chat_that_replies_in_json_gives_a_record():
    dataset = from_rows({"messages": chat(q, json.dumps({"name": a, "year": 1937}))} for q, a in FACTS)
    assert json.loads(dataset.examples[1].answer) == {"name": "Picasso", "year": "1937"}


def test_one_key_taken_from_several_gets_a_notice(caplog):
    from_rows({"input": q, "output": {"label": a, "year": 1937}} for q, a in FACTS)
    assert "'output.label' is read as the answer" in caplog.text


@pytest.mark.parametrize("gold", ["7(pens)", "7 comic book pages", r"So it is $\boxed 7$."])
def test_a_number_is_found_in_its_gold_answer(gold):
    dataset = from_rows([{"question": "How many?", "answer": gold}])
    assert (dataset.answer_type, same("7", dataset.examples[0].answer, "number")) == ("number", True)


def test_a_reviewer_s_flag_is_no_accepted_answer():
    assert from_rows([{"question": "Sky?", "answer": "blue", "accepted": "yes"}]).examples[0].accepted == (
        "blue",
    )


def test_a_list_is_no_options_for_a_question_that_lists_its_own():
    row = {"question": "Sky?\n(A) red\n(B) blue", "keywords": ["air", "light"], "answer": "B"}
    assert from_rows([row]).examples[0].question.choices == ()


def test_questions_inherit_the_passage_around_them():
    document = {"passage": {"text": "Facts.", "questions": [{"question": q, "answer": a} for q, a in FACTS]}}
    for rows in ([document], [document] * 2):
        assert {example.question.inputs["context"] for example in from_rows(rows).examples} == {"Facts."}


def test_an_answer_among_the_inputs_is_not_shown_when_a_file_is_answered():
    dataset = from_rows([{"vars": {"city": "Oslo", "question": q, "reference": a}} for q, a in FACTS])
    asked = open_questions("q.jsonl", input_fields=dataset.input_fields)
    assert [row.question.inputs["context"] for row in asked] == ["Oslo", "Oslo"]


def test_a_header_may_hold_a_sentence():
    rows = [["Question", "Answer", "Why is this one so hard?"], ["2+2", 4, "It has two numbers in it."]]
    assert pairs(from_cells(rows)) == [("2+2", "4")]


def test_every_input_of_an_object_is_shown():
    rows = [{"inputs": {"city": "Oslo", "year": 1990, "query": "Population?"}, "answer": 4}] * 2
    assert from_rows(rows).examples[0].question.inputs["context"] == "city: Oslo\n\nyear: 1990"


def test_a_file_with_no_header_is_read_by_position(caplog):
    assert pairs(from_cells(FACTS)) == FACTS
    assert "no header row" in caplog.text
    wide = [[n, a, q] for n, (q, a) in enumerate(FACTS)]
    with pytest.raises(InputError, match=r"no header row.*from 1 to 3, with question_column="):
        from_cells(wide)
    assert pairs(from_cells(wide, question_column="3", answer_column="2")) == FACTS


def test_a_first_question_that_looks_like_a_header_is_kept():
    rows = [
        ["Which word asks for a reply?", "question", "answer", "A"],
        ["Which is red?", "sky", "rose", "B"],
    ]
    assert pairs(from_cells(rows)) == [(row[0], row[-1]) for row in rows]


def test_date_serials_get_a_notice_and_are_read_on_request(caplog):
    rows = [["question", "answer"], ["When was it signed?", 45293], ["When did it end?", 45300]]
    assert from_cells(rows).answer_type == "number"
    assert "45293 looks like Excel's serial number for the date 2024-01-02" in caplog.text
    assert from_cells(rows, answer_type="date").examples[0].answer == "2024-01-02"
    caplog.clear()
    from_cells([["question", "answer"], ["What is 45000 + 293?", 45293]])
    assert not caplog.text


@pytest.mark.parametrize("column", ["alt_answers", "also_correct", "valid_answers", "Alternate Answer"])
def test_further_answers_are_accepted_under_any_usual_name(column):
    dataset = from_rows({"question": q, "answer": a, column: [f"the {a}"]} for q, a in FACTS)
    assert dataset.examples[0].accepted == ("Pacific", "the Pacific")


@pytest.mark.parametrize(
    "options",
    [
        {
            "references": [
                {"output": {"text": "Cat"}, "tags": []},
                {"output": {"text": "Cod"}, "tags": ["correct"]},
            ]
        },
        {"sol1": "Cat", "sol2": "Cod", "label": "B"},
        {"options": ["Cat", "Cod"], "answer": None, "answer_index": "B"},
    ],
)
def test_a_wrong_option_is_shown_and_never_accepted(options):
    [example] = from_rows([{"question": "Which is a fish?", **options}]).examples
    assert (example.question.choices, example.accepted) == (("Cat", "Cod"), ("B",))


def test_a_log_of_requests_and_responses_is_read():
    rows = (
        {"request": {"messages": chat(q)}, "response": {"choices": [{"index": 0, "message": chat(q, a)[1]}]}}
        for q, a in FACTS
    )
    assert pairs(from_rows(rows)) == FACTS


@pytest.mark.parametrize(("typed", "number"), [("(7)", "-7"), ("7.5-", "-7.5"), ("１２．５", "12.5")])
def test_a_number_typed_another_way_is_respelled_with_a_notice(typed, number, caplog):
    dataset = from_cells([("question", "answer"), ("a?", "3"), ("b?", typed), ("c?", "40")])
    assert (dataset.answer_type, dataset.examples[1].answer) == ("number", number)
    assert f"row 3: {typed} is read as {number}" in caplog.text


def test_a_column_with_one_answer_throughout_gets_a_notice(caplog):
    from_rows({"text": f"Ticket {n}", "answer": "accept"} for n in range(3))
    assert "Every answer is 'accept'" in caplog.text
