"""Turning `x[0, 1:, None]` into the ops that PyTorch records, and checking dims and sizes."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tutor import errors
from tutor.core.apply import apply
from tutor.ops import shapes
from tutor.ops.op import Shape

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def index(tensor: Tensor, key: Any) -> Tensor:
    parts = [_checked(part) for part in (key if isinstance(key, tuple) else (key,))]
    consumed = sum(part is not None and part is not ... for part in parts)
    if consumed and tensor.ndim == 0:
        raise IndexError("invalid index of a 0-dim tensor. Use .item() to get the number out.")
    if consumed > tensor.ndim:
        raise IndexError(f"too many indices for tensor of dimension {tensor.ndim}")
    if parts.count(...) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")

    result = tensor
    dim = -tensor.ndim  # counted from the right, it does not shift as dims before it come and go
    for part in parts:
        if part is None:
            result = apply(shapes.UNSQUEEZE, result, dim=dim - 1)
            continue
        if part is ...:
            dim += tensor.ndim - consumed
            continue
        size = result.shape[dim]
        if isinstance(part, int):
            if not -size <= part < size:
                raise IndexError(
                    f"index {part} is out of bounds for dimension {tensor.ndim + dim} "
                    f"with size {size}"
                )
            result = apply(shapes.SELECT, result, dim=dim, index=part)
        elif not isinstance(key, tuple) or not _takes_everything(part, size):
            result = apply(shapes.SLICE, result, dim=dim, index=part)
        dim += 1
    return apply(shapes.ALIAS, tensor) if result is tensor else result


def _takes_everything(part: slice, size: int) -> bool:
    return not part.start and part.step in (None, 1) and (part.stop is None or part.stop >= size)


def _checked(part: Any) -> Any:
    if part is None or part is ...:
        return part
    if isinstance(part, slice):
        ends = [n if n is None else operator.index(n) for n in (part.start, part.stop, part.step)]
        if ends[2] is not None and ends[2] <= 0:
            raise ValueError("step must be greater than zero")
        return slice(*ends)
    is_mask = isinstance(part, bool) or str(getattr(part, "dtype", "")).endswith(
        ("bool", "torch.uint8")
    )
    if is_mask or isinstance(part, list | tuple | range) or getattr(part, "ndim", 0) > 0:
        raise errors.outside_engine(
            "Indexing with a list, a tensor or a mask", "Use integers, slices, ... and None."
        )
    try:
        return operator.index(part)
    except TypeError:
        raise IndexError(
            f"only integers, slices (`:`), ellipsis (`...`) and None are valid indices "
            f"(got {part!r})"
        ) from None


def from_right(dim: int, rank: int) -> int:
    span = max(rank, 1)  # PyTorch lets a 0-d tensor answer to dims 0 and -1
    if not -span <= operator.index(dim) < span:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-span}, {span - 1}], "
            f"but got {dim})"
        )
    return operator.index(dim) % span - span


def reduced_dims(dim: int | Sequence[int] | None, rank: int) -> Shape:
    given = dim if isinstance(dim, Sequence) else () if dim is None else (dim,)
    dims = sorted(from_right(each, rank) for each in given)
    for each in dims:
        if dims.count(each) > 1:
            raise RuntimeError(
                f"dim {each % max(rank, 1)} appears multiple times in the list of dims"
            )
    return tuple(dims if dims and rank else range(-rank, 0))


def as_shape(sizes: tuple[Any, ...]) -> Shape:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    if len(sizes) == 1 and isinstance(sizes[0], Sequence):
        sizes = tuple(sizes[0])
    return tuple(map(operator.index, sizes))


def inferred_shape(shape: Shape, entries: int) -> Shape:
    """Fill in the -1 of a reshape."""
    if shape.count(-1) > 1:
        raise RuntimeError("only one dimension can be inferred")
    known = math.prod(size for size in shape if size != -1)
    filled = tuple(entries // known if size == -1 and known else size for size in shape)
    if math.prod(filled) != entries or min(filled, default=0) < 0:
        raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {entries}")
    return filled
