import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from manyways.core.usage import Usage
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.base import Responses, replay
from manyways.programs.policies.sequential import Sequential
from manyways.programs.policies.vote_model import Family, Scale, VoteModel
from support.tables import FAILED, cell, run


def policy(weights, threshold=0.95, overlap=0.0, **coefficients):
    names = [f"w{number}" for number in range(len(weights))]
    families = {
        name: Family(
            ways=(name,),
            weight=weight,
            signals={"length": Scale(centre=math.log(100), spread=1)},
            overlap=dict.fromkeys(names, overlap),
        )
        for name, weight in zip(names, weights, strict=True)
    }
    return Sequential(ways=names, threshold=threshold, votes=VoteModel(families=families, **coefficients))


def test_agreement_stops_after_one_wave():
    decision = run(policy([2] * 8), ["1"] * 8)
    assert (decision.responses.usage.calls, decision.batches) == (2, 1)
    assert decision.pick.confidence == pytest.approx(0.982, abs=1e-3)  # e^4 / (e^4 + 1)


def test_a_dispute_goes_on_until_one_answer_is_clear():
    decision = run(policy([2] * 8), list("12222111"))
    assert (decision.cell.answer, decision.responses.usage.calls) == ("2", 4)


def test_a_lone_vote_does_not_settle_while_none_of_these_is_as_likely():
    assert run(policy([5] * 4), ["1"] * 4).responses.usage.calls == 1
    assert run(policy([5] * 4, none=4), ["1"] * 4).responses.usage.calls == 2


def test_one_reliable_way_outweighs_two_weak_ones():
    assert run(policy([1, 1, 3], threshold=1), list("221")).cell.answer == "1"


def test_ways_that_err_together_count_for_less():
    assert run(policy([1, 1, 1.5], threshold=1), list("221")).cell.answer == "2"
    assert run(policy([1, 1, 1.5], threshold=1, overlap=3), list("221")).cell.answer == "1"


def test_it_stops_when_the_rest_could_not_overturn_the_lead():
    assert run(policy([3, 1, 1], threshold=1), list("122")).responses.usage.calls == 1


def test_an_odd_looking_answer_gets_a_second_opinion():
    wary = policy([3] * 4, shapes=("9",), odd_shape=-4)
    assert run(wary, ["12", "5", "5", "5"]).responses.usage.calls == 1
    assert run(wary, ["1.5", "5", "6", "6"]).cell.answer == "5"


def test_a_long_reply_counts_for_less():
    votes = policy([2, 2], signals={"length": -0.5}).votes
    support = votes.support(Responses({"w0": cell("1", text="x" * 272), "w1": cell("2", text="x" * 100)}))
    assert support == pytest.approx({"1": 1.5, "2": 2}, abs=0.01)


def test_the_judge_rates_one_reply_for_each_answer_in_dispute():
    judged = policy([1, 1, 1], threshold=0.99, judge=5)
    decision = run(judged, list("211"), [0.0, 1.0, 1.0])
    assert (decision.cell.answer, list(decision.responses.ratings)) == ("1", ["w0", "w1"])
    assert not run(judged, list("111")).responses.ratings


def test_a_dear_way_is_not_swept_into_a_wave_and_settles_more_than_a_cheap_one():
    alike = policy([1] * 6, threshold=0.9)
    priced = Sequential(ways=alike.ways, threshold=0.9, votes=alike.votes, prices=(1, 1, 1, 1, 1, 50))
    assert [run(each, list("123111")).responses.usage.calls for each in (alike, priced)] == [6, 5]
    expensive_second = Sequential(
        ways=alike.ways, threshold=0.9, votes=alike.votes, prices=(1, 50, 1, 1, 1, 1)
    )
    assert run(expensive_second, list("123111")).responses.usage.calls == 2


def test_failed_and_empty_replies_are_passed_over():
    assert run(policy([4] * 3), [FAILED, None, "1"]).pick.way == "w2"
    assert run(policy([4] * 3), [FAILED, None, None]).failed


@given(st.lists(st.sampled_from(["1", "2", "3.5", None]), min_size=40, max_size=40), st.floats(0, 1))
def test_any_question_ends_in_few_waves_with_a_probability(answers, threshold):
    decision = run(policy([1.5] * 40, threshold, overlap=0.5, shapes=("9",), odd_shape=-2), answers)
    assert decision.batches <= 10
    assert 0 <= decision.pick.confidence <= 1
    assert (decision.cell is None) == (not any(answers))


def test_it_survives_json_and_a_damaged_copy_is_refused():
    original, reader = policy([1, 2], overlap=0.3), TypeAdapter(AnyPolicy)
    run(original, ["1", "2"])
    assert reader.validate_json(original.model_dump_json()) == original
    with pytest.raises(ValidationError, match="stranger"):
        reader.validate_python(original.model_dump() | {"ways": ["stranger"]})


def after_a_classifier(scores, answers, threshold=0.8):
    paid = policy([2.5] * len(answers)).votes.families
    names = ["classifier", *paid]
    free = Family(ways=("classifier",), weight=0, overlap={}, score_slope=1)
    families = {
        name: family.model_copy(update={"overlap": dict.fromkeys(names, 0)})
        for name, family in ({"classifier": free} | paid).items()
    }
    prices = (0, *[1] * len(answers))
    chosen = Sequential(ways=names, threshold=threshold, votes=VoteModel(families=families), prices=prices)
    own = replace(cell(next(iter(scores))), usage=Usage(), scores=scores)
    return replay(chosen, Responses(dict(zip(names, [own, *map(cell, answers)], strict=True))))


def test_a_classifiers_score_is_its_confidence_and_decides_whether_a_model_is_asked():
    sure, unsure = (after_a_classifier({"a": score, "b": 1 - score}, "aaa") for score in (0.9, 0.7))
    assert (sure.responses.usage.calls, unsure.responses.usage.calls) == (0, 1)
    assert sure.pick.confidence == pytest.approx(0.9, abs=0.02)


def test_a_model_overrules_a_classifier_only_with_an_answer_that_it_thought_possible():
    scores = {"a": 0.75, "b": 0.25}
    assert [after_a_classifier(scores, answer).cell.key for answer in "bc"] == ["b", "a"]


def test_a_free_first_way_does_not_block_a_second_call():
    assert after_a_classifier({"a": 0.75, "b": 0.25}, "bbb", threshold=0.97).responses.usage.calls == 2


def test_a_classifier_in_doubt_does_not_hide_a_failed_call_but_stands_in_for_an_empty_reply():
    assert after_a_classifier({"a": 0.6, "b": 0.4}, [FAILED, "b"]).cell.key == "b"
    assert after_a_classifier({"a": 0.6, "b": 0.4}, [FAILED, FAILED]).failed
    assert after_a_classifier({"a": 0.6, "b": 0.4}, [None]).cell.key == "a"
