"""One data set of a study, with its results so far."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from manyways.core.task import Example, Task
from manyways.core.text_table import TextTable
from manyways.data.loading import Dataset
from manyways.evals.comparison import FORMAT_ADAPTER, SELF_CONSISTENCY, Comparison, MethodResult
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.compare import Entry, Experiment
from manyways.evals.table import Table
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import split
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)

HARD_TRIES = 3
_MAX_SAMPLES = 100  # that any method can be set to


@dataclass
class StudySet:
    """A test set, the methods and analyses that apply to it, and what they have found."""

    task: Task
    test: Dataset
    dev: Sequence[Example]
    roles: Roles
    settings: Mapping[str, CompileSettings]
    """Those of every method, since an analysis may run one that the study does not list."""
    hard: int | None = None
    """How many of the hardest questions to keep."""
    methods: list[str] = field(default_factory=list)
    analyses: list[str] = field(default_factory=list)
    results: dict[str, MethodResult] = field(default_factory=dict)
    """The finished methods, by label."""
    tables: list[TextTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    depths: list[Evaluation] = field(default_factory=list)
    """The evaluation of each plan, once `refine-depth` has run."""
    rated_formats: dict[bool, Table] = field(default_factory=dict)
    """The tables of formats, with and without Rewrite. They are kept so that no code is run twice."""

    @property
    def name(self) -> str:
        return self.test.name

    @property
    def stem(self) -> str:
        """How the names of this set's files begin."""
        return re.sub(r"\W+", "-", self.name).strip("-").casefold()

    @property
    def comparison(self) -> Comparison:
        return Comparison.of(self.task, self.name, list(self.results.values()))

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {label: result.evaluation for label, result in self.results.items()}

    def entry(self, method: str) -> Entry:
        return Entry(method, method, self.roles, self.settings[method])

    def shuffled(self, seed_offset: int = 0) -> Sequence[Example]:
        """Return the dev set, or else the test set, in the order in which a teacher sees it.

        It is a compile's order, so `auto` and the papers' methods share their formats and plans.
        """
        seed = self.roles.engine.seed + seed_offset
        return split(self.dev or self.test.examples, None, share=0, seed=seed).dev

    def experiment(self, entry: Entry, seed_offset: int = 0) -> Experiment:
        return Experiment(
            self.task, self.test, [entry], entry.settings.metric, dev=self.shuffled(seed_offset)
        )

    async def run(self, entry: Entry, seed_offset: int = 0) -> MethodResult:
        return await self.experiment(entry, seed_offset).run_entry(entry, self.results.values())

    async def fill(self, ways: Sequence[Way], examples: Sequence[Example], *, rated: bool = False) -> Table:
        """Ask every way on every example."""
        settings = self.settings[FORMAT_ADAPTER]
        panel = Panel(self.task, ways, JudgeSpec(prompts=settings.prompts), self.roles)
        table = Table.of(self.task, examples, panel, metric=settings.metric, width=self.roles.width)
        return await table.with_ways(way.tags for way in panel.ways.values()).filled(rated=rated)

    async def keep_hardest(self, count: int) -> None:
        """Keep the test questions that samples of chain of thought most often get wrong.

        No method uses these samples. One that did would be scored on the replies that picked the questions.
        """
        options = self.settings[SELF_CONSISTENCY]
        tries = options.samples_of(chain_of_thought(self.task), _MAX_SAMPLES + HARD_TRIES)[-HARD_TRIES:]
        kept = hardest(await self.fill(tries, self.test.examples), count)
        self.test = replace(self.test, examples=tuple(kept))

    def note(self, text: str) -> None:
        """Show a caveat now, and keep it for the results."""
        logger.warning("%s: %s", self.name, text)
        self.notes.append(text)


def hardest(table: Table, count: int) -> list[Example]:
    """Return at most `count` examples, those with the most wrong replies, in the table's order."""
    wrong = ((1 - table.grades) * ~table.failed).sum(axis=1)
    chosen = sorted(wrong.nonzero()[0], key=lambda question: -wrong[question])[:count]
    return [table.rows[question].example for question in sorted(chosen)]


def as_json_lines(examples: Sequence[Example]) -> str:
    """Write examples in a form that every command reads."""
    several = any(example.also_right for example in examples)

    def row(example: Example) -> dict[str, object]:
        question = example.question
        table = {"context": asdict(question.grid)} if question.grid else {}
        choices = {"choices": question.choices} if question.choices else {}
        answer = {"answers": example.accepted} if several else {"answer": example.answer}
        return {"id": example.id, **question.inputs, **table, **choices, **answer}

    return "".join(json.dumps(row(example), ensure_ascii=False) + "\n" for example in examples)
