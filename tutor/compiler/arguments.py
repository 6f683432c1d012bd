"""Taking the tensors out of a call's arguments, and putting them into its results."""

import inspect
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tutor.compiler.values import CannotHold
from tutor.core.tensor import Tensor
from tutor.func import trees
from tutor.func.trees import Tree

BY_VALUE = frozenset({int, bool, str, bytes, type(None), range, frozenset})
BY_TEXT = (float, complex, slice, set, np.generic)  # 0.0 == −0.0, NaN != NaN, and a set can change


class Call:
    """Calls with equal keys can share a tape."""

    __slots__ = ("is_wrapped", "key", "others", "tensors")

    def __init__(self, items: Iterable[Any], *modes: Any) -> None:
        self.tensors: list[Tensor] = []
        self.others: list[Any] = []  # known by their id, which is theirs while they are kept
        self.key, self.is_wrapped = list(modes), False
        self.add(items)

    def add(self, items: Iterable[Any]) -> None:
        key = self.key
        for item in items:
            kind = type(item)
            if isinstance(item, Tensor):
                if item._view is not None:
                    item._view.refresh(item)
                if item._level is not None:
                    self.is_wrapped = True
                array = item._array
                key += kind, array.shape, array.strides, array.dtype, item._requires_grad
                self.tensors.append(item)
            elif isinstance(item, list | tuple):
                key += kind, len(item)
                self.add(item)
            elif isinstance(item, dict):
                key += kind, len(item), *map(repr, item)
                self.add(item.values())
            elif kind in BY_VALUE:
                key += kind, item
            elif isinstance(item, BY_TEXT):
                key += kind, repr(item)
            elif isinstance(item, np.ndarray):
                key.append(np.ndarray)
                self.others.append(item)
            else:
                is_method = inspect.ismethod(item)  # made anew each time it is looked up
                key += kind, (id(item.__func__), id(item.__self__)) if is_method else id(item)
                self.others.append(item)

    def check(self) -> None:
        if any(isinstance(other, np.ndarray) for other in self.others):
            raise CannotHold("an argument is a NumPy array; pass torch.from_numpy(array)")


def tensor_names(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[str]:
    """As the function itself would write them, in the order of `Call.tensors`."""
    try:
        parameters = list(
            inspect.signature(getattr(function, "forward", function)).parameters.values()
        )
    except (TypeError, ValueError):
        parameters = []
    named = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "args")
    names = [*named, *(f"{rest}[{at}]" for at in range(len(args) - len(named)))]
    for name, tree in (*zip(names, args, strict=False), *kwargs.items()):
        yield from _paths(name, tree)


def _paths(name: str, tree: Tree) -> Iterator[str]:
    if isinstance(tree, Tensor):
        yield name
    elif isinstance(tree, list | tuple | dict):
        for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _paths(f"{name}[{key!r}]", child)


def contents(tree: Tree) -> list[tuple[Any, list[Any]]]:
    """Each list and dict of the tree, with what it holds now."""
    if not isinstance(tree, list | tuple | dict):
        return []
    children = list(tree.values() if isinstance(tree, dict) else tree)
    below = [pair for child in children for pair in contents(child)]
    keys = list(tree) if isinstance(tree, dict) else []
    return below if isinstance(tree, tuple) else [(tree, keys + children), *below]


class Place(int):
    """In a tree of results: the position of a tensor in the list that a run gives."""


def builder(tree: Tree) -> Callable[[list[Tensor]], Tree]:
    """A quick way to make the tree, with a tensor for each Place."""
    if type(tree) is Place:
        return operator.itemgetter(int(tree))
    kind = type(tree)
    if kind in (list, tuple):
        parts = list(map(builder, tree))
        return lambda tensors: kind([part(tensors) for part in parts])
    if kind is dict:
        named = {key: builder(child) for key, child in tree.items()}
        return lambda tensors: {key: part(tensors) for key, part in named.items()}
    return lambda tensors: trees.mapped(lambda x: tensors[x] if type(x) is Place else x, tree)
