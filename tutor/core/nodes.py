"""The nodes of the graph that backward walks. A tensor's `grad_fn` is one of them."""

from __future__ import annotations

import itertools
import math
import weakref
from functools import cache
from typing import TYPE_CHECKING, Any

from tutor import errors
from tutor.core.callsite import user_site
from tutor.ops.dtypes import DEFAULTS, DType, Number
from tutor.ops.op import Op, Shape
from tutor.ops.reductions import sum_to_shape

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

_clock = itertools.count()


class Node:
    """Takes the gradient of one tensor, and hands a share to each node along `edges`."""

    __slots__ = ("__weakref__", "dtype", "edges", "sequence", "shape")

    edges: list[Node | None]  # one per operand; None where the operand needs no gradient
    sequence: float  # among the nodes that are ready, the highest runs first
    shape: Shape  # of the tensor whose gradient arrives here
    dtype: DType

    def shares(self, grad: Tensor) -> list[Tensor | None]:
        return []

    def finish(self, grad: Tensor, retain_graph: bool) -> None:
        """Make the step's lasting change: store a gradient, or free what was saved."""

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        return tuple((edge, 0) for edge in self.edges)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


class AccumulateGrad(Node):
    """Where a path ends: adds the gradient into a leaf's `.grad`."""

    __slots__ = ("variable",)

    def __init__(self, leaf: Tensor) -> None:
        self.variable = leaf
        self.edges = []
        self.sequence = math.inf  # runs as soon as it is ready
        self.shape, self.dtype = leaf._array.shape, leaf.dtype

    def finish(self, grad: Tensor, retain_graph: bool) -> None:
        leaf = self.variable
        if not leaf._requires_grad:
            return
        if leaf._grad is None:
            leaf._grad = grad.clone()  # another leaf may have been handed the same tensor
        else:
            leaf._grad += grad

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"


def node_of(tensor: Tensor) -> Node:
    """The node that receives the gradient of a tensor that requires grad."""
    if tensor._grad_fn is not None:
        return tensor._grad_fn
    node = tensor._accumulator() if tensor._accumulator else None
    if node is None:
        node = AccumulateGrad(tensor)
        # Weak, or the leaf and its node would keep each other alive.
        tensor._accumulator = weakref.ref(node)
    return node


class OpNode(Node):
    """One use of an op, with what its rules will need."""

    __slots__ = ("op", "origins", "params", "saved", "site", "versions")

    def __init__(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor
    ) -> None:
        self.op, self.params = op, params
        self.sequence = next(_clock)
        self.shape, self.dtype = result._array.shape, result.dtype
        self.edges = []
        self.saved: dict[str, Tensor | Number] | None = {}
        self.versions: dict[str, int] = {}
        for arg, needs in zip(args, op.needs, strict=False):
            if type(arg) in DEFAULTS or not arg._requires_grad:
                self.edges.append(None)
                continue
            self.edges.append(node_of(arg))
            for name in needs:
                if name == "result":
                    # The result will point at this node; saving the result itself makes a cycle.
                    self._save(name, result._alias())
                elif name in op.operands:
                    self._save(name, args[op.operands.index(name)])

        # Backward never reads these two. They let a finished tensor be drawn later: where the op
        # was called, and the operands that cannot be computed again, with their versions.
        self.site = user_site()
        self.origins = [
            (arg, 0)
            if type(arg) in DEFAULTS
            else None
            if arg._grad_fn
            else (arg, arg._memory.version)
            for arg in args
        ]

    def _save(self, name: str, value: Any) -> None:
        assert self.saved is not None
        self.saved[name] = value
        if type(value) not in DEFAULTS:
            self.versions[name] = value._memory.version

    def shares(self, grad: Tensor) -> list[Tensor | None]:
        if self.saved is None:
            raise errors.graph_freed(self.name())
        for name, expected in self.versions.items():
            version = self.saved[name]._memory.version  # type: ignore[union-attr]
            if version != expected:
                raise errors.saved_tensor_edited(self.name(), version, expected)
        return [self.share(i, edge, grad) if edge else None for i, edge in enumerate(self.edges)]

    def share(self, operand: int, edge: Node, grad: Tensor) -> Tensor:
        """The chain rule for one operand, given in that operand's shape and dtype."""
        known = {"shape": edge.shape, **self.params, **(self.saved or {})}
        share: Any = self.op.rules[operand](grad, *[known[n] for n in self.op.needs[operand]])
        if share._array.shape != edge.shape:
            share = sum_to_shape(share, edge.shape)
        if share._array.dtype != edge.dtype.stored:
            share = share.to(edge.dtype)
        return share  # type: ignore[no-any-return]

    def finish(self, grad: Tensor, retain_graph: bool) -> None:
        # A node that saved nothing has nothing to lose, and can run again.
        if self.saved and not retain_graph:
            self.saved = None


@cache
def node_class(name: str) -> type[OpNode]:
    """A class per node name, because people ask for `type(y.grad_fn).__name__`."""
    return type(name, (OpNode,), {"__slots__": ()})
