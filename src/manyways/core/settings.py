"""Validated data: what files hold, and the settings that users give as KEY=VALUE."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from manyways.core.errors import InputError


class FrozenModel(BaseModel):
    """Validated data that cannot change and that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Settings(FrozenModel):
    """Options that can be read from KEY=VALUE pairs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, pairs: Mapping[str, object], **base: Any) -> Self:
        """Read `--set` pairs over `base`, and name the first that is wrong."""
        values = base | {key.strip().replace("-", "_"): value for key, value in pairs.items()}
        for key in values:
            if key not in cls.model_fields:
                guess = "".join(
                    f" Did you mean {name}?" for name in get_close_matches(key, cls.model_fields, 1)
                )
                raise InputError(f"There is no setting {key!r}.{guess} Known: {', '.join(cls.model_fields)}.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"Cannot set {fault['loc'][0]} to {fault['input']!r}. {fault['msg']}.") from None


def comma_separated(value: Any) -> Any:
    """Split a setting that holds several names, if it is written as one string."""
    return tuple(filter(None, map(str.strip, value.split(",")))) if isinstance(value, str) else value


def check_keywords(given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword that is not known, and name the nearest one that is."""
    if unknown := next((name for name in given if name not in known), None):
        nearest = get_close_matches(unknown, known, n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else f"The options are {', '.join(known)}."
        raise InputError(f"There is no option {unknown!r}. {fix}")
