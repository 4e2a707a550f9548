"""Extracting answers from replies, comparing them and voting.

`extract`, `same` and `vote` are public. The rest of manyways calls `answer_type_for`, which returns the
object that extracts, normalises and grades a task's answers, and `read_golds`, which infers that type.
"""

from manyways.answers.base import BaseAnswerType as BaseAnswerType
from manyways.answers.base import Reading as Reading
from manyways.answers.golds import GoldColumn as GoldColumn
from manyways.answers.golds import are_labels as are_labels
from manyways.answers.golds import classes_in as classes_in
from manyways.answers.golds import field_of as field_of
from manyways.answers.golds import final_answers as final_answers
from manyways.answers.golds import infer_type as infer_type
from manyways.answers.golds import read_golds as read_golds
from manyways.answers.reading import answer_type_for as answer_type_for
from manyways.answers.reading import canonical as canonical
from manyways.answers.reading import extract, same, vote
from manyways.answers.reading import is_readable as is_readable
from manyways.answers.replies.non_answers import stated_confidence as stated_confidence
from manyways.answers.spelling import label_key as label_key
from manyways.answers.types.choice import options_in as options_in
from manyways.answers.types.record import RecordType as RecordType

__all__ = ["extract", "same", "vote"]
