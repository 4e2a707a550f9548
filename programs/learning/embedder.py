"""A training set's embedder: the default one, which runs here, or a hosted one, which the engine calls."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from manyways.core.errors import InputError, ManywaysError
from manyways.core.settings import FrozenModel
from manyways.core.spelling import option
from manyways.core.usage import Usage
from manyways.models import embeddings
from manyways.models.budget import estimate_tokens
from manyways.models.embedded import minilm
from manyways.models.engine import Model
from manyways.models.vectors import Vectors, rounded
from manyways.programs.lm.roles import Roles, is_redirected

DEFAULT_EMBEDDER = minilm.NAME
_STEP_CHARACTERS = 20_000


def embedder_named(given: str | None) -> str | None:
    """Return the embedder's name as a program file holds it, or None for n-grams alone."""
    name = (given or os.environ.get("MANYWAYS_EMBEDDER") or DEFAULT_EMBEDDER).strip()
    default = dict.fromkeys(["local", DEFAULT_EMBEDDER.lower(), minilm.REPOSITORY.lower()], DEFAULT_EMBEDDER)
    return {"none": None, **default}.get(name.lower(), name)


class HostedModel(FrozenModel):
    """What a hosted embedder's name stood for when the vectors were made."""

    resolved: tuple[str, ...]
    redirected: bool
    """Whether a config defined the name. If so, it never falls back on a public host."""

    @classmethod
    def of(cls, name: str, roles: Roles | None) -> "HostedModel":
        model = hosted_model(name, roles)
        return cls(resolved=model.resolved, redirected=is_redirected(model))


@dataclass(frozen=True, slots=True)
class Embedder:
    """Makes vectors that can be compared with those of a training set, or refuses."""

    name: str
    hosted: HostedModel | None = None

    def check(self, roles: Roles | None) -> None:
        """Raise unless it can run here. That may download the default one, but it makes no call."""
        if self.name != DEFAULT_EMBEDDER:
            self._same_model(roles)
            return
        try:
            minilm.load()
        except ManywaysError as error:
            raise type(error)(
                f"This program needs the embedder {self.name}. {error} To do without it, refit the program: "
                f"compile with {option('start_from')}, and {option('embedder')} set to none."
            ) from error

    async def embed(
        self, texts: Sequence[str], roles: Roles | None, like: "Vectors | None" = None
    ) -> Vectors:
        """Return the texts' rounded vectors, which must be as wide as `like`."""
        if self.name == DEFAULT_EMBEDDER:
            vectors = await _embed_here(texts)
        else:
            model = self._same_model(roles)
            assert roles is not None
            vectors = await embeddings.embed(roles.engine, model, texts, roles.complete)
        if like is not None and vectors.shape[1] != len(like):
            raise self._refusal(f"its vectors had {len(like):,} numbers, and now have {vectors.shape[1]:,}")
        return vectors

    def usage(self, texts: Sequence[str], roles: Roles | None) -> Usage:
        """Return what one call for these texts alone costs. The batch that they join plays no part."""
        if self.name == DEFAULT_EMBEDDER:
            return Usage()
        return hosted_model(self.name, roles).deployments[0].usage(sum(map(estimate_tokens, texts)), 0)

    def _same_model(self, roles: Roles | None) -> Model:
        then = self.hosted
        try:
            model = hosted_model(self.name, roles)
        except _UnknownEmbedder:
            raise self._refusal("no config here defines that name") from None
        if then and then.resolved != model.resolved:
            raise self._refusal(
                f"that was {', '.join(then.resolved)}, and is now {', '.join(model.resolved)}"
            )
        if then and then.redirected and not is_redirected(model):
            raise self._refusal("a config defined that name, and here it would lead to a public host")
        return model

    def _refusal(self, change: str) -> InputError:
        return InputError(
            f"This program's rows were embedded by {self.name}, but {change}. Give the same "
            f"{option('config')}, or refit the program: compile with {option('start_from')} and "
            f"{option('embedder')}."
        )


async def _embed_here(texts: Sequence[str]) -> Vectors:
    """Embed off the loop's thread, in steps of about a second, so that Ctrl-C does not wait for the rest."""
    import numpy as np

    ordered, vectors = sorted(texts, key=len), dict[str, Vectors]()
    steps = np.cumsum([len(text) for text in ordered]) // _STEP_CHARACTERS
    for _, pairs in groupby(zip(steps, ordered, strict=True), key=itemgetter(0)):
        step = [text for _, text in pairs]
        vectors.update(zip(step, await asyncio.to_thread(_embed_step, step), strict=True))
    return np.array([vectors[text] for text in texts])


def _embed_step(texts: Sequence[str]) -> Vectors:
    return rounded(minilm.load().embed(texts))


class _UnknownEmbedder(InputError):
    pass


def hosted_model(name: str, roles: Roles | None) -> Model:
    """Resolve a hosted embedder's name, without calling it."""
    others = f"{option('embedder')} takes a LiteLLM embedding model, {DEFAULT_EMBEDDER} or none."
    if roles is None:
        raise InputError(
            f"The embedder {name} is hosted, and this command makes no calls. Use {DEFAULT_EMBEDDER} or none."
        )
    try:
        model = roles.engine.model(name)
    except InputError as error:
        if not str(error).startswith("Unknown model"):
            raise
        raise _UnknownEmbedder(
            f"Unknown embedder {name!r}. If it is an alias, give the {option('config')} that defines it. "
            + others
        ) from error
    if model.embedded:
        raise InputError(f"{name} is a language model. {others}")
    return model
