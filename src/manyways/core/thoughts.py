"""Separating a model's thoughts from its reply."""

import re

_NAME = r"(?:[a-z]{1,12}:)?(?:think(?:ing)?|thoughts?|scratchpad)"
_OPENS = re.compile(
    rf"<{_NAME}>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>analysis", re.I
)
_CLOSES = re.compile(
    rf"</{_NAME}>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final<\|message\|>",
    re.I,
)
# A prompt may ask for these tags around a reply's last part, or all of it. They mark thoughts only when
# they open the reply and something follows them.
_OPENING_REASONS = re.compile(r"\s*<(reason(?:ing)?|analysis|reflection)>.*?</\1>(?=\s*\S)", re.I | re.S)


def without_thoughts(reply: str) -> str:
    """Return what a reply says after its last thought, and before any thought that never ends.

    A closing tag is enough, since some chat templates put the opening one in the prompt.
    """
    text = _OPENS.split(_CLOSES.split(reply)[-1], maxsplit=1)[0]
    reasons = _OPENING_REASONS.match(text)
    return text[reasons.end() if reasons else 0 :].strip()
