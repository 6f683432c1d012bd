"""The opcodes on complex numbers, which are left to NumPy."""

from collections.abc import Callable

import numpy as np

from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array


def _log1p(z: Array) -> Array:
    # NumPy forms 1 + z first, which loses a small z.
    near_zero = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2 + 1j * np.angle(1 + z)
    return np.asarray(np.where(abs(z) < 0.5, near_zero, np.log1p(z)), z.dtype)


# Complex numbers have no order, and so no `<`. NumPy makes one up, and PyTorch refuses.
NEED_ORDER = {
    *(Code.RELU, Code.SIGN, Code.ROUND, Code.FLOOR, Code.CEIL, Code.TRUNC),
    *(Code.ATAN2, Code.MAXIMUM, Code.MINIMUM, Code.LT, Code.LE, Code.GT, Code.GE),
}
_NOT_BY_NAME: dict[Code, Callable[..., Array]] = {
    Code.NEG: np.negative,
    Code.LOG1P: _log1p,
    Code.RSQRT: lambda z: 1 / np.sqrt(z),
    Code.SIGMOID: lambda z: 1 / (1 + np.exp(-z)),
    Code.SUB: np.subtract,
    Code.MUL: np.multiply,
    Code.DIV: np.divide,
    Code.EQ: np.equal,
    Code.NE: np.not_equal,
}


def for_complex(code: Code) -> Callable[..., Array] | None:
    """Usually NumPy's function of the same name. None if there is none."""
    if code in NEED_ORDER:
        return None
    return _NOT_BY_NAME.get(code) or getattr(np, code.name.lower(), None)
