"""Building, saving and logging reports. Nothing that goes wrong here may cost the user a paid result."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from manyways.core.errors import ManywaysError
from manyways.evals.report.file import write_page

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Report:
    """An HTML page, if one could be built."""

    page: str | None = None
    path: Path | None = None
    """None if the page was not written to a file."""

    @property
    def artifacts(self) -> dict[str, str]:
        return {"report.html": self.page} if self.page else {}


def make_report(build: Callable[[], str], path: Path | None) -> Report:
    """Build a page and write it to `path`. A failure is only a notice."""
    try:
        page = build()
    except Exception as error:
        logger.warning("The report could not be built (%s: %s).", type(error).__name__, error)
        return Report()
    try:
        if path:
            write_page(page, path)
    except (ManywaysError, OSError) as error:
        logger.warning("The report was not written. %s", error)
        return Report(page)
    return Report(page, path)
