"""The common names of columns, which are used to find the header row and each column's role."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from manyways.data.options import Columns


def _ranks(*ranks: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(rank.split()) for rank in ranks)


# For each role, names from the most certain to the least. Two columns of the same rank are ambiguous.
QUESTION = _ranks(
    "question questions questiontext frage pregunta pergunta domanda vraag вопрос 问题 質問",
    "problem problemstatement prompt query utterance instruction",
    "input inputs",
    "q text",
    "userinput userquery usermessage request hypothesis claim vars",
    "body message review reviewtext comment commenttext tweet sentence content tickettext ticketdescription",
    "description ticket email feedback complaint document",
)
DOCUMENT = frozenset({"text"}).union(*QUESTION[-2:])
"""The names in `QUESTION` that suggest a document to classify, and not a question to answer."""
ANSWER = _ranks(
    "answer answerkey correctanswer rightanswer finalanswer gold goldanswer groundtruth expectedanswer "
    "referenceanswer antwort réponse reponse respuesta resposta risposta antwoord ответ 答案 回答",
    "answers answertext target targets targetvalue expected expectedoutput correctoption correctchoice",
    "label correct reference ideal",
    "expectedresponse expectedresult expected1 referenceoutput referenceoutputs referenceresponse "
    "expectations groundtruths goldanswers goldenanswer goldenanswers correctanswers acceptedanswers "
    "goldlabel truelabel answerindex answeridx correctindex correctidx",
    "output solution response completion result",
    "a",
    "possibleanswers references labels outputs annotations annotation assert",
    "queue intent intents sentiment class classes",
)
INSIDE_ANSWER = (
    *(usual - {"groundtruth"} for usual in ANSWER),
    *_ranks("groundtruth", "value text content", "choices spans", "message messages"),
)
"""Keys of the answer within an object. `ground_truth` comes late, as in Label Studio it is a boolean."""
TOPIC = _ranks("category categories department team", "topic topics tag tags", "priority rating stars")
"""Names of the answer when the input is a document. Next to a question, they are only metadata."""
CLASS = (ANSWER[2], ANSWER[-1], frozenset({"labels"}))
"""The names in `ANSWER` that suggest a class."""
SCORE = re.compile(".*rating|.*stars|score|grade|overall")
"""Names of the answer only if the values recur, since many scores are a model's confidence."""
ALWAYS_CONTEXT = _ranks("context passage paragraph article story document table")[0]
CONTEXT = ALWAYS_CONTEXT.union(
    *_ranks(
        "body text input premise background scenario contexts passages documents retrievedcontexts evidence "
        "facts setup setting situation narrative excerpt snippet stem preamble system systemprompt "
        "systeminstruction retrievalcontext sourcetext questionbody questioncontext questionstem"
    )
)
GROUPS = _ranks("input inputs vars")[0]
"""Names of objects whose keys are all inputs."""
HEADING = _ranks("subject title headline")[0]
"""Names of context when the input is a document. Next to a question, they are only metadata."""
ALIASES = frozenset(
    {"alias", "aliases", "aka", "alternatives", "accepted", "synonyms", "variants"}
    | {f"answer{kind}" for kind in ("alias", "aliases", "alternatives", "synonyms", "variants")}
    | {f"also{kind}" for kind in ("right", "correct", "accept", "accepted", "valid")}
    | {f"{kind}answer{s}" for kind in ("alt", "alternate", "alternative", "other") for s in ("", "s")}
    | {f"{kind}answers" for kind in ("accepted", "acceptable", "correct", "valid", "allowed", "additional")}
)
CHOICES = _ranks("choices options answerchoices answeroptions", "endings")
ID = _ranks("id", "uniqueid questionid recordid qid uid")

WORKING = re.compile(
    "answer|solution|solv|expla|rational|reason|working|steps|thought|^cot|equation|formula|proof|justif|"
    "output|response|predict|completion|expected|target|label|gold|truth|resolution|reply|^agent"
)
"""Names of columns that may give the answer away."""
OUTPUT = re.compile("output|response|completion|solution|result")
"""Names in `ANSWER` that a log also has for what a model said."""
METADATA = re.compile(
    "note|comment|remark|meta|url|licen[sc]e|canary|author|categor|topic|difficult|level|split|^lang|"
    "^(?:source|type|tags?|domain|index|idx|unnamed0|created(?:at)?|timestamp)$"
)
"""Names of columns that are metadata, and no input."""
UNSURE_INPUT = re.compile("source|question|title|subject|hint")
"""Names of text columns that may or may not be inputs."""
LONG_QUESTION = re.compile(r".*(?:question|query|prompt)")
LONG_ANSWER = re.compile(
    r"(?!.*(?:predict|model|actual|generat|wrong|incorrect))"
    r"(?:.*(?:answer|label|solutions?|truth)|answers.*|(?:outputs|preferred|desired|target)output)"
)
"""Longer names, such as `input_question` and `correct_label`, that are tried last."""


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Return a column's name without case, spaces or punctuation."""
    return "".join(filter(is_spelling, unicodedata.normalize("NFC", name.casefold())))


def is_spelling(char: str) -> bool:
    """Tell whether a character is a letter, a digit or a combining mark such as a vowel sign."""
    return unicodedata.category(char)[0] in "LMN" and not "\ufe00" <= char <= "\ufe0f"  # an emoji's style


def rank(name: str, ranks: Iterable[frozenset[str]]) -> int | None:
    """Return the index of the first rank that has this name (0 is the most certain), or None."""
    return next((n for n, names in enumerate(ranks) if plain(name) in names), None)


@lru_cache(maxsize=4096)
def is_question_name(name: str) -> bool:
    """Tell whether a name means a question (`query`), as opposed to any text (`body`)."""
    return rank(name, QUESTION[:2]) is not None


def is_document_name(name: str) -> bool:
    """Tell whether a column may hold a text to classify, so that a category beside it may be the answer."""
    return not is_question_name(name) or plain(name) in ("utterance", "query")


def may_be_input(name: str) -> bool:
    """Tell whether a column could be an input: its name suggests neither an answer nor metadata."""
    return not (name.startswith("__") or WORKING.search(plain(name)) or METADATA.search(plain(name)))


def saved_question(columns: Columns) -> frozenset[str]:
    """Return the names of a saved program's question columns, which rank with the most certain names."""
    inputs = columns.saved.inputs if columns.saved else {}
    return frozenset(plain(path) for name, paths in inputs.items() if name != "context" for path in paths)


def header_score(cells: Iterable[str], columns: Columns) -> int:
    """Score how much these cells look like a header row. Zero unless one of them names the question."""
    names = {plain(cell) for cell in cells if len(cell) < 200}

    def score(chosen: Iterable[str | None], ranks: Iterable[frozenset[str]]) -> int:
        if given := frozenset(plain(name) for name in chosen if name):
            ranks = [given]
        return max((10 - n for n, usual in enumerate(ranks) if names & usual), default=0)

    question = score([columns.question], (QUESTION[0] | saved_question(columns), *QUESTION[1:]))
    others = score(columns.answer, ANSWER) + score(columns.context, [ALWAYS_CONTEXT])
    return question and question + others + score((), CHOICES) + score([columns.id], ID)
