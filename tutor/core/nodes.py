"""The nodes of the graph that backward walks. A tensor's `grad_fn` is one of them."""

from __future__ import annotations

import itertools
import math
import threading
import weakref
from collections.abc import Container
from functools import cache
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from tutor import errors
from tutor.core.callsite import Site, user_site
from tutor.core.hooks import Hook, Hooks, RemovableHandle
from tutor.core.state import state
from tutor.ops.copies import CAST
from tutor.ops.dtypes import DTYPES, NOT_TENSORS, DType
from tutor.ops.edits import ThroughView
from tutor.ops.op import Op, renamed
from tutor.ops.operand import Shape
from tutor.ops.reductions import sum_to_shape

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

Edge = tuple["Node", int]  # a node, and which of its op's results the gradient is for
Grads = list["Tensor | None"]

SMALL = 256  # entries: a constant of this size is kept after backward, to be drawn

next_sequence = itertools.count().__next__
_accumulating = threading.RLock()


class Node:
    """Takes the gradients of an op's results, and hands a share to each node along `edges`."""

    __slots__ = ("__weakref__", "edges", "hooks", "outputs", "sequence", "site")

    edges: list[Edge | None]  # one per operand; None where the operand needs no gradient
    outputs: list[tuple[Shape, DType]]  # of each tensor whose gradient arrives here
    sequence: float  # among the nodes that are ready, the highest runs first
    site: Site | None  # where the op was called
    hooks: Hooks | None

    def shares(self, grads: Grads, wanted: Container[Node]) -> Grads:
        """One per edge. A share for a node that is not `wanted` may be left as None."""
        return []

    def finish(self, grads: Grads, retain_graph: bool) -> None:
        """Make the step's lasting change: store a gradient, or free what was saved."""

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        return tuple((edge[0].shown(), edge[1]) if edge else (None, 0) for edge in self.edges)

    def shown(self) -> Self:
        """The node, as a user is to get it."""
        return self

    def hooked(self) -> Hooks:
        if self.hooks is None:
            self.hooks = Hooks()
        return self.hooks

    def register_prehook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_outputs)` runs before this node, and may return new ones."""
        return self.hooked().before.add(hook)

    def register_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_inputs, grad_outputs)` runs after this node, and may return new inputs."""
        return self.hooked().after.add(hook)

    @property
    def metadata(self) -> dict[str, Any]:
        return self.hooked().metadata

    def __call__(self, *grads: Tensor | None) -> Any:
        """Run this node alone."""
        if len(grads) != len(self.outputs):
            raise TypeError(f"expected {len(self.outputs)} arguments, got {len(grads)} instead")
        shares = self.shares(list(grads), {edge[0] for edge in self.edges if edge})
        self.finish(list(grads), retain_graph=True)
        return shares[0] if len(shares) == 1 else tuple(shares)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


class AccumulateGrad(Node):
    """Where a path ends: adds the gradient into a leaf's `.grad`."""

    __slots__ = ("variable",)

    def __init__(self, leaf: Tensor) -> None:
        self.variable = leaf
        self.edges, self.outputs = [], [(leaf._array.shape, leaf.dtype)]
        self.sequence = math.inf  # runs as soon as it is ready
        self.site = self.hooks = None
        if leaf._hooks is not None:
            self.hooked().on_tensors.append((0, leaf._hooks))

    def finish(self, grads: Grads, retain_graph: bool) -> None:
        leaf, (grad,) = self.variable, grads
        if grad is not None and leaf._requires_grad:
            with _accumulating:
                _accumulate(leaf, grad)
            for hook in leaf._hooks_once_stored.each() if leaf._hooks_once_stored else ():
                hook(leaf)
        if self.hooks is not None:
            self.hooks.run_after([], grads)

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"


def _accumulate(leaf: Tensor, grad: Tensor) -> None:
    if leaf._grad is None:
        # A copy, because another leaf may have been handed the same tensor.
        leaf._grad = leaf._wrap(np.empty_like(leaf._array))
        if grad._requires_grad and state.grad_enabled:
            leaf._grad._array.fill(0)  # a picture of the graph shows what the copy overwrote
            leaf._grad.copy_(grad)
        else:
            leaf._grad._overwrite(grad)
    elif state.grad_enabled:  # create_graph: the old gradient may be part of a graph
        leaf._grad = leaf._grad + grad
    else:
        leaf._grad += grad


def edge_of(tensor: Tensor) -> Edge | None:
    """Where the gradient of a tensor is to be sent, if anywhere."""
    if tensor._grad_fn is not None:
        return tensor._grad_fn, tensor._output_nr
    if not tensor._requires_grad:
        return None
    node = tensor._accumulator() if tensor._accumulator else None
    if node is None:
        node = AccumulateGrad(tensor)
        # Weak, or the leaf and its node would keep each other alive.
        tensor._accumulator = weakref.ref(node)
    return node, 0


def fitted(share: Tensor, shape: Shape, dtype: DType) -> Tensor:
    """A share in its operand's shape and dtype. This is why no rule deals with broadcasting."""
    if share._array.shape != shape:
        share = sum_to_shape(share, shape)  # type: ignore[assignment]
    return share if share._array.dtype == dtype.stored else share._apply(CAST, dtype=dtype)


# A tensor with its version at the time, so that a later edit is noticed; or a number with None.
Kept = tuple[Any, int | None]


def keep(value: Any) -> Kept:
    if type(value) in NOT_TENSORS:
        return value, None
    if value._memory.born.inference and value._level is None:
        raise RuntimeError(
            "Inference tensors cannot be saved for backward. This one was made under "
            "inference_mode: clone() it outside that block, or use no_grad there."
        )
    return value, value._memory.version


def loosened(kept: Kept) -> Kept:
    value, version = kept
    is_large = version is not None and value._array.size > SMALL and not value._requires_grad
    return weakref.ref(value) if is_large else value, version


class OpNode(Node):
    """One use of an op, with what its rules will need."""

    __slots__ = ("holds_data", "op", "origins", "params", "saved")

    library_frames = 5  # known not to be the user's: user_site, __init__, add_node, apply, a method
    saved: dict[str, Kept] | None
    origins: list[Kept | None]

    def __init__(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], results: tuple[Tensor, ...]
    ) -> None:
        self.op, self.params, self.hooks = op, params, None
        self.sequence = next_sequence()
        self.site = user_site(self.library_frames)
        edges = self.edges = []
        saved = self.saved = {}
        # Backward never reads these. They are the operands that cannot be computed again, which
        # let a finished tensor be drawn later.
        origins = self.origins = []
        self.holds_data = False

        for position, to_save in op.saves(len(args)):
            arg = args[position]
            is_number = type(arg) in NOT_TENSORS
            edge = None if is_number or to_save is None else edge_of(arg)
            if to_save is not None:  # it has a rule
                edges.append(edge)
            if edge is None:
                origins.append((arg, None if is_number else arg._memory.version))
                if not is_number and arg._array.size > SMALL:
                    self.holds_data = True
                continue
            origins.append(None if arg._grad_fn else (arg, arg._memory.version))
            for name, at in to_save:  # type: ignore[union-attr]
                saved[name] = keep(args[at])

        if op.needs_result:
            # The result will point at this node, so saving it as it is would make a cycle.
            saved["result"] = keep(results[0]._alias())
        outputs = self.outputs = []
        for result in results:
            result._grad_fn, result._output_nr, result._requires_grad = self, len(outputs), True
            outputs.append((result._array.shape, DTYPES[result._array.dtype]))

    def recall(self, name: str) -> Any:
        """A saved value, provided that it is still what was saved."""
        if self.saved is None:
            raise errors.graph_freed(self.name())
        value, version = self.saved[name]
        if version is not None and value._memory.version != version:
            described = f"[{value.type()} {list(value.shape)}]"
            raise errors.saved_tensor_edited(self.name(), described, value._memory.version, version)
        if "result" in name and state.grad_enabled:
            # For a second derivative, the result needs its history back.
            value = value._alias()
            value._grad_fn, value._requires_grad = self, True
            value._output_nr = int(name.removeprefix("result") or 0)
        return value

    def known(self) -> dict[str, Any]:
        """Everything that the rules may ask for by name."""
        if self.saved is None:
            raise errors.graph_freed(self.name())
        known = self.params.copy()
        for name in self.saved:
            known[name] = self.recall(name)
        if rest := self.op.rest:
            known[rest] = tuple(known[name] for name in self.saved if name.startswith(rest))
        return known

    def incoming(self, grads: Grads) -> Any:
        """What the rules get as `grad`."""
        return grads[0]

    def shares(self, grads: Grads, wanted: Container[Node]) -> Grads:
        return self.chain_rule(self.incoming(grads), self.known(), wanted)

    def chain_rule(self, grad: Any, known: dict[str, Any], wanted: Container[Node]) -> Grads:
        shares: Grads = []
        for edge in self.edges:
            share = None
            if edge is not None and grad is not None and edge[0] in wanted:
                shape, dtype = edge[0].outputs[edge[1]]
                known["shape"] = shape
                known["position"] = position = len(shares)
                share = self.op.share(position, grad, known)
                if share is not None:
                    share = fitted(share, shape, dtype)
            shares.append(share)
        return shares

    def finish(self, grads: Grads, retain_graph: bool) -> None:
        # A node that saved nothing has nothing to lose, and can run again; except that PyTorch
        # frees an edit through a view whole.
        if not retain_graph and (self.saved or isinstance(self.op, ThroughView)):
            self.saved = None
        if not retain_graph and self.holds_data:  # a kept loss must not keep every batch alive
            self.origins = [origin and loosened(origin) for origin in self.origins]
            self.holds_data = False

    def again(self, args: tuple[Any, ...]) -> tuple[Tensor, ...]:
        """The same op on other operands."""
        from_tensor = next(arg for arg in args if type(arg) not in NOT_TENSORS)
        return (from_tensor._run(self.op, *args, **self.params),)

    def name(self) -> str:
        return self.op.node

    def rename(self, name: str) -> None:
        self.op, self.__class__ = renamed(self.op, name), OpNode

    def shown(self) -> Self:
        """People ask for `type(y.grad_fn).__name__`, so each name gets a class.

        Not before it is needed, as Python is faster on code that sees only one class.
        """
        if type(self).__module__ != "builtins":
            self.__class__ = _named_class(self.op.node, cast(Any, type(self)))
        return self

    # What was saved, under PyTorch's names.
    _saved_self = property(lambda node: node._saved_as("_saved_self"))
    _saved_other = property(lambda node: node._saved_as("_saved_other"))
    _saved_mat2 = property(lambda node: node._saved_as("_saved_mat2"))
    _saved_exponent = property(lambda node: node._saved_as("_saved_exponent"))
    _saved_result = property(lambda node: node._saved_as("_saved_result"))

    def _names_of_saved(self) -> dict[str, str]:
        second = (
            "exponent" if "pow" in self.op.name else "mat2" if "mm" in self.op.name else "other"
        )
        names = {"x": "self", "y": second, "number": second, "result": "result"}
        return {f"_saved_{names[x]}": x for needs in self.op.needs for x in needs if x in names}

    def _saved_as(self, attribute: str) -> Any:
        name = self._names_of_saved().get(attribute)
        if name is None:
            raise AttributeError(f"{self.name()} has no {attribute}. dir() lists what it saves.")
        return self.recall(name) if self.saved is None or name in self.saved else None

    def __dir__(self) -> list[str]:
        others = (name for name in super().__dir__() if not name.startswith("_saved_"))
        return [*others, *self._names_of_saved()]


@cache
def _named_class(name: str, kind: type) -> type:
    return type(name.rpartition("::")[2], (kind,), {"__slots__": (), "__module__": "builtins"})
