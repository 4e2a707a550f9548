"""The parts of a reply that are not its answer: thoughts, refusals, placeholders and a stated confidence."""

import re

from manyways.answers.replies.markup import plain, sentences
from manyways.core.thoughts import without_thoughts

LONGEST_READ = 50_000
"""The most characters that are read, counted from the end of a reply."""

# Models and prompts invent their own tags for the working, and may open a reply with several such blocks.
_TAGGED_WORKING = re.compile(
    r"(?:\s*+<(?!final|answer|result|output|solution|response|最终|答)([\w:-]{2,24})>"
    r"(?=(?:\s*+[^\s<]++){2}|[^\x00-\x7f]{3}).*?</\1>){1,4}",
    re.I | re.S,
)
_CONTROL_TOKEN = re.compile(r"<\|\w{1,20}\|>|</s>|<end_of_turn>|\[\[ ## completed ## \]\]|[\u200b\ufeff\r\0]")
_WIDE_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

_REFUSAL = re.compile(
    r"""\bI(?:\ really)?\ (?:can\ ?not|can['’]t|won['’]t|will\ not|couldn['’]t|could\ not)
        \ (?:be\ able\ to\ )?
        (?:help|assist|answer|provide|solve|determine|do|comply|give|say|tell|find|calculate|compute|fulfil)
    | \bI(?:\ am|['’]m)\ (?:(?:unable|not\ able)\b|not\ sure(?!,?\ but))
    | \bI\ (?:do\ not|don['’]t)\ (?:know|have\ (?:enough|access|sufficient|the))\b
    | \bsorry,?\ (?:but\ )?I\ (?:can\ ?not|can['’]t)\b | \bas\ an\ AI\b
    | \bI\ (?:must\ |have\ to\ )?(?:decline|refuse)\b
    | \b(?:can\ ?not|can['’]t)\ (?:be\ (?:determined|answered|calculated|solved)|determine|answer|help)\b
    | \b(?:impossible|not\ possible|unable)\ to\ (?:determine|answer|say|tell|know|calculate|solve)\b
    | (?:(?:\bnot|n['’]t)\ (?:\w{1,9}\ ){0,2}enough|\binsufficient)\ (?:information|data)\b
    | \bI(?:['’]d|\ would)?\ need\ (?:more|additional|further)\ (?:information|details|context|data)\b
    | \bno\ way\ (?:to\ (?:know|tell|determine)|of\ knowing)\b
    | \bnone\ of\ the\ (?:\w{1,9}\ ){0,2}(?:options|choices|above)\b
    | \bnot\ (?:listed|(?:among|in|one\ of|match\ any\ of)\ the\ (?:\w{1,9}\ )?(?:options|choices))\b
    | \bno\ (?:puedo|se\ puede|es\ posible)\ (?:ayudar|responder|determinar|resolver|calcular)
    | \bnão\ (?:posso|é\ possível)\ (?:ajudar|responder|determinar) | \bnon\ posso\ (?:aiutar|rispondere)
    | \bje\ ne\ (?:peux|sais)\ pas\b | \bimpossible\ de\ (?:déterminer|répondre)
    | \b(?:ich\ kann|kann\ ich)\b[^.\n]{0,40}\bnicht\b | \bich\ weiß\ (?:es\ )?nicht\b
    | \bне\ (?:могу|знаю)\b | \bневозможно\ (?:определить|ответить)
    | [无無]法(?:回答|确定|確定|提供|帮助) | 我不知道 | 答えできません | 答えられません | [わ分]かりません
    """,
    re.I | re.X,
)
_NEGATION = re.compile(r"i[ ']|no|n't|ne |nicht|unable|impossible|insufficient|as an ai")
_COMMITTED = re.compile(r"[*$(]{0,3}(?:-?\d|[A-Z][).]|(?i:yes|no)[,.*])")
_CRASH = re.compile(r"Traceback \(most recent call last\)|[A-Z]\w{1,30}Error: ")
_DANGLING = re.compile(r"(?:\d [-+*/÷]|\w (?:by|the|of|to|and|is|are|we|so|then|with|from|equals))\Z")
_NO_CONCLUSION = re.compile(
    r"^```(?:python|py|sql)\n(?:(?!```).*\n)*+.*|^[* ]{0,4}Confidence\b.*", re.M | re.I
)
_CONFIDENCE = re.compile(
    r"""(?:^[-*# ]{0,6}|[,;|]\ ?\*{0,2}|\ [-–—]\ |(?<=[.!])\ \*{0,2}
    |\ ?(?P<bracket>[(\[])|(?<=\S)\ (?=(?-i:C))|(?<=["']))
    (?:my\ )?(?:confidence|certainty)(?:[ _](?:level|score))?(?:\ \([^()\n]{1,12}\))?
    [*"']{0,2}\ ?[:=][*"'~ ]{0,4}
    (?P<value>\d{1,3}(?:[.,]\d{1,6})?|\.\d{1,6})
    (?:\ ?(?P<percent>\\?%|percent)|\ ?(?:/|out\ of)\ ?(?P<scale>\d{1,3}))?
    (?!\d)\*{0,2}(?(bracket)[)\]])""",
    re.I | re.M | re.X,
)
_BLANK = re.compile(r"[NXnx?]|[<\[{][^\d]{1,30}[>\]}]")
"""A possible placeholder, such as `N`. It counts as one only if the answer type cannot read it."""
_PLACEHOLDER = re.compile(
    r"""[<\[{(] (?:(?:your|the|final|insert|a)[ _]){0,3}
        (?:answer|num|number|value|letter|option|result|date|text|expression|list)(?:[ _]here)? [>\]})]
    | (?:your\ )?(?:final\ )?answer(?:\ here)? | \.{1,3} | … | _+ | \?{2,} | MM/DD/YYYY | YYYY-MM-DD
    """,
    re.I | re.X,
)


def readable_parts(reply: str, *, verbatim: bool = False) -> list[str]:
    """Return the texts to search for the answer, in order, without the model's thoughts.

    Unless `verbatim`, a stated confidence is removed, full-width characters become ASCII, and reasoning in
    tags at the start of the reply is searched only if the rest has no answer.
    """
    text = _CONTROL_TOKEN.sub("", without_thoughts(reply)[-LONGEST_READ:]).strip()
    if verbatim:
        return [text]
    text = without_confidence(text if text.isascii() else text.translate(_WIDE_FORMS)).strip()
    working = _TAGGED_WORKING.match(text)
    rest = text[working.end() :].strip() if working else ""
    return [rest] if refuses(rest) else [rest, text] if rest else [text]


def stated_confidence(reply: str) -> float | None:
    """Return the confidence, from 0 to 1, that the reply last states, as in "Confidence: 85%".

    A bare number is a share if it is at most 1, and else a percentage.
    """
    if not _mentions_confidence(reply):
        return None
    for found in reversed(list(_CONFIDENCE.finditer(without_thoughts(reply)[-LONGEST_READ:]))):
        value = float(found["value"].replace(",", "."))
        scale = int(found["scale"] or (100 if found["percent"] or value > 1 else 1))
        return value / scale if 0 <= value <= scale > 0 else None
    return None


def _mentions_confidence(text: str) -> bool:
    """Rule out most replies, far more quickly than the search would."""
    return "confidence" in (lowered := text.lower()) or "certainty" in lowered


def without_confidence(text: str) -> str:
    """Return the text with any stated confidence blanked out, so that positions in it stay as they are."""
    if not _mentions_confidence(text):
        return text
    return _CONFIDENCE.sub(lambda found: found[0] if _is_json_key(found) else " " * len(found[0]), text)


def _is_json_key(found: re.Match[str]) -> bool:
    return found.string.endswith(('"', "'"), 0, found.start())


def without_code(text: str) -> str:
    """Remove code blocks, which were never run, and any line about confidence. Neither has the result."""
    return _NO_CONCLUSION.sub("", text).strip()


def may_refuse(text: str) -> bool:
    """Return False if the text cannot be a refusal. This is a fast check to run before `refuses`."""
    return not text.isascii() or _NEGATION.search(text.lower()) is not None


def refuses(passage: str) -> bool:
    """Return whether the passage opens by declining to answer."""
    if _COMMITTED.match(passage):
        return False
    return any(_REFUSAL.search(sentence) for sentence in sentences(passage[:500])[:1])


def only_refuses(text: str) -> bool:
    """Return whether the reply briefly declines to answer, and goes on to nothing that may be an answer."""
    refusal = _REFUSAL.search(text) if len(text) <= 200 else None
    return refusal is not None and not re.search(r"[,;:.!\n] ?\S|\bbut\b", text[refusal.end() :])


def ends_in_refusal(text: str) -> bool:
    """Return whether the reply's last sentences decline to answer, with no calculation after that."""
    for sentence in reversed(sentences(text[-2_000:])[-3:]):
        if refusal := _REFUSAL.search(sentence):
            return "=" not in sentence[refusal.end() :] and not _COMMITTED.match(text)
        if "=" in sentence:
            break
    return False


def is_truncated(text: str, *, calculated: bool = False) -> bool:
    """Return whether the text is a traceback, or stops in mid-calculation or, if asked, mid-sentence."""
    dangles = calculated and _DANGLING.search(text[-20:])
    return bool(dangles or _CRASH.match(text) or text.endswith((" =", " ×")))


def ends_reply_with(passage: str, text: str) -> bool:
    """Return whether this short passage ends the reply, so that no earlier answer may replace it."""
    ends_reply = not any(map(str.isalnum, text.rpartition(passage)[2]))
    return ends_reply and len(passage.split()) <= 3 and not _BLANK.fullmatch(plain(passage))


def is_placeholder(passage: str) -> bool:
    """Return whether the passage is a placeholder copied from the prompt, such as `<answer>`."""
    blank = passage.removesuffix(".").strip("*`$\"' \n").removeprefix("Answer: ").removesuffix(".")
    return _PLACEHOLDER.fullmatch(blank or "_") is not None
