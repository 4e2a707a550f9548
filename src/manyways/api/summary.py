"""The closing tables."""

from typing import TYPE_CHECKING

from rich.console import Console

from manyways.core.display import money, table
from manyways.core.intervals import Estimate
from manyways.core.usage import Usage
from manyways.evals.metrics import score_heading
from manyways.evals.report.wording import name_of, threshold_of
from manyways.evals.verdict import target_headline
from manyways.optimizers.fitting.results import GridPoint, SizeDepthGrid
from manyways.programs.policies.point import Point

if TYPE_CHECKING:
    from manyways.optimizers.compiler import Compiled
    from manyways.programs.evidence import Measured
    from manyways.programs.file import ProgramSpec


def accuracy_cells(accuracy: Estimate) -> tuple[str, str]:
    return f"{accuracy.value:.1%}", f"{accuracy.low:.0%} to {accuracy.high:.0%}"


def spending(spent: Usage) -> str:
    return f"New spending: {spent.calls:,} calls, {spent.tokens:,} tokens, cost {money(spent.cost)}."


def print_compiled(console: Console, compiled: "Compiled", *, grid: bool = True) -> None:
    """Print what was chosen, what else could have been, and how it did on unseen questions."""
    spec = compiled.spec
    score = score_heading(spec.metric)
    if grid and compiled.fit and compiled.fit.grid:
        print_grid(console, compiled.fit.grid, score)
    if spec.front:
        _print_front(console, spec, score)
    console.print(f"Ways proposed: {', '.join(way.name for way in spec.ways)}.")
    console.print(f"Ways in use: {', '.join(spec.policy.ways)}.")
    for note in spec.notes:
        console.print(note)
    if evidence := spec.evidence:
        abstains = evidence.equal_precision is not None
        measured = (
            (
                each.name,
                *accuracy_cells(each.accuracy),
                *((f"{each.coverage:.0%}",) if abstains else ()),
                *_spending_cells(each),
                str(each.failed),
            )
            for each in evidence.methods
        )
        columns = (
            "Method",
            score,
            "95% interval",
            *["Answered"] * abstains,
            "Cost",
            "Tokens",
            "Calls",
            "Failed",
        )
        console.print()
        title = f"On {evidence.questions} unseen questions" + ", at equal precision" * abstains
        console.print(table(title, columns, measured))
        if headline := target_headline(spec):
            console.print(f"{headline.words}.")
        console.print(" ".join([evidence.verdict, *evidence.notes]), soft_wrap=True)
    else:
        console.print("The program was not checked on unseen questions, so its accuracy is not known.")


def print_grid(console: Console, grid: SizeDepthGrid, score: str = "Accuracy") -> None:
    """Print the score, its interval and the price of each format-set size at each refine depth."""

    def entry(point: GridPoint) -> str:
        each = point.accuracy
        price = f"{point.tokens:,.0f} tok" if point.tokens else f"{point.calls:.1f} calls"
        interval = f"{100 * each.low:.0f}-{100 * each.high:.0f}"
        # The price of one question has too many zeros to fit six columns.
        return f"{each.value:.0%} {interval}\n{money(1000 * point.cost) if point.cost else price}"

    header = ("Formats", *("No plan" if depth is None else f"Depth {depth}" for depth in grid.depths))
    rows = ((str(size), *(entry(grid.at(size, depth)) for depth in grid.depths)) for size in grid.sizes)
    priced = any(grid.at(size, depth).cost for size in grid.sizes for depth in grid.depths)
    price = "price of 1,000 questions" if priced else "price"
    console.print(table(f"{score} (95% interval) and {price} by size and depth", header, rows))
    console.print(f"{grid.note}\n")


def _print_front(console: Console, spec: "ProgramSpec", score: str) -> None:
    """Print the front, with its points named as the report names them."""
    abstains = bool(spec.targets.target_precision)
    rows = (
        (
            f"{number}{' (chosen)' * (point.policy == spec.policy)}",
            f"{point.accuracy:.1%}",
            *_spending_cells(point),
            *[threshold_of(point)] * abstains,
            name_of(point),
        )
        for number, point in enumerate(spec.front)
    )
    header = ("Point", score, "Cost", "Tokens", "Calls", *["Abstains below"] * abstains, "Asks")
    console.print(table("The front, on the dev questions (means per question)", header, rows))


def _spending_cells(means: "Point | Measured") -> tuple[str, str, str]:
    return "-" if means.cost is None else money(means.cost), f"{means.tokens:,.0f}", f"{means.calls:.1f}"
