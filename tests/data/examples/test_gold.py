"""A gold answer is read by the file's layout. Where its wording suggests another reading, it is refused."""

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
def test_a_text_that_looks_like_a_marked_answer_is_refused_or_stays_as_typed(read, gold):
    pairs = [("What does it say?", gold), ("And this one?", "gluten free"), ("And that?", "vegan")]
    assert "--answer-type text" in read(pairs, code=2).err
    result = read(pairs, "--answer-type text")
    assert result.answers == [gold, "gluten free", "vegan"]
    assert "is read as typed" in result.err


def test_contains_alone_is_an_assertion_only_in_promptfoos_column(read):
    pairs = [("Label one", "contains: nuts"), ("Label two", "contains: milk")]
    read(pairs, code=2)
    assert read(pairs, "--answer-type label").answers == ["contains: nuts", "contains: milk"]
    assert read(pairs, names=("question", "__expected")).answers == ["nuts", "milk"]


def test_a_column_of_assertions_is_read_under_any_name(read):
    pairs = [("a?", "equals: Lima"), ("b?", "contains: Oslo"), ("c?", "Rome")]
    assert read(pairs, names=("question", "expected")).answers == ["Lima", "Oslo", "Rome"]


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


def test_any_one_item_under_answers_is_right(read):
    result = read([("Who wrote it?", ["Twain", "Clemens"])], names=("question", "answers"))
    assert (result.answers, result.json["rows"][0]["also_right"]) == (["Twain"], ["Clemens"])
    assert "--answer-type list" in result.err


@pytest.mark.parametrize(
    ("names", "question"),
    [
        (("question", "answers"), "List all of the flag's colours."),
        (("text", "answer"), "What colour is it?"),
    ],
)
def test_a_list_is_refused_if_its_layout_and_its_question_disagree(read, names, question):
    assert "--answer-type list" in read([(question, ["red", "crimson"])], names=names, code=2).err


def test_a_documents_list_is_one_answer_even_if_the_document_asks_something(read):
    result = read([("Why was I charged twice?", ["billing", "refund"])], names=("text", "label"))
    assert (result.json["answer_type"], result.answers) == ("list", ["billing | refund"])
    assert "--answer-type text" in result.err


def test_answers_that_recur_in_a_quiz_are_not_listed_in_the_prompt_unasked(read):
    facts = [("Who wrote book", "Twain"), ("Which city has tower", "Paris"), ("What is coin", "iron")] * 3
    pairs = [(f"{question} {n}?", answer) for n, (question, answer) in enumerate(facts)]
    assert "--answer-type text" in read(pairs, code=2).err
    assert read(pairs, "--answer-type text").json["answer_type"] == "text"
    assert read(pairs, names=("question", "class")).json["labels"] == ["iron", "Paris", "Twain"]


@pytest.mark.parametrize(
    ("column", "question", "kind"),
    [
        ("problem", "Find the remainder of %d to the sixth.", "number"),
        ("question", "Let $x=%d$. Find $x^6$.", "number"),
        ("question", "What is the area code of town %d?", "text"),
        ("problem", "Printer %d jams. Which error code is that?", "text"),
        ("question", "Find the locker of guest %d.", None),
    ],
)
def test_a_padded_answer_is_a_number_in_math_and_a_code_elsewhere(read, column, question, kind):
    pairs = [(question % 2, "064"), (question % 3, "729")]
    result = read(pairs, names=(column, "answer"), code=0 if kind else 2)
    assert result.json["answer_type"] == kind if kind else "--answer-type number" in result.err


def test_a_stray_bar_that_makes_the_answers_lists_gets_a_notice(read):
    result = read([("Count the files.", "ls | wc"), ("List them.", "ls"), ("Where am I?", "pwd")])
    assert "line 1: 'ls | wc' is read as a list" in result.err
