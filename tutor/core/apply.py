"""The forward pass. Every op on every tensor goes through `apply`.

`y = x.sin()` is `apply(SIN, x)`, which does two things. It runs the op's kernel, for the numbers of
`y`. And if `x` requires grad, it makes a node and sets `y.grad_fn` to it. Nothing is differentiated
yet: the node only keeps what backward.py will need.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tutor.core.base import TensorBase
from tutor.core.composed import run_composed
from tutor.core.levels import newest_level
from tutor.core.nodes import OpNode
from tutor.core.state import state
from tutor.core.views import make_view
from tutor.ops.dtypes import NOT_TENSORS
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

new_tensor = TensorBase._wrap


def apply(op: Op, /, *args: Any, **params: Any) -> Tensor:
    """Run the op, and add a node if a gradient may be wanted.

    `args` are its operands: tensors and Python numbers. `params` are settings, such as a dim.
    """
    # 1. Take the arrays out of the tensors.
    operands = []
    requires_grad = in_transform = False
    for arg in args:
        if type(arg) in NOT_TENSORS:
            operands.append(arg)
            continue
        if arg._view is not None and op.rules:  # a view takes its history from its base: views.py
            arg._view.refresh(arg)
            requires_grad = requires_grad or arg.requires_grad
        if arg._level is not None:
            in_transform = True
        elif arg._requires_grad:
            requires_grad = True
        operands.append(arg._array)
    if in_transform:  # func.grad, jvp or vmap takes the op over: levels.py
        return newest_level(args).apply(op, args, params)

    # 2. Compute the numbers.
    scope = state.scope
    if op.kernel is None:
        array = run_composed(op, args, params)
    elif scope.trace and state.tracer is not None:  # `compile` only writes the op down: taping.py
        array = state.tracer.run(op, args, params)
    else:
        array = op.run(operands, params)  # the usual way
    result = new_tensor(array, scope)
    if op.is_view:
        make_view(result, args[0], op, params)

    # 3. Remember how they were computed, except under no_grad or inference_mode.
    if requires_grad and state.grad_enabled and not scope.inference:
        add_node(op, args, params, result)
    if state.observer is not None:  # whoever is going to draw the graph
        state.observer.op_ran(op, args, params, (result,))
    return result


def add_node(op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor) -> None:
    # Only a float ("f") or a complex number ("c") can change by a small amount, so any other result
    # ends the graph.
    if op.rules and result._array.dtype.kind in "fc":
        OpNode(op, args, params, (result,))  # which makes itself the result's grad_fn


def is_recording() -> bool:
    return state.grad_enabled and not state.scope.inference
