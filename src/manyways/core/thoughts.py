"""Separating a model's thoughts from its reply."""

import re

_NAME = r"(?:[a-z]{1,12}:)?(?:think(?:ing)?|thoughts?|scratchpad)"
_TAG = re.compile(
    r"(?=[<\[◁])(?:"  # so that plain text is passed over quickly
    rf"(?P<opens><{_NAME}>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>analysis)"
    rf"|</{_NAME}>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final<\|message\|>)",
    re.I,
)


def without_thoughts(reply: str, *, leading_only: bool = False) -> str:
    """Return what a reply says after its thoughts, or "" if a thought never ends.

    A closing tag is enough, since some chat templates put the opening one in the prompt. With
    `leading_only`, only a thought that opens the reply is dropped, so a reply may speak of such tags.
    """
    start, thinking = 0, False
    for tag in _TAG.finditer(reply):
        if leading_only and tag["opens"] and not thinking and reply[: tag.start()].strip():
            break
        start, thinking = tag.end(), bool(tag["opens"])
        if leading_only and not thinking:
            break
    if thinking:
        return ""
    return reply[start:].lstrip() if start else reply
