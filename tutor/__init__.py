"""A mini autograd engine with PyTorch's API: `import tutor as torch`."""

from math import e, inf, nan, pi

from tutor.core.base import Size
from tutor.core.factories import (
    arange,
    full,
    linspace,
    manual_seed,
    ones,
    ones_like,
    randn,
    tensor,
    zeros,
    zeros_like,
)
from tutor.core.functions import add, div, function_form, mul, pow, sub
from tutor.core.state import is_grad_enabled, no_grad
from tutor.core.tensor import Tensor
from tutor.ops.dtypes import DType as dtype
from tutor.ops.dtypes import bool_ as bool
from tutor.ops.dtypes import float16, float32, float64, int8, int16, int32, int64, uint8

half, float, double = float16, float32, float64
short, int, long = int16, int32, int64

abs = function_form(Tensor.abs)
ceil = function_form(Tensor.ceil)
clone = function_form(Tensor.clone)
cos = function_form(Tensor.cos)
detach = function_form(Tensor.detach)
eq = function_form(Tensor.eq)
exp = function_form(Tensor.exp)
floor = function_form(Tensor.floor)
ge = function_form(Tensor.ge)
gt = function_form(Tensor.gt)
le = function_form(Tensor.le)
log = function_form(Tensor.log)
logical_and = function_form(Tensor.logical_and)
lt = function_form(Tensor.lt)
masked_fill = function_form(Tensor.masked_fill)
matmul = function_form(Tensor.matmul)
mean = function_form(Tensor.mean)
ne = function_form(Tensor.ne)
neg = function_form(Tensor.neg)
reciprocal = function_form(Tensor.reciprocal)
relu = function_form(Tensor.relu)
reshape = function_form(Tensor.reshape)
round = function_form(Tensor.round)
sigmoid = function_form(Tensor.sigmoid)
sign = function_form(Tensor.sign)
sin = function_form(Tensor.sin)
sqrt = function_form(Tensor.sqrt)
sum = function_form(Tensor.sum)
tanh = function_form(Tensor.tanh)
unsqueeze = function_form(Tensor.unsqueeze)

__all__ = [
    "Size",
    "Tensor",
    "abs",
    "add",
    "arange",
    "bool",
    "ceil",
    "clone",
    "cos",
    "detach",
    "div",
    "double",
    "dtype",
    "e",
    "eq",
    "exp",
    "float",
    "float16",
    "float32",
    "float64",
    "floor",
    "full",
    "ge",
    "gt",
    "half",
    "inf",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_grad_enabled",
    "le",
    "linspace",
    "log",
    "logical_and",
    "long",
    "lt",
    "manual_seed",
    "masked_fill",
    "matmul",
    "mean",
    "mul",
    "nan",
    "ne",
    "neg",
    "no_grad",
    "ones",
    "ones_like",
    "pi",
    "pow",
    "randn",
    "reciprocal",
    "relu",
    "reshape",
    "round",
    "short",
    "sigmoid",
    "sign",
    "sin",
    "sqrt",
    "sub",
    "sum",
    "tanh",
    "tensor",
    "uint8",
    "unsqueeze",
    "zeros",
    "zeros_like",
]


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"module 'tutor' has no attribute {name!r}. This mini engine has only a part of "
        "PyTorch; tutor.__all__ lists it."
    )
