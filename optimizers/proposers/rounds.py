"""Running a preset's proposers, one round after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from manyways.core.concurrency import gather
from manyways.optimizers.fitting.space import is_allowed
from manyways.optimizers.proposers.base import Context, Proposer, Rounds
from manyways.programs.ways.base import Way


@dataclass
class Proposals:
    """The ways that have been proposed so far, and the notes on them."""

    rounds: Rounds
    context: Context
    prepare: Callable[[Way], Way]
    """Gives a new way the compile's settings and the user's demos."""
    ways: list[Way] = field(default_factory=list)
    """A refit starts with its program's ways."""
    notes: list[str] = field(default_factory=list)
    on_proposed: Callable[[Sequence[Way]], None] = field(default=lambda ways: None)
    rounds_done: int = 0

    @property
    def allowed(self) -> list[Way]:
        """The ways that the user's pins leave. No other is paid for."""
        return [way for way in self.ways if is_allowed(way.tags, self.context.settings)]

    async def run_until(self, rounds: int) -> None:
        """Run those of the first `rounds` that have not run yet."""
        for proposers in self.rounds[self.rounds_done : rounds]:
            named = {way.name: way for way in self.ways}
            for ways, notes in await gather(map(self._run, proposers)):
                self.notes += notes
                for way in ways:
                    if named.setdefault(way.name, way := self.prepare(way)).kind != way.kind:
                        name = f"{way.name} (proposed)"  # a way of the user's has its name
                        named[name] = replace(way, name=name)
            self.ways = list(named.values())
            self.context.add_to_panel(self.ways)
            self.rounds_done += 1

    async def _run(self, proposer: Proposer) -> tuple[Sequence[Way], list[str]]:
        # Each has its own notes, so that their order does not depend on which proposer ends first.
        context = replace(self.context, earlier=self.allowed, notes=[])
        self.on_proposed(ways := await proposer.propose(context))
        return ways, context.notes
