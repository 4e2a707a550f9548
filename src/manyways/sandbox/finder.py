"""Finds the program in a model's reply."""

import re
import textwrap
from dataclasses import dataclass
from itertools import takewhile

from manyways.core.thoughts import without_thoughts
from manyways.sandbox.python_source import does_something, parse
from manyways.sandbox.result import Language

_TAGS: dict[Language, set[str]] = {
    "python": {"python", "python3", "py", "py3", "ipython", "pycon"},
    "sql": {"sql", "sqlite", "sqlite3", "mysql", "postgresql", "postgres"},
    "javascript": {"javascript", "js", "node", "nodejs"},
    "r": {"r", "rscript"},
    "cpp": {"cpp", "c++", "cxx", "cc", "c"},
    "java": {"java"},
    "smt": {"smt", "smt2", "smtlib", "smtlib2", "smt-lib", "smt-lib2", "z3", "lisp", "scheme"},
}
_NEUTRAL_TAGS = {"", "code", "text", "plaintext", "txt"}

# How a line of each language can begin, where a line of prose or of output would not.
_CODE_LINES: dict[Language, str] = {
    "python": r"(?:import \w|from [\w.]+ import |def \w|class \w|print\(|(?:for|while|if|with) .*:|try:"
    r"|[^\W\d][\w, ]{0,200}(?:: ?\w+ ?)?=(?!=))",
    "sql": r"(?i:select\s(?!(?:the|an|all the)\s)|select$|with\s+(?:recursive\s+)?\S+\s*(?:\(.*\)\s*)?as\b"
    r"|create\s+(?:temp\w*\s+)?(?:table|view)\s|insert\s+into\s|values\s*\()",
    "javascript": r"(?:(?:const|let|var)\s+(?:[\w$]+\s*[=;,]|[\[{])|(?:async )?function\b.*\(|class \w+ *\{"
    r"|console\.log\(|[\w$]+ ?= )",
    "r": r"(?:[\w.]+\s*(?:<-|=)|(?:cat|print|library|sprintf|writeLines)\()",
    "cpp": r"(?:#include|using namespace |(?:int|void|double|long|auto|bool) .*[(=])",
    "java": r"(?:import [\w.* ]+;|package [\w.]+;|(?:public |final )*class \w|(?:public|static) .*\("
    r"|System\.out\.|(?:int|long|double|var|String) \w+ ?=)",
    "smt": r"\((?:set-|declare-|define-|assert\b|check-sat)",
}
_COMPLETE = {"cpp": r"\bmain\s*\(", "java": r"\bmain\s*\(", "smt": r"\(check-sat"}

_FENCE = re.compile(r"(`{3,}|(?<!~)~{3,}+(?=[\w+]*[ \t]*$))", re.M)
_OUTPUT_LEAD = re.compile(
    r"(?:^\W*(?:\w+ )?(?:output|result)s?"
    r"|\b(?:outputs?|prints?|returns?|output (?:is|will be|would be)))\W*$",
    re.I,
)
_MAX_BLOCKS = 40  # bounds the work on a reply that has fallen into a loop


@dataclass(frozen=True, slots=True)
class _CodeBlock:
    tag: str
    code: str
    shows_output: bool


def find_code(reply: str, language: Language) -> str | None:
    """Return the program in a reply, with or without a code fence, ignoring thoughts and example output."""
    text = without_thoughts(textwrap.dedent(reply.replace("\r\n", "\n")))
    text = re.sub(r"^[ \t]*</?code>|</code>[ \t]*$", "\n```\n", text, flags=re.M)
    parts = _FENCE.split(text)[::2]
    blocks = [_read_block(parts[at], lead=parts[at - 1]) for at in range(1, len(parts), 2)]
    blocks = [block for at, block in enumerate(blocks) if block.code and not (at and block.shows_output)]
    tagged = [block.code for block in blocks if block.tag in _TAGS[language]]
    untagged = [block.code for block in blocks if block.tag in _NEUTRAL_TAGS]
    if codes := [code for code in tagged if _is_code(code, language)] or [
        code for code in untagged if _is_code(code, language)
    ]:
        return _join(codes[-_MAX_BLOCKS:], language)
    # Code that stands before the first fence is followed by its output, or by a stray closing fence.
    return _bare(parts[0], language) or (tagged[0] if tagged else None)


def _read_block(body: str, lead: str) -> _CodeBlock:
    first, _, rest = body.partition("\n")
    words = first.strip(" \t{}").lower().split() or [""]
    known = any(words[0] in tags for tags in _TAGS.values())
    if known and not rest.strip():  # the whole block is on one line
        tag, code = words[0], first.strip()[len(words[0]) :]
    elif (known and "=" not in words[1:2]) or (rest and re.fullmatch(r"[\w+#-]*", first.strip())):
        tag, code = words[0], rest
    else:
        tag, code = "", body
    code = textwrap.dedent(code).strip()
    if code.startswith(">>> "):
        code = "\n".join(line[4:] for line in code.splitlines() if line.startswith((">>> ", "... ")))
    last_line = lead.rstrip().rpartition("\n")[2][-80:]
    # "To get the result:" may lead in more code, so a block with a call or a query is never output.
    computes = re.search(r"\w\(|\(check-sat|(?i:\bselect\b)", code)
    return _CodeBlock(tag, code, bool(_OUTPUT_LEAD.search(last_line)) and not computes)


def _is_code(code: str, language: Language) -> bool:
    if language == "python" and does_something(code):
        return True
    return re.search(rf"^[ \t]*{_CODE_LINES[language]}", code, re.M) is not None


def _join(codes: list[str], language: Language) -> str:
    """Combine several code blocks into one program. Earlier blocks may be steps of it, or drafts to skip."""
    if language == "sql":
        setup = [code for code in codes[:-1] if re.search(r"(?im)^(?:create|insert)\b", code)]
        starts_afresh = re.search(r"(?im)^create\s+table\b", codes[-1])
        return codes[-1] if starts_afresh else "\n;\n".join([*setup, codes[-1]])
    if language in _COMPLETE:
        declares = r"\(declare-|\(define-" if language == "smt" else ""
        whole = [c for c in codes if re.search(_COMPLETE[language], c) and re.search(declares, c)]
        return whole[-1] if whole else "\n".join(codes)
    if language == "python":
        codes = [code for code in codes[:-1] if parse(code)] + codes[-1:]
    program = codes[-1]
    for earlier in reversed(codes[:-1]):
        if _defined(earlier) & (set(re.findall(r"\w+", _without_text(program))) - _defined(program)):
            program = f"{earlier}\n{program}"
    return program


def _defined(code: str) -> set[str]:
    """Return the names that a block defines. `x = x + 1` only updates `x`, and does not count."""
    names = set(re.findall(r"^(?:def|class|function)\s+(\w+)", code, re.M))
    for imported in re.findall(r"^(?:from \S+ )?import (.*)", code, re.M):
        names.update(re.findall(r"\w+", imported))
    for targets, value in re.findall(r"^(?:(?:const|let|var) )?([\w, ]+)(?:=(?!=)|<-)(.*)", code, re.M):
        names.update(set(re.findall(r"\w+", targets)) - set(re.findall(r"\w+", value)))
    return names


def _without_text(code: str) -> str:
    """Drop comments, and strings that have no placeholders, so that their words are not taken for names."""
    return re.sub(r"""#.*|"[^"{\n]*"|'[^'{\n]*'""", "", code)


def _bare(text: str, language: Language) -> str | None:
    """Return code that has no fence, without the prose before and after it."""
    text = textwrap.dedent(text).strip()
    if language == "python" and does_something(text):
        return text
    if language == "sql":
        text = re.sub(r"(?im)^(?:sql|query|sql query|answer):\s*", "", text)
    start = re.search(rf"^[ \t]*{_CODE_LINES[language]}", text, re.M)
    if start is None:
        inline = [code for code in re.findall(r"`([^`\n]+)`", text) if _is_code(code, language)]
        return inline[-1] if inline else None
    lines = textwrap.dedent(text[start.start() :]).splitlines()
    if language == "python":
        return _python_before_prose(lines)
    while lines and _is_prose(lines[-1], language):
        lines.pop()
    return "\n".join(lines).strip() or None


def _python_before_prose(lines: list[str]) -> str | None:
    """Drop trailing prose, but never a line of code: part of a program would give a wrong result."""
    starts = [at for at, line in enumerate(lines) if re.match(rf"\s*{_CODE_LINES['python']}", line)]
    last = max(starts, default=0)
    # More code may follow the last line that is surely code: a function's body, a call, a bracket.
    rest = takewhile(lambda line: not _is_prose(line, "python") or not line.strip(), lines[last + 1 :])
    ends = [last + 1 + len(list(rest)), last + 1]
    code = next(filter(does_something, ("\n".join(lines[:end]).strip() for end in ends)), "")
    # One equation amid prose is a step of reasoning, not a program.
    return code if re.search(r"\n|\w\(", code) else None


def _is_prose(line: str, language: Language) -> bool:
    if language == "sql" and re.match(r"(?i)(?:select|from|where|group|order|having|limit|and|or)\b", line):
        return False
    return not line.strip() or re.match(r"[A-Z][a-z']+[,:]? .*[^;{}),]$", line.rstrip()) is not None
