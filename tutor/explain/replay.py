"""Computing a finished tensor again from its graph, to see the values that were not kept."""

from typing import Any, NamedTuple

import numpy as np

from tutor.core.apply import apply
from tutor.core.backward import count_uses
from tutor.core.nodes import OpNode
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.builder import MAX_OPS


class Replayed(NamedTuple):
    node: OpNode  # the original
    args: tuple[Any, ...]
    result: Tensor  # has a fresh node, even if backward has freed the original


def replay(tensor: Tensor) -> list[Replayed]:
    """The ops behind a tensor, in the order they ran. The original graph is only read."""
    graph = count_uses(tensor.grad_fn) if tensor.grad_fn else {}
    nodes = sorted((n for n in graph if isinstance(n, OpNode)), key=lambda node: node.sequence)
    if len(nodes) > MAX_OPS:
        raise InputError(
            f"This tensor comes from {len(nodes):,} ops, and the limit is {MAX_OPS:,}. "
            "Record one round of the loop, or detach() what came before it."
        )
    replayed: dict[object, Replayed] = {}
    with switched(grad_enabled=True, observer=None):
        for node in nodes:
            args = tuple(
                replayed[node.edges[i]].result if origin is None else _unedited(*origin)
                for i, origin in enumerate(node.origins)
            )
            result = apply(node.op, *args, **node.params)
            replayed[node] = Replayed(node, args, result)
    # Edits through .data or NumPy leave no version behind, but they show in the result.
    if nodes and not np.array_equal(result.to(tensor.dtype)._array, tensor._array, equal_nan=True):
        raise _edited()
    return list(replayed.values())


def _unedited(origin: Any, version: int | None) -> Any:
    if version is not None and origin._memory.version != version:
        raise _edited()
    return origin


def _edited() -> InputError:
    return InputError(
        "A tensor behind this result has been edited in place since the result was computed, so "
        "the old values are gone. Compute it again, or record before the update."
    )
