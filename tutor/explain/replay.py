"""Computing a finished tensor again from its graph, to see the values that were not kept."""

from collections import ChainMap
from typing import Any, NamedTuple

import numpy as np

from tutor.core.apply import apply
from tutor.core.nodes import Node, OpNode
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.builder import MAX_OPS


class Replayed(NamedTuple):
    node: OpNode  # the original
    args: tuple[Any, ...]
    result: Tensor  # has a fresh node, even if backward has freed the original


class Replayer:
    """Remembers what it has replayed, because many tensors can share one history."""

    def __init__(self) -> None:
        self._twins: dict[object, Tensor] = {}

    def twin(self, tensor: Tensor) -> Tensor:
        return self._twins.get(tensor.grad_fn, tensor)

    def replay(self, tensor: Tensor) -> list[Replayed]:
        """The ops behind a tensor that are new, in the order they ran. The graph is only read."""
        twins: ChainMap[object, Tensor] = ChainMap({}, self._twins)  # kept only if all goes well
        history = []
        with switched(grad_enabled=True, observer=None):
            for node in self._new_nodes(tensor):
                args = tuple(
                    twins[node.edges[i]] if origin is None else _unedited(*origin)
                    for i, origin in enumerate(node.origins)
                )
                twins[node] = _run_again(node, args)
                history.append(Replayed(node, args, twins[node]))
            # Edits through .data or NumPy leave no version behind, but they show in the result.
            again = twins.get(tensor.grad_fn, tensor).to(tensor.dtype)
        if not np.array_equal(again._array, tensor._array, equal_nan=True):
            raise _edited()
        self._twins.update(twins.maps[0])
        return history

    def _new_nodes(self, tensor: Tensor) -> list[OpNode]:
        found: set[OpNode] = set()
        unvisited: list[Node | None] = [tensor.grad_fn]
        while unvisited:
            node = unvisited.pop()
            if isinstance(node, OpNode) and node not in found and node not in self._twins:
                found.add(node)
                unvisited += node.edges
        if len(found) > MAX_OPS:
            raise InputError(
                f"This tensor comes from {len(found):,} ops, and the limit is {MAX_OPS:,}. "
                "Record one round of the loop, or detach() what came before it."
            )
        return sorted(found, key=lambda node: node.sequence)


def _run_again(node: OpNode, args: tuple[Any, ...]) -> Tensor:
    # A leaf's requires_grad may have been switched since. The edges say what it was.
    flags = {arg: arg._requires_grad for arg in args if isinstance(arg, Tensor)}
    try:
        for arg, edge in zip(args, node.edges, strict=False):
            if isinstance(arg, Tensor):
                arg._requires_grad = edge is not None
        result = apply(node.op, *args, **node.params)
    finally:
        for arg, flag in flags.items():
            arg._requires_grad = flag
    if node.saved and result._grad_fn:
        # If a saved tensor has been overwritten, backward must fail on the twin as well.
        result._grad_fn.saved = node.saved
    return result


def _unedited(origin: Any, version: int | None) -> Any:
    if version is not None and origin._memory.version != version:
        raise _edited()
    return origin


def _edited() -> InputError:
    return InputError(
        "A tensor behind this result has been edited in place since the result was computed, so "
        "the old values are gone. Compute it again, or record before the update."
    )
