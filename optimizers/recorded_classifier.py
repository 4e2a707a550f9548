"""The classifier as one more way of a recorded table, which learns from the table's own questions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

from manyways.answers import answer_type_for, canonical
from manyways.core.cells import Cell, Rating
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.evals.folds import OutOfFold
from manyways.evals.recorded import NOT_RECORDED, RecordedQuestion
from manyways.evals.table import Source, Table
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.learning_curve import learning_curve
from manyways.optimizers.search import race_order
from manyways.optimizers.unlabelled import learn_from_unlabelled
from manyways.programs.evidence import LearningCurve
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.classifier import Hyperparameters
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.panel import Panel

# The labels come from the gold answers. Knowing them all, a fold would know the class of each question that
# it holds out, while a new question may well have another.
_WAY = Classifier(settings=Hyperparameters(unseen_labels=False))
_RECURRING = 3
"""An answer to this many unlabelled questions is a class, even if no labelled question has it."""


@dataclass(frozen=True, slots=True)
class RecordedClassifier:
    """A classifier, and the key that the recorded replies have for each of its own keys."""

    source: OutOfFold
    keys: Mapping[str | None, str]
    task: Task

    @classmethod
    async def of(
        cls, dev: Table, unlabelled: Sequence[RecordedQuestion], settings: SearchSettings
    ) -> Self | None:
        """Return the classifier of a table's questions and gold answers, or None if none suits them."""
        answers = Counter(answer for each in unlabelled for answer in {c.answer for c in each.candidates})
        recurring = [answer for answer, count in answers.items() if count >= _RECURRING]
        spellings = [*(row.example.answer for row in dev.rows), *recurring]
        by_key = {key: s for s in spellings[::-1] if s and (key := canonical(s, dev.task.answer_type))}
        task = Task("", "label", labels=tuple(sorted(by_key.values())))
        examples = [dev.rows[n].example for n in race_order(len(dev.rows), settings)]
        if not Classifier.suits(task, rows := TrainingSet.of(examples)):
            return None
        rows = await rows.embedded(settings.embedder, None, task)
        panel = Panel(task, [_WAY], JudgeSpec(), cast(Roles, None), rows)  # no way of it asks a model
        keys = {answer_type_for(task).key(label): key for key, label in by_key.items()}
        return cls(OutOfFold(panel, (example.question for example in examples)), keys, task)

    async def learn(self, unlabelled: Table, raced: Table) -> str:
        """Learn from the best recorded way's answers to these questions too, and return a note of that."""
        return await learn_from_unlabelled(unlabelled, raced, self.source)

    async def learning_curve(self, seed: int) -> LearningCurve | None:
        return await learning_curve(self.task, self.source.training_set, cast(Roles, None), seed)

    def added_to(self, table: Table) -> Table:
        """Return a table that has no cells yet, with the classifier as its last way."""
        rows = (replace(row, source=_WithClassifier(cast(Source, row.source), self)) for row in table.rows)
        return replace(table, rows=tuple(rows), ways=(*table.ways, _WAY.tags))


@dataclass(frozen=True, slots=True)
class _WithClassifier:
    recorded: Source
    classifier: RecordedClassifier

    async def answer(self, way: str, question: Question) -> Cell:
        if way != _WAY.name:
            return await self.recorded.answer(way, question)
        if not question.text.strip():
            return NOT_RECORDED
        cell, keys = await self.classifier.source.answer(way, question), self.classifier.keys
        scores = {keys[key]: score for key, score in cell.scores.items()}
        return replace(cell, key=cell.key and keys[cell.key], scores=scores)

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return Rating(None, Usage()) if way == _WAY.name else await self.recorded.rate(way, question, cell)
