"""Ops that keep the shape and, as far as the dtype allows, the values."""

from dataclasses import replace

import numpy as np

from tutor.ops.dtypes import convert
from tutor.ops.op import Kind, Op
from tutor.ops.operand import Operand

# The backward loop casts every share to its operand's dtype, so the rule has nothing to add.
CAST = Op(
    name="cast",
    kind=Kind.ELEMENTWISE | Kind.LINEAR,
    kernel=lambda x, dtype: x.copy() if x.dtype == dtype.stored else convert(x, dtype.stored),
    node="ToCopyBackward0",
    rules=(lambda grad: grad,),
    template="{dtype}({x})",
    symbol="to {dtype}",
    sentence="a cast between float dtypes hands the gradient back in the input's dtype",
)

CLONE = Op(
    name="clone",
    kind=Kind.ELEMENTWISE | Kind.LINEAR,
    kernel=lambda x: x.copy(),
    node="CloneBackward0",
    rules=(lambda grad: grad,),
    template="clone({x})",
    symbol="clone",
    sentence="a copy passes the incoming gradient on unchanged",
)

# Not being elementwise, it is laid out row by row whatever its operand's layout.
CONTIGUOUS = replace(CLONE, name="contiguous", kind=Kind.LINEAR)

DETACH = Op(
    name="detach",
    kernel=lambda x: x,
    is_view=True,
    template="detach({x})",
    symbol="detach",
    sentence="the result keeps the values and drops their history",
)

# Shares the entries without saying so, which is why autograd misses an edit through .data.
DATA = replace(DETACH, name="data", is_view=False, symbol=".data")

FULL_LIKE = Op(
    name="full_like",
    kernel=lambda x, size, value, dtype: np.full(size, convert(value, dtype.stored)),
    template="{value}",
    symbol="all {value}",
    sentence="the result does not depend on the input's values",
)


def zeros_like(x: Operand) -> Operand:
    return x._apply(FULL_LIKE, size=x.shape, value=0, dtype=x.dtype)


def flat_rule(grad: Operand) -> Operand:
    """For an op whose result does not move when its operand moves a little."""
    return zeros_like(grad)
