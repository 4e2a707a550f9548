"""Small program files, written with no compile."""

from pathlib import Path

from manyways.core.task import Task
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.options import WayOptions
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import chain_of_thought

SUMS = Task("Add the numbers.", "number")


def write_program(task=SUMS, *, votes=3, model="mock", path="program.json") -> Path:
    """A plain vote over `votes` samples."""
    ways = tuple(WayOptions(temperature=0.7).samples_of(chain_of_thought(task), votes))
    policy = Vote(ways=tuple(way.name for way in ways))
    write_spec(
        ProgramSpec(method="self-consistency", model=model, task=task, ways=ways, policy=policy), Path(path)
    )
    return Path(path)
