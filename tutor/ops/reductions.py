"""Sums and means."""

import math
from dataclasses import replace

import numpy as np

from tutor.kernels.elementwise import Code
from tutor.kernels.jit import Array
from tutor.kernels.sums import sum_rows
from tutor.ops.broadcast import binary
from tutor.ops.dtypes import DType, dtype_of, int64
from tutor.ops.op import Kind, Op, Operand, Shape
from tutor.ops.shapes import expanded, reshaped

_divide = binary(Code.DIV)


def _count(shape: Shape, dims: Shape) -> int:
    return math.prod(shape[dim] for dim in dims)


def _kept(shape: Shape, dims: Shape) -> Shape:
    """The shape with a 1 in place of each summed dim."""
    return tuple(1 if dim in dims else size for dim, size in enumerate(shape, -len(shape)))


def _sum(x: Array, dims: Shape, keepdim: bool) -> Array:
    others = [dim for dim in range(-x.ndim, 0) if dim not in dims]
    out = np.empty([x.shape[dim] for dim in others], x.dtype)
    rows = x.transpose(*others, *dims).ravel().reshape(out.size, _count(x.shape, dims))
    sum_rows(rows, 0.0 if x.dtype.kind == "f" else 0, out.ravel())
    return out.reshape(_kept(x.shape, dims)) if keepdim else out


def _mean(x: Array, dims: Shape, keepdim: bool) -> Array:
    return _divide(_sum(x, dims, keepdim), np.array(_count(x.shape, dims), x.dtype))


def _sum_dtype(x: Array) -> DType:
    return dtype_of(x) if dtype_of(x).is_floating_point else int64


def _mean_dtype(x: Array) -> DType:
    if not dtype_of(x).is_floating_point:
        raise RuntimeError(
            "mean(): could not infer output dtype. The mean of whole numbers is rarely whole, "
            f"and this tensor is {dtype_of(x).name}: call .float().mean()."
        )
    return dtype_of(x)


def _spread(grad: Operand, shape: Shape, dims: Shape) -> Operand:
    # Broadcasting restores missing leading dims by itself; any others need their 1 put back.
    if dims != tuple(range(-len(shape), len(dims) - len(shape))):
        grad = reshaped(grad, _kept(shape, dims))
    return expanded(grad, shape)


SUM = Op(
    name="sum",
    kind=Kind.LINEAR,
    kernel=_sum,
    dtype=_sum_dtype,
    node="SumBackward0",
    rules=(_spread,),
    template="sum({x})",
    symbol="sum",
    sentence="every entry that went into a sum gets a copy of that sum's gradient",
)

SUM_DIMS = replace(
    SUM,
    name="sum_dims",
    node="SumBackward1",
    template="sum({x}, dim={dims})",
    symbol="sum(dim={dims})",
)

MEAN = Op(
    name="mean",
    kind=Kind.LINEAR,
    kernel=_mean,
    dtype=_mean_dtype,
    node="MeanBackward0",
    rules=(lambda grad, shape, dims: _spread(grad, shape, dims) / _count(shape, dims),),
    template="mean({x})",
    symbol="mean",
    sentence="the entries that went into a mean share its gradient equally",
)

MEAN_DIMS = replace(
    MEAN,
    name="mean_dims",
    node="MeanBackward1",
    template="mean({x}, dim={dims})",
    symbol="mean(dim={dims})",
)


def sum_to_shape(x: Operand, shape: Shape) -> Operand:
    """Undo broadcasting: an entry that was used many times gets the sum of its gradients."""
    every_dim = range(-len(x.shape), 0)
    if math.prod(shape) == 1:
        return reshaped(x._apply(SUM, dims=tuple(every_dim), keepdim=False), shape)
    dims = tuple(dim for dim in every_dim if -dim > len(shape) or shape[dim] != x.shape[dim])
    return reshaped(x._apply(SUM_DIMS, dims=dims, keepdim=len(shape) == len(x.shape)), shape)
