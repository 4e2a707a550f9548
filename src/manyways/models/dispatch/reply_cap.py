"""Sets the reply cap where the user has set none, from the replies seen and the limits that servers state.

Every call needs a cap, since nothing could be reserved for one without. Too low a cap pays for thoughts
that never reach an answer. Too high a cap overflows short contexts and uses up limits on tokens per minute.
"""

import re
from dataclasses import dataclass

from manyways.models.model import LARGEST_CAP, PLAIN_CAP, THINKING_CAP

_STEPS = (PLAIN_CAP, 4_096, 8_192, THINKING_CAP, LARGEST_CAP)
_HEADROOM = 1.5
_COMMON = 0.2  # when fewer replies than this run on, they are loops, and more room would only cost more
_SMALLEST = 256
_CONTEXT = re.compile(
    r"(?:maximum context length (?:is|of)|max_model_len[\D]{0,20}|context limit: \d+ \+ \d+ >) ?(\d{1,9})"
)


def stated_context(complaint: str) -> int | None:
    """Return the size of the context, if a refusal gives it."""
    found = _CONTEXT.search(complaint)
    return int(found[1]) if found else None


def stated_prompt(complaint: str) -> int | None:
    """Return the size of the prompt, if a refusal gives it exactly."""
    found = re.search(r"(?:request has |\()(\d{1,9}) (?:input tokens|in the messages)", complaint)
    return int(found[1]) if found else None


@dataclass(slots=True)
class ReplyCap:
    """The default cap of one deployment at one reasoning effort."""

    first: int
    least: int
    most: int
    rationed: bool
    """Whether caps count against a limit on tokens per minute, so that it pays to lower them."""
    context: int | None = None
    longest: int = 0
    finished: int = 0
    cut_off: int = 0

    def for_prompt(self, prompt_tokens: int, at_least: int = 0) -> int:
        """Return the cap for a prompt of that size."""
        wanted = next((step for step in _STEPS if step >= _HEADROOM * self.longest), LARGEST_CAP)
        cap = max(wanted, at_least, self.least if self.rationed and self.finished else self.first)
        room = cap if self.context is None else self.context - prompt_tokens
        return min(cap, self.most, max(room, _SMALLEST))

    def note_finished(self, tokens: int) -> None:
        self.finished += 1
        self.longest = max(self.longest, tokens)

    def after_cut_off(self, sent: int, used: int, shown: int) -> int:
        """Return the cap under which to ask again, or 0. `shown` of the `used` tokens were not thoughts."""
        if shown and used < 0.9 * sent:
            return 0  # it was not the cap that ended it
        self.cut_off += 1
        thought = shown < used / 4
        if sent < THINKING_CAP and (thought or not shown or self.cut_off >= _COMMON * self.finished):
            self.longest = max(self.longest, sent if self.rationed else _STEPS[2])
            return THINKING_CAP
        # Only a model that has been seen to finish is trusted with the dearest cap.
        return LARGEST_CAP if thought and self.finished else 0

    def after_overflow(self, sent: int, prompt_tokens: int, complaint: str) -> int:
        """Learn the context's size from a refusal. Return a lower cap that may fit, or 0."""
        if not (context := stated_context(complaint)):
            return 0
        self.context = context
        fitted = self.for_prompt(prompt_tokens)
        lower = fitted if fitted < sent else sent // 2
        return lower if _SMALLEST <= lower <= context - 0.6 * prompt_tokens else 0

    def after_too_large(self, sent: int, complaint: str) -> int:
        """Learn the longest reply that the server allows from a refusal. Return that cap, or 0."""
        numbers = map(int, re.findall(r"(?<![\w.-])\d{4,9}\b", complaint.replace(",", "")))
        lower = max((each for each in numbers if 1_000 <= each < sent), default=max(sent // 2, PLAIN_CAP))
        if "range" in complaint and "exclusive" in complaint:
            lower -= 1
        if lower >= sent or "budget" in complaint:
            return 0
        self.most = min(self.most, lower)
        return lower
