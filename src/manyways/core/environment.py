"""Temporary environment variables, since MLflow and LiteLLM take some options no other way."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def environment_defaults(**values: str) -> Iterator[None]:
    """Set the variables that the user has not, and remove them afterwards."""
    ours = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            os.environ.pop(name, None)
