"""The errors that users see. Each message names the cause and the fix."""


class ManywaysError(Exception):
    """The work failed."""

    exit_code = 1


class InputError(ManywaysError, ValueError):
    """An argument, a file or a setting is wrong."""

    exit_code = 2


class CapReached(ManywaysError):
    """The next call could pass a cap on calls, tokens or money, so it was not sent."""

    exit_code = 3


class ModelError(ManywaysError):
    """The model cannot be used, as in an outage or with a bad key. The run stops."""


class CallFailed(ManywaysError):
    """This one request cannot be answered, as when it overflows the context. The run goes on without it.

    `reason` is "too_long", "filtered", "empty", "cut_off" or "failed".
    """

    def __init__(self, message: str, reason: str = "failed") -> None:
        super().__init__(message)
        self.reason = reason
