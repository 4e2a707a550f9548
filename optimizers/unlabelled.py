"""Learning from unlabelled questions: the best paid way answers them once, and that trains the classifier.

Those answers are not labels. They never score a way or a program, and are never shown as demos.
"""

from dataclasses import replace

from manyways.core.text import counted
from manyways.core.twins import twin_key
from manyways.evals.folds import OutOfFold
from manyways.evals.table import Table
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles

_LEAST_SHARE = 0.5
"""With less of its training set, a way that learns is no longer the one that the race measured."""


async def learn_from_unlabelled(
    unlabelled: Table, raced: Table, source: OutOfFold, roles: Roles | None = None
) -> str:
    """Add the best paid way's answers to the source's training set, and ask the free learners again.

    Returns:
        A note of what was learned.
    """
    # A way that saw a raced question's label would pass it on to that question's own fold of the classifier.
    rows = source.training_set
    unraced = rows.without({twin_key(row.example.question) for row in raced.rows})
    paid = [way for way in raced.ways if not way.free]
    fit = [way for way in paid if not way.learns or len(unraced.rows) >= _LEAST_SHARE * len(rows.rows)]
    teacher = raced.with_ways(fit or paid).block().best_way
    source.learn_from(unraced)
    await unlabelled.with_ways([teacher]).fill()
    answered = [
        replace(row.example, answer=cell.answer)
        for row in unlabelled.rows
        if (cell := row.cells[teacher.name]).key is not None
    ]
    source.learn_from(await rows.plus(TrainingSet.of(answered, by_model=True), roles))
    learners = raced.with_ways(way for way in raced.ways if way.free and way.learns)
    learners.forget()
    await learners.filled()
    return (
        f"The classifier also learned from the answers of {teacher.name} to "
        f"{counted(len(answered), 'unlabelled question')}."
    )
