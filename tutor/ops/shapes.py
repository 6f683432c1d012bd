"""Ops that pick out or rearrange entries. Each rule moves gradient back the way the entry came."""

from dataclasses import replace
from typing import Any

import numpy as np

from tutor.kernels.jit import Array
from tutor.ops.op import Kind, Op, Operand, Shape


def reshaped(x: Operand, size: Shape) -> Operand:
    return x if x.shape == size else x._apply(RESHAPE, size=size)


def expanded(x: Operand, size: Shape) -> Operand:
    return x if x.shape == size else x._apply(EXPAND, size=size)


RESHAPE = Op(
    name="reshape",
    kind=Kind.LINEAR,
    kernel=lambda x, size: x.reshape(size),
    is_view=True,
    node="ViewBackward0",
    rules=(lambda grad, shape: reshaped(grad, shape),),
    template="reshape({x}, {size})",
    symbol="reshape",
    sentence="only the shape changed, so the gradient is put back in the input's shape",
)

UNSQUEEZE = replace(
    RESHAPE,
    name="unsqueeze",
    kernel=lambda x, dim: np.expand_dims(x, dim),
    node="UnsqueezeBackward0",
    template="unsqueeze({x}, {dim})",
    symbol="unsqueeze",
)

# PyTorch records this one when it multiplies a vector by a matrix.
SQUEEZE = replace(
    RESHAPE,
    name="squeeze",
    kernel=lambda x, dim: x.squeeze(dim),
    node="SqueezeBackward4",
    template="squeeze({x}, {dim})",
    symbol="squeeze",
)

ALIAS = replace(
    RESHAPE,
    name="alias",
    kernel=np.ndarray.view,
    node="AliasBackward0",
    template="{x}[...]",
    symbol="[...]",
    sentence="every entry was selected, so the incoming gradient passes on unchanged",
)

# The backward loop sums every share down to its operand's shape, which is all this rule needs.
EXPAND = Op(
    name="expand",
    kind=Kind.LINEAR,
    kernel=lambda x, size: np.broadcast_to(x, size).copy(),
    node="ExpandBackward0",
    rules=(lambda grad: grad,),
    template="expand({x}, {size})",
    symbol="expand",
    sentence="an entry that was repeated gets the sum of the gradients of its copies",
)

TRANSPOSE: Op = Op(
    name="transpose",
    kind=Kind.LINEAR,
    kernel=lambda x: x.swapaxes(-1, -2),
    is_view=True,
    node="PermuteBackward0",
    rules=(lambda grad: grad._apply(TRANSPOSE),),
    template="{x}ᵀ",
    sentence="rows and columns were swapped, so the gradient swaps them back",
)


def _key(dim: int, index: int | slice) -> tuple[Any, ...]:
    return (..., index) + (slice(None),) * (-dim - 1)


def _place(x: Array, size: Shape, dim: int, index: int | slice) -> Array:
    out = np.zeros(size, x.dtype)
    out[_key(dim, index)] = x
    return out


SELECT = Op(
    name="select",
    kind=Kind.LINEAR,
    kernel=lambda x, dim, index: x[_key(dim, index)],
    is_view=True,
    node="SelectBackward0",
    rules=(lambda grad, shape, dim, index: grad._apply(PLACE, size=shape, dim=dim, index=index),),
    template="{x}[{index}]",
    symbol="[{index}]",
    sentence="the gradient goes to the entries that were picked, and the others get 0",
)

SLICE = replace(SELECT, name="slice", node="SliceBackward0")

PLACE: Op = Op(
    name="place",
    kind=Kind.LINEAR,
    kernel=_place,
    node="SelectBackwardBackward0",
    rules=(lambda grad, dim, index: grad._apply(SELECT, dim=dim, index=index),),
    template="place({x}, at [{index}] of {size})",
    symbol="place",
    sentence="the input gets the gradient of the entries where it was placed among zeros",
)
