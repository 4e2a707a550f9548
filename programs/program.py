"""A program: ways and a policy, as a DSPy module."""

import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Question, Task
from manyways.core.text import counted
from manyways.programs.file import Evidence, ProgramSpec, read_spec, spec_from, write_spec
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles, recorded_models
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.base import Decision, decide
from manyways.programs.policies.point import ParamValue, Point
from manyways.programs.policies.vote import Vote
from manyways.programs.reasoner import Reasoner
from manyways.programs.ways.panel import Panel, PanelRow
from manyways.programs.ways.prompt import Way, WayOptions
from manyways.sandbox import runner


class Program(Reasoner):
    """Answers by asking its ways as its policy says.

    Each way in use is a predictor, so DSPy's optimizers can give it demos or a better instruction.
    """

    def __init__(self, spec: ProgramSpec, roles: Roles) -> None:
        super().__init__(spec.task, roles)
        self._adopt(spec, roles)

    @classmethod
    def voting(
        cls,
        method: str,
        task: Task,
        ways: Sequence[Way],
        roles: Roles,
        options: WayOptions,
        *,
        policy: AnyPolicy | None = None,
        labelled: bool = True,
    ) -> "Program":
        """Return a method's program, with nothing fitted. Unless a policy is given, all its ways vote."""
        policy = policy or Vote(ways=tuple(way.name for way in ways))
        asked = [way for way in ways if way.name in policy.ways]
        params: dict[str, ParamValue] = {
            "format_set_size": len({way.family for way in asked if way.format}),
            "refine_depth": max((way.depth for way in asked if way.depth is not None), default=None),
        }
        model = roles.model()
        spec = ProgramSpec(
            method=method,
            model=model.name,
            **recorded_models(model),
            task=task,
            params=params,
            ways=tuple(map(options.capped, ways)),
            judge=JudgeSpec(prompts=options.prompts),
            policy=policy,
            labelled=labelled,
        )
        return cls(spec, roles)

    async def solve(self, question: Question) -> Decision:
        decision = await decide(self._spec.policy, PanelRow(self.panel, question))
        return decision.abstain_below(self._spec.min_confidence)

    @property
    def table(self) -> Panel:
        """The ways in use and their judge, which give a row for any question."""
        return self.panel

    @property
    def spec(self) -> ProgramSpec:
        """The program as it would be saved, with whatever an optimizer has changed."""
        solvers = {way.family: self.table.solver(way) for way in self._spec.ways_in_use}
        ways = tuple(solvers[w.family].updated(w) if w.family in solvers else w for w in self._spec.ways)
        if ways == self._spec.ways:
            return self._spec
        return self._spec.model_copy(update={"ways": ways, "evidence": None})  # it was of other prompts

    @property
    def evidence(self) -> Evidence | None:
        """How the program and its baselines did on unseen questions. None if it has changed since."""
        return self.spec.evidence

    @property
    def front(self) -> tuple[Point, ...]:
        """The policies that trade accuracy for cost best, the cheapest first. `load(point=)` runs one."""
        return self._spec.front

    def save(self, path: str | Path, save_program: bool = False) -> None:
        """Write the program file, which `manyways.load` reads."""
        if save_program:
            raise InputError("A program is never pickled. Call save(path): the JSON file holds all of it.")
        write_spec(self.spec, Path(path))

    def load(self, path: str | Path) -> None:
        """Become the program in this file, as DSPy's modules do."""
        spec = read_spec(Path(path))
        self._adopt(spec, self.roles.running(spec))

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        """Return all that the program file holds, as JSON values."""
        return self.spec.model_dump(mode="json")

    def load_state(self, state: Mapping[str, Any], *, allow_unsafe_lm_state: bool = False) -> None:
        """Become the program that `dump_state` described, or take DSPy's own state of each predictor."""
        if "version" in state:
            spec = spec_from(state, "This state")
            self._adopt(spec, self.roles.running(spec))
        else:
            super().load_state(state, allow_unsafe_lm_state=allow_unsafe_lm_state)

    def close(self) -> None:
        """Free the thread and the connections that this program shares with its copies, which all close.

        Dropping the last of them does the same.
        """
        self.roles.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        spec = self.spec
        parts = [f"{spec.method} on {spec.model or 'any model'}", counted(len(spec.policy.ways), "way")]
        if spec.evidence:
            score = spec.evidence.methods[0].accuracy
            parts.append(f"{spec.metric} {score.value:.1%} on {counted(score.n, 'unseen question')}")
        return f"Program({', '.join(parts)})"

    def _repr_html_(self) -> str:
        """Show the ways and the evidence in a notebook."""
        spec = self.spec
        shown = [
            f"<p><b>{html.escape(repr(self))}</b><br>Ways: {html.escape(', '.join(spec.policy.ways))}</p>"
        ]
        if spec.evidence:
            rows = [("Method", spec.metric.capitalize(), "95% interval", "Tokens", "Cost per question")]
            for each in spec.evidence.methods:
                score, cost = each.accuracy, "unknown" if each.cost is None else f"${each.cost:.3g}"
                interval = f"{score.low:.1%} to {score.high:.1%}"
                rows.append((each.name, f"{score.value:.1%}", interval, f"{each.tokens:,.0f}", cost))
            cells = ("".join(f"<td>{html.escape(text)}</td>" for text in row) for row in rows)
            shown += ["<table>", *(f"<tr>{row}</tr>" for row in cells), "</table>"]
            shown.append(f"<p>{html.escape(spec.evidence.verdict)}</p>")
        return "".join(shown)

    def _adopt(self, spec: ProgramSpec, roles: Roles) -> None:
        for way in spec.ways_in_use:
            if way.language and (reason := runner.why_unavailable(way.language)):
                raise InputError(
                    f"This program asks the way {way.name!r}, which cannot run here. {reason} Or refit the "
                    f"program without it: compile with {option('start_from')}."
                )
        self.task, self.roles, self._spec, self.labelled = spec.task, roles, spec, spec.labelled
        # Read it as `table`. Users' saved modules hold this name, in the paths of their predictors.
        self.panel = Panel(spec.task, spec.ways_in_use, spec.judge, roles)
        if roles.resolved:
            self.table.check_models(judged=spec.policy.uses_judge)
