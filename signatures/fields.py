"""What several signatures share: a kind of input, and a kind of list item."""

from typing import Any

import dspy
from pydantic import BaseModel, model_validator


def fixed_input() -> Any:
    """Declare an input that is the same in every call. It goes in the system prompt, where it is cached."""
    field = dspy.InputField()
    field.json_schema_extra["fixed"] = True
    return field


def as_named(written: Any) -> Any:
    """Read an item that is written as "Name: description", a bare name or an object with other keys."""
    if isinstance(written, str):
        name, _, description = written.partition(": ")
        return {"name": name, "description": description}
    if not isinstance(written, dict) or not written:
        return written
    if "name" in written:
        return {"description": "", **written}
    key, value = next(iter(written.items()))
    if len(written) == 1:
        return {"name": key, "description": str(value)}
    return {"name": str(value), "description": " ".join(map(str, list(written.values())[1:]))}


class Named(BaseModel):
    # An item of a list that a teacher writes: a format, a reasoning module or a step.

    name: str
    description: str

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, written: Any) -> Any:
        return as_named(written)

    def __str__(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name
