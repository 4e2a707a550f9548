"""The compile pipeline, which the command line, the Python API, comparisons and studies all call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise

import dspy

from manyways.core.errors import CapReached
from manyways.core.task import Example
from manyways.core.usage import Meter, Usage, fallback_note
from manyways.evals.comparison import Comparison
from manyways.evals.evaluate import Evaluation
from manyways.evals.table import Table
from manyways.optimizers.configuration import CompileConfig
from manyways.optimizers.evidence import run_test
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.proposers import propose_in_rounds
from manyways.optimizers.proposers.base import TeachingSet, with_demos
from manyways.optimizers.search import first_questions, fit
from manyways.optimizers.split import Split
from manyways.programs.baselines.methods import build_method
from manyways.programs.file import ProgramSpec
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.lm.roles import recorded_models
from manyways.programs.ways.base import Way
from manyways.programs.ways.panel import Panel

LABELLING, PROPOSING = "Asking the reference", "Proposing ways"
SEARCHING, TESTING = "Filling the table", "Testing"


@dataclass(frozen=True, slots=True)
class Compiled:
    """A program, and the record of how it was reached."""

    spec: ProgramSpec
    split: Split
    fit: Fit | None = None
    dev: Table | None = None
    test: Table | None = None
    comparison: Comparison | None = None
    """The program and then its baselines, on the test set."""
    stopped: CapReached | None = None
    """The cap that ended the compile early. The program is then the best that the paid cells support."""
    replies: Usage = field(default_factory=Usage)
    """All that the compile rests on, stored or new."""

    @property
    def evaluation(self) -> Evaluation:
        """The program's outcome on each test question. There are none if it was not tested."""
        entries = self.comparison.entries if self.comparison else ()
        tested = entries[0].evaluation if entries else Evaluation(self.spec.task, ())
        return replace(tested, labelled=self.spec.labelled)


class Compiler(CompileConfig):
    """Compiles examples into a program."""

    async def compile(self, split: Split) -> Compiled:
        """Propose ways, fill the table and search it, then test the choice."""
        split = self.prepare(split)
        meter = self.roles.meter = self.roles.meter or Meter()
        self.notes += self.start_from.notes_on_ways if self.start_from else []
        compiled = Compiled(await self._chain_of_thought(), split)
        try:
            with dspy.context(trace=None):
                split = await self._label(split)
                panel = Panel(self.task, self.baselines, self.judge, self.roles)
                dev, training, test = self._tables(panel, split.dev, split.training, split.unseen)
                if self.unfitted:
                    compiled = await self._build(self.unfitted, split, panel)
                else:
                    ways, cap = await self._propose(split, panel, dev, training)
                    compiled = await self._search(ways, split, dev, cap)
                if test.rows and not compiled.stopped:
                    compiled = await self._test(compiled, test)
        except CapReached as cap:
            compiled = replace(compiled, stopped=cap)
        return replace(
            compiled, spec=_with_fallbacks(compiled.spec, meter.total).sealed(), replies=meter.total
        )

    async def _label(self, split: Split) -> Split:
        if self.reference:
            self.on_stage(LABELLING)
            self.task, split, note = await self.reference.label(self.task, split, self.roles)
            self.notes.append(note)
        return split

    async def _propose(
        self, split: Split, panel: Panel, dev: Table, training: Table
    ) -> tuple[Sequence[Way], CapReached | None]:
        """Return the ways, and any cap that came before the last round of them."""
        if self.start_from:
            panel.add(self.start_from.ways)
            return self.start_from.ways, None
        self.on_stage(PROPOSING)
        teaching = TeachingSet(
            split.for_teacher,
            panel.add,
            first_questions(dev, self.settings),
            training,
            notes=self.notes,
            on_proposed=self.on_proposed,
        )
        ways: list[Way] = []
        try:
            async for so_far in propose_in_rounds(self.proposers, teaching):
                panel.add(so_far)
                ways = so_far
        except CapReached as cap:
            if not ways:
                raise
            return ways, cap
        return ways, None

    async def _search(
        self, ways: Sequence[Way], split: Split, dev: Table, cap: CapReached | None
    ) -> Compiled:
        self.on_stage(SEARCHING)
        dev = dev.with_ways(way.tags for way in ways)
        found = await fit(dev, self.settings)
        self.on_fit(found)
        spec = ProgramSpec(
            method=self.settings.method,
            task=self.task,
            params=found.chosen.params,
            ways=tuple(ways),
            judge=self.judge,
            policy=found.chosen.policy,
            unmet=found.unmet,
            front=found.front,
            notes=(*self.notes, *found.notes),
        )
        return Compiled(self._stamped(spec, split, found), split, found, dev, stopped=cap or found.stopped)

    async def _test(self, compiled: Compiled, test: Table) -> Compiled:
        self.on_stage(TESTING)
        spec, (cot, *samples) = compiled.spec, (way.name for way in self.baselines)
        has_ladder = len({(way.model, way.effort) for way in spec.ways}) > 1
        comparison, evidence = await run_test(
            spec.policy,
            test,
            self.settings,
            cot=cot,
            samples=samples,
            baselines=self.settings.baselines,
            best_way=compiled.fit.best_way if compiled.fit and has_ladder else None,
            metric=spec.metric,
            min_confidence=spec.min_confidence,
            model=spec.model or "",
        )
        unmet = (*spec.unmet, *evidence.refuted)
        tested = spec.model_copy(update={"evidence": evidence, "metric": evidence.metric, "unmet": unmet})
        return replace(compiled, spec=tested, test=test, comparison=comparison)

    async def _build(self, method: str, split: Split, panel: Panel) -> Compiled:
        """Take the place of proposing and searching, where there is nothing to fit or no label to fit on."""
        if self.start_from:
            spec = self.start_from.model_copy(update={"task": self.task, "notes": tuple(self.notes)})
        else:
            self.on_stage(PROPOSING)
            if method == FormatAdapter.name:
                adapter = FormatAdapter(self.task, self.roles, self.settings)
                built = await adapter.build(split.for_teacher, size=max(self.settings.sizes, default=None))
            else:
                built = await build_method(method, self.task, self.roles, self.settings, split.for_teacher)
            ways = tuple(with_demos(way, self.demos) for way in built.spec.ways)
            spec = built.spec.model_copy(update={"ways": ways, "notes": (*self.notes, *built.spec.notes)})
        panel.add(spec.ways)
        return Compiled(self._stamped(spec, split), split)

    def _tables(self, panel: Panel, *parts: Sequence[Example]) -> list[Table]:
        """Return a view of one table for each part, so that a user's metric never runs twice at once."""
        table = Table.of(
            self.task,
            chain(*parts),
            panel,
            metric=self.settings.metric,
            graders=self.grader,
            spending=self.spending,
            width=self.roles.width,
        )
        return [table.take(range(*ends)) for ends in pairwise(accumulate(map(len, parts), initial=0))]

    def _stamped(self, spec: ProgramSpec, split: Split, found: Fit | None = None) -> ProgramSpec:
        """Record this compile's models, metric and targets in the program, and drop any older evidence."""
        main, judge = self.roles.model(), self.roles.model("judge")
        others = [self.roles.model(named=way.model) for way in spec.ways if way.model]
        threshold = (found and found.min_confidence) or 0.0
        return spec.model_copy(
            update={
                "model": main.name,
                **recorded_models(main, judge, *others),
                "metric": "agreement" if self.reference else self.settings.metric,
                "reference": self.roles.engine.model(self.reference.model).name if self.reference else None,
                "labelled": spec.labelled and self.labelled,
                "taught": self.start_from.taught if self.start_from else split.taught,
                "min_confidence": max(self.settings.min_confidence, threshold),
                "targets": self.settings.targets,
                "evidence": None,
            }
        )

    async def _chain_of_thought(self) -> ProgramSpec:
        """Return the program that stands if a cap comes before anything is tried."""
        cot = await build_method("cot", self.task, self.roles, self.settings, ())
        note = "The cap came before any way was tried, so the program is plain chain of thought."
        spec: ProgramSpec = cot.spec.model_copy(
            update={"notes": (note,), "labelled": self.labelled, "targets": self.settings.targets}
        )
        return spec


def _with_fallbacks(spec: ProgramSpec, replies: Usage) -> ProgramSpec:
    """Note the replies that fallbacks gave. While a model was down, they give no verdict on its targets."""
    if not (note := fallback_note(replies)):
        return spec
    changes: dict[str, object] = {"notes": (*spec.notes, note)}
    if replies.outages and spec.targets.is_gate:
        void = {"sound": False, "refuted": (), "verdict": "No verdict: a model was down."}
        changes |= {"unmet": (), "evidence": spec.evidence and spec.evidence.model_copy(update=void)}
    return spec.model_copy(update=changes)
