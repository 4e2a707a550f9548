"""Errors in the words of the Python API. They are written once, with the command line's flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from manyways.core.errors import ManywaysError

_FLAG = re.compile(
    r"(?<![\w'\"-])--(?:set (\w+)=([\w./-]*\w)|([a-z]+(?:-[a-z]+)*)(?: ([A-Z]+\b|[a-z]+-[a-z]+\b))?)"
)
_RENAMED = {"from": "start_from=", "set": "settings=", "no-store": "store=False", "no-track": "track=False"}


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Reword an error that leaves the block, or the decorated function: `--max-cost` becomes `max_cost=`."""
    try:
        yield
    except ManywaysError as error:
        error.args = (_FLAG.sub(_keyword, str(error)),)
        raise


def _keyword(found: re.Match[str]) -> str:
    setting, setting_value, flag, value = found.groups()
    if setting:
        return f"settings={{{setting!r}: {setting_value!r}}}"
    keyword = _RENAMED.get(flag, f"{flag.replace('-', '_')}=")
    if not value:
        return keyword
    return keyword + (value if value.isupper() else repr(value))
