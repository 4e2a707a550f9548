"""The closing tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from manyways.core.intervals import Estimate
from manyways.core.usage import Usage
from manyways.optimizers.forecast.estimate import Forecast, Span
from manyways.programs.spec import ProgramSpec


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Names on the left, figures on the right."""
    built = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for place, name in enumerate(header):
        built.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        built.add_row(*row)
    return built


def accuracy_cells(accuracy: Estimate) -> tuple[str, str]:
    return f"{accuracy.value:.1%}", f"{accuracy.low:.0%} to {accuracy.high:.0%}"


def money(dollars: float | None) -> str:
    return "unknown" if dollars is None else f"${dollars:,.{2 if dollars >= 0.1 or dollars == 0 else 5}f}"


def spending(spent: Usage) -> str:
    return f"New spending: {spent.calls:,} calls, {spent.tokens:,} tokens, cost {money(spent.cost)}."


def print_program(console: Console, spec: ProgramSpec) -> None:
    """What was chosen, what else could have been, and how it did on unseen questions."""
    if spec.front:
        header = ("Point", "Accuracy", "Tokens", "Calls", "Formats", "Depth", "Selector")
        rows = (
            (
                f"{number}{' (chosen)' * (point.policy == spec.policy)}",
                f"{point.accuracy:.1%}",
                f"{point.tokens:,.0f}",
                f"{point.calls:.1f}",
                str(point.params["format_set_size"]),
                "-" if point.params["refine_depth"] is None else str(point.params["refine_depth"]),
                str(point.params["selector"]),
            )
            for number, point in enumerate(spec.front)
        )
        console.print(table("The front, on the dev questions (means per question)", header, rows))
    console.print(f"Ways proposed: {', '.join(way.name for way in spec.ways)}.")
    console.print(f"Ways in use: {', '.join(spec.policy.ways)}.")
    for note in spec.notes:
        console.print(note)
    if evidence := spec.evidence:
        measured = (
            (
                each.name,
                *accuracy_cells(each.accuracy),
                f"{each.tokens:,.0f}",
                f"{each.calls:.1f}",
                str(each.failed),
            )
            for each in evidence.methods
        )
        columns = ("Method", "Accuracy", "95% interval", "Tokens", "Calls", "Failed")
        console.print()
        console.print(table(f"On {evidence.questions} unseen questions", columns, measured))
        console.print(" ".join([evidence.verdict, *evidence.notes]), soft_wrap=True)
    else:
        console.print("The program was not checked on unseen questions, so its accuracy is not known.")


def print_forecast(console: Console, forecast: Forecast) -> None:
    def counts(span: Span) -> list[str]:
        return [f"{value:,.0f}" for value in (span.low, span.high, span.bound)]

    cost, seconds = forecast.cost, forecast.seconds
    rows = [
        ["Calls", *counts(forecast.calls)],
        *([f"  {stage}", *counts(span)] for stage, span in forecast.stages.items()),
        ["Tokens", *counts(forecast.tokens)],
        ["Cost", *map(money, (cost.low, cost.high, cost.bound) if cost else (None,) * 3)],
        ["Time", *map(_duration, (seconds.low, seconds.high, seconds.bound))],
    ]
    console.print(table("Forecast", ("", "From", "To", "At most"), rows))
    console.print("No model was called. Stored replies would make it less, and retries more.")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
