"""The peer `knn-few-shot`: DSPy's `KNNFewShot` picks each question's demos for our chain-of-thought prompt.

It has the rows, the embedder and the number of demos that `nearest-demos` has. It bootstraps none of the
demos, which would take up to four more calls for each question.
"""

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import dspy
import numpy as np
from pydantic import JsonValue

from manyways.core.task import Question, Task
from manyways.evals.comparison import KNN_FEW_SHOT
from manyways.evals.experiments.peers import labelled_demo
from manyways.models.dispatch.background import in_thread
from manyways.programs.learning.features import Text, text_of
from manyways.programs.learning.similarity import Space
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.options import WayOptions
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.ways.prompt import NEAREST, chain_of_thought

_NGRAM_DIMENSIONS = 2_048
_NOTE = f"DSPy's KNNFewShot gives each question the {NEAREST} nearest dev questions as its demos."

Demos = tuple[dict[str, JsonValue], ...]


class _KnnFewShot(Program):
    """Chain of thought, with other demos for each question."""

    demos: Mapping[Text, Demos]
    """By the text of the question."""

    async def solve(self, question: Question) -> Decision:
        [way] = self.spec.prompts
        ways = (replace(way, demos=self.demos[text_of(question)]),)
        return await Program(self.spec.model_copy(update={"ways": ways}), self.roles).solve(question)


class _Student(dspy.Module):
    """Gives the demos that it was compiled with, so that all the calls can then be made at once."""

    def __init__(self) -> None:
        super().__init__()
        self.predictor = dspy.Predict("number -> answer")

    def forward(self, number: int) -> list[dspy.Example]:
        return list(self.predictor.demos)


async def knn_few_shot(
    task: Task, roles: Roles, options: WayOptions, training_set: TrainingSet, questions: Sequence[Question]
) -> Program:
    """Return the program that answers these questions, each with the demos that `KNNFewShot` gives it."""
    rows, texts = training_set.rows, list(map(text_of, questions))
    # The vectors are made here in one batch, through the engine, so DSPy is given each text by its number.
    vectors = await _vectors(training_set, texts, roles)
    trainset = [dspy.Example(number=n).with_inputs("number") for n in range(len(rows))]

    def embed(inputs: list[str]) -> Any:
        return vectors[[int(each.removeprefix("number: ")) for each in inputs]]

    def as_demo(example: dspy.Example) -> dict[str, JsonValue]:
        row = rows[example.number]
        return labelled_demo(task, row.question, row.answer)

    def pick() -> dict[Text, Demos]:
        optimizer = dspy.KNNFewShot(
            NEAREST, trainset, dspy.Embedder(embed, caching=False), max_bootstrapped_demos=0
        )
        compiled = optimizer.compile(_Student())
        # It prints a line and a progress bar for each question.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return {text: tuple(map(as_demo, compiled(number=n))) for n, text in enumerate(texts, len(rows))}

    ways = [chain_of_thought(task)]
    plain = Program.voting(KNN_FEW_SHOT, task, ways, roles, options, notes=[_NOTE]).spec
    program = _KnnFewShot(plain.learning_from(training_set), roles)
    program.demos = await in_thread(pick)
    return program


async def _vectors(training_set: TrainingSet, questions: Sequence[Text], roles: Roles) -> Any:
    """Return a unit vector for each row and then each question: the embedder's, or its n-grams, hashed."""
    rows = [row.text for row in training_set.rows]
    features = await training_set.features([*rows, *questions], roles)
    if features.vectors is not None:
        return _unit(features.vectors.astype(np.float32))
    ngrams = Space(await training_set.features(rows, roles)).points(features).ngrams.tocoo()
    vectors = np.zeros((ngrams.shape[0], _NGRAM_DIMENSIONS), np.float32)
    np.add.at(vectors, (ngrams.row, ngrams.col % _NGRAM_DIMENSIONS), ngrams.data)
    return _unit(vectors)


def _unit(vectors: Any) -> Any:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
