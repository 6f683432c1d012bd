"""The forward pass. Every op on every tensor goes through `apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tutor.core.nodes import node_class
from tutor.core.state import state
from tutor.ops.dtypes import DEFAULTS
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def apply(op: Op, *args: Any, **params: Any) -> Tensor:
    """Run the op on tensors and Python numbers, and add a node if a gradient may be wanted."""
    operands = []
    tracked = False
    for arg in args:
        if type(arg) in DEFAULTS:
            operands.append(arg)
        else:
            tensor: Tensor = arg
            operands.append(tensor._array)
            tracked = tracked or tensor._requires_grad

    result = tensor._wrap(op.run(operands, params))
    if op.is_view and np.may_share_memory(result._array, tensor._array):  # reshape may have to copy
        result._become_view_of(tensor)

    # Only a float can change by a small amount, so the graph ends at any other result.
    if tracked and state.grad_enabled and op.rules and result._array.dtype.kind == "f":
        result._grad_fn = node_class(op.node)(op, args, params, result)
        result._requires_grad = True

    if state.observer is not None:
        state.observer.op_ran(op, args, params, result)
    return result
