"""Results go to standard output; progress and notices go to standard error."""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from manyways.core.display import PlainConsole

logger = logging.getLogger(__name__)

out = PlainConsole()
err = PlainConsole(stderr=True)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Open = Annotated[bool, typer.Option("--open", help="Open the page in your browser.")]


def print_json(result: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(result, default=_json_value) + "\n")


def _json_value(value: object) -> object:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=str)


def open_in_browser(page: Path) -> None:
    import webbrowser

    if not webbrowser.open(page.resolve().as_uri()):
        logger.warning("No browser was found. Open %s yourself.", page)
