"""The answer type `text`: words in order, whatever their case and punctuation."""

import re
import unicodedata

from manyways.answers.base import BaseAnswerType
from manyways.answers.maths.numerals import decimal_value, written
from manyways.answers.replies.markup import BULLET, bold, lines, plain, sentences
from manyways.answers.replies.statements import statements
from manyways.answers.spelling import comparable, without_spaces
from manyways.answers.types.date import whole_date

_LONGEST_BARE_ANSWER = 6
_EXPLANATION = re.compile(r",? (?:because|since) |, (?:as|which) | \((?=[a-z]{1,20} )| [-–—] (?=[a-z])|です$")
_COPULA = re.compile(r"\b(?:is|are|was|be):? |: | = ")
_CLAIM = re.compile(r"(?P<subject>(?:The|that the) [a-z].{0,200}?) (?:is|are|was|were) (?P<answer>.+)")
_CLOSING_QUOTE = re.compile(r"""(?<= )(?:"[^"]{1,200}"|“[^“”]{1,200}”|'[^']{1,200}')(?=[.!]?$)""")
_SPEAKER = re.compile(r"\b(?:I|[Jj]e|[Ii]ch|puedo|posso|могу|знаю|[Ss]orry)\b|[\u3040-\u9fff]")
_HEADING = re.compile(r"#{1,6} .*|.*:\*{0,2}|-{3,}|(?:I hope|Hope th|Let me know).*")
_ANGLED = re.compile(r"^<(\w[^<>]*)>$")
_ACCENTED = re.compile(r"[a-z][\u0300-\u036f]+")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}){1,9}(?!,?\d)")
_FLOAT = re.compile(r"(?<![\w.])(?:0|[1-9]\d{0,15})\.(?:0|\d{12,20})(?![\w.])")
# A sign and the marks within a number carry meaning. Other punctuation only parts words.
_PUNCTUATION = re.compile(
    r"""(?<!\d):|:(?!\d)|\.(?!\d)|(?<=\w)-|-(?![\d.])(?<=\W-)|[,;!?"“”«»„()\[\]{}`_|。、¿¡]"""
)
_MINUS = re.compile(r"(?<=\w)-(?!\w)")


class TextType(BaseAnswerType):
    """Reads a short text. Given the question, it drops any part of the answer that only repeats it."""

    def __init__(self, question: str = "") -> None:
        self._question = question

    def extract(self, reply: str | None) -> str | None:
        answer = super().extract(reply)
        return None if answer is None else _without_echo(answer, self._question)

    def is_exact(self, passage: str) -> bool:
        """Accept a text that has no explanation to cut, since that may be a part of the answer."""
        return self.matches(self.read_marked(passage), passage)

    def is_certain(self, text: str, answer: str) -> bool:
        """Also hold that a reply with no marker is prose, unless it is only a few words."""
        is_prose = (len(text.split()) > _LONGEST_BARE_ANSWER or ": " in text) and not any(statements(text))
        return not is_prose and super().is_certain(text, answer)

    def certain_part(self, text: str) -> str | None:
        """Return all of it: a restated text has nothing around it, though it may have several sentences."""
        return text

    def read_marked(self, passage: str) -> str | None:
        """Return the passage without the explanation that follows the answer."""
        if len(items := lines(passage)) > 1:
            return ", ".join(plain(_unbulleted(item)) for item in items)
        first = next(iter(sentences(passage)), "")
        answer = plain(_EXPLANATION.split(first)[0])
        return answer if text_key(answer) else None

    def read_unmarked(self, text: str) -> str | None:
        """Return the final list or line. From a final sentence, take the part in bold or after "is"."""
        block = [line for line in lines(text) if not _HEADING.fullmatch(line)]
        items: list[str] = []
        while block and BULLET.match(block[-1]) and len(block[-1].split()) <= 6:
            items.insert(0, block.pop())
        if items or not block:
            return self.read_marked("\n".join(items) if len(items) > 1 else _unbulleted("".join(items)))
        last = block[-1].removeprefix("A: ")
        if emphasised := bold(last):
            return self.read_marked(emphasised[-1])
        if len(last.split()) < 4 or not (last.endswith((".", "!")) or ": " in last):
            return self.read_marked(last)
        sentence = _EXPLANATION.split(sentences(last)[-1])[0]
        quoted = _CLOSING_QUOTE.search(sentence)
        return self.read_marked(quoted[0] if quoted else _COPULA.split(sentence)[-1])

    def read_refusal(self, passage: str) -> str | None:
        """Return a short verdict such as "not enough information", unless the model is speaking of itself."""
        return plain(passage) if len(passage.split()) <= 4 and not _SPEAKER.search(passage) else None

    def normalise(self, answer: str) -> str | None:
        return text_key(answer)

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        return comparable(a, b)

    def parts(self, answer: str) -> list[str]:
        """Return the words without articles, as SQuAD's F1 counts them."""
        return [word for word in words(answer.replace("-", " ")) if word not in ("a", "an", "the")]


def _without_echo(answer: str, question: str) -> str:
    """Drop what repeats the question: "The capital of Peru is", or the brackets of a sequence to close."""
    claim = _CLAIM.fullmatch(answer)
    if claim and "?" in question and set(words(claim["subject"])) <= {*words(question), "the", "of"}:
        return plain(claim["answer"])
    given = "".join(question.rpartition(":")[2].split())
    brackets = "" if any(map(str.isalnum, answer)) else "".join(_symbols(answer))
    if given and brackets.startswith(given) and brackets != given:
        return " ".join(brackets.removeprefix(given))
    return answer


def text_key(answer: str) -> str | None:
    """Return the normal form of a text: its words, in lower case and without punctuation or spaces."""
    if len(mark := answer.strip()) == 1 and not mark.isalnum():
        return mark  # may be the very thing asked for, where a run of them is only noise
    return without_spaces(" ".join(words(answer))) or None


def words(text: str) -> list[str]:
    """Return the words in lower case, without punctuation or an opening "the"."""
    text = _ANGLED.sub(r"\1", plain(text))
    if not any(map(str.isalnum, text)):
        return _symbols(text)
    if day := whole_date(text):
        return [day.isoformat()]
    text = unicodedata.normalize("NFKD", text.replace("İ", "i")).casefold()
    text = _ACCENTED.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
    text = re.sub("[–—−‐]", "-", re.sub("['’‘]", "", text)).replace(" & ", " and ")
    text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    text = _FLOAT.sub(lambda found: written(decimal_value(found[0])), text)
    found = _PUNCTUATION.sub(" ", _MINUS.sub("−", text)).split()
    return found[1:] if len(found) > 1 and found[0] == "the" else found


def _unbulleted(line: str) -> str:
    bullet = BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def _symbols(text: str) -> list[str]:
    """Return what counts in a text with no letter or digit: brackets, operators and emoji."""
    marks = [mark for mark in text if _is_sign(mark) or mark in "!-*/%&#@^:"]
    return marks if any(mark not in "!-*#:" for mark in marks) else []


def _is_sign(mark: str) -> bool:
    return mark in "()[]{}" or unicodedata.category(mark) in ("Sm", "Sc", "So")
