"""Broadcasting, and the bridge from shaped arrays to the flat elementwise kernels."""

from collections.abc import Callable

import numpy as np

from tutor.errors import explained
from tutor.kernels import elementwise
from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array
from tutor.ops.op import Shape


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


def flat(array: Array, shape: Shape) -> Array:
    """The entries that a kernel reads to fill a result of this shape."""
    if array.shape == shape or array.size == 1:
        return array.ravel()
    return np.broadcast_to(array, shape).flatten()


def unary(code: Code) -> Callable[[Array], Array]:
    opcode = int(code)  # numba is slow to recognise an enum argument

    def run(x: Array) -> Array:
        out = np.empty(x.shape, x.dtype)
        elementwise.unary(opcode, x.ravel(), out.ravel())
        return out

    return run


def binary(code: Code) -> Callable[[Array, Array], Array]:
    opcode = int(code)

    def run(x: Array, y: Array) -> Array:
        shape = x.shape
        if y.ndim and y.shape != shape:
            shape = broadcast_shape(shape, y.shape)
            x, y = flat(x, shape), flat(y, shape)
        out = np.empty(shape, x.dtype)
        elementwise.binary(opcode, x.ravel(), y.ravel(), out.ravel())
        return out

    return run
