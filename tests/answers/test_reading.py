from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.answers import answer_type_for, canonical, same, vote
from manyways.core.task import ANSWER_TYPES, Task

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)

# Near misses, among which a comparison with tolerances or special cases is not transitive.
NEAR = ["10", r"10\%", "0.1", "1/10", "x=2", "2", "y=2", "2.0", "1<x<2", "(1,2)", "1,2", "2,1", "A", "(a)"]
NEAR += [
    "yes",
    "True",
    "no",
    "05/01/2021",
    "2021-05-01",
    "May 1, 2021",
    "??",
    "",
    "a b",
    "b, a",
]
answers = st.lists(st.sampled_from(NEAR) | st.text(max_size=8), min_size=1, max_size=5)
fractions = st.fractions(-10_000, 10_000, max_denominator=1_000)


@pytest.mark.parametrize("kind", ANSWER_TYPES)
@seeded
@given(answers=answers)
def test_sameness_is_an_equivalence_on_readable_answers_without_units(kind, answers):
    equal = {(a, b) for a, b in product(answers, repeat=2) if same(a, b, kind)}
    assert {a for a, b in equal if a == b} == {a for a in answers if canonical(a, kind) is not None}
    assert all((b, a) in equal for a, b in equal)
    assert all((a, d) in equal for (a, b), (c, d) in product(equal, repeat=2) if b == c)


@pytest.mark.parametrize("kind", ANSWER_TYPES)
@seeded
@given(answers=answers)
def test_no_answer_has_more_support_than_the_winner(kind, answers):
    def support(answer):
        return sum(same(answer, other, kind) for other in answers)

    assert support(vote(answers, kind)) == max(map(support, answers))


@pytest.mark.parametrize("kind", ["number", "math"])
@seeded
@given(a=fractions, b=fractions)
def test_rationals_are_the_same_exactly_when_equal(kind, a, b):
    assert same(str(a), rf"\frac{{{3 * a.numerator}}}{{{3 * a.denominator}}}", kind)
    assert same(str(a), repr(float(a)), kind)
    assert same(str(a), str(b), kind) is (a == b)
    assert not same(str(a), str(a + Fraction(1, 10**9)), kind)


@seeded
@given(a=st.integers(-50, 50), b=st.integers(-50, 50))
def test_a_product_is_its_expansion_and_no_other(a, b):
    assert same(f"(x{a:+})(x{b:+})", f"x^2{a + b:+}x{a * b:+}", "math")
    assert not same(f"(x{a:+})(x{b:+})", f"x^2{a + b:+}x{a * b + 1:+}", "math")


def test_a_tie_goes_to_the_earliest():
    assert vote(["5", "8", "8.0", "5.0"], "number") == "5"


def test_abstentions_and_refusals_never_vote():
    assert vote([None, None, "", "", "many", "many", "8"], "number") == "8"
    assert vote(["I cannot answer that.", "I cannot answer that.", "Lima"], "text") == "Lima"
    assert vote([None, "??"], "text") is None


def test_a_gold_answer_need_not_be_a_string():
    assert same("0.0", 0, "number")
    assert same("no", False, "yes_no")


@pytest.mark.parametrize(
    ("kind", "answer", "accepted", "f1"),
    [
        ("text", "the tower of Pisa", ["Leaning Tower"], 2 / 5),
        ("text", "Pisa tower", ["Rome", "tower, Pisa"], 1),
        ("text", "no no", ["no"], 2 / 3),
        ("list", "Peru, Costa Rica", ["Costa Rica | Chile | Cuba"], 2 / 5),
        ("number", "12", ["12.5"], 0),
    ],
)
def test_f1_counts_the_words_of_a_text_and_the_items_of_a_list(kind, answer, accepted, f1):
    answers = answer_type_for(Task("Answer.", kind))
    assert answers.grade(answer, accepted, "f1") == pytest.approx(f1)
    assert answers.grade(answer, accepted) == 0
