"""Model-written replies and gold answers of the less usual kinds."""

import pytest

from manyways.answers import canonical, extract, infer_type, is_readable, same

CITIES = ["Paris", "New York", "Rome", "None of the above"]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Antwort: 2,5 Millionen", "2500000"),
        ("Answer: 5 lakh", "500000"),
        ("Answer: $3B", "3000000000"),
        ("정답은 3만 원입니다.", "30000"),
        ("答案：3万5千", "35000"),
        ("答え：1万2000円", "12000"),
        ("Answer: ⅛", "0.125"),
        ("Answer: 5²", "25"),
        ("Answer: 25 m²", "25"),
        ("Answer: 1_000", "1000"),
        ('{"count": 7, "confidence": 0.9}', "7"),
        ("3 + 4 = 7\nAnswer: ?", "7"),
        ("Answer: between 5 and 6", None),
        ("I need more information to answer question 3.", None),
        ("The problem doesn't provide enough information about the 3 boxes.", None),
        ("There is no way to know how many of the 12 were sold.", None),
        ("First, 3 + 4 = 7. Then we multiply 7 by", None),
        ("First, 3 + 4 = 7. Then 7 +", None),
    ],
)
def test_numbers(reply, answer):
    assert extract(reply, "number") == answer


@pytest.mark.parametrize(
    ("reply", "choices", "answer"),
    [
        ("None of the above is right.", CITIES, "D"),
        ("None of the above is right.", CITIES[:3], None),
        ("Answer: 0.5", ["2", "1/2"], "B"),
    ],
)
def test_choices(reply, choices, answer):
    assert extract(reply, "choice", choices) == answer


@pytest.mark.parametrize(
    ("kind", "reply", "gold"),
    [
        ("yes_no", "Answer: Absolutely not", "no"),
        ("yes_no", "The answer is yes for all n.", "yes"),
        ("yes_no", "Answer: _yes_", "yes"),
        ("yes_no", "答案是否定的", "no"),
        ("date", "Réponse : 1er févr. 2021", "2021-02-01"),
        ("date", "Answer: 5-Mar-21", "2021-03-05"),
        ("date", "Answer: March 5^{th}, 2021", "2021-03-05"),
        ("text", "Answer: Prof. Plum", "Prof Plum"),
        ("text", "Answer: [Lisbon](https://example.org)", "Lisbon"),
        ("text", "Answer: Rock & Roll", "rock and roll"),
        ("text", "Answer: ?", "?"),
        ("list", "The colours are **red** and **blue**.", "blue | red"),
        ("math", r"\boxed 5", "5"),
        ("math", "Answer: ∛8", "2"),
        ("math", r"\boxed{5\text{ million}}", "5000000"),
        ("math", "Answer: 5 squared", "25"),
        ("math", "Answer: 3 km/h", "3"),
    ],
)
def test_other_types(kind, reply, gold):
    assert same(extract(reply, kind), gold, kind)


def test_a_hedge_between_dates_abstains():
    assert extract("Answer: 03/05/2021 or 03/06/2021", "date") is None


def test_marks_and_operators_are_distinct_texts_but_runs_of_punctuation_are_none():
    marks = ["?", "!", "-", "*", "%", "&&", "!=", "=", "<-", "<"]
    assert len({canonical(mark, "text") for mark in marks} - {None}) == len(marks)
    assert {canonical(run, "text") for run in ("??", "!!", "...", "---")} == {None}
    assert canonical("?", "math") is None


@pytest.mark.parametrize(
    ("golds", "kind"),
    [
        (["−12", "3"], "number"),
        (["R$ 5", "USD 7"], "number"),
        (["20 °C", "5kg", "3 m/s"], "number"),
        (["5 m", "5 cm"], "text"),
        (["wahr", "falsch"], "yes_no"),
        (["A+", "B-", "O+"], "text"),
    ],
)
def test_inferred_types(golds, kind):
    assert infer_type(golds) == kind


@pytest.mark.parametrize("kind", ["text", "list"])
@pytest.mark.parametrize(
    "answer",
    ["Lisbon", "??", "I refuse", "Sorry, I can't", "Je ne sais pas", "unable to say that much today"],
)
def test_the_quick_test_of_readability_agrees_with_the_key(kind, answer):
    assert is_readable(answer, kind) == (canonical(answer, kind) is not None)


@pytest.mark.parametrize(
    ("reply", "kind", "answer"),
    [
        ("The answer is definitely not C. I'd go with A.", "choice", "A"),
        ("It holds for all $t != -2$.", "math", r"t \neq -2"),
        ("We need $x >= 3$", "math", "x >= 3"),
    ],
)
def test_neither_a_rejected_value_nor_a_bound_is_the_answer(reply, kind, answer):
    assert extract(reply, kind) == answer


@pytest.mark.parametrize(
    ("reply", "kind", "answer"),
    [
        ("<analysis>The answer is 50.</analysis>\n<reason>Or the answer is 51.</reason>\n55", "number", "55"),
        ("<思考>答案是30。不对。</思考>\n28", "number", "28"),
        ("The answer is 11.\n\nQuestion 2: A basket has 9 eggs. How many?\nThe answer is 5.", "number", "11"),
        (
            "The answer is 11.\n\n### Question\nA basket has 9 eggs. How many?\nThe answer is 5.",
            "number",
            "11",
        ),
        ("Q1: How many boxes?\nAnswer: 3\nQ2: How many pens?\nAnswer: 18", "number", "18"),
        ("Question: How many boxes?\nAnswer: 3\nQuestion: And pens?\nFinal answer: 18", "number", "18"),
        ("The answer is $a!=0$", "math", "a \\neq 0"),
        ("The roots are $r_1 = \\boxed{2}$; $r_2 = \\boxed{3}$.", "math", "2, 3"),
    ],
)
def test_what_a_reply_sets_aside_is_not_its_answer(reply, kind, answer):
    assert extract(reply, kind) == answer


def test_a_nested_field_may_lack_its_path_unless_another_ends_alike():
    fields = ["invoice.total", "buyer.name", "seller.name"]
    assert extract('{"total": "5", "name": "Ann"}', "record", fields) == '{"invoice.total": "5"}'
