"""Which model plays each role."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import dspy

from manyways.core.errors import InputError
from manyways.models.engine import Engine, Model
from manyways.models.listings import with_provider
from manyways.models.via_http import OPENAI

if TYPE_CHECKING:
    from manyways.programs.spec import ProgramSpec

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
    """The solver when nothing names one, ahead of `fitted_for` and of `local`."""
    redirected: tuple[str, ...] = ()
    """The program's names for models that a config or a `dspy.LM` had defined."""
    on_reply: Callable[[], None] = lambda: None
    _noticed: set[str] = field(default_factory=set, init=False)

    def running(self, spec: "ProgramSpec | None") -> "Roles":
        """A copy that falls back on this program's models, and on no other program's."""
        return replace(
            self, fitted_for=spec.model if spec else None, redirected=spec.redirected if spec else ()
        )

    def model(self, role: Role = "solver", *, named: str | None = None, lm: Any = None) -> Model:
        """The user's choice for the role, else the step's own `lm` or `named` model, else the solver."""
        chosen = None if role == "solver" else getattr(self, role)
        if other := chosen or named:
            return self._resolve(lm or chosen, other)
        chosen, recorded = self.solver or lm or dspy.settings.lm, self.default or self.fitted_for
        model = self._resolve(chosen, recorded or "local")
        if self.engine.config and model.embedded and not (chosen or recorded):
            self._notice(
                "No model was named, so the embedded one runs. For one of the config's, give --model."
            )
        if self.fitted_for not in (None, model.name):
            self._notice(
                f"This program was fitted for {self.fitted_for} and is running on {model.name}, so its "
                "order, weights and confidence may be off. To refit it, compile with --from."
            )
        return model

    def _notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            logger.warning(text)

    def _resolve(self, chosen: ModelChoice, recorded: str) -> Model:
        """A name in a program file must not send the questions to a host that the user never chose."""
        if chosen:
            return self.engine.model(chosen)
        model = self.engine.model(recorded)
        if recorded in self.redirected and not is_redirected(model):
            raise InputError(
                f"This program was compiled with {recorded} as a config or a dspy.LM defined it, and here "
                "that name means another model or host. Give the same --config (in Python, config= or the "
                "same LM), or choose the model yourself with --model or --judge."
            )
        return model

    @property
    def width(self) -> int:
        """How many questions to keep open: more than the calls in flight, so that one always waits."""
        return 2 * self.engine.concurrency

    def __deepcopy__(self, memo: dict[int, Any]) -> "Roles":
        # DSPy's optimizers copy programs, and the copies must share one store and one budget.
        return self


def is_redirected(model: Model) -> bool:
    """Whether its name alone would lead elsewhere: to another model, or to the provider's public host."""
    own = with_provider(model.name) or model.name
    return any(
        (with_provider(each.name) or each.name) != own or each.endpoint.rstrip("/") not in ("", OPENAI)
        for each in model.deployments
    )


def redirected_among(*models: Model) -> tuple[str, ...]:
    return tuple(dict.fromkeys(model.name for model in models if is_redirected(model)))
