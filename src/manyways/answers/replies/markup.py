"""Markdown, LaTeX and punctuation around an answer."""

import re

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)"
    r"(?<!\b(?:Mrs|Gen|Gov|Sen|Rev|Col|Sgt)\.)(?<!\b(?:Prof|Capt)\.)(?<!^\d\.) +(?![a-z\d ])|[\n。।]"
    # A capital with a full stop is an initial, unless a word that opens sentences follows it.
    r"|(?<=[a-z] [A-Z]\.) (?=(?:It|Its|The|This|That|So|But|Thus|Therefore|Hence|However|Option|We|I)\b)",
    re.M,
)
BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)]) +")
_BRACE = re.compile(r"\\.|[{}]")
_TEXT_COMMAND = re.compile(
    r"(?<!\\)\\++(?:text(?:bf|it|rm|tt|normal)?|math(?:bf|rm|it|tt)|mbox|boxed|operatorname) ?\{([^{}]*)\}"
)
_DECORATION = re.compile(r"\*\*|`+|(?<!\\)\\++[()\[\]]|</?(?:b|i|em|strong|code|p)>")
_BOLD = re.compile(r"(?<![A-Za-z\d)])\*\*([^*\s][^*\n]{0,500})\*\*")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(https?://[^\s()]{1,500}\)")
_FENCE = re.compile(r"^ {0,8}```.*$", re.M)
_QUOTES = "\"'“”‘’«»„「」"


def sentences(text: str) -> list[str]:
    return [part for piece in _SENTENCE_END.split(text) if (part := piece.strip())]


def lines(text: str) -> list[str]:
    """Return the lines that are not blank, without code fences."""
    return [line for piece in _FENCE.sub("", text).split("\n") if (line := piece.strip())]


def bold(text: str) -> list[str]:
    """Return the passages in bold, apart from headings such as "**Step 1:**"."""
    return [
        found[1]
        for found in _BOLD.finditer(text)
        if not found[1].endswith(":") and not text.startswith(":", found.end())
    ]


def group_end(text: str, start: int, reach: int) -> int | None:
    """Return the position of the brace that closes the one at `start`, if it is within reach."""
    depth = 0
    for brace in _BRACE.finditer(text, start, start + reach):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.start()
    return None


def without_text_commands(text: str) -> str:
    r"""Replace `\text{...}` and its kin with their content."""
    return _TEXT_COMMAND.sub(r"\1", _TEXT_COMMAND.sub(r"\1", text))


def plain(text: str) -> str:
    """Return the text without emphasis, enclosing quotes or a closing full stop."""
    text = _DECORATION.sub("", _LINK.sub(r"\1", without_text_commands(text))).strip().rstrip(".。 ")
    for mark in "$*":
        if len(text) > 2 and text[0] == text[-1] == mark:
            text = text.strip(mark)
    if underlined := re.fullmatch(r"_([^_]+)_", text):
        text = underlined[1]
    inner = text.strip(_QUOTES + ". ") if text[:1] in _QUOTES or text[-1:] in _QUOTES else text
    return text if re.search("[\"“”«»「」]|', ", inner) else inner
