"""Decides which settings make a deployment the model that it is, and so whose stored replies it shares.

Everything counts but credentials and tracing. A name that is in doubt counts, since a reply that is paid
for twice is a smaller harm than one that is credited to another model.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

_CREDENTIAL = re.compile(
    r"\b(auth|authorization|bearer|cookie|secret|password|credentials?|signature|sig|jwt)\b"
    r"|(api|access|subscription|license|functions|gateway|app|client|master|private|proxy|oci) ?keys?\b"
    r"|^(x )?key$|^openai (organization|project)$"
    r"|^(?!.*\b(route|routing|model|bos|eos|pad|stop)\b).*token$"
)
_AUTHORIZATION = re.compile(r"(bearer|basic|token) \S+", re.IGNORECASE)
_TRACING = re.compile(
    r"\b(trace(parent|state)?|tracing|baggage|b3|datadog|newrelic)\b|\b(trace|span|request|correlation) ?id\b"
)
_OTHER_PREFIXES = {"bedrock": ("AWS",), "sagemaker": ("AWS",), "volcengine": ("ARK",), "huggingface": ("HF",)}


def is_credential(name: str) -> bool:
    """Tell whether a setting only says who is calling. `api-key` does, and `x-routing-key` does not."""
    return _CREDENTIAL.search(_words(name)) is not None


def deciding_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that are not credentials."""
    return {name: value for name, value in settings.items() if not is_credential(name)}


def deciding_headers(headers: Mapping[str, Any]) -> dict[str, Any]:
    """Return the headers that a gateway may route by: all but credentials and tracing."""
    return {
        name.lower(): value
        for name, value in deciding_settings(headers).items()
        if not (_TRACING.search(_words(name)) or _AUTHORIZATION.fullmatch(str(value)))
    }


def route(base: str | None, headers: Mapping[str, Any]) -> dict[str, Any]:
    """Return what chooses among the models behind one address: its query, and the headers."""
    query = parse_qsl(urlsplit(base or "").query, keep_blank_values=True)
    # Azure Functions calls its key "code".
    deciding = sorted(pair for pair in query if not (is_credential(pair[0]) or pair[0] == "code"))
    return {"query": deciding, "headers": deciding_headers(headers)}


def deciding_variables(variables: Mapping[str, str], provider: str, *, addressed: bool) -> dict[str, str]:
    """Return the config's variables that say where a provider is called, unless its address does."""
    prefixes = (provider.partition("_")[0].upper(), *_OTHER_PREFIXES.get(provider, ()))
    places = "REGION|LOCATION|VERSION|PROJECT" + ("" if addressed else "|BASE|ENDPOINT|URL|HOST")
    return {
        name: value
        for name, value in deciding_settings(variables).items()
        if name.startswith(prefixes) and re.search(places, name)
    }


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower())
