"""The Python state that a trace depends on, and that is checked before each run of its tape.

It is the variables that the function names, those that the functions among them name in turn, and
the members and modes of modules.
"""

import dis
import functools
import operator
import sysconfig
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from tutor.core.callsite import LIBRARY
from tutor.core.tensor import Tensor
from tutor.nn import Module

INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
MOST_ITEMS = 100  # a longer list is taken for data, and is not searched for functions and modules
EMPTY = object()


class Guards:
    def __init__(self, roots: Iterable[Any]) -> None:
        self.names: dict[int, str] = {}  # of the tensors that were met, by id
        self._tables: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._cells: list[CellType] = []
        self._cell_names: list[str] = []
        self._registries: list[dict[Any, Any]] = []
        self._unvisited = [("", root) for root in roots]
        seen: dict[int, Any] = {}
        while self._unvisited:
            name, thing = self._unvisited.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                self._visit(name, thing)
        self._values, self._sizes = self._now(), list(map(len, self._registries))

    def _now(self) -> list[Any]:
        return [*map(dict.get, self._tables, self._keys), *map(_contents, self._cells)]

    def hold(self) -> bool:
        now = self._now()
        is_same = all(map(operator.is_, now, self._values)) or all(map(_same, now, self._values))
        return is_same and list(map(len, self._registries)) == self._sizes

    def first_changed(self) -> str:
        names = zip([*self._keys, *self._cell_names], self._now(), self._values, strict=True)
        return next((str(name) for name, new, old in names if not _same(new, old)), "a member")

    def _watch(self, table: dict[Any, Any], key: Any) -> Any:
        self._tables.append(table)
        self._keys.append(key)
        return table.get(key)

    def _visit(self, name: str, thing: Any) -> None:
        if isinstance(thing, Tensor):
            self.names[id(thing)] = name
        elif isinstance(thing, FunctionType):
            self._visit_function(thing)
        elif isinstance(thing, Module):
            self._visit_module(f"{name}." if name else "", thing)
        elif isinstance(thing, MethodType):
            self._unvisited += [("", thing.__func__), ("self", thing.__self__)]
        elif isinstance(thing, functools.partial):
            self._unvisited += [
                ("", x) for x in (thing.func, *thing.args, *thing.keywords.values())
            ]
        elif isinstance(thing, list | tuple | dict):
            items = thing.items() if isinstance(thing, dict) else enumerate(thing)
            if len(thing) <= MOST_ITEMS:
                self._search((f"{name}[{key!r}]", item) for key, item in items)
        elif _is_users(type(thing)):
            self._visit_class(type(thing))
            self._search((f"{name}.{key}", x) for key, x in getattr(thing, "__dict__", {}).items())
        elif type(thing).__module__.startswith("tutor.compiler"):
            self._unvisited.append((name, thing.__wrapped__))

    def _search(self, items: Iterable[tuple[str, Any]]) -> None:
        kinds = Tensor | FunctionType | MethodType | Module
        self._unvisited += [(name, item) for name, item in items if isinstance(item, kinds)]

    def _visit_function(self, function: FunctionType) -> None:
        code, named = function.__code__, []
        is_ours = code.co_filename.startswith(LIBRARY)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            named.append((name, _contents(cell)))
            if not is_ours:
                self._cells.append(cell)
                self._cell_names.append(name)
        for name in () if is_ours else _globals_named(code):
            thing = self._watch(function.__globals__, name)
            is_foreign = (
                isinstance(thing, FunctionType) and thing.__globals__ is not function.__globals__
            )
            if not (
                is_foreign
                and thing.__code__.co_filename.startswith(INSTALLED)
                and not thing.__closure__
            ):
                named.append((name, thing))
        defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        self._unvisited += [*named, *(("", default) for default in defaults)]

    def _visit_module(self, prefix: str, module: Module) -> None:
        self._watch(vars(module), "training")
        for table in vars(module).values():
            if any(table is vars(module).get(name) for name in MODULE_TABLES):
                self._registries.append(table)
                self._unvisited += [(f"{prefix}{key}", self._watch(table, key)) for key in table]
        for key, attribute in vars(module).items():
            if isinstance(attribute, Tensor | FunctionType):
                self._unvisited.append((f"{prefix}{key}", self._watch(vars(module), key)))
        self._visit_class(type(module))

    def _visit_class(self, kind: type) -> None:
        for each in filter(_is_users, kind.__mro__):
            self._search(vars(each).items())


MODULE_TABLES = (
    *("_parameters", "_buffers", "_modules"),
    *("_forward_pre_hooks", "_forward_hooks", "_backward_hooks"),
)


def _is_users(kind: type) -> bool:
    methods = (
        x for each in kind.__mro__ for x in vars(each).values() if isinstance(x, FunctionType)
    )
    first = next(methods, None)
    return first is not None and not first.__code__.co_filename.startswith((LIBRARY, *INSTALLED))


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return EMPTY


def _same(new: Any, old: Any) -> bool:
    """`lr = 0.1` once more makes a new object, and changes nothing."""
    return new is old or (type(new) is type(old) in (int, float, str) and repr(new) == repr(old))


@functools.lru_cache(1024)
def _globals_named(code: CodeType) -> tuple[str, ...]:
    """Also those of the lambdas, comprehensions and functions inside it."""
    own = (x.argval for x in dis.get_instructions(code) if x.opname.endswith(("_GLOBAL", "_NAME")))
    inner = (_globals_named(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*own, *(name for names in inner for name in names)]))
