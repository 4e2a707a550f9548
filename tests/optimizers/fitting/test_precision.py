import numpy as np
import pytest

from manyways.optimizers.fitting.precision import expected_coverage, fewest_questions, safe_threshold


def test_a_perfect_record_shows_95_percent_from_98_answers():
    assert fewest_questions(0.95) == 98
    assert safe_threshold(np.full(98, 0.9), np.ones(98), 0.95) == 0
    assert safe_threshold(np.full(97, 0.9), np.ones(97), 0.95) is None


def test_equal_confidences_are_not_parted():
    assert safe_threshold(np.full(400, 0.9), np.arange(400) < 300, 0.95) is None


@pytest.mark.parametrize(("questions", "lowest", "promises"), [(200, 0.89, 0), (3000, 0.8, 300)])
def test_a_promise_is_false_less_than_one_time_in_twenty(questions, lowest, promises):
    """Confidences are uniform and true, so the precision above a threshold is known exactly."""
    random = np.random.default_rng(0)
    precisions = []
    for _ in range(400):
        confidence = random.uniform(lowest, 1, questions)
        threshold = safe_threshold(confidence, 1.0 * (random.random(questions) < confidence), 0.95)
        if threshold is not None:
            precisions.append((max(threshold, lowest) + 1) / 2)
    assert len(precisions) > promises
    assert sum(precision < 0.95 for precision in precisions) < 400 / 20


def test_coverage_is_expected_of_the_sure_answers_alone():
    assert expected_coverage(np.repeat([0.999, 0.2], 500), 0.95) == pytest.approx(0.5, abs=0.03)
    assert expected_coverage(np.full(1000, 0.9), 0.95) == 0
