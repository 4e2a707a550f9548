"""MultiPoT: one program in each of five languages, and a vote on what they print."""

from collections.abc import Sequence

from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.baselines.calls import instruction
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.teaching.formats import ReasoningFormat, runnable
from manyways.programs.ways.prompt import WayOptions
from manyways.signatures.baselines.one_call import MULTIPOT_LANGUAGES, WriteProgram


async def build(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> Program:
    ways = [each.as_way(task, instruction(WriteProgram, task)) for each in installed_languages()]
    return Program.voting("multipot", task, ways, roles, options)


def check(_: Sequence[Question]) -> None:
    installed_languages()


def installed_languages() -> list[ReasoningFormat]:
    if formats := runnable(
        ReasoningFormat(name, category="programming language") for name in MULTIPOT_LANGUAGES
    ):
        return formats
    raise InputError("multipot can run none of its languages here. Install bubblewrap, or leave it out.")
