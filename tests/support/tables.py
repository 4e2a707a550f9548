"""Small question-by-way tables, written out or drawn at random. The right answer is always "1"."""

import asyncio
import json
import random
from dataclasses import dataclass, field, replace

from manyways.core.cells import Cell, GradedRow, Rating, Tags
from manyways.core.errors import CapReached
from manyways.core.usage import Usage
from manyways.optimizers.search import SearchSettings, fit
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

    @property
    def ways(self):
        return [traits(name) for name in self.names]

    def rows(self, first=0):
        rows = [_Row(self, question) for question in range(first, first + self.questions)]
        by_field = dict.fromkeys(self.fields, lambda found: found.key == RIGHT)
        return [GradedRow(str(r.question), r, r.grade, self.gold_class(r.question), by_field) for r in rows]

    def fit(self, width=8, sampler=None, **settings):
        settings = SearchSettings(**{"trials": 30, "judge": self.score is not None} | settings)
        return asyncio.run(fit(self.ways, self.rows(), settings, width=width, sampler=sampler))


def by_skill(skills, **costs):
    """Each way is right at its own rate, and otherwise wrong in one of many ways."""

    def answer(way, question, draw):
        family = way.partition("#")[0]
        text = RIGHT if draw.random() < skills[family] else str(draw.randrange(2, 40))
        return cell(text, **{name: values[family] for name, values in costs.items()})

    return answer


@dataclass
class _Row:
    scripted: ScriptedTable
    question: int
    cells: dict = field(default_factory=dict)

    async def cell(self, way):
        if way not in self.cells:
            await self._call(self.scripted.asked, way)
            found = self.scripted.answer(way, self.question, self._random("cell", way))
            self.cells[way] = found if isinstance(found, Cell) else cell(found)
        return self.cells[way]

    async def rating(self, way):
        await self._call(self.scripted.rated, way)
        return Rating(
            self.scripted.score(self.cells[way].key, self._random("score", way)), Usage(1, 0, 10, None)
        )

    def grade(self, found):
        self.scripted.graded.append(found)
        return self.scripted.grade(found, self.question)

    def _random(self, *purpose):
        return random.Random(str((self.scripted.seed, self.question, *purpose)))

    async def _call(self, log, way):
        scripted = self.scripted
        if scripted.cap is not None and len(scripted.asked) + len(scripted.rated) >= scripted.cap:
            raise CapReached("The cap.")
        log.append((self.question, way))
        for _ in range(0 if scripted.jitter is None else self._random(scripted.jitter, way).randrange(30)):
            await asyncio.sleep(0)
