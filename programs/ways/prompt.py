"""A way to ask, as data; the plain ways; and the options that shape a method's ways."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator

from manyways.core.cells import Tags
from manyways.core.settings import FrozenModel, Settings, comma_separated
from manyways.core.task import Task
from manyways.programs.lm.roles import Roles
from manyways.signatures.answer import DIRECT, STATE_CONFIDENCE, TERSE, AnswerInFormat, ending
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.prompt_sets import PAPER, PROMPT_SETS, PromptSet, PromptSetName

CodeLanguage = Literal["python", "sql", "javascript", "r", "cpp", "java"]

STAND_IN = "The teacher wrote"
"""How a program's note begins when something built-in stands in for the teacher's work."""


class Sampling(FrozenModel):
    """A way's decoding options. None leaves the model's own."""

    temperature: Annotated[float, Field(ge=0, le=2)] = 0.0
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None


class Way(FrozenModel):
    """One way to ask. It holds its whole prompt, so that a later release sends the same request."""

    name: str
    kind: Literal["direct", "cot", "format", "plan"]
    instruction: str
    ending: str
    """How to hand in the answer."""
    model: str | None = None
    """None for the program's main model."""
    effort: str | None = None
    """The model's reasoning effort. None for its default."""
    sampling: Sampling = Sampling()
    repeats: str | None = None
    """The family that this way is a sample of."""
    sample: int = 0
    category: str | None = None
    language: CodeLanguage | None = None
    """Set when the answer comes from running the reply's code."""
    plan: ReasoningPlan | None = None
    depth: int | None = None
    demos: tuple[dict[str, JsonValue], ...] = ()
    logprobs: bool = False
    """Ask for log-probabilities, which give `Cell.logprob`."""
    constrained: bool = False
    """Hold the reply to the valid options by a JSON schema, where the provider takes one."""

    @property
    def family(self) -> str:
        return self.repeats or self.name

    @property
    def format(self) -> str | None:
        return self.family if self.kind == "format" else None

    @property
    def tags(self) -> Tags:
        return Tags(self.name, self.family, self.format, self.depth, self.model, self.effort)


def direct(task: Task, *, constrained: bool = False) -> Way:
    """Return the way that answers with no reasoning. `constrained` has effect where there are options."""
    constrained &= bool(task.labels) or task.answer_type in ("choice", "yes_no")
    return Way(
        name="direct",
        kind="direct",
        instruction=f"{task.definition} {DIRECT}",
        ending=ending(task, as_json=constrained),
        constrained=constrained,
    )


def chain_of_thought(task: Task) -> Way:
    instruction = f"{task.definition} {AnswerInFormat.instructions}"
    return Way(name="cot", kind="cot", instruction=instruction, ending=ending(task))


def terse(task: Task) -> Way:
    """Return chain of thought with steps of a few words, which is nearly as good at a third of the tokens."""
    return Way(name="terse", kind="cot", instruction=f"{task.definition} {TERSE}", ending=ending(task))


def planned(task: Task, plan: ReasoningPlan, *, name: str, depth: int, prompts: PromptSet = PAPER) -> Way:
    instruction = f"{task.definition} {prompts.follow_plan.signature.instructions}"
    return Way(name=name, kind="plan", instruction=instruction, ending=ending(task), plan=plan, depth=depth)


def stating_confidence(way: Way) -> Way:
    """Return a copy of a way in prose that also states its chance of being right, for `Cell.confidence`."""
    name, asked = f"{way.name} with confidence", f"{way.ending} {STATE_CONFIDENCE}"
    return way.model_copy(update={"name": name, "ending": asked, "repeats": None, "constrained": False})


def samples(way: Way, count: int, sampling: Sampling) -> list[Way]:
    """Return repeats of a way. Each has its own sample number, so the store keeps them apart."""
    shared = {"repeats": f"{way.name} samples", "sampling": sampling}
    return [
        way.model_copy(update={"name": f"{way.name} sample {number}", "sample": number, **shared})
        for number in range(1, count + 1)
    ]


class WayOptions(Settings):
    """The settings that decide which ways a method proposes, and how they are asked."""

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

    @property
    def prompt_set(self) -> PromptSet:
        return PROMPT_SETS[self.prompts or "paper"]

    def resolved(self, roles: Roles) -> Self:
        """Return these options with the prompt set that suits the models, and its sizes where none is set."""
        name = self.prompts or roles.prompts_for("solver", "teacher")
        sizes = {"formats": PROMPT_SETS[name].formats, "max_depth": PROMPT_SETS[name].max_depth}
        unset = {key: size for key, size in sizes.items() if key not in self.model_fields_set}
        return self.model_copy(update={"prompts": name, **unset})

    def capped(self, way: Way) -> Way:
        """Return the way with `max_tokens` as its reply cap."""
        sampling = way.sampling.model_copy(update={"max_tokens": self.max_tokens})
        return way.model_copy(update={"sampling": sampling})
