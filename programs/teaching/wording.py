"""Rough comparisons of wording, for weeding out what a weak teacher writes."""

import re
from collections import Counter
from collections.abc import Sequence

from manyways.core.task import Question, Task
from manyways.programs.asking.questions import example_text

_COMMON = {"each", "from", "many", "numbe", "that", "then", "there", "this", "total", "what", "which", "with"}


def stems(text: str) -> set[str]:
    """The starts of a text's longer words, and its characters in scripts that use no spaces."""
    return {word[:5] for word in re.findall(r"[\u3040-\u9fff]|[^\W\d]{4,}", text.casefold())}


class Shown:
    """The unlabelled examples that a teacher sees."""

    def __init__(self, task: Task, questions: Sequence[Question]) -> None:
        self.text = example_text(task, questions)
        # Words that the examples share belong to the task, and a good plan will use them.
        counts = Counter(stem for question in questions for stem in stems(example_text(task, [question])))
        self._particular = {stem for stem, count in counts.items() if count == 1}
        self._particular -= stems(task.definition) | _COMMON

    def is_subject_of(self, written: str) -> bool:
        """Whether a text is about one example, so that it would mislead the solver on any other question."""
        used = stems(written)
        return len(used & self._particular) >= max(2, len(used) / 3)
