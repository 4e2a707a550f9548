import pytest

from manyways.core.task import Question, Task
from manyways.programs.baselines.methods import build_method
from manyways.programs.options import WayOptions


@pytest.fixture
def solved(roles_on):
    """Build a method on a scripted server, and have it answer one question."""

    def solve(name, script, question="What is 3 plus 4?", answer_type="number", **options):
        server, roles = roles_on(script)
        question = Question({"question": question}) if isinstance(question, str) else question
        task = Task("Solve the problem.", answer_type, tuple(question.inputs))
        program = roles.engine.run(build_method(name, task, roles, WayOptions(**options), [question]))
        return server, roles.engine.run(program.solve(question))

    return solve
