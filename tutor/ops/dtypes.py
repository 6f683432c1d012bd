"""PyTorch's dtypes, and the dtype that mixed operands are promoted to."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from tutor.kernels.jit import Array

Number = bool | int | float


class Category(IntEnum):
    BOOL = 0
    INTEGER = 1
    FLOAT = 2


@dataclass(frozen=True, eq=False, slots=True)
class DType:
    name: str
    title: str  # its name in PyTorch's error messages
    category: Category
    stored: np.dtype[Any]
    computed: np.dtype[Any]  # what the kernels work in

    @property
    def is_floating_point(self) -> bool:
        return self.category is Category.FLOAT

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> tuple[object, ...]:
        # Dtypes are compared by identity, so a copy has to be the same object.
        return dtype_of, (np.zeros((), self.stored),)


DTYPES: dict[np.dtype[Any], DType] = {}


def _define(name: str, title: str, category: Category, computed: str) -> DType:
    dtype = DTYPES[np.dtype(name)] = DType(
        name, title, category, np.dtype(name), np.dtype(computed)
    )
    return dtype


bool_ = _define("bool", "Bool", Category.BOOL, "int64")
uint8 = _define("uint8", "Byte", Category.INTEGER, "int64")
int8 = _define("int8", "Char", Category.INTEGER, "int64")
int16 = _define("int16", "Short", Category.INTEGER, "int64")
int32 = _define("int32", "Int", Category.INTEGER, "int64")
int64 = _define("int64", "Long", Category.INTEGER, "int64")
float16 = _define("float16", "Half", Category.FLOAT, "float32")
float32 = _define("float32", "Float", Category.FLOAT, "float32")
float64 = _define("float64", "Double", Category.FLOAT, "float64")

DEFAULTS: dict[type, DType] = {bool: bool_, int: int64, float: float32}


def dtype_of(operand: Array | Number) -> DType:
    return DTYPES[operand.dtype] if isinstance(operand, np.ndarray) else DEFAULTS[type(operand)]


def promote(x: Array | Number, y: Array | Number) -> DType:
    """Floats beat integers, which beat bools.

    Within a category, a tensor with dimensions beats a 0-d one, which beats a Python number. So
    `half_tensor * 2.0` stays half. Between equals the wider dtype wins.
    """
    a, b = dtype_of(x), dtype_of(y)
    if a is b:
        return a
    if a.category is not b.category:
        return a if a.category > b.category else b
    if _say(x) != _say(y):
        return a if _say(x) > _say(y) else b
    return DTYPES[np.promote_types(a.stored, b.stored)]


def _say(operand: Array | Number) -> int:
    return min(operand.ndim, 1) if isinstance(operand, np.ndarray) else -1


def at_least_float(dtype: DType) -> DType:
    return dtype if dtype.category is Category.FLOAT else float32


def check_fits(number: Number, dtype: DType) -> None:
    """Arithmetic may wrap around or overflow, but a number that is stored as given may not."""
    if dtype.category is Category.FLOAT:
        fits = not float(np.finfo(dtype.stored).max) < abs(number) < float("inf")
    elif dtype.category is Category.INTEGER:
        limits = np.iinfo(dtype.stored)
        fits = (limits.min or -limits.max) <= number <= limits.max  # uint8 takes small negatives
    else:
        fits = True
    if not fits:
        raise RuntimeError(
            f"value cannot be converted to type {dtype.name} without overflow. "
            f"Use a dtype that can hold {number}."
        )


def convert(operand: Array | Number, dtype: np.dtype[Any]) -> Array:
    """Cast as C does, without a warning: integers wrap and floats overflow to infinity."""
    if isinstance(operand, np.ndarray):
        if operand.dtype == dtype:
            return operand
    elif -127 < operand < 127 and dtype.kind != "u":
        return np.array(operand, dtype)  # fits every dtype, and skips the slow errstate
    elif isinstance(operand, int) and not -(2**63) <= operand < 2**64:
        raise OverflowError("int too big to convert: write it as a float, such as 1e30")
    with np.errstate(all="ignore"):
        return np.asarray(operand).astype(dtype, order="C")
