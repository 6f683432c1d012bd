"""The forward pass. Every op on every tensor goes through `apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tutor.core.base import TensorBase
from tutor.core.levels import newest_level
from tutor.core.nodes import OpNode
from tutor.core.state import state, switched
from tutor.core.views import make_view
from tutor.kernels.jit import Array
from tutor.ops.copies import CAST, DATA
from tutor.ops.dtypes import NOT_TENSORS, float16, float32
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

new_tensor = TensorBase._wrap


def apply(op: Op, /, *args: Any, **params: Any) -> Tensor:
    """Run the op on tensors and Python numbers, and add a node if a gradient may be wanted."""
    operands = []
    tracked = transformed = False
    for arg in args:
        if type(arg) in NOT_TENSORS:
            operands.append(arg)
            continue
        if arg._view is not None and op.rules:
            arg._view.refresh(arg)  # in case its entries were edited through another tensor
            tracked = tracked or arg.requires_grad
        if arg._level is not None:
            transformed = True
        elif arg._requires_grad:
            tracked = True
        operands.append(arg._array)

    if transformed:  # inside func.grad, jvp or vmap
        return newest_level(args).apply(op, args, params)

    scope = state.scope
    if op.kernel is None:
        array = _composed(op, args, params)
    elif scope.trace and state.tracer is not None:  # inside compile
        array = state.tracer.run(op, args, params)
    else:
        array = op.run(operands, params)
    result = new_tensor(array, scope)
    if op.is_view:
        make_view(result, args[0], op, params)
    if tracked and state.grad_enabled and not scope.inference:
        add_node(op, args, params, result)
    if state.observer is not None:
        state.observer.op_ran(op, args, params, (result,))
    return result


def add_node(op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor) -> None:
    # Only a float or a complex number can change by a small amount, so any other result ends the
    # graph.
    if op.rules and result._array.dtype.kind in "fc":
        OpNode(op, args, params, (result,))


def is_recording() -> bool:
    return state.grad_enabled and not state.scope.inference


def computed(op: Op, x: Tensor, /, **params: Any) -> Array:
    """Just the entries of an op's result, with no node and no observer."""
    tracer = state.tracer
    return op.run([x._array], params) if tracer is None else tracer.run(op, (x,), params)


def _composed(op: Op, args: tuple[Any, ...], params: dict[str, Any]) -> Array:
    """The numbers of an op that is made of other ops. Those leave no nodes of their own."""
    assert op.composed is not None
    dtypes = {arg.dtype for arg in args if type(arg) not in NOT_TENSORS} | {params.get("dtype")}

    def bare(arg: Any) -> Any:
        if type(arg) in NOT_TENSORS:
            return arg
        is_half = arg.dtype is float16
        return arg._wrap(computed(CAST, arg, dtype=float32) if is_half else computed(DATA, arg))

    with switched(observer=None):
        result: Any = op.composed(*map(bare, args), **params)
    was_widened = result.dtype is float32 and float16 in dtypes and float32 not in dtypes
    if was_widened or (result._view is not None and state.tracer is not None):
        return computed(CAST, result, dtype=float16 if was_widened else result.dtype)
    return result._array  # type: ignore[no-any-return]


def apply_call(op: Op, /, *args: Any, **params: Any) -> Tensor:
    """Several ops, each with its own node, that a formula shows under one name."""
    assert op.composed is not None
    with switched(observer=None):
        result: Any = op.composed(*args, **params)
    if state.observer is not None:
        state.observer.call_ran(op, args, params, result)
    return result  # type: ignore[no-any-return]
