"""Stops a job when most of a model's replies are unusable, and finds the stored replies that stopped it."""

import math
import time
import zlib
from collections import Counter, deque
from dataclasses import dataclass

from manyways.core.errors import ModelError
from manyways.models.store import ReplyKeys, StoredReply

REST = 30.0
"""The seconds for which a stopped model gets no call. Then it starts afresh, for a process that lives on."""

_QUESTIONS = 60
_REMEMBERED = 4_096  # replies: those questions, each asked in many ways
_MOSTLY = 2 / 3
_CAUSES = {
    "empty": (
        "were empty",
        "Check the model's name and its server's chat template, or choose another model.",
    ),
    "cut_off": (
        "were cut off before their answer",
        "Raise max_tokens, in the model's config or in the settings, or lower its reasoning_effort.",
    ),
    "filtered": (
        "were refused or blocked by a content filter",
        "Look for what in the questions or the task sets it off, or give the model a fallback.",
    ),
    "unreadable": (
        "held no answer that could be read",
        "Read one with `manyways ask`. Check the server, the answer type and the task, or change the model.",
    ),
}


@dataclass(frozen=True, slots=True)
class Reading:
    """Whether one reply gave an answer. The question and the reply's text are digests."""

    question: int
    text: int
    way: str
    defect: str | None
    free: bool
    """Whether the reply cost nothing: it was stored, or came from an embedded model."""


def digest(text: str) -> int:
    """Return a short name for a text, which is the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


class _RecentQuestions:
    """The latest turn, defect and way of each of the questions that were asked last.

    It counts questions, since one bad question may be asked in forty ways. It goes by when they were
    asked, since a resumed job gets its good replies at once from the store, and its bad ones all later.
    """

    def __init__(self, least: int) -> None:
        self._least = least
        self._latest: dict[int, tuple[int, str | None, str]] = {}
        self._ways: set[str] = set()

    def add(self, question: int, turn: int, defect: str | None, way: str = "") -> str | None:
        """Note an outcome, and return the cause and the fix if it is time to stop."""
        self._latest[question] = turn, defect, way
        self._ways.add(way)
        if len(self._latest) > 2 * _QUESTIONS or defect:
            self._latest = dict(sorted(self._latest.items(), key=lambda item: item[1][0])[-_QUESTIONS:])
        if not defect:
            return None
        bad, asked = [(kind, way) for _, kind, way in self._latest.values() if kind], len(self._latest)
        # One way that never works is for the search to drop, and says little about the model.
        widespread = len({way for _, way in bad}) > min(4, len(self._ways) // 2)
        if len(bad) < max(self._least, _MOSTLY * asked) or not widespread:
            return None
        cause, fix = _CAUSES[Counter(kind for kind, _ in bad).most_common(1)[0][0]]
        self._latest = {}
        return f"to {len(bad)} of the last {asked} questions {cause}. {fix}"


class ReplyMonitor:
    """Watches one model: whether its calls got a reply, and whether its replies gave an answer."""

    def __init__(self) -> None:
        self.discarded_at = -math.inf
        """When replies were last discarded. One that was asked for before then is as suspect as they were."""
        self._failing = False
        """Whether no new reply has given an answer since then, so that what stopped the job still lasts."""
        self._replies, self._answers = _RecentQuestions(least=8), _RecentQuestions(least=12)
        self._stopped_until, self._verdict = -math.inf, ""
        self._used: deque[tuple[ReplyKeys, int, bool]] = deque(maxlen=_REMEMBERED)
        self._read: deque[Reading] = deque(maxlen=_REMEMBERED)

    def note_used(self, keys: ReplyKeys, stored: StoredReply) -> None:
        self._used.append((keys, digest(stored.reply.text), not stored.reply.stored))

    def note_reply(self, question: str, turn: int, defect: str | None) -> None:
        if defect is None or defect in _CAUSES:
            self._stop(self._replies.add(hash(question), turn, defect))

    def note_reading(self, reading: Reading, turn: int) -> list[tuple[ReplyKeys, int]]:
        """Return the keys and digests of the replies to discard. What costs nothing never stops a job."""
        self._read.append(reading)
        if reading.defect and reading.free:
            return []
        self._stop(verdict := self._answers.add(reading.question, turn, reading.defect, reading.way))
        if not (reading.defect or reading.free):
            self._failing = False
        # A server goes on through an outage.
        return self._take_suspects() if reading.defect and (verdict or self._failing) else []

    def check(self, model: str) -> None:
        """Raise `ModelError` if the model has just been stopped."""
        if time.monotonic() < self._stopped_until:
            raise ModelError(
                f"Stopped early: the replies of {model} {self._verdict} "
                "Then run the same command again: stored replies are not paid for twice."
            )

    def _stop(self, verdict: str | None) -> None:
        if verdict:
            self._stopped_until, self._verdict = time.monotonic() + REST, verdict

    def _take_suspects(self) -> list[tuple[ReplyKeys, int]]:
        """Return the unreadable replies, and the new ones since the last good one, which went unread."""
        bad = {each.text for each in self._read if each.defect}
        good = {each.text for each in self._read} - bad
        found, since_good = [], True
        for keys, text, new in reversed(self._used):
            since_good &= not (new and text in good)
            if text in bad or (new and since_good):
                found.append((keys, text))
        self._used.clear()
        self._read.clear()
        self.discarded_at, self._failing = time.monotonic(), True
        return found
