"""The nodes of the graph that backward walks. A tensor's `grad_fn` is one of them."""

from __future__ import annotations

import itertools
import math
import weakref
from functools import cache
from typing import TYPE_CHECKING, Any

from tutor import errors
from tutor.core.callsite import user_site
from tutor.ops.dtypes import DEFAULTS, DTYPES, DType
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


# A tensor with its version at the time, so that a later edit is noticed; or a number with None.
Kept = tuple[Any, int | None]


def keep(value: Any) -> Kept:
    return value, None if type(value) in DEFAULTS else value._memory.version


class OpNode(Node):
    """One use of an op, with what its rules will need."""

    __slots__ = ("op", "origins", "params", "saved", "site")

    def __init__(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor
    ) -> None:
        self.op, self.params = op, params
        self.sequence = next(_clock)
        self.shape, self.dtype = result._array.shape, DTYPES[result._array.dtype]
        self.edges = []
        self.saved: dict[str, Kept] | None = {}
        # Backward never reads these two. They let a finished tensor be drawn later: where the op
        # was called, and the operands that cannot be computed again.
        self.site = user_site()
        self.origins: list[Kept | None] = []

        for position, arg in enumerate(args):
            is_number = type(arg) in DEFAULTS
            self.origins.append(keep(arg) if is_number or arg._grad_fn is None else None)
            if position >= len(op.rules):
                continue
            if is_number or not arg._requires_grad:
                self.edges.append(None)
                continue
            self.edges.append(node_of(arg))
            for name in op.needs[position]:
                if name == "result":
                    # The result will point at this node, so saving it would make a cycle.
                    self.saved[name] = keep(result._alias())
                elif name in op.operands:
                    self.saved[name] = keep(args[op.operands.index(name)])

    def shares(self, grad: Tensor) -> list[Tensor | None]:
        if self.saved is None:
            raise errors.graph_freed(self.name())
        shares: list[Tensor | None] = []
        for operand, edge in enumerate(self.edges):
            shares.append(None if edge is None else self.share(operand, edge, grad))
        return shares

    def share(self, operand: int, edge: Node, grad: Any) -> Tensor:
        """The chain rule for one operand, given in that operand's shape and dtype."""
        arguments = [grad]
        for name in self.op.needs[operand]:
            arguments.append(edge.shape if name == "shape" else self._recall(name))
        share: Any = self.op.rules[operand](*arguments)
        if share._array.shape != edge.shape:
            share = sum_to_shape(share, edge.shape)
        if share._array.dtype is not edge.dtype.stored:
            share = share.to(edge.dtype)
        return share  # type: ignore[no-any-return]

    def _recall(self, name: str) -> Any:
        if not self.saved or name not in self.saved:
            return self.params[name]
        value, version = self.saved[name]
        if version is not None and value._memory.version != version:
            raise errors.saved_tensor_edited(self.name(), value._memory.version, version)
        return value

    def finish(self, grad: Tensor, retain_graph: bool) -> None:
        # A node that saved nothing has nothing to lose, and can run again.
        if self.saved and not retain_graph:
            self.saved = None


@cache
def node_class(name: str) -> type[OpNode]:
    """A class per node name, because people ask for `type(y.grad_fn).__name__`."""
    return type(name, (OpNode,), {"__slots__": ()})
