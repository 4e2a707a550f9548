"""Keeps keys and secret headers out of messages. Servers do echo them in their errors."""

import base64
import ipaddress
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

_SECRET_NAME = re.compile(r"keys?$|key_id|secret|password|credential|token$|auth|headers$", re.IGNORECASE)
_SHORTEST = 5  # placeholders such as "x" or "none" would blot out ordinary words


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def secrets_in(settings: Mapping[str, object], *, everything: bool = False) -> Iterator[str]:
    """Yield the values of secret settings at any depth, and the credentials inside addresses."""
    for name, value in settings.items():
        secret = everything or is_secret(str(name))
        if isinstance(value, Mapping):
            yield from secrets_in(value, everything=secret)
        elif secret and value is not None:
            yield str(value)
            yield str(value).rpartition(" ")[2]  # the token of "Bearer token"
        elif name in ("api_base", "base_url"):
            address = urlsplit(str(value))
            login = address.password or address.username or ""
            yield from (login, unquote(login), address.query, *dict(parse_qsl(address.query)).values())
            if address.username:  # as the Authorization header carries it
                yield _base64(unquote(f"{address.username}:{address.password or ''}"))


def redact(text: str, secrets: Iterable[str]) -> str:
    """Blot out `secrets`, and those of the environment, where providers' clients find their own."""
    ambient = (value for name, value in os.environ.items() if is_secret(name) and len(value) >= 8)
    forms = {form for secret in (*secrets, *ambient) if len(secret) >= _SHORTEST for form in _forms(secret)}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "[secret]")
    return re.sub(r"://[^/\s]+@", "://[secret]@", text)  # such as a proxy's login


def _forms(secret: str) -> tuple[str, ...]:
    """Return a secret as it is, and as a server may encode it in an address, in JSON or in a header."""
    raw, escaped = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    return secret, quote(raw), quote_plus(raw), escaped, escaped.replace("/", r"\/"), _base64(secret)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()


def is_loopback(host: str) -> bool:
    """Tell whether `host` is this machine. No name is looked up, since what it points at can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def public_address(url: str) -> str:
    """Return the address without its login and query, either of which may be a key."""
    address = urlsplit(url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"
