"""What the commands that spend money share: the estimate before a job, and the result after it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.model_options import DryRun
from manyways.core.display import money
from manyways.core.text_table import TextTable, Value
from manyways.core.usage import Caps, Usage

if TYPE_CHECKING:
    from manyways.optimizers.estimate import Estimate

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask before spending more than $5 with no budget.")]


@dataclass(frozen=True)
class JobFlags:
    """Whether a job runs, and how its result is printed."""

    dry_run: DryRun = False
    yes: Yes = False
    as_json: Json = False

    def may_start(self, estimate: Callable[[], "Estimate"], caps: Caps, **further_json: Any) -> bool:
        """Print the estimate in a dry run. Otherwise ask first if the job is expensive."""
        from manyways.api.confirming import confirm_spending

        if self.dry_run:
            print_expected(estimate(), as_json=self.as_json, **further_json)
        else:
            confirm_spending(estimate, caps, yes=self.yes)
        return not self.dry_run

    def print(self, figures: dict[str, Any], blocks: Iterable[object], spent: Usage) -> None:
        """Print the figures as JSON, or else the tables and sentences that are not empty."""
        from manyways.api.summary import spending

        if self.as_json:
            print_json({**figures, "spent": spent_json(spent)})
        else:
            out.print(*filter(None, blocks), spending(spent), sep="\n", soft_wrap=True)


def print_expected(expected: "Estimate", *, as_json: bool, **further_json: Any) -> None:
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
