"""Monitors a model's replies, and stops the job when most of them are unusable."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from manyways.core.errors import ModelError
from manyways.models.model import Model

REST = 30.0
"""The seconds for which a stopped model gets no call. Then it starts afresh, for a process that lives on."""

_QUESTIONS = 60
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


@dataclass(frozen=True, slots=True)
class _Observation:
    turn: int
    defect: str | None
    way: str


@dataclass(slots=True)
class _RecentQuestions:
    """The latest outcome of each of the questions that were asked last.

    It counts questions, since one bad question may be asked in forty ways. It goes by when they were
    asked, since a resumed job gets its good replies at once from the store, and its bad ones all later.
    """

    least: int
    latest: dict[int, _Observation] = field(default_factory=dict)
    ways: set[str] = field(default_factory=set)

    def add(self, question: int, seen: _Observation) -> str | None:
        """Note an outcome, and return the cause and the fix if it is time to stop."""
        self.latest[question] = seen
        self.ways.add(seen.way)
        if len(self.latest) > 2 * _QUESTIONS or seen.defect:
            by_turn = sorted(self.latest.items(), key=lambda item: item[1].turn)
            self.latest = dict(by_turn[-_QUESTIONS:])
        bad = [each for each in self.latest.values() if each.defect] if seen.defect else []
        # One way that never works is for the search to drop, and says little about the model.
        widespread = len({each.way for each in bad}) > min(4, len(self.ways) // 2)
        if len(bad) < max(self.least, _MOSTLY * len(self.latest)) or not widespread:
            return None
        cause, fix = _CAUSES[Counter(str(each.defect) for each in bad).most_common(1)[0][0]]
        verdict = f"to {len(bad)} of the last {len(self.latest)} questions {cause}. {fix}"
        self.latest = {}
        return verdict


class ReplyMonitor:
    """Keeps two records for each model: whether calls got a reply, and whether replies gave an answer."""

    def __init__(self) -> None:
        self._replies = defaultdict[str, _RecentQuestions](lambda: _RecentQuestions(least=8))
        self._answers = defaultdict[str, _RecentQuestions](lambda: _RecentQuestions(least=12))
        self._stopped: dict[str, tuple[float, str]] = {}

    def note_reply(self, model: Model, question: str, turn: int, defect: str | None) -> None:
        if defect is None or defect in _CAUSES:
            self._stop(model, self._replies[model.name].add(hash(question), _Observation(turn, defect, "")))

    def note_answer(self, model: Model, reading: Reading, turn: int) -> bool:
        """Note a reading, and return whether it is the one that stops the model."""
        verdict = self._answers[model.name].add(
            reading.question, _Observation(turn, reading.defect, reading.way)
        )
        self._stop(model, verdict)
        return verdict is not None

    def check(self, model: Model) -> None:
        """Raise `ModelError` if the model has just been stopped."""
        if (stopped := self._stopped.get(model.name)) and time.monotonic() < stopped[0]:
            raise ModelError(stopped[1])

    def _stop(self, model: Model, verdict: str | None) -> None:
        if verdict:
            message = (
                f"Stopped early: the replies of {model.name} {verdict} "
                "Then run the same command again: stored replies are not paid for twice."
            )
            self._stopped[model.name] = time.monotonic() + REST, message
