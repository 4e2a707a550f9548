"""A field whose labels were inferred from examples, so that a value outside them may yet be right."""

from manyways.answers.spelling import label_key
from manyways.answers.types.label import LabelType
from manyways.answers.types.text import TextType


class OpenLabelType(TextType):
    """Reads a known label in its own spelling, and any other value as it is written."""

    def __init__(self, labels: LabelType) -> None:
        super().__init__()
        self._labels = labels

    def read_marked(self, passage: str) -> str | None:
        return self._labels.key(passage) or passage

    def read_refusal(self, passage: str) -> str | None:
        return self._labels.read_refusal(passage)

    def normalise(self, answer: str) -> str | None:
        return self._labels.normalise(answer) or (super().normalise(answer) and label_key(answer))

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        """Keep the accents that tell two labels apart."""
        return (a, b) if self._labels.key(a) and self._labels.key(b) else super().comparable(a, b)

    def is_exact(self, passage: str) -> bool:
        return self._labels.is_exact(passage) or super().is_exact(passage)
