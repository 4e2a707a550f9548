"""A compile: propose ways, fill the table and search it, then check the choice on unseen questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import dspy

from manyways.core.cells import GradedRow, Grader
from manyways.core.errors import CapReached, InputError
from manyways.core.task import Example, Task
from manyways.optimizers.check import check
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.propose import baseline_ways, propose, reusable, sketch
from manyways.optimizers.racing.prefetch import prefetch
from manyways.optimizers.search import fit
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.asking.judge import JudgeSpec
from manyways.programs.asking.live import LiveTable
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.roles import Roles, redirected_among
from manyways.programs.baselines.methods import method_named
from manyways.programs.program import Program
from manyways.programs.spec import ProgramSpec
from manyways.programs.way import Way

PROPOSING, SEARCHING, CHECKING = "Proposing ways", "Filling the table", "Checking on unseen questions"


@dataclass(frozen=True, slots=True)
class Compiled:
    """The program, and the record of how it was reached."""

    spec: ProgramSpec
    split: Split
    fit: Fit | None = None
    dev_rows: Sequence[GradedRow] = ()
    unseen_rows: Sequence[GradedRow] = ()
    stopped: CapReached | None = None
    """The cap that ended the compile early. The program is then the best that the paid cells support."""


@dataclass
class Compiler:
    task: Task
    roles: Roles
    settings: CompileSettings
    unfitted: str | None = None
    """A method such as `cot`, which is built and checked but has nothing to search."""
    start_from: ProgramSpec | None = None
    """A program whose ways are kept, so that only the policy is fitted."""
    grader: Callable[[Task, Example], Grader] = gold_grader
    on_stage: Callable[[str], None] = field(default=lambda stage: None)

    def __post_init__(self) -> None:
        """Check every model and every pin now, so that a mistake costs no call."""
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

    @property
    def expected_ways(self) -> Sequence[Way]:
        """The ways that are kept, or stand-ins for the most that can be proposed."""
        return self.start_from.ways if self.start_from else sketch(self.task, self.settings)

    def _count_in_money(self, others: Sequence[str]) -> None:
        """Two models' tokens are not alike."""
        models = [self.roles.model(), *(self.roles.model(named=name) for name in others)]
        if "unit" in self.settings.model_fields_set:
            return
        if unpriced := [model.name for model in models if model.price(1, 1) is None]:
            raise InputError(
                f"Ways on several models are compared by money, and {unpriced[0]} has no price. Give it "
                "input_cost_per_token and output_cost_per_token in the config, or --set unit=tokens."
            )
        self.settings = self.settings.model_copy(update={"unit": "money"})

    @property
    def judge(self) -> JudgeSpec:
        """The paper's 1-10 score for the paper's selectors, and else the cheaper single token."""
        as_published = self.settings.method != "auto" or self.settings.selector not in (None, "sequential")
        return JudgeSpec(
            scale="one_to_ten" if as_published else "yes_or_no",
            model=self.roles.model("judge").name if self.roles.judge else None,
        )

    async def compile(self, split: Split) -> Compiled:
        if self.start_from:
            split = split.without_demos(self.start_from)
        baselines = self._baselines()
        panel = LiveTable(self.task, baselines, self.judge, self.roles)
        dev, unseen = self._rows(panel, split.dev), self._rows(panel, split.unseen)
        # In auto, chain of thought runs the whole race. The check always wants it, and one sample.
        certain = [(row.row, "cot") for row in dev if self.settings.method == "auto" and self._proposes]
        certain += [(row.row, way.name) for way in baselines[:2] for row in unseen if self._compares]
        with dspy.context(trace=None):
            async with prefetch(self.roles.engine, certain):
                try:
                    compiled = await self._choose(split, panel, dev)
                except CapReached as cap:
                    return Compiled(await self._fallback(), split, stopped=cap)
                if compiled.stopped or not unseen:
                    return compiled
                try:
                    return await self._check(compiled, baselines, unseen)
                except CapReached as cap:
                    return replace(compiled, stopped=cap)

    @property
    def _proposes(self) -> bool:
        return not (self.unfitted or self.start_from)

    @property
    def _compares(self) -> bool:
        # An unfitted method may yet be refused, and nothing should have been paid for by then.
        return self.settings.baselines and not self.unfitted

    def _baselines(self) -> list[Way]:
        """They share their cells with the program's ways of the same name, unless those have been changed."""
        ways = baseline_ways(self.task, self.settings)
        kept = {way.name: way for way in self.start_from.ways} if self.start_from else {}
        if all(kept.get(way.name, way) == way for way in ways):
            return ways
        return [way.model_copy(update={"name": f"plain {way.name}", "repeats": "plain cot"}) for way in ways]

    def _rows(self, panel: LiveTable, examples: Sequence[Example]) -> list[GradedRow]:
        return [GradedRow(e.id, panel.row(e.question), self.grader(self.task, e)) for e in examples]

    async def _choose(self, split: Split, panel: LiveTable, dev: Sequence[GradedRow]) -> Compiled:
        if self.unfitted:
            spec = self._on_these_models(await self._build(self.unfitted, split))
            panel.add(spec.ways)
            return Compiled(spec, split)
        ways = await self._ways(split)
        panel.add(ways)
        self.on_stage(SEARCHING)
        found = await fit(
            [way.traits for way in ways], dev, self.settings, width=self.roles.engine.concurrency
        )
        return Compiled(self._spec(ways, found), split, found, dev, stopped=found.stopped)

    async def _build(self, method: str, split: Split) -> ProgramSpec:
        if self.start_from and tuple(reusable(self.start_from.ways)) == self.start_from.ways:
            return self.start_from
        self.on_stage(PROPOSING)
        built = await method_named(method).build(self.task, self.roles, self.settings, split.for_teacher)
        assert isinstance(built, Program)
        return built.spec

    async def _ways(self, split: Split) -> list[Way]:
        if self.start_from:
            return reusable(self.start_from.ways)
        self.on_stage(PROPOSING)
        return await propose(self.task, split.for_teacher, self.roles, self.settings)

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

    def _spec(self, ways: Sequence[Way], found: Fit) -> ProgramSpec:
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
        return self._on_these_models(spec)

    def _on_these_models(self, spec: ProgramSpec) -> ProgramSpec:
        main, judge = self.roles.model(), self.roles.model("judge")
        others = [self.roles.model(named=way.model) for way in spec.ways if way.model]
        least = self.settings.min_confidence
        if self.start_from and "min_confidence" not in self.settings.model_fields_set:
            least = self.start_from.min_confidence
        return spec.model_copy(
            update={
                "model": main.name,
                "redirected": redirected_among(main, judge, *others),
                "min_confidence": least,
                "evidence": None,
            }
        )

    async def _fallback(self) -> ProgramSpec:
        cot = await method_named("cot").build(self.task, self.roles, self.settings, ())
        note = "The cap came before any way was tried, so the program is plain chain of thought."
        spec: ProgramSpec = cot.spec.model_copy(update={"notes": (note,)})
        return spec
