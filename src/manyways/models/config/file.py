"""Reads LiteLLM's config file, and finds in it the entries and fallbacks of a name as LiteLLM does."""

import difflib
import logging
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from manyways.core.errors import InputError
from manyways.models.config.model_info import with_provider
from manyways.models.embedded.catalog import SHORT_NAMES, is_embedded
from manyways.models.transports.failures import FailureKind

log = logging.getLogger(__name__)

_FROM_ENVIRONMENT = "os.environ/"
_NEVER_SET = re.compile(r"PATH|HOME|USER|SHELL|LOGNAME|(LD_|DYLD_|PYTHON).*|NO_PROXY|no_proxy")
_REDIRECTING = frozenset(
    {
        *("api_base", "use_litellm_proxy", "model_alias_map", "custom_provider_map", "enable_tag_filtering"),
        *("vertex_project", "vertex_location", "allowed_model_region", "context_window_fallback_dict"),
        *("gdc_api_base", "plugins", "policy_attachments"),
    }
)
"""Settings that are not honoured here, and that decide where LiteLLM sends a call."""
_SCREENING = {
    "guardrails": re.compile(r"'default_on': (True|'(?!false))", re.IGNORECASE),
    "callbacks": re.compile(r"presidio|hide_secrets|banned_keywords|_moderation|content_safety"),
}
"""Settings with which LiteLLM's proxy masks or holds back prompts, and the values that make it do so."""

_Rules = list[dict[str, list[str]]]


class ConfigSection(BaseModel):
    """A part of the file. It keeps the settings that it does not know, so that they can be reported."""

    model_config = ConfigDict(
        extra="allow", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _skip_blanks(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {str(name): value for name, value in given.items() if value is not None}
        return given

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []  # any value may be a secret


class ModelEntry(ConfigSection):
    """One deployment of an alias. Its parameters are checked only if the alias is chosen."""

    model_name: str
    litellm_params: dict[str, Any]
    model_info: dict[str, Any] = {}


class Credential(ConfigSection):
    """Parameters that entries share by name, such as an address and its key."""

    credential_name: str
    credential_values: dict[str, Any]


class GroupAlias(ConfigSection):
    model: str


class RouterSettings(ConfigSection):
    """`router_settings` or `litellm_settings`."""

    fallbacks: _Rules = []
    default_fallbacks: list[str] = []
    context_window_fallbacks: _Rules = []
    content_policy_fallbacks: _Rules = []
    max_fallbacks: int | None = None
    model_group_alias: dict[str, str | GroupAlias] = {}
    default_litellm_params: dict[str, Any] = {}
    num_retries: Any = None
    timeout: Any = Field(default=None, validation_alias=AliasChoices("timeout", "request_timeout"))
    ssl_verify: Any = None
    drop_params: Any = None
    """Accepted and unused: parameters that a provider rejects are always dropped, with a notice."""


class ModelConfig(ConfigSection):
    """The whole file, with those that it includes."""

    model_list: list[ModelEntry] = []
    credential_list: list[Credential] = []
    environment_variables: dict[str, Any] = {}
    router_settings: RouterSettings = RouterSettings()
    litellm_settings: RouterSettings = RouterSettings()

    @property
    def aliases(self) -> list[str]:
        names = (self._current(entry.model_name) for entry in self.model_list)
        return list(dict.fromkeys((*names, *self._group_aliases)))

    @property
    def variables(self) -> dict[str, str]:
        """The file's own environment variables."""
        found: dict[str, str] = {}
        for name, value in self.environment_variables.items():
            source = str(value).removeprefix(_FROM_ENVIRONMENT)
            value = value if source == str(value) else ChainMap(found, os.environ).get(source)
            if value is not None and not _NEVER_SET.fullmatch(name):
                found[name] = str(value)
        return found

    def entries(self, name: str) -> list[ModelEntry]:
        """Return the entries in service under a name, or none if the file does not speak of that name."""
        target = self._group_aliases.get(name, name)
        listed = self._listed(target)
        in_service = [entry for entry in listed if self._is_in_service(entry)]
        if not in_service and (listed or target != name):
            # Taken for a model string, the name would lead to the provider's public host.
            raise InputError(
                f"The model {name!r} has no deployment to call. Give {target!r} an entry in model_list that "
                "is not blocked, and whose supported_environments, if any, hold $LITELLM_ENVIRONMENT."
            )
        return in_service

    def fallbacks(self, name: str) -> list[tuple[str, FailureKind | None]]:
        """Return the names to try when `name` fails, each with the one kind of failure that it is for."""
        router, litellm = self.router_settings, self.litellm_settings
        if 0 in (router.max_fallbacks, litellm.max_fallbacks):
            return []
        default = [{"*": router.default_fallbacks or litellm.default_fallbacks}]
        by_kind = {
            FailureKind.TOO_LONG: router.context_window_fallbacks + litellm.context_window_fallbacks,
            FailureKind.FILTERED: router.content_policy_fallbacks + litellm.content_policy_fallbacks,
            None: router.fallbacks + litellm.fallbacks + default,
        }
        has_provider = "/" in name and with_provider(name) == name
        names = (name, self._group_aliases.get(name, name), name.partition("/")[2] if has_provider else name)
        return [
            (each, kind) for kind, rules in by_kind.items() for each in _rule(rules, names) if each != name
        ]

    def shared_params(self) -> dict[str, Any]:
        """Return the parameters of every deployment that does not set its own."""
        shared: dict[str, Any] = {}
        for section in (self.litellm_settings, self.router_settings):
            shared |= section.default_litellm_params
            shared |= section.model_dump(include={"num_retries", "timeout", "ssl_verify"}, exclude_none=True)
        return shared

    def credential(self, name: object, alias: str) -> dict[str, Any]:
        for each in self.credential_list:
            if each.credential_name == name:
                return each.credential_values
        raise InputError(
            f"The litellm_credential_name of the model {alias!r} is not in credential_list. Add it there, or "
            "give the model its own api_base and api_key."
        )

    def expand(self, value: Any, alias: str, *, strict: bool = True) -> Any:
        """Replace each `os.environ/NAME`, at any depth, with its value. Without `strict`, it may be unset."""
        if isinstance(value, Mapping):
            return {name: self.expand(inner, alias, strict=strict) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.expand(inner, alias, strict=strict) for inner in value]
        if not (isinstance(value, str) and value.startswith(_FROM_ENVIRONMENT)):
            return value
        if not strict:
            return self._current(value)
        variable = value.removeprefix(_FROM_ENVIRONMENT)
        if found := self.variable(variable, alias):
            return found
        raise _unset(variable, alias)

    def variable(self, name: str, alias: str) -> str:
        """Return an environment variable, the file's own first, or "" if nobody sets it."""
        found = ChainMap(self.variables, os.environ).get(name, "").strip()
        meant = str(self.environment_variables.get(name))
        if not found and meant.startswith(_FROM_ENVIRONMENT):
            # Going on without an address that the file means to set would call the provider's own host.
            raise _unset(meant.removeprefix(_FROM_ENVIRONMENT), alias)
        return found

    def _listed(self, name: str) -> list[ModelEntry]:
        """Return the entries with that `model_name`, else under a wildcard, else with that `model`."""

        def named(alias: str) -> list[ModelEntry]:
            return [entry for entry in self.model_list if self._current(entry.model_name) == alias]

        # No wildcard takes `local`, whose questions are meant to stay on this machine.
        if (exact := named(name)) or name in SHORT_NAMES:
            return exact
        wildcards = sorted((each for each in self.aliases if "*" in each), key=_specificity, reverse=True)
        for spelling in _spellings(name) if wildcards else ():
            for wildcard in wildcards:
                if match := re.match(_pattern(wildcard), spelling):
                    return [_filled(each, match) for each in named(wildcard)]
        spellings = () if is_embedded(name) or not self.model_list else _spellings(name)
        models = (self._current(str(entry.litellm_params.get("model"))) for entry in self.model_list)
        return [entry for entry, model in zip(self.model_list, models, strict=True) if model in spellings]

    def _is_in_service(self, entry: ModelEntry) -> bool:
        places = entry.model_info.get("supported_environments")
        here = places is None or (
            isinstance(places, list) and self.variable("LITELLM_ENVIRONMENT", entry.model_name) in places
        )
        return here and not entry.model_info.get("blocked")

    def _current(self, name: str) -> str:
        """Return what a name stands for, if it is an environment variable that is set."""
        if not name.startswith(_FROM_ENVIRONMENT):
            return name
        return ChainMap(self.variables, os.environ).get(name.removeprefix(_FROM_ENVIRONMENT), name).strip()

    @property
    def _group_aliases(self) -> dict[str, str]:
        given = self.litellm_settings.model_group_alias | self.router_settings.model_group_alias
        return {name: each if isinstance(each, str) else each.model for name, each in given.items()}


def read_config(path: Path) -> ModelConfig:
    """Read and check a config. What it cannot honour is named, and refused if it could redirect a call."""
    content = _with_includes(path)
    if not content.get("model_list"):
        raise InputError(
            f"The model config {path} has no model_list. It needs one, whose entries each have "
            "a model_name and litellm_params."
        )
    try:
        config = ModelConfig.model_validate(content)
    except ValidationError as error:
        raise InputError(f"The model config {path} is wrong. {explain(error)}") from None
    _check_unknown_settings(config, path)
    return config


def explain(error: ValidationError) -> str:
    """Name each wrong setting, but never its value."""
    return " ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())


def _with_includes(path: Path) -> dict[Any, Any]:
    """Merge a file with those under its `include`: lists are joined, and other values are replaced."""
    merged: dict[Any, Any] = {}
    files = [path]
    for file in files:
        content = _read_yaml(file)
        included = content.pop("include", None) or []
        if not (isinstance(included, list) and all(isinstance(name, str) for name in included)):
            raise InputError(f"In the model config {file}, include must be a list of file names.")
        for name in included:
            if not any(os.path.realpath(file.parent / name) == os.path.realpath(known) for known in files):
                files.append(file.parent / name)
        for key, value in content.items():
            joined = isinstance(value, list) and isinstance(merged.get(key), list)
            merged[key] = merged[key] + value if joined else value
    return merged


def _read_yaml(path: Path) -> dict[Any, Any]:
    too_deep = InputError(f"The model config {path} is nested too deeply, or holds itself. Flatten it.")
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model config {path}: {error.strerror}.") from None
    except RecursionError:
        raise too_deep from None
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        place = f"Look at line {mark.line + 1}" if mark else "Check that it is plain text in UTF-8"
        raise InputError(f"The model config {path} is not valid YAML. {place}.") from None
    try:
        TypeAdapter(Any).dump_python(content, mode="json")
    except ValueError:
        raise too_deep from None
    return content if isinstance(content, dict) else {}


def _check_unknown_settings(config: ModelConfig, path: Path) -> None:
    unused = [f"environment_variables.{n}" for n in config.environment_variables if _NEVER_SET.fullmatch(n)]
    sections = {"": config, "router_settings.": config.router_settings}
    for prefix, section in (sections | {"litellm_settings.": config.litellm_settings}).items():
        for name, value in (section.model_extra or {}).items():
            if meant := difflib.get_close_matches(name, type(section).model_fields, n=1, cutoff=0.9):
                raise InputError(f"The model config {path} has no use for {name}. Did you mean {meant[0]}?")
            screens = name in _SCREENING and _SCREENING[name].search(repr(value))
            if screens or (value and name in _REDIRECTING):
                raise InputError(
                    f"The model config {path} sets {prefix}{name}, which decides what LiteLLM sends where, "
                    "and manyways cannot honour it. Say it in each model's litellm_params, or run LiteLLM's "
                    "proxy with this file and name its models as litellm_proxy/NAME."
                )
            unused.append(prefix + name)
    if unused:
        log.warning("These settings in %s have no effect here: %s.", path, ", ".join(unused))


def _unset(variable: str, alias: str) -> InputError:
    return InputError(f"The model {alias!r} needs the environment variable {variable}. Set it and run again.")


def _spellings(name: str) -> tuple[str, ...]:
    """Return a name as it is, with its provider, and without one that goes without saying."""
    full = with_provider(name) or name
    bare = full.partition("/")[2]
    return (name, full, bare) if with_provider(bare) == full else (name, full)


def _pattern(wildcard: str) -> str:
    return re.escape(wildcard).replace(r"\*", "(.*)")


def _specificity(wildcard: str) -> int:
    return len(_pattern(wildcard))


def _filled(entry: ModelEntry, match: re.Match[str]) -> ModelEntry:
    """Put what each star of an alias matched into the stars of its model."""
    model = str(entry.litellm_params.get("model", ""))
    if 0 < model.count("*") < len(match.groups()):
        model = match.string
    for part in match.groups():
        model = model.replace("*", part, 1)
    return entry.model_copy(update={"litellm_params": entry.litellm_params | {"model": model}})


def _rule(rules: _Rules, names: tuple[str, ...]) -> list[str]:
    """Return the fallbacks of the first rule for one of `names`, else of the most specific wildcard."""
    keyed = {key: targets for rule in reversed(rules) for key, targets in rule.items()}
    wildcards = (key for key in keyed if "*" in key and re.fullmatch(_pattern(key), names[0]))
    keys = (*names, *sorted(wildcards, key=_specificity, reverse=True))
    return next((keyed[key] for key in keys if key in keyed), [])
