"""The result of a compile, and the notes on one that did not go as planned."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from manyways.core.errors import CapReached, ManywaysError
from manyways.core.text import counted
from manyways.core.usage import Usage, fallback_note
from manyways.evals.comparison import Comparison
from manyways.evals.evaluate import Evaluation
from manyways.evals.table import Table
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.split import Split
from manyways.optimizers.wrong_labels import WrongLabels
from manyways.programs.file import ProgramSpec
from manyways.programs.ways.own_prompt import OWN_PROMPT

if TYPE_CHECKING:
    from manyways.optimizers.tracking import Tracked


@dataclass(frozen=True, slots=True)
class Compiled:
    """A program, the record of how it was reached, and where that was saved."""

    spec: ProgramSpec
    split: Split
    fit: Fit | None = None
    dev: Table | None = None
    comparison: Comparison | None = None
    """The program and its baselines on the test set."""
    wrong_labels: WrongLabels | None = None
    stopped: CapReached | None = None
    """Set if the budget ran out. The program is then that of the last completed stage."""
    replies: Usage = field(default_factory=Usage)
    """All that the compile rests on, stored or new."""
    spent: Usage = field(default_factory=Usage)
    """The new spending alone."""

    out: Path | None = None
    report: Path | None = None
    tracked: "Tracked | None" = None
    error: ManywaysError | None = None
    """Why the saved program is not a finished one: a budget, an outage or a missed target."""

    @property
    def evaluation(self) -> Evaluation:
        """The program's answers to the test questions. It is empty if the program was not tested."""
        tested = self.comparison.entries[0].evaluation if self.comparison else Evaluation(self.spec.task, ())
        return replace(tested, labelled=self.spec.labelled)


def noted_as_unfinished(compiled: Compiled, done: int, stages: int) -> Compiled:
    """Note what the program of a compile that ended after `done` of its stages rests on."""
    spec = compiled.spec
    if compiled.fit:
        basis = f"{counted(len(spec.ways), 'way')} on {counted(compiled.fit.questions, 'dev question')}"
        note = f"The budget ran out after stage {done} of {stages}, so the search had only {basis}."
    else:
        alone = {"cot": "plain chain of thought", OWN_PROMPT: OWN_PROMPT}
        which = alone.get(", ".join(spec.policy.ways), "the one that it started from")
        note = f"The budget ran out before any ways were compared, so the program is {which}."
    return replace(compiled, spec=spec.model_copy(update={"notes": (*spec.notes, note)}))


def with_fallbacks(spec: ProgramSpec, replies: Usage) -> ProgramSpec:
    """Note the replies that fallbacks gave. While a model was down, they give no verdict on its targets."""
    if not (note := fallback_note(replies)):
        return spec
    changes: dict[str, object] = {"notes": (*spec.notes, note)}
    if replies.outages and spec.targets.is_gate:
        void = {"sound": False, "refuted": (), "verdict": "The test gave no result: a model was down."}
        changes |= {"unmet": (), "evidence": spec.evidence and spec.evidence.model_copy(update=void)}
    return spec.model_copy(update=changes)
