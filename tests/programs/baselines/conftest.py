import pytest

from manyways.core.task import Question, Task
from manyways.programs.baselines.methods import METHODS
from manyways.programs.ways.prompt import WayOptions


@pytest.fixture
def solved(roles_on):
    """Build a method on a scripted server, and have it answer one question."""

    def solve(name, script, question="What is 3 plus 4?", answer_type="number", **options):
        server, roles = roles_on(script)
        question = Question({"question": question}) if isinstance(question, str) else question
        task = Task("Solve the problem.", answer_type, tuple(question.inputs))
        reasoner = roles.engine.run(METHODS[name].build(task, roles, WayOptions(**options), [question]))
        return server, roles.engine.run(reasoner.solve(question))

    return solve
