"""Switches off what our dependencies would otherwise send to, or fetch from, hosts of their own."""

import os

_SWITCHES = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # else DSPy and LiteLLM download a price table
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}

NO_DOTENV = {"LITELLM_MODE": "PRODUCTION"}
"""Without this, importing LiteLLM loads any .env file that it finds."""


def stay_private(*, own_process: bool) -> None:
    """Set each switch that the user has not set. The libraries read them when they are imported.

    In a user's process, their own import of LiteLLM may load their .env file.
    """
    for name, value in (_SWITCHES | NO_DOTENV if own_process else _SWITCHES).items():
        os.environ.setdefault(name, value)
