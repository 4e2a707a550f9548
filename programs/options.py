"""The settings that decide which ways a method proposes, and how they are asked."""

from dataclasses import replace
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, field_validator

from manyways.core.settings import Settings, comma_separated
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt
from manyways.signatures.prompt_sets import PAPER, PROMPT_SETS, PromptSet, PromptSetName

W = TypeVar("W", bound=Way)


class WayOptions(Settings):
    """The keywords of `FormatAdapter` and `AutoEvolve`, which a compile takes as settings."""

    prompts: PromptSetName | None = None
    """The prompt set. None takes `compact` for a small embedded model, and `paper` for any other."""
    formats: Annotated[int, Field(ge=0, le=100)] = PAPER.formats
    """How many formats to propose. With `compact` prompts the default is 6."""
    fixed_formats: tuple[str, ...] = ()
    """The user's own formats, each "name" or "name: description". None are generated then."""
    rewrite: bool = True
    """Have the teacher write each format's instruction."""
    max_depth: Annotated[int, Field(ge=0, le=20)] = PAPER.max_depth
    """How often to refine a plan. With `compact` prompts the default is 2."""
    chains: Annotated[int, Field(ge=0, le=20)] = 1
    """How many plans to evolve, each from modules of its own."""
    one_step: bool = False
    """Implement all modules at once, and do not refine."""
    samples: Annotated[int, Field(ge=0, le=100)] | None = None
    """Sampled repeats of chain of thought. None takes the method's own default."""
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.5
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.9
    """These two apply to samples. All other prompts are asked at temperature 0."""
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """The limit on each answer's length. None takes the model's."""

    @field_validator("fixed_formats", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return comma_separated(value)

    @property
    def prompt_set(self) -> PromptSet:
        return PROMPT_SETS[self.prompts or "paper"]

    def resolved(self, roles: Roles) -> Self:
        """Return these options with the prompt set that suits the models, and its sizes where none is set."""
        name = self.prompts or roles.prompts_for("solver", "teacher")
        sizes = {"formats": PROMPT_SETS[name].formats, "max_depth": PROMPT_SETS[name].max_depth}
        unset = {key: size for key, size in sizes.items() if key not in self.model_fields_set}
        return self.model_copy(update={"prompts": name, **unset})

    def with_max_tokens(self, way: W) -> W:
        """Return the way under the `max_tokens` of these options, if they set one."""
        return replace(way, max_tokens=self.max_tokens) if self.max_tokens else way

    def samples_of(self, way: Prompt, count: int) -> list[Prompt]:
        """Return sampled repeats of a prompt. Each has its own number, so the store keeps them apart."""
        sampled = replace(
            way, sample_of=f"{way.name} samples", temperature=self.temperature, top_p=self.top_p
        )
        sampled = self.with_max_tokens(sampled)
        return [replace(sampled, name=f"{way.name} sample {n}", sample=n) for n in range(1, count + 1)]
