"""Which model plays each role."""

import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import dspy

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.usage import Meter
from manyways.models.config.model_info import with_provider
from manyways.models.embedded.catalog import DEFAULT_MODEL
from manyways.models.engine import Engine, Model
from manyways.models.transports.http import OPENAI
from manyways.signatures.prompt_sets import PromptSetName

if TYPE_CHECKING:
    from manyways.programs.file import ProgramSpec

logger = logging.getLogger(__name__)

Role = Literal["solver", "teacher", "judge"]
ModelChoice = Any
"""An alias, a LiteLLM model string, a `dspy.LM`, or None for the default."""


@dataclass
class Roles:
    """The engine, and the models that the user chose. The teacher and the judge default to the solver."""

    engine: Engine
    solver: ModelChoice = None
    teacher: ModelChoice = None
    judge: ModelChoice = None
    fitted_for: str | None = None
    """The model that a program's policy was fitted for. Running on another gives a notice."""
    default: str | None = None
    """The solver when nothing names one, ahead of `fitted_for` and of the default embedded model."""
    redirected: tuple[str, ...] = ()
    """The program's names for models that a config or a `dspy.LM` had defined."""
    on_reply: Callable[[], None] = lambda: None
    resolved: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """What the program's names for models stood for when it was compiled."""
    meter: Meter | None = None
    _noticed: set[str] = field(default_factory=set, repr=False)

    def running(self, spec: "ProgramSpec | None") -> "Roles":
        """Return a copy that falls back on this program's models, and on no other program's."""
        if spec is None:
            return replace(self, fitted_for=None, redirected=(), resolved={})
        return replace(self, fitted_for=spec.model, redirected=spec.redirected, resolved=spec.resolved)

    def model(self, role: Role = "solver", *, named: str | None = None, lm: Any = None) -> Model:
        """Return the user's choice for the role, else the step's `lm` or `named` model, else the solver."""
        chosen, lm = None if role == "solver" else getattr(self, role), real_lm(lm)
        if other := chosen or named:
            return self._resolve(lm or chosen, other)
        current, recorded = real_lm(dspy.settings.lm), self.default or self.fitted_for
        was_set = dspy.settings.get("manyways_lm_set_for") is self
        chosen = lm or (current if was_set else None) or real_lm(self.solver) or current
        model = self._resolve(chosen, recorded or DEFAULT_MODEL)
        if self.engine.config and model.embedded and not (chosen or recorded):
            self._notice(
                "No model was named, so the embedded one runs. For one of the config's, give "
                f"{option('model')}."
            )
        if self.fitted_for not in (None, model.name):
            self._notice(
                f"This program was fitted for {self.fitted_for} and is running on {model.name}, so its "
                "order, weights and confidence may be off. To refit it, compile with "
                f"{option('start_from')}."
            )
        return model

    def using(self, lm: Any) -> AbstractContextManager[object]:
        """Within the block, an LM that `set_lm` gave takes the solver's place."""
        return dspy.context(lm=lm, manyways_lm_set_for=self) if real_lm(lm) else nullcontext()

    async def complete(self, model: Model, request: ChatRequest) -> Reply:
        """Get a reply from the engine, and count it."""
        # While a user's module or metric runs in a job, every engine's calls count toward its budget.
        capture = dspy.settings.get("manyways_capture")
        complete = partial(capture.complete, self.engine) if capture else self.engine.complete
        reply: Reply = await complete(model, request)
        if self.meter:
            self.meter.add(f"{model.name} {request}", reply.usage)
        self.on_reply()
        return reply

    def prompts_for(self, *roles: Role, named: str | None = None) -> PromptSetName:
        """Return the prompt set that the models in all these roles can follow."""
        return "compact" if any(self.model(role, named=named).small for role in roles) else "paper"

    def _notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            logger.warning(text)

    def _resolve(self, chosen: ModelChoice, recorded: str) -> Model:
        """Find a model. A name in a program file must not lead to a host that the user never chose."""
        model = self.engine.model(chosen or recorded)
        if not chosen and recorded in self.redirected and not is_redirected(model):
            raise InputError(
                f"This program was compiled with {recorded} as a config or a dspy.LM defined it, and here "
                f"that name means another model or host. Give the same {option('config')} or the same LM, "
                f"or choose the model yourself with {option('model')} or {option('judge')}."
            )
        if (then := self.resolved.get(model.name, model.resolved)) != model.resolved:
            self._notice(
                f"{model.name} was {', '.join(then)} when this program was compiled, and is now "
                f"{', '.join(model.resolved)}, so the program's confidence and evidence may not hold. To "
                f"refit it, compile with {option('start_from')}."
            )
        return model

    @property
    def width(self) -> int:
        """How many questions to keep open: more than the calls in flight, so that one always waits."""
        return 2 * self.engine.concurrency

    def __deepcopy__(self, memo: dict[int, Any]) -> "Roles":
        # DSPy's optimizers copy programs, and the copies must share one store and one budget.
        return self


def real_lm(lm: ModelChoice) -> ModelChoice:
    """Return the user's choice behind an `EngineLM`, which is None if they made none."""
    return real_lm(lm.stands_for) if hasattr(lm, "stands_for") else lm


def is_redirected(model: Model) -> bool:
    """Return whether its name alone would lead elsewhere: to another model, or to a public host."""
    own = with_provider(model.name) or model.name
    return any(
        (with_provider(each.name) or each.name) != own or each.endpoint.rstrip("/") not in ("", OPENAI)
        for each in model.deployments
    )


class RecordedModels(TypedDict):
    redirected: tuple[str, ...]
    resolved: dict[str, tuple[str, ...]]


def recorded_models(*models: Model) -> RecordedModels:
    """Return the fields in which a program file records what its models' names stood for."""
    redirected = tuple(dict.fromkeys(model.name for model in models if is_redirected(model)))
    return {"redirected": redirected, "resolved": {model.name: model.resolved for model in models}}
