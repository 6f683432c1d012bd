"""The opcodes that have a meaning for complex numbers, which have no order and so no `<`."""

from collections.abc import Callable

import numpy as np

from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array


def _log1p(z: Array) -> Array:
    # NumPy forms 1 + z first, which loses a small z.
    near_zero = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2 + 1j * np.angle(1 + z)
    return np.asarray(np.where(abs(z) < 0.5, near_zero, np.log1p(z)), z.dtype)


COMPLEX: dict[Code, Callable[..., Array]] = {
    Code.NEG: np.negative,
    Code.RECIPROCAL: np.reciprocal,
    Code.EXP: np.exp,
    Code.EXPM1: np.expm1,
    Code.LOG: np.log,
    Code.LOG1P: _log1p,
    Code.LOG2: np.log2,
    Code.LOG10: np.log10,
    Code.SQRT: np.sqrt,
    Code.RSQRT: lambda z: 1 / np.sqrt(z),
    Code.SIN: np.sin,
    Code.COS: np.cos,
    Code.TAN: np.tan,
    Code.ASIN: np.arcsin,
    Code.ACOS: np.arccos,
    Code.ATAN: np.arctan,
    Code.SINH: np.sinh,
    Code.COSH: np.cosh,
    Code.TANH: np.tanh,
    Code.SIGMOID: lambda z: 1 / (1 + np.exp(-z)),
    Code.ABS: np.abs,
    Code.ADD: np.add,
    Code.SUB: np.subtract,
    Code.MUL: np.multiply,
    Code.DIV: np.divide,
    Code.POW: np.power,
    Code.EQ: np.equal,
    Code.NE: np.not_equal,
}
