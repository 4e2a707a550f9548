"""Every use of DSPy beyond its documented API. Check this file when DSPy's version range is widened."""

from collections.abc import Mapping
from typing import Any

from dspy.clients import requests

CLIENT_KEYS: frozenset[str] = frozenset(requests.CLIENT_KEYS)
"""The arguments of a `dspy.LM` that say how to connect, rather than what to generate."""


def build_request(lm: Any, prompt: Any, options: Mapping[str, Any]) -> Any:
    """Turn a `dspy.adapters.Prompt` into the LM's request, with its provider's spelling of each option."""
    return requests.build_request(lm, prompt, dict(options))
