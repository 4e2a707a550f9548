"""The flag of the commands that ask before they spend much."""

from typing import Annotated

import typer

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask before spending more than $5 with no budget.")]
