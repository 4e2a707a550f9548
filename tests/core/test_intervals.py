import pytest

from manyways.core.intervals import f1_by_class, macro_f1, macro_f1_gain, mean_grade, paired_gain, wilson


def test_wilson_matches_the_textbook_interval():
    estimate = wilson(81, 263)
    assert (estimate.low, estimate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_wilson_at_the_ends():
    assert (wilson(0, 10).low, wilson(10, 10).high) == (0, 1)
    assert wilson(0, 10).high == pytest.approx(0.2775, abs=1e-4)


def test_only_disagreements_count_in_the_paired_test():
    paired = paired_gain([True] * 8 + [False] + [True] * 11, [False] * 8 + [True] * 12)
    assert (paired.wins, paired.losses, paired.gain.value) == (8, 1, 0.35)
    assert paired.p_value == pytest.approx(2 * (1 + 9) / 2**9)


def test_equal_methods_have_no_gain_and_no_certainty():
    paired = paired_gain([True, False], [True, False])
    assert paired.p_value == 1
    assert paired.gain.low < paired.gain.value == 0 < paired.gain.high


@pytest.mark.parametrize(("right", "n"), [(0, 0), (0, 7), (7, 7), (38, 100)])
def test_grades_of_0_and_1_get_wilsons_interval(right, n):
    assert mean_grade([True] * right + [False] * (n - right)) == wilson(right, n)


def test_partial_grades_keep_their_mean_and_get_a_narrower_interval():
    graded, binary = mean_grade([0.8, 0.88] * 25), wilson(42, 50)
    assert graded.value == pytest.approx(0.84)
    assert binary.low < graded.low < 0.84 < graded.high < binary.high


def test_a_small_steady_gain_in_grade_is_a_gain():
    paired = paired_gain([0.9] * 20, [0.8] * 20)
    assert (paired.gain.value, paired.wins, paired.p_value) == pytest.approx((0.1, 20, 2 / 2**20))


def test_macro_f1_counts_a_rare_class_as_much_as_a_common_one():
    gold, lazy = ["a"] * 90 + ["b"] * 10, ["a"] * 99 + [None]
    assert f1_by_class(gold, lazy) == pytest.approx({"a": 180 / 189, "b": 0})
    score = macro_f1(gold, lazy)
    assert score.low < score.value == pytest.approx(90 / 189)
    assert macro_f1(gold, gold).low < 1
    gain = macro_f1_gain(gold, gold, lazy)
    assert (gain.gain.value, gain.wins) == pytest.approx((99 / 189, 10))
    assert gain.p_value < 0.01 < macro_f1_gain(gold, lazy, lazy).p_value


def test_five_questions_cannot_show_a_gain_in_macro_f1():
    assert macro_f1_gain(list("abcde"), list("abcde"), list("bcdea")).p_value == 2 / 32
