"""The names that one release offers. Nothing is run, so a name that is made at run time is missed."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from zipfile import ZipFile

# Each module's names and “submodules/”, each class's attributes, and each function's arguments under
# “function()”.
Interface = dict[str, set[str]]

ANY_ARGUMENT, SUBMODULE = "**", "/"
_NOT_ITS_OWN = re.compile(r"/(tests?|testing|_vendor|vendored|third_party|benchmarks?|examples)/|/dummy_")
_LAZY = re.compile(rb"(?m)_LazyModule\(|^ {0,4}(def )?__getattr__")


def interface_of(wheel: ZipFile, top: str) -> Interface:
    reader = _Reader(top)
    for member in wheel.namelist():
        found = re.fullmatch(rf"({top.replace('.', '/')}(?:/\w+)*?)(/__init__)?\.pyi?", member)
        if found and not _NOT_ITS_OWN.search(member):
            source = wheel.read(member)
            body = list(_unconditional(_statements(source), bool(_LAZY.search(source))))
            if member.endswith(".pyi"):
                body = [node for node in body if _is_offered_by_a_stub(node)]
            reader.read(found[1].replace("/", "."), bool(found[2]), body)
    return reader.interface()


def _statements(source: bytes) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source).body
    except SyntaxError:  # a template, or code for another Python
        return []


def _unconditional(body: list[ast.stmt], is_lazy: bool) -> Iterator[ast.stmt]:
    """What is under `if` and `try` too. Only a lazy module serves what it lists under TYPE_CHECKING."""
    for node in body:
        if isinstance(node, ast.If) and not is_lazy and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            yield from _unconditional(node.orelse, is_lazy)
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _unconditional(node.body + getattr(node, "orelse", []), is_lazy)
        else:
            yield node


def _is_offered_by_a_stub(node: ast.stmt) -> bool:
    """A stub's other imports are only for its own annotations."""
    if not isinstance(node, ast.ImportFrom):
        return True
    return node.level > 0 or any(each.asname == each.name or each.name == "*" for each in node.names)


def _defined(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _arguments(function: ast.FunctionDef) -> set[str]:
    given = function.args
    named = {each.arg for each in (*given.args, *given.kwonlyargs)}
    # A decorator such as deprecate_kwarg("old") takes an argument a while longer.
    return named.union(*map(_words_in, function.decorator_list), [ANY_ARGUMENT] * bool(given.kwarg))


def _words_in(node: ast.AST) -> set[str]:
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return {value for value in values if isinstance(value, str) and value.isidentifier()}


class _Reader:
    def __init__(self, top: str) -> None:
        self._top = top
        self._names: Interface = defaultdict(set)
        self._exported: Interface = {}
        self._stars: Interface = defaultdict(set)

    def read(self, module: str, is_package: bool, body: list[ast.stmt]) -> None:
        names = self._names[module]
        if module != self._top:
            parent, _, own = module.rpartition(".")
            self._names[parent].add(own + SUBMODULE)
        for node in body:
            names.update(_defined(node))
            match node:
                case ast.ClassDef():
                    self._read_class(node)
                case ast.FunctionDef(name="__getattr__"):  # it serves a deprecated name a while longer
                    names.update(_words_in(node))
                case ast.FunctionDef():
                    self._names[f"{node.name}()"] |= _arguments(node)
                case ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List(elts=listed)):
                    self._exported[module] = {
                        str(each.value) for each in listed if isinstance(each, ast.Constant)
                    }
                    names.update(self._exported[module])
                case ast.Import(names=imported):
                    inside = (each.name.partition(f"{module}.")[2] for each in imported)
                    names.update(filter(str.isidentifier, inside))
                case ast.AugAssign(target=ast.Name(id="__all__")):  # the list is then only a beginning
                    self._exported.pop(module, None)
                case ast.ImportFrom():
                    self._read_import(node, module, is_package)

    def _read_import(self, node: ast.ImportFrom, module: str, is_package: bool) -> None:
        parts = module.split(".")
        base = parts[: len(parts) + is_package - node.level] if node.level else []
        source = ".".join([*base, *filter(None, [node.module])])
        if node.names[0].name == "*":
            self._stars[module].add(source)
        # Programs also take a name from a module that merely imported it, but seldom from a deep one.
        elif source.startswith(self._top) and (is_package or len(parts) <= 2):
            self._names[module].update(each.asname or each.name for each in node.names)

    def _read_class(self, node: ast.ClassDef) -> None:
        self._names[node.name].update(name for member in node.body for name in _defined(member))
        for member in node.body:
            if isinstance(member, ast.FunctionDef):
                self._names[f"{node.name}.{member.name}()"] |= _arguments(member)
        if any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
            fields = (_defined(member) for member in node.body if isinstance(member, ast.AnnAssign))
            self._names[f"{node.name}.__init__()"].update(*fields)

    def _through_stars(self, module: str, seen: set[str]) -> set[str]:
        seen.add(module)
        names = set(self._names.get(module, ()))
        for source in self._stars.get(module, set()) - seen:
            listed = self._exported.get(source)
            names |= listed or {
                name for name in self._through_stars(source, seen) if name[0] != "_" and name[-1] != SUBMODULE
            }
        return names

    def interface(self) -> Interface:
        return dict(self._names) | {module: self._through_stars(module, set()) for module in self._stars}
