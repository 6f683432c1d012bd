"""Ops that have no kernel, and are made of other ops."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tutor.core.state import state, switched
from tutor.kernels.jit import Array
from tutor.ops.copies import CAST, DATA
from tutor.ops.dtypes import NOT_TENSORS, float16, float32
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def computed(op: Op, x: Tensor, /, **params: Any) -> Array:
    """Just the entries of an op's result, with no node and no observer."""
    tracer = state.tracer
    return op.run([x._array], params) if tracer is None else tracer.run(op, (x,), params)


def run_composed(op: Op, args: tuple[Any, ...], params: dict[str, Any]) -> Array:
    """In place of a kernel. The inner ops get operands with no history, so they leave no nodes."""
    assert op.composed is not None
    dtypes = {arg.dtype for arg in args if type(arg) not in NOT_TENSORS} | {params.get("dtype")}
    with switched(observer=None):
        result: Any = op.composed(*map(_bare, args), **params)
    if result.dtype is float32 and float16 in dtypes and float32 not in dtypes:
        return computed(CAST, result, dtype=float16)
    if result._view is not None and state.tracer is not None:  # a tape must see it as a new value
        return computed(CAST, result, dtype=result.dtype)
    return result._array  # type: ignore[no-any-return]


def _bare(arg: Any) -> Any:
    """Without its history. Halves are widened, so that the result is rounded only once."""
    if type(arg) in NOT_TENSORS:
        return arg
    is_half = arg.dtype is float16
    return arg._wrap(computed(CAST, arg, dtype=float32) if is_half else computed(DATA, arg))


def apply_call(op: Op, /, *args: Any, **params: Any) -> Tensor:
    """Several ops, each with its own node, that a formula shows under one name."""
    assert op.composed is not None
    with switched(observer=None):
        result: Any = op.composed(*args, **params)
    if state.observer is not None:
        state.observer.call_ran(op, args, params, result)
    return result  # type: ignore[no-any-return]
