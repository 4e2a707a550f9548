"""The errors that users see. Each message names the cause and the fix."""

from typing import Any

from manyways.core.text import visible

OUTAGE = "failed"
"""The `reason` of a call that the server kept failing or never answered, so that a later try may work."""


class ManywaysError(Exception):
    """The base class of every error that manyways raises. Its message names the cause and the fix.

    Example:
        >>> try:
        ...     program("What is 2 plus 3?")
        ... except manyways.ManywaysError as error:
        ...     print(error)
    """

    exit_code = 1

    def __str__(self) -> str:
        """Return the message, with the control characters of any text that it quotes made visible."""
        return visible(super().__str__())


class InputError(ManywaysError, ValueError):
    """An argument, a file or a setting is wrong. It is a `ValueError` too.

    Example:
        >>> manyways.load("program.json", concurrency=0)  # raises InputError
    """

    exit_code = 2


class CapReached(ManywaysError):
    """The next call could exceed the budget of calls, tokens or money, so it was not sent.

    Stored replies are free, so the same call with a higher limit continues where this one stopped.

    Example:
        >>> try:
        ...     manyways.compile("questions.csv", max_cost=5)
        ... except manyways.CapReached as stopped:
        ...     print(stopped.limit)
        max_cost=5
    """

    exit_code = 3
    limit: str = ""
    """The option that was reached, with its value, such as "--max-cost 5" or "max_calls=200"."""
    program: Any = None
    """From a compile: the best program that the budget bought, with its test results."""


class GateFailed(ManywaysError):
    """The work is done, and its result misses a threshold or a target that the user set.

    Example:
        >>> manyways.compile("questions.csv", target_accuracy=0.99)  # raises GateFailed if it falls short
    """

    exit_code = 4


class ModelError(ManywaysError):
    """The model cannot be used, as in an outage or with a bad key. The run stops.

    Example:
        >>> try:
        ...     program = manyways.compile("tickets.csv", model="small")
        ... except manyways.ModelError as error:
        ...     print(error)  # once the model is back, the same call goes on from the stored replies
    """


class CallFailed(ManywaysError):
    """This one request cannot be answered, as when it overflows the context. The run goes on without it.

    `reason` is "too_long", "filtered", "empty", "cut_off", "rejected" or `OUTAGE`.
    """

    def __init__(self, message: str, reason: str = OUTAGE) -> None:
        super().__init__(message)
        self.reason = reason
