"""Asking a user who is at a terminal before a job spends much."""

import sys
from collections.abc import Callable
from dataclasses import astuple

from manyways.core.display import PlainConsole
from manyways.core.errors import ManywaysError
from manyways.core.spelling import option
from manyways.core.usage import Caps
from manyways.optimizers.estimate import Estimate

_MOST_DOLLARS = 5.0
_MOST_UNPRICED_TOKENS = 5_000_000
"""Where a model has no price: what those dollars buy of a mid-priced one."""


def _is_expensive(expected: Estimate) -> bool:
    return expected.tokens > _MOST_UNPRICED_TOKENS if expected.cost is None else expected.cost > _MOST_DOLLARS


def confirm_spending(estimate: Callable[[], Estimate], caps: Caps, *, yes: bool) -> None:
    """Ask before an expensive job with no budget, and raise unless the user agrees.

    With no terminal there is nobody to ask, so the job goes on and no estimate is made.
    """
    from rich.prompt import Confirm

    screen = next((each for each in (sys.stderr, sys.stdout) if each and each.isatty()), None)
    capped = any(cap is not None for cap in astuple(caps))
    if yes or capped or not (screen and sys.stdin and sys.stdin.isatty()):
        return
    if not _is_expensive(expected := estimate()):
        return
    question = f"This is expected to take {expected}. Go on?"
    try:
        agreed = Confirm.ask(question, console=PlainConsole(stderr=screen is sys.stderr), default=False)
    except EOFError:
        agreed = False
    if not agreed:
        raise ManywaysError(
            f"Not started. Set a limit with {option('max_cost')} or {option('max_calls')}, or agree with "
            f"{option('yes')}."
        )
