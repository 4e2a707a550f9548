"""A gold answer is read by the file's layout. Its wording, or its question's, never changes it."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def read(cli):
    """Run `manyways data` on pairs of a question and its answer, under the given column names."""

    def run(pairs, flags="", *, names=("question", "answer"), code=0):
        rows = (dict(zip(names, pair, strict=True)) for pair in pairs)
        Path("q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        result = cli(f"data q.jsonl --json {flags}", code=code)
        result.err = " ".join(result.err.split())
        result.answers = [row["answer"] for row in result.json["rows"]] if result.json else None
        return result

    return run


@pytest.mark.parametrize(
    "gold",
    [
        "contains: nuts",
        "equals: same value",
        "The answer is blowing in the wind",
        "Thanks for asking. The answer is in our FAQ",
        "#### Heading",
        "Card ending #### 1234",
        r"Write \boxed{x} in math mode",
    ],
)
def test_a_text_that_looks_like_a_marked_answer_stays_as_typed(read, gold):
    pairs = [("What does it say?", gold), ("And this one?", "gluten free"), ("And that?", "vegan")]
    assert read(pairs).answers == [gold, "gluten free", "vegan"]


def test_assertions_are_read_only_in_promptfoos_column(read):
    pairs = [("Label one", "contains: nuts"), ("Label two", "contains: milk")]
    assert read(pairs).answers == ["contains: nuts", "contains: milk"]
    assert read(pairs, names=("question", "__expected")).answers == ["nuts", "milk"]


@pytest.mark.parametrize("working", ["Think.\n#### %s", "Think. The answer is %s.", r"So $\boxed{%s}$."])
def test_working_is_dropped_if_most_rows_have_it_or_the_rest_are_numbers(read, working):
    towns = [("a?", working % "Lima"), ("b?", working % "Oslo"), ("c?", "Rome")]
    assert read(towns).answers == ["Lima", "Oslo", "Rome"]
    assert read([("a?", working % 18), ("b?", "7"), ("c?", "9")]).answers == ["18", "7", "9"]


@pytest.mark.parametrize("column", ["answer", "target"])
def test_a_list_that_has_two_readings_is_refused_until_the_type_settles_it(read, column):
    pairs, names = [("What is in a mojito?", ["rum", "mint"])], ("question", column)
    refusal = read(pairs, names=names, code=2).err
    assert "--answer-type list" in refusal
    assert "--answer-type text" in refusal
    assert read(pairs, "--answer-type list", names=names).answers == ["rum | mint"]
    [row] = read(pairs, "--answer-type text", names=names).json["rows"]
    assert (row["answer"], row["also_right"]) == ("rum", ["mint"])


def test_any_one_item_under_answers_is_right_whatever_the_question_asks(read):
    result = read([("List a name of his.", ["Twain", "Clemens"])], names=("question", "answers"))
    assert (result.answers, result.json["rows"][0]["also_right"]) == (["Twain"], ["Clemens"])
    assert "--answer-type list" in result.err


def test_a_documents_list_is_one_answer_even_if_the_document_asks_something(read):
    result = read([("Why was I charged twice?", ["billing", "refund"])], names=("text", "label"))
    assert (result.json["answer_type"], result.answers) == ("list", ["billing | refund"])
    assert "--answer-type text" in result.err


def test_recurring_answers_are_labels_whatever_the_questions_ask(read):
    kinds = [("Who wrote book", "person"), ("Which city has tower", "place"), ("When was day", "time")] * 3
    result = read([(f"{question} {n}?", kind) for n, (question, kind) in enumerate(kinds)])
    assert result.json["labels"] == ["person", "place", "time"]
    assert "--answer-type text" in result.err


def test_leading_zeros_count_except_in_a_file_of_problems(read):
    pairs = [("Find the locker of guest 5.", "007"), ("Find the locker of guest 6.", "120")]
    result = read(pairs)
    assert result.json["answer_type"] == "text"
    assert "--answer-type number" in result.err
    assert read(pairs, names=("problem", "answer")).json["answer_type"] == "number"


def test_a_stray_bar_that_makes_the_answers_lists_gets_a_notice(read):
    result = read([("Count the files.", "ls | wc"), ("List them.", "ls"), ("Where am I?", "pwd")])
    assert "line 1: 'ls | wc' is read as a list" in result.err
