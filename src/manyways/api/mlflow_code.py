"""What a logged MLflow model holds, and how it is opened: JSON, and any of the user's code that it needs."""

import inspect
import json
import pkgutil
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dspy
from pydantic_core import to_json

from manyways.api.loading import load
from manyways.api.mlflow_sources import Sources
from manyways.api.modules.serving import (
    ModuleRunner,
    build,
    load_into,
    search_current_folder,
    with_lms_by_name,
)
from manyways.api.modules.student import programs_in
from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.core.usage import Caps
from manyways.models.opening import open_engine
from manyways.programs.file import ProgramSpec, read_spec, write_spec
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.ways.base import UnknownWay
from manyways.programs.ways.forwarding import is_wrapped
from manyways.programs.ways.module import ModuleWay


@dataclass(frozen=True, slots=True)
class Contents:
    """The files of a model, in a temporary folder, and what MLflow must know of them."""

    spec: ProgramSpec
    task: Task
    is_module: bool
    artifacts: dict[str, str]
    code_paths: list[str]
    requirements: list[str]


@dataclass(frozen=True, slots=True)
class _Code:
    """What the loader imports, each as "package.module:name"."""

    module: str | None = None
    ways: dict[str, str] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)


def pack(given: Any, named: str | None, more: Sequence[str | Path], config: Any, folder: Path) -> Contents:
    """Write a model's files into `folder`. The user's modules are built once, so that a fault shows now."""
    search_current_folder()
    if isinstance(given, str | Path) and named:
        given = load_into(build(named), Path(given), _roles(config))
    specs = _specs_in(given)
    ways = {name: each for spec in specs for name, each in spec.modules.items() if name in spec.policy.ways}
    file, task = folder / "program.json", specs[-1].task
    if isinstance(given, str | Path):
        write_spec(specs[0], file)
    elif isinstance(given, Program) and not named:
        given.save(file)
    else:
        named, roles = named or _class_of(given), _roles(config)
        state = with_lms_by_name(given.dump_state())
        state["metadata"] = {"dependency_versions": {}}
        file.write_bytes(to_json(state, indent=2, fallback=str))
        task = ModuleRunner(load_into(build(named), file, roles, ways), roles).task
    kinds = {type(way) for spec in specs for way in spec.ways if not way.__module__.startswith("manyways.")}
    sources = Sources(folder / "code")
    code = _Code(
        named and sources.add(named),
        {name: sources.add(_class_of(each)) for name, each in ways.items()},
        sorted(sources.add(_name_of(kind)) for kind in kinds),
    )
    (folder / "code.json").write_bytes(to_json(code))
    artifacts = {"program": str(file)} | ({"code": str(folder / "code.json")} if code != _Code() else {})
    for path in more:
        sources.add_path(Path(path))
    return Contents(specs[-1], task, bool(named), artifacts, sources.paths(), sources.requirements())


def unpack(artifacts: Mapping[str, str], options: dict[str, Any]) -> Program | ModuleRunner:
    """Open what `pack` wrote, with the options of `manyways.load`. MLflow has put its code on the path."""
    code = _Code(**json.loads(Path(artifacts["code"]).read_bytes())) if "code" in artifacts else _Code()
    for kind in code.kinds:
        pkgutil.resolve_name(kind)
    ways = {name: build(each) for name, each in code.ways.items()}
    if not code.module:
        return load(artifacts["program"], ways=ways, **options)
    caps = Caps(options["max_calls"], options["max_total_tokens"], options["max_cost"])
    engine = open_engine(options["config"], options["concurrency"], caps, options["store"], options["seed"])
    roles = Roles(engine, options["model"], judge=options["judge"])
    return ModuleRunner(load_into(build(code.module), Path(artifacts["program"]), roles, ways), roles)


def _roles(config: str | Path | None) -> Roles:
    """Return models to check a module with. The config may exist only on the loader's machine."""
    return Roles(open_engine(config if config and Path(config).exists() else None, None, Caps(), False, 0))


def _specs_in(given: Any) -> list[ProgramSpec]:
    if isinstance(given, str | Path):
        specs = [read_spec(Path(given))]
    elif not (specs := [each.spec for each in programs_in(given)] if isinstance(given, dspy.Module) else []):
        raise InputError(f"Give a compiled program or module, or its file, not a {type(given).__name__}.")
    for way in (way for spec in specs for way in spec.ways_in_use):
        if isinstance(way, ModuleWay | UnknownWay) and (reason := way.why_unavailable()):
            raise InputError(f"The way {way.name!r} needs its code, so log the loaded program. {reason}")
    return specs


def _class_of(module: dspy.Module) -> str:
    """Return the name of a module's class, if calling that with no arguments gives a module like it."""
    fresh = build(named := _name_of(type(module)))

    # An argument may be kept under any name, so every attribute of a class that takes one is compared.
    takes_arguments = len(inspect.signature(type(module).__init__).parameters) > 1
    names = vars(fresh).keys() - vars(dspy.Module()).keys() if takes_arguments else ()

    def traits(each: dspy.Module) -> dict[str, bytes]:
        given = {name: vars(each).get(name) for name in names}
        given["forward"] = [path for path, part in each.named_sub_modules() if is_wrapped(part)]
        return {name: to_json(value, fallback=lambda it: type(it).__name__) for name, value in given.items()}

    if odd := [name for name, value in traits(module).items() - traits(fresh).items()]:
        raise InputError(
            f"A logged model builds {named} with no arguments, which gives another `{min(odd)}` than yours "
            "has. Make yours the default, or name a function that builds it: module='package.module:name'."
        )
    return named


def _name_of(kind: type) -> str:
    """Return a class as "package.module:name". A script that is safe to import counts as a module."""
    home, main = kind.__module__, sys.modules["__main__"]
    with suppress(OSError, TypeError):  # a notebook has no file
        if home == "__main__" and re.search(r"^if __name__ == ", inspect.getsource(main), re.MULTILINE):
            home = main.__spec__.name if main.__spec__ else Path(inspect.getfile(main)).stem
    return f"{home}:{kind.__qualname__}"
