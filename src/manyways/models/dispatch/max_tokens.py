"""Chooses `max_tokens` where the user has set none, from the replies seen and the limits that servers state.

Every call needs a limit, since the budget could reserve nothing for one without. Too low a limit pays for
thoughts that never reach an answer. Too high a limit overflows short contexts and uses up `tpm`.
"""

import math
import re
from dataclasses import dataclass

from manyways.core.chat import ChatRequest, Reply
from manyways.models.budget import estimate_prompt_tokens, estimate_tokens
from manyways.models.dispatch.adaptation import says_max_tokens_is_too_large
from manyways.models.model import LARGEST_MAX_TOKENS, PLAIN_MAX_TOKENS, THINKING_MAX_TOKENS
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
    """How much room the replies of one deployment need at one reasoning effort, and how much it allows."""

    first: int
    least: int
    most: int
    rate_limited: bool
    """Whether `max_tokens` counts against a limit on tokens per minute, so that it pays to lower it."""
    context: int | None = None
    longest: int = 0
    finished: int = 0
    cut_off: int = 0

    def max_tokens(self, prompt_tokens: int, at_least: int = 0) -> int:
        """Return the limit for a prompt of that size."""
        wanted = next((step for step in _STEPS if step >= _HEADROOM * self.longest), LARGEST_MAX_TOKENS)
        limit = max(wanted, at_least, self.least if self.rate_limited and self.finished else self.first)
        room = limit if self.context is None else self.context - prompt_tokens
        return min(limit, self.most, max(room, _SMALLEST))

    def after_cut_off(self, sent: int, used: int, shown: int) -> int:
        """Return the limit under which to ask again, or 0. `shown` of the `used` tokens were not thoughts."""
        if shown and used < 0.9 * sent:
            return 0  # something other than max_tokens ended it
        self.cut_off += 1
        thought = shown < used / 4
        if sent < THINKING_MAX_TOKENS and (thought or not shown or self.cut_off >= _COMMON * self.finished):
            self.longest = max(self.longest, sent if self.rate_limited else _STEPS[2])
            return THINKING_MAX_TOKENS
        # Only a model that has been seen to finish is trusted with the most expensive limit.
        return LARGEST_MAX_TOKENS if thought and self.finished else 0

    def after_overflow(self, sent: int, prompt_tokens: int, complaint: str) -> int:
        """Learn the context's size from a refusal. Return a lower limit that may fit, or 0."""
        if not (context := stated_context(complaint)):
            return 0
        self.context = context
        fitted = self.max_tokens(prompt_tokens)
        lower = fitted if fitted < sent else sent // 2
        return lower if _SMALLEST <= lower <= context - 0.6 * prompt_tokens else 0

    def after_too_large(self, sent: int, complaint: str) -> int:
        """Learn the longest reply that the server allows from a refusal. Return that limit, or 0."""
        numbers = map(int, re.findall(r"(?<![\w.-])\d{4,9}\b", complaint.replace(",", "")))
        stated = (each for each in numbers if 1_000 <= each < sent)
        lower = max(stated, default=max(sent // 2, PLAIN_MAX_TOKENS))
        if "range" in complaint and "exclusive" in complaint:
            lower -= 1
        if lower >= sent or "budget" in complaint:
            return 0
        self.most = min(self.most, lower)
        return lower


@dataclass(slots=True)
class MaxTokens:
    """The `max_tokens` of one call on one deployment, which may change from one attempt to the next."""

    request: ChatRequest
    fixed: int | None
    """What the request or the config sets. It never changes."""
    lengths: ReplyLengths
    prompt_tokens: int | None = None
    """The size of the prompt, once the server has told it."""
    at_least: int = 0
    at_most: float = math.inf

    @property
    def current(self) -> int:
        if self.fixed:
            return self.fixed
        prompt = self._room_for_prompt() if self.lengths.context else 0
        return int(min(self.lengths.max_tokens(prompt, self.at_least), self.at_most))

    def note_usable(self, reply: Reply) -> None:
        """Learn how long replies run from one that ended by itself."""
        if not (self.fixed or reply.truncated):
            self.lengths.finished += 1
            self.lengths.longest = max(self.lengths.longest, reply.usage.completion_tokens)

    def rises_after(self, sent: int, reply: RawReply, used: int) -> bool:
        """Learn from a reply, and return whether it was cut off and should be asked for with more room."""
        if self.fixed or not reply.truncated:
            return False
        if reply.prompt_tokens and not self.prompt_tokens:  # the context may have more room than was guessed
            self.prompt_tokens, self.at_most = reply.prompt_tokens, math.inf
        self.at_least = self.lengths.after_cut_off(sent, used, estimate_tokens(reply.text.strip()))
        return bool(self.at_least) and self.current > sent

    def falls_after(self, sent: int, failure: AttemptFailed) -> bool:
        """Learn from a refusal, and return whether the server may take a lower limit."""
        if self.fixed:
            return False
        lower, complaint = 0, failure.detail
        if failure.kind is FailureKind.TOO_LONG:
            if stated := _PROMPT.search(complaint):
                self.prompt_tokens = int(stated[1])
            lower = self.lengths.after_overflow(sent, self._room_for_prompt(), complaint)
        elif failure.kind is FailureKind.REJECTED and says_max_tokens_is_too_large(complaint):
            lower = self.lengths.after_too_large(sent, complaint)
        self.at_most = lower or self.at_most
        return bool(lower)

    def _room_for_prompt(self) -> int:
        return self.prompt_tokens or int(1.1 * estimate_prompt_tokens(self.request)) + 32
