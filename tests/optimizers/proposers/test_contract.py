"""What every proposer must do."""

import json
import re
from types import SimpleNamespace

import pytest

from manyways.core.task import Example, Question, Task
from manyways.core.usage import Caps
from manyways.evals.table import Table
from manyways.models.opening import open_engine
from manyways.optimizers import proposers
from manyways.optimizers.proposers.base import TeachingSet
from manyways.optimizers.settings import CompileSettings
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought, direct
from support.world import sums

TASK = Task("Add.", "number")
EXAMPLES = [
    Example(str(n), Question({"question": row["question"]}), row["answer"]) for n, row in enumerate(sums(16))
]
SCREENING, TRAINING = EXAMPLES[:6], EXAMPLES[6:]


@pytest.fixture(params=proposers.proposer_classes(), ids=lambda kind: kind.__name__)
def proposing(request, served):
    """A proposer, its server once the screening rows are paid for, and a function that runs it."""
    server = served()
    served(alias="other")
    settings = CompileSettings.read({"models": "other", "formats": 4, "max_depth": 2, "learn": True})
    with open_engine(None, None, Caps(), False, 0) as engine:
        roles = Roles(engine, "mock")
        proposer = request.param(TASK, roles, settings.resolved(roles))
        earlier = [chain_of_thought(TASK), direct(TASK)] * bool(proposer.round)
        panel = Panel(TASK, earlier, JudgeSpec(), roles)
        table = Table.of(TASK, EXAMPLES, panel)
        teaching = TeachingSet(
            [e.question for e in SCREENING], panel.add, table.take(range(6)), table.take(range(6, 16))
        )
        engine.run(teaching.ranked(earlier))
        server.requests.clear()
        yield SimpleNamespace(
            proposer=proposer,
            requests=server.requests,
            outline=lambda: proposer.outline(earlier),
            propose=lambda: engine.run(proposer.propose(teaching, earlier)),
        )


def test_an_outline_costs_nothing_and_bounds_the_ways(proposing):
    outlined = proposing.outline()
    assert not proposing.requests
    assert 0 < len(proposing.propose()) <= len(outlined)


def test_its_ways_are_repeatable_distinct_and_storable(proposing):
    ways = proposing.propose()
    assert ways == proposing.propose()
    assert len({way.name for way in ways}) == len(ways)
    assert [Way.from_json(json.loads(json.dumps(way.to_json()))) for way in ways] == ways


def test_no_answer_of_a_ranking_question_reaches_a_prompt_or_a_way(proposing):
    written = json.dumps([[way.to_json() for way in proposing.propose()], proposing.requests])
    golds = {e.answer for e in SCREENING} - {str(1000 + n) for n in range(16)}
    assert golds.isdisjoint(re.findall(r"\d+", written))
