"""Prepares model-written Python for either sandbox. The source is only parsed here, never run."""

import ast
import os
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

_LAST = "_last_expression"
_USUAL_VARIABLES = ("ans", "answer", "final_answer", "result", "final_result", "res", "output", "solution")
_USUAL_FUNCTION = re.compile(r"solution|solver?|main|(?:get_|compute_|find_)?answer")
_FILENAME = "<model-written>"

_MODULES = (
    "bisect calendar cmath collections copy decimal fractions functools heapq itertools json math numpy "
    "operator pandas random re statistics string sympy sys time"
)
_ALIASES = {"np": "numpy", "pd": "pandas", "sp": "sympy", "_datetime": "datetime"}
_MEMBERS = {
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "dataclasses": "dataclass",
    "datetime": "date datetime timedelta timezone",
    "dateutil.relativedelta": "relativedelta MO TU WE TH FR SA SU",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "functools": "lru_cache reduce",
    "itertools": "combinations permutations",
    "math": "ceil comb cos exp factorial floor gcd isqrt lcm log log10 log2 pi radians sin sqrt tan",
    "sympy": "Eq Rational Symbol simplify solve symbols",
    "typing": "Any Dict List Optional Set Tuple",
}
_IMPORTS: dict[str, ast.stmt] = {
    **{name: ast.Import([ast.alias(name)]) for name in _MODULES.split()},
    **{name: ast.Import([ast.alias(module, name)]) for name, module in _ALIASES.items()},
    **{
        name: ast.ImportFrom(module, [ast.alias(name)], 0)
        for module, names in _MEMBERS.items()
        for name in names.split()
    },
}

# CPython 3.11 keeps the parser's depth count in state that threads share.
_parsing = threading.Lock()
if hasattr(os, "register_at_fork"):  # else a child could inherit it from a thread that is gone
    os.register_at_fork(
        before=_parsing.acquire, after_in_parent=_parsing.release, after_in_child=_parsing.release
    )
warnings.filterwarnings("ignore", module=_FILENAME)


@dataclass(frozen=True, slots=True)
class PythonProgram:
    """Source that is ready to run, and where to look for its result."""

    source: str
    results: tuple[str, ...] = ()
    """If the source prints nothing, its result is the first of these that is defined and not None."""


def parse(code: str) -> ast.Module | None:
    """Return the syntax tree, or None if the code is not valid Python."""
    try:
        with _parsing:
            return ast.parse(code, _FILENAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def does_something(code: str) -> bool:
    """Tell whether the text is a program. `42`, `Yes` and `Answer: 5` are valid Python too, but are not."""
    tree = parse(code)
    working = (ast.Assign, ast.AugAssign, ast.Call, ast.FunctionDef, ast.BinOp)
    return tree is not None and any(isinstance(node, working) for node in ast.walk(tree))


def prepare(code: str) -> PythonProgram:
    """Add forgotten imports, and list the expressions that may hold the result."""
    tree = parse(code) or parse(textwrap.dedent(code))
    if tree is None:
        return PythonProgram(code)  # monty reads newer syntax than we may, and else it words the error
    try:
        results = (*_keep_last_expression(tree.body), *_other_results(tree))
        _fix_imports(tree)
        return PythonProgram(ast.unparse(ast.fix_missing_locations(tree)), results)
    except (RecursionError, ValueError):
        return PythonProgram(code)


def _keep_last_expression(body: list[ast.stmt]) -> tuple[str, ...]:
    """Assign the last expression, or a top-level `return`, to a variable, and return that variable's name."""
    match body:
        case [_, *_, ast.Expr(ast.Constant(str()))]:  # a closing remark in quotes
            body.pop()
            return _keep_last_expression(body)
        case [*_, ast.Expr(value) | ast.Return(ast.expr() as value)]:
            body[-1] = ast.Assign([ast.Name(_LAST, ast.Store())], value)
            return (_LAST,)
        case [*_, ast.If(body=then, orelse=otherwise)]:
            return max(_keep_last_expression(then), _keep_last_expression(otherwise))
    return ()


def _other_results(tree: ast.Module) -> Iterator[str]:
    """Yield other places for a result: a variable like `answer`, an uncalled function, the last variable."""
    assigned = [name for name in _assigned(tree) if name != _LAST]
    declared = [name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names]
    for usual in _USUAL_VARIABLES:
        yield from {name: None for name in assigned + declared if name.lower() == usual}

    unused = _unused_functions(tree)
    unused.sort(key=lambda function: bool(_USUAL_FUNCTION.fullmatch(function.name)))
    calls = [call for function in unused if (call := _call(function, assigned))]
    yield from calls[-1:]

    # What precedes a function that ends the program is its data, not its result.
    if assigned and not isinstance(tree.body[-1], ast.FunctionDef):
        yield assigned[-1]


def _assigned(node: ast.AST) -> Iterator[str]:
    """Yield the variables assigned outside functions and classes, in source order."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AugAssign | ast.AnnAssign):
            for target in child.targets if isinstance(child, ast.Assign) else [child.target]:
                names = (part for part in ast.walk(target) if isinstance(part, ast.Name))
                yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            yield from _assigned(child)


def _unused_functions(tree: ast.Module) -> list[ast.FunctionDef]:
    used = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    return [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name not in used]


def _call(function: ast.FunctionDef, variables: list[str]) -> str | None:
    """Write a call that passes the variables named like the parameters, as in `solver(table)`."""
    parameters = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    required = parameters[: len(parameters) - len(function.args.defaults)]
    return f"{function.name}({', '.join(required)})" if set(required) <= set(variables) else None


def _fix_imports(tree: ast.Module) -> None:
    """Add the imports that the program forgot, and drop those that it never uses."""
    nodes = list(ast.walk(tree))
    defined = {name for node in nodes if (name := _name_defined(node))}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    # `date = date(2020, 1, 1)` needs the import although it assigns the name.
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)} - {"date"}
    if "datetime" not in defined | assigned:
        _tell_module_from_class(nodes)
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    forgotten = [_IMPORTS[name] for name in sorted((read - defined - assigned) & _IMPORTS.keys())]

    if not read & {"eval", "exec"}:
        tree.body = [node for node in tree.body if not _is_unused_import(node, read)]
    futures = sum(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body)
    tree.body[futures:futures] = forgotten


def _name_defined(node: ast.AST) -> str | None:
    match node:
        case ast.alias(name, alias):
            return alias or name.partition(".")[0]
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.arg(name) if name != "date":
            return name
    return None


def _tell_module_from_class(nodes: list[ast.AST]) -> None:
    """Let `datetime.timedelta(1)` mean the module and `datetime(2020, 1, 1)` the class, in one program."""
    for node in nodes:
        match node:
            case ast.Attribute(
                ast.Name("datetime") as owner, "date" | "datetime" | "time" | "timedelta" | "timezone"
            ):
                owner.id = "_datetime"


def _is_unused_import(node: ast.stmt, read: set[str]) -> bool:
    """Tell whether nothing uses an import. An unused `import numpy` would keep a program out of monty."""
    if not isinstance(node, ast.Import | ast.ImportFrom) or getattr(node, "module", "") == "__future__":
        return False
    if any(alias.name == "*" for alias in node.names):
        return False
    return read.isdisjoint(_name_defined(alias) for alias in node.names)
