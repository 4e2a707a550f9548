import asyncio

import pytest

from manyways.evals.experiments.analyses import format_adapter
from manyways.evals.recorded import RecordedPanel, read_records

LINES = ("R9 R5 x1", "R9 R5 x1", "x5 R9 R1", "R9 R1 x1")


def test_ablations(filled, column):
    # Mean errors: a 0.2, b 0.5, c 0.9. Adding b to a gives 0.35 - 1/8 and adding c gives 0.55 - 1/2, so a
    # and c are kept and a wins their ties. With equal scores: a 0, then a and b -1/8, then all three -1/3.
    rated = filled(*LINES)
    assert format_adapter.selected(rated) == ["a", "c"]
    table = format_adapter.ablations(rated)
    assert column(table, "Accuracy") == {
        "format-adapter": 0.75,
        "no Select": 1.0,
        "no Score": 1.0,
        "all formats": 1.0,
        "Select for each question": 1.0,
    }
    assert column(table, "Gain over format-adapter")["all formats"] == 0.25
    assert list(column(table, "Calls").values()) == [2, 6, 3, 3, 6]


def test_with_no_select_only_the_top_scores_vote(filled, column):
    table = format_adapter.ablations(filled("x9 x2 x2 R9 R9", "-9 R5 x1 x1 x1"))
    assert column(table, "Accuracy")["no Select"] == 1.0
    assert column(table, "Accuracy")["all formats"] == 0.0


def test_with_no_score_a_format_that_only_agrees_is_dropped(filled, column):
    table = format_adapter.ablations(filled("x1 x1 R9", "x1 x1 R9"))
    assert column(table, "Calls")["no Score"] == 2
    assert column(table, "Accuracy")["no Score"] == 0.0
    assert column(table, "Accuracy")["format-adapter"] == 1.0


def test_no_rewrite_selects_on_its_own_table(filled, column):
    table = format_adapter.no_rewrite(filled("R9 R1", "R9 R1"), filled("x1 R9", "x1 x9"))
    assert column(table, "Gain over format-adapter") == {"format-adapter": None, "no Rewrite": -0.5}


def test_equation_5_against_accuracy(filled, column):
    summary, points = format_adapter.error_against_accuracy(filled("R9 x2", "R7 x4"))
    assert column(points, "Equation 5") == pytest.approx({"a, b": -0.05, "a": 0.2, "b": 0.7})
    assert column(points, "Accuracy") == {"a, b": 1, "a": 1, "b": 0}
    # Deviations from the means: (-1/3, -1/12, 5/12) and (1/3, 1/3, -2/3).
    assert summary.rows == ((3, pytest.approx(-(5 / 12) / (7 / 24 * 2 / 3) ** 0.5)),)


@pytest.mark.parametrize("lines", [("R9",), ("R9 R5", "R1 R2"), ("!? !?",)])
def test_no_correlation_without_variation(filled, lines):
    assert format_adapter.error_against_accuracy(filled(*lines))[0].rows[0][1] is None


def test_many_formats_give_a_repeatable_draw_of_sets(filled):
    rated = filled("R9 x2 R3 y4 R5 x6 R7 z8")
    points = format_adapter.error_against_accuracy(rated, seed=1)[1]
    assert len({row[0] for row in points.rows}) == 63
    assert points == format_adapter.error_against_accuracy(rated, seed=1)[1]
    assert points != format_adapter.error_against_accuracy(rated, seed=2)[1]


def test_selection_ratio(filled, column):
    # Alone, the first two questions and the last keep a and c, and the third keeps b and a.
    table = format_adapter.selection_ratio(
        filled(*LINES), {"prose": ["a"], "code": ["b"], "both": ["b", "c"]}
    )
    assert column(table, "Selected") == {"prose": 1, "code": 0, "both": 1}
    assert column(table, "Selected for a question") == {"prose": 1.0, "code": 0.25, "both": 1.0}
    assert column(table, "Oracle") == {"prose": 0.75, "code": 1.0, "both": 1.0}


def test_score_quality(filled):
    table = format_adapter.score_quality(filled("R9 x2", "x6 R?", "R7 !?"))
    label, scores, unreadable, quality, blind, if_right, if_wrong = table.rows[0]
    assert (label, scores, unreadable) == ("all formats", 4, 1)
    assert quality.value == pytest.approx((0.9 + 0.8 + 0.4 + 0.7) / 4)
    assert (blind.value, if_right, if_wrong) == pytest.approx((0.5, 0.8, 0.4))
    assert table.rows[2][5] is None


def test_recorded_scores_of_a_small_model(shared, column):
    path = shared / "data/recorded/gsm8k_smollm2_judged.jsonl.gz"
    records = read_records(path)
    rated = asyncio.run(RecordedPanel(records).table(records).filled(rated=True))
    scores = [c.score for record in records for c in record.candidates if c.score is not None]
    assert column(format_adapter.score_quality(rated), "Scores")["all formats"] == len(scores)
    assert set(column(format_adapter.ablations(rated), "n").values()) == {32}


def test_gain_by_category(filled, scores, column):
    rated = filled("x2 R9 R8", "x2 R9 R8", "R2 x9 x8", "x2 R9 R8")
    table = format_adapter.gain_by_category(rated, {"prose": ["a"], "code": ["b", "c"]}, scores("1100"))
    assert column(table, "Gain over self-consistency") == {
        "self-consistency": None,
        "prose (1)": -0.25,
        "code (2)": 0.25,
        "all categories (3)": 0.25,
    }


def test_gain_by_format_count_selects_among_the_first_formats(filled, scores, column):
    table = format_adapter.gain_by_format_count(filled("x1 R5 R9", "x1 x5 R9"), scores("10"))
    assert column(table, "Gain over cot") == {"cot": None, "1": -0.5, "2": 0.0, "3": 0.5}


def test_a_missing_answer_is_not_a_distinct_one(filled):
    table = format_adapter.distinct_answers(
        {"samples": filled("R R R", "R x -"), "formats": filled("R x y", "x y !")}
    )
    assert table.rows == (("samples", 3, 1.5), ("formats", 3, 2.5))


def test_repeated_sampling(filled):
    # a and b are samples of chain of thought; c, d and e, f are those of two formats.
    table = format_adapter.repeated_sampling(
        filled("x x y R R R", "- R R x R x"), ["a", "b"], [["c", "d"], ["e", "f"]]
    )
    assert [(row[0], row[1], row[3].value, row[5]) for row in table.rows] == [
        ("cot", 1, 0.0, 1),
        ("selected formats", 1, 0.5, 2),
        ("cot", 2, 0.5, 2),
        ("selected formats", 2, 1.0, 4),
    ]
    assert table.rows[3][-1].gain.value == 0.5
