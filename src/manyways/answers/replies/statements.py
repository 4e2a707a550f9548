"""Finds where a reply marks its answer: `Answer:`, a box, a tag or a JSON field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from manyways.answers.replies.json_values import is_json_object, value_at
from manyways.answers.replies.markup import BULLET, group_end, lines, sentences

_MOST_STATEMENTS = 10
_LONGEST_PASSAGE = 3_000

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
_REMARK = "(?:[a-z]{3,12}ly )?not(?! (?:listed|among|in the|one of))|(?:in)?correct|consistent|based|in the"
_FIELD = re.compile(
    rf"""["'](?![\w :]{{0,20}}(?:verif|check))(?:[\w :]{{0,30}}[ _]|final)?(?:{_ANSWER_WORDS}|答案)["'] ?:""",
    re.I,
)
_QUALIFYING_KEY = re.compile(r'"(?!reason|explanation|confidence)\w{1,30}" ?:', re.I)
"""A later key, such as "unit", which may change what the answer means."""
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
            r"(?<![^\W_])(?<!check our )(?<!check the )(?<!verify the )"
            rf"(?:{_ANSWER_WORDS}){_FINAL}(?: \([^()\n]{{1,30}}\))?[*_ }}]{{0,4}}[:=]",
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
_LEAD_IN = re.compile(r"(?:[\s:]|\*\*(?=[\s:])){0,99}")
# Only these words may lead to a firm marker. "I doubt that the answer is" and "Second answer:" are not firm.
_FIRM_LEAD = re.compile(
    r"(?:^|[\n.!?。:]|[\d)] )[\W_]{0,9}(?:(?:so|thus|therefore|hence),? )?\W{0,4}"
    r"(?:(?:the|my|die|la) )?(?:(?:final|correct|best)[ _])?\**\Z",
    re.I,
)
_LIST_NUMBER = re.compile(r"\n {0,9}\d{1,3}\.\Z")
_NEXT_QUESTION = re.compile(
    r"\n(?:#{1,4} |\*\*)?(?:(?:Q|Question|Problem|Human|User|Frage|Aufgabe|Pregunta|Problema|Pergunta|Domanda"
    r"|Vraag|Problème|Pytanie|Fråga|Soru|Pertanyaan|Swali|Câu hỏi|Вопрос|Задача|Питання|Ερώτηση|سؤال"
    r"|السؤال|שאלה|प्रश्न|প্রশ্ন|ప్రశ్న|คำถาม|โจทย์|질문|문제|Exercise)"
    r"(?P<number> ?\d\d?)?(?: ?:(?:\*\*)?\s|(?:\*\*)?\n)|(?:问题|問題|题目|質問|问|問):)"
)
# Boxes are parts of one answer if only commas, names such as "x_2 =", or a few words and "and" part them.
_BETWEEN_BOXES = re.compile(
    r"(?:[ $]{0,4}(?:(?!is|was|not|but)[a-z()]{1,12} ){1,3}(?=and\b))?"
    r"(?:[ $,;]|\\[()]|\\q?quad|\\text\{|\}|\b(?:and|or)\b|\s?\$?\b[a-z](?:_\{?\w\}?)? ?=){0,30}+"
)


@dataclass(frozen=True, slots=True)
class Statement:
    """One answer marker in a reply: its position, and the passage that it marks."""

    start: int
    passage: str | None
    """None if the reply is truncated here."""
    end: int = 0
    """Where the rest of the reply begins."""
    firm: bool = False
    """Whether the marker plainly gives the reply's own, final answer."""
    boxed: bool = False

    def opens_working(self, text: str) -> bool:
        """Return whether "Answer:" introduces a calculation, and not its result."""
        first, *others = sentences(text[self.start :]) or [""]
        goes_on = "=" in "".join(others) or (bool(others) and self.start == 0)
        return len(first.split()) > 6 and goes_on and not (self.boxed or text.endswith("}"))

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
    return islice(chain(map(_field, fields), _backwards(text)), _MOST_STATEMENTS)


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
        markers = list(_MARKER.finditer(text, start, end))
        # Anywhere but in a short last line, "A:" is an option or the start of the reasoning.
        if not markers and end == len(text) and start > max(0, end - 80) and text.startswith("A: ", start):
            yield Statement(start, text[start + len("A: ") :], end, firm=True)
        yield from map(_statement, reversed(markers))
        end = start - 1


def _statement(marker: re.Match[str]) -> Statement:
    text, (start, end) = marker.string, marker.span()
    rest = text[end : end + _LONGEST_PASSAGE]
    if marker["box"]:
        after = group_end(text, end, _LONGEST_PASSAGE) or end
        passage = _boxes(marker)
        is_only = len(_BOX.findall(text)) == text.count(f"{marker[0]}{{{passage}}}")
        return Statement(start, passage, after, firm=is_only, boxed=True)
    if marker["tag"]:
        inside = rest.partition("</")[0]
        return Statement(start, inside.strip() or None, end + len(inside + marker[0]) + 1, firm=True)
    if marker["field"]:
        return _field(marker)
    if not (marked := _passage(lines(_LEAD_IN.sub("", rest, count=1)))):
        return Statement(start, None)
    last_line = marked.rpartition("\n")[2]
    after = end + max(rest.find(last_line), 0) + len(last_line)
    return Statement(start, marked, after, _FIRM_LEAD.search(text, max(0, start - 60), start) is not None)


def _field(name: re.Match[str]) -> Statement:
    text = name.string
    rest = text[name.end() : name.end() + _LONGEST_PASSAGE]
    value = value_at(rest)
    boxes = list(_BOX.finditer(value or ""))
    is_only = len(_FIELD.findall(text)) == 1 and re.match(r"(?i).(?:final.?)?answer\W", name[0])
    firm = bool(is_only) and not rest.lstrip().startswith("{") and not _QUALIFYING_KEY.search(rest)
    end = max(text.rfind("}"), name.end())
    return Statement(name.start(), _boxes(boxes[-1]) if boxes else value, end, firm)


def _passage(block: list[str]) -> str | None:
    """Return the first line, or the list or the displayed formula that it opens."""
    if len(block) > 1 and block[0].endswith(":"):
        block = block[1:]
    if len(block) > 1 and BULLET.match(block[0]):
        return "\n".join(takewhile(BULLET.match, block))
    if len(block) > 1 and block[0] in ("\\[", "$$"):
        return " ".join(takewhile(lambda line: not line.startswith(("\\]", "$$")), block[1:]))
    return block[0] if block else None


def _boxes(last: re.Match[str]) -> str | None:
    """Return the content of a box, joined with that of any boxes listed just before it."""
    text = last.string
    boxes = list(_BOX.finditer(text, max(0, last.start() - _LONGEST_PASSAGE), last.end() + 1))
    contents: list[str] = []
    following = None
    for box in islice(reversed(boxes), _MOST_STATEMENTS):
        end = group_end(text, box.end(), _LONGEST_PASSAGE)
        if end is None or (following and not _BETWEEN_BOXES.fullmatch(text, end + 1, following)):
            break
        contents.insert(0, text[box.end() + 1 : end].strip())
        following = box.start()
    return ", ".join(dict.fromkeys(contents)) if contents else None
