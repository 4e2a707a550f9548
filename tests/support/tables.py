"""Small question-by-way tables, written out or drawn at random. The right answer is always "1"."""

import asyncio
import json
import random
from dataclasses import dataclass, field, replace
from functools import partial

from manyways.core.cells import Cell, Rating, Tags
from manyways.core.errors import CapReached
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.search import fit
from manyways.programs.policies.base import Responses, replay

RIGHT, FAILED = "1", "failed"


def cell(answer, tokens=100, cost=None, text=""):
    if answer == FAILED:
        return Cell("failed", None, None, Usage())
    return Cell("answered" if answer else "abstained", answer, answer, Usage(1, 0, tokens, cost), text)


def record(**answers):
    """A reply with these fields. None leaves a field unanswered."""
    given = {name: int(answer) for name, answer in answers.items() if answer}
    fields = {name: cell(answer, tokens=0) for name, answer in answers.items()}
    return replace(cell(json.dumps(given) if given else None), fields=fields)


def run(policy, answers, scores=()):
    """Replay a policy on one question, given an answer and perhaps a score for each of its ways."""
    cells = {way: cell(answer) for way, answer in zip(policy.ways, answers, strict=True)}
    ratings = {way: Rating(score, Usage(1)) for way, score in zip(policy.ways, scores, strict=False)}
    return replay(policy, Responses(cells, ratings))


def traits(name):
    """`cot`, `direct`, `plan2` (at depth 2), `plan2b` (another chain), or a format. `x#2` repeats x."""
    family = name.partition("#")[0]
    if family.startswith("plan"):
        return Tags(name, family, depth=int(family[4]))
    return Tags(name, family, None if family in ("cot", "direct") else family)


@dataclass
class ScriptedTable:
    """Rows whose cells come from `answer(way, question, random)`, with a log of every call."""

    names: list
    answer: object
    questions: int = 60
    score: object = None
    """From an answer and a random generator to the judge's score."""
    grade: object = lambda found, question: found.key == RIGHT
    gold_class: object = lambda question: None
    fields: tuple = ()
    """Of a record. Each is right when it is "1"."""
    seed: int = 0
    cap: int | None = None
    jitter: int | None = None
    """Seeds the order in which replies arrive."""
    asked: list = field(default_factory=list)
    rated: list = field(default_factory=list)
    graded: list = field(default_factory=list)
    dev: Table | None = None
    """The table of the last fit."""

    @property
    def ways(self):
        return [traits(name) for name in self.names]

    def table(self, first=0, width=16):
        source = _Source(self)
        rows = tuple(
            Row(
                Example(str(n), Question({"question": str(n)})),
                partial(source.grade, n),
                source,
                gold_class=self.gold_class(n),
                field_grader=(lambda part, found: found.key == RIGHT) if self.fields else None,
                has_user_metric=True,
            )
            for n in range(first, first + self.questions)
        )
        return replace(Table.of(Task("Answer.", "number"), (), width=width), ways=tuple(self.ways), rows=rows)

    def rows(self, first=0):
        return self.table(first).rows

    def fit(self, width=16, sampler=None, **settings):
        settings = SearchSettings(**{"trials": 30, "judge": self.score is not None} | settings)
        self.dev = self.table(width=width)
        return asyncio.run(fit(self.dev, settings, sampler=sampler))


def by_skill(skills, **costs):
    """Each way is right at its own rate, and otherwise wrong in one of many ways."""

    def answer(way, question, draw):
        family = way.partition("#")[0]
        text = RIGHT if draw.random() < skills[family] else str(draw.randrange(2, 40))
        return cell(text, **{name: values[family] for name, values in costs.items()})

    return answer


@dataclass
class _Source:
    scripted: ScriptedTable

    async def answer(self, way, question):
        number = int(question.text)
        await self._call(self.scripted.asked, number, way)
        found = self.scripted.answer(way, number, self._random(number, "cell", way))
        return found if isinstance(found, Cell) else cell(found)

    async def rate(self, way, question, found):
        number = int(question.text)
        await self._call(self.scripted.rated, number, way)
        return Rating(
            self.scripted.score(found.key, self._random(number, "score", way)), Usage(1, 0, 10, None)
        )

    def grade(self, number, found):
        self.scripted.graded.append(found)
        return self.scripted.grade(found, number)

    def _random(self, number, *purpose):
        return random.Random(str((self.scripted.seed, number, *purpose)))

    async def _call(self, log, number, way):
        scripted = self.scripted
        if scripted.cap is not None and len(scripted.asked) + len(scripted.rated) >= scripted.cap:
            raise CapReached("The cap.")
        log.append((number, way))
        jitter = scripted.jitter
        for _ in range(0 if jitter is None else self._random(number, jitter, way).randrange(30)):
            await asyncio.sleep(0)
