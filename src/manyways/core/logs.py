"""Keeps control characters out of our log records, whichever handler prints them."""

import logging

from manyways.core.text import visible


class _Escaper(logging.Handler):
    """Rewrites each record before later handlers see it. A logger's filter would miss its children's."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if (shown := visible(message)) != message:
            record.msg, record.args = shown, None
        # Python prints a warning that no handler takes, and it counts this one as a handler.
        fallback = logging.lastResort
        if fallback and record.levelno >= fallback.level and self._is_only_handler(record):
            fallback.handle(record)

    def _is_only_handler(self, record: logging.LogRecord) -> bool:
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger:
            if any(handler is not self for handler in logger.handlers):
                return False
            logger = logger.parent if logger.propagate else None
        return True


_ESCAPER = _Escaper()


def escape_log_records() -> None:
    """Put the escaper before any handler that the caller has given our logger."""
    logger = logging.getLogger("manyways")
    logger.handlers = [_ESCAPER, *(handler for handler in logger.handlers if handler is not _ESCAPER)]
