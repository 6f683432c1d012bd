"""Making tensors. Each new tensor is a leaf."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from tutor import errors
from tutor.core.indexing import as_shape
from tutor.core.tensor import Tensor, as_operand, as_tensor_argument
from tutor.kernels.jit import Array
from tutor.ops.dtypes import DTYPES, DType, Number, check_fits, convert, dtype_of, float32
from tutor.ops.op import Shape

Sizes = int | Sequence[int]

_random = np.random.default_rng()


def _leaf(array: Array, dtype: DType, requires_grad: bool) -> Tensor:
    if not isinstance(dtype, DType):
        raise TypeError(f"dtype must be a torch.dtype such as torch.float32, not {dtype!r}")
    phrase = "Only Tensors of floating point and complex dtype can require gradients"
    return Tensor._wrap(convert(array, dtype.stored))._require_grad(requires_grad, phrase)


def tensor(data: Any, *, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    """Copy numbers, nested lists or an array. Whole numbers give int64, and decimals float32."""
    if isinstance(data, Tensor):
        warnings.warn(
            "To copy construct from a tensor, it is recommended to use x.detach().clone(): "
            "the copy that torch.tensor(x) makes is cut off from the graph too, but less plainly.",
            UserWarning,
            stacklevel=2,
        )
        data = data._array
    found: set[DType] = set()
    entries = _entries(data, found)
    try:
        array = np.array(entries, order="C")
    except ValueError:
        raise ValueError("expected sequence of equal lengths: the rows differ in length") from None
    if array.dtype not in DTYPES:
        raise ValueError("Overflow when unpacking long long: write so large a number as a float")
    dtype = dtype or _common(found)
    leaf = _leaf(array, dtype, requires_grad)
    if array.size and not (isinstance(data, np.ndarray) or leaf.is_floating_point()):
        for extreme in (array.min(), array.max()):
            check_fits(extreme.item(), dtype)
    return leaf


def _entries(data: Any, found: set[DType]) -> Any:
    """The data without tensors in it, noting each dtype on the way."""
    if isinstance(data, list | tuple | range):
        return [_entries(item, found) for item in data]
    if isinstance(data, Tensor):
        if data.requires_grad:
            warnings.warn(
                "Converting a tensor with requires_grad=True to a scalar copies its number and "
                "drops its history, so no gradient will reach it through the new tensor.",
                UserWarning,
                stacklevel=2,
            )
        data = np.array(data._only_entry(), data.dtype.stored)
    if isinstance(data, np.ndarray | np.generic):
        data = np.asarray(data)
        if data.dtype not in DTYPES:
            raise TypeError(f"can't convert an array of {data.dtype}: use floats, ints or bools")
    elif isinstance(data, complex):
        raise errors.outside_engine("A complex tensor", "Use real numbers.")
    elif type(data) not in (bool, int, float):
        raise TypeError(f"invalid data type '{type(data).__name__}': a tensor holds numbers")
    found.add(dtype_of(data))
    return data


def _common(found: set[DType]) -> DType:
    if not found:
        return float32
    highest = max(dtype.category for dtype in found)
    return DTYPES[np.result_type(*(dtype.stored for dtype in found if dtype.category is highest))]


def _shape(sizes: tuple[Sizes, ...]) -> Shape:
    shape = as_shape(sizes)
    if min(shape, default=0) < 0:
        raise RuntimeError(f"Trying to create tensor with negative dimension: {list(shape)}")
    return shape


def full(
    size: Sequence[int],
    fill_value: Number,
    *,
    dtype: DType | None = None,
    requires_grad: bool = False,
) -> Tensor:
    filler = tensor(_number(fill_value), dtype=dtype)
    return _leaf(np.full(_shape((size,)), filler._array), filler.dtype, requires_grad)


def zeros(*size: Sizes, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    return full(as_shape(size), 0.0, dtype=dtype, requires_grad=requires_grad)


def ones(*size: Sizes, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    return full(as_shape(size), 1.0, dtype=dtype, requires_grad=requires_grad)


def zeros_like(input: Tensor, *, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    model = as_tensor_argument(input, "zeros_like")
    return zeros(model.shape, dtype=dtype or model.dtype, requires_grad=requires_grad)


def ones_like(input: Tensor, *, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    model = as_tensor_argument(input, "ones_like")
    return ones(model.shape, dtype=dtype or model.dtype, requires_grad=requires_grad)


def _number(value: object) -> Number:
    operand = as_operand(value)
    return operand.item() if isinstance(operand, Tensor) else operand


def arange(
    start: Number,
    end: Number | None = None,
    step: Number = 1,
    *,
    dtype: DType | None = None,
    requires_grad: bool = False,
) -> Tensor:
    start, end, step = map(_number, (0, start, step) if end is None else (start, end, step))
    if step == 0 or (end - start) * step < 0:
        raise RuntimeError(f"arange cannot get from {start} to {end} in steps of {step}")
    if dtype and not dtype.is_floating_point and (start % 1 or step % 1):
        raise errors.outside_engine("An integer arange with fractional steps", "Use whole ones.")
    entries = start + step * np.arange(math.ceil((end - start) / step))
    return _leaf(entries, dtype or dtype_of(start + end + step), requires_grad)


def linspace(
    start: Number,
    end: Number,
    steps: int,
    *,
    dtype: DType | None = None,
    requires_grad: bool = False,
) -> Tensor:
    return _leaf(np.linspace(_number(start), _number(end), steps), dtype or float32, requires_grad)


def manual_seed(seed: int) -> None:
    """Make `randn` repeatable. The stream is NumPy's, so the numbers differ from PyTorch's."""
    _random.bit_generator.state = np.random.PCG64(seed % 2**64).state


def randn(*size: Sizes, dtype: DType | None = None, requires_grad: bool = False) -> Tensor:
    drawn = _leaf(
        np.asarray(_random.standard_normal(_shape(size))), dtype or float32, requires_grad
    )
    if not drawn.dtype.is_floating_point:
        raise NotImplementedError(
            f"randn is not implemented for '{drawn.dtype.title}'. Use floats."
        )
    return drawn
