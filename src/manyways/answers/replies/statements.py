"""Finds where a reply marks its answer: `Answer:`, a box, a tag or a JSON field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from manyways.answers.replies.json_values import is_json_object, value_at
from manyways.answers.replies.markup import BULLET, group_end, lines, sentences

_MOST_STATEMENTS = 10
_LONGEST_PASSAGE = 3_000
_LONGEST_BARE_ANSWER = 6
"""Words. Anything longer is a sentence."""

_ANSWER_WORDS = (
    "answers?|antwort|antwoord|r[ée]ponse|respuesta|resposta|risposta|răspuns|odpowiedź|odpověď|svar(?:et)?"
    "|vastaus|válasz|cevap|yanıt|jawaban(?:nya)?|jibu|đáp án|câu trả lời|ответ|відповідь|απάντηση"
    "|الإجابة|الجواب|پاسخ|התשובה|תשובה"
)
_UNSPACED_ANSWER_WORDS = "答案|答え|回答|正解|答|정답|답|คำตอบ|उत्तर|উত্তর|సమాధానం"
_FINAL = "(?: (?:finale?|correct[ea]?|corret?ta|cuối cùng|akhir|النهائية|choice|option|letter))?"
_TO_BE = (
    "is|are|would be|will be|should be|must be|ist|lautet|est|es|é|è|är|er|adalah|ni|là|είναι|هي|هو|היא|[—–-]"
)
# "The answer is consistent with the table" remarks on an answer and gives none.
_REMARK = (
    "(?:[a-z]{3,12}ly )?not(?! (?:listed|among|in the|one of|.{1,30} but ))"
    "|correct|incorrect|right|wrong|consistent"
    "|reasonable|verified|confirmed|indeed correct|based|given|required|expected|in the|supported|rounded"
    "|derived|obtained|found|calculated|equivalent"
)
_FIELD = re.compile(
    rf"""["'](?![\w :]{{0,20}}(?:verif|check))(?:[\w :]{{0,30}}[ _]|final)?(?:{_ANSWER_WORDS}|答案)["'] ?:""",
    re.I,
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?(?=\{)")
_MARKER = re.compile(
    "|".join(
        [
            f"(?P<box>{_BOX.pattern})",
            r"(?P<tag><(?:(?:final_)?answer|result)>)",
            f"(?P<field>{_FIELD.pattern})",
            r"\[\[ ## answer ## \]\]",
            r"####(?= ?\S{1,30}(?: [a-z]{1,20})? {0,3}$)(?! ?[a-z*]{3}| ?\d\. )",
            r"^ans ?=(?= ?\S{1,30}$)",
            rf"^[#* ]{{0,9}}(?:the )?(?:final )?(?:{_ANSWER_WORDS})[* ]{{0,4}}$",
            rf"(?P<label>(?<![^\W_])(?:{_ANSWER_WORDS}){_FINAL}"
            rf"(?: \([^()\n]{{1,30}}\))?[*_ }}]{{0,4}}[:=])",
            rf"\b(?:{_ANSWER_WORDS}){_FINAL}(?: to (?:the|this|your) \w{{1,10}})?\*{{0,2}} (?:{_TO_BE})"
            rf"(?![^\s:*])(?! (?:{_REMARK})\b)",
            r"(?:故|应该?|所以|因此|本题|答案|(?<![^\s,。]))选择?(?= ?\(?[A-J](?![A-Za-z]))",
            r"\b(?:(?:correct|best|right) (?:option|choice)|final result)(?: is\b|\*{0,2}:)",
            rf"(?:{_UNSPACED_ANSWER_WORDS})(?:\*{{0,2}} ?[:ঃ]|是|为|為|は|은|คือ| है| হল)",
        ]
    ),
    re.I | re.M,
)
_BLANK_LABEL = re.compile(
    rf"(?:\n|(?<=[.!)]) )[#* ]{{0,9}}(?:final )?"
    rf"(?:{_ANSWER_WORDS}|{_UNSPACED_ANSWER_WORDS})[* ]{{0,4}}:\**\Z",
    re.I,
)
_LEAD_IN = re.compile(
    r"(?:[\s:]|\*\*(?=[\s:])"
    r"|(?:therefore|thus|then|donc|also|simply|indeed|actually|not .{1,30} but),? (?=\S)){0,99}",
    re.I,
)
_BARE_OPENING = re.compile(
    r"(?!(?i:step|solution|reasoning|analysis|plan|problem|sure|ok))[$-]?\w[\w,./%-]{0,30}(?<![.,])(?=\n\n)"
)
_CHECKING = re.compile(r"(?:check|verify)(?:ing)? (?:the|our|my|this) $", re.I)
_LIST_NUMBER = re.compile(r"\n {0,9}\d{1,3}\.\Z")
_NEXT_QUESTION = re.compile(
    r"\n(?:#{1,4} |\*\*)?(?:(?:Q|Question|Problem|Human|User|Frage|Aufgabe|Pregunta|Problema|Pergunta|Domanda"
    r"|Vraag|Problème|Pytanie|Fråga|Soru|Pertanyaan|Swali|Câu hỏi|Вопрос|Задача|Питання|Ερώτηση|سؤال"
    r"|السؤال|שאלה|प्रश्न|প্রশ্ন|ప్రశ్న|คำถาม|โจทย์|질문|문제|Exercise)"
    r"(?P<number> ?\d\d?)?(?: ?:(?:\*\*)?\s|(?:\*\*)?\n)|(?:问题|問題|题目|質問|问|問):)"
)
_ANNOUNCEMENT = re.compile(
    r"(?:(?:OK|Okay|Sure|First),? )?(?:[Ll]et(?:['’]s| us| me)|(?:I|[Ww]e)(?:['’]ll| will| need to| can)) "
    r"(?:\w{1,9} )?(?:think|go|work|break|solve|take|start|begin|see|look|reason|analy[sz]e|calculate|compute"
    r"|figure|find|do|walk|consider|proceed|approach)\b(?!.* (?:with|that|is) )"
)
_EXPLANATION = re.compile(r"\b(?:Explanation|Reason(?:ing)?|Check|Verification|Steps|Note|Solution)\*{0,2}:")
_FILLER = r"[\s$,]|\\[()\[\]]|\\q?quad|\\text\{|\}"
_AND = r"\b(?:and|or|und|oder|et|ou|y|o)\b(?! ?=)|[和或]"
_NUMBERED_NAME = r"\b[a-z](?:_\{?\w\}?|[₀-₉\d]) ?="
# Boxes list the parts of one answer if only "and" or a name parts them, or a few words and then "and".
_BETWEEN_BOXES = re.compile(
    rf"(?:(?:{_FILLER}){{0,9}}+(?:(?!is|was|not|but)[a-z()]{{1,12}} ){{1,3}}(?=and\b))?"
    rf"(?:{_FILLER}|;|{_AND}|{_NUMBERED_NAME}|\b[a-z] ?=){{0,30}}+"
)
_LISTS_ON = re.compile(f"{_AND}|{_NUMBERED_NAME}")


@dataclass(frozen=True, slots=True)
class Statement:
    """One answer marker in a reply: its position, and the passage that it marks."""

    start: int
    passage: str | None
    """None if the reply is truncated here."""
    working: str = ""
    """The text after the marker, if "Answer:" introduces the reasoning and not its result."""
    boxed: bool = False

    @property
    def announces(self) -> bool:
        """Whether the passage only introduces the reasoning, as "Let's take it step by step" does."""
        return bool(self.working) and _ANNOUNCEMENT.match(self.passage or "") is not None

    def removed_from(self, text: str) -> str:
        """Return the text without the statement's sentence and the rest of its line."""
        start = max(text.rfind(boundary, 0, self.start) for boundary in ("\n", ". ", ", ")) + 1
        before = _LIST_NUMBER.sub("", text[:start])
        _, _, after = text[self.start :].partition(self.passage or "\n")
        return before + "\n" + after.partition("\n")[2]


def statements(text: str) -> Iterator[Statement]:
    """Yield each passage that the reply marks as its answer, from the last to the first."""
    # In JSON, the answer's own field outranks whatever the other fields say.
    fields = list(_FIELD.finditer(text))[-1:] if is_json_object(text) else []
    # A reply may also give its answer bare, and then explain it.
    opening = [Statement(0, found[0])] if (found := _BARE_OPENING.match(text)) else []
    return islice(chain(map(_field, fields), _backwards(text), opening), _MOST_STATEMENTS)


def without_invented_questions(text: str) -> str:
    """Cut the reply where the model, having answered, goes on to make up another question.

    Questions that are numbered from the start, or that lead to a final answer, are steps of its reasoning.
    """
    opening, invented = _NEXT_QUESTION.match(f"\n{text[:40]}"), _NEXT_QUESTION.search(text)
    if not invented or (opening and opening["number"]):
        return text
    before = text[: invented.start()]
    if "final answer" in text[invented.start() :].lower() and "final answer" not in before.lower():
        return text
    return before.rstrip() if any(statement.passage for statement in statements(before)) else text


def without_blank_label(text: str, *, only_if_marked: bool) -> str:
    """Remove an empty "Answer:" from the end of a reply.

    With `only_if_marked`, do so only if an answer is marked before it, since otherwise the reply may have
    been truncated.
    """
    if not (blank := _BLANK_LABEL.search(text, max(0, len(text) - 50))):
        return text
    before = text[: blank.start()].rstrip()
    return text if only_if_marked and not any(each.passage for each in statements(before)) else before


def _backwards(text: str) -> Iterator[Statement]:
    # Line by line, since the last line mostly has the answer and the others need never be searched.
    end = len(text)
    while end > 0:
        start = text.rfind("\n", 0, end) + 1
        markers = [marker for marker in _MARKER.finditer(text, start, end) if not _is_check(marker)]
        # Anywhere but in a short last line, "A:" is an option or the start of the reasoning.
        if not markers and end == len(text) and start > max(0, end - 80) and text.startswith("A: ", start):
            yield Statement(start, text[start + len("A: ") :])
        yield from map(_statement, reversed(markers))
        end = start - 1


def _is_check(marker: re.Match[str]) -> bool:
    """Return whether the marker only ends a phrase such as "Check the answer:"."""
    return _CHECKING.search(marker.string, max(0, marker.start() - 20), marker.start()) is not None


def _statement(marker: re.Match[str]) -> Statement:
    rest = marker.string[marker.end() : marker.end() + _LONGEST_PASSAGE]
    if marker["box"]:
        return Statement(marker.start(), _boxes(marker), boxed=True)
    if marker["tag"]:
        return Statement(marker.start(), rest.partition("</")[0].strip() or None)
    if marker["field"]:
        return _field(marker)
    block = lines(_LEAD_IN.sub("", rest, count=1))
    return Statement(marker.start(), _passage(block), _working(marker) if marker["label"] else "")


def _field(name: re.Match[str]) -> Statement:
    value = value_at(name.string[name.end() : name.end() + _LONGEST_PASSAGE])
    boxes = list(_BOX.finditer(value or ""))
    return Statement(name.start(), _boxes(boxes[-1]) if boxes else value)


def _passage(block: list[str]) -> str | None:
    """Return the first line, or the list or the displayed formula that it opens."""
    if len(block) > 1 and block[0].endswith(":"):
        block = block[1:]
    if len(block) > 1 and BULLET.match(block[0]):
        return "\n".join(takewhile(BULLET.match, block))
    if len(block) > 1 and block[0] in ("\\[", "$$"):
        return " ".join(takewhile(lambda line: not line.startswith(("\\]", "$$")), block[1:]))
    return block[0] if block else None


def _working(label: re.Match[str]) -> str:
    """Return the text after "Answer:" if that is reasoning, and "" if it is the answer."""
    following = _EXPLANATION.split(label.string[label.end() :])[0]
    first, *others = [part for part in sentences(following) if not part.endswith(":")] or [""]
    if _ANNOUNCEMENT.match(following.lstrip("* \n")):
        return "\n".join(sentences(following)[1:])
    words = len(first.split())
    is_heading = following.lstrip("* ").startswith("\n")
    is_sentence = words > _LONGEST_BARE_ANSWER or (words > 3 and (is_heading or first[0].isalpha()))
    goes_on = any("=" in sentence for sentence in others) or (bool(others) and label.start() == 0)
    return following if is_sentence and goes_on and "**" not in first else ""


def _boxes(last: re.Match[str]) -> str | None:
    """Return the content of a box, joined with that of any boxes listed just before it."""
    text = last.string
    boxes = list(_BOX.finditer(text, max(0, last.start() - _LONGEST_PASSAGE), last.end() + 1))
    contents: list[str] = []
    following = None
    for box in islice(reversed(boxes), _MOST_STATEMENTS):
        end = group_end(text, box.end(), _LONGEST_PASSAGE)
        if end is None or (following and (end > following or not _joins_boxes(text[end + 1 : following]))):
            break
        contents.insert(0, text[box.end() + 1 : end].strip())
        following = box.start()
    return ", ".join(dict.fromkeys(contents)) if contents else None


def _joins_boxes(gap: str) -> bool:
    """Return whether two boxes are parts of one answer. A box alone on a later line corrects the earlier."""
    return bool(_BETWEEN_BOXES.fullmatch(gap) and ("\n" not in gap or _LISTS_ON.search(gap)))
