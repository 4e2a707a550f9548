from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betainc

from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency, lead_probability
from support.tables import run

POLICY = AdaptiveConsistency(ways=tuple(map(str, range(20))))


@pytest.mark.parametrize(("top", "second"), [(4, 0), (6, 1), (8, 2), (9, 3), (11, 4)])
def test_the_published_stopping_points(top, second):
    assert lead_probability(top - 1, second) < 0.95 <= lead_probability(top, second)
    assert lead_probability(top, second) == pytest.approx(1 - betainc(top + 1, second + 1, 0.5))


def test_agreement_takes_one_wave_of_four():
    decision = run(POLICY, ["1"] * 20)
    assert (decision.responses.usage.calls, decision.batches) == (4, 1)


@given(st.lists(st.sampled_from(["1", "1", "2", "3", None]), min_size=20, max_size=20))
def test_waves_make_the_same_calls_as_asking_one_at_a_time(answers):
    def settled(calls):
        counts = sorted(Counter(filter(None, answers[:calls])).values(), reverse=True)
        return lead_probability(*[*counts, 0, 0][:2]) >= 0.95

    assert run(POLICY, answers).responses.usage.calls == next(filter(settled, range(20)), 20)
