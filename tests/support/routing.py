"""Model-written tickets, and a scripted model that routes them. It proves plumbing, never accuracy."""

import json
import random
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from support.steps import system_of, user_of
from support.world import World

TOPICS = {
    "billing": ("invoice", "charge", "refund", "payment"),
    "shipping": ("parcel", "courier", "delivery", "tracking"),
    "account": ("password", "login", "username", "profile"),
    "hardware": ("screen", "battery", "charger", "keyboard"),
}
_OPENINGS = (
    "Please look at the",
    "I have a question about my",
    "Something is wrong with the",
    "Help with my",
)


def tickets(count, start=0, vague=0.2):
    """Rows whose label a word gives away, except for the `vague` share, which only the model can route."""
    rows = []
    for number in range(start, start + count):
        draw = random.Random(number)
        label = draw.choice(list(TOPICS))
        topic = "matter" if draw.random() < vague else draw.choice(TOPICS[label])
        rows.append({"text": f"{draw.choice(_OPENINGS)} {topic}, case {number}", "label": label})
    return rows


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def _chance(*texts):
    return zlib.crc32("".join(texts).encode()) % 9973 / 9973


@dataclass
class Router(World):
    """Each prompt has a rate of mistakes of its own, from `least` to `most`, and makes different ones."""

    answers: dict = field(default_factory=lambda: {row["text"]: row["label"] for row in tickets(5000)})
    """What it answers to each question when it makes no mistake."""
    least: float = 0.02
    most: float = 0.25

    def __post_init__(self):
        self.labels = sorted(set(self.answers.values()))

    def question_of(self, body):
        """The question that a request asks, which follows any demos."""
        user = user_of(body).strip()
        return next((user[start:] for start in range(len(user)) if user[start:] in self.answers), None)

    def answer(self, system, user):
        question = self.question_of({"messages": [{"content": user}]})
        way, label = system[:2000], self.answers.get(question, self.labels[0])
        if _chance(user, way) < self.least + (self.most - self.least) * _chance(way):
            label = self.labels[int(_chance(way, user, "slip") * len(self.labels))]
        if "program that prints" in system:
            return f"```python\nprint({label!r})\n```"
        return json.dumps({"answer": label}) if "JSON object" in system else f"I read it.\nAnswer: {label}"

    def score(self, signature, question, proposed_solution=""):
        return "Yes" if _chance(question, proposed_solution) < 0.7 else "No"

    def asked(self, requests, words=""):
        """The question of each request whose system prompt holds these words."""
        return [q for body in requests if words in system_of(body) and (q := self.question_of(body))]
