"""Results go to standard output; progress and notices go to standard error."""

import json
import sys
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off because questions and replies are full of square brackets.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(stderr=True, markup=False, highlight=False, emoji=False)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def print_json(result: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(result, default=str) + "\n")
