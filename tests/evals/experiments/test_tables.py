import pytest

from manyways.core.intervals import paired_gain, wilson
from manyways.core.text_table import Share, TextTable
from manyways.evals.experiments.tables import figures, main_tables, pooled_tables, voted


def test_a_failed_question_is_left_out_and_an_abstention_is_wrong(filled):
    count, accuracy, oracle, calls, tokens = figures(voted(filled("x R x", "! ! !", "- - -", "R R x")))
    assert (count, accuracy, oracle, calls, tokens) == (3, wilson(1, 3), wilson(2, 3), 3, 90)


def test_nothing_scored_gives_no_figure(scores):
    assert figures(scores("!!")) == (0, None, None, None, None)
    assert scores("!1").gain_over(scores("1!")) is None


def test_gains_pair_by_id_whatever_the_order(scores):
    paired = scores("111110!1").gain_over(scores("0000001").subset(range(6, -1, -1)))
    assert (paired.wins, paired.losses, paired.gain.n, paired.p_value) == (5, 0, 6, pytest.approx(2 / 32))


def test_auto_is_tested_against_every_method(scores, column):
    methods = {"auto": scores("1110", tokens=60), "cot": scores("1000"), "x3": scores("1100", tokens=120)}
    first, second = main_tables(methods)
    assert column(first, "Gain over cot") == {"auto": 0.5, "cot": None, "x3": 0.25}
    assert column(second, "Gain of auto") == {"cot": 0.5, "x3": 0.25}
    assert column(second, "Tokens of auto, as a multiple") == {"cot": 2, "x3": 0.5}


def test_each_kind_of_value_is_written():
    row = ("a", None, 1200, 1234.5, 2.26, -0.6521, Share(0.125), wilson(5, 10), paired_gain([True], [False]))
    assert TextTable("", (), (row,)).written() == [
        [
            "a",
            "-",
            "1,200",
            "1,234",
            "2.3",
            "-0.652",
            "12.5%",
            "50.0% (24 to 76)",
            "+100.0 (-73 to +100), p=1.000",
        ]
    ]


def test_sets_are_pooled_with_each_ones_own_equal_tokens(scores, column):
    five = scores("1111", calls=5)
    common = {"cot": scores("1000"), "auto": scores("1110")}
    sets = {
        "a": {**common, "self-consistency": scores("1100"), "self-consistency x3": scores("0000")},
        "b": {**common, "self-consistency": five, "gepa": scores("1111")},
        "no auto": {"cot": scores("1111")},
    }
    methods, against = pooled_tables(sets)
    assert [row[1] for row in methods.rows] == [8] * 4
    assert column(against, "Gain of auto") == {
        "cot": 0.5,
        "self-consistency": 0,
        "self-consistency at equal tokens": 0.25,
    }
    assert pooled_tables({"a": sets["a"]}) == []


@pytest.mark.parametrize("tokens", [10, 40])
def test_a_set_that_has_not_yet_run_at_equal_tokens_is_not_pooled_as_if_it_had(scores, column, tokens):
    usual = scores("1100", calls=5)
    sets = {
        "a": {"auto": scores("1110"), "self-consistency": usual, "self-consistency x3": scores("0000")},
        "b": {"auto": scores("1110", tokens=tokens), "self-consistency": usual},
    }
    assert list(column(pooled_tables(sets)[1], "Gain of auto")) == ["self-consistency"]
