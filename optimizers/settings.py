"""Every setting of a compile, and how `--set` reaches them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self, get_args

from pydantic import Field, field_validator

from manyways.core.errors import InputError
from manyways.core.settings import comma_separated
from manyways.core.spelling import option, setting
from manyways.optimizers.fitting.settings import Method, SearchSettings
from manyways.programs.lm.roles import Roles
from manyways.programs.options import W, WayOptions
from manyways.programs.ways.prompt import OneCall

logger = logging.getLogger(__name__)

_MOST_FORMATS, _DEEPEST = 100, 20
_MOST_TESTED = 400
_AUTO_ONLY = ("models", "efforts", "extra_ways", "learn")


class CompileSettings(SearchSettings, WayOptions):
    """The settings of the ways, of the search and of the test."""

    check_share: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    """The share of the examples to set aside as the test set, when none is given. See `most_tested`."""
    baselines: bool = True
    """Also run chain of thought and Self-Consistency on the test set."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.0
    models: tuple[str, ...] = ()
    """Further models that `auto` may ask, besides the main one."""
    efforts: tuple[str, ...] = ()
    """Reasoning efforts of the main model, the lowest first. Every way is tried at that one."""
    extra_ways: tuple[str, ...] = ()
    """Baseline methods whose ways `auto` races too."""
    learn: bool | None = None
    """Learn ways from the labels. None does where the examples and the models suit it."""

    @field_validator("models", "efforts", "extra_ways", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        return comma_separated(value)

    @property
    def most_tested(self) -> int | None:
        """The most test questions to set aside, as each costs calls. None if the user gave a share."""
        return None if "check_share" in self.model_fields_set else _MOST_TESTED

    @classmethod
    def read(cls, pairs: Mapping[str, object]) -> Self:
        """Check the settings, and propose no more and no less than the given sizes and depths need."""
        settings = cls.parse(pairs)
        implied: dict[str, object] = {}
        if settings.depths:
            implied["max_depth"] = max(settings.depths)
        idle = {"format-adapter": "refine_depth", "auto-evolve": "format_set_size"}.get(settings.method)
        if idle and getattr(settings, idle) is not None:
            logger.warning("The method %s has no use for `%s`.", settings.method, idle)
            implied[idle] = None
        if settings.sizes == (0,):
            implied |= {"formats": 0, "fixed_formats": ()}
        settings = settings.model_copy(update=implied)
        settings._check()
        if settings.temperature == 0:
            logger.warning("At temperature 0 the samples will repeat one another. Raise `temperature`.")
        return settings

    def for_models(self, roles: Roles, others: Sequence[str]) -> Self:
        """Return the settings whose prompts, sizes and unit of cost suit the main model and `others`."""
        main = roles.model()
        if refused := [effort for effort in self.efforts if not main.takes_effort(effort)]:
            raise InputError(f"{main.name} has no reasoning effort {refused[0]!r}. Remove it from `efforts`.")
        if len({*self.efforts} - {"none"}) > 1 and any(each.info.same_efforts for each in main.deployments):
            raise InputError(f"{main.name} can only turn thinking on or off. Use `efforts=none,high`.")
        settings = self.resolved(roles)
        settings = settings.model_copy(update={"formats": max((settings.formats, *settings.sizes))})
        prices = {model.name: model.price(1, 1) for model in (main, *(roles.model(named=n) for n in others))}
        unpriced = [name for name, price in prices.items() if price is None]
        if self.max_cost_per_question and unpriced:
            raise InputError(
                f"{option('max_cost_per_question')} needs the price of {unpriced[0]}. Give it "
                "input_cost_per_token and output_cost_per_token in the config, or "
                f"{setting('max_tokens_per_question', 'N')}."
            )
        if "unit" in self.model_fields_set:
            return settings
        if len(prices) > 1 and unpriced:
            raise InputError(
                f"Ways on several models are compared by money, and {unpriced[0]} has no price. Give it "
                "input_cost_per_token and output_cost_per_token in the config, or "
                f"{setting('unit', 'tokens')}."
            )
        return settings.model_copy(update={"unit": "money"}) if any(prices.values()) else settings

    def applied(self, way: W) -> W:
        """Return a proposed way under `max_tokens` and at the lowest effort, as a compile asks it."""
        effort = way.effort or (self.efforts[0] if self.efforts and not way.model else None)
        asked = replace(self.with_max_tokens(way), effort=effort)
        if isinstance(asked, OneCall):  # log-probabilities cost nothing, and only `auto` weighs them
            asked.logprobs = self.method == "auto" and not asked.language
        return asked

    def _check(self) -> None:
        given = "formats" in self.model_fields_set
        offered = len(self.fixed_formats) or (self.formats if given else _MOST_FORMATS)
        auto_only = next((name for name in _AUTO_ONLY if getattr(self, name)), None)
        own = next((name for name in self.extra_ways if name in get_args(Method)), None)
        faults = {
            "format-adapter needs formats: raise `formats`.": self.method == "format-adapter" and not offered,
            "auto-evolve needs a plan: raise `chains`.": self.method == "auto-evolve" and not self.chains,
            "`one_step` makes no refinement: drop it, or `refine_depth`.": self.one_step and any(self.depths),
            f"`{auto_only}` works with the method auto alone.": auto_only and self.method != "auto",
            f"`extra_ways` takes baseline methods, and {own} is not one. Remove it.": own,
            f"`refine_depth` can be {_DEEPEST} at most: lower it.": self.max_depth > _DEEPEST,
            f"`format_set_size` is more than the {offered} formats on offer: lower it, or add formats.": (
                max(self.sizes, default=0) > offered
            ),
        }
        for message, found in faults.items():
            if found:
                raise InputError(message)
