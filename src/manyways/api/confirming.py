"""Asking a user who is at a terminal before a job spends much."""

import sys
from collections.abc import Callable
from dataclasses import astuple

from manyways.core.display import PlainConsole, money
from manyways.core.errors import ManywaysError
from manyways.core.spelling import option
from manyways.core.usage import Caps
from manyways.optimizers.forecast.estimate import Forecast

_MOST_DOLLARS = 5.0
_MOST_UNPRICED_TOKENS = 5_000_000
"""Where a model has no price: what those dollars buy of a mid-priced one."""


def is_expensive(forecast: Forecast) -> bool:
    if forecast.cost is None:
        return forecast.tokens.expected > _MOST_UNPRICED_TOKENS
    return forecast.cost.expected > _MOST_DOLLARS


def confirm_spending(forecast: Callable[[], Forecast], caps: Caps, *, yes: bool) -> None:
    """Ask before an expensive job with no cap, and raise unless the user agrees.

    With no terminal there is nobody to ask, so the job goes on and no forecast is made.
    """
    from rich.prompt import Confirm

    screen = next((each for each in (sys.stderr, sys.stdout) if each and each.isatty()), None)
    capped = any(cap is not None for cap in astuple(caps))
    if yes or capped or not (screen and sys.stdin and sys.stdin.isatty()):
        return
    if not is_expensive(expected := forecast()):
        return
    price = money(expected.cost.expected) if expected.cost else f"{expected.tokens.expected:,.0f} tokens"
    question = f"This is expected to take {expected.calls.expected:,.0f} calls and {price}. Go on?"
    try:
        agreed = Confirm.ask(question, console=PlainConsole(stderr=screen is sys.stderr), default=False)
    except EOFError:
        agreed = False
    if not agreed:
        raise ManywaysError(
            f"Not started. Set a limit with {option('max_cost')} or {option('max_calls')}, or agree with "
            f"{option('yes')}."
        )
