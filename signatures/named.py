"""An item of a list that a teacher writes: a format, a reasoning module or a step."""

from typing import Any

from pydantic import BaseModel, model_validator


class Named(BaseModel):
    name: str
    description: str

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, written: Any) -> Any:
        """Also read "Name: description", a bare name or an object with other keys."""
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

    def __str__(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name
