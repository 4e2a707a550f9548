"""Answer scoring: the judge's estimate that a reply is right."""

import functools
import logging
import math
import re
from collections.abc import Mapping
from typing import Literal

import dspy

from manyways.core.cells import Cell, Rating
from manyways.core.errors import CallFailed
from manyways.core.settings import FrozenModel
from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.core.usage import Usage
from manyways.programs.lm.predict import predict
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import whole_text
from manyways.signatures.answer import task_text
from manyways.signatures.prompt_sets import PROMPT_SETS, PromptSetName
from manyways.signatures.score_answer import ScoreAnswer

logger = logging.getLogger(__name__)

_SCALE = re.compile(r"\b1\s*(?:-|–|to)\s*10\b|(?:/|out of)\s*10\b")
_NUMBER = r"(?<![\d.])(10|[1-9](?:\.\d+)?)(?!\d)"
_NAMED_NUMBER = re.compile(r"(?:rating|score|rate)\D{0,30}" + _NUMBER, re.IGNORECASE)
_RATING = re.compile(
    r"\b(?:rating|score|rate (?:it|this|the)(?: \w+){0,2}?)(?:\W{1,8}(?:is|of|as|an?)\b){0,3}\W{0,12}"
    + _NUMBER,
    re.IGNORECASE,
)
_MAYBE_TEN = re.compile(r"(?<![\d.])1(?:\s*(?:-|–|to)\s*1?)?\Z")  # or the start of "1 to 10"


class JudgeSpec(FrozenModel):
    """The judge, as a program file records it."""

    scale: Literal["one_to_ten", "yes_or_no"] = "one_to_ten"
    model: str | None = None
    """None for the program's main model."""
    prompts: PromptSetName | None = None
    """None for the set that suits the judge's model."""


class Judge:
    """Scores replies. It is no `dspy.Module`, so optimizers leave the prompt that a policy was fitted to."""

    def __init__(self, task: Task, spec: JudgeSpec, roles: Roles) -> None:
        self.task, self.spec, self.roles = task, spec, roles

    @functools.cached_property
    def predictor(self) -> dspy.Predict:
        """The scoring step. It is made on first use, since it needs the judge's model and a vote does not."""
        prompts = PROMPT_SETS[self.spec.prompts or self.roles.prompts_for("judge", named=self.spec.model)]
        if self.spec.scale == "one_to_ten":
            return prompts.score_answer.predictor()
        predictor = prompts.verify_answer.predictor()
        predictor.update_config(top_logprobs=5)
        return predictor

    async def rate(self, question: Question, cell: Cell) -> Rating:
        """Score a reply from 0 to 1. The score is None if the call fails or its reply cannot be read."""
        if cell.status == "failed" or not cell.text:  # a user's rule abstains with no text
            return Rating(None, Usage())
        inputs = {
            "task": task_text(self.task),
            "question": whole_text(self.task, question),
            "proposed_solution": without_thoughts(cell.text).strip(),
        }
        try:
            reply = (await predict(self.predictor, inputs, self.roles, "judge", model=self.spec.model)).reply
        except CallFailed as error:
            logger.warning("A call to the judge failed, so a reply goes unscored: %s", error)
            return Rating(None, Usage())
        if self.predictor.signature is ScoreAnswer:  # which explains before it rates
            return Rating(None if reply.truncated else read_rating(reply.text), reply.usage)
        score = chance_of_yes(reply.logprobs or {})
        return Rating(
            read_score(reply.text, truncated=reply.truncated) if score is None else score, reply.usage
        )


def read_rating(text: str) -> float | None:
    """Return the rating that closes an explanation, divided by 10, and no other number in it."""
    text = _SCALE.sub(" ", without_thoughts(text).strip())
    rated = _RATING.findall(text) or re.findall(rf"\A\W*{_NUMBER}\W*\Z", text.rpartition("\n")[2])
    return float(rated[-1]) / 10 if rated else None


def chance_of_yes(logprobs: Mapping[str, float]) -> float | None:
    """Return Yes's share of the chance that the first token is Yes or No. None if it is likely neither."""
    mass = {"yes": 0.0, "no": 0.0}
    for token, logprob in logprobs.items():
        if (word := token.strip().lower()) in mass:
            mass[word] += math.exp(logprob)
    either = mass["yes"] + mass["no"]
    return mass["yes"] / either if either > 0.1 else None


def read_score(text: str, *, truncated: bool = False) -> float | None:
    """Read a reply that should be a score alone: a rating divided by 10, or 1 for Yes and 0 for No."""
    if truncated:  # many models write "10" as two tokens
        text = _MAYBE_TEN.sub("", text)
    text = _SCALE.sub(" ", without_thoughts(text).strip())
    if named := _NAMED_NUMBER.findall(text):
        return float(named[-1]) / 10
    if word := re.match(r"\W*(yes|no)\b", text, re.IGNORECASE):
        return float(word[1].lower() == "yes")
    lines = text.splitlines() or [""]
    for line in (lines[0], lines[-1]):
        if bare := re.fullmatch(rf"\W*{_NUMBER}\W*", line):
            return float(bare[1]) / 10
    return None
