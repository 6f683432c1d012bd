"""Python's operators, which must put up with more kinds of operand than a call does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor.core.apply import apply
from tutor.core.base import TensorBase
from tutor.core.calls.arguments import as_operand
from tutor.ops.dtypes import DEFAULTS
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

    Operator = Callable[[Tensor, Any], Tensor]


def infix(call: Op | Callable[..., Tensor], name: str = "") -> Operator:
    """`name` is the operator's, if PyTorch hands it over to NumPy when it meets an array."""
    op, run = (call, partial(apply, call)) if isinstance(call, Op) else (None, call)

    def method(tensor: Tensor, other: Any) -> Any:
        if type(other) in DEFAULTS or isinstance(other, TensorBase):
            return run(tensor, other) if op is None else apply(op, tensor, other)
        if name and isinstance(other, np.ndarray):
            return tensor.__array_wrap__(np.asarray(getattr(operator, name)(tensor.numpy(), other)))
        if name in ("eq", "ne") and not isinstance(other, np.generic):
            return NotImplemented
        if isinstance(other, np.generic | np.ndarray | list | tuple):
            return run(tensor, as_operand(other))
        return NotImplemented

    return method


def reflected(call: Callable[..., Tensor]) -> Operator:
    return infix(lambda tensor, other: call(other, tensor))
