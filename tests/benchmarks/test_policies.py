import asyncio

import pytest

from benchmarks import policies
from benchmarks.search import simulate
from manyways.optimizers.recorded.tuning import RecordedAnswer


def test_a_split_fits_on_at_most_200_questions_and_tests_on_the_others():
    dev, test = policies.split(range(500), seed=1)
    assert (len(dev), sorted(dev + test)) == (200, list(range(500)))


def test_calibration_errors_in_different_bins_do_not_cancel():
    outcomes = [(0.9, False), (0.1, True), (0.5, True), (0.5, False)]
    predictions = [RecordedAnswer(0, "1", (0,), 1, 0, 1, confidence, right) for confidence, right in outcomes]
    assert policies.calibration_error(predictions) == pytest.approx(1.8 / 4)


def test_every_policy_is_measured_and_plotted(tmp_path):
    found = asyncio.run(policies.measure(simulate(30, 3, seed=0), splits=1, sweep=True))
    means = policies.print_summary([found])
    assert (means["first format"].calls, means["full vote"].calls) == pytest.approx((1, 3))
    policies.plot(means, tmp_path / "front.png")
    assert (tmp_path / "front.png").read_bytes().startswith(b"\x89PNG")
