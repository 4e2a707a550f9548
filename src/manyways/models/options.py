"""Which provider options a single request may carry."""

from collections.abc import Mapping
from typing import Any

from manyways.core.errors import InputError
from manyways.models.config.identity import is_credential

# They choose the host, the model or its price, which are part of what a model is.
_OF_THE_MODEL = frozenset(
    {
        *("model", "api_base", "base_url", "api_version", "custom_llm_provider", "organization", "project"),
        *("headers", "extra_headers", "extra_query", "azure_ad_token_provider", "service_tier"),
        *("timeout", "num_retries", "max_retries", "fallbacks"),
    }
)
# They would make a reply other than one text, or larger than what the budget has reserved for it.
_NOT_CARRIED = frozenset(
    {
        *("messages", "max_tokens", "max_completion_tokens", "n", "best_of", "stream", "stream_options"),
        *("tools", "tool_choice", "functions", "function_call", "audio", "modalities"),
    }
)


def check_options(options: Mapping[str, Any]) -> None:
    """Raise `InputError` for an option that the engine cannot send. The error never quotes its value."""
    for name in (*options, *(options.get("extra_body") or ())):
        if name in _OF_THE_MODEL or is_credential(name):
            raise InputError(
                f"A predictor's config sets {name}, which cannot change from call to call. "
                "Set it on the dspy.LM, or in the model's litellm_params."
            )
        if name in _NOT_CARRIED:
            raise InputError(
                f"A predictor's config sets {name}, which manyways cannot pass on: each of its calls "
                "gets one text reply, within the predictor's own max_tokens. Remove that option."
            )
