"""The Python state that a trace depends on, and that is checked before each run of its tape.

It is every variable that the function names, and the same for each function that those lead to.
Inside lists, dicts and objects it is what is or leads to a tensor or to code, and any flag.
"""

import io
import itertools
import operator
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MappingView
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tutor.compiler.owners import is_from_another_library, is_users_class, is_users_module, names_in
from tutor.core.callsite import LIBRARY
from tutor.core.hooks import Registry
from tutor.core.tensor import Tensor
from tutor.nn import Module

LONGEST = 2000  # a longer list or dict is taken for data, and is not looked into
MOST_WATCHED = 10_000  # each takes a little of every call
EMPTY = object()


class Wrapper:
    """A callable that stands for another."""

    __wrapped__: Any


CONTAINERS = (list, tuple, dict, deque)
CODE = (FunctionType, MethodType, partial, Wrapper, staticmethod, classmethod, property)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class Guards:
    def __init__(self, roots: Iterable[Any], used: Iterable[Tensor] | None = None) -> None:
        """Once a trace has shown which tensors are `used`, others deep inside may come and go."""
        self.names: dict[int, str] = {}  # of the tensors that were met, by id
        self.generators: list[Any] = []
        self.iterators: list[str] = []
        self._used = None if used is None else set(map(id, used))
        self._labels: list[str] = []
        self._getters: list[Callable[[Any], Any]] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._verdicts: dict[int, bool] = {}  # whether each container matters, by id
        self._unvisited = deque(("", root) for root in roots)
        seen: dict[int, Any] = {}
        while self._unvisited and len(self._keys) < MOST_WATCHED:
            name, thing = self._unvisited.popleft()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                self._visit(name, thing)

    def hold(self) -> bool:
        try:
            now = map(operator.call, self._getters, self._keys)
            return all(map(operator.is_, now, self._values)) or self.first_changed() is None
        except ValueError:  # a closure variable has no value
            return self.first_changed() is None

    def first_changed(self) -> str | None:
        watched = zip(self._labels, self._getters, self._keys, self._values, strict=True)
        # A list's length comes before its items, so none is asked for that it has lost.
        return next(
            (label for label, get, key, old in watched if not _same(_got(get, key), old)), None
        )

    def _watch(self, label: str, getter: Callable[[Any], Any], key: Any) -> Any:
        self._labels.append(label)
        self._getters.append(getter)
        self._keys.append(key)
        self._values.append(_got(getter, key))
        return self._values[-1]

    def _follow(self, label: str, getter: Callable[[Any], Any], key: Any) -> None:
        self._unvisited.append((label, self._watch(label, getter, key)))

    def _matters(self, thing: Any) -> bool:
        if isinstance(thing, Tensor):
            return self._used is None or id(thing) in self._used
        if not isinstance(thing, CONTAINERS):
            is_active = isinstance(thing, (Module, Iterator, *CODE, *GENERATORS))
            return is_active or is_users_class(type(thing))
        if len(thing) > LONGEST or (type(thing) is list and _starts_with_numbers(thing)):
            return False
        if id(thing) not in self._verdicts:
            self._verdicts[id(thing)] = False  # it may contain itself
            items = [*thing, *thing.values()] if isinstance(thing, dict) else thing
            self._verdicts[id(thing)] = any(map(self._matters, items))
        return self._verdicts[id(thing)]

    def _visit(self, name: str, thing: Any) -> None:
        if isinstance(thing, Tensor):
            self.names[id(thing)] = name
        elif isinstance(thing, FunctionType):
            self._visit_function(thing)
        elif isinstance(thing, CODE):
            self._unvisited += _parts(name, thing)
        elif isinstance(thing, CONTAINERS):
            self._visit_container(name, thing)
        elif isinstance(thing, GENERATORS):
            self.generators.append(thing)
        elif isinstance(thing, Iterator | MappingView) and not isinstance(
            thing, itertools.count | io.IOBase
        ):
            self.iterators.append(name)
        elif isinstance(thing, type):
            for kind in filter(is_users_class, thing.__mro__):
                self._visit_attributes(kind.__name__, vars(kind))
        elif isinstance(thing, Module) or is_users_class(type(thing)):
            self._visit_object(name or "self", thing)

    def _visit_function(self, function: FunctionType) -> None:
        code, cells = function.__code__, function.__closure__ or ()
        defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        self._unvisited += (("", default) for default in defaults)
        if code.co_filename.startswith(LIBRARY):  # such as what func.grad returns
            self._unvisited += (("", _got(_contents, cell)) for cell in cells)
            return
        named = [
            (name, self._watch(name, _contents, cell))
            for name, cell in zip(code.co_freevars, cells, strict=True)
        ]
        for name in names_in(code, "_GLOBAL", "_NAME"):
            named.append((name, self._watch(name, function.__globals__.get, name)))
        for name, thing in named:
            if isinstance(thing, ModuleType) and is_users_module(thing):
                for key in vars(thing).keys() & names_in(code, "_ATTR", "_METHOD"):
                    self._follow(f"{name}.{key}", vars(thing).get, key)
            elif not is_from_another_library(thing, function):
                self._unvisited.append((name, thing))

    def _visit_container(self, name: str, container: Any) -> None:
        if not self._matters(container):
            return
        is_dict = isinstance(container, dict)
        if not isinstance(container, tuple):
            length = len(container)
            self._watch(name, lambda now: len(now) == length, container)
        for key, item in list(container.items() if is_dict else enumerate(container)):
            if isinstance(key, Tensor):
                self._unvisited.append(("", key))
            label = f"{name}[{'…' if isinstance(key, Tensor) else repr(key)}]"
            if isinstance(container, tuple):
                self._unvisited.append((label, item))
            elif item is None or self._matters(item):
                self._follow(label, container.get if is_dict else container.__getitem__, key)

    def _visit_object(self, name: str, thing: Any) -> None:
        attributes = dict(getattr(thing, "__dict__", {}))
        for key, table in list(attributes.items()) if isinstance(thing, Module) else ():
            if key in ("_parameters", "_buffers", "_modules") or isinstance(table, Registry):
                self._watch(f"the members of {name}", len, attributes.pop(key))
                for member in table:
                    self._follow(f"{name}.{member}", table.get, member)
        self._visit_attributes(name, attributes, getattr(thing, "__dict__", {}).get)
        slots = (slot for kind in type(thing).__mro__ for slot in vars(kind).get("__slots__", ()))
        getter = partial(_slot, thing)
        self._visit_attributes(
            name, {slot: getter(slot) for slot in slots if slot != "__dict__"}, getter
        )
        self._unvisited.append(("", type(thing)))

    def _visit_attributes(self, name: str, attributes: Any, getter: Any = None) -> None:
        for key, value in list(attributes.items()):
            is_flag = (value is None or isinstance(value, bool)) and not key.startswith("__")
            if is_flag or (self._matters(value) and not key.startswith("__dataclass")):
                self._follow(f"{name}.{key}", getter or attributes.get, key)


def _starts_with_numbers(items: list[Any]) -> bool:
    """Such a list is taken for data too."""
    return len(items) > 20 and all(type(item) in (int, float) for item in items[:3])


def _parts(name: str, code: Any) -> list[tuple[str, Any]]:
    if isinstance(code, MethodType):
        return [("", code.__func__), ("self", code.__self__)]
    if isinstance(code, partial):
        return [("", each) for each in (code.func, *code.args, *code.keywords.values())]
    return [(name, code.fget if isinstance(code, property) else code.__wrapped__)]


_contents: Callable[[CellType], Any] = operator.attrgetter("cell_contents")


def _slot(thing: Any, name: str) -> Any:
    return getattr(thing, name, EMPTY)


def _got(getter: Callable[[Any], Any], key: Any) -> Any:
    try:
        return getter(key)
    except ValueError:
        return EMPTY


def _same(new: Any, old: Any) -> bool:
    """`lr = 0.1` once more makes a new object, and changes nothing."""
    is_plain = type(new) is type(old) and type(old) in (int, float, str)
    return new is old or (is_plain and repr(new) == repr(old))
