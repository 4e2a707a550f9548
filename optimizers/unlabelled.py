"""Learning from unlabelled questions: the best paid way answers them once, and that trains the classifier.

Those answers are not labels. They never score a way or a program, and are never shown as demos.
"""

from dataclasses import replace

from manyways.core.text import counted
from manyways.evals.folds import OutOfFold
from manyways.evals.table import Table
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles


async def learn_from_unlabelled(
    unlabelled: Table, raced: Table, source: OutOfFold, roles: Roles | None = None
) -> str:
    """Add the best paid way's answers to the source's training set, and ask the free learners again.

    Returns:
        A note of what was learned.
    """
    paid = raced.with_ways(way for way in raced.ways if not way.free)
    teacher = paid.block().best_way
    await unlabelled.with_ways([teacher]).fill()
    answered = [
        replace(row.example, answer=cell.answer)
        for row in unlabelled.rows
        if (cell := row.cells[teacher.name]).key is not None
    ]
    source.learn_from(await source.training_set.plus(TrainingSet.of(answered, by_model=True), roles))
    learners = raced.with_ways(way for way in raced.ways if way.free and way.learns)
    learners.forget()
    await learners.filled()
    return (
        f"The classifier also learned from the answers of {teacher.name} to "
        f"{counted(len(answered), 'unlabelled question')}."
    )
