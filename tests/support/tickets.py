"""Made-up tickets whose words tell their team, and an embedding model that knows those words."""

import random

from manyways.core.task import Example, Question, Task
from support.server import Scripted

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment"],
    "shipping": ["parcel", "courier", "delivery", "tracking"],
    "login": ["password", "locked", "username", "captcha"],
}
SYNONYMS = {"billing": "money", "shipping": "truck", "login": "passkey"}
"""No ticket has these, so only the embedding model knows their teams."""
FILLER = ["please", "help", "today", "my", "the", "again", "urgent", "problem", "with", "about", "thanks"]
ROUTING = Task("Route the ticket.", "label", labels=tuple(WORDS))


def tickets(count, seed=0):
    draw, teams = random.Random(seed), list(WORDS)
    for number in range(count):
        team = teams[number % len(teams)]
        text = " ".join([*draw.sample(FILLER, 4), *draw.sample(WORDS[team], 2)])
        yield Example(str(number), Question({"question": text}), team)


def embeddings(body, width=8):
    """Reply to an embeddings request, last text first, as the API allows."""

    def vector(text):
        words = text.split()
        counts = [sum(word in [*WORDS[team], SYNONYMS[team]] for word in words) for team in WORDS]
        return [*counts, 0.1] + [0.0] * (width - 4)

    data = [{"index": n, "object": "embedding", "embedding": vector(t)} for n, t in enumerate(body["input"])]
    tokens = sum(len(text.split()) for text in body["input"])
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return Scripted(body={"object": "list", "model": body["model"], "data": data[::-1], "usage": usage})
