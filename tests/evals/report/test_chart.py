from types import SimpleNamespace

import pytest

from manyways.core.intervals import wilson
from manyways.evals.report.chart import ChartPoint, plot, price_axis, price_axis_of


@pytest.mark.parametrize(
    "prices", [[0.0], [1.0], [90, 400], [30, 90_000], [0, 5e6], [0, 30, 9_000], [2e-6, 3e-5], [1e-6, 1e-2]]
)
@pytest.mark.parametrize("right", [0, 7, 20])
def test_every_mark_lies_inside_the_plot(prices, right):
    accuracy = wilson(right, 20)
    data = [ChartPoint(price, accuracy.value, "program", interval=accuracy) for price in prices]
    chart = plot(data, price_axis(prices, "Price", str))
    ticks = [tick.at for tick in (*chart.x.ticks, *chart.y.ticks)]
    assert all(0 <= at <= 100 for dot in chart.dots for at in (dot.x, dot.y, *dot.whisker, *ticks))
    assert all(dot.whisker[1] <= dot.y <= dot.whisker[0] for dot in chart.dots)
    assert 2 <= len(chart.x.ticks) <= 7


def test_a_dot_lies_on_the_ticks_of_its_values():
    chart = plot(
        [ChartPoint(100, 0.2, "dev"), ChartPoint(400, 0.6, "dev")],
        price_axis([100, 400], "", "{:.0f}".format),
    )
    across, down = ({tick.text: tick.at for tick in axis.ticks} for axis in (chart.x, chart.y))
    assert [(dot.x, dot.y) for dot in chart.dots] == [
        (across["100"], down["20%"]),
        (across["400"], down["60%"]),
    ]
    assert across["100"] < across["400"]
    assert down["60%"] < down["20%"]


def test_the_labels_of_one_spot_part_and_stay_inside():
    data = [
        ChartPoint(100, 0.5, "baseline", label=name) for name in ("Program", "Chain of thought", "Sampling")
    ]
    labels = [dot.label for dot in plot(data, price_axis([100], "", str)).dots]
    assert len({label.dy for label in labels}) == 3
    assert all(label.dx < 0 for label in labels)


def spending(*costs_and_tokens):
    means = [SimpleNamespace(cost=cost, tokens=tokens, calls=2) for cost, tokens in costs_and_tokens]
    price, axis = price_axis_of(means)
    return [price(each) for each in means], axis


def test_the_axis_is_in_dollars_only_if_every_cost_is_known():
    prices, axis = spending((0.00001, 50), (0.00004, 20))
    assert (prices, [tick.text for tick in axis.ticks][:2]) == ([0.00001, 0.00004], ["$0", "$0.00001"])
    assert spending((0.00001, 50), (None, 20))[0] == [50, 20]
    assert spending((None, 0), (None, 0))[0] == [2, 2]


def test_a_free_way_has_its_own_tick_on_a_log_axis_of_dollars():
    prices, axis = spending((0.0, 0), (0.0001, 100), (0.1, 900))
    free, cheap, expensive = map(axis.place, prices)
    assert (axis.title, axis.ticks[0]) == ("Cost per question (log scale)", (free, "$0"))
    assert 0 <= free < cheap - 10 < expensive <= 100
