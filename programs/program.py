"""A program: ways and a policy, as a DSPy module."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import dspy

from manyways.core.concurrency import BATCH
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Question, Task
from manyways.core.text import counted
from manyways.core.text_table import TextTable, score_columns, spending_columns
from manyways.data.options import Columns
from manyways.programs.evidence import Evidence
from manyways.programs.file import ProgramSpec, read_spec, spec_from, write_spec
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles, recorded_models
from manyways.programs.options import WayOptions
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.base import Decision, decide
from manyways.programs.policies.point import ParamValue, Point
from manyways.programs.policies.vote import Vote
from manyways.programs.task.inputs import from_arguments
from manyways.programs.task.outputs import prediction, stream_whole, well_typed
from manyways.programs.ways.base import Way
from manyways.programs.ways.forwarding import is_wrapped
from manyways.programs.ways.panel import Panel, PanelRow

if TYPE_CHECKING:
    import pandas as pd


class Program(dspy.Module):
    """Answers by asking its ways as its policy says. `manyways.compile` and `manyways.load` return one.

    The predictors of the ways in use are plain `dspy.Predict`s, so DSPy's optimizers can tune them further.

    Args:
        spec: All that its file holds.
        roles: The engine and the models that it runs on.
        signature: The one that it was compiled from, to give outputs as the user's own classes.

    Example:
        >>> with manyways.load("program.json") as program:
        ...     prediction = program(question="What is 19 times 21?")
    """

    def __init__(self, spec: ProgramSpec, roles: Roles, signature: Any = None) -> None:
        super().__init__()
        self.declared = dspy.ensure_signature(signature)
        self.become(spec, roles)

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
        notes: Sequence[str] = (),
    ) -> "Program":
        """Return a method's program, with nothing fitted. Unless a policy is given, all its ways vote."""
        policy = policy or Vote(ways=tuple(way.name for way in ways))
        asked = [way for way in ways if way.name in policy.ways]
        params: dict[str, ParamValue] = {
            "format_set_size": len({way.format for way in asked if way.format}),
            "refine_depth": max((way.depth for way in asked if way.depth is not None), default=None),
        }
        model = roles.model()
        spec = ProgramSpec(
            method=method,
            model=model.name,
            **recorded_models(model),
            task=task,
            params=params,
            ways=tuple(map(options.with_max_tokens, ways)),
            judge=JudgeSpec(prompts=options.prompts),
            policy=policy,
            labelled=labelled,
            notes=tuple(notes),
        )
        return cls(spec, roles)

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        return self.roles.engine.run(self.aforward(*question, **inputs))

    async def aforward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        """Answer one question.

        Returns:
            A prediction with each output by name, `answer` (None if it abstains), `best_guess` (even then),
            `reasoning`, `confidence`, `agreement`, `votes` (each way asked, and its answer or None) and
            `usage` (calls, tokens and cost). A record adds `field_confidence`.
        """
        decision = await self.solve(from_arguments(self.task, question, inputs))
        return await stream_whole(self, prediction(self.task, decision, labelled=self.labelled))

    def predict(
        self,
        frame: Any,
        *,
        question_column: str | None = None,
        context_column: str | Sequence[str] = (),
        choices_column: str | Sequence[str] = (),
        reasoning: bool = False,
        progress: bool = True,
    ) -> "pd.DataFrame":
        """Answer every row, and return a DataFrame with the same index: typed answers, confidence and cost.

        A row's `status` is "answered", "abstained", "failed", or "empty" if it holds no question. If the
        budget, an outage or Ctrl-C stops the work, the error's `predictions` holds the answers so far.

        Args:
            frame: A DataFrame with the columns that the program was compiled on, or a Series or a list.
            question_column: The column of questions, if it is another one. The next two are alike.
            context_column: The columns to show before the question.
            choices_column: The columns of the options.
            reasoning: Add each winning reply.
            progress: Show progress on standard error.

        Example:
            >>> tickets["team"] = program.predict(tickets)["answer"]
        """
        from manyways.api.predicting import predict

        named = Columns(question_column, context=context_column, choices=choices_column)
        return predict(self, frame, named, reasoning=reasoning, progress=progress)

    async def solve(self, question: Question) -> Decision:
        """Return the answer, with every reply behind it."""
        decision = await decide(self._spec.policy, PanelRow(self.panel, question))
        return well_typed(self.task, decision).abstain_below(self._spec.min_confidence)

    @property
    def spec(self) -> ProgramSpec:
        """The program as it would be saved, with whatever a DSPy optimizer has changed."""
        changed = {way.family: changes for way in self.panel.ways.values() if (changes := way.changes())}
        if not changed:
            return self._spec
        ways = tuple(replace(way, **changed.get(way.family, {})) for way in self._spec.ways)
        return self._spec.model_copy(update={"ways": ways, "evidence": None})  # it was of other prompts

    @property
    def width(self) -> int:
        """How many questions to keep open. A way that learns works on all the open ones in one batch."""
        batched = any(way.learns and not way.calls for way in self._spec.ways_in_use)
        return max(self.roles.width, BATCH if batched else 0)

    @property
    def evidence(self) -> Evidence | None:
        """How the program and its baselines did on test questions. None if it has changed since."""
        return self.spec.evidence

    @property
    def front(self) -> tuple[Point, ...]:
        """The policies that trade accuracy for cost best, the cheapest first. `load(point=)` runs one."""
        return self._spec.front

    def save(self, path: str | Path, save_program: bool = False) -> None:
        """Write the program file, which `manyways.load` reads."""
        if save_program:
            raise InputError("A program is never pickled. Call save(path): the JSON file holds all of it.")
        if is_wrapped(self):
            raise InputError(
                "A program file cannot hold the neighbours of dspy.KNNFewShot, or any `forward` that was "
                "replaced. Save the program that you wrapped, and wrap it again after you load it."
            )
        write_spec(self.spec, Path(path))

    def get_lm(self) -> dspy.BaseLM:
        """Return what `set_lm` gave it, or else a stand-in for its own models, as `dspy.BestOfN` needs."""
        from manyways.programs.lm.engine_lm import EngineLM

        return self.panel.lm or (EngineLM(self.roles) if self.roles.solver else None)

    def load(self, path: str | Path) -> None:
        """Become the program in this file, as DSPy's modules do."""
        spec = read_spec(Path(path))
        self.become(spec.with_modules(self._spec.modules, strict=False), self.roles.running(spec))

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        """Return all that the program file holds, as JSON values."""
        return self.spec.model_dump(mode="json")

    def load_state(self, state: Mapping[str, Any], *, allow_unsafe_lm_state: bool = False) -> None:
        """Become the program that `dump_state` described, or take DSPy's own state of each predictor."""
        if "version" in state:
            spec = spec_from(state, "This state")
            self.become(spec.with_modules(self._spec.modules, strict=False), self.roles.running(spec))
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
            parts.append(f"{spec.metric} {score.value:.1%} on {counted(score.n, 'test question')}")
        return f"Program({', '.join(parts)})"

    def _repr_html_(self) -> str:
        """Show the ways and the evidence in a notebook."""
        spec = self.spec
        ways = html.escape(", ".join(spec.policy.ways))
        shown = f"<p><b>{html.escape(repr(self))}</b><br>Ways: {ways}</p>"
        if not (evidence := spec.evidence):
            return shown
        rows = [
            {
                "Method": each.name,
                **score_columns(evidence.metric.capitalize(), each.accuracy),
                **spending_columns(each.calls, each.tokens, each.cost),
            }
            for each in evidence.methods
        ]
        return shown + TextTable.of("Means per test question", rows, evidence.verdict).html()

    def become(self, spec: ProgramSpec, roles: Roles) -> None:
        """Run as this program on these models from now on, or refuse if one of its ways cannot run here."""
        for way in spec.ways_in_use:
            if reason := way.why_unavailable():
                raise InputError(
                    f"This program asks the way {way.name!r}, which cannot run here. {reason} "
                    f"Or refit the program without it: compile with {option('start_from')}."
                )
        if any(way.learns for way in spec.ways_in_use):
            spec.training_set.check_embedder(roles)
        self.task = replace(spec.task, signature=self.declared or spec.task.signature)
        self.roles, self._spec, self.labelled = roles, spec, spec.labelled
        self.panel = Panel(self.task, spec.ways_in_use, spec.judge, roles, spec.training_set)
        if roles.resolved or roles.fitted_for:
            self.panel.check_models(judged=spec.policy.uses_judge)
