"""A way to ask, as data, and the options that shape a method's ways."""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, field_validator

from manyways.core.cells import WayKind, WayTraits
from manyways.core.settings import FrozenModel, Settings, comma_separated
from manyways.core.task import Task
from manyways.signatures.answer import DIRECT, AnswerInFormat, FollowPlan, ending

CodeLanguage = Literal["python", "sql", "javascript", "r", "cpp", "java"]


class Sampling(FrozenModel):
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.0
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None


class Way(FrozenModel):
    name: str
    kind: WayKind
    instruction: str
    ending: str
    """How to hand in the answer. It is stored so that a later release sends the same prompt."""
    model: str | None = None
    """None for the program's main model."""
    sampling: Sampling = Sampling()
    repeats: str | None = None
    """The family that this way is a sample of."""
    sample: int = 0
    category: str | None = None
    language: CodeLanguage | None = None
    """Set when the answer comes from running the reply's code."""
    plan: dict[str, str] | None = None
    depth: int | None = None
    demos: tuple[dict[str, JsonValue], ...] = ()

    @property
    def family(self) -> str:
        return self.repeats or self.name

    @property
    def traits(self) -> WayTraits:
        return WayTraits(self.name, self.kind, self.family, self.depth, self.model)


def direct(task: Task) -> Way:
    return Way(name="direct", kind="direct", instruction=f"{task.definition} {DIRECT}", ending=ending(task))


def chain_of_thought(task: Task) -> Way:
    instruction = f"{task.definition} {AnswerInFormat.instructions}"
    return Way(name="cot", kind="cot", instruction=instruction, ending=ending(task))


def planned(task: Task, plan: dict[str, str], *, name: str, depth: int) -> Way:
    instruction = f"{task.definition} {FollowPlan.instructions}"
    return Way(name=name, kind="plan", instruction=instruction, ending=ending(task), plan=plan, depth=depth)


def samples(way: Way, count: int, sampling: Sampling) -> list[Way]:
    """Repeats of a way. Each has its own sample number, so the store keeps them apart."""
    shared = {"repeats": f"{way.name} samples", "sampling": sampling}
    return [
        way.model_copy(update={"name": f"{way.name} sample {number}", "sample": number, **shared})
        for number in range(1, count + 1)
    ]


class WayOptions(Settings):
    formats: Annotated[int, Field(ge=0, le=100)] = 6
    """How many formats to propose."""
    fixed_formats: tuple[str, ...] = ()
    """The user's own formats, each "name" or "name: description". None are generated then."""
    rewrite: bool = True
    """Have the teacher write each format's instruction."""
    max_depth: Annotated[int, Field(ge=0, le=20)] = 2
    """How often to refine a plan."""
    chains: Annotated[int, Field(ge=0, le=20)] = 1
    """How many plans to evolve, each from modules of its own."""
    one_step: bool = False
    """Implement all modules at once, and do not refine."""
    samples: Annotated[int, Field(ge=0, le=100)] | None = None
    """Sampled repeats of chain of thought. None takes the method's own default."""
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.5
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.9
    """These two apply to samples. All other ways are asked at temperature 0."""
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """The cap on each answer. None takes the model's."""

    @field_validator("fixed_formats", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return comma_separated(value)

    @property
    def sampling(self) -> Sampling:
        return Sampling(temperature=self.temperature, top_p=self.top_p, max_tokens=self.max_tokens)

    def capped(self, way: Way) -> Way:
        return way.model_copy(
            update={"sampling": way.sampling.model_copy(update={"max_tokens": self.max_tokens})}
        )
