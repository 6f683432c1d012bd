"""Calls that work along dims: sums, extremes, spreads, softmax and sorting."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from tutor import errors
from tutor.core.apply import apply
from tutor.core.base import TensorBase
from tutor.core.calls.arguments import (
    Dims,
    as_flag,
    as_tensor_argument,
    from_right,
    listed_dims,
    numpy_names,
    reduced_dims,
)
from tutor.core.callsite import warn
from tutor.core.entries import check_dtype
from tutor.ops import choices, copies, extremes, joins, reductions, statistics
from tutor.ops.dtypes import DType, at_least_float, int64
from tutor.ops.op import Op, renamed
from tutor.ops.operand import Shape

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def _given(dtype: DType | None) -> dict[str, DType]:
    return {} if dtype is None else {"dtype": check_dtype(dtype)}


def _reduce(ops: tuple[Op, Op], x: Tensor, dim: Dims, keepdim: bool, **params: Any) -> Tensor:
    op = ops[as_flag(keepdim, "keepdim") or dim is not None]
    return apply(op, x, dims=reduced_dims(dim, x.ndim), keepdim=keepdim, **params)


@numpy_names
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return _reduce((reductions.SUM, reductions.SUM_DIMS), input, dim, keepdim, **_given(dtype))


@numpy_names
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if not check_dtype(dtype or input.dtype).is_continuous:
        raise RuntimeError(
            "mean(): could not infer output dtype. The mean of whole numbers is rarely whole, "
            f"and this tensor is {(dtype or input.dtype).name}: call .float().mean()."
        )
    return _reduce((reductions.MEAN, reductions.MEAN_DIMS), input, dim, keepdim, **_given(dtype))


@numpy_names
def prod(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    dim = None if dim is None else operator.index(dim)
    return _reduce((reductions.PROD, reductions.PROD_DIMS), input, dim, keepdim, **_given(dtype))


def _truth(op: Op, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    dims = reduced_dims(None, x.ndim) if dim is None else listed_dims(dim, x.ndim)
    return apply(op, x, dims=dims, keepdim=as_flag(keepdim, "keepdim"))


@numpy_names
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _truth(reductions.ANY, input, dim, keepdim)


@numpy_names
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return _truth(reductions.ALL, input, dim, keepdim)


def _one_dim(dim: int, x: Tensor) -> Shape:
    return listed_dims(operator.index(dim), x.ndim)


@numpy_names
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    return apply(joins.CUMSUM, input, dims=_one_dim(dim, input), **_given(dtype))


def _extreme(op: Op, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    dims = reduced_dims(dim, x.ndim)
    for each in dims:
        if x.shape[each] == 0 and dim in (None, (), []):
            raise (IndexError if not op.rules else RuntimeError)(
                f"{op.name}(): Expected reduction dim to be specified for input.numel() == 0. "
                "An empty tensor has no extreme entry: check numel() first."
            )
        if x.shape[each] == 0:
            raise IndexError(
                f"{op.name}(): Expected reduction dim {each + x.ndim} to have non-zero size. "
                "An empty row has no extreme entry: check the shape first."
            )
    return apply(op, x, dims=dims, keepdim=as_flag(keepdim, "keepdim"))


@numpy_names
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    return _extreme(extremes.AMAX, input, dim, keepdim)


@numpy_names
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    return _extreme(extremes.AMIN, input, dim, keepdim)


def _position(op: Op, x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if x.dtype.name == "bool":
        raise RuntimeError(f"{op.name}(): does not support bool input. Use .long() first.")
    return _extreme(op, x, None if dim is None else operator.index(dim), keepdim)


@numpy_names
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _position(extremes.ARGMAX, input, dim, keepdim)


@numpy_names
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _position(extremes.ARGMIN, input, dim, keepdim)


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"torch.return_types.{name}(\nvalues={self.values!r},\nindices={self.indices!r})"


PICKED: dict[str, type[Picked]] = {
    name: type(name, (Picked,), {}) for name in ("max", "min", "sort", "topk")
}


def _pick(
    name: str, op: Op, x: Tensor, dim: int, keepdim: bool, find: Callable[[], Tensor]
) -> Picked:
    dim = from_right(dim, x.ndim)
    if x.ndim == 0:  # its one entry is the largest, the smallest and in order
        extremes.ordered(x._array, name)
        return PICKED[name](apply(renamed(copies.CLONE, op.node), x), x.new_zeros((), dtype=int64))
    indices = find()
    return PICKED[name](apply(op, x, indices, dim=dim, keepdim=keepdim), indices)


def _max_or_min(ops: tuple[Op, Op, Op, Op], x: Tensor, dim: Any, keepdim: bool, other: Any) -> Any:
    whole, position, along, pairwise = ops
    if isinstance(dim, TensorBase) or other is not None:
        return apply(pairwise, x, as_tensor_argument(dim if other is None else other, whole.name))
    if dim is None and not keepdim:
        return _extreme(whole, x, None, False)
    if not hasattr(dim, "__index__"):
        raise TypeError(
            f"{whole.name}() received an invalid combination of arguments. Its second is one dim "
            f"or a tensor. For several dims use a{whole.name}, and for a number use clamp."
        )
    return _pick(whole.name, along, x, dim, keepdim, lambda: _extreme(position, x, dim, keepdim))


@numpy_names
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The largest entry; or values and indices along a dim; or the larger of two tensors."""
    ops = extremes.MAX, extremes.ARGMAX, extremes.MAX_ALONG, choices.MAXIMUM
    return _max_or_min(ops, input, dim, keepdim, other)


@numpy_names
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The smallest entry; or values and indices along a dim; or the smaller of two tensors."""
    ops = extremes.MIN, extremes.ARGMIN, extremes.MIN_ALONG, choices.MINIMUM
    return _max_or_min(ops, input, dim, keepdim, other)


def _order(x: Tensor, dim: int, descending: bool, first: int | None = None) -> Tensor:
    dim = from_right(dim, x.ndim)
    return apply(extremes.ARGSORT, x, dim=dim, descending=bool(descending), first=first)


@numpy_names
def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    """Always stable, which is also a right answer when that is not asked for."""
    return _order(input, dim, descending) if input.ndim else sort(input, dim).indices


@numpy_names
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> Picked:
    op = extremes.SORT if stable is None else renamed(extremes.SORT, "SortBackward1")
    return _pick("sort", op, input, dim, True, lambda: _order(input, dim, descending))


@numpy_names
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Picked:
    """Always sorted, which is also a right answer when that is not asked for."""
    size = (input.shape or (1,))[from_right(dim, input.ndim)]
    if not 0 <= operator.index(k) <= size:
        raise RuntimeError(f"selected index k out of range: this dim has {size} entries, not {k}.")
    if input.dtype.name == "bool":
        raise errors.not_for_dtype("topk", "Bool", "Use .long() first.")
    return _pick("topk", extremes.TOPK, input, dim, True, lambda: _order(input, dim, largest, k))


def _spread(
    ops: tuple[Op, Op], x: Tensor, dim: Any, unbiased: Any, keepdim: bool, correction: Any
) -> Tensor:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if not x.dtype.is_continuous:
        raise RuntimeError(
            "std and var only support floating point and complex dtypes. Use .float() first."
        )
    if unbiased is not None and correction is not None:
        raise TypeError("unbiased and correction say the same thing: pass one of them.")
    if correction is None:
        correction = 1 if unbiased is None else int(as_flag(unbiased, "unbiased"))
    if reductions.count(x.shape, reduced_dims(dim, x.ndim)) <= correction:
        warn(
            f"{ops[0].name}(): degrees of freedom is <= 0. There are too few entries to measure "
            "a spread with this correction, so the result is NaN or ∞."
        )
    return _reduce(ops, x, dim, keepdim, correction=correction)


@numpy_names
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    return _spread((statistics.VAR, statistics.VAR_DIMS), input, dim, unbiased, keepdim, correction)


@numpy_names
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    return _spread((statistics.STD, statistics.STD_DIMS), input, dim, unbiased, keepdim, correction)


@numpy_names
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    ops = statistics.LOGSUMEXP, statistics.LOGSUMEXP
    return _reduce(ops, input.to(at_least_float(input.dtype)), dim, keepdim)


def _normalise(op: Op, x: Tensor, dim: int, dtype: DType | None) -> Tensor:
    x = x if dtype is None else x.to(dtype)
    if not x.is_floating_point():
        raise errors.not_for_dtype(op.name, x.dtype.title, "Use .float() first.")
    return apply(op, x, dims=_one_dim(dim, x))


@numpy_names
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    return _normalise(statistics.SOFTMAX, input, dim, dtype)


@numpy_names
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    return _normalise(statistics.LOG_SOFTMAX, input, dim, dtype)
