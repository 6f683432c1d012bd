"""+, −, ×, ÷ and powers."""

import math
from dataclasses import replace

import numpy as np

from tutor.kernels.elementwise import Code, integer_power
from tutor.kernels.jit import Array
from tutor.ops.broadcast import binary, broadcast_shape, flat, unary
from tutor.ops.dtypes import DType, Number, at_least_float, bool_, dtype_of, promote
from tutor.ops.op import Binds, Kind, Op, Operand


def _signed(*operands: Array | Number) -> DType:
    if bool_ in map(dtype_of, operands):
        action = "Subtraction" if len(operands) == 2 else "Negation"
        raise RuntimeError(
            f"{action}, the `-` operator, {'with' if len(operands) == 2 else 'on'} a bool tensor "
            "is not supported. Convert it with .float() or .long() first."
        )
    return promote(operands[0], operands[-1])


ADD = Op(
    name="add",
    kind=Kind.ELEMENTWISE,
    operands=("x", "y"),
    kernel=binary(Code.ADD),
    dtype=promote,
    node="AddBackward0",
    rules=(lambda grad: grad, lambda grad: grad),
    template="{x} + {y}",
    binds=Binds.SUM,
    symbol="+",
    sentence="a sum passes the incoming gradient on unchanged to each term",
)

_subtract = binary(Code.SUB)

SUB = Op(
    name="sub",
    kind=Kind.ELEMENTWISE,
    operands=("x", "y"),
    kernel=_subtract,
    dtype=_signed,
    node="SubBackward0",
    rules=(lambda grad: grad, lambda grad: -grad),
    template="{x} − {y}",
    binds=Binds.SUM,
    sentence="the first term gets the incoming gradient, and the subtracted one its negative",
)

RSUB = replace(
    SUB,
    name="rsub",
    operands=("x", "number"),
    kernel=lambda x, number: _subtract(number, x),
    node="RsubBackward1",
    rules=(lambda grad: -grad,),
    template="{number} − {x}",
    sentence="what is subtracted gets the incoming gradient with its sign flipped",
)

NEG = Op(
    name="neg",
    kind=Kind.ELEMENTWISE,
    kernel=unary(Code.NEG),
    dtype=_signed,
    node="NegBackward0",
    rules=(lambda grad: -grad,),
    template="−{x}",
    binds=Binds.MINUS,
    sentence="a minus sign flips the sign of the incoming gradient",
)

MUL = Op(
    name="mul",
    kind=Kind.ELEMENTWISE,
    operands=("x", "y"),
    kernel=binary(Code.MUL),
    dtype=promote,
    node="MulBackward0",
    rules=(lambda grad, y: grad * y, lambda grad, x: grad * x),
    template="{x} · {y}",
    binds=Binds.PRODUCT,
    symbol="×",
    sentence="each factor gets the incoming gradient times the other factor",
)

DIV = Op(
    name="div",
    kind=Kind.ELEMENTWISE,
    operands=("x", "y"),
    kernel=binary(Code.DIV),
    dtype=lambda x, y: at_least_float(promote(x, y)),
    node="DivBackward0",
    # Dividing twice avoids y², which overflows long before the answer does.
    rules=(lambda grad, y: grad / y, lambda grad, x, y: -grad * (x / y / y)),
    template="{x} / {y}",
    binds=Binds.PRODUCT,
    sentence="the slope is 1/bottom for the top of a fraction, and −top/bottom² for the bottom",
)

RECIPROCAL = Op(
    name="reciprocal",
    kind=Kind.ELEMENTWISE,
    kernel=unary(Code.RECIPROCAL),
    dtype=lambda x: at_least_float(dtype_of(x)),
    node="ReciprocalBackward0",
    rules=(lambda grad, result: -grad * result**2,),
    template="1 / {x}",
    binds=Binds.PRODUCT,
    sentence="the slope of a reciprocal is minus the square of its result",
)

_float_power = binary(Code.POW)


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        return _float_power(base, exponent)
    out = np.empty(broadcast_shape(base.shape, exponent.shape), base.dtype)
    integer_power(flat(base, out.shape), flat(exponent, out.shape), out.ravel())
    return out


_multiply, _square_root, _reciprocal = binary(Code.MUL), unary(Code.SQRT), unary(Code.RECIPROCAL)


def _number_power(x: Array, number: Array) -> Array:
    """PyTorch's shortcuts. They are faster, and differ from a general power at −∞ and −0."""
    match number.item():
        case 2:
            return _multiply(x, x)
        case 0.5:
            return _square_root(x)
        case -0.5:
            return _reciprocal(_square_root(x))
    return _power(x, number)


def _power_dtype(x: Array, y: Array) -> DType:
    if promote(x, y) is bool_:
        raise NotImplementedError("pow is not implemented for 'Bool'. Use .float() first.")
    return promote(x, y)


def _number_power_dtype(x: Array, number: Number) -> DType:
    dtype = promote(x, number)
    if number < 0 and not dtype.is_floating_point:
        raise RuntimeError(
            "Integers to negative integer powers are not allowed. Convert with .float() first."
        )
    return dtype


def _base_share(grad: Operand, x: Operand, y: Operand) -> Operand:
    # x⁰ is constant, but at x = 0 the formula would give 0 · ∞.
    return (grad * (y * x ** (y - 1))).masked_fill(y.eq(0), 0)


def _exponent_share(grad: Operand, x: Operand, y: Operand, result: Operand) -> Operand:
    # 0ʸ stays 0 as a positive y moves, but the formula would give 0 · ln 0.
    slope = result * x.to(result.dtype).log()
    return grad * slope.masked_fill(x.eq(0).logical_and(y.ge(0)), 0)


POW = Op(
    name="pow",
    kind=Kind.ELEMENTWISE,
    operands=("x", "y"),
    kernel=_power,
    dtype=_power_dtype,
    node="PowBackward1",
    rules=(_base_share, _exponent_share),
    template="{x}^{y}",
    binds=Binds.POWER,
    sentence="the base follows the power rule; the exponent's slope is the result times log(base)",
)


def _power_rule(grad: Operand, x: Operand, number: Number) -> Operand:
    return grad._apply(ZEROS_LIKE) if number == 0 else grad * (number * x ** (number - 1))


POW_NUMBER = replace(
    POW,
    name="pow_number",
    operands=("x", "number"),
    kernel=_number_power,
    dtype=_number_power_dtype,
    node="PowBackward0",
    rules=(_power_rule,),
    template="{x}^{number}",
    sentence="the power rule brings the exponent down and lowers it by one",
)


def _exponential_rule(grad: Operand, x: Operand, number: Number, result: Operand) -> Operand:
    if number == 0:
        return grad * (result * -math.inf).masked_fill(x.ge(0), 0)
    return grad * (result * (math.log(number) if number > 0 else math.nan))


NUMBER_POW = replace(
    POW,
    name="number_pow",
    operands=("x", "number"),
    kernel=lambda x, number: _power(number, x),
    node="PowBackward2",
    rules=(_exponential_rule,),
    template="{number}^{x}",
    sentence="the slope of an exponential is its result times the natural log of its base",
)

ZEROS_LIKE = Op(
    name="zeros_like",
    kind=Kind.OTHER,
    kernel=lambda x: np.zeros(x.shape, x.dtype),
    template="0",
    sentence="the result does not depend on the input's values",
)
