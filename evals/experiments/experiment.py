"""One data set of a study: it runs the methods and fills the tables that analyses read."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from manyways.core.errors import InputError
from manyways.core.task import Example, Task
from manyways.core.text_table import TextTable
from manyways.evals.comparison import (
    AUTO,
    AUTO_EVOLVE,
    COT,
    FORMAT_ADAPTER,
    SELF_CONSISTENCY,
    Comparison,
    MethodResult,
)
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.compare import MethodConfig, compare, run_method
from manyways.evals.experiments.tables import by_mean_grade
from manyways.evals.table import Table
from manyways.optimizers.proposers.base import Context, Proposer
from manyways.optimizers.proposers.formats import FormatWays
from manyways.optimizers.proposers.plans import PlanWays
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import split
from manyways.programs.baselines.methods import build_method
from manyways.programs.failures import Failures
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)

HARD_TRIES = 3
_MOST_SAMPLES = 100  # of any method


@dataclass
class Experiment:
    """A data set, the methods and analyses that apply to it, and their results so far."""

    name: str
    task: Task
    examples: Sequence[Example]
    """The questions that are scored."""
    dev: Sequence[Example]
    roles: Roles
    settings: Mapping[str, CompileSettings]
    """Of every method that there is, since an analysis may need one that the study does not compare."""
    seeds: int
    repeats: int
    hard: int | None = None
    """How many of the hardest questions to keep."""
    equal_tokens: bool = False
    methods: list[str] = field(default_factory=list)
    analyses: list[str] = field(default_factory=list)
    runs: dict[str, MethodResult] = field(default_factory=dict, init=False)
    """The finished methods, by label."""
    failures: dict[str, Failures] = field(default_factory=dict, init=False)
    """Of every method that ran, even if the set was then skipped."""
    depths: list[Evaluation] = field(default_factory=list, init=False)
    """The scores of each plan, once the analysis of depth has run."""
    tables: list[TextTable] = field(default_factory=list, init=False)
    notes: list[str] = field(default_factory=list, init=False)
    _rated: dict[bool, Table] = field(default_factory=dict, init=False)

    @property
    def stem(self) -> str:
        """How the names of this set's files begin."""
        return re.sub(r"\W+", "-", self.name).strip("-").casefold()

    @property
    def scores(self) -> dict[str, Evaluation]:
        return {label: by_mean_grade(run.evaluation) for label, run in self.runs.items()}

    @property
    def metric(self) -> str:
        """What the grades are. A study grades every method alike."""
        return next(iter(self.runs.values())).evaluation.metric

    @property
    def comparison(self) -> Comparison:
        return Comparison.of(self.task, self.name, list(self.runs.values()))

    def note(self, text: str) -> None:
        """Show a caveat now, and keep it for the results."""
        logger.warning("%s: %s", self.name, text)
        self.notes.append(text)

    def seen(self, offset: int = 0) -> Sequence[Example]:
        """Return what the steps that run once per task look at, in the order that the seed gives.

        It is the order of a compile, so `auto` and the papers' methods show the teacher the same examples.
        """
        return split(self.dev or self.examples, None, share=0, seed=self.roles.engine.seed + offset).dev

    def config(self, method: str) -> MethodConfig:
        return MethodConfig(method, method, self.roles, self.settings[method])

    async def evaluate(self, config: MethodConfig, offset: int = 0) -> MethodResult:
        return await run_method(config, self.task, self.examples, self.seen(offset), self.runs.values())

    async def run(self, method: str) -> None:
        """Evaluate a method, and keep its result."""
        result = self.runs[method] = await self.evaluate(self.config(method))
        self.runs = {name: self.runs[name] for name in self.methods if name in self.runs}
        self.failures[method] = result.evaluation.failures

    async def match_tokens(self) -> None:
        """Run Self-Consistency again with the tokens of `auto`, if they buy another vote."""
        if AUTO not in self.runs:
            raise InputError("It needs the results of auto.")
        pair = [self.config(SELF_CONSISTENCY), replace(self.config(AUTO), spec=self.runs[AUTO].spec)]
        comparison = await compare(pair, self.task, self.examples, data=self.name, equal_tokens=True)
        for result in comparison.entries[len(pair) :]:
            self.runs[result.label], self.failures[result.label] = result, result.evaluation.failures

    async def keep_hardest(self, count: int) -> None:
        """Keep the questions that samples of chain of thought most often get wrong.

        They are samples that no method uses, or its score on the subset would be rigged.
        """
        options = self.settings[SELF_CONSISTENCY]
        tries = options.samples_of(chain_of_thought(self.task), _MOST_SAMPLES + HARD_TRIES)
        self.examples = hardest(await self.fill(tries[-HARD_TRIES:], self.examples), count)

    async def formats(self, *, rewrite: bool = True) -> list[Way]:
        """Return all that Format-Adapter proposes, before it selects."""
        return await self._propose(FormatWays, FORMAT_ADAPTER, {} if rewrite else {"rewrite": False})

    async def rated_formats(self, *, rewrite: bool = True) -> Table:
        """Return every format's answers and scores. They are kept, so that no code is run twice."""
        if rewrite not in self._rated:
            ways = await self.formats(rewrite=rewrite)
            self._rated[rewrite] = await self.fill(ways, self.seen(), rated=True)
        return self._rated[rewrite]

    async def plans(self) -> list[Way]:
        """Return Auto-Evolve's plan at each depth."""
        return await self._propose(PlanWays, AUTO_EVOLVE, {"chains": 1})

    async def baseline(self, method: str = COT) -> Table:
        """Run chain of thought or Self-Consistency on the questions that the formats are selected on."""
        program = await build_method(method, self.task, self.roles, self.settings[method], ())
        return await self.fill(program.spec.ways, self.seen())

    async def fill(self, ways: Sequence[Way], examples: Sequence[Example], *, rated: bool = False) -> Table:
        """Ask every way on every example."""
        settings = self.settings[FORMAT_ADAPTER]
        panel = Panel(self.task, ways, JudgeSpec(prompts=settings.prompts), self.roles)
        metric = "f1" if settings.metric == "f1" else "accuracy"  # a study's tables hold mean grades
        table = Table.of(self.task, examples, panel, metric=metric, width=self.roles.width)
        return await table.with_ways(way.tags for way in panel.ways.values()).filled(rated=rated)

    async def _propose(self, kind: type[Proposer], method: str, changes: Mapping[str, object]) -> list[Way]:
        settings = self.settings[method].model_copy(update={"method": method, **changes})
        context = Context.unlabelled(self.task, self.roles, settings, [e.question for e in self.seen()])
        return [settings.applied(way) for way in await kind().propose(context)]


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
