"""The function forms of tensor methods: `torch.sin(x)` for `x.sin()`."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from tutor.core import composites
from tutor.core.apply import apply
from tutor.core.tensor import Tensor, as_operand, as_tensor_argument
from tutor.ops import arithmetic
from tutor.ops.dtypes import Number

P = ParamSpec("P")


def function_form(
    method: Callable[Concatenate[Tensor, P], Tensor],
) -> Callable[Concatenate[Tensor, P], Tensor]:
    @functools.wraps(method)
    def function(input: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> Tensor:
        return method(as_tensor_argument(input, method.__name__), *args, **kwargs)

    return function


def _pair(x: object, y: object, function: str) -> tuple[Tensor | Number, Tensor | Number]:
    """Either side may be a number, but not both."""
    if not isinstance(y, Tensor):
        as_tensor_argument(x, function)
    return as_operand(x), as_operand(y)


def add(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    return apply(arithmetic.ADD, *_pair(input, other, "add"))


def sub(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    return apply(arithmetic.SUB, *_pair(input, other, "sub"))


def mul(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    return apply(arithmetic.MUL, *_pair(input, other, "mul"))


def div(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    return apply(arithmetic.DIV, *_pair(input, other, "div"))


def pow(input: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    return composites.power(*_pair(input, exponent, "pow"))
