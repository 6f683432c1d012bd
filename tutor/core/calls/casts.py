"""Calls that change a tensor's dtype, or make a new tensor in another's image."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor import errors
from tutor.core.apply import apply
from tutor.core.base import TensorBase
from tutor.core.calls.arguments import Sizes, as_number, as_tensor_argument, new_shape
from tutor.core.calls.edits import warn_if_made_real
from tutor.core.devices import check_device, device
from tutor.core.entries import announced, array_from, check_dtype
from tutor.core.legacy import TENSOR_TYPES, TensorType, legacy_array, type_name
from tutor.ops import copies
from tutor.ops.dtypes import DType, Number, check_fits, convert, get_default_dtype

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def parse_to(args: tuple[Any, ...], dtype: Any, place: Any) -> tuple[DType | None, list[bool]]:
    """The dtype and the flags among the arguments of `to`, which come in several orders."""
    check_device(place)
    flags = []
    for arg in args:
        if isinstance(arg, bool):
            flags.append(arg)
        elif isinstance(arg, str | int | device | None):
            check_device(arg)
        else:
            dtype = arg.dtype if isinstance(arg, TensorBase) else arg
    return dtype and check_dtype(dtype), flags


def to(
    input: Tensor,
    *args: Any,
    dtype: DType | None = None,
    device: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """`non_blocking` matters only between devices."""
    dtype, flags = parse_to(args, dtype, device)
    if dtype in (None, input.dtype) and not (copy or any(flags[1:])):
        return input
    warn_if_made_real(input, dtype or input.dtype)
    return apply(copies.CAST, input, dtype=dtype or input.dtype)


def cast(dtype: DType) -> Callable[[Tensor], Tensor]:
    return lambda input: to(input, dtype=dtype)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    return to(input, as_tensor_argument(other, "type_as").dtype)


def type_of(input: Tensor, dtype: Any = None) -> Any:
    """The name of the tensor's type, or with an argument the tensor in that type."""
    if dtype is None:
        return type_name(input.dtype)
    if isinstance(dtype, str):
        if dtype not in TENSOR_TYPES:
            raise ValueError(f"invalid type: {dtype!r}. Pass a dtype, such as torch.float32.")
        dtype = TENSOR_TYPES[dtype]
    if dtype is TensorBase._plain:
        dtype = get_default_dtype()
    return to(input, dtype.dtype if isinstance(dtype, TensorType) else dtype)


def cpu(input: Tensor) -> Tensor:
    return input


def cuda(input: Tensor, *args: object, **kwargs: object) -> Tensor:
    raise errors.outside_engine("A GPU", "Drop .cuda(): autograd works the same on the CPU.")


def leaf(tensor: Tensor, device: Any, requires_grad: bool, data: object = None) -> Tensor:
    """What every way of making a tensor ends with. `data` is what its entries were taken from."""
    check_device(device)
    phrase = "Only Tensors of floating point and complex dtype can require gradients"
    return announced(tensor._require_grad(requires_grad, phrase), data)


def new_full(
    input: Tensor,
    size: Sequence[int],
    fill_value: Number,
    *,
    dtype: DType | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    shape, value, dtype = (
        new_shape((size,)),
        as_number(fill_value),
        check_dtype(dtype or input.dtype),
    )
    check_fits(value, dtype)
    if input._level is None:
        return leaf(
            input._wrap(np.full(shape, convert(value, dtype.stored))), device, requires_grad
        )
    # As an op, so that vmap makes one for each sample.
    filled = apply(copies.FULL_LIKE, input, size=shape, value=value, dtype=dtype)
    return leaf(filled, device, requires_grad)


def new_zeros(input: Tensor, *sizes: Sizes, size: Sizes | None = None, **options: Any) -> Tensor:
    return new_full(input, new_shape(sizes, size), 0, **options)


def new_ones(input: Tensor, *sizes: Sizes, size: Sizes | None = None, **options: Any) -> Tensor:
    return new_full(input, new_shape(sizes, size), 1, **options)


def new_tensor(
    input: Tensor, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: bool = False
) -> Tensor:
    entries = data._entries("tolist") if isinstance(data, TensorBase) else data
    return leaf(input._wrap(array_from(entries, dtype or input.dtype)), device, requires_grad, data)


def new(input: Tensor, *args: Any) -> Tensor:
    return announced(input._wrap(legacy_array(args, input.dtype)), args)
