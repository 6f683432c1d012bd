"""Functions of one tensor, entry by entry: smooth ones, kinked ones and staircases."""

from collections.abc import Callable

from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array
from tutor.ops.arithmetic import ZEROS_LIKE
from tutor.ops.broadcast import unary
from tutor.ops.dtypes import DType, at_least_float, bool_, dtype_of
from tutor.ops.op import Corner, Kind, Op, Operand


def _as_float(x: Array) -> DType:
    return at_least_float(dtype_of(x))


def _as_given(x: Array) -> DType:
    if dtype_of(x) is bool_:
        raise NotImplementedError("This op is not implemented for 'Bool'. Use .float() first.")
    return dtype_of(x)


def _function(
    code: Code,
    rule: Callable[..., Operand],
    sentence: str,
    dtype: Callable[[Array], DType] = _as_float,
    corner: Corner | None = None,
    kernel: Callable[[Array], Array] | None = None,
) -> Op:
    name = code.name.lower()
    return Op(
        name=name,
        kind=Kind.ELEMENTWISE,
        kernel=kernel or unary(code),
        dtype=dtype,
        node=f"{name.capitalize()}Backward0",
        rules=(rule,),
        corner=corner,
        template=name + "({x})",
        symbol=name,
        sentence=sentence,
    )


EXP = _function(
    Code.EXP,
    lambda grad, result: grad * result,
    "exp is its own slope, so the incoming gradient is multiplied by the result",
)
LOG = _function(
    Code.LOG,
    lambda grad, x: grad / x,
    "the slope of the natural log is one over its input",
)
SQRT = _function(
    Code.SQRT,
    lambda grad, result: grad / (2 * result),
    "the slope of a square root is one over twice the root",
)
SIN = _function(
    Code.SIN,
    lambda grad, x: grad * x.cos(),
    "the slope of sin is cos",
)
COS = _function(
    Code.COS,
    lambda grad, x: grad * -x.sin(),
    "the slope of cos is minus sin",
)
TANH = _function(
    Code.TANH,
    lambda grad, result: grad * (1 - result**2),
    "the slope of tanh is one minus the square of its result",
)
SIGMOID = _function(
    Code.SIGMOID,
    lambda grad, result: grad * (1 - result) * result,
    "the slope of sigmoid is its result times one minus its result",
)
RELU = _function(
    Code.RELU,
    # A mask, not a product, so that an infinite gradient is stopped and does not become NaN.
    lambda grad, result: grad.masked_fill(result.le(0), 0),
    "relu lets the gradient through where its result is positive, and stops it elsewhere",
    dtype=_as_given,
    corner=Corner("kink", lambda x: x == 0),
)
ABS = _function(
    Code.ABS,
    lambda grad, x: grad * x.sign(),
    "abs keeps the gradient where its input is positive, and flips it where it is negative",
    dtype=_as_given,
    corner=Corner("kink", lambda x: x == 0),
)


def _staircase(code: Code, jumps_at: Callable[[Array], Array]) -> Op:
    round_floats = unary(code)
    return _function(
        code,
        lambda grad: grad._apply(ZEROS_LIKE),
        f"{code.name.lower()} is flat between its jumps, so it passes back 0 whatever arrives",
        dtype=_as_given,
        corner=Corner("jump", jumps_at),
        # Integers are whole already, and large ones would not survive a trip through floats.
        kernel=lambda x: round_floats(x) if x.dtype.kind == "f" else x.copy(),
    )


ROUND = _staircase(Code.ROUND, lambda x: x % 1 == 0.5)
FLOOR = _staircase(Code.FLOOR, lambda x: x % 1 == 0)
CEIL = _staircase(Code.CEIL, lambda x: x % 1 == 0)
SIGN = _function(
    Code.SIGN,
    lambda grad: grad._apply(ZEROS_LIKE),
    "sign is flat on both sides of its jump, so it passes back 0 whatever arrives",
    dtype=dtype_of,
    corner=Corner("jump", lambda x: x == 0),
)
