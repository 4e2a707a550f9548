"""A way: one module that answers the task, among the several that a program can ask."""

import copy
import dataclasses
import importlib
import logging
import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, dataclass_transform, get_type_hints

import dspy
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    JsonValue,
    PydanticUserError,
    create_model,
)
from pydantic_core import CoreSchema, core_schema, to_jsonable_python

from manyways.core.cells import Cell, Tags
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import from_arguments
from manyways.programs.task.values import typed_outputs
from manyways.programs.ways import forwarding

logger = logging.getLogger(__name__)

_KINDS: dict[str, type["Way"]] = {}


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class _Dataclass(dspy.Module):
    """A module whose subclasses are dataclasses, so that their annotated attributes are their fields."""

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            raise TypeError(
                f"{cls.__name__} cannot have its own __init__, because a way is saved by its fields. "
                "Declare them as annotated attributes, and create any predictors in `build`."
            )
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)


class Way(_Dataclass):
    """One way to answer the task: a prompt, a rule, or a method of several calls.

    Subclass it to define a kind of way that a program file can hold. Its annotated attributes are its fields,
    which are saved as JSON. Write `forward` as in any DSPy module: it takes the task's inputs and returns its
    outputs, with None for no answer. Its DSPy calls are stored, counted and charged to it, and a way that
    makes none is free. A file that uses the kind loads wherever the class has been imported.

    Two class attributes are optional. `kind` names the class in a file, and defaults to its own name. `calls`
    tells `--dry-run` how many model calls a question takes, and defaults to 1.

    Args:
        name: Unique within a program. `Optimizer(ways={...})` sets it from the key.
        format: The reasoning format that it answers in, if any. `format_set_size` counts these.
        depth: How often its plan was refined, if it has one. `refine_depth` picks one depth.
        model: The model to ask, or None for the program's main model.
        effort: The model's reasoning effort, or None for its default.
        max_tokens: The limit on each answer's length, or None for the model's.
        sample_of: The family that it is a repeat sample of. A family's votes share one weight.
        shortlist: How many labels a question is shown where there are many, or 0 for all of them.
        state: The instructions and demos that a DSPy optimizer has given its predictors.

    Example:
        >>> class Keywords(manyways.Way):
        ...     labels: dict[str, str]
        ...
        ...     def forward(self, question):
        ...         found = (label for word, label in self.labels.items() if word in question)
        ...         return dspy.Prediction(answer=next(found, None))
        >>> optimizer = manyways.Optimizer(ways={"keywords": Keywords(labels={"refund": "billing"})})
    """

    kind: ClassVar[str]
    _fields_model: ClassVar[type[BaseModel]]
    calls: ClassVar[float] = 1

    name: str = ""
    format: str | None = None
    depth: int | None = None
    model: str | None = None
    effort: str | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    sample_of: str | None = None
    shortlist: Annotated[int, Field(ge=0)] = 0
    state: dict[str, JsonValue] = dataclasses.field(default_factory=dict)

    if TYPE_CHECKING:  # `bind` sets these
        task: Task = dataclasses.field(init=False)
        roles: Roles = dataclasses.field(init=False)
        training_set: TrainingSet = dataclasses.field(init=False)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.kind = vars(cls).get("kind", cls.__name__)
        modules = {cls.__module__, _KINDS.get(cls.kind, cls).__module__}
        if len(modules - {"__main__", "__mp_main__"}) > 1:  # a script may also be imported by its name
            raise TypeError(
                f"{' and '.join(sorted(modules))} both define a way of the kind {cls.kind!r}, which a "
                "program file could not tell apart. Give one of the classes a `kind` of its own."
            )
        _KINDS[cls.kind] = cls

    @property
    def family(self) -> str:
        return self.sample_of or self.name

    @property
    def learns(self) -> bool:
        """Whether it reads `self.training_set`. If so, a compile asks it out of fold."""
        return bool(self.shortlist)

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own, as they gave it. If so, a compile's test compares with it."""
        return not type(self).__module__.startswith("manyways.")

    @property
    def tags(self) -> Tags:
        named = self.name, self.family, self.format, self.depth, self.model, self.effort
        return Tags(*named, learns=self.learns, free=not self.calls)

    def build(self) -> None:
        """Create the way's predictors, if it has any. `self.task` is set by now."""

    def why_unavailable(self) -> str | None:
        """Return why the way cannot run here and how to fix that, or None if it can run."""
        return None

    def check_question(self, question: Question) -> None:
        """Raise `InputError` for a question of a kind that the way cannot answer. It makes no call."""

    async def answer(self, question: Question) -> Cell:
        """Answer by `forward`. To use our adapter and answer reader, override this and use `Calls`."""
        return await forwarding.answer(self, self, question)

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        cell = self.roles.engine.run(self.answer(from_arguments(self.task, question, inputs)))
        return dspy.Prediction(typed_outputs(self.task, cell.answer))

    def bind(self, task: Task, roles: Roles, training_set: TrainingSet = NO_ROWS) -> Self:
        """Return a copy that is ready to answer this task on these models."""
        self.check_inputs(task)
        bound = copy.copy(self)
        bound.task, bound.roles = task, roles
        bound.training_set = training_set if self.learns else NO_ROWS
        bound.build()
        if self.state:
            forwarding.load_state(bound, self.state)
        bound.first_state = forwarding.dump_state(bound)
        return bound

    def changes(self) -> dict[str, Any]:
        """Return the fields that a DSPy optimizer has changed, through the predictors, since `bind`."""
        state = forwarding.dump_state(self)
        return {} if state == self.first_state else {"state": state}

    def check_inputs(self, task: Task) -> None:
        """Raise `InputError`, before any call, if the way cannot take the task's inputs."""
        if type(self).answer is not Way.answer:
            return
        if forwarding.entry(self) is Way.forward:
            raise InputError(f"{type(self).__name__} has no `forward`, so it cannot answer. Give it one.")
        forwarding.argument_names(self.name, self, task)

    def check_savable(self) -> None:
        """Raise `InputError`, before any call, if a program file would not give this way back."""
        kind = type(self).__name__
        if _KINDS[self.kind] is not type(self):
            raise InputError(
                f"The way {self.name!r} would load as another class, since {self.kind!r} was defined again. "
                "Create it from the latest definition, or rename one of the classes."
            )
        try:
            given, read = dict(self._fields()), dict(Way.from_json(self.to_json())._fields())
            if changed := [name for name in given if given[name] != read[name]]:
                raise ValueError(f"`{changed[0]}` would load as another value")
        except (ValueError, PydanticUserError, NameError) as error:
            raise InputError(
                f"The way {self.name!r} cannot be saved as JSON: {' '.join(str(error).split())[:200]}. Give "
                f"{kind} plain fields of their annotated types, and create any other object in `build`."
            ) from error

    def has_fields_of(self, other: "Way") -> bool:
        """Return whether both are of one kind, and agree on the fields that this kind adds."""
        added = _schema(type(self)).model_fields.keys() - _schema(Way).model_fields.keys()
        return self.kind == other.kind and all(self.to_json().get(k) == other.to_json().get(k) for k in added)

    def to_json(self) -> dict[str, JsonValue]:
        """Return the way as a program file holds it. Fields at their defaults are left out."""
        written = to_jsonable_python(_sets_sorted(self._fields().model_dump(exclude_defaults=True)))
        return {"name": self.name, "kind": self.kind, **written}

    def _fields(self) -> BaseModel:
        schema = _schema(type(self))
        return schema(**{name: getattr(self, name) for name in schema.model_fields})

    @staticmethod
    def from_json(written: Mapping[str, Any]) -> "Way":
        """Return the way that `to_json` described. No module that the file names is ever imported."""
        fields = dict(written)
        if not isinstance(name := fields.pop("kind", None), str):
            raise ValueError("a way has no kind")
        if name not in _KINDS:
            _import_own_kinds()
        if name not in _KINDS:
            common = _schema(Way).model_fields
            return UnknownWay.from_fields(
                {k: fields[k] for k in fields if k in common} | {"written": written}
            )
        return _KINDS[name].from_fields(fields)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**dict(_schema(cls).model_validate(fields)))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def validate(given: Any) -> Way:
            if not isinstance(given, Way | dict):
                raise ValueError("a way must be an object")
            return given if isinstance(given, Way) else Way.from_json(given)

        serialization = core_schema.plain_serializer_function_ser_schema(lambda way: way.to_json())
        return core_schema.no_info_plain_validator_function(validate, serialization=serialization)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copy the predictors and share the other objects, since a lock or a client cannot be copied."""
        for _, module in self.named_sub_modules():
            for value in () if isinstance(module, dspy.Predict) else vars(module).values():
                if not isinstance(value, dspy.BaseModule | list | tuple | dict | set):
                    memo.setdefault(id(value), value)
        copied = memo[id(self)] = copy.copy(self)
        copied.__dict__ = copy.deepcopy(dict(vars(copied)), memo)
        return copied

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Way) and self.to_json() == other.to_json())

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class UnknownWay(Way):
    """A way whose class has not been imported. It cannot run, but its file can be read and written."""

    written: dict[str, JsonValue]

    def why_unavailable(self) -> str:
        return f"No imported class defines its kind, {self.written['kind']!r}. Import that class first."

    def to_json(self) -> dict[str, JsonValue]:
        return self.written


def available(ways: Iterable[Way]) -> list[Way]:
    """Return the ways that can run here, with a notice of each that is left out."""
    kept = []
    for way in ways:
        if reason := way.why_unavailable():
            logger.warning("The way %r is left out. %s", way.name, reason)
        else:
            kept.append(way)
    return kept


def _schema(kind: type[Way]) -> type[BaseModel]:
    """Return the pydantic model that checks and serializes a kind's fields."""
    if "_fields_model" in vars(kind):
        return kind._fields_model
    types = get_type_hints(kind, include_extras=True)
    fields: dict[str, Any] = {
        each.name: (types[each.name], each)
        for each in dataclasses.fields(kind)
        if each.metadata.get("saved", True)
    }
    kind._fields_model = create_model(kind.__name__, __config__=ConfigDict(extra="forbid"), **fields)
    return kind._fields_model


def _sets_sorted(value: Any) -> Any:
    """Turn sets into sorted lists. A set's order differs between processes, which would look like an edit."""
    if isinstance(value, set | frozenset):
        return sorted(map(_sets_sorted, value), key=repr)
    if isinstance(value, dict):
        return {key: _sets_sorted(inner) for key, inner in value.items()}
    return list(map(_sets_sorted, value)) if isinstance(value, list | tuple) else value


def _import_own_kinds() -> None:
    """Import the kinds in this folder. That waits until one is needed, as most programs have only prompts."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
