"""What every proposer must do."""

import sys
import textwrap

import pytest

import manyways
from manyways.api.loading import open_engine
from manyways.core.task import Question, Task
from manyways.core.usage import Caps
from manyways.optimizers import proposers
from manyways.optimizers.proposers.base import TeachingSet
from manyways.optimizers.settings import CompileSettings
from manyways.programs.asking.roles import Roles
from manyways.programs.way import Way, chain_of_thought
from support.world import World, sums

TASK = Task("Add.", "number")
EARLIER = [chain_of_thought(TASK)]
TEACHING = TeachingSet([Question({"question": row["question"]}) for row in sums(2)])


@pytest.fixture(params=proposers.proposer_classes(), ids=lambda kind: kind.__name__)
def proposing(request, served):
    server = served()
    served(alias="other")
    settings = CompileSettings.read({"models": "other", "formats": 4, "max_depth": 2})
    with open_engine(None, None, Caps(), False, 0) as engine:
        proposer = request.param(TASK, Roles(engine, "mock"), settings)
        yield proposer, server, lambda: engine.run(proposer.propose(TEACHING, EARLIER * proposer.round))


def test_an_outline_costs_nothing_and_bounds_the_ways(proposing):
    proposer, server, propose = proposing
    outlined = proposer.outline(EARLIER * proposer.round)
    assert not server.requests
    assert 0 < len(propose()) <= len(outlined)


def test_its_calls_are_those_that_it_forecast(proposing):
    proposer, server, propose = proposing
    propose()
    loads = proposer.workloads()
    assert sum(load.least for load in loads) <= len(server.requests) <= sum(load.most for load in loads)


def test_its_ways_are_repeatable_distinct_and_storable(proposing):
    _, _, propose = proposing
    ways = propose()
    assert ways == propose()
    assert len({way.name for way in ways}) == len(ways)
    assert [Way.model_validate_json(way.model_dump_json()) for way in ways] == ways


def test_a_new_file_is_all_that_a_new_kind_of_way_takes(served, tmp_path, monkeypatch):
    (tmp_path / "backwards.py").write_text(
        textwrap.dedent("""
            from manyways.optimizers.proposers.base import Proposer
            from manyways.programs.way import chain_of_thought

            class Backwards(Proposer):
                def outline(self, earlier):
                    changes = {"name": "backwards", "instruction": "Start from the end."}
                    return [chain_of_thought(self.task).model_copy(update=changes)]
        """)
    )
    monkeypatch.setattr(proposers, "__path__", [*proposers.__path__, str(tmp_path)])
    served(World({"Start from the end.": 1.0}, usual=0.1))
    program = manyways.compile(sums(30), model="mock", trials=6, track=False, progress=False)
    del sys.modules[f"{proposers.__name__}.backwards"]
    assert program.spec.policy.ways[0] == "backwards"
