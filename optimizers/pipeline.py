"""The steps of a compile: propose ways, race them, search for a policy, and test it.

`Optimizer`, the command line, comparisons and studies all run this one pipeline. `configuration.py` makes it.
"""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeVar

import dspy
from optuna.samplers import BaseSampler
from pydantic import JsonValue

from manyways.core.cells import Spending
from manyways.core.errors import CapReached
from manyways.core.task import Example, Task
from manyways.core.usage import Caps, Meter, Usage, restated_note
from manyways.evals.folds import OutOfFold
from manyways.evals.table import Graders, Table
from manyways.optimizers.compiled import Compiled, noted_as_unfinished, with_fallbacks
from manyways.optimizers.fitting.precision import fewest_questions
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.storage import open_storage
from manyways.optimizers.learning_curve import learning_curve
from manyways.optimizers.presets import Preset
from manyways.optimizers.proposers.base import Context
from manyways.optimizers.proposers.rounds import Proposals
from manyways.optimizers.race import Decisions
from manyways.optimizers.reference import Reference
from manyways.optimizers.refit import batches_of, history_after, race_setup
from manyways.optimizers.search import prepare_search, race_order, race_ways, screening_questions
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.optimizers.stages import (
    Stage,
    kept_back,
    most_kept_back,
    plan_stages,
    stop_error,
)
from manyways.optimizers.tester import Tester, plain_ways
from manyways.optimizers.unlabelled import learn_from_unlabelled
from manyways.optimizers.wrong_labels import WrongLabels, find_wrong_labels
from manyways.programs.baselines.methods import build_method
from manyways.programs.file import ProgramSpec
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.history import Finalists, History
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles, recorded_models
from manyways.programs.program import Program
from manyways.programs.ways.base import Way
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.own_prompt import OwnPrompt
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import Prompt, chain_of_thought

W = TypeVar("W", bound=Way)

WRITTEN_ROUNDS = 2
"""After this many rounds most ways are written, and a few replies tell what the compile will cost."""
_PILOT_QUESTIONS = 2
_MOST_BASELINE_SAMPLES = 40


@dataclass(frozen=True, slots=True)
class _Tables:
    """The parts of a split as views of one table, and the source that fills it."""

    source: OutOfFold
    dev: Table
    training: Table
    test: Table
    unlabelled: Table


_StageSearch = Callable[[], Awaitable[Compiled]]
"""Finds the program of a stage that has been paid for."""


@dataclass(frozen=True, slots=True)
class Listener:
    """The functions that hear of a compile's progress."""

    on_step: Callable[[str], None] = lambda name: None
    on_proposed: Callable[[Sequence[Way]], None] = lambda ways: None
    """Is given each proposer's ways as soon as they are written."""
    on_first_replies: Callable[[Sequence[Way], Mapping[str, Sequence[Usage]]], None] | None = None
    """Is given the first ways, and what their first replies took."""
    on_fit: Callable[[Fit], None] = lambda found: None
    """Is given the search's result, before the test."""


@dataclass(frozen=True)
class Pipeline:
    """One compile, with every option checked and resolved. Nothing has been paid for until `run`."""

    task: Task
    roles: Roles
    settings: CompileSettings
    preset: Preset
    split: Split
    judge: JudgeSpec
    start_from: ProgramSpec | None = None
    """A program whose ways are kept, so that only the policy is fitted."""
    graders: Graders | None = None
    """A user's own metric, in place of comparing answers."""
    spending: Callable[[Task, Example], Spending] | None = None
    """What a question costs in all, where the program is one predictor of a module."""
    reference: Reference | None = None
    training_set: TrainingSet = NO_ROWS
    """The labelled rows that ways learn from. `run` gathers and embeds them."""
    demos: tuple[dict[str, JsonValue], ...] = ()
    """The user's own, which every prompt is given."""
    own: tuple[Way, ...] = ()
    """The user's own ways, which are the first baselines. The first is what they run now."""
    labelled: bool = True
    sampler: BaseSampler | None = None
    notes: tuple[str, ...] = ()
    data: str = "examples"
    """The name of the examples."""

    async def run(self, listener: Listener = Listener()) -> Compiled:
        """Compile. If the budget runs out, the result says so in `stopped`, and nothing is raised."""
        open_storage(self.settings.storage)  # so that a bad URL fails before any call
        meter = self.roles.meter = self.roles.meter or Meter()
        pipeline = self
        with dspy.context(trace=None):
            try:
                if self.reference:
                    listener.on_step("Asking the reference")
                    task, split, note = await self.reference.label(self.task, self.split, self.roles)
                    pipeline = replace(self, task=task, split=split, notes=(*self.notes, note))
                pipeline = await pipeline._with_training_set(listener)
            except CapReached as stop:
                compiled = replace(self._first_program(), stopped=stop)
            else:
                compiled = await pipeline._search_and_test(listener)
        notes = (*compiled.spec.notes, *filter(None, [restated_note(meter.total)]))
        spec = with_fallbacks(compiled.spec.model_copy(update={"notes": notes}), meter.total).sealed()
        return replace(compiled, spec=spec, replies=meter.total, spent=self.roles.engine.spent)

    @property
    def kept(self) -> list[Way]:
        """The ways that a refit keeps."""
        return list(self.start_from.ways) if self.start_from else []

    @cached_property
    def tester(self) -> Tester:
        cot, count = chain_of_thought(self.task), max(_MOST_BASELINE_SAMPLES, self.settings.samples or 0)
        ways = [self.prepared(way) for way in (cot, *self.settings.samples_of(cot, count))]
        plain = plain_ways(ways, self.kept, is_searched=self.preset.is_searched)
        return Tester(self.roles, self.settings, self.split.test, self.own, plain)

    @cached_property
    def may_classify(self) -> bool:
        """Whether a classifier suits the task. Until a reference or a module has run, it is assumed to."""
        if not self.preset.learns:
            return False
        is_unknown = bool(self.reference) or not self.split.dev
        return is_unknown or Classifier.suits(self.task, self.split.training_set(self._earlier))

    @property
    def embedder(self) -> str | None:
        """The one that the user names, or else the one that a refitted program has."""
        return self.settings.embedder or self._earlier.embedder or ("none" if self._earlier.rows else None)

    @property
    def _earlier(self) -> TrainingSet:
        return self.start_from.training_set if self.start_from else NO_ROWS

    @cached_property
    def _history(self) -> History:
        return history_after(self.split, self.settings) if self.labelled else History()  # nothing was fitted

    def finalists_among(self, entrants: Sequence[Way]) -> Finalists | None:
        """Return how the last race ended, if this is a refit in which only the rows have changed."""
        last = self.split.earlier.finalists
        return last if last and last.setup == race_setup(entrants, self.settings, self.roles) else None

    def too_few_for_target(self) -> str | None:
        """Say why no replies could show the target precision on so few dev questions, if that is so."""
        target, count = self.settings.target_precision, len(self.split.dev)
        if not target or count >= fewest_questions(target):
            return None
        return (
            f"A precision of {target:g} cannot be promised from {count} dev questions: it takes "
            f"{fewest_questions(target)}, with no error. Add examples, or lower the target."
        )

    async def _with_training_set(self, listener: Listener) -> "Pipeline":
        if not self.preset.learns:
            return self
        listener.on_step("Indexing the examples")
        if self._earlier.hosted and not self.settings.embedder:
            self._earlier.check_embedder(self.roles)  # its name must not lead the rows to another host
        rows = await self.split.training_set(self._earlier).embedded(self.embedder, self.roles, self.task)
        # The earlier program may be what is tested, so it gives up its own rows, which may be test questions.
        start_from = self.start_from and self.start_from.model_copy(update={"training_set": NO_ROWS})
        return replace(self, training_set=rows, start_from=start_from)

    async def _search_and_test(self, listener: Listener) -> Compiled:
        """Run the stages for as long as the budget lasts, and test the program of the last complete one."""
        engine, tables = self.roles.engine, self._tables()
        source, test = tables.source, tables.test
        screening = screening_questions(tables.dev, self.settings)
        context = Context(
            *(self.task, self.roles, self.settings, self.split.for_teacher),
            *(screening, tables.training, source.add, self.training_set),
        )
        proposals = Proposals(self.preset.rounds, context, self.prepared, self.kept, [], listener.on_proposed)

        stages = plan_stages(self.preset, self.settings, len(self.split.dev), len(self.split.unlabelled))
        has_budget = engine.caps != Caps()
        compiled, stop, done = await self._run_stages(stages, proposals, tables, listener)
        if compiled.fit:
            listener.on_fit(compiled.fit)
        if any(isinstance(way, Classifier) for way in compiled.spec.ways) and not self.reference:
            curve = await learning_curve(self.task, self.training_set, self.roles, self.settings.seed)
            compiled = replace(compiled, spec=compiled.spec.model_copy(update={"learning_curve": curve}))
        if test.rows:
            listener.on_step("Testing")
            source.add(compiled.spec.ways)
            source.learn_from(learned if (learned := compiled.spec.training_set).rows else self.training_set)
            try:
                compiled = await self.tester.run(compiled, test)
            except CapReached as error:  # of a loaded program that the user's code calls
                stop = stop or error
        if compiled.fit and not self.reference:
            compiled = replace(compiled, wrong_labels=await self._wrong_labels(compiled, tables))
        if (stop := stop or compiled.stopped) and has_budget and (done or engine.spent.calls):
            stop = stop_error(stop, done, len(stages))  # else the engine's error says why no call fitted
        return replace(compiled, stopped=stop)

    async def _wrong_labels(self, compiled: Compiled, tables: _Tables) -> WrongLabels | None:
        """Check every labelled row. A classifier answers those that the race did not reach."""
        left_out = {
            way.name: await way.left_out(self.task, self.training_set, self.roles)
            for way in compiled.spec.ways
            if isinstance(way, Classifier) and way.suits(self.task, self.training_set)
        }
        rows = (*tables.dev.rows, *tables.training.rows, *tables.test.rows)
        return find_wrong_labels(replace(tables.dev, rows=rows), compiled.fit, left_out)

    async def _run_stages(
        self, stages: Sequence[Stage], proposals: Proposals, tables: _Tables, listener: Listener
    ) -> tuple[Compiled, CapReached | None, int]:
        """Return the last complete stage's program, the error that stopped the next, and the stages done.

        Each stage keeps back what testing the program of the one before would take. Finding that program
        takes a search, so it is put off while the stages fit beside the most that any test could keep back.
        """
        engine, budget = self.roles.engine, self.roles.engine.admission.budget
        limits, meter = budget.left, self.roles.meter
        has_budget = engine.caps != Caps() or bool(meter and meter.most_tokens)
        compiled, done = self._first_program(), 0 if has_budget else len(stages) - 1
        search: _StageSearch | None = None
        decided = Decisions()
        stop = None

        def keeping_back_for_test() -> AbstractContextManager[None]:
            test = self.tester.expected(compiled)
            return budget.keeping_back(kept_back(test, len(self.split.test), limits))

        while done < len(stages) and not stop:
            stage = stages[done]
            label = f"Stage {done + 1} of {len(stages)}: " * (has_budget and len(stages) > 1)
            try:
                with budget.keeping_back(most_kept_back(limits)) if search else keeping_back_for_test():
                    await self._propose(stage, proposals, listener, label)
                    listener.on_step(label + ("Filling the table" if stage.rounds else "Proposing ways"))
                    search = await self._fill(stage, proposals, tables, decided)
                done += 1
                if done < len(stages) and engine.store:  # with no store, a second try would pay again
                    continue
            except CapReached as error:
                stop = None if search else error  # the stage may yet fit beside what the test really takes
            if search:
                with keeping_back_for_test():  # the user's metric may make calls
                    compiled, search = await search(), None
        return noted_as_unfinished(compiled, done, len(stages)) if stop else compiled, stop, done

    async def _propose(self, stage: Stage, proposals: Proposals, listener: Listener, label: str) -> None:
        """Run the stage's rounds of proposers that have not run yet."""
        if proposals.rounds_done < stage.rounds:
            listener.on_step(f"{label}Proposing ways")
        if proposals.rounds_done < min(WRITTEN_ROUNDS, len(self.preset.rounds)) <= stage.rounds:
            await proposals.run_until(WRITTEN_ROUNDS)
            if listener.on_first_replies:  # the race asks these questions of every way anyway
                screening = proposals.context.screening
                first = screening.take(range(min(_PILOT_QUESTIONS, len(screening.rows))))
                first = first.with_ways(way.tags for way in proposals.allowed)
                await first.fill()
                listener.on_first_replies(proposals.ways, first.usages)
        await proposals.run_until(stage.rounds)

    async def _fill(
        self, stage: Stage, proposals: Proposals, tables: _Tables, decided: Decisions
    ) -> _StageSearch:
        """Race the ways on the stage's questions, and return the search for the best policy over them."""
        if not self.preset.is_searched:
            unsearched = self._compiled(await self._unsearched_program())
            return lambda: asyncio.sleep(0, result=unsearched)  # there is nothing left to do
        ways, notes, source = tuple(proposals.ways), list(proposals.notes), tables.source
        dev = tables.dev.with_ways(way.tags for way in ways)
        source.learn_from(self.training_set)
        decided.finalists = self.finalists_among(entrants := proposals.allowed)
        raced = await race_ways(dev, self.settings, stage.questions, decided)
        setup, share = race_setup(entrants, self.settings, self.roles), len(raced.table.rows) / len(dev.rows)
        finalists = decided.finalists or Finalists(setup=setup, ways=raced.table.names, share=share)
        if stage.unlabelled and any(way.free and way.learns for way in raced.table.ways):
            unlabelled = tables.unlabelled.take(range(stage.unlabelled))
            notes.append(await learn_from_unlabelled(unlabelled, raced.table, source, self.roles))
        search, learned = await prepare_search(raced, self.settings), source.training_set

        async def best_program() -> Compiled:
            # An earlier stage must leave the sampler as it was, or the last would differ with the budget.
            found = await search(copy.deepcopy(self.sampler) if stage.questions else self.sampler)
            asked = {name for point in found.front for name in point.policy.ways}
            spec = ProgramSpec(
                method=self.preset.method,
                task=self.task,
                params=found.chosen.params,
                ways=ways,
                judge=self.judge,
                policy=found.chosen.policy,
                unmet=found.unmet,
                front=found.front,
                notes=(*notes, *found.notes),
                training_set=learned if any(way.learns for way in ways if way.name in asked) else NO_ROWS,
            )
            return replace(self._compiled(spec, found, finalists if raced.is_whole else None), dev=dev)

        return best_program

    async def _unsearched_program(self) -> ProgramSpec:
        """Have the method's own module build its program, as its paper does."""
        if self.start_from:
            return self.start_from.model_copy(update={"task": self.task, "notes": ()})
        method, questions = self.preset.method, self.split.for_teacher
        if method == FormatAdapter.name:
            adapter = FormatAdapter(self.task, self.roles, self.settings)
            program = await adapter.build(questions, size=max(self.settings.sizes, default=None))
        else:
            program = await build_method(method, self.task, self.roles, self.settings, questions)
        return program.spec.model_copy(update={"ways": tuple(map(self._with_demos, program.spec.ways))})

    def _first_program(self) -> Compiled:
        """Return the program that stands until a stage is complete: the old one, or a single prompt."""
        if self.start_from:
            dropped = {"front": (), "unmet": (), "notes": ()}
            return self._compiled(self.start_from.model_copy(update={"task": self.task, **dropped}))
        first = [way for way in self.own if isinstance(way, OwnPrompt)] or self.tester.plain[:1]
        method = self.preset.method if first[0].is_own and self.preset.is_searched else "cot"
        return self._compiled(Program.voting(method, self.task, first, self.roles, self.settings).spec)

    def _tables(self) -> _Tables:
        split, ways = self.split, (*self.own, *self.tester.plain)
        panel = Panel(self.task, ways, self.judge, self.roles, self.training_set)
        in_order = [*(split.dev[n] for n in race_order(len(split.dev), self.settings)), *split.training]
        learned = (example.question for example in in_order if self.preset.learns)
        source = OutOfFold(panel, learned, batches_of(split, self._history))
        parts = split.dev, split.training, split.test, split.unlabelled
        table = Table.of(
            self.task,
            (example for part in parts for example in part),
            source,
            metric=self.settings.metric,
            graders=self.graders,
            spending=self.spending,
            width=self.roles.width,
        )
        ends = accumulate(map(len, parts), initial=0)
        return _Tables(source, *(table.take(range(*span)) for span in pairwise(ends)))

    def prepared(self, way: W) -> W:
        """Return a new way as this compile asks it: with its settings, and with the user's demos."""
        return way if way.is_own else self._with_demos(self.settings.applied(way))

    def _with_demos(self, way: W) -> W:
        return replace(way, demos=way.demos or self.demos) if isinstance(way, Prompt) else way

    def _compiled(
        self, spec: ProgramSpec, found: Fit | None = None, finalists: Finalists | None = None
    ) -> Compiled:
        """Record this compile's models, metric, targets and notes in the program. Older evidence goes."""
        main, judge = self.roles.model(), self.roles.model("judge")
        others = [self.roles.model(named=way.model) for way in spec.ways if way.model]
        threshold = (found and found.min_confidence) or 0.0
        stamp = {
            "model": main.name,
            **recorded_models(main, judge, *others),
            "metric": "agreement" if self.reference else self.settings.metric,
            "reference": self.roles.engine.model(self.reference.model).name if self.reference else None,
            "labelled": spec.labelled and self.labelled,
            "taught": self.start_from.taught if self.start_from else self.split.taught,
            "history": self._history.model_copy(update={"finalists": finalists}),
            "min_confidence": max(self.settings.min_confidence, threshold),
            "targets": self.settings.targets,
            "evidence": None,
            "learning_curve": None,
            "notes": (*self.notes, *spec.notes),
        }
        return Compiled(spec.model_copy(update=stamp).learning_from(self.training_set), self.split, found)
