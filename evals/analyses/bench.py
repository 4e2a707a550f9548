"""One data set under study: it runs methods and fills sheets, through the reply store."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from manyways.core.cells import GradedRow
from manyways.core.errors import InputError
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage, total
from manyways.evals.analyses import hard
from manyways.evals.analyses.marks import Mark, Marks, marks_of
from manyways.evals.analyses.runs import Run
from manyways.evals.analyses.selection import FORMAT_ADAPTER
from manyways.evals.analyses.sheet import Sheet, fill
from manyways.evals.compare import AUTO, COT, SELF_CONSISTENCY, Entrant, Entry, compare
from manyways.optimizers.compiler import Compiler
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import split
from manyways.programs.asking.judge import JudgeSpec
from manyways.programs.asking.live import LiveTable
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.roles import Roles
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.baselines.methods import method_named
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.way import Way, chain_of_thought, samples

AUTO_EVOLVE = "auto-evolve"
_MOST_SAMPLES = 100  # of any method


@dataclass
class Bench:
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
    methods: list[str] = field(default_factory=list)
    """Those that the study compares on this set."""
    runs: dict[str, Run] = field(default_factory=dict, init=False)
    """The finished methods, by label."""
    depths: list[Marks] = field(default_factory=list, init=False)
    """The marks of each plan, once the analysis of depth has run."""
    _rated: dict[bool, Sheet] = field(default_factory=dict, init=False)

    @property
    def marks(self) -> dict[str, list[Mark]]:
        return {label: marks_of(run.entry.evaluation) for label, run in self.runs.items()}

    def seen(self, offset: int = 0) -> Sequence[Example]:
        """What the steps that run once per task look at, in the order that the seed gives.

        It is the order of a compile, so `auto` and the papers' methods show the teacher the same examples.
        """
        return split(self.dev or self.examples, None, share=0, seed=self.roles.engine.seed + offset).dev

    def entrant(self, method: str) -> Entrant:
        return Entrant(method, method, self.roles, self.settings[method])

    async def run(self, method: str) -> None:
        with self._metered() as replies:
            entry = await self.enter(await self._fitted() if method == AUTO else self.entrant(method))
        in_all, answering = total(replies), total(o.decision.seen.usage for o in entry.evaluation.outcomes)
        self.runs[method] = Run(entry, in_all.calls - answering.calls, in_all.tokens - answering.tokens)

    async def enter(self, entrant: Entrant, offset: int = 0) -> Entry:
        comparison = await compare([entrant], self.task, self.examples, data=self.name, dev=self.seen(offset))
        return comparison.entries[0]

    async def match_tokens(self) -> None:
        """Run Self-Consistency again with the tokens of `auto`, unless it has them already."""
        if AUTO not in self.runs:
            raise InputError("It needs the results of auto.")
        pair = [self.entrant(SELF_CONSISTENCY), replace(self.entrant(AUTO), spec=self.runs[AUTO].entry.spec)]
        comparison = await compare(pair, self.task, self.examples, data=self.name, equal_tokens=True)
        for entry in comparison.entries[len(pair) :]:
            self.runs[entry.label] = Run(entry)

    async def keep_hardest(self, count: int) -> None:
        """The tries are samples that no method uses, or its score on the subset would be rigged."""
        options = self.settings[SELF_CONSISTENCY]
        tries = samples(chain_of_thought(self.task), _MOST_SAMPLES + hard.TRIES, options.sampling)
        chosen = set(hard.hardest(await self.sheet(tries[-hard.TRIES :], self.examples), count))
        self.examples = [example for example in self.examples if example.id in chosen]

    async def formats(self, *, rewrite: bool = True) -> list[Way]:
        """All that Format-Adapter proposes, before it selects."""
        options = self.settings[FORMAT_ADAPTER]
        options = options.model_copy(update={"rewrite": rewrite and options.rewrite})
        adapter = FormatAdapter(self.task, self.roles, options)
        return await adapter.propose(self._questions()[0], max(options.formats, 1))

    async def rated_formats(self, *, rewrite: bool = True) -> Sheet:
        """Kept, since many analyses read it and a format's code would be run again for each."""
        if rewrite not in self._rated:
            ways = await self.formats(rewrite=rewrite)
            self._rated[rewrite] = await self.sheet(ways, self.seen(), rated=True)
        return self._rated[rewrite]

    async def plans(self) -> list[Way]:
        """Auto-Evolve's plan at each depth."""
        options = self.settings[AUTO_EVOLVE].model_copy(update={"chains": 1})
        return await AutoEvolve(self.task, self.roles, options).propose(self._questions())

    async def baseline(self, method: str = COT) -> Sheet:
        """Chain of thought or Self-Consistency, on the questions that the formats are selected on."""
        program = await method_named(method).build(self.task, self.roles, self.settings[method], ())
        return await self.sheet(program.spec.ways, self.seen())

    async def sheet(self, ways: Sequence[Way], examples: Sequence[Example], *, rated: bool = False) -> Sheet:
        panel = LiveTable(self.task, ways, JudgeSpec(), self.roles)
        rows = [GradedRow(e.id, panel.row(e.question), gold_grader(self.task, e)) for e in examples]
        return await fill(list(panel.ways), rows, rated=rated, width=self.roles.width)

    def _questions(self) -> list[Question]:
        return [example.question for example in self.seen()]

    async def _fitted(self) -> Entrant:
        settings = self.settings[AUTO]
        dev = split(self.dev, None, share=0, seed=self.roles.engine.seed)
        compiled = await Compiler(self.task, self.roles, settings).compile(dev)
        if compiled.stopped:
            raise compiled.stopped
        return replace(self.entrant(AUTO), spec=compiled.spec)

    @contextmanager
    def _metered(self) -> Iterator[list[Usage]]:
        """The usage of every reply, stored or new, so that a resumed study gives the same figures."""
        engine, replies = self.roles.engine, list[Usage]()
        before, engine.on_reply = engine.on_reply, lambda reply: replies.append(reply.usage)
        try:
            yield replies
        finally:
            engine.on_reply = before
