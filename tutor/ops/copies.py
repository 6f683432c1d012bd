"""Ops that keep the shape and, as far as the dtype allows, the values."""

import numpy as np

from tutor.ops.dtypes import convert
from tutor.ops.op import Kind, Op

# The backward loop casts every share to its operand's dtype, so the rule has nothing to add.
CAST = Op(
    name="cast",
    kind=Kind.LINEAR,
    kernel=lambda x, dtype: convert(x, dtype.stored),
    node="ToCopyBackward0",
    rules=(lambda grad: grad,),
    template="{dtype}({x})",
    symbol="to {dtype}",
    sentence="a cast between float dtypes hands the gradient back in the input's dtype",
)

CLONE = Op(
    name="clone",
    kind=Kind.LINEAR,
    kernel=lambda x: x.copy(),
    node="CloneBackward0",
    rules=(lambda grad: grad,),
    template="clone({x})",
    symbol="clone",
    sentence="a copy passes the incoming gradient on unchanged",
)

DETACH = Op(
    name="detach",
    kind=Kind.OTHER,
    kernel=np.ndarray.view,
    template="detach({x})",
    symbol="detach",
    sentence="the result keeps the values and drops their history",
)
