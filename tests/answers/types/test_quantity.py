import pytest

from manyways.answers import answer_type_for, extract, same, vote
from manyways.core.task import Task


@pytest.mark.parametrize("kind", ["number", "math", "list"])
@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ("5 m", "5 cm", False),
        (r"$5\,\text{m}$", r"5\text{ cm}", False),
        ("5km", "5cm", False),
        ("5 m^2", "5 m", False),
        ("60 km/h", "60 mph", False),
        ("20 °C", "20 °F", False),
        ("3 hours", "3 minutes", False),
        ("5 米", "5 厘米", False),
        ("5 m", "5", True),
        ("5 meters", "5 m", True),
        ("5 m²", "5 square metres", True),
        ("60 km/h", "60 kilometers per hour", True),
        ("5 apples", "5 pieces", True),
    ],
)
def test_units_must_agree_where_both_answers_have_one(kind, a, b, equal):
    assert same(a, b, kind) is same(b, a, kind) is equal


def test_a_letter_in_a_formula_is_no_unit():
    assert same("4 + 3 g", "3g+4", "math")
    assert not same("5m", "5", "math")


@pytest.mark.parametrize(
    ("answers", "winner"),
    [
        (["5 m", "5", "5 cm", "5 cm"], "5 cm"),
        (["5 m", "5 cm", "7 m", "7 m"], "7 m"),
        (["7", "5 m", "5"], "5"),
    ],
)
def test_a_bare_value_votes_with_its_commonest_unit(answers, winner):
    assert vote(answers, "number") == winner


@pytest.mark.parametrize("kind", ["number", "math"])
def test_answers_keep_their_unit_where_the_gold_answers_have_units(kind):
    lengths = answer_type_for(Task("Measure.", kind, units=True))
    answer = lengths.extract("It is 2 m less than that.\nAnswer: 5 centimetres")
    assert answer == "5 cm"
    assert [lengths.grade(answer, [gold]) for gold in ("5 cm", "5", "5 m")] == [1, 1, 0]
    assert lengths.key(answer) != lengths.key("5 m")
    assert lengths.extract("Answer: 5 in total") == "5"


def test_elsewhere_a_unit_neither_shows_nor_splits_the_vote():
    formulas = answer_type_for(Task("Solve.", "math"))
    assert formulas.key(r"5\text{ cm}") == formulas.key("5")
    assert extract("Answer: 5 cm", "number") == "5"
