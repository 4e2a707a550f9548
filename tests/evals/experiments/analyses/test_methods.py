import pytest

from manyways.core.usage import Usage
from manyways.evals.comparison import MethodResult
from manyways.evals.experiments.analyses import auto_evolve, format_adapter
from manyways.evals.experiments.tables import voted


def run(label, table, *set_up):
    return MethodResult(label, label, "mock", None, voted(table), Usage(*set_up))


def test_tokens_keep_prompts_output_and_set_up_apart(filled):
    table = format_adapter.tokens([run("vote", filled("R R x", "! ! !", "R x x"), 4, 700)])
    assert table.rows == (("vote", 30, 60, 700),)


def test_calls_count_the_set_up_once(filled):
    table = auto_evolve.calls_against_accuracy(
        [run("vote", filled("R R x", "R R x")), run("plan", filled("R", "x"), 3)]
    )
    assert [(*row[:4], row[4].value) for row in table.rows] == [("plan", 1, 3, 5, 0.5), ("vote", 3, 0, 6, 1)]


def test_spread_over_seeds(scores):
    table = format_adapter.spread_over_seeds(
        {"a": [scores("1000"), scores("1100"), scores("1110")], "b": [scores("1")]}
    )
    assert [value.value for value in table.rows[0][2:]] == pytest.approx([0.5, 0.25, 0.5, 0.25])
    assert table.rows[1][3] is None
