"""One data set of a study: a comparison, and the analyses that fill further tables on its questions."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain

from manyways.core.task import Example
from manyways.core.text_table import TextTable
from manyways.evals.comparison import AUTO_EVOLVE, COT, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.analyses import auto_evolve, format_adapter, size_by_depth
from manyways.evals.experiments.compare import Entry, Experiment, truncation_note
from manyways.evals.experiments.tables import voted
from manyways.evals.table import Table
from manyways.optimizers.proposers.base import Context
from manyways.optimizers.proposers.formats import FormatWays
from manyways.optimizers.proposers.plans import PlanWays
from manyways.optimizers.settings import CompileSettings
from manyways.programs.baselines.methods import fixed_ways
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)

OF_FORMATS = (
    "ablations",
    "no-rewrite",
    "equation-5",
    "gain-by-category",
    "gain-by-format-count",
    "selection-ratio",
    "distinct-answers",
    "score-quality",
    "repeated-sampling",
)
"""These read the questions that the formats are selected on: the dev set, if there is one."""
OF_METHODS = ("tokens", "calls-against-accuracy", "seeds", "refine-depth", "teacher-on-student")
OF_BBH = {"bbh-tasks": auto_evolve.per_task, "bbh-categories": auto_evolve.per_category}
SIZE_BY_DEPTH = "size-by-depth"
"""It adds rows to the table of methods, and so runs with them."""
ANALYSES = (*OF_FORMATS, *OF_METHODS, *OF_BBH, SIZE_BY_DEPTH)

SEEDED = (FORMAT_ADAPTER, AUTO_EVOLVE, "self-discover")
"""The methods whose result depends on which examples their teacher sees."""
HARD_TRIES = 3
_MAX_SAMPLES = 100  # that any method can be set to


@dataclass(kw_only=True)
class StudySet(Experiment):
    """An experiment on one data set, with the analyses that apply to it and what they have found."""

    roles: Roles
    settings: Mapping[str, CompileSettings]
    """Those of every method, since an analysis may run one that the study does not list."""
    hard: int | None = None
    """How many of the hardest questions to keep."""
    analyses: list[str] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    depths: list[Evaluation] = field(default_factory=list)
    """The evaluation of each plan, once `refine-depth` has run."""
    votes: dict[str, Evaluation] = field(default_factory=dict)
    """The rows that `size-by-depth` has scored."""
    voters: Table | None = None
    """The cells that those rows are votes of."""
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
    def evaluations(self) -> dict[str, Evaluation]:
        return super().evaluations | self.votes

    def entry(self, method: str) -> Entry:
        return Entry(method, method, self.roles, self.settings[method])

    def note(self, text: str) -> None:
        """Show a caveat now, and keep it for the results."""
        logger.warning("%s: %s", self.name, text)
        self.notes.append(text)

    def note_failures(self, label: str, scores: Evaluation) -> None:
        """Note how many calls failed and how many replies were cut off, if any."""
        for text in filter(None, (scores.failures.effect(label), truncation_note(label, scores))):
            self.note(text)

    async def keep_hardest(self) -> None:
        """Keep the test questions that samples of chain of thought most often get wrong.

        No method uses these samples. One that did would be scored on the replies that picked the questions.
        """
        options = self.settings[SELF_CONSISTENCY]
        tries = options.samples_of(chain_of_thought(self.task), _MAX_SAMPLES + HARD_TRIES)[-HARD_TRIES:]
        kept = hardest(await self._fill(tries, self.test.examples), self.hard)
        self.test = replace(self.test, examples=tuple(kept))

    def why_not(self, analysis: str) -> str | None:
        """Return the reason that an analysis does not apply to this set, if there is one."""
        if analysis == "seeds" and not any(entry.name in SEEDED for entry in self.entries):
            return f"It needs one of the methods {', '.join(SEEDED)}."
        if analysis == "teacher-on-student" and self.roles.model("teacher").name == self.roles.model().name:
            return "It needs a second model. Name the larger one with --teacher."
        if analysis in OF_BBH and not auto_evolve.bbh_task(self.name):
            return "It is for the tasks of bbh."
        return None

    async def analyse(self, name: str, seeds: int, repeats: int) -> None:
        """Fill the table that an analysis needs, and keep what its function finds."""
        if name == SIZE_BY_DEPTH:
            await self._size_by_depth()
        elif name in OF_METHODS:
            self.tables.append(await self._of_methods(name, seeds))
        else:
            where = ", on the dev questions" if self.dev else ""
            tables = await self._of_formats(name, repeats)
            self.tables += [replace(table, title=table.title + where) for table in tables]

    async def _size_by_depth(self) -> None:
        formats, plans = await self._proposed(FORMAT_ADAPTER), await self._proposed(AUTO_EVOLVE, chains=1)
        table = self.voters = await self._fill([*formats, *plans], self.test.examples)
        names = [way.name for way in formats]
        self.votes = size_by_depth.votes(table, names, [way.name for way in plans])
        self.notes.append(
            f"The formats, in order: {', '.join(names)}. A tie goes to the earliest, so a vote of two ways "
            "differs from the first only where that gave no answer."
        )
        for way in table.names:
            self.note_failures(way, voted(table, [way]))

    async def _of_formats(self, name: str, repeats: int) -> list[TextTable]:
        table, formats = await self._rated_formats(), await self._proposed(FORMAT_ADAPTER)
        categories: dict[str, list[str]] = {}
        for way in formats:
            category = (way.category or "").strip().casefold() or "no category"
            categories.setdefault(category, []).append(way.name)
        match name:
            case "ablations":
                return [format_adapter.ablations(table)]
            case "no-rewrite":
                return [format_adapter.no_rewrite(table, await self._rated_formats(rewrite=False))]
            case "equation-5":
                return format_adapter.error_against_accuracy(table, self.roles.engine.seed)
            case "gain-by-category":
                sampled = voted(await self._baseline(SELF_CONSISTENCY))
                return [format_adapter.gain_by_category(table, categories, sampled)]
            case "gain-by-format-count":
                return [format_adapter.gain_by_format_count(table, voted(await self._baseline(COT)))]
            case "selection-ratio":
                return [format_adapter.selection_ratio(table, categories)]
            case "distinct-answers":
                tables = {SELF_CONSISTENCY: await self._baseline(SELF_CONSISTENCY), "all formats": table}
                return [format_adapter.distinct_answers(tables)]
            case "score-quality":
                return [format_adapter.score_quality(table)]
            case _:  # repeated-sampling
                by_name = {way.name: way for way in formats}
                ways = chain_of_thought(self.task), *(by_name[way] for way in format_adapter.selected(table))
                samples = [self.settings[COT].samples_of(way, repeats) for way in ways]
                repeated = await self._fill(list(chain.from_iterable(samples)), self.for_fitting)
                cot, *others = ([way.name for way in each] for each in samples)
                return [format_adapter.repeated_sampling(repeated, cot, others)]

    async def _of_methods(self, name: str, seeds: int) -> TextTable:
        match name:
            case "tokens":
                return format_adapter.tokens(self.finished)
            case "calls-against-accuracy":
                return auto_evolve.calls_against_accuracy(self.finished)
            case "seeds":
                runs = {method: [first] for method, first in self.evaluations.items() if method in SEEDED}
                reshuffled = [replace(self, seed=self.roles.engine.seed + n) for n in range(1, seeds)]
                for method, found in runs.items():
                    found += [(await each.run_entry(self.entry(method))).evaluation for each in reshuffled]
                return format_adapter.spread_over_seeds(runs)
            case "refine-depth":
                table = await self._fill(await self._proposed(AUTO_EVOLVE, chains=1), self.test.examples)
                self.depths = [voted(table, [plan]) for plan in table.names]
                return auto_evolve.by_depth(self.depths)
            case _:  # teacher-on-student
                taught = self.entry(AUTO_EVOLVE)
                alone = replace(taught, roles=replace(self.roles, teacher=None))
                own, teachers = [(await self.run_entry(entry)).evaluation for entry in (alone, taught)]
                return auto_evolve.teacher_on_student(self.evaluations[COT], own, teachers)

    async def _proposed(self, method: str, **changes: object) -> list[Way]:
        """Return all the formats or plans that a paper's method writes, before it selects among them."""
        settings = self.settings[method].model_copy(update={"method": method, **changes})
        context = Context.unlabelled(self.task, self.roles, settings, [e.question for e in self.for_fitting])
        proposer = FormatWays() if method == FORMAT_ADAPTER else PlanWays()
        ways = await proposer.propose(context)
        self.notes += [note for note in context.notes if note not in self.notes]
        return [settings.applied(way) for way in ways]

    async def _rated_formats(self, *, rewrite: bool = True) -> Table:
        """Return every format's answers, with the judge's scores."""
        if rewrite not in self.rated_formats:
            ways = await self._proposed(FORMAT_ADAPTER, **({} if rewrite else {"rewrite": False}))
            self.rated_formats[rewrite] = await self._fill(ways, self.for_fitting, rated=True)
        return self.rated_formats[rewrite]

    async def _baseline(self, method: str) -> Table:
        return await self._fill(fixed_ways(method, self.task, self.settings[method]), self.for_fitting)

    async def _fill(self, ways: Sequence[Way], examples: Sequence[Example], *, rated: bool = False) -> Table:
        """Ask every way on every example."""
        settings = self.settings[FORMAT_ADAPTER]
        panel = Panel(self.task, ways, JudgeSpec(prompts=settings.prompts), self.roles)
        table = Table.of(self.task, examples, panel, metric=settings.metric, width=self.roles.width)
        return await table.with_ways(way.tags for way in panel.ways.values()).filled(rated=rated)


def hardest(table: Table, count: int | None) -> list[Example]:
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
