"""Turning `x[0, 1:, mask]`, and assignment to it, into the ops that PyTorch records."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor import errors
from tutor.core.apply import apply
from tutor.core.base import TensorBase
from tutor.core.calls import edits
from tutor.core.calls.arguments import as_operand, as_tensor_argument, from_right, numpy_names
from tutor.core.callsite import warn
from tutor.core.entries import array_from
from tutor.core.inplace import edit, surely_overlap
from tutor.core.state import switched
from tutor.ops import picks, shapes
from tutor.ops.dtypes import Number, bool_, check_fits, int32, int64, uint8

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def getitem(tensor: Tensor, key: Any) -> Tensor:
    view, indices, slots = _narrowed(tensor, key)
    if indices:
        return apply(picks.INDEX, view, *indices, slots=slots)
    return apply(shapes.ALIAS, tensor) if view is tensor else view


def setitem(tensor: Tensor, key: Any, value: Any) -> None:
    if not isinstance(value, TensorBase | int | float | complex | np.number | np.bool_):
        raise TypeError(
            f"can't assign a {type(value).__name__} to a {tensor.type()}. Wrap it in "
            "torch.tensor(...)."
        )
    value = as_operand(value)
    # Picking the entries to overwrite is not an op that anyone should be shown.
    with switched(observer=None):
        view, indices, slots = _narrowed(tensor, (key,) if isinstance(key, slice) else key)
    if indices:
        _put(view, value, indices, slots)
    else:
        edits.assign(view, value)
    if view is tensor:
        edits.finished(tensor)


def _put(tensor: Tensor, value: Tensor | Number, indices: list[Tensor], slots: picks.Slots) -> None:
    if isinstance(value, Number):
        check_fits(value, tensor.dtype)
    else:
        # Through a lone mask, one number is filled in as a plain number would be.
        is_filler = value.numel() == 1 and [index.dtype for index in indices] == [bool_]
        if value.dtype is not tensor.dtype and not is_filler:
            raise RuntimeError(
                "Index put requires the source and destination dtypes match, got "
                f"{tensor.dtype.title} for the destination and {value.dtype.title} for the source. "
                f"Convert the source with .to({tensor.dtype})."
            )
        if not is_filler and surely_overlap(tensor._array, value._array):
            raise errors.overlapping_source()
        value = edits.without_leading_ones(value)
    edit(tensor, lambda x: apply(picks.INDEX_PUT, x, value, *indices, slots=slots), value, *indices)


def _narrowed(tensor: Tensor, key: Any) -> tuple[Tensor, list[Tensor], picks.Slots]:
    """Apply the integers, slices and Nones. What is left is for the index tensors to pick from."""
    parts = [_checked(part) for part in _parts(key)]
    consumed = sum(map(_dims_taken, parts))
    if tensor.ndim == 0 and isinstance(key, int) and consumed:
        raise IndexError("invalid index of a 0-dim tensor. Use .item() to get the number out.")
    if consumed > tensor.ndim:
        raise IndexError(
            f"too many indices for tensor of dimension {tensor.ndim}. Its shape is "
            f"{list(tensor.shape)}: give one index per dim at most."
        )

    view, indices = tensor, []
    slots: list[bool] = []
    dim = -tensor.ndim  # counted from the right, it does not shift as dims before it come and go
    skipped = tensor.ndim - consumed
    for part in parts:
        if part is ...:
            dim, slots, skipped = dim + skipped, slots + [False] * skipped, 0
            continue
        if part is None or isinstance(part, bool):
            view = apply(shapes.UNSQUEEZE, view, dim=dim - 1)
            indices += [] if part is None else [tensor._wrap(np.array([part]))]
        elif isinstance(part, int):
            if not -view.shape[dim] <= part < view.shape[dim]:
                raise picks.out_of_bounds(IndexError, part, tensor.ndim + dim, view.shape[dim])
            view = apply(shapes.SELECT, view, dim=dim, index=part)
        elif isinstance(part, slice):
            if not isinstance(key, tuple) or not _takes_everything(part, view.shape[dim]):
                view = apply(shapes.SLICE, view, dim=dim, index=part)
        else:
            _check_mask(part, view, dim)
            indices.append(part)
        if type(part) is not int:
            slots.append(isinstance(part, bool | TensorBase))
        dim += _dims_taken(part)
    return view, indices, tuple(slots)


def _parts(key: Any) -> Sequence[Any]:
    if isinstance(key, tuple):
        return key
    nested = (Sequence, TensorBase, np.ndarray, slice, type(None), type(...))
    if isinstance(key, list) and len(key) < 32 and any(isinstance(part, nested) for part in key):
        warn(
            "Using a non-tuple sequence for multidimensional indexing is deprecated. It is read "
            "as one index per dim: write x[tuple(seq)], or x[torch.tensor(seq)] to pick rows."
        )
        return key
    return (key,)


def _dims_taken(part: Any) -> int:
    if isinstance(part, TensorBase):
        return part.ndim if part.dtype is bool_ else 1
    return int(type(part) in (int, slice))


def _takes_everything(part: slice, size: int) -> bool:
    return not part.start and part.step in (None, 1) and (part.stop is None or part.stop >= size)


def _checked(part: Any) -> Any:
    if part is None or part is ... or type(part) in (int, bool):
        return part
    if isinstance(part, slice):
        ends = [n if n is None else operator.index(n) for n in (part.start, part.stop, part.step)]
        if ends[2] is not None and ends[2] <= 0:
            raise ValueError("step must be greater than zero. To reverse a dim, use flip.")
        return slice(*ends)
    if isinstance(part, list | tuple | range | np.ndarray):
        array = array_from(part, None)
        part = TensorBase._wrap(
            array if array.dtype in (bool, np.uint8) else array.astype(np.int64)
        )
    if isinstance(part, TensorBase):
        return _checked_tensor(as_tensor_argument(part, "index"))
    try:
        return bool(part) if isinstance(part, np.bool_) else operator.index(part)
    except TypeError:
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are "
            f"valid indices (got {type(part).__name__}). Convert a whole float with int(...)."
        ) from None


def _checked_tensor(index: Tensor) -> Any:
    if index.dtype is uint8:
        warn(
            "indexing with dtype torch.uint8 is now deprecated. It is read as a mask: use .bool()."
        )
        index = index.bool()
    if index.ndim == 0 and index._level is None and not index.dtype.is_continuous:
        return index.item()
    if index.dtype not in (int64, int32, bool_):
        raise IndexError(
            "tensors used as indices must be long, int, byte or bool tensors. Convert with "
            ".long(); no gradient can flow through an index."
        )
    return index


def _check_mask(index: Tensor, view: Tensor, dim: int) -> None:
    for own, size in enumerate(index.shape if index.dtype is bool_ else ()):
        if size != view.shape[dim + own]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} at index {own} does not match the "
                f"shape of the indexed tensor {list(view.shape)} at index {view.ndim + dim + own}. "
                "A mask has one True or False for each entry that it covers."
            )


@numpy_names
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if sparse_grad:
        raise errors.outside_engine("A sparse gradient", "Leave sparse_grad out.")
    dim = from_right(dim, input.ndim)
    if as_tensor_argument(index, "gather").dtype not in (int64, int32) and index.numel():
        raise RuntimeError("gather(): Expected dtype int32/int64 for index. Convert with .long().")
    if not index.numel() and index.ndim != input.ndim:
        return input.flatten()[:0].reshape(index.shape)
    if max(input.ndim, 1) != max(index.ndim, 1):
        raise RuntimeError(
            "Index tensor must have the same number of dimensions as input tensor. Add the "
            "missing one with unsqueeze."
        )
    if input.ndim == 0:  # every index picks its one entry
        if index.ne(0)._anywhere():
            raise picks.out_of_bounds(RuntimeError, int(index[index != 0][0]), 0, 1)
        return apply(picks.GATHER_FROM_SCALAR, input, size=tuple(index.shape))
    for each in range(-index.ndim, 0):
        if each != dim and index.shape[each] > input.shape[each] and index.numel():
            raise RuntimeError(
                f"Size does not match at dimension {each + input.ndim} expected index "
                f"{list(index.shape)} to be no larger than self {list(input.shape)} apart from "
                f"dimension {dim + input.ndim}."
            )
    index = index if index.numel() else index.long()
    return apply(picks.GATHER, input, index, dim=dim, keepdim=index.ndim > 0)


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The positions of the entries that are not 0: a row for each, or a tensor per dim."""
    entries = input._entries("nonzero")
    if as_tuple:
        return tuple(input._wrap(each.copy()) for each in np.atleast_1d(entries).nonzero())
    return input._wrap(np.argwhere(entries).copy())
