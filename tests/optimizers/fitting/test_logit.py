import math

import numpy as np
import pytest

from manyways.optimizers.fitting.logit import ChoiceSets, fit_logit


def choices(wins, losses):
    return ChoiceSets.binary(np.ones((wins + losses, 1)), np.repeat([1.0, 0.0], [wins, losses]))


def test_a_flat_prior_gives_the_log_odds():
    assert fit_logit(choices(30, 10), mean=[0], spread=[1e3]) == pytest.approx([math.log(3)], abs=1e-3)


def test_the_prior_keeps_a_perfect_record_finite_and_stands_in_for_no_record():
    # The gradient 10 * (1 - sigmoid(x)) - x is zero at 1.6335.
    assert fit_logit(choices(10, 0), mean=[0], spread=[1]) == pytest.approx([1.6335], abs=1e-3)
    assert fit_logit(choices(0, 0), mean=[2], spread=[1]) == [2]
