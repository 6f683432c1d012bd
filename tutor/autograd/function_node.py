"""The graph node of a custom Function, and how it takes over that function's outputs."""

from __future__ import annotations

import weakref
from collections.abc import Container
from dataclasses import replace
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from tutor import errors
from tutor.autograd.context import FunctionCtx
from tutor.core.apply import is_recording
from tutor.core.inplace import check_editable, stand_in
from tutor.core.nodes import Grads, Node, OpNode, fitted, keep, node_class
from tutor.core.state import state, switched
from tutor.core.tensor import Tensor
from tutor.ops.copies import CLONE
from tutor.ops.dtypes import bool_
from tutor.ops.op import Op
from tutor.ops.operand import Shape

NO_TENSOR = (-1,)  # the shape on record for an output that is not a tensor


@cache
def op_for(name: str) -> Op:
    return Op(
        name=name,
        operands=(),
        rest="inputs",
        node=f"{name}Backward",
        rules=(lambda grad: grad,),  # gives each input an edge; the node never runs it
        template="{name}({inputs})",
        symbol="{name}",
        sentence="this is a custom Function, and autograd passes on whatever its backward returns",
    )


class FunctionNode(OpNode):
    """Its operands are the tensors among the function's arguments."""

    __slots__ = ("arguments", "ctx", "edits_input", "function", "kept", "places")

    function: Any
    ctx: FunctionCtx
    edits_input: bool
    arguments: list[Any]  # with the class Tensor in place of each tensor
    places: list[int]  # of the operands among the arguments
    kept: list[str | None]  # for each thing that ctx saved, its name in `saved`

    def __getattr__(self, name: str) -> Any:
        """In PyTorch, `grad_fn` is the ctx itself."""
        if name == "ctx":
            raise AttributeError(name)
        return getattr(self.ctx, name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self if hasattr(type(self), name) else self.ctx, name, value)

    def saved_by_ctx(self) -> tuple[Any, ...]:
        with switched(grad_enabled=True):  # so that a saved output has its history in any mode
            return tuple(name and self.recall(name) for name in self.kept)

    def finish(self, grads: Grads, retain_graph: bool) -> None:
        if not retain_graph:
            self.saved = None

    def shares(self, grads: Grads, wanted: Container[Node]) -> Grads:
        if self.ctx._materialize:
            grads = [
                Tensor._wrap(np.zeros(shape, dtype.stored))
                if grad is None and shape != NO_TENSOR
                else grad
                for grad, (shape, dtype) in zip(grads, self.outputs, strict=True)
            ]
        returned = self.function._backward_rule()(self.ctx, *grads)
        shares = list(returned) if isinstance(returned, tuple) else [returned]
        expected = len(self.arguments)
        if len(shares) < expected or any(extra is not None for extra in shares[expected:]):
            raise RuntimeError(
                errors.explained(
                    f"function {self.name()} returned an incorrect number of gradients (expected "
                    f"{expected}, got {len(shares)})",
                    "gradients are matched to the arguments of forward by position.",
                    "return one for each argument after ctx, with None for any that needs none.",
                )
            )
        for place, share in enumerate(shares):
            if share is not None and place not in self.places:
                raise RuntimeError(
                    f"function {self.name()} returned a gradient different than None at position "
                    f"{place + 1}, but the corresponding forward input was not a Variable. Only a "
                    "tensor that is an argument by itself, not inside a list, has a gradient."
                )
        return [self._checked(position, shares[at]) for position, at in enumerate(self.places)]

    def _checked(self, position: int, share: Any) -> Tensor | None:
        if share is not None and not isinstance(share, Tensor):
            raise RuntimeError(
                f"expected Variable or None (got {type(share).__name__}). backward must return "
                "a tensor or a tuple of them. Wrap an array with torch.from_numpy(...)."
            )
        edge = self.edges[position]
        if share is None or edge is None:
            return share
        shape, dtype = edge[0].outputs[edge[1]]
        if not _sums_down(share.shape, shape):
            raise RuntimeError(
                f"Function {self.name()} returned an invalid gradient at index {position} - got "
                f"{list(share.shape)} but expected shape compatible with {list(shape)}. A "
                "gradient has the shape of its input, not of the output."
            )
        if share.dtype.is_complex and not dtype.is_complex:
            raise RuntimeError(
                "Expected isFloatingType(grad.scalar_type()) || (input_is_complex == "
                f"grad_is_complex) to be true. {self.name()} returned a complex gradient for a "
                "real input: return its .real."
            )
        return fitted(share, shape, dtype)

    def again(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.edits_input:  # it must not reach tensors that the program still uses
            args = tuple(map(stand_in, args))
        tensors = iter(args)
        output = self.function.apply(*(next(tensors) if x is Tensor else x for x in self.arguments))
        return output if isinstance(output, tuple) else (output,)


def _sums_down(given: Shape, wanted: Shape) -> bool:
    pairs = zip(reversed(given), reversed(wanted), strict=False)
    return len(given) >= len(wanted) and all(size in (1, other) for other, size in pairs)


def attach_node(function: Any, ctx: FunctionCtx, args: tuple[Any, ...], output: Any) -> Any:
    """The output of `forward`, with one node as its whole history."""
    inputs = tuple(arg for arg in args if isinstance(arg, Tensor))
    raw = output if isinstance(output, tuple) else (output,)
    tracked = is_recording() and any(each.requires_grad for each in inputs)
    for dirty in ctx._dirty:
        _check_dirty(dirty, inputs, raw, tracked)
    op, params = op_for(function.__name__), {"name": function.__name__}
    befores = tuple(_before_edit(each) if _among(each, ctx._dirty) else each for each in inputs)
    outputs = tuple(_own_tensor(each, inputs, ctx, tracked) for each in raw)

    node = node_class(op.node, FunctionNode)(op, befores, params, ()) if tracked else None
    for dirty in ctx._dirty:  # forward may have edited it through NumPy, which counts no versions
        dirty._memory.version += 1
    if node is not None:
        node.function, node.ctx, node.edits_input = function, ctx, bool(ctx._dirty)
        node.arguments = [Tensor if isinstance(arg, Tensor) else arg for arg in args]
        node.places = [place for place, arg in enumerate(args) if isinstance(arg, Tensor)]
        for number, (made, result) in enumerate(zip(raw, outputs, strict=True)):
            _adopt(node, number, result, is_constant=_among(made, ctx._constant))
        _save(node, ctx, inputs, outputs)
    ctx._to_save = ctx._for_forward = ctx._dirty = ctx._constant = ()

    results = tuple(each for each in outputs if isinstance(each, Tensor))
    if state.observer is not None and inputs and results and inputs[0]._level is None:
        state.observer.op_ran(op, befores, params, results)
    return outputs if isinstance(output, tuple) else outputs[0]


def _among(value: object, tensors: tuple[Any, ...]) -> bool:
    return any(value is each for each in tensors)  # == would compare entries


def _check_dirty(
    dirty: Tensor, inputs: tuple[Tensor, ...], outputs: tuple[Any, ...], tracked: bool
) -> None:
    if not _among(dirty, outputs) or not _among(dirty, inputs):
        raise RuntimeError(
            "Some elements marked as dirty during the forward method were not returned as "
            "output. Mark only inputs that forward edits, and return each of them."
        )
    check_editable(dirty, inputs)
    if tracked and dirty._view is not None:
        raise errors.outside_engine(
            "A custom Function that edits a view in place", "Pass it a clone() of the view."
        )


def _before_edit(tensor: Tensor) -> Tensor:
    """Carries the history that the edited tensor is about to lose."""
    before = tensor._alias()
    before._take_history(tensor)
    if state.observer is not None:
        state.observer.stands_for(before, tensor)
    return before


def _own_tensor(made: Any, inputs: tuple[Tensor, ...], ctx: FunctionCtx, tracked: bool) -> Any:
    """An input that is returned as it came must keep its own history, so the caller gets a view."""
    if not isinstance(made, Tensor):
        return made
    joins_graph = tracked and made.dtype.is_continuous and not _among(made, ctx._constant)
    if made.requires_grad and not joins_graph:
        return made._alias()
    if _among(made, ctx._dirty):
        return made
    if _among(made, inputs) or (made._requires_grad and made._view is not None):
        with switched(grad_enabled=joins_graph, observer=None):
            return made[...]
    return made._alias() if made._requires_grad else made


def _adopt(node: FunctionNode, number: int, result: Any, is_constant: bool) -> None:
    if not isinstance(result, Tensor):
        node.outputs.append((NO_TENSOR, bool_))
        return
    node.outputs.append((result._array.shape, result.dtype))
    if is_constant or not result.dtype.is_continuous:
        return
    history = result._alias()
    history._grad_fn, history._output_nr = node, number
    result._take_history(history)
    if (view := result._view) is not None:
        # A new history taken from its base would go round the custom backward.
        view.origin, view.version = node.name(), result._memory.version


def _save(
    node: FunctionNode, ctx: FunctionCtx, inputs: tuple[Tensor, ...], outputs: tuple[Any, ...]
) -> None:
    node.saved, node.kept = {}, []
    for position, value in enumerate(ctx._to_save):
        if value is not None and not isinstance(value, Tensor):
            raise TypeError(
                f"save_for_backward can only save variables, but argument {position} is of type "
                f"{type(value).__name__}. Keep anything else as an attribute: ctx.name = value."
            )
        if value is None:
            name = None
        elif value._grad_fn is node:
            name, value = f"result{value._output_nr}", value._alias()
        else:
            places = (f"inputs{i}" for i, each in enumerate(inputs) if each is value)
            name = next(places, f"other{position}")
        node.kept.append(name)
        if name is not None:
            node.saved[name] = keep(value)
    # Weak, or the node and its ctx would keep each other alive.
    ctx._recall = partial(_saved_in, weakref.ref(node))


def _saved_in(reference: weakref.ref[FunctionNode]) -> tuple[Any, ...]:
    if (node := reference()) is None:
        raise RuntimeError(
            "The saved tensors of this ctx were freed along with its graph. Keep the function's "
            "output for as long as you want to read them."
        )
    return node.saved_by_ctx()


def _refuse_second_derivative(grad: Any) -> NoReturn:
    raise RuntimeError(
        errors.explained(
            "trying to differentiate twice a function that was marked with @once_differentiable",
            "its backward ran under no_grad, so there is no graph of it to differentiate.",
            "write backward with tensor ops and remove the decorator.",
        )
    )


ERROR = replace(
    CLONE,
    name="once_differentiable",
    node="torch::autograd::Error",
    rules=(_refuse_second_derivative,),
    template="{x}",
    symbol="once only",
    sentence="this gradient came from a once_differentiable backward, so the pass stops here",
)


def error_node(grads: tuple[Any, ...]) -> tuple[Any, ...]:
    """The same gradients, behind a node that raises."""

    def trapped(grad: Tensor) -> Tensor:
        leaf = grad.detach()
        leaf._requires_grad = grad.dtype.is_continuous
        return leaf._apply(ERROR)

    return tuple(trapped(grad) if isinstance(grad, Tensor) else grad for grad in grads)
