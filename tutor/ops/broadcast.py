"""Broadcasting, and the bridge from shaped arrays to the flat elementwise kernels."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy import empty, ndarray

from tutor.errors import explained, not_for_dtype
from tutor.kernels import elementwise
from tutor.kernels.complexes import COMPLEX
from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array
from tutor.ops.dtypes import convert, dtype_of
from tutor.ops.operand import Shape

Run = Callable[[list[Any], dict[str, Any]], Array]  # takes operands and parameters
SINGLE, DOUBLE = np.dtype("float32"), np.dtype("float64")
OPCODES: dict[object, Code] = {}  # of each kernel that is one opcode, which is all a tape needs


def broadcast_shape(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    if not a:
        return b
    rank = max(len(a), len(b))
    left, right = (1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b
    for dim in reversed(range(rank)):
        if left[dim] != right[dim] and 1 not in (left[dim], right[dim]):
            raise RuntimeError(
                explained(
                    f"The size of tensor a ({left[dim]}) must match the size of tensor b "
                    f"({right[dim]}) at non-singleton dimension {dim}",
                    f"shapes {list(a)} and {list(b)} are lined up from the right, and each pair "
                    "of sizes must be equal or contain a 1.",
                    "add a dimension of size 1 where one should repeat, as in x[:, None].",
                )
            )
    return tuple(m if n == 1 else n for m, n in zip(left, right, strict=True))


def check_expands(shape: Shape, size: Shape) -> None:
    """Whether broadcasting can stretch `shape` to `size`."""
    if len(size) < len(shape):
        raise RuntimeError(
            f"the number of sizes provided ({len(size)}) must be greater or equal to the number "
            f"of dimensions in the tensor ({len(shape)}). {list(shape)} does not fit in "
            f"{list(size)}: remove a dim first, by indexing or with squeeze()."
        )
    for dim in range(-1, -len(shape) - 1, -1):
        if shape[dim] not in (1, size[dim]):
            raise RuntimeError(
                f"The expanded size of the tensor ({size[dim]}) must match the existing size "
                f"({shape[dim]}) at non-singleton dimension {len(size) + dim}. Only a dim of "
                f"size 1 can be stretched, so {list(shape)} cannot fill {list(size)}: reshape it."
            )


def flat(array: Array, shape: Shape) -> Array:
    """The entries that a kernel reads to fill a result of this shape."""
    if array.shape == shape or array.size == 1:
        return array.ravel()
    return np.broadcast_to(array, shape).flatten()


def laid_out_like(operands: Sequence[Any], result: Array) -> Array:
    """The result of an op on a transposed tensor is transposed in memory too, as in PyTorch.

    That decides whether a later `view` works, and whether a later `reshape` shares memory.
    """
    arrays = [x for x in operands if type(x) is np.ndarray]
    if all(x.flags.c_contiguous for x in arrays) or not result.size:
        return result
    if arrays[0].shape == result.shape and all(arrays[0].strides):
        arrays = arrays[:1]  # where the operands disagree, the first one decides
    dtypes = [*(x.dtype for x in arrays), result.dtype]
    out: Array = np.nditer([*arrays, None], op_dtypes=dtypes).operands[-1]
    if out.strides == result.strides:
        return result
    out[...] = result
    return out


def with_numpy(function: Callable[..., Any]) -> Callable[..., Array]:
    """A NumPy function as an elementwise kernel: silent about NaN, and with our shape error."""

    def run(*arrays: Array) -> Array:
        reduce(broadcast_shape, (array.shape for array in arrays))
        with np.errstate(all="ignore"):
            return np.asarray(function(*arrays), order="C")

    return run


def on_complex(code: Code, *arrays: Array) -> Array:
    if code not in COMPLEX:
        instead = "Complex numbers have no order: use .real, .imag or .abs() first."
        raise not_for_dtype(code.name.lower(), dtype_of(arrays[0]).title, instead)
    return with_numpy(COMPLEX[code])(*arrays)


def unary(code: Code) -> Callable[[Array], Array]:
    opcode = int(code)  # numba is slow to recognise an enum argument

    def run(x: Array) -> Array:
        if x.dtype.kind == "c":
            return on_complex(code, x)
        out = empty(x.shape, x.dtype)
        elementwise.unary(opcode, x.ravel(), out.ravel())
        return out

    OPCODES[run] = code
    return run


def binary(code: Code) -> Callable[[Array, Array], Array]:
    opcode = int(code)

    def run(x: Array, y: Array) -> Array:
        if x.dtype.kind == "c":
            return on_complex(code, x, y)
        shape = x.shape
        if y.ndim and y.shape != shape:
            shape = broadcast_shape(shape, y.shape)
            x, y = flat(x, shape), flat(y, shape)
        out = empty(shape, x.dtype)
        elementwise.binary(opcode, x.ravel(), y.ravel(), out.ravel())
        return out

    OPCODES[run] = code
    return run


def with_short_cut(opcode: int, general: Run) -> Run:
    """Floats of one shape need no promotion or layout, which would double a small op's time."""

    def of_one(operands: list[Any], params: dict[str, Any]) -> Array:
        (x,) = operands
        dtype, is_flat = x.dtype, x.ndim == 1
        if (dtype is not DOUBLE and dtype is not SINGLE) or not (is_flat or x.flags.c_contiguous):
            return general(operands, params)
        out = empty(x.shape, dtype)
        elementwise.unary(opcode, x.ravel(), out if is_flat else out.ravel())
        return out

    def of_two(operands: list[Any], params: dict[str, Any]) -> Array:
        x, y = operands
        if type(x) is not ndarray or ((dtype := x.dtype) is not DOUBLE and dtype is not SINGLE):
            return general(operands, params)
        shape = x.shape
        if type(y) is float or type(y) is int:
            y = convert(y, dtype).ravel()
        elif type(y) is not ndarray or y.dtype is not dtype or y.shape != shape:
            return general(operands, params)
        out = empty(shape, dtype)
        if len(shape) == 1:  # an array that is no view has no gaps
            x, y = x if x.base is None else x.ravel(), y if y.base is None else y.ravel()
            elementwise.binary(opcode, x, y, out)
        elif x.flags.c_contiguous:
            elementwise.binary(opcode, x.ravel(), y.ravel(), out.ravel())
        else:
            return general(operands, params)
        return out

    return of_one if opcode < Code.ADD else of_two
