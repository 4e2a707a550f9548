"""The closing tables."""

from typing import TYPE_CHECKING

from rich.console import Console

from manyways.core.display import money
from manyways.core.usage import Usage
from manyways.evals.report.tables import breakdown_tables, evidence_table, front_table, grid_table, metric_of
from manyways.evals.verdict import headline, more_labels, target_headline

if TYPE_CHECKING:
    from manyways.optimizers.compiled import Compiled
    from manyways.programs.file import ProgramSpec


def spending(spent: Usage) -> str:
    return f"New spending: {spent.calls:,} calls, {spent.tokens:,} tokens, cost {money(spent.cost)}."


def print_compiled(console: Console, compiled: "Compiled", *, grid: bool = True) -> None:
    """Print what was chosen, what else could have been, how it did on the test set, and where it all went."""
    from manyways.api.eval_report import MAX_ROWS  # it imports DSPy, which `tune` does without

    spec = compiled.spec
    if grid and compiled.fit and compiled.fit.grid:
        console.print(grid_table(compiled.fit.grid, metric_of(spec)), "")
    print_front(console, spec)
    console.print(f"Ways proposed: {', '.join(way.name for way in spec.ways)}.")
    console.print(f"Ways in use: {', '.join(spec.policy.ways)}.")
    print_evidence(console, spec)
    if spec.evidence:
        console.print(*breakdown_tables(compiled.evaluation, MAX_ROWS), end="")
    else:
        console.print("The program was not tested, so its accuracy is not known.")
    if spec.learning_curve:
        console.print(more_labels(spec.learning_curve), soft_wrap=True)
    if found := compiled.wrong_labels:
        console.print(
            f"{found}{', listed in the report' * bool(found.doubts and compiled.report)}.", soft_wrap=True
        )
    console.print(spending(compiled.spent))
    if compiled.out:
        console.print(f"Program: {compiled.out}", soft_wrap=True)
    if compiled.report:
        console.print(f"Report:  {compiled.report}", soft_wrap=True)
    if compiled.tracked:
        console.print(f"MLflow:  run {compiled.tracked.run_id} in {compiled.tracked.uri}", soft_wrap=True)


def print_front(console: Console, spec: "ProgramSpec") -> None:
    if spec.front:
        abstains = bool(spec.targets.target_precision)
        front = front_table(spec.front, spec.policy, metric_of(spec), abstains=abstains)
        console.print(front.without("Formats", "Depth", "Selector"))


def print_evidence(console: Console, spec: "ProgramSpec") -> None:
    """Print the notes of the compile, then any results on the test set and their verdict."""
    for note in spec.notes:
        console.print(note)
    if evidence := spec.evidence:
        console.print("", evidence_table(evidence).without("Precision", "Program's gain", "p"))
        if evidence.own or target_headline(spec):
            console.print(f"{headline(spec).words}.")
        console.print(" ".join([evidence.verdict, *evidence.notes]), soft_wrap=True)
