"""What English questions suggest about their gold answers.

Wording can mislead, so it never settles a reading alone. It confirms what the file's layout suggests, or
shows that the file has two readings.
"""

import re
from collections import Counter
from collections.abc import Sequence

from manyways.core.task import Question

_MOST_READ = 2_000
_ASKS_FOR_ONE = re.compile(r"\b(?:who|whom|what|which|when|where|how|name)\b|\?", re.I)
_ASKS_FOR_SEVERAL = re.compile(
    r"\b(?:list|enumerate|sort|extract|all|every|two|three|four|five|(?:who|what|which) (?:are|were)"
    r"|(?:what|which|name the) (?!is|was|has|does)\w+[^\Wsu]s)\b",
    re.I,
)
_ASKS_FOR_A_FACT = re.compile(
    r"(?:\w+ )?(?:who|what|which|where|when)\b(?!.*\b(?:I|my|me|we|our|you|your)\b)", re.I
)
_ASKS_FOR_A_NUMBER = re.compile(r"[\d$]|how many|find|compute", re.I)
_ASKS_FOR_A_CODE = re.compile(
    r"\b(?:codes?|ids?|identifier|zip|postal|postcode|pin|sku|extension|agent|serial|prefix|binary|digits of"
    r"|(?:room|flight|order|ticket|account|badge|part|model|route|phone|invoice) number)\b",
    re.I,
)


def asks_for_one(question: Question, items: Sequence[str]) -> bool:
    """Tell whether a question seems to have one answer, of which `items` are the spellings."""
    if question.grid or question.choices or (len(set(items)) > 1 and all(map(str.isdecimal, items))):
        return False
    return bool(_ASKS_FOR_ONE.search(question.text)) and not _ASKS_FOR_SEVERAL.search(question.text)


def is_quiz(questions: Sequence[Question]) -> bool:
    """Tell whether most questions ask for a fact, and not all for the same kind of fact."""
    texts = [question.text for question in questions[:_MOST_READ]]
    openings = Counter(tuple(text.lower().split()[:3]) for text in texts if _ASKS_FOR_A_FACT.match(text))
    return 2 * max(openings.values(), default=0) <= len(texts) < 2 * openings.total()


def are_calculations(questions: Sequence[Question], padded: set[str]) -> bool:
    """Tell whether answers such as `064` seem to be computed, and not looked up or copied from a question."""
    texts = [question.text for question in questions[:_MOST_READ]]
    return (
        2 * sum(bool(_ASKS_FOR_A_NUMBER.search(text)) for text in texts) >= len(texts)
        and 4 * sum(bool(_ASKS_FOR_A_CODE.search(text)) for text in texts) < len(texts)
        and all(padded.isdisjoint(re.findall(r"\d+(?:[.,]\d+)*", text)) for text in texts)
    )
