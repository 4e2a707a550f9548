"""Where a report goes, and how one of ours is told from a user's own page."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from manyways.core.errors import InputError, ManywaysError
from manyways.core.files import check_writable, write_atomically

logger = logging.getLogger(__name__)

VERSION = 1
BRIEF = "program"
"""The subject of a page that was built from a program file alone."""

_STAMP = re.compile(rb"<!doctype html>\s+<!-- manyways report (\d{1,9}): ([\w ]+) -->")


def beside(program: Path) -> Path:
    """Return the path of a program's report. Only `.json` is dropped, so `a.v1` and `a.v2` differ."""
    return program.with_name(f"{program.name.removesuffix('.json')}.html")


def subject_of(program_file: bytes) -> str:
    """Return the hash of a program file, which its compile's report carries in its stamp."""
    return "compile " + hashlib.sha256(program_file.replace(b"\r\n", b"\n")).hexdigest()


def is_full_report(path: Path, program_file: bytes) -> bool:
    """Tell whether the compile that wrote the page at `path` also wrote this very program file."""
    return _stamp(path)[1] == subject_of(program_file)


def place_for_brief(program: Path) -> Path:
    """Return a path for the brief page that spares another compile's full report."""
    usual = beside(program)
    is_free = not usual.exists() or _stamp(usual) == (VERSION, BRIEF)
    return usual if is_free else usual.with_suffix(".brief.html")


def check_replaceable(path: Path) -> None:
    """Raise `InputError` unless the path is free, or holds a report that this release could write."""
    check_writable(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    version, _ = _stamp(path)
    if not 0 < version <= VERSION:
        what = "is a report from a newer release" if version else "is not a manyways report"
        raise InputError(f"{path} {what}. It was left as it is: move it, or write to another path.")


def write_page(page: str, path: Path) -> None:
    check_replaceable(path)
    write_atomically(path, page)


def make_report(build: Callable[[], str], path: Path | None) -> tuple[dict[str, str], Path | None]:
    """Build a page and write it. A failure is only a notice, so that it costs the user no paid result.

    Returns the page as an MLflow run's artifacts, and its path if it was written.
    """
    try:
        page = build()
    except Exception as error:
        logger.warning("The report could not be built (%s: %s).", type(error).__name__, error)
        return {}, None
    try:
        if path:
            write_page(page, path)
    except (ManywaysError, OSError) as error:
        logger.warning("The report was not written. %s", error)
        path = None
    return {"report.html": page}, path


def _stamp(path: Path) -> tuple[int, str]:
    """Return the version and the subject of a page of ours. Any other file has version 0."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if found := _STAMP.match(file.read(256)):
                    return int(found[1]), found[2].decode()
    return 0, ""
