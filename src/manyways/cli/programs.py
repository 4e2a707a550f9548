"""What the commands that run a program share: reading it, its forecast and its spending."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from manyways.api.loading import adjusted
from manyways.cli.console import out, print_json
from manyways.cli.model_options import PointFlags
from manyways.core.usage import Usage
from manyways.optimizers.forecast.estimate import Forecast
from manyways.optimizers.forecast.printing import print_forecast
from manyways.programs.file import ProgramSpec, read_spec


def read_program(path: Path, flags: PointFlags) -> ProgramSpec:
    return adjusted(read_spec(path), flags.point, flags.max_tokens_per_question, flags.min_confidence)


def print_expected(expected: Forecast, *, as_json: bool) -> None:
    if as_json:
        print_json({"forecast": asdict(expected), "spent": spent_json(Usage())})
    else:
        print_forecast(out, expected)


def spent_json(spent: Usage) -> dict[str, Any]:
    return {"calls": spent.calls, "tokens": spent.tokens, "cost": spent.cost}
