"""A program: ways and a policy, as a DSPy module."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.live import LiveTable
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.asking.roles import Roles, redirected_among
from manyways.programs.policies.base import Decision, Verdict, decide
from manyways.programs.policies.catalog import AnyPolicy
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import ParamValue, ProgramSpec, read_spec, write_spec
from manyways.programs.way import Way
from manyways.sandbox import runner


class Program(Reasoner):
    """Each way in use is a predictor, so DSPy's optimizers can give it demos or a better instruction."""

    def __init__(self, spec: ProgramSpec, roles: Roles) -> None:
        super().__init__(spec.task, roles)
        self._adopt(spec, roles)

    @classmethod
    def voting(
        cls, method: str, task: Task, ways: Sequence[Way], roles: Roles, *, policy: AnyPolicy | None = None
    ) -> "Program":
        """A program with nothing fitted. Unless a policy is given, all its ways vote."""
        params: dict[str, ParamValue] = {
            "format_set_size": len({way.family for way in ways if way.kind == "format"}),
            "refine_depth": max((way.depth for way in ways if way.depth is not None), default=None),
        }
        policy = policy or Vote(ways=tuple(way.name for way in ways))
        model = roles.model()
        spec = ProgramSpec(
            method=method,
            model=model.name,
            redirected=redirected_among(model),
            task=task,
            params=params,
            ways=tuple(ways),
            policy=policy,
        )
        return cls(spec, roles)

    def _adopt(self, spec: ProgramSpec, roles: Roles) -> None:
        for way in spec.ways_in_use:
            if way.language and (reason := runner.why_unavailable(way.language)):
                raise InputError(
                    f"This program asks the way {way.name!r}, which cannot run here. {reason} "
                    "Or refit the program without it: compile with --from."
                )
        self.task, self.roles, self._spec = spec.task, roles, spec
        self.panel = LiveTable(spec.task, spec.ways_in_use, spec.judge, self.roles)

    async def solve(self, question: Question) -> Decision:
        decision = await decide(self._spec.policy, self.panel.row(question))
        confidence = decision.verdict.confidence
        if confidence < self._spec.min_confidence:
            return replace(decision, verdict=Verdict(None, confidence))
        return decision

    @property
    def spec(self) -> ProgramSpec:
        """The program as it would be saved, with whatever an optimizer has changed."""
        solvers = {way.family: self.panel.solver(way) for way in self._spec.ways_in_use}
        ways = tuple(solvers[w.family].updated(w) if w.family in solvers else w for w in self._spec.ways)
        if ways == self._spec.ways:
            return self._spec
        return self._spec.model_copy(update={"ways": ways, "evidence": None})  # it was of other prompts

    def save(self, path: str | Path, save_program: bool = False) -> None:
        """Write the program file, which `manyways.load` reads."""
        if save_program:
            raise InputError("A program is never pickled. Call save(path): the JSON file holds all of it.")
        write_spec(self.spec, Path(path))

    def load(self, path: str | Path) -> None:
        """Become the program in this file, as DSPy's modules do."""
        spec = read_spec(Path(path))
        self._adopt(spec, self.roles.running(spec))
