"""What the commands that run a program share: reading it, its estimate and its spending."""

from pathlib import Path
from typing import Any

from manyways.api.loading import adjusted
from manyways.cli.console import out, print_json
from manyways.cli.model_options import PointFlags
from manyways.core.display import money
from manyways.core.text_table import TextTable, Value
from manyways.core.usage import Usage
from manyways.optimizers.estimate import Estimate
from manyways.programs.file import ProgramSpec, read_spec


def read_program(path: Path, flags: PointFlags) -> ProgramSpec:
    return adjusted(read_spec(path), flags.point, flags.max_tokens_per_question, flags.min_confidence)


def print_expected(expected: Estimate, *, as_json: bool, **further_json: Any) -> None:
    """Print the result of `--dry-run`."""
    if as_json:
        forecast = {
            "stages": {stage: {"expected": round(calls)} for stage, calls in expected.stages.items()},
            "calls": {"expected": round(expected.calls)},
            "tokens": {"expected": round(expected.tokens)},
            "cost": None if expected.cost is None else {"expected": expected.cost},
            "stored_calls": round(expected.stored_calls),
            "assumptions": expected.assumptions,
        }
        print_json({"forecast": forecast, **further_json, "spent": spent_json(Usage())})
        return
    rows: tuple[tuple[Value, Value], ...] = (
        ("Calls", round(expected.calls)),
        *((f"  {stage}", round(calls)) for stage, calls in expected.stages.items()),
        ("Tokens", round(expected.tokens)),
        ("Cost", money(expected.cost)),
    )
    out.print(TextTable("Estimate", ("", "Expected"), rows))
    out.print("No model was called.")
    for assumption in expected.assumptions:
        out.print(f"{assumption}.", soft_wrap=True)
    if round(expected.stored_calls):
        out.print(f"About {expected.stored_calls:,.0f} more replies are stored, and cost nothing.")


def spent_json(spent: Usage) -> dict[str, Any]:
    return {"calls": spent.calls, "tokens": spent.tokens, "cost": spent.cost}
