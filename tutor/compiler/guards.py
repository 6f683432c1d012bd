"""The Python state that a trace depends on, and that is checked before each run of its tape.

It is every variable that the function names, and the same for each function that those lead to.
Inside lists, dicts and objects it is only what is or leads to a tensor, and a module's mode.
"""

import dis
import functools
import itertools
import operator
import sysconfig
from collections import deque
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from tutor.core.callsite import LIBRARY
from tutor.core.hooks import Registry
from tutor.core.tensor import Tensor
from tutor.nn import Module

INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
MOST_ITEMS = 2000  # in all the lists and dicts together: more would be data, and slow every call
EMPTY = object()


class Wrapper:
    """A callable that stands for another."""

    __wrapped__: Any


CALLABLES = (FunctionType, MethodType, functools.partial, Module, Wrapper)


class Guards:
    def __init__(self, roots: Iterable[Any], used: Iterable[Tensor] | None = None) -> None:
        """Once a trace has shown which tensors are `used`, others deep inside may come and go."""
        self._used = None if used is None else set(map(id, used))
        self.names: dict[int, str] = {}  # of the tensors that were met, by id
        self._tables: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._cells: dict[int, CellType] = {}
        self._lists: list[list[Any]] = []
        self._counted: list[Any] = []  # containers that must not grow or shrink
        self._labels: dict[int, str] = {}  # of the cells and containers, by id
        self._room = MOST_ITEMS
        self._unvisited = deque(("", root) for root in roots)
        seen: dict[int, Any] = {}
        while self._unvisited:
            name, thing = self._unvisited.popleft()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                self._visit(name, thing)
        self._values, self._sizes = self._now(), list(map(len, self._counted))

    def _now(self) -> list[Any]:
        now = list(map(dict.get, self._tables, self._keys))
        now += map(_contents, self._cells.values())
        now += itertools.chain.from_iterable(self._lists)
        return now

    def hold(self) -> bool:
        if list(map(len, self._counted)) != self._sizes:
            return False
        now = self._now()
        return all(map(operator.is_, now, self._values)) or all(map(_same, now, self._values))

    def first_changed(self) -> str:
        sizes = zip(self._counted, self._sizes, strict=True)
        resized = (self._labels[id(each)] for each, size in sizes if len(each) != size)
        names = [*map(str, self._keys), *(self._labels[key] for key in self._cells)]
        names += (self._labels[id(each)] for each in self._lists for _ in each)
        triples = zip(names, self._now(), self._values, strict=False)
        rebound = (name for name, new, old in triples if not _same(new, old))
        return next(itertools.chain(resized, rebound), "") or "a variable"

    def _watch(self, table: dict[Any, Any], key: Any) -> Any:
        self._tables.append(table)
        self._keys.append(key)
        return table.get(key)

    def _visit(self, name: str, thing: Any) -> None:
        if isinstance(thing, Tensor):
            self.names[id(thing)] = name
        elif isinstance(thing, FunctionType):
            self._visit_function(thing)
        elif isinstance(thing, MethodType):
            self._unvisited += [("", thing.__func__), ("self", thing.__self__)]
        elif isinstance(thing, functools.partial):
            given = thing.func, *thing.args, *thing.keywords.values()
            self._unvisited += (("", each) for each in given)
        elif isinstance(thing, Wrapper):
            self._unvisited.append((name, thing.__wrapped__))
        elif isinstance(thing, list | tuple | dict):
            self._visit_container(name, thing)
        elif isinstance(thing, Module) or _is_users(thing.__class__):
            self._visit_object(f"{name}." if name else "", thing)

    def _visit_function(self, function: FunctionType) -> None:
        code = function.__code__
        is_ours = code.co_filename.startswith(LIBRARY)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._unvisited.append((name, _contents(cell)))
            if not is_ours:
                self._cells[id(cell)], self._labels[id(cell)] = cell, name
        for name in () if is_ours else _globals_named(code):
            thing = self._watch(function.__globals__, name)
            if not _is_from_another_library(thing, function):
                self._unvisited.append((name, thing))
        defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        self._unvisited += (("", default) for default in defaults)

    def _visit_container(self, name: str, container: Any) -> None:
        if len(container) > self._room:
            return
        self._room -= len(container)
        items = container.items() if isinstance(container, dict) else enumerate(container)
        found = [(key, item) for key, item in items if self._matters(item)]
        self._unvisited += ((f"{name}[{key!r}]", item) for key, item in found)
        if any(not isinstance(item, list | tuple | dict) for _, item in found):
            self._count(name, container)
        if isinstance(container, dict):
            for key, _ in found:
                self._watch(container, key)
        elif id(container) in self._labels and isinstance(container, list):
            self._lists.append(container)

    def _count(self, name: str, container: Any) -> None:
        self._counted.append(container)
        self._labels[id(container)] = name

    def _visit_object(self, prefix: str, thing: Any) -> None:
        attributes = getattr(thing, "__dict__", {})
        is_module = isinstance(thing, Module)
        for key, value in attributes.items():
            is_members = key in ("_parameters", "_buffers", "_modules")
            if is_module and (is_members or isinstance(value, Registry)):
                self._count(f"the members of {prefix.rstrip('.') or 'the module'}", value)
                self._unvisited += ((f"{prefix}{x}", self._watch(value, x)) for x in value)
            elif self._matters(value) or (is_module and key == "training"):
                self._unvisited.append((f"{prefix}{key}", self._watch(attributes, key)))
        for kind in filter(_is_users, type(thing).__mro__):
            self._unvisited += (("", x) for x in vars(kind).values() if isinstance(x, CALLABLES))

    def _matters(self, thing: Any) -> bool:
        if isinstance(thing, Tensor):
            return self._used is None or id(thing) in self._used
        return isinstance(thing, (list, tuple, dict, *CALLABLES)) or _is_users(thing.__class__)


@functools.lru_cache(1024)
def _is_users(kind: type) -> bool:
    """Whether the nearest method that the class has was written outside any installed library."""
    members = (member for each in kind.__mro__ for member in vars(each).values())
    first = next((member for member in members if isinstance(member, FunctionType)), None)
    return first is not None and not first.__code__.co_filename.startswith((LIBRARY, *INSTALLED))


def _is_from_another_library(thing: Any, user: FunctionType) -> bool:
    """A function with a closure may be a decorator's, around one of the user's own."""
    return (
        isinstance(thing, FunctionType)
        and not thing.__closure__
        and thing.__globals__ is not user.__globals__
        and thing.__code__.co_filename.startswith(INSTALLED)
    )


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
