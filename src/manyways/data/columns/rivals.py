"""Refuse a detected column that may have another role, or that holds a code and not the answer itself."""

import re

from manyways.answers import final_answers
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.columns.finder import ColumnFinder, SampledColumn, cell, has_marked_options, leaves
from manyways.data.names import plain
from manyways.data.readers.rows import listed
from manyways.data.readers.values import as_text, excerpt

_CLASS = re.compile("label|target|class|categor|intent|topic|sentiment|emotion|queue|team|tags?$|suggest")
_GOLD = re.compile("gold|truth|true|expected|correct.|final")
_VERDICT = (
    "(accept|approve?|reject|decline?|ignore?|skipp?)(ed)?|(in)?correct|(dis)?agree|wrong|thumbs.*|👍|👎"
)
_VERDICT_NAME = re.compile("(is|label|user)?(accept|approv|correct|valid|agree|thumb.*|vote|feedback)e?d?")
_RUN_OF_NUMBERS = re.compile(r"(?=\[)[^{]*?[\[(,]\s*(([\d.]+|true|false)[,\s\])]+){2}", re.IGNORECASE)
_MARKED_TAG = re.compile(r"(?<!\S)__[a-z]+__\w+")
_ANY_TAG = re.compile(r"^(\S{0,60}[_:#=\]]\S{0,60}(?=\s)|[a-z\d]+(?= [A-Z]))|\s[#\[]\S+$")
"""A first or last word that is no part of the sentence."""


def check_answer(finder: ColumnFinder, question: SampledColumn, answer: SampledColumn | None = None) -> None:
    """Refuse a detected answer, or the lack of one, if the file has a likelier reading."""
    if is_document := names.is_document_name(question.name):
        _check_codes(finder, question, answer)
    if answer is None:
        classes = [c for c in finder.free(finder.top) if is_document and c.recurs and not c.is_prose]
        if len(classes) > 1 and any(_CLASS.search(plain(c.name)) for c in classes):
            raise finder.ambiguous(classes, "answer")
        return
    _check_tags(finder, answer, "answer")
    near = [c for c in finder.free([*finder.top, *question.siblings]) if c.values and not c.children]
    # A column that shares the answer's values holds predictions, and a verdict then grades those.
    is_graded = any(c.items & answer.items and not c.is_numeric for c in near)
    is_gold = _GOLD.search(plain(answer.name)) or names.SCORE.fullmatch(plain(answer.name))
    verdicts = [c for c in near if _is_verdict(c) and answer.variety <= 0.5 and not (is_graded or is_gold)]
    rivals = [c for c in near if _names_numbers(c, answer)] or _other_classes(finder, near, question, answer)
    if verdicts or (rivals and _is_verdict(answer)):
        verdict, judged = (verdicts[0].path, answer.path) if verdicts else (answer.path, rivals[0].path)
        raise InputError(
            f"In {finder.rows.name}, the column {verdict!r} may be a verdict on {judged!r}. To predict that "
            f"verdict, pass {option('answer_column', verdict)} and {option('context_column', judged)}. "
            f"Otherwise name the column of right answers with {option('answer_column')} alone."
        )
    if rivals:
        raise finder.ambiguous([answer, *rivals], "answer")


def _other_classes(
    finder: ColumnFinder, others: list[SampledColumn], question: SampledColumn, answer: SampledColumn
) -> list[SampledColumn]:
    """Return the columns of classes that are as likely as the answer. None is, beside a plain `label`."""
    named = [c for c in others if names.rank(c.name, (*names.CLASS, *names.TOPIC)) is not None]
    classes = [c for c in others if (c in named or (c.recurs and c.may_be_answer)) and not c.is_prose]
    name, texts = plain(answer.name), list(map(as_text, answer.values))
    root, *keys = answer.path.split(".")
    is_deep = len(keys) > 1 and answer.parent not in (None, question.parent)
    is_buried = is_deep and names.rank(root, names.ANSWER) is None  # its name may describe something else
    # All rows are read for a single value, as the first rows of a sorted file have one too.
    rest = (as_text(cell(row.values, answer.path)) for row in finder.rows.read())
    if is_buried or (classes and len(texts) > 2 and all(text == texts[0] for text in rest)):
        return classes
    if _CLASS.search(name) or _GOLD.search(name):
        return []
    is_document, is_output = names.is_document_name(question.name), names.OUTPUT.search(name)
    is_reply = answer.is_prose and (is_document or is_output) and final_answers(texts) == texts
    if is_reply or answer.holds(_VERDICT):
        return classes
    if is_document and _is_verdict(answer):
        return [c for c in classes if _CLASS.search(plain(c.name))]
    is_doubtful = answer.is_prose or (is_document and (is_output or answer.recurs))
    return [c for c in classes if is_doubtful and names.rank(c.name, names.CLASS) is not None]


def _is_verdict(column: SampledColumn) -> bool:
    name = plain(column.name)
    is_named = _VERDICT_NAME.fullmatch(name) or (name == "answer" and column.holds("yes|no|true|false"))
    return len(column.items) > 1 and (column.holds(_VERDICT) or bool(is_named and len(column.items) == 2))


def _names_numbers(column: SampledColumn, answer: SampledColumn) -> bool:
    """Tell whether a column has a name for each of the answer's class numbers, as `label_text` does."""
    stem, name = plain(answer.name).rstrip("s"), plain(column.name)
    if not (answer.is_numeric and _CLASS.search(stem)) or column.is_numeric:
        return False
    is_class = column.recurs and (_CLASS.search(name) or column.may_be_answer)
    is_paired = is_class and column.determines(answer) and answer.determines(column)
    return bool(is_paired or re.fullmatch(f"{stem}s?(text|name)s?", name))


def _check_codes(finder: ColumnFinder, question: SampledColumn, answer: SampledColumn | None) -> None:
    """Refuse numbers that stand for a text's answer, such as offsets or a flag for each class."""
    free = [c for c in finder.free(leaves(finder.top)) if c.may_be_answer]
    is_computed = answer and names.rank(question.name, names.QUESTION[:3]) is not None and not answer.recurs
    lists = [c for c in ([answer] if answer else free) if c.values and not is_computed]
    coded = [c for c in lists if all(_RUN_OF_NUMBERS.match(as_text(value)) for value in c.values)]
    coded += [c for c in free if c.holds(r"\d{1,6}") and _points_into(c, question)]
    flags = [] if answer else [c for c in free if c.holds(r"[01](\.\d+)?|true|false")]
    coded += flags if len(flags) > 2 or sum(c.parent is not None for c in flags) > 1 else []
    if coded and not (answer and question.contains(answer, by_item=True)):
        flag = option("answer_column")
        if (whole := coded[0].parent) and has_marked_options(whole):
            flag += f", or read the flags as options with {option('choices_column', whole.path)}"
        raise InputError(
            f"In {finder.rows.name}, the numbers in {listed([c.path for c in coded])} look like offsets into "
            "the text, or a flag for each class. Add a column with the marked text or the classes' names. "
            f"Name the column of answers with {flag}."
        )


def _points_into(column: SampledColumn, question: SampledColumn) -> bool:
    """Tell whether a column's numbers are places in the text: by its name, or as each starts a word."""
    rows = [(as_text(cell(row, question.path)), as_text(cell(row, column.path))) for row in column.sample]
    places = [(f" {text}", int(n)) for text, numbers in rows for n in re.findall(r"\d+", numbers)]
    if re.search("(start|begin|^offset)s?($|offset|char|pos|idx|index|token)", plain(column.name)):
        return all(n < len(text) for text, n in places)
    return len(column.items) > 3 and all(text[n : n + 1].isspace() for text, n in places)


def _check_tags(finder: ColumnFinder, column: SampledColumn, role: str) -> None:
    """Refuse texts that carry a tag such as `__label__spam`. If they stand alone, any that recurs is one."""
    for pattern in (_MARKED_TAG, _ANY_TAG) if len(finder.top) == 1 else (_MARKED_TAG,):
        tags = [found[0].strip() for value in column.values if (found := pattern.search(as_text(value)))]
        recur = pattern is _MARKED_TAG or 1 < len(set(tags)) <= len(tags) / 2
        if recur and len(tags) > 0.8 * len(column.sample):
            raise InputError(
                f"In {finder.rows.name}, the {role}s have tags such as {excerpt(tags[0])}. Save the file as "
                "CSV, with the texts in one column and the plain labels in another. To keep the tags, pass "
                f"{option(f'{role}_column', column.path.removeprefix('column '))}."
            )


def check_question(
    finder: ColumnFinder, question: SampledColumn, answer: SampledColumn | None = None
) -> None:
    """Refuse a text that may have been written after the answer was known, if another could be the question.

    One that names the class is refused. Otherwise it takes two signs: a review's `comment` is its question.
    """
    _check_tags(finder, question, "question")
    if answer is None or names.rank(question.name, names.QUESTION[:3]) is not None:
        return
    order = leaves(finder.top)
    before = order[: order.index(answer)] if answer in order and not answer.is_numeric else []
    for other in finder.free(order):
        name = plain(other.name)
        is_heading = name in names.HEADING | {"summary"}
        is_text = other.is_prose or ((is_heading or name == "description") and other.variety > 0.5)
        if not (is_text and names.may_be_input(name)) or name in names.ALWAYS_CONTEXT:
            continue
        signs = (
            other in before and question not in before,
            not names.may_be_input(question.name),
            other.is_prose and not is_heading,
        )
        if sum(signs) > 1 or (question.gives_away(answer) and not other.gives_away(answer)):
            raise finder.ambiguous([other, question], "question")
