"""Every setting of a compile, and how `--set` reaches them."""

import logging
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, field_validator

from manyways.core.errors import InputError
from manyways.core.settings import comma_separated
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.way import WayOptions

logger = logging.getLogger(__name__)


class CompileSettings(SearchSettings, WayOptions):
    check_share: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    """The share of the examples to set aside as unseen, when no test set is given."""
    baselines: bool = True
    """Also run chain of thought and Self-Consistency on the unseen questions."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.0
    models: tuple[str, ...] = ()
    """Further models that `auto` may ask, besides the main one."""

    @field_validator("models", mode="before")
    @classmethod
    def _split_models(cls, value: Any) -> Any:
        return comma_separated(value)

    @classmethod
    def read(cls, pairs: Mapping[str, object]) -> "CompileSettings":
        """Check the settings, and propose no more and no less than the pinned parameters need."""
        settings = cls.parse(pairs)
        given, implied = settings.model_fields_set, dict[str, object]()
        if settings.refine_depth is not None:
            implied["max_depth"] = settings.refine_depth
        idle = {"format-adapter": "refine_depth", "auto-evolve": "format_set_size"}.get(settings.method)
        if idle and getattr(settings, idle) is not None:
            logger.warning("The method %s has no use for `%s`.", settings.method, idle)
            implied[idle] = None
        if settings.format_set_size == 0:
            implied |= {"formats": 0, "fixed_formats": ()}
        elif settings.format_set_size and "formats" not in given:
            implied["formats"] = max(settings.formats, settings.format_set_size)
        settings = settings.model_copy(update=implied)
        settings._check()
        if settings.temperature == 0:
            logger.warning("At temperature 0 the samples will repeat one another. Raise `temperature`.")
        return settings

    def _check(self) -> None:
        offered = len(self.fixed_formats) or self.formats
        faults = {
            "format-adapter needs formats: raise `formats`.": self.method == "format-adapter" and not offered,
            "auto-evolve needs a plan: raise `chains`.": self.method == "auto-evolve" and not self.chains,
            "`one_step` makes no refinement: drop it, or `refine_depth`.": self.one_step
            and self.refine_depth,
            "`models` works with the method auto alone.": self.models and self.method != "auto",
            f"`format_set_size` is more than the {offered} formats on offer: lower it, or add formats.": (
                (self.format_set_size or 0) > offered
            ),
        }
        for message, found in faults.items():
            if found:
                raise InputError(message)
