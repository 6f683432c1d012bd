"""Edits that overwrite a tensor's memory: `+=` and its kin, and assignment."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor import errors
from tutor.core.state import state, switched
from tutor.kernels.jit import Array
from tutor.ops.broadcast import broadcast_shape
from tutor.ops.dtypes import DEFAULTS, check_fits, convert

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def update(tensor: Tensor, method: Callable[[Tensor, Any], Tensor], other: Any) -> Tensor:
    """`tensor = method(tensor, other)`, written into the tensor's own memory."""
    if _is_tracked(tensor, other) and tensor._memory.has_views:
        raise errors.outside_engine(
            "Tracking an in-place edit of a view, or of a tensor that has been indexed,",
            "Write y = y + x in place of y += x.",
        )
    # The op may save its operand, so it gets a copy that the edit will not overwrite.
    before = tensor._wrap(tensor._array.copy())
    before._grad_fn, before._requires_grad = tensor._grad_fn, tensor._requires_grad
    if state.observer is not None:
        state.observer.stands_for(before, tensor)

    result = method(before, other)
    if result.dtype.category > tensor.dtype.category:
        raise RuntimeError(
            f"result type {result.dtype.title} can't be cast to the desired output type "
            f"{tensor.dtype.title}. Write y = y + x to get a new tensor, or start from floats."
        )
    _write(tensor, result._array)
    if result._grad_fn is not None:
        result._grad_fn.dtype = tensor.dtype
        tensor._grad_fn, tensor._requires_grad = result._grad_fn, True
    if state.observer is not None:
        state.observer.stands_for(tensor, result)
    return tensor


def assign(tensor: Tensor, value: Any) -> Tensor:
    if _is_tracked(tensor, value):
        raise errors.outside_engine(
            "Tracking an assignment into a tensor",
            "Compute a new tensor instead, or assign inside `with torch.no_grad():`.",
        )
    if type(value) in DEFAULTS:
        check_fits(value, tensor.dtype)
        entries = np.asarray(value)
    else:
        entries = value._array
    while entries.ndim > tensor.ndim and len(entries) == 1:
        entries = entries[0, ...]
    _write(tensor, entries)
    return tensor


def assign_at(tensor: Tensor, key: Any, value: Any) -> None:
    # Picking the entries to overwrite is not an op that anyone should be shown.
    with switched(grad_enabled=state.grad_enabled, observer=None):
        assign(tensor[key], value)


def _is_tracked(tensor: Tensor, other: Any) -> bool:
    """Whether the edit would have to become part of the graph. A leaf refuses that."""
    if not state.grad_enabled:
        return False
    base = tensor if tensor._base is None else tensor._base
    if base._requires_grad and base._grad_fn is None:
        raise errors.leaf_edited(through_view=base is not tensor)
    return tensor._requires_grad or (type(other) not in DEFAULTS and other._requires_grad)


def _write(tensor: Tensor, array: Array) -> None:
    shape = broadcast_shape(tensor._array.shape, array.shape)
    if shape != tensor._array.shape:
        raise RuntimeError(
            f"output with shape {list(tensor.shape)} doesn't match the broadcast shape "
            f"{list(shape)}. An in-place edit cannot grow a tensor: compute a new one."
        )
    tensor._array[...] = convert(array, tensor._array.dtype)
    tensor._memory.version += 1
