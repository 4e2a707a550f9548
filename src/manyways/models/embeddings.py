"""Hosted embeddings. Texts are sent in batches, and stored one by one, so that any batch reuses them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from manyways.core.chat import ChatRequest, Message, Reply
from manyways.core.concurrency import gather
from manyways.core.errors import CallFailed, ModelError
from manyways.models.engine import Engine, Model
from manyways.models.vectors import Vectors, from_line

BATCH = 64
_SHORTEST = 200  # characters: no embedder's limit is lower


async def embed(
    engine: Engine,
    model: Model,
    texts: Sequence[str],
    complete: Callable[[Model, ChatRequest], Awaitable[Reply]],
) -> Vectors:
    """Return the texts' rounded vectors. `complete` makes each call, as `engine.complete` does."""
    import numpy as np

    model = replace(model, fallbacks=())  # another model's vectors cannot be compared with this one's

    async def call(batch: Sequence[str]) -> list[str]:
        try:
            reply = await complete(model, request(batch))
        except CallFailed as error:
            if error.reason != "too_long" or (len(batch) == 1 and len(batch[0]) < _SHORTEST):
                raise
            if len(batch) == 1:
                return await call([batch[0][: len(batch[0]) // 2]])
            return [*await call(batch[: len(batch) // 2]), *await call(batch[len(batch) // 2 :])]
        lines, length = reply.text.split(), sum(map(len, batch))
        parts = [
            (request([text]), line, round(reply.usage.prompt_tokens * len(text) / length))
            for text, line in zip(batch, lines, strict=True)
        ]
        if len(parts) > 1:
            engine.store_in_parts(model, request(batch), reply, parts)
        return lines

    stored = {text: engine.stored(model, request([text]), used=True) for text in texts}
    lines = {text: reply.text for text, reply in stored.items() if reply}
    new = [text for text in stored if text not in lines]
    batches = await gather(call(new[start : start + BATCH]) for start in range(0, len(new), BATCH))
    lines.update(zip(new, (line for batch in batches for line in batch), strict=True))
    try:
        return np.array([from_line(lines[text]) for text in texts])
    except ValueError:
        raise ModelError(
            f"{model.name} gave vectors of different widths. If its name has come to mean another model, "
            "remove the old ones with `manyways store prune`."
        ) from None


def request(texts: Sequence[str]) -> ChatRequest:
    return ChatRequest(tuple(Message("user", text) for text in texts), max_tokens=1, embed=True)
