from types import SimpleNamespace

import pytest

from manyways.core.intervals import wilson
from manyways.evals.report.chart import Chart, Dot, price_axis, price_axis_of


@pytest.mark.parametrize(
    "prices", [[0.0], [1.0], [90, 400], [30, 90_000], [0, 5e6], [0, 30, 9_000], [2e-6, 3e-5], [1e-6, 1e-2]]
)
@pytest.mark.parametrize("right", [0, 7, 20])
def test_every_mark_lies_inside_the_plot(prices, right):
    accuracy = wilson(right, 20)
    dots = [Dot(price, accuracy.value, "program", interval=accuracy) for price in prices]
    chart = Chart(price_axis(prices, "Price", str), "Accuracy", dots)
    high, value, low = map(chart.y.at, (accuracy.high, accuracy.value, accuracy.low))
    assert 0 <= high <= value <= low <= 100
    assert all(0 <= chart.x.at(price) <= 100 for price in [*prices, *chart.x.ticks])
    assert all(0 <= chart.y.at(tick) <= 100 for tick in chart.y.ticks)
    assert 2 <= len(chart.x.ticks) <= 7


def test_the_ticks_name_their_values_and_a_higher_score_lies_higher():
    dots = [Dot(100, 0.2, "dev"), Dot(400, 0.6, "dev")]
    chart = Chart(price_axis([100, 400], "", "{:.0f}".format), "", dots)
    assert [(chart.x.ticks[dot.x], chart.y.ticks[dot.score]) for dot in dots] == [
        ("100", "20%"),
        ("400", "60%"),
    ]
    assert chart.x.at(100) < chart.x.at(400)
    assert chart.y.at(0.6) < chart.y.at(0.2)


def test_the_labels_of_one_spot_part_and_stay_inside():
    dots = [Dot(100, 0.5, "baseline", label=name) for name in ("Program", "Chain of thought", "Sampling")]
    labels = Chart(price_axis([100], "", str), "", dots).labels
    assert len({dy for _, _, dy in labels}) == 3
    assert all(dx < 0 for _, dx, _ in labels)


def spending(*costs_and_tokens):
    means = [SimpleNamespace(cost=cost, tokens=tokens, calls=2) for cost, tokens in costs_and_tokens]
    price, axis = price_axis_of(means)
    return [price(each) for each in means], axis


def test_the_axis_is_in_dollars_only_if_every_cost_is_known():
    prices, axis = spending((0.00001, 50), (0.00004, 20))
    assert (prices, list(axis.ticks.values())[:2]) == ([0.00001, 0.00004], ["$0", "$0.00001"])
    assert spending((0.00001, 50), (None, 20))[0] == [50, 20]
    assert spending((None, 0), (None, 0))[0] == [2, 2]


def test_a_free_way_has_its_own_tick_on_a_log_axis_of_dollars():
    prices, axis = spending((0.0, 0), (0.0001, 100), (0.1, 900))
    free, cheap, expensive = map(axis.at, prices)
    assert (axis.title, axis.ticks[0]) == ("Cost per question (log scale)", "$0")
    assert 0 <= free < cheap - 10 < expensive <= 100
