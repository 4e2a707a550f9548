"""What every proposer must do."""

import json
import re
from types import SimpleNamespace

import pytest

from manyways.core.task import Example, Question, Task
from manyways.core.usage import Caps
from manyways.evals.table import Table
from manyways.models.opening import open_engine
from manyways.optimizers.presets import AUTO
from manyways.optimizers.proposers.base import Context
from manyways.optimizers.proposers.classifier import ClassifierWays
from manyways.optimizers.proposers.given import MethodWays
from manyways.optimizers.settings import CompileSettings
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought, direct, planned
from support.world import sums

TASK = Task("Add.", "number")
EXAMPLES = [
    Example(str(n), Question({"question": row["question"]}), row["answer"]) for n, row in enumerate(sums(16))
]
SCREENING = EXAMPLES[:6]
PROPOSERS = [*(proposer for each in AUTO.rounds for proposer in each), MethodWays("self-discover")]
PROPOSERS = [each for each in PROPOSERS if not isinstance(each, ClassifierWays)]  # sums have no classes


@pytest.fixture(params=PROPOSERS, ids=lambda proposer: type(proposer).__name__)
def proposing(request, served):
    """A proposer's server, and a function that runs the proposer."""
    server = served()
    served(alias="other")
    settings = CompileSettings.read({"models": "other", "formats": 4, "max_depth": 2})
    with open_engine(None, None, Caps(), False, 0) as engine:
        roles = Roles(engine, "mock")
        panel = Panel(TASK, [], JudgeSpec(), roles)
        table = Table.of(TASK, EXAMPLES, panel)
        context = Context(
            TASK,
            roles,
            settings.resolved(roles),
            [example.question for example in SCREENING],
            screening=table.take(range(6)),
            training=table.take(range(6, 16)),
            add_to_panel=panel.add,
            training_set=TrainingSet.of(EXAMPLES * 2),
            earlier=[chain_of_thought(TASK), direct(TASK), planned(TASK, {"Add": ""}, name="plan", depth=0)],
        )
        yield SimpleNamespace(
            requests=server.requests, propose=lambda: list(engine.run(request.param.propose(context)))
        )


def test_its_ways_are_repeatable_distinct_and_storable(proposing):
    ways = proposing.propose()
    assert ways == proposing.propose()
    assert len({way.name for way in ways}) == len(ways) > 0
    assert [Way.from_json(json.loads(json.dumps(way.to_json()))) for way in ways] == ways


def test_no_answer_of_a_ranking_question_reaches_a_prompt_or_a_way(proposing):
    written = json.dumps([[way.to_json() for way in proposing.propose()], proposing.requests])
    golds = {e.answer for e in SCREENING} - {str(1000 + n) for n in range(16)}
    assert golds.isdisjoint(re.findall(r"\d+", written))
