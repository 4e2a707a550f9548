"""Answer scoring: the judge's estimate that a reply is right."""

import math
import re
from collections.abc import Mapping
from typing import Literal

import dspy

from manyways.core.cells import Cell, Rating
from manyways.core.errors import CallFailed
from manyways.core.settings import FrozenModel
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.asking.adapter import without_thinking
from manyways.programs.asking.questions import whole_text
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step, reply_of
from manyways.signatures.score_answer import ScoreAnswer, VerifyAnswer

_SCALE = re.compile(r"\b1\s*(?:-|–|to)\s*10\b|(?:/|out of)\s*10\b")
_NUMBER = r"(?<![\d.])(10|[1-9](?:\.\d+)?)(?!\d)"
_NAMED_NUMBER = re.compile(r"(?:rating|score|rate)\D{0,30}" + _NUMBER, re.IGNORECASE)
_MAYBE_TEN = re.compile(r"(?<![\d.])1(?:\s*(?:-|–|to)\s*1?)?\Z")  # or the start of "1 to 10"


class JudgeSpec(FrozenModel):
    scale: Literal["one_to_ten", "yes_or_no"] = "one_to_ten"
    model: str | None = None
    """None for the program's main model."""


class Judge(dspy.Module):
    def __init__(self, task: Task, spec: JudgeSpec, roles: Roles) -> None:
        super().__init__()
        self.task = task
        if spec.scale == "one_to_ten":
            self.score = Step(ScoreAnswer, roles, "judge", named=spec.model, embedded_max_tokens=8)
        else:
            self.score = Step(
                VerifyAnswer, roles, "judge", named=spec.model, embedded_max_tokens=1, top_logprobs=5
            )
        self._compiled = True  # hides it from optimizers: the policy's weights were fitted to this prompt

    async def rate(self, question: Question, cell: Cell) -> Rating:
        if cell.status == "failed":
            return Rating(None, Usage())
        try:
            prediction = await self.score.acall(
                question=whole_text(self.task, question), proposed_solution=without_thinking(cell.text)
            )
        except CallFailed:
            return Rating(None, Usage())
        reply = reply_of(prediction)
        score = chance_of_yes(reply.logprobs or {})
        if score is None:
            score = read_score(reply.text, truncated=reply.truncated)
        return Rating(score, reply.usage)


def chance_of_yes(logprobs: Mapping[str, float]) -> float | None:
    """Yes's share of the probability that the first token is Yes or No. None if it is likely neither."""
    mass = {"yes": 0.0, "no": 0.0}
    for token, logprob in logprobs.items():
        if (word := token.strip().lower()) in mass:
            mass[word] += math.exp(logprob)
    either = mass["yes"] + mass["no"]
    return mass["yes"] / either if either > 0.1 else None


def read_score(text: str, *, truncated: bool = False) -> float | None:
    """A 1-10 rating divided by 10, or 1 for Yes and 0 for No."""
    if truncated:  # many models write "10" as two tokens
        text = _MAYBE_TEN.sub("", text)
    text = _SCALE.sub(" ", without_thinking(text))
    if named := _NAMED_NUMBER.findall(text):
        return float(named[-1]) / 10
    if word := re.match(r"\W*(yes|no)\b", text, re.IGNORECASE):
        return float(word[1].lower() == "yes")
    lines = text.splitlines() or [""]
    for line in (lines[0], lines[-1]):
        if bare := re.fullmatch(rf"\W*{_NUMBER}\W*", line):
            return float(bare[1]) / 10
    return None
