"""Calls that pick among several ops, or take more than one, as they do in PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tutor.core.apply import apply
from tutor.core.indexing import reduced_dims
from tutor.ops import arithmetic, products, shapes
from tutor.ops.dtypes import DEFAULTS, Number
from tutor.ops.op import Op

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


def power(base: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    if type(exponent) in DEFAULTS:
        return apply(arithmetic.POW_NUMBER, base, exponent)
    if type(base) in DEFAULTS:
        return apply(arithmetic.NUMBER_POW, exponent, base)
    return apply(arithmetic.POW, base, exponent)


def matmul(x: Tensor, y: Tensor) -> Tensor:
    match x.ndim, y.ndim:
        case (0, _) | (_, 0):
            raise RuntimeError(
                f"both arguments to matmul need to be at least 1D, but they are {x.ndim}D and "
                f"{y.ndim}D. To scale by a single number, use *."
            )
        case 1, 1:
            return apply(products.DOT, x, y)
        case 2, 1:
            return apply(products.MV, x, y)
        case 2, 2:
            return apply(products.MM, x, y)
        case 1, _:
            return apply(shapes.SQUEEZE, matmul(x.unsqueeze(0), y), dim=-2)
        case _, 1:
            return apply(shapes.SQUEEZE, matmul(x, y.unsqueeze(1)), dim=-1)
        case _:
            return apply(products.BMM, x, y)


def reduce(
    whole: Op, by_dims: Op, x: Tensor, dim: int | Sequence[int] | None, keepdim: bool
) -> Tensor:
    if not isinstance(keepdim, bool):
        raise TypeError(f"keepdim must be a bool, not {keepdim!r}. Give several dims as (0, 1).")
    op = whole if dim is None and not keepdim else by_dims
    return apply(op, x, dims=reduced_dims(dim, x.ndim), keepdim=keepdim)
