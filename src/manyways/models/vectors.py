"""Sentence vectors, rounded to one byte a number and packed as text for the store and the program file."""

import base64
import zlib
from typing import TYPE_CHECKING, Self, TypeAlias

from pydantic import Field, model_validator

from manyways.core.settings import FrozenModel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.int8]"
"""One rounded vector, or a row for each. A program that has none never imports NumPy."""
_LENGTH = 127
"""Vectors are scaled to this length, then rounded. At any width, that moves a cosine by about 0.003."""


def rounded(vectors: "NDArray[np.floating]") -> Vectors:
    """Return the vectors as they are saved. Nothing uses unrounded ones, so a loaded program is the same."""
    import numpy as np

    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    whole: Vectors = np.rint(_LENGTH * vectors / np.maximum(lengths, 1e-30)).astype(np.int8)
    return whole


def to_line(vector: Vectors) -> str:
    """Return a vector as a stored reply holds it."""
    return base64.b64encode(vector.tobytes()).decode()


def from_line(line: str) -> Vectors:
    import numpy as np

    return np.frombuffer(base64.b64decode(line), np.int8)


class PackedVectors(FrozenModel):
    """A matrix of bytes, compressed by zlib and written in base 64."""

    count: int = Field(ge=1)
    width: int = Field(ge=1, le=65_536)
    data: str = Field(repr=False)

    @classmethod
    def of(cls, vectors: Vectors) -> Self:
        packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # vectors have no repeats to look for
        data = base64.b64encode(packer.compress(vectors.tobytes()) + packer.flush()).decode()
        return cls(count=len(vectors), width=vectors.shape[1], data=data)

    def unpacked(self) -> Vectors:
        import numpy as np

        unpacker = zlib.decompressobj()
        raw = unpacker.decompress(base64.b64decode(self.data), self.count * self.width + 1)
        if not unpacker.eof:
            raise zlib.error
        return np.frombuffer(raw, np.int8).reshape(self.count, self.width)

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        try:
            self.unpacked()
        except (zlib.error, ValueError, OverflowError):
            raise ValueError("the vectors cannot be unpacked") from None
        return self
