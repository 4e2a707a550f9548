"""Find the column of the question, and those of a signature's other inputs."""

from collections.abc import Collection, Sequence

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.columns.finder import (
    ColumnFinder,
    Named,
    SampledColumn,
    has_turn_of,
    is_chat,
    leaves,
)
from manyways.data.columns.saved import question_field
from manyways.data.names import plain
from manyways.data.readers.chats import conversation, turns
from manyways.data.readers.rows import listed


def find_inputs(
    finder: ColumnFinder,
    fields: Sequence[str],
    question: SampledColumn | None,
    context: Sequence[SampledColumn] | None,
    *,
    declared: bool,
    optional: Collection[str] = (),
) -> Named:
    """Take a column for each input field but `context`. A single input is the question, whatever its name."""
    if len(fields) == 1:
        own = finder.named(fields[0]) if not question and (declared or fields[0] != "question") else None
        return {fields[0]: question or own or _question(finder)}
    main = question_field(fields, optional)
    if question and not main:
        raise InputError(
            f"The inputs {listed(fields)} are each read from the column of that name. Rename the column, "
            f"and drop {option('question_column')}."
        )
    found = {main: question} if main and question else {}
    apart = {*found, *(() if declared else ("question", "context")), *(("context",) if context else ())}
    found = {name: finder.require(name) for name in fields if name not in apart} | found
    if "question" in fields and "question" not in found:
        found["question"] = _question(finder)
    return found


def _question(finder: ColumnFinder) -> SampledColumn:
    """Take the question's column: by a common name, else a chat, else the only column of sentences."""
    chats = (column for column in finder.free(finder.top) if is_chat(column) and has_turn_of(column, "user"))
    found = (
        finder.usual(finder.top, names.QUESTION[:4], "question")
        or next(chats, None)
        or finder.search(names.QUESTION[:4], "question")
        or finder.lone(names.LONG_QUESTION)
    )
    if found is None:  # a document, under a name such as `body` or one of the user's own
        found = finder.search(names.QUESTION, "question")
        free = finder.free(leaves(finder.top))
        prose = [c for c in free if c.is_prose]
        likely = [
            c for c in prose if names.may_be_input(c.name) and not names.UNSURE_INPUT.search(plain(c.name))
        ]
        prose = likely or [c for c in prose if found is None and not names.WORKING.search(plain(c.name))]
        if found is None and len(prose) != 1:
            raise finder.ambiguous(prose, "question") if prose else finder.missing("question")
        if found is None or (
            len(prose) == 1 and plain(found.name) in names.QUESTION[-1] and not found.is_prose
        ):
            [found] = prose
    return finder.inside(found, names.QUESTION, "question")


def has_history(question: SampledColumn) -> bool:
    """Tell whether a chat has a system message or turns before the question."""
    chats = filter(None, map(turns, question.values))
    return any(conversation([turn._replace(content="text") for turn in chat]).context for chat in chats)
