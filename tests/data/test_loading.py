import json
from pathlib import Path

import dspy
import pandas
import pytest

from manyways.core.errors import InputError
from manyways.data.loading import from_python, load
from manyways.data.options import Columns, DataOptions

COLOURS = ["red", "green", "blue"]


def from_csv(text, **options):
    Path("q.csv").write_text(text, encoding="utf-8")
    return load("q.csv", DataOptions(**options))


def golds(dataset):
    return [example.answer for example in dataset.examples]


def with_answers(*answers, **fields):
    return from_python([{"question": f"Q{n}?", "answer": a, **fields} for n, a in enumerate(answers)])


def test_context_comes_before_the_question():
    question = from_csv("Question,Passage,Answer\nWho?,Ann ran.,Ann\n").examples[0].question
    assert list(question.inputs.items()) == [("context", "Ann ran."), ("question", "Who?")]


def test_flags_name_other_columns_even_below_a_title():
    columns = Columns(question="riddle", answer="KEY", choices=("x", "y"))
    example = from_csv("Quiz,2024\nRiddle,x,y,Key\nSky?,red,blue,blue\n", columns=columns).examples[0]
    assert (example.question.text, example.question.choices, example.answer) == ("Sky?", ("red", "blue"), "B")


def test_a_dotted_name_reaches_into_objects():
    Path("q.jsonl").write_text(json.dumps({"item": {"ask": "Sum?", "result": 3}}) + "\n")
    options = DataOptions(columns=Columns(question="item.ask", answer="item.result"))
    assert golds(load("q.jsonl", options)) == ["3"]


def test_ids_are_the_file_s_or_the_position_and_never_repeat():
    dataset = from_csv("id,question,answer\nx,a?,1\n\n,b?,2\nx,c?,3\ny,d?,4\n")
    assert [example.id for example in dataset.examples] == ["x#1", "2", "x#3", "y"]


def test_a_limit_keeps_the_first_rows_and_the_whole_file_s_type():
    dataset = from_csv("question,answer\na?,1\nb?,Paris\nc?,Rome\n", limit=1)
    assert (golds(dataset), dataset.answer_type) == (["1"], "text")


def test_only_a_closing_mark_sets_off_the_result():
    heading = "#### Title\n" + "#### x " * 20_000 + "\ntext"
    dataset = from_python(
        [("a?", "2 * 9\n#### 18"), ("b?", heading), ("c?", "1 + 1\n#### 2")], require_answers=False
    )
    assert golds(dataset) == ["18", heading, "2"]


def test_an_answer_of_the_wrong_type_names_its_row():
    with pytest.raises(InputError, match="row 3: the answer 'Paris' cannot be read as the type number"):
        from_csv("question,answer\na?,1\nb?,Paris\n", answer_type="number")


def test_one_odd_answer_among_numbers_is_pointed_out(caplog):
    assert with_answers(1, 2, 3, "n/a").answer_type == "text"
    assert "index 3: 'n/a' is not a number" in caplog.text


@pytest.mark.parametrize(
    "choices",
    [
        COLOURS,
        json.dumps(COLOURS),
        str(COLOURS),
        "['red' 'green' 'blue']",
        "red | green | blue",
        "red;green;blue",
        "A) red B) green C) blue",
        "(a) red\n(b) green\n(c) blue",
        {"A": "red", "B": "green", "C": "blue"},
        {"text": COLOURS, "label": ["1", "2", "3"]},
    ],
)
def test_options_in_any_usual_form(choices):
    example = with_answers("green", choices=choices).examples[0]
    assert (example.question.choices, example.answer) == (tuple(COLOURS), "B")


@pytest.mark.parametrize(
    "answers", [("a", "(C)"), ("Red", "blue"), (0, 2), (1, 3), ("A", "blue"), ("A. red", "Option C")]
)
def test_the_gold_answer_becomes_a_letter(answers):
    assert golds(with_answers(*answers, choices=COLOURS)) == ["A", "C"]


def test_a_column_for_each_option():
    dataset = from_csv("question,A,B,C,answer\nSky?,red,blue,,B\nSea?,red,pink,blue,C\n")
    assert [len(example.question.choices) for example in dataset.examples] == [2, 3]


def test_the_whole_file_tells_texts_from_letters():
    assert golds(with_answers("A", "AB", choices=["O", "A", "AB"])) == ["B", "C"]


@pytest.mark.parametrize(("answers", "choices"), [((1, 2), COLOURS), (("2", "3"), ["2", "3", "4"])])
def test_an_ambiguous_gold_answer_is_refused(answers, choices):
    with pytest.raises(InputError, match=r"index 0: .* could mean"):
        with_answers(*answers, choices=choices)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (["02/01/2024", "25/11/2023"], ["2024-01-02", "2023-11-25"]),
        (["01/02/2024", "11/25/2023"], ["2024-01-02", "2023-11-25"]),
        (["25.000", "0,25", "1,125"], ["25000", "0,25", "1.125"]),
        (["25,000", "0.25", "1.125"], ["25,000", "0.25", "1.125"]),
    ],
)
def test_the_column_settles_dates_and_separators(typed, read):
    assert golds(with_answers(*typed)) == read


@pytest.mark.parametrize("typed", [["02/01/2024", "25/11/2023", "11/25/2023"], ["1.234", "0,25", "0.75"]])
def test_mixed_conventions_are_refused(typed):
    with pytest.raises(InputError, match="could be either"):
        with_answers(*typed)


def test_duplicates_are_warned_of(caplog):
    from_python([("Two and two?", 4), ("Three?", 3)])
    assert not caplog.text
    from_python([("One?", 1), ("two and  two?", 4), ("ONE?", 2)])
    assert "1 of 3 repeat an earlier one (ids 1 and 3). In 1 the answer differs" in caplog.text


def test_dspy_examples_keep_their_own_fields_in_order():
    example = dspy.Example(b="2", a="1", context="unseen", verdict="yes").with_inputs("a", "b")
    dataset = from_python([example], output_field="verdict")
    assert list(dataset.examples[0].question.inputs.items()) == [("b", "2"), ("a", "1")]
    assert (dataset.input_fields, dataset.output_field, golds(dataset)) == (("b", "a"), "verdict", ["yes"])


def test_the_only_field_that_is_no_input_is_the_answer():
    assert (
        from_python([dspy.Example(review="Fine.", mood="good").with_inputs("review")]).output_field == "mood"
    )


def test_a_data_frame_s_missing_answers_are_allowed_only_on_request():
    frame = pandas.DataFrame({"question": ["a?", "b?"], "answer": [1, None]})
    assert golds(from_python(frame, require_answers=False)) == ["1", None]
    with pytest.raises(InputError, match="index 1: the answer is empty"):
        from_python(frame)


@pytest.mark.parametrize("examples", [[], None, [7], {"question": "a?"}, [{"question": "a?"}]])
def test_what_is_not_examples_is_refused(examples):
    with pytest.raises(InputError, match="example"):
        from_python(examples)
