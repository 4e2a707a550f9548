"""The predictor that a user gave to be compiled, as a way. It runs under DSPy's adapter, as it did before."""

from contextlib import suppress
from dataclasses import field
from typing import Any, ClassVar, Literal

import dspy
from pydantic import JsonValue

from manyways.core.errors import InputError
from manyways.core.patches import CLIENT_KEYS
from manyways.models.options import check_options
from manyways.programs.task.annotations import read_type, written_type
from manyways.programs.ways import forwarding
from manyways.programs.ways.base import Way
from manyways.programs.ways.module import ModuleWay

OWN_MODULE = "your module"


class OwnPredictor(Way):
    """Your own predictor, as it was before the compile."""

    kind: ClassVar[str] = "own-predictor"

    instructions: str
    adapter: Literal["ChatAdapter", "JSONAdapter", "XMLAdapter"] | None = None
    """The one that it was measured under, or None for DSPy's default."""
    fields: dict[str, tuple[JsonValue, dict[str, JsonValue]]]
    """Each field of its signature: the type, and what DSPy records of it, such as its description."""
    config: dict[str, JsonValue] = field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        return True

    def build(self) -> None:
        fields = {name: self._field(name, *written) for name, written in self.fields.items()}
        self.predictor = dspy.Predict(dspy.make_signature(fields, self.instructions), **self.config)

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        try:
            with dspy.context(adapter=self.adapter and getattr(dspy, self.adapter)()):
                return self.predictor(**inputs)
        except dspy.AdapterParseError:  # the call was answered and paid for, so this is a miss
            return None

    def _field(self, name: str, written: JsonValue, extra: dict[str, Any]) -> tuple[Any, Any]:
        """Return a field's type and description. The user's own class, with its validators, comes first."""
        made = dspy.InputField() if extra.get("__dspy_field_type") == "input" else dspy.OutputField()
        made.json_schema_extra |= extra
        with suppress(AttributeError, KeyError, TypeError):
            if written_type(declared := self.task.signature.fields[name].annotation) == written:
                return declared, made
        return read_type(written), made


def own_predictor(predictor: dspy.Predict) -> Way:
    """Return a predictor as a way that a file can hold, or else as a `ModuleWay`, which needs its code."""
    plain = dspy.Predict(predictor.signature, **predictor.config)
    plain.demos = list(predictor.demos)
    signature, state = plain.signature, forwarding.dump_state(plain)
    adapter = dspy.settings.get("manyways_adapter") or dspy.settings.adapter
    try:
        check_options({name: None for name in CLIENT_KEYS if name in plain.config})
        fields = {
            name: (written_type(each.annotation), each.json_schema_extra)
            for name, each in signature.fields.items()
        }
        way = OwnPredictor(
            name=OWN_MODULE,
            instructions=signature.instructions,
            adapter=adapter and type(adapter).__name__,  # type: ignore[arg-type]  # checked below
            fields=fields,
            config=plain.config,
            state={"predictor": state},
        )
        way.check_savable()
    except (InputError, TypeError):
        return ModuleWay(name=OWN_MODULE, module=plain)
    return way
