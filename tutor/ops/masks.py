"""Comparisons, which make masks of True and False, and the op that uses a mask."""

import numpy as np

from tutor.kernels import elementwise
from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array
from tutor.ops.broadcast import broadcast_shape, flat
from tutor.ops.dtypes import Number, bool_, check_fits, convert, dtype_of, promote
from tutor.ops.op import Binds, Kind, Op


def _comparison(code: Code, sign: str, binds: Binds = Binds.COMPARISON) -> Op:
    def compare(x: Array, y: Array | Number) -> Array:
        # Round to the common dtype first: a float16 that holds 0.1 then equals the number 0.1.
        dtype = promote(x, y)
        x, y = (convert(convert(side, dtype.stored), dtype.computed) for side in (x, y))
        out = np.empty(broadcast_shape(x.shape, y.shape), bool)
        elementwise.compare(int(code), flat(x, out.shape), flat(y, out.shape), out.ravel())
        return out

    return Op(
        name=code.name.lower(),
        kind=Kind.ELEMENTWISE,
        operands=("x", "y"),
        kernel=compare,
        template=f"{{x}} {sign} {{y}}",
        binds=binds,
        sentence="the result is True or False, which cannot change by a small amount",
    )


EQ = _comparison(Code.EQ, "==")
NE = _comparison(Code.NE, "≠")
LT = _comparison(Code.LT, "<")
LE = _comparison(Code.LE, "≤")
GT = _comparison(Code.GT, ">")
GE = _comparison(Code.GE, "≥")
AND = _comparison(Code.AND, "and", Binds.AND)


def _masked_fill(x: Array, mask: Array, value: Number) -> Array:
    if dtype_of(mask) is not bool_:
        raise RuntimeError("masked_fill only supports boolean masks. Make one with x > 0.")
    dtype = dtype_of(x)
    check_fits(value, dtype)
    out = np.empty(broadcast_shape(x.shape, mask.shape), dtype.computed)
    entries = flat(convert(x, dtype.computed), out.shape)
    filler = convert(value, dtype.computed).ravel()
    elementwise.masked_fill(entries, flat(mask, out.shape), filler, out.ravel())
    return convert(out, dtype.stored)


MASKED_FILL = Op(
    name="masked_fill",
    kind=Kind.ELEMENTWISE,
    operands=("x", "mask", "value"),
    kernel=_masked_fill,
    node="MaskedFillBackward0",
    rules=(lambda grad, mask: grad.masked_fill(mask, 0),),
    template="{value} if {mask} else {x}",
    binds=Binds.CHOICE,
    symbol="masked_fill",
    sentence="entries that were kept get their gradient, and entries that were replaced get 0",
)
