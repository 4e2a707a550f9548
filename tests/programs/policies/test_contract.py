"""The contract of a policy, run on every one."""

import asyncio
import json
import math
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from manyways.core.cells import Rating
from manyways.core.usage import Usage
from manyways.programs.policies import AdaptiveConsistency, AnyPolicy, Judged, Sequential, Vote
from manyways.programs.policies.base import Responses, decide, replay
from manyways.programs.policies.judged import Rule
from manyways.programs.policies.vote_model import Family, Scale, VoteModel
from support.tables import FAILED, cell, record, run

WAYS = tuple("abcdef")
VOTES = VoteModel(
    families={
        "f": Family(
            ways=WAYS, weight=2, signals={"length": Scale(centre=math.log(100), spread=1)}, overlap={"f": 0.1}
        )
    },
    judge=3,
)
SEQUENTIAL = Sequential(ways=WAYS, threshold=0.95, votes=VOTES)
POLICIES = [
    Vote(ways=WAYS),
    AdaptiveConsistency(ways=WAYS),
    SEQUENTIAL,
    *(Judged(ways=WAYS, rule=rule) for rule in get_args(Rule)),
]

every_policy = pytest.mark.parametrize("policy", POLICIES, ids=lambda p: getattr(p, "rule", p.kind))
ANSWERS = st.sampled_from(["1", "2", "3", None])
NO_REPLY = st.sampled_from([cell(None), cell(FAILED)])
SINGLE = st.builds(cell, ANSWERS) | NO_REPLY
RECORDS = st.builds(record, x=ANSWERS, y=ANSWERS) | NO_REPLY
RATINGS = st.builds(Rating, st.sampled_from([0.1, 0.9, None]), st.just(Usage(1)))


def by_way(values):
    return st.fixed_dictionaries(dict.fromkeys(WAYS, values))


class LoggedRow:
    def __init__(self, responses):
        self.responses, self.log = responses, []

    async def cell(self, way):
        self.log.append(("cell", way))
        return self.responses.cells[way]

    async def rating(self, way):
        assert ("cell", way) in self.log
        self.log.append(("rating", way))
        return self.responses.ratings[way]


def test_every_kind_of_policy_is_here():
    assert {type(policy) for policy in POLICIES} == set(get_args(get_args(AnyPolicy)[0]))


@every_policy
@settings(max_examples=40)
@given(responses=st.builds(Responses, by_way(SINGLE) | by_way(RECORDS), by_way(RATINGS)))
def test_it_decides_alike_live_and_in_replay_from_what_it_asked_once(policy, responses):
    row = LoggedRow(responses)
    decision = asyncio.run(decide(policy, row))
    assert decision == replay(policy, responses)
    assert len(row.log) == len(set(row.log))
    assert policy.uses_judge or not decision.responses.ratings
    assert 0 <= decision.pick.confidence <= 1
    assert (decision.cell is None) == all(reply.key is None for reply in responses.cells.values())


@every_policy
def test_it_survives_the_program_file(policy):
    assert TypeAdapter(AnyPolicy).validate_json(policy.model_dump_json()) == policy


@every_policy
def test_a_withheld_answer_is_still_the_best_guess_and_no_failure(policy):
    withheld = run(policy, [FAILED, *"11212"], [0.5] * 6).abstain_below(1)
    assert (withheld.cell, withheld.best_guess.answer, withheld.failed) == (None, "1", False)


@every_policy
def test_a_record_is_voted_on_field_by_field(policy):
    # No reply has every field right, and each field is right in four of the six.
    replies = [record(**dict.fromkeys("xyz", "1") | {"xyz"[n % 3]: str(n + 2)}) for n in range(6)]
    ratings = dict.fromkeys(WAYS, Rating(0.5, Usage(1)))
    decision = replay(policy, Responses(dict(zip(WAYS, replies, strict=True)), ratings))
    assert set(decision.field_confidence) == set("xyz")
    assert decision.pick.confidence == min(decision.field_confidence.values())
    answer = json.loads(decision.cell.answer)
    assert answer == {name: int(field.answer) for name, field in decision.cell.fields.items()}
    # Equation 5 rewards dissent, and so does not follow the majority.
    assert answer == dict.fromkeys("xyz", 1) or policy.rule == "eq5-question"


def test_it_asks_again_only_while_some_field_is_in_doubt():
    def asked(second):
        replies = dict.fromkeys(WAYS, record(x="1", y="1")) | {"b": second}
        return replay(
            SEQUENTIAL, Responses(replies, dict.fromkeys(WAYS, Rating(0.5, Usage(1))))
        ).responses.cells

    assert (len(asked(record(x="1", y="1"))), len(asked(record(x="1", y="2")))) == (2, 4)
