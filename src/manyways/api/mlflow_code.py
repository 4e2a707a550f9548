"""The user's own source code that a logged MLflow model needs.

MLflow's `infer_code_paths` misses an import inside `forward`, code outside the current folder and a
notebook's classes. It also checks for no secret, and cannot be combined with `code_paths`.
"""

import ast
import hashlib
import importlib.util
import inspect
import re
import shutil
import symtable
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import dspy
from pydantic_core import to_json

from manyways.api.modules.serving import build
from manyways.core.errors import InputError
from manyways.models.config.redaction import redact
from manyways.programs.ways.forwarding import is_wrapped

_WRITTEN_KEY = re.compile(
    r"""(api_?key|password|secret|token)["'\]]*\s*(: *str *)?[=:]\s*["']\w[^"'\s]{11,}["']|\bsk-[\w-]{16}""",
    re.IGNORECASE,
)
"""A long text that is assigned to a secret's name, or one that begins as most providers' keys do."""
_HARMLESS_CALLS = {"dict", "list", "set", "frozenset", "tuple", "sorted", "range", "Path", "re.compile"}
"""Any other call in an assignment is not run again to check it, since it may pay or change something."""


def class_of(module: dspy.Module) -> str:
    """Return the name of a module's class, if calling that with no arguments gives a module like it."""
    fresh = build(named := name_of(type(module)))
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


def name_of(kind: type) -> str:
    """Return a class as "package.module:name". A script that is safe to import counts as a module."""
    home, main = kind.__module__, sys.modules["__main__"]
    with suppress(OSError, TypeError):  # a notebook has no file
        if home == "__main__" and re.search(r"^if __name__ == ", inspect.getsource(main), re.MULTILINE):
            home = main.__spec__.name if main.__spec__ else Path(inspect.getfile(main)).stem
    return f"{home}:{kind.__qualname__}"


class Sources:
    """Copies the user's own Python files that a module imports, and no file beside them, such as `.env`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._installed, self._roots = folder, set[str](), set[Path]()
        folder.mkdir()

    def add(self, named: str) -> str:
        """Add the code of "package.module:name", and return the name that the loader finds it by."""
        home, _, name = named.partition(":")
        if home != "__main__":
            self._add_module(home)
            return named
        self._roots.add(Path.cwd())
        source = _from_main(name.partition(".")[0])
        home = f"logged_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
        self._add_source(source.encode(), Path(f"{home}.py"), f"The code of {name}")
        return f"{home}:{name}"

    def add_path(self, path: Path) -> None:
        """Add a file or a folder, at the same place relative to the user's code if it lies beside that."""
        if not path.exists():
            raise InputError(f"`code_paths` names {path}, which does not exist.")
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name  # a link keeps its name
        root = next((each for each in path.parents if each in self._roots), path.parent)
        (target := self._folder / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(
                path, target, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True
            )
        else:
            shutil.copy(path, target)

    def requirements(self) -> list[str]:
        """Return the installed packages that those files import, at their versions here."""
        owners = metadata.packages_distributions() if self._installed else {}
        names = {name for top in self._installed for name in owners.get(top, ())}
        return [f"{name}=={metadata.version(name)}" for name in sorted(names)]

    def _add_module(self, name: str) -> None:
        top, *_ = parts = name.split(".")
        is_known = top in sys.stdlib_module_names or top in ("", "manyways", "dspy", "__main__")
        if is_known or not (spec := importlib.util.find_spec(top)):
            return
        place = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
        if {"site-packages", "dist-packages"} & set(place.parts):
            self._installed.add(top)
            return
        self._roots.add(root := place.parent.resolve())
        for base in (Path(*parts[:depth]) for depth in range(1, len(parts) + 1)):
            for file in (base / "__init__.py", base.with_suffix(".py")):
                if (root / file).is_file() and not (self._folder / file).exists():
                    self._add_source((root / file).read_bytes(), file, str(root / file))

    def _add_source(self, source: bytes, file: Path, origin: str) -> None:
        nodes = list(ast.walk(ast.parse(source)))
        texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
        if _WRITTEN_KEY.search(source.decode(errors="replace")) or redact(texts, ()) != texts:
            raise InputError(
                f"{origin} seems to hold a key or a password, and a logged model holds that code. Read the "
                "secret from an environment variable."
            )
        (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / file).write_bytes(source)
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = [*file.parts[: -node.level], node.module] if isinstance(node, ast.ImportFrom) else []
                for each in node.names:
                    self._add_module(".".join(filter(None, [*start, each.name])))


def _from_main(wanted: str) -> str:
    """Return the latest definition of a name in the running notebook or script, with all that it uses."""
    main, statements = sys.modules["__main__"], list[ast.stmt]()
    with suppress(OSError, TypeError):  # Python's own prompt keeps no source
        for cell in getattr(main, "_ih", None) or [inspect.getsource(main)]:
            with suppress(SyntaxError):
                symtable.symtable(cell, "", "exec")
                statements += ast.parse(cell).body
    scopes = {each: symtable.symtable(ast.unparse(each), "", "exec") for each in statements}
    latest = {it.get_name(): each for each in scopes for it in scopes[each].get_symbols() if it.is_local()}
    needed = [wanted]
    for name in needed:
        if not _gives(latest.get(name), vars(main)[name], vars(main)):
            raise InputError(
                f"{wanted} needs `{name}`, which cannot be made again from the source of this notebook or "
                "script. Create it in `__init__`, or move both to a file and import them from there."
            )
        used = set(_globals(scopes[latest[name]])) & vars(main).keys()
        needed += [each for each in used if each not in needed and not each.startswith("__")]
    kept = [each for each in statements if each in map(latest.get, needed)]
    # Imports go first, since a later cell may repeat one.
    kept.sort(key=lambda each: not isinstance(each, ast.Import | ast.ImportFrom))
    return "\n\n".join(map(ast.unparse, kept))


def _gives(statement: ast.stmt | None, value: object, names: dict[str, object]) -> bool:
    """Return whether a statement alone gives this value. A list may have been filled since, for example."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        called = {ast.unparse(each.func) for each in ast.walk(statement.value) if isinstance(each, ast.Call)}
        with suppress(Exception):
            return called <= _HARMLESS_CALLS and bool(eval(ast.unparse(statement.value), names) == value)
    return isinstance(
        statement, ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    )


def _globals(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced())
    for inner in scope.get_children():
        yield from _globals(inner)
