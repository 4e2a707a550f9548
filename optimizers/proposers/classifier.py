"""The classifier as a proposer."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Context, Proposer
from manyways.programs.ways.base import Way
from manyways.programs.ways.classifier import Classifier


class ClassifierWays(Proposer):
    """Proposes a classifier that is fitted on the labels, where the answers are classes."""

    async def propose(self, context: Context) -> Sequence[Way]:
        return [Classifier()] if Classifier.suits(context.task, context.training_set) else []
