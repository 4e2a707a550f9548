"""Makes monty give CPython's result, or none.

Most features that monty lacks raise an error. Where it would silently give a different result, the program is
rewritten to call an exact stand-in or a check from `standin_builtins`, or is refused. The source is only
parsed here, never run.
"""

import ast
import re
import sys
from collections.abc import Iterator

from manyways.sandbox.python_source import parse

_SPECIAL_METHOD = re.compile(
    r"__(?:(?:post_)?init|repr|str|eq|[lg][te]|r?(?:add|sub|mul|truediv|floordiv|mod)|neg|abs"
    r"|[gs]etitem|contains|iter|next|call)__"
)
"""Special methods that monty calls as CPython does, or raises on. It silently ignores others (`__bool__`)."""

_BUILTINS = {
    **{name: f"_gaps.lazy_{name}" for name in ("enumerate", "reversed", "zip")},
    **{name: f"_gaps.refusing({name!r})" for name in ("exec", "getattr", "hasattr", "hash", "id", "setattr")},
    **({"sum": "_gaps.plain_sum"} if sys.version_info < (3, 12) else {}),
}
_INEXACT_MEMBERS = {"args", "cbrt", "erf", "erfc", "gamma", "lgamma", "nan"}
_EXITS = (ast.Return, ast.Break, ast.Continue)

_EXHAUSTING = {"dict", "frozenset", "join", "list", "max", "min", "set", "sorted", "sum", "tuple"}
_CONSUMING = {*_EXHAUSTING, "all", "any", "next"}
_TESTING = {"all", "any", "bool", "compress", "dropwhile", "filter", "filterfalse", "takewhile"}
_ORDER_INDEPENDENT = {"all", "any", "frozenset", "len", "max", "min", "set", "sorted", "sum"}
_NOT_ITERATING = {"add", "append", "bool", "discard", "get", "isinstance", "remove", "setdefault", "type"}
_SET_ALGEBRA = {"difference", "intersection", "isdisjoint", "issubset", "issuperset", "union", "update"}
_LOOKING_WITHIN = {"format", "from_iterable", "map", "print", "repr", "str"}


class Unsupported(Exception):
    """Monty could give another result than CPython for this program."""


def guarded(source: str) -> tuple[str, str]:
    """Return the code that installs the stand-ins, and the program with its guards."""
    if (tree := parse(source)) is None:
        raise Unsupported("SyntaxError: The program is not valid Python.")
    nodes = list(ast.walk(tree))
    if what := next(filter(None, map(_unsupported, nodes)), None):
        raise _needs_cpython(what)
    names = {name for node in nodes if (name := _name(node))}
    own = {name for node in nodes for name in _names_bound(node)}
    setup = ["import _gaps", *(f"{name} = {_BUILTINS[name]}" for name in sorted(names & _BUILTINS.keys()))]
    if names & _TESTING or not all(_is_boolean(test) for node in nodes for test in _tests(node)):
        setup.append("_gaps.tests_truth[0] = True")
    try:
        if names & {"set", "frozenset", "keys"} or any(isinstance(n, ast.Set | ast.SetComp) for n in nodes):
            _SetOrder({node.name for node in nodes if isinstance(node, ast.FunctionDef)}).visit(tree)
        return "\n".join(setup), ast.unparse(ast.fix_missing_locations(_StandIns(own).visit(tree)))
    except (RecursionError, ValueError):
        raise _needs_cpython("So large an expression") from None


def _needs_cpython(what: str) -> Unsupported:
    return Unsupported(f"{what} needs the full Python of the bubblewrap sandbox.")


def _unsupported(node: ast.AST) -> str | None:
    """Describe the node if monty would run it differently from CPython, and no stand-in covers it."""
    match node:
        case ast.FunctionDef(name) | ast.Attribute(attr=name) | ast.Name(name, ast.Store()) if (
            name.startswith("__") and not _SPECIAL_METHOD.fullmatch(name)
        ):
            return name
        case ast.Attribute(attr=name) | ast.alias(name) if name in _INEXACT_MEMBERS:
            return name
        case ast.Call(ast.Name("float"), [ast.Constant(str(text))]) if "nan" in text.lower():
            return "nan"
        case ast.Call(ast.Name("type"), [_, _, _]):
            return "type() with three arguments"
        case ast.Compare() if _compares_identity(node):
            return "`is` between values"
        case ast.Try(finalbody=last) if any(isinstance(p, _EXITS) for each in last for p in ast.walk(each)):
            return "Leaving a `finally` block, which drops an error,"
        case ast.Call(ast.Attribute(owner, "extend" | "update"), [items]) | ast.AugAssign(
            owner, _, items
        ) if isinstance(items, ast.GeneratorExp) and _name(owner) in set(map(_name, ast.walk(items))) - {
            None
        }:
            return "Extending a collection by a generator that reads it"
    return None


def _compares_identity(node: ast.Compare) -> bool:
    pairs = zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False)
    return any(
        isinstance(op, ast.Is | ast.IsNot) and not any(map(_is_singleton, sides)) for op, *sides in pairs
    )


def _is_singleton(node: ast.AST) -> bool:
    match node:
        case ast.Constant(None | True | False) | ast.Call(ast.Name("type")):
            return True
    return False


def _tests(node: ast.AST) -> list[ast.expr]:
    """Return the expressions that a node tests for truth."""
    match node:
        case (
            ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test) | ast.UnaryOp(ast.Not(), test)
        ):
            return [test]
        case ast.BoolOp(values=tests) | ast.comprehension(ifs=tests):
            return tests
        case ast.match_case(guard=ast.expr() as guard):
            return [guard]
    return []


def _is_boolean(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.Constant) or bool(
        _tests(node) and not isinstance(node, ast.IfExp)
    )


def _name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
            return name
    return None


def _names_bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name) | ast.Name(name, ast.Store()):
            yield name


def _gaps(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("_gaps"), function), list(arguments), [])


class _StandIns(ast.NodeTransformer):
    """Replaces syntax and calls with their stand-ins. `own` holds the names that the program defines."""

    def __init__(self, own: set[str]) -> None:
        self._own = own
        self._exhausted: set[ast.AST] = set()
        self._consumed: set[ast.AST] = set()

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self._note_arguments(node)
        self.generic_visit(node)
        match node:
            case ast.Call(callee) if _name(callee) in self._own:
                pass
            case ast.Call(ast.Name("timedelta") | ast.Attribute(attr="timedelta"), arguments, keywords):
                return ast.Call(_gaps("fractional_timedelta").func, arguments, keywords)
            case ast.Call(ast.Attribute(owner, "strptime"), arguments, []):
                return _gaps("strptime", owner, *arguments)
            case ast.Call(ast.Attribute(attr="elements"), []):  # a Counter's, which monty gives as a list
                return _gaps("iterator", node)
            case ast.Call(ast.Name("eval"), [source, *_]):
                node.args[0] = _gaps("arithmetic", source)
            case ast.Call(ast.Attribute(ast.Name("sys"), "setrecursionlimit"), [limit]):
                return _gaps("set_recursion_limit", limit)
        return node

    def _note_arguments(self, node: ast.AST) -> None:
        """Record the generators and key functions that a built-in has finished with when it returns."""
        if isinstance(node, ast.Call) and (name := _name(node.func)) in _CONSUMING - self._own:
            self._consumed.update(node.args[:1], (keyword.value for keyword in node.keywords))
            if name in _EXHAUSTING and not node.keywords:
                self._exhausted.update(node.args[:1])

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        """Make a generator lazy. Monty builds a list, which is the same only if it is consumed at once."""
        parts = [part for part in ast.walk(node) if part is not node]
        self.generic_visit(node)
        if node in self._exhausted:
            return node
        # The stand-in is a function, with a scope for each item where a generator has one for all.
        targets = {_name(part) for loop in node.generators for part in ast.walk(loop.target)} - {None}
        for part in parts:
            deferred = isinstance(part, ast.Lambda | ast.GeneratorExp) and part not in self._consumed
            if isinstance(part, ast.NamedExpr) or (deferred and targets & set(map(_name, ast.walk(part)))):
                raise _needs_cpython("A generator whose variables are used outside it")
        lazy: ast.expr = ast.List([node.elt])
        for loop in reversed(node.generators):
            once = ast.comprehension(loop.target, ast.List([ast.Name("_item")]), loop.ifs, 0)
            item = ast.arguments([], [ast.arg("_item")], None, [], [], None, [])
            lazy = _gaps("generate", ast.Lambda(item, ast.ListComp(lazy, [once])), loop.iter)
        return lazy

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.FormattedValue:
        self.generic_visit(node)
        if node.format_spec and node.conversion == -1 and "%" not in ast.unparse(node.format_spec):
            node.value = _gaps("native", node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        self.generic_visit(node)
        match node:
            case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.Call(ast.Name("range"))]):
                node.left = _gaps("native", left)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        self.generic_visit(node)
        node.type, node.name = node.type or ast.Name("BaseException"), node.name or "_error"
        node.body.insert(0, ast.Expr(_gaps("caught", ast.Name(node.name))))
        return node

    def visit_Delete(self, node: ast.Delete) -> ast.stmt:
        self.generic_visit(node)
        match node.targets:
            case [ast.Subscript(owner, ast.Slice(step=None) as part)]:
                return ast.Assign([ast.Subscript(owner, part)], ast.List([]))
            case [ast.Subscript(owner, key)] if not isinstance(key, ast.Slice):
                return ast.Expr(_gaps("delete", owner, key))
        return node

    def visit_Import(self, node: ast.Import) -> ast.Import:
        node.names = [
            ast.alias("_re", each.asname or "re") if each.name == "re" else each for each in node.names
        ]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.ImportFrom:
        node.module = "_re" if node.module == "re" else node.module
        return node


class _SetOrder(ast.NodeTransformer):
    """Adds a check wherever a set's order could affect the result. Monty keeps sets in insertion order."""

    def __init__(self, functions: set[str]) -> None:
        self._unchecked = functions | _NOT_ITERATING | _SET_ALGEBRA
        self._free: set[ast.AST] = set()

    def visit_Call(self, node: ast.Call) -> ast.Call:
        name = _name(node.func)
        passes_on = name in ("list", "tuple") and node in self._free
        has_ties = any(keyword.arg == "key" for keyword in node.keywords)
        if (name in _ORDER_INDEPENDENT or passes_on) and len(node.args) == 1 and not has_ties:
            self._free.update(node.args)
        self.generic_visit(node)
        if name not in self._unchecked:
            node.args = [self._checked(each, within=name in _LOOKING_WITHIN) for each in node.args]
        if isinstance(node.func, ast.Attribute) and name == "pop":
            node.func.value = self._checked(node.func.value)
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        match node:
            case ast.For(target, items):
                node.iter = self._checked(items, within=not isinstance(target, ast.Name))
            case ast.ListComp() | ast.DictComp() | ast.GeneratorExp() if node not in self._free:
                for loop in node.generators:
                    loop.iter = self._checked(loop.iter, within=not isinstance(loop.target, ast.Name))
            case (
                ast.Starred(ctx=ast.Load())
                | ast.AugAssign(op=ast.Add())
                | ast.Assign([ast.Tuple() | ast.List() | ast.Subscript(slice=ast.Slice())])
            ):
                node.value = self._checked(node.value)
            case ast.FormattedValue():
                node.value = self._checked(node.value, within=True)
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                node.right = self._checked(node.right, within=True)
        return node

    def _checked(self, node: ast.expr, *, within: bool = False) -> ast.expr:
        if node in self._free or isinstance(node, ast.Constant | ast.GeneratorExp | ast.Lambda | ast.Starred):
            return node
        return _gaps("all_ordered" if within else "ordered", node)
