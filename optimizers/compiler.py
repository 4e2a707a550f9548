"""The compile pipeline, which the command line, the Python API, comparisons and studies all call."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, get_args

import dspy

from manyways.core.cells import GradedRow, Grader, Row
from manyways.core.errors import CapReached, InputError
from manyways.core.task import Example, Task
from manyways.optimizers.check import check
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import Method
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.proposers import outline, propose, proposer_classes
from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.optimizers.proposers.plain import baseline_ways
from manyways.optimizers.racing.prefetch import prefetch
from manyways.optimizers.search import fit
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, split
from manyways.programs.asking.judge import JudgeSpec
from manyways.programs.asking.live import LiveTable
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.roles import Roles, redirected_among
from manyways.programs.baselines.methods import method_named
from manyways.programs.program import Program
from manyways.programs.spec import ProgramSpec
from manyways.programs.way import Way
from manyways.sandbox import runner

logger = logging.getLogger(__name__)

PROPOSING, SEARCHING, CHECKING = "Proposing ways", "Filling the table", "Checking on unseen questions"


@dataclass(frozen=True, slots=True)
class Compiled:
    """A program, and the record of how it was reached."""

    spec: ProgramSpec
    split: Split
    fit: Fit | None = None
    dev_rows: Sequence[GradedRow] = ()
    unseen_rows: Sequence[GradedRow] = ()
    stopped: CapReached | None = None
    """The cap that ended the compile early. The program is then the best that the paid cells support."""


@dataclass
class Compiler:
    """Compiles examples into a program. Making one checks every model and pin, so a mistake costs no call."""

    task: Task
    roles: Roles
    settings: CompileSettings
    unfitted: str | None = None
    """A method such as `cot`, which is built and checked but has nothing to search."""
    start_from: ProgramSpec | None = None
    """A program whose ways are kept, so that only the policy is fitted."""
    grader: Callable[[Task, Example], Grader] = gold_grader
    on_stage: Callable[[str], None] = field(default=lambda stage: None)

    async def compile(self, split: Split) -> Compiled:
        """Propose ways, fill the table and search it, then check the choice on unseen questions."""
        if self.start_from:
            split = split.without_demos(self.start_from)
        baselines = self._baselines()
        table = LiveTable(self.task, baselines, self.judge, self.roles)
        dev, unseen = self._rows(table, split.dev), self._rows(table, split.unseen)
        compiled = Compiled(await self._chain_of_thought(), split)
        with dspy.context(trace=None):
            async with prefetch(self.roles.engine, self._certain_cells(baselines, dev, unseen)):
                try:
                    if self.unfitted:
                        compiled = await self._build(self.unfitted, split, table)
                    else:
                        ways = await self._propose(split, table)
                        compiled = await self._search(ways, split, dev)
                    if unseen and not compiled.stopped:
                        compiled = await self._check(compiled, baselines, unseen)
                except CapReached as cap:
                    compiled = replace(compiled, stopped=cap)
        return compiled

    async def _propose(self, split: Split, table: LiveTable) -> list[Way]:
        if self.start_from:
            ways = _runnable(self.start_from.ways)
        else:
            self.on_stage(PROPOSING)
            ways = await propose(self.proposers, TeachingSet(split.for_teacher))
        table.add(ways)
        return ways

    async def _search(self, ways: Sequence[Way], split: Split, dev: Sequence[GradedRow]) -> Compiled:
        self.on_stage(SEARCHING)
        found = await fit([w.traits for w in ways], dev, self.settings, width=self.roles.engine.concurrency)
        spec = ProgramSpec(
            method=self.settings.method,
            task=self.task,
            params=found.chosen.params,
            ways=tuple(ways),
            judge=self.judge,
            policy=found.chosen.policy,
            front=found.front,
            notes=found.notes,
        )
        return Compiled(self._stamped(spec), split, found, dev, stopped=found.stopped)

    async def _check(
        self, compiled: Compiled, baselines: Sequence[Way], rows: Sequence[GradedRow]
    ) -> Compiled:
        self.on_stage(CHECKING)
        spec, (cot, *samples) = compiled.spec, (way.name for way in baselines)
        evidence = await check(
            spec.policy,
            rows,
            cot=cot,
            samples=samples,
            width=self.roles.width,
            baselines=self.settings.baselines,
        )
        if overlap := compiled.split.overlap:
            caveat = f"But {overlap} of them are in the dev set too, so these figures flatter the program."
            evidence = evidence.model_copy(
                update={"overlap": overlap, "verdict": f"{evidence.verdict} {caveat}"}
            )
        if spec.min_confidence:
            note = "These figures count every answer, those below `min_confidence` too."
            evidence = evidence.model_copy(update={"notes": (*evidence.notes, note)})
        return replace(compiled, spec=spec.model_copy(update={"evidence": evidence}), unseen_rows=rows)

    async def _build(self, method: str, split: Split, table: LiveTable) -> Compiled:
        """Take the place of proposing and searching, for a method that has nothing to fit."""
        if self.start_from and tuple(_runnable(self.start_from.ways)) == self.start_from.ways:
            spec = self.start_from
        else:
            self.on_stage(PROPOSING)
            built = await method_named(method).build(self.task, self.roles, self.settings, split.for_teacher)
            assert isinstance(built, Program)
            spec = built.spec
        table.add(spec.ways)
        return Compiled(self._stamped(spec), split)

    @classmethod
    def configure(
        cls,
        task: Task,
        roles: Roles,
        *,
        method: str = "auto",
        formats: Sequence[str] | None = None,
        settings: Mapping[str, object] | None = None,
        start_from: ProgramSpec | None = None,
    ) -> Self:
        """Make a compiler from the options as a user gives them."""
        if start_from:
            if formats or method not in ("auto", start_from.method):
                raise InputError(
                    "A refit keeps the program's method and formats. Give neither, or compile anew."
                )
            method = start_from.method
            roles.default, roles.redirected = start_from.model, start_from.redirected
            if start_from.judge.model and not roles.judge:
                roles.judge = roles.model("judge", named=start_from.judge.model).name
        if isinstance(formats, str):
            raise InputError("`formats` must be a list, with one format in each item.")
        if formats and method not in ("auto", "format-adapter"):
            logger.warning("The method %s has no use for formats.", method)
        searched = method in get_args(Method)
        given = {"seed": roles.engine.seed, "fixed_formats": formats, "method": method if searched else None}
        chosen = {name: value for name, value in given.items() if value is not None}
        checked = CompileSettings.read({**chosen, **(settings or {})})
        return cls(task, roles, checked, unfitted=None if searched else method, start_from=start_from)

    def __post_init__(self) -> None:
        self.roles.model("teacher")
        self.roles.model("judge")
        if self.start_from and self.settings.max_tokens:
            ways = tuple(map(self.settings.capped, self.start_from.ways))
            self.start_from = self.start_from.model_copy(update={"ways": ways})
        kept = [way.model for way in self.start_from.ways if way.model] if self.start_from else []
        if others := [*self.settings.models, *kept]:
            self._count_in_money(others)
        if not self.unfitted:
            allowed_ways([way.traits for way in self.expected_ways], self.settings)
        elif not method_named(self.unfitted).has_file:
            raise InputError(
                f"The method {self.unfitted} has nothing to fit or to save. Run it with eval or compare."
            )

    def split(self, examples: Sequence[Example], test: Sequence[Example] | None = None) -> Split:
        """Shuffle the dev questions and, unless `test` is given, set some aside as unseen."""
        return split(examples, test, share=self.settings.check_share, seed=self.roles.engine.seed)

    @property
    def proposers(self) -> list[Proposer]:
        """The proposers that will run. A refit and an unfitted method have none."""
        if self.unfitted or self.start_from:
            return []
        kinds = (kind for kind in proposer_classes() if self.settings.method in kind.methods)
        return [kind(self.task, self.roles, self.settings) for kind in kinds]

    @property
    def expected_ways(self) -> Sequence[Way]:
        """The ways that are kept, or stand-ins for the most that can be proposed."""
        return self.start_from.ways if self.start_from else outline(self.proposers)

    @property
    def judge(self) -> JudgeSpec:
        """The paper's 1-10 score for the paper's selectors, and else the cheaper single token."""
        as_published = self.settings.method != "auto" or self.settings.selector not in (None, "sequential")
        return JudgeSpec(
            scale="one_to_ten" if as_published else "yes_or_no",
            model=self.roles.model("judge").name if self.roles.judge else None,
        )

    def _count_in_money(self, others: Sequence[str]) -> None:
        """Switch the search's unit to money, since tokens of different models cannot be compared."""
        models = [self.roles.model(), *(self.roles.model(named=name) for name in others)]
        if "unit" in self.settings.model_fields_set:
            return
        if unpriced := [model.name for model in models if model.price(1, 1) is None]:
            raise InputError(
                f"Ways on several models are compared by money, and {unpriced[0]} has no price. Give it "
                "input_cost_per_token and output_cost_per_token in the config, or --set unit=tokens."
            )
        self.settings = self.settings.model_copy(update={"unit": "money"})

    def _baselines(self) -> list[Way]:
        """Return the baseline ways, renamed where the kept program has a different way of that name."""
        ways = baseline_ways(self.task, self.settings)
        kept = {way.name: way for way in self.start_from.ways} if self.start_from else {}
        if all(kept.get(way.name, way) == way for way in ways):
            return ways
        return [way.model_copy(update={"name": f"plain {way.name}", "repeats": "plain cot"}) for way in ways]

    def _rows(self, table: LiveTable, examples: Sequence[Example]) -> list[GradedRow]:
        return [GradedRow(e.id, table.row(e.question), self.grader(self.task, e)) for e in examples]

    def _certain_cells(
        self, baselines: Sequence[Way], dev: Sequence[GradedRow], unseen: Sequence[GradedRow]
    ) -> list[tuple[Row, str]]:
        """List the cells that are sure to be needed: chain of thought, and the check's baselines."""
        if self.unfitted:  # it may yet be refused, and nothing should have been paid for by then
            return []
        racing = self.settings.method == "auto" and not self.start_from
        return [
            *((row.row, "cot") for row in dev if racing),
            *((row.row, way.name) for way in baselines[:2] for row in unseen if self.settings.baselines),
        ]

    def _stamped(self, spec: ProgramSpec) -> ProgramSpec:
        """Record the models and the abstention threshold of this compile, and drop any older evidence."""
        main, judge = self.roles.model(), self.roles.model("judge")
        others = [self.roles.model(named=way.model) for way in spec.ways if way.model]
        least = self.settings.min_confidence
        if self.start_from and "min_confidence" not in self.settings.model_fields_set:
            least = self.start_from.min_confidence
        redirected = redirected_among(main, judge, *others)
        return spec.model_copy(
            update={"model": main.name, "redirected": redirected, "min_confidence": least, "evidence": None}
        )

    async def _chain_of_thought(self) -> ProgramSpec:
        """Return the program that stands if a cap comes before anything is tried."""
        cot = await method_named("cot").build(self.task, self.roles, self.settings, ())
        note = "The cap came before any way was tried, so the program is plain chain of thought."
        spec: ProgramSpec = cot.spec.model_copy(update={"notes": (note,)})
        return spec


def _runnable(ways: Sequence[Way]) -> list[Way]:
    """Return an earlier program's ways, less those whose code cannot run here."""
    kept = []
    for way in ways:
        if way.language and (reason := runner.why_unavailable(way.language)):
            logger.warning("The way %r is left out. %s", way.name, reason)
        else:
            kept.append(way)
    if not kept:
        raise InputError("None of the program's ways can run here. Install bubblewrap, or compile anew.")
    return kept
