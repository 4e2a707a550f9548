"""Finds the stored replies that stopped a job, so that its rerun asks for them again."""

import math
import re
import time
import zlib
from collections import deque

from manyways.core.chat import ChatRequest
from manyways.models.store import ReplyKeys, StoredReply

_REMEMBERED = 4_096  # replies: the questions that a stop goes by, each asked in many ways
_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_MARKUP = re.compile(r"<(style|script)\b.*?(?:</\1|$)|<[^<>]*>", re.IGNORECASE | re.DOTALL)
_DOWN = re.compile(
    r"\b(?:(?:error|http|code|status)\W+5\d\d|unavailable|bad gateway|server error|time[d -]{0,2}out)\b"
    r"|\b(?:for|under|scheduled) maintenance",
    re.IGNORECASE,
)


def digest(text: str) -> int:
    """Return a short name for a text, which is the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


def is_error_page(text: str, request: ChatRequest) -> bool:
    """Tell whether a reply is a web page that nothing asked for, as a gateway passes on in an outage."""
    return bool(_WEB_PAGE.match(text)) and not any("html" in m.content.lower() for m in request.messages)


def reports_outage(text: str, request: ChatRequest) -> bool:
    """Tell whether a reply is such a page, and says in its first words that a server is down."""
    opening = is_error_page(text, request) and " ".join(_MARKUP.sub(" ", text).split()[:30])
    return bool(opening and _DOWN.search(opening))


class Suspects:
    """One model's latest replies, and which of them gave an answer."""

    def __init__(self) -> None:
        self.taken_at = -math.inf
        """When they were last taken. A reply that was asked for before then is as suspect as they were."""
        self.ongoing = False
        """Whether no new reply has given an answer since then, so that what stopped the job still lasts."""
        self._used: deque[tuple[ReplyKeys, int, bool]] = deque(maxlen=_REMEMBERED)
        self._read: deque[tuple[int, bool]] = deque(maxlen=_REMEMBERED)

    def note_used(self, keys: ReplyKeys, stored: StoredReply) -> None:
        self._used.append((keys, digest(stored.reply.text), not stored.reply.stored))

    def note_read(self, text: int, *, readable: bool) -> None:
        self._read.append((text, readable))

    def take(self) -> list[tuple[ReplyKeys, int]]:
        """Return the keys and digests of the unreadable replies, and of the new ones since the last good one.

        The latter are those that the stop kept from being read, and those that hold no answer to read, such
        as a teacher's.
        """
        bad = {text for text, readable in self._read if not readable}
        good = {text for text, _ in self._read} - bad
        found, since_good = [], True
        for keys, text, new in reversed(self._used):
            since_good &= not (new and text in good)
            if text in bad or (new and since_good):
                found.append((keys, text))
        self._used.clear()
        self._read.clear()
        self.taken_at, self.ongoing = time.monotonic(), True
        return found
