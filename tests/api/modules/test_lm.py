import os

from manyways.models.engine import Engine
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import Roles


def test_a_copy_with_another_rollout_is_another_sample(served):
    server = served(lambda body: "Seven.")
    with Engine(config=os.environ["MANYWAYS_CONFIG"]) as engine:
        lm = EngineLM(Roles(engine, "mock"))
        for rollout in (1, 2, 1):
            assert lm.copy(rollout_id=rollout)("How many?") == ["Seven."]
    assert len(server.requests) == 2
