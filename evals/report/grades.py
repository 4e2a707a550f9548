"""The grades of a finished compile, with no call and no further run of a user's metric."""

from functools import partial

from manyways.core.cells import Cell, GradedRow, Grader
from manyways.evals.evaluate import Evaluation, Graders, QuestionOutcome
from manyways.optimizers.compiler import Compiled
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.base import Decision, Responses, replay
from manyways.programs.ways.row import LiveRow


class _Remembering:
    def __init__(self, grade: Grader) -> None:
        self._grade = grade
        self.given: dict[tuple[str | None, str], float] = {}

    def __call__(self, cell: Cell) -> float:
        grade = self.given[cell.answer, cell.text] = self._grade(cell)
        return grade


def remembering(graders: Graders) -> Graders:
    """Wrap a user's metric to keep its grades, since it may be slow and the report never runs it."""
    return lambda task, example: _Remembering(graders(task, example))


def recall(grade: Grader, cell: Cell) -> float | None:
    """Return the cell's grade, or None if only a new run of the user's metric could tell."""
    return grade.given.get((cell.answer, cell.text)) if isinstance(grade, _Remembering) else grade(cell)


def seen_in(graded: GradedRow) -> Responses:
    """Return a row's cells, with each answer's one rating shared by its replies, as in the search."""
    if not isinstance(row := graded.row, LiveRow):
        return Responses()
    rated = {row.cells[way].key: row.ratings[way] for way in sorted(row.ratings)}
    shared = {way: rated[cell.key] for way, cell in row.cells.items() if cell.key in rated}
    return Responses(row.cells, shared | row.ratings)


def decision_on(spec: ProgramSpec, seen: Responses) -> Decision | None:
    """Replay the program, or return None if it wants a reply or a rating that was never paid for."""
    try:
        return replay(spec.policy, seen).abstain_below(spec.min_confidence)
    except KeyError:
        return None


def unseen_evaluation(compiled: Compiled) -> Evaluation:
    """Rebuild the program's outcome on each unseen question. There are none if it was not checked."""
    spec = compiled.spec
    outcomes = tuple(
        QuestionOutcome.of(example, decision, partial(recall, row.grade))
        for example, row in zip(compiled.split.unseen, compiled.unseen_rows, strict=False)
        if (decision := decision_on(spec, seen_in(row)))
    )
    return Evaluation(
        spec.task, outcomes, spec.evidence.metric if spec.evidence else spec.metric, spec.labelled
    )
