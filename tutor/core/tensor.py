"""Tensor: PyTorch's methods, most of them one line that names an op of the table."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tutor import errors
from tutor.core import composites, indexing, inplace
from tutor.core.apply import apply
from tutor.core.backward import backward
from tutor.core.base import Size, TensorBase
from tutor.core.printing import tensor_repr
from tutor.ops import arithmetic, copies, dtypes, functions, masks, reductions, shapes
from tutor.ops.dtypes import DType, Number
from tutor.ops.op import Op

Dims = int | Sequence[int] | None


def as_operand(value: object) -> Tensor | Number:
    """A tensor or a plain Python number, which is all that `apply` takes."""
    if isinstance(value, Tensor) or type(value) in dtypes.DEFAULTS:
        return value  # type: ignore[return-value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return as_operand(value.item())
    raise TypeError(
        f"unsupported operand type: expected a Tensor or a number, not {type(value).__name__}. "
        "Turn lists and arrays into tensors with torch.tensor(...)."
    )


def as_tensor_argument(value: object, function: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(
            f"{function}(): argument must be Tensor, not {type(value).__name__}. "
            "Wrap it in torch.tensor(...)."
        )
    return value


def _in_place(method: Callable[[Tensor, Any], Tensor]) -> Callable[[Tensor, Any], Tensor]:
    return lambda tensor, other: inplace.update(tensor, method, as_operand(other))


class Tensor(TensorBase):
    """An N-dimensional array that can remember how it was computed. `tensor()` makes one."""

    # Makes `np.float64(2) * tensor` call __rmul__, so that the result stays in the graph.
    __array_priority__ = 1000
    __hash__ = object.__hash__  # == compares entries, but a dict must tell tensors apart

    def __init__(self, *args: object) -> None:
        raise errors.outside_engine("Calling Tensor(...)", "Use torch.tensor(...).")

    def __repr__(self) -> str:
        return tensor_repr(self)

    def _apply(self, op: Op, *others: Tensor | Number, **params: Any) -> Tensor:
        return apply(op, self, *others, **params)

    # Autograd

    def backward(
        self, gradient: Tensor | None = None, retain_graph: builtins.bool | None = None
    ) -> None:
        """Add ∂self/∂leaf to the `.grad` of every leaf that this tensor was computed from."""
        if gradient is not None:
            as_tensor_argument(gradient, "backward")
        backward(self, gradient, retain_graph=builtins.bool(retain_graph))

    def detach(self) -> Tensor:
        """The same memory, cut off from the graph."""
        detached = apply(copies.DETACH, self)
        detached._memory = self._memory
        return detached

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but autograd does not notice edits made through it."""
        return apply(copies.DETACH, self)

    @data.setter
    def data(self, source: Tensor) -> None:
        self._replace_data(source)

    # Arithmetic

    def add(self, other: Tensor | Number) -> Tensor:
        return apply(arithmetic.ADD, self, as_operand(other))

    def sub(self, other: Tensor | Number) -> Tensor:
        return apply(arithmetic.SUB, self, as_operand(other))

    def mul(self, other: Tensor | Number) -> Tensor:
        return apply(arithmetic.MUL, self, as_operand(other))

    def div(self, other: Tensor | Number) -> Tensor:
        return apply(arithmetic.DIV, self, as_operand(other))

    def pow(self, exponent: Tensor | Number) -> Tensor:
        return composites.power(self, as_operand(exponent))

    def matmul(self, other: Tensor) -> Tensor:
        return composites.matmul(self, as_tensor_argument(other, "matmul"))

    def neg(self) -> Tensor:
        return apply(arithmetic.NEG, self)

    def reciprocal(self) -> Tensor:
        return apply(arithmetic.RECIPROCAL, self)

    def __rsub__(self, other: Number) -> Tensor:
        return apply(arithmetic.RSUB, self, as_operand(other))

    def __rtruediv__(self, other: Number) -> Tensor:
        return self.reciprocal() * other  # two nodes, as in PyTorch

    def __rpow__(self, base: Number) -> Tensor:
        return composites.power(as_operand(base), self)

    def __pos__(self) -> Tensor:
        return self

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__ = sub
    __truediv__ = div
    __pow__ = pow
    __matmul__ = matmul
    __neg__ = neg

    # Functions, entry by entry

    def exp(self) -> Tensor:
        return apply(functions.EXP, self)

    def log(self) -> Tensor:
        return apply(functions.LOG, self)

    def sqrt(self) -> Tensor:
        return apply(functions.SQRT, self)

    def sin(self) -> Tensor:
        return apply(functions.SIN, self)

    def cos(self) -> Tensor:
        return apply(functions.COS, self)

    def tanh(self) -> Tensor:
        return apply(functions.TANH, self)

    def sigmoid(self) -> Tensor:
        return apply(functions.SIGMOID, self)

    def relu(self) -> Tensor:
        return apply(functions.RELU, self)

    def abs(self) -> Tensor:
        return apply(functions.ABS, self)

    def sign(self) -> Tensor:
        return apply(functions.SIGN, self)

    def round(self) -> Tensor:
        return apply(functions.ROUND, self)

    def floor(self) -> Tensor:
        return apply(functions.FLOOR, self)

    def ceil(self) -> Tensor:
        return apply(functions.CEIL, self)

    __abs__ = abs

    # Comparisons and masks

    def eq(self, other: Tensor | Number) -> Tensor:
        return apply(masks.EQ, self, as_operand(other))

    def ne(self, other: Tensor | Number) -> Tensor:
        return apply(masks.NE, self, as_operand(other))

    def lt(self, other: Tensor | Number) -> Tensor:
        return apply(masks.LT, self, as_operand(other))

    def le(self, other: Tensor | Number) -> Tensor:
        return apply(masks.LE, self, as_operand(other))

    def gt(self, other: Tensor | Number) -> Tensor:
        return apply(masks.GT, self, as_operand(other))

    def ge(self, other: Tensor | Number) -> Tensor:
        return apply(masks.GE, self, as_operand(other))

    def __eq__(self, other: Any) -> Any:
        return self.eq(as_operand(other)) if isinstance(other, COMPARABLE) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return self.ne(as_operand(other)) if isinstance(other, COMPARABLE) else NotImplemented

    __lt__ = lt
    __le__ = le
    __gt__ = gt
    __ge__ = ge

    def logical_and(self, other: Tensor) -> Tensor:
        return apply(masks.AND, self, as_tensor_argument(other, "logical_and"))

    def masked_fill(self, mask: Tensor, value: Number) -> Tensor:
        if isinstance(value, Tensor):
            raise errors.outside_engine("masked_fill with a tensor as its value", "Pass a number.")
        mask = as_tensor_argument(mask, "masked_fill")
        return apply(masks.MASKED_FILL, self, mask, as_operand(value))

    # Reductions and shapes

    def sum(self, dim: Dims = None, keepdim: builtins.bool = False) -> Tensor:
        return composites.reduce(reductions.SUM, reductions.SUM_DIMS, self, dim, keepdim)

    def mean(self, dim: Dims = None, keepdim: builtins.bool = False) -> Tensor:
        return composites.reduce(reductions.MEAN, reductions.MEAN_DIMS, self, dim, keepdim)

    def size(self, dim: builtins.int | None = None) -> Size | builtins.int:
        return self.shape if dim is None else self.shape[indexing.from_right(dim, self.ndim)]

    def reshape(self, *shape: builtins.int | Sequence[builtins.int]) -> Tensor:
        size = indexing.inferred_shape(indexing.as_shape(shape), self.numel())
        return apply(shapes.RESHAPE, self, size=size)

    def unsqueeze(self, dim: builtins.int) -> Tensor:
        return apply(shapes.UNSQUEEZE, self, dim=indexing.from_right(dim, self.ndim + 1))

    @property
    def T(self) -> Tensor:
        if self.ndim != 2:
            raise errors.outside_engine(f".T of a {self.ndim}-d tensor", "Use it on a matrix.")
        return apply(shapes.TRANSPOSE, self)

    def __getitem__(self, key: Any) -> Tensor:
        return indexing.index(self, key)

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d tensor")
        return (self[i] for i in range(len(self)))

    # In-place edits

    __iadd__ = _in_place(add)
    __isub__ = _in_place(sub)
    __imul__ = _in_place(mul)
    __itruediv__ = _in_place(div)
    __ipow__ = _in_place(pow)

    def __setitem__(self, key: Any, value: Tensor | Number) -> None:
        inplace.assign_at(self, key, as_operand(value))

    def zero_(self) -> Tensor:
        return inplace.assign(self, 0)

    # Copies and casts

    def clone(self) -> Tensor:
        return apply(copies.CLONE, self)

    def to(self, dtype: DType) -> Tensor:
        if not isinstance(dtype, DType):
            raise errors.outside_engine(f".to({dtype!r})", "Pass a dtype, such as torch.float64.")
        return self if dtype is self.dtype else apply(copies.CAST, self, dtype=dtype)

    def half(self) -> Tensor:
        return self.to(dtypes.float16)

    def float(self) -> Tensor:
        return self.to(dtypes.float32)

    def double(self) -> Tensor:
        return self.to(dtypes.float64)

    def byte(self) -> Tensor:
        return self.to(dtypes.uint8)

    def char(self) -> Tensor:
        return self.to(dtypes.int8)

    def short(self) -> Tensor:
        return self.to(dtypes.int16)

    def int(self) -> Tensor:
        return self.to(dtypes.int32)

    def long(self) -> Tensor:
        return self.to(dtypes.int64)

    def bool(self) -> Tensor:
        return self.to(dtypes.bool_)


COMPARABLE = (Tensor, int, float, np.generic, np.ndarray)
