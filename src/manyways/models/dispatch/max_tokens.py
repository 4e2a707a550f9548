"""Chooses `max_tokens` where the user has set none, from the replies seen and the limits that servers state.

Every call needs a limit, since the budget could reserve nothing for one without. Too low a limit pays for
thoughts that never reach an answer. Too high a limit overflows short contexts and uses up `tpm`.
"""

import re
import sys
from dataclasses import dataclass

from manyways.core.chat import ChatRequest, Reply
from manyways.models.budget import estimate_prompt_tokens, estimate_tokens
from manyways.models.dispatch.adaptation import says_max_tokens_is_too_large
from manyways.models.model import LARGEST_MAX_TOKENS, PLAIN_MAX_TOKENS, THINKING_MAX_TOKENS, Deployment
from manyways.models.transports.base import RawReply
from manyways.models.transports.failures import AttemptFailed, FailureKind

_STEPS = (PLAIN_MAX_TOKENS, 4_096, 8_192, THINKING_MAX_TOKENS, LARGEST_MAX_TOKENS)
_HEADROOM = 1.5
_COMMON = 0.2  # when fewer replies than this are cut off, they are loops, and more room would only cost more
_SMALLEST = 256
_CONTEXT = re.compile(
    r"(?:maximum context length (?:is|of)|max_model_len[\D]{0,20}|context limit: \d+ \+ \d+ >) ?(\d{1,9})"
)
_PROMPT = re.compile(r"(?:request has |\()(\d{1,9}) (?:input tokens|in the messages)")


def stated_context(complaint: str) -> int | None:
    """Return the size of the context, if a refusal gives it."""
    found = _CONTEXT.search(complaint)
    return int(found[1]) if found else None


@dataclass(slots=True)
class ReplyLengths:
    """What the replies and refusals of one deployment have shown, at one reasoning effort."""

    allowed: int
    context: int | None = None
    longest: int = 0
    finished: int = 0
    cut_off: int = 0


class MaxTokens:
    """The `max_tokens` of one call on one deployment. Unless the user set it, it may change by attempt."""

    def __init__(
        self, deployment: Deployment, request: ChatRequest, seen: dict[object, ReplyLengths]
    ) -> None:
        self._deployment, self._request = deployment, request
        self._fixed = deployment.fixed_max_tokens(request)
        self._first = deployment.default_max_tokens(request.reasoning_effort)
        self._rate_limited = deployment.limits.tpm or deployment.limits.output_tpm
        self._prompt_tokens: int | None = None
        self._at_least, self._at_most = 0, sys.maxsize
        if (key := (self._first, deployment.effort(request.reasoning_effort))) not in seen:
            seen[key] = ReplyLengths(deployment.info.longest_reply or max(self._first, LARGEST_MAX_TOKENS))
        self._seen = seen[key]

    @property
    def current(self) -> int:
        if self._fixed:
            return self._fixed
        seen, least = self._seen, self._first
        if self._rate_limited and seen.finished:  # it counts against the limit, so it pays to lower it
            least = self._deployment.least_max_tokens(self._request.reasoning_effort)
        wanted = next((step for step in _STEPS if step >= _HEADROOM * seen.longest), LARGEST_MAX_TOKENS)
        limit = min(max(wanted, self._at_least, least), seen.allowed, self._at_most)
        return min(limit, max(seen.context - self._room_for_prompt(), _SMALLEST)) if seen.context else limit

    def note_usable(self, reply: Reply) -> None:
        """Learn how long replies run from one that ended by itself."""
        if not (self._fixed or reply.truncated):
            self._seen.finished += 1
            self._seen.longest = max(self._seen.longest, reply.usage.completion_tokens)

    def rises_after(self, sent: int, reply: RawReply, used: int) -> bool:
        """Learn from a reply, and return whether it was cut off and should be asked for with more room."""
        if self._fixed or not reply.truncated:
            return False
        if reply.prompt_tokens and not self._prompt_tokens:  # the context may have more room than was guessed
            self._prompt_tokens, self._at_most = reply.prompt_tokens, sys.maxsize
        seen, shown = self._seen, estimate_tokens(reply.text.strip())
        if shown and used < 0.9 * sent:
            return False  # something other than max_tokens ended it
        seen.cut_off += 1
        thought = shown < used / 4
        if sent < THINKING_MAX_TOKENS and (thought or not shown or seen.cut_off >= _COMMON * seen.finished):
            seen.longest = max(seen.longest, sent if self._rate_limited else _STEPS[2])
            self._at_least = THINKING_MAX_TOKENS
        else:  # only a model that has been seen to finish is trusted with the most expensive limit
            self._at_least = LARGEST_MAX_TOKENS if thought and seen.finished else 0
        return bool(self._at_least) and self.current > sent

    def falls_after(self, sent: int, failure: AttemptFailed) -> bool:
        """Learn from a refusal, and return whether the server may take a lower limit."""
        complaint = failure.detail
        if self._fixed:
            return False
        if failure.kind is FailureKind.TOO_LONG and (context := stated_context(complaint)):
            if stated := _PROMPT.search(complaint):
                self._prompt_tokens = int(stated[1])
            self._seen.context = context
            self._at_most = self.current if self.current < sent else sent // 2
            return _SMALLEST <= self._at_most <= context - 0.6 * self._room_for_prompt()
        if failure.kind is FailureKind.REJECTED and says_max_tokens_is_too_large(complaint):
            numbers = map(int, re.findall(r"(?<![\w.-])\d{4,9}\b", complaint.replace(",", "")))
            lower = max((n for n in numbers if 1_000 <= n < sent), default=max(sent // 2, PLAIN_MAX_TOKENS))
            if "range" in complaint and "exclusive" in complaint:
                lower -= 1
            if lower < sent and "budget" not in complaint:
                self._seen.allowed = min(self._seen.allowed, lower)
                return True
        return False

    def _room_for_prompt(self) -> int:
        return self._prompt_tokens or int(1.1 * estimate_prompt_tokens(self._request)) + 32
