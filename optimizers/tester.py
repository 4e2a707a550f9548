"""A compile's test step: its baselines, what it is expected to take, and how much of it a budget pays for."""

import random
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial

from manyways.core.errors import CapReached
from manyways.core.task import Example
from manyways.core.usage import Caps
from manyways.evals.evaluate import evaluate
from manyways.evals.table import Table
from manyways.evals.verdict import BASELINES, own_words
from manyways.optimizers.compiled import Compiled
from manyways.optimizers.estimate import Estimate, Estimator
from manyways.optimizers.evidence import run_test
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.stages import amounts
from manyways.programs.evidence import COT
from manyways.programs.learning.outputs import closed_outputs
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.prompt import Prompt


def plain_ways(ways: Sequence[Prompt], kept: Sequence[Way], *, is_searched: bool) -> list[Way]:
    """Return chain of thought and its samples, renamed where a different `kept` way has such a name."""
    prose = [way for way in kept if isinstance(way, Prompt) and not way.language]
    if not (is_searched and all(way.logprobs for way in prose)):
        ways = [replace(way, logprobs=False) for way in ways]  # so as to share the program's replies
    by_name = {way.name: way for way in kept}
    if all(by_name.get(way.name, way) == way for way in ways):
        return list(ways)
    return [replace(way, name=f"plain {way.name}", sample_of="plain cot") for way in ways]


@dataclass(frozen=True, slots=True)
class Tester:
    """Tests the programs of one compile against its baselines."""

    roles: Roles
    settings: CompileSettings
    examples: Sequence[Example]
    own: Sequence[Way]
    plain: Sequence[Way]
    """Chain of thought, and then its samples."""

    @property
    def baselines(self) -> list[Way]:
        """The paid ways that are asked every test question, the first baseline first."""
        return [*self.own, self.plain[0]] if self.settings.baselines else []

    def expected(self, compiled: Compiled) -> Estimate:
        """Estimate testing a program, with the first baseline beside it. Only a budget needs that."""
        if self.roles.engine.caps == Caps() or not self.examples:
            return Estimate()
        spec, questions = compiled.spec, [example.question for example in self.examples]
        estimator = Estimator(spec.task, self.roles, compiled.dev.usages if compiled.dev else {})
        first = [way for way in self.baselines[:1] if way.name != spec.policy.ways[0]]
        return estimator.program(spec, questions) + estimator.ask(first, questions)

    async def run(self, compiled: Compiled, test: Table) -> Compiled:
        """Test the program with all its baselines, else with the first alone, else with none."""
        spec, notes = compiled.spec, []
        test, stop = await self._affordable(compiled, test)
        if not test.rows:
            return replace(compiled, stopped=stop)
        if stop:
            notes.append(f"The budget paid for {len(test.rows)} of the {len(self.examples)} test questions.")

        has_ladder = len({(way.model, way.effort) for way in spec.ways}) > 1
        can_classify = len(closed_outputs(spec.task)) == len(spec.task.outputs)
        run = partial(
            run_test,
            spec.policy,
            test,
            self.settings,
            cot=self.plain[0].name,
            samples=[way.name for way in self.plain[1:]],
            own=[way.name for way in self.own],
            best_way=compiled.fit.best_way if compiled.fit and has_ladder else None,
            classifier=next((w.name for w in spec.ways if can_classify and isinstance(w, Classifier)), None),
            metric=spec.metric,
            min_confidence=spec.min_confidence,
            model=spec.model or "",
        )
        try:
            comparison, evidence = await run(most_baselines=None if self.settings.baselines else 0)
        except CapReached as error:
            stop = stop or error
            try:
                comparison, evidence = await run(most_baselines=1)
                first = own_words(evidence.own[0]) if evidence.own else BASELINES[COT]
                notes.append(f"The budget did not pay for any baseline but {first}.")
            except CapReached:
                comparison, evidence = await run(most_baselines=0)
                notes.append("The budget did not pay for the baselines.")
        evidence = evidence.model_copy(update={"notes": (*notes, *evidence.notes)})
        unmet = (*spec.unmet, *evidence.refuted)
        spec = spec.model_copy(update={"evidence": evidence, "metric": evidence.metric, "unmet": unmet})
        return replace(compiled, spec=spec, comparison=comparison, stopped=stop)

    async def _affordable(self, compiled: Compiled, test: Table) -> tuple[Table, CapReached | None]:
        """Return the test questions that the budget lets the program answer, and the error that stopped it.

        They are asked in a fixed shuffled order, a few at a time. Otherwise the first calls of many questions
        could take the budget that each of them needs for its later calls.
        """
        spec, expected = compiled.spec, self.expected(compiled)
        order = random.Random(self.settings.seed).sample(range(len(test.rows)), len(test.rows))
        engine, done, one_at_a_time = self.roles.engine, 0, False
        while done < len(order) and engine.caps != Caps():
            limits = zip(amounts(expected), astuple(engine.admission.budget.left), strict=True)
            share = min((left / need for need, left in limits if need and left is not None), default=4.0)
            step = 1 if one_at_a_time or not done else max(1, int(min(share / 4, 1) * len(order)))
            try:
                batch = test.take(order[done : done + step])
                await evaluate(spec.policy, batch, min_confidence=spec.min_confidence)
                done += step
            except CapReached as stop:
                if step == 1:
                    return test.take(sorted(order[:done])), stop
                one_at_a_time = True
        return test, None
