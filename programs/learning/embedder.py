"""Embedders by name: the default one, a hosted one, or none."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from manyways.core.errors import InputError
from manyways.core.usage import Usage
from manyways.models.dispatch.background import in_thread
from manyways.models.embedded import minilm
from manyways.programs.learning.vectors import rounded
from manyways.programs.lm.roles import Roles

DEFAULT_EMBEDDER = minilm.NAME
NO_EMBEDDER = "none"


def embedder_named(given: str | None) -> str | None:
    """Return the embedder's name as a program file holds it, or None for n-grams alone."""
    name = given or os.environ.get("MANYWAYS_EMBEDDER") or DEFAULT_EMBEDDER
    return {NO_EMBEDDER: None, "local": DEFAULT_EMBEDDER}.get(name.lower(), name)


async def embed(name: str, texts: Sequence[str], roles: Roles | None) -> NDArray[np.int8]:
    """Return the texts' rounded vectors."""
    if name == DEFAULT_EMBEDDER:
        return await in_thread(lambda: rounded(minilm.load().embed(texts)))
    raise InputError(f"Unknown embedder {name!r}.")


def usage_of(name: str | None, text: str, roles: Roles | None) -> Usage:
    """Return what embedding this one text costs."""
    return Usage()
